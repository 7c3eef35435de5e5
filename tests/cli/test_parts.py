"""One run that gives several benchmarks' results: regions as NAME/PART, and only-in."""

from pathlib import Path

import pytest
from repositories import repository  # noqa: F401

ROOT = Path(__file__).parents[2]
FILES = {
    "planted.c": (Path(__file__).parent / "programs" / "marked_parts.c").read_text(),
    "misscope.h": (ROOT / "include" / "misscope.h").read_text(),
}
USUAL = dict(PARSE_ROUNDS=2000000, MEASURE_ROUNDS=500, ENTRIES=3, NAME='"size"', CRASH=0)
CALLS = 12  # more instructions than a region spends on calling its functions

pytestmark = [pytest.mark.simulator, pytest.mark.needs("git", "gcc")]


@pytest.fixture
def marked(repository):
    repository.suite(common="metrics = instructions")
    repository.first = repository.commit(files=FILES, **USUAL)
    return repository


def changes(document):
    return {change["benchmark"]: change for change in document["changes"] if change["metric"] == "instructions"}


def verdicts(document):
    return {name: change["verdict"] for name, change in changes(document).items()}


def test_a_small_region_is_judged_per_entry_with_its_own_functions(marked):
    marked.commit(MEASURE_ROUNDS=600, ENTRIES=5)
    result = marked.json("compare", "HEAD~", status=1)
    assert verdicts(result) == {"main": "same", "main/parse": "same", "main/size": "worse"}
    size = changes(result)["main/size"]
    assert 2000 < size["old"] < 2000 + CALLS and size["new"] - size["old"] == 200
    assert [(f["symbol"], f["new"] - f["old"]) for f in size["functions"]] == [("measure", 200)]


def test_a_part_can_be_named(marked):
    marked.commit(MEASURE_ROUNDS=600)
    assert verdicts(marked.json("compare", "HEAD~", "-b", "main/parse")) == {"main/parse": "same"}
    assert [r["benchmark"] for r in marked.json("bench", "main/size")["results"]] == ["main/size"]
    assert "did you mean 'main/size'" in marked.run("bench", "main/sise", status=2).stderr


def test_a_renamed_part_is_reported_and_its_name_stays_text(marked):
    marked.commit(NAME=r'"\033[2J|\377"')
    result = marked.json("compare", "HEAD~")
    assert list(verdicts(result).items())[2:] == [("main/size", "removed"), (r"main/\x1b[2J|\xff", "added")]
    assert result["warnings"][0].startswith(r"'main/size' may have been renamed 'main/\x1b[2J|\xff' (instructions: +0")
    assert "'main/size' vanished" in marked.run("bench", "--revisions", "HEAD").stderr
    assert [series["benchmark"] for series in marked.json("history", "changes", "main")["vanished"]] == ["main/size"]


@pytest.mark.parametrize("crash, words", [(1, "failed or crashed"), (2, "did not end it")])
def test_a_crash_that_the_shell_hides_fails_the_part(marked, crash, words):
    marked.suite("[benchmark main]\nrun = ./planted; true", common="metrics = instructions")
    marked.commit(CRASH=crash)
    size = changes(marked.json("compare", "HEAD~", status=1))["main/size"]
    assert size["verdict"] == "fails" and words in size["message"]


def test_parts_are_stored_reused_and_bisected(marked):
    marked.commit(CRASH=1)
    marked.commit(CRASH=0)
    culprit = marked.commit(MEASURE_ROUNDS=600)
    marked.commit(CRASH=1)
    marked.commit(CRASH=0)
    fresh, again = (marked.json("bench", "--revisions", "HEAD")["results"] for _ in range(2))
    assert marked.builds() == 6 and len(fresh) == 4 * 3 + 2
    assert [(r["benchmark"], r["value"]) for r in again] == [(r["benchmark"], r["value"]) for r in fresh]
    found = marked.json("bisect", marked.first, "HEAD")
    assert (found["commit"], found["benchmark"]) == (culprit, "main/size")
    assert found["functions"][0]["symbol"] == "measure"


def test_only_in_narrows_the_total_and_the_parts(marked):
    marked.suite("[benchmark main]\nrun = ./planted\nonly-in = emit, 'measure'", common="metrics = instructions")
    values = {r["benchmark"]: r["value"] for r in marked.json("bench")["results"]}
    assert values == {"main": 3 * 2002, "main/size": 2002}


def test_only_in_fails_without_its_function(marked):
    marked.commit(ENTRIES=0)
    marked.suite("[benchmark a]\nrun = ./planted\nonly-in = emit\n[benchmark b]\nrun = ./planted\nonly-in = emet")
    messages = {r["benchmark"]: r["message"] for r in marked.json("bench", status=1)["results"]}
    assert "never called" in messages["a"] and "did you mean 'emit'" in messages["b"]
    marked.suite(common="only-in = emit\nmetrics = wall-time")
    assert "only-in needs simulated metrics" in marked.run("bench", status=2).stderr


