"""heap --profile, and the metrics of the heap. The expected values follow from the programs' text."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from repositories import repository  # noqa: F401
from web_browser import browser, chromium  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("gcc")]

PROGRAMS = Path(__file__).parent / "programs" / "allocations"
EVENTS = ["allocations", "allocated-bytes", "peak-bytes", "short-lived-blocks"]
PHASES = dict(
    scratch=[1000, 24_000, 0, 1000],
    fill_table=[100, 1_000_000, 1_000_000, 0],
    grow=[4, 15_000, 0, 4],
    leak=[1, 500, 0, 0],
)


@pytest.fixture
def phases(compile_program):
    return compile_program(PROGRAMS / "phases.c", "-O2", "-g", "-pthread")


class HeapProfile:
    def __init__(self, misscope, path, summary):
        self.misscope, self.path, self.summary = misscope, path, summary

    def query(self, sql):
        with closing(sqlite3.connect(self.path)) as database:
            return database.execute(sql).fetchall()

    def by(self, sort="symbol", key="symbol"):
        process = self.misscope("report", "-i", self.path, "--json", "--no-children", "--sort", sort)
        rows = json.loads(process.stdout)["rows"]
        return {row[key]: [row["events"][event]["self"] for event in EVENTS] for row in rows if row["self"]}


@pytest.fixture
def profile(misscope, tmp_path):
    def record(*command, options=(), status=0, name="heap.prof", **run_options):
        path = tmp_path / name
        process = misscope("heap", "--profile", "--json", "-o", path, *options, "--", *command, **run_options)
        assert process.returncode == status, process.stderr
        return HeapProfile(misscope, path, json.loads(process.stderr))

    return record


def line_of(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}"))


def test_blocks_are_charged_to_the_lines_that_call_wrappers(profile, phases, misscope):
    heap = profile(phases)
    assert heap.by() == PHASES
    assert [heap.summary["events"][event]["value"] for event in EVENTS] == list(map(sum, zip(*PHASES.values())))
    lines = heap.by("line", "line")
    assert lines[line_of("phases.c", "scratch")] == PHASES["scratch"]  # an inlined wrapper
    assert lines[line_of("phases.c", "table")] == PHASES["fill_table"]
    assert "free(xmalloc(24))" in misscope("annotate", "-i", heap.path, "--stdio").stdout
    samples = heap.query("SELECT time, bytes FROM heap_samples WHERE id > 0 ORDER BY id")
    assert (max(size for _, size in samples), samples[-1][1]) == (1_000_000, 500)
    assert [time for time, _ in samples] == sorted(time for time, _ in samples)


def test_children_report_their_own_blocks_up_to_an_exec(profile, phases):
    functions = profile(phases, "fork").by()
    assert functions["scratch"] == [4000, 96_000, 0, 4000]
    assert functions["fill_table"] == [200, 2_000_000, 1_000_000, 0]


def test_options_of_checks_and_of_profiles_do_not_mix(misscope):
    assert "checks nothing" in misscope("heap", "--profile", "--leaks-only", "true").stderr
    assert "add --profile" in misscope("heap", "--alloc-fn=f", "true").stderr


@pytest.mark.slow
def test_wrappers_can_be_named_or_kept(profile, phases):
    assert profile(phases, options=["--keep-wrappers"]).by()["pool_alloc"][:2] == [101, 1_000_500]
    assert profile(phases, options=["--alloc-fn=gr*"]).by()["main"] == PHASES["grow"]


@pytest.mark.slow
def test_threads_lose_no_count(profile, phases):
    heap = profile(phases, "threads")
    assert heap.by()["scratch"][:2] == [81_000, 81_000 * 24]
    assert sorted(counts[0] for counts in heap.by("thread", "tid").values())[1:] == [20_000] * 4


@pytest.mark.slow
def test_a_crash_is_reported_and_a_killed_child_is_missed(profile, phases):
    assert profile(phases, "abort", status=134).by() == PHASES
    assert profile(phases, "kill").summary["complete"] is False


@pytest.mark.slow
@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_other_allocators_give_the_same_counts(profile, phases, library):
    if library not in subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True).stdout:
        pytest.skip(f"{library} is not installed")
    functions = profile("env", f"LD_PRELOAD={library}", phases).by()
    assert {name: functions[name][:3] for name in PHASES} == {name: row[:3] for name, row in PHASES.items()}


@pytest.mark.slow
def test_a_static_program_needs_its_symbols(profile, compile_program, misscope, tmp_path):
    functions = profile(compile_program(PROGRAMS / "phases.c", "-O2", "-g", "-static")).by()
    assert {name: functions[name] for name in PHASES} == PHASES
    stripped = compile_program(PROGRAMS / "phases.c", "-O2", "-s", "-static")
    process = misscope("heap", "--profile", stripped, cwd=tmp_path)
    assert (process.returncode, "do not strip it" in process.stderr) == (125, True)


@pytest.mark.slow
@pytest.mark.needs("g++")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_containers_are_charged_to_the_users_lines(profile, compile_program, level):
    lines = profile(compile_program(PROGRAMS / "containers.cc", level, "-g")).by("line", "line")
    assert lines[line_of("containers.cc", "map")][0] == 600  # a node and a string each
    assert lines[line_of("containers.cc", "vector")][:2] == [11, 4 * 2047]


@pytest.mark.slow
@pytest.mark.needs("rustc")
def test_rusts_collections_are_charged_to_the_users_function(profile, tmp_path):
    (tmp_path / "boxes.rs").write_text(
        "#[inline(never)] fn fill() -> Vec<String> { (0..500).map(|_| \"x\".repeat(40)).collect() }\n"
        "fn main() { std::hint::black_box(fill()); }\n"
    )
    subprocess.run(["rustc", "-O", "-g", "boxes.rs"], cwd=tmp_path, check=True)
    functions = profile(tmp_path / "boxes").by()
    assert sum(row[1] for name, row in functions.items() if "fill" in name) == 500 * (40 + 24)


@pytest.mark.slow
def test_two_profiles_can_be_compared(profile, phases, misscope):
    old, new = profile(phases, name="old"), profile(phases, "threads", name="new")
    assert "+80,000" in misscope("diff", old.path, new.path).stdout


@pytest.mark.slow
def test_the_page_draws_the_heap_and_leads_to_its_lines(profile, phases, misscope, browser, tmp_path):
    page = tmp_path / "heap.html"
    assert misscope("report", "-i", profile(phases).path, "--html", page).returncode == 0
    browser.open(page)
    assert "At the peak: 977 KiB" in browser.text("#heap figcaption p")
    place = f"fill_table phases.c:{line_of('phases.c', 'table')}"
    assert browser.cells("#heap tr")[-1] == ["977 KiB", place]
    assert len(browser.texts("#heap polygon")) == len(browser.cells("#heap tr"))
    browser.click("#heap a", place)
    assert browser.text("#listing-title") == "fill_table"
    browser.click("#overview-tabs [role=tab]", "Flame graph")
    assert "scratch" in browser.text("#overview-pane")
    assert browser.errors() == []


ALLOCATING = """
#include <stdlib.h>
#include "settings.h"
#include "misscope.h"
void *volatile sink;
__attribute__((noinline)) void churn(void) { for (int i = 0; i < BLOCKS; i++) free(sink = malloc(100)); }
int main(void) { misscope_begin("loop"); churn(); misscope_end("loop"); }
"""


@pytest.mark.slow
@pytest.mark.needs("git")
def test_the_gate_judges_allocations(repository, root):
    metrics = "allocated-bytes, instructions, allocations"
    build = f"gcc -O1 -g -I{root}/include churn.c -o churn"
    repository.suite("[benchmark main]\nrun = ./churn", build, f"metrics = {metrics}\nthreshold = 5%")
    for blocks in (100, 104, 150, 150):
        repository.commit(files={"churn.c": ALLOCATING, "count": str(repository.made)}, BLOCKS=blocks)
    repository.run("compare", "HEAD~3", "HEAD~2")
    document = repository.json("compare", "HEAD~2", "--html", "page.html", status=1)
    changes = {each["metric"]: each for each in document["changes"] if each["benchmark"] == "main"}
    for metric, each in (("allocations", 1), ("allocated-bytes", 100)):
        assert changes[metric]["verdict"] == "worse"
        assert changes[metric]["functions"] == [dict(symbol="churn", old=104 * each, new=150 * each)]
    guilty = repository.git("rev-parse", "HEAD~")[:7]
    assert guilty in repository.run("bisect", "-e", "allocations", "HEAD~3", "HEAD").stdout
    repository.run("bench")
    assert ("main", "allocated-bytes", 15_000) in repository.stored("benchmark, metric, value")
    assert "allocations" in repository.run("history", "show").stdout