def test_a_part_does_not_take_the_name_of_a_benchmark(marked):
    both = "[benchmark main]\nrun = ./planted\n[benchmark main/size]\nrun = ./planted\nparts = no"
    marked.suite(both, common="metrics = instructions")
    for _ in ("fresh", "stored"):
        names = [r["benchmark"] for r in marked.json("bench")["results"]]
        assert names == ["main", "main/parse", "main/+size", "main/size"]


def test_tune_judges_one_part(marked):
    """The flag makes the part faster, and the whole slower."""
    fast = "#ifdef TRADE\n#undef MEASURE_ROUNDS\n#define MEASURE_ROUNDS 1\n#undef ENTRIES\n#define ENTRIES 9\n#endif\n"
    with open(marked.folder / "settings.h", "a") as settings:
        settings.write(fast)
    words = ["tune", "--build", "gcc {flags} planted.c -o {out}", "--run", "{out}", "--base=-O1", "--flag=-DTRADE"]
    result = marked.json(*words, "-e", "instructions", "--part", "size")
    assert result["flags"] == ["-DTRADE"] and result["speedup"] == pytest.approx(2, abs=0.02)
    assert "did you mean 'size'" in marked.run(*words, "--part", "sise", status=2).stderr


def test_a_short_part_with_the_same_work_has_a_wide_interval(marked):
    marked.suite()
    marked.commit(PARSE_ROUNDS=1000)
    times = {c["benchmark"]: c for c in marked.json("compare", "HEAD~")["changes"] if c["judged"]}
    size = times["main/size"]
    assert (times["main/parse"]["verdict"], size["verdict"]) == ("better", "same")
    assert size["interval"][1] - size["change"] == pytest.approx(10000 / (3 * size["old"]))


# The region writes to two places, which are on two pages if GAP is large.
TOUCHING = """
#include "misscope.h"
#include "settings.h"
static volatile char pages[1 << 20];
__attribute__((noinline)) static void spin(long rounds) { for (volatile long i = 0; i < rounds; i++); }
__attribute__((noinline)) void touch(void) {
    spin(ROUNDS);
    for (volatile int i = 0; i < PLACES; i++) pages[500000 + i * GAP] = 1;
}
int main(void) {
    spin(3000000);
    for (int i = 0; i < ENTRIES; i++) { misscope_begin("r"); touch(); misscope_end("r"); }
}
"""


@pytest.fixture
def touching(repository):
    repository.suite()
    files = {**FILES, "planted.c": TOUCHING}
    repository.first = repository.commit(files=files, ROUNDS=1000, PLACES=2, GAP=2, ENTRIES=1)
    return repository


@pytest.mark.slow
def test_all_commands_take_one_more_page_fault_in_a_region_for_noise(touching):
    touching.suite("[benchmark main]\nrun = ./planted\n[benchmark in]\nrun = ./planted\nonly-in = touch\nparts = no")
    fault = touching.commit(GAP=8192)
    work = touching.commit(ROUNDS=1200)
    touching.run("compare", touching.first, fault)
    touching.run("bench", "--revisions", "HEAD")
    steps = touching.json("history", "changes")["changes"]
    assert {(c["benchmark"], c["commit"], c["gradual"]) for c in steps} == {("main/r", work, False), ("in", work, False)}
    found = touching.json("bisect", touching.first, "HEAD", "-b", "main/r")
    assert [step["commit"] for step in found["steps"]] == [work] and not found["warnings"]
    (rest,) = found["gradual"]
    assert rest["noisy_commit"] == fault and rest["change"] > 0.2


def test_the_history_has_the_threshold_and_the_metrics_of_the_suite(touching):
    touching.commit(ROUNDS=1050)
    for settings, status in [("", 1), ("threshold = 10%", 0)]:
        touching.suite(common=settings)
        touching.run("bench", "--revisions", "HEAD")
        touching.run("history", "changes", "--check", status=status)
    touching.suite(common="metrics = instructions, cycles, total-cycles\nthreshold = 4%")
    touching.run("bench", "--revisions", "HEAD")
    assert "instructions" in {c["metric"] for c in touching.json("history", "changes")["changes"]}


@pytest.mark.slow
def test_fewer_entries_do_not_make_a_region_worse(touching):
    """Only the first entry has the 64 page faults."""
    three = touching.commit(PLACES=64, GAP=4096, ENTRIES=3, ROUNDS=20000)
    touching.commit(ENTRIES=2)
    touching.commit(ENTRIES=1)
    result = touching.json("compare", three)
    (region,) = (c for c in result["changes"] if c["benchmark"] == "main/r" and c["judged"])
    assert region["new"] > 1.5 * region["old"] and abs(region["change"]) < 0.01
    assert "from 3 to 1" in result["warnings"][0]
    touching.run("bench", "--revisions", f"{three}~..HEAD")
    touching.run("history", "changes", "--check")
    touching.commit(ENTRIES=2, ROUNDS=24000)
    touching.run("compare", three, "-b", "main/r", status=1)
