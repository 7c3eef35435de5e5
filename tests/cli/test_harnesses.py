"""Benchmarks that choose their own number of iterations: Google Benchmark's, and any other."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from repositories import repository  # noqa: F401

PROGRAMS = Path(__file__).parent / "programs"
INCLUDE = Path(__file__).parents[2] / "include"
LOOP = 16  # more instructions than a loop spends on counting and on calling

pytestmark = [pytest.mark.simulator, pytest.mark.needs("git", "gcc")]


def compile_benchmarks(name, folder):
    if not Path("/usr/include/benchmark/benchmark.h").exists():
        pytest.skip("needs libbenchmark-dev")
    program = folder / "benchmarks"
    command = ["g++", "-O1", "-DNDEBUG", PROGRAMS / name, "-o", program, "-lbenchmark", "-pthread"]
    subprocess.run(command, check=True)
    return program


@pytest.fixture(scope="module")
def google_benchmarks(tmp_path_factory):
    return compile_benchmarks("google_benchmarks.cc", tmp_path_factory.mktemp("google"))


def use(repository, program, options="", metrics="instructions"):
    command = f"ROUNDS=$(cat rounds) {shlex.quote(str(program))} {options}"
    repository.suite(f"[benchmark lib]\nrun = {command}", build="true", common=f"metrics = {metrics}")


@pytest.mark.needs("g++")
def test_each_google_benchmark_is_counted_per_iteration(repository, google_benchmarks):
    subprocess.run(["strip", google_benchmarks, "-o", stripped := repository.cache.with_name("stripped")], check=True)
    use(repository, stripped)
    repository.commit(files={"rounds": "1000"})
    assert re.search(r"lib/Filled +instructions .* one of 28 entries", repository.run("bench").stdout)
    values = {r["benchmark"].removeprefix("lib/"): r["value"] for r in repository.json("bench")["results"]}
    # Starting and joining a thread takes some instructions too.
    assert 200000 < values.pop("Delegated/real_time") < 205000
    # The iterations that are subtracted, under a hundredth of all, have none of the periodic work.
    assert values.pop("Periodic") == pytest.approx(2000, rel=0.015)
    usual = ["Plain", "Counted/iterations:1000", "Repeated/min_time:100.000/repeats:3", "Threaded/threads:2"]
    expected = dict.fromkeys([*usual, "Paused", "Batched", "Lazy", "Table/Find", "Broken"], 2000)
    expected.update({"Scaled<long>/2": 4000, "Scaled<long>/400": 800000, "Filled": 1})
    assert values.keys() == expected.keys()
    assert {name: value for name, value in values.items() if not 0 <= value - expected[name] < LOOP} == {}


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_more_work_in_an_iteration_is_worse_and_an_error_fails(repository, google_benchmarks):
    use(repository, google_benchmarks, "--benchmark_filter='Plain|Broken'", metrics="instructions, cycles")
    repository.commit(files={"rounds": "1000"})
    repository.commit(files={"rounds": "1061"})
    changes = repository.json("compare", "HEAD~", status=1)["changes"]
    assert [(c["benchmark"], c["verdict"]) for c in changes] == [("lib/Plain", "worse")] * 2 + [
        ("lib/Broken", "fails")
    ] * 2
    assert changes[0]["new"] - changes[0]["old"] == 122 and changes[0]["functions"][0]["symbol"] == "spin"
    assert changes[1]["change"] == pytest.approx(0.061, abs=0.005)
    assert "an odd number" in changes[2]["message"]


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_a_google_benchmark_has_no_allowance_for_a_cold_start(repository, google_benchmarks):
    repository.suite(f"[benchmark lib]\nrun = ROUNDS=1000 {google_benchmarks} --benchmark_filter=Plain", "true")
    repository.commit()
    repository.commit(PADDING=2)
    (time,) = (c for c in repository.json("compare", "HEAD~")["changes"] if c["judged"])
    assert time["interval"][1] - time["change"] == pytest.approx(0.005)


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_google_benchmark_does_not_move_its_neighbours(repository, tmp_path_factory):
    program = compile_benchmarks("google_neighbours.cc", tmp_path_factory.mktemp("google"))
    # With lazy binding, the first benchmark to call a function would pay for that in its only round.
    suite = "".join(f"[benchmark way{way}]\nrun = LD_BIND_NOW=1 WAY={way} {program}\n" for way in range(3))
    repository.suite(suite, build="true", common="metrics = total-cycles, simulated:page-faults")
    repository.commit()
    values = {(r["benchmark"], r["metric"]): r["value"] for r in repository.json("bench")["results"]}
    for part in ("Walk/iterations:5", "Insert/iterations:200", "Regrow/iterations:5"):
        usual, *others = (values[f"way{way}/{part}", "total-cycles"] for way in range(3))
        assert others == [pytest.approx(usual, rel=0.005)] * 2, part
    # The heap keeps 128 KiB when it shrinks.
    assert values["way2/Regrow/iterations:5", "simulated:page-faults"] > (640000 - 2**17) / 4096 - 2


def test_only_work_that_follows_the_clock_is_refused(repository):
    ways = ["until", "tenfold", "alarm", "regions", "deadline", "cached", "prints"]
    benchmarks = "".join(f"[benchmark {way}]\nrun = ./users {way}\n" for way in ways)
    benchmarks += "[benchmark trusted]\nrun = ./users until\nclock-check = no"
    build = shlex.join(["gcc", "-O1", f"-I{INCLUDE}", str(PROGRAMS / "clock_users.c"), "-o", "users"])
    repository.suite(benchmarks, build=build, common="metrics = instructions")
    repository.commit()
    results = {r["benchmark"]: r for r in repository.json("bench", status=1)["results"]}
    assert {name: result["status"] for name, result in results.items()} == {
        **dict.fromkeys(["until", "tenfold", "alarm"], "incomplete"),
        **dict.fromkeys(["regions/step", "deadline", "cached", "prints", "trusted"], "ok"),
    }
    assert "fixed number of iterations" in results["until"]["message"]
    assert 10000 <= results["regions/step"]["value"] < 10000 + LOOP


def test_a_benchmark_that_is_only_timed_is_checked_too(repository):
    benchmarks = "".join(f"[benchmark {way}]\nrun = ./users {way}\n" for way in ("until", "prints"))
    benchmarks += "[benchmark trusted]\nrun = ./users until\nclock-check = no"
    build = shlex.join(["gcc", "-O1", f"-I{INCLUDE}", str(PROGRAMS / "clock_users.c"), "-o", "users"])
    repository.suite(benchmarks, build=build, common="metrics = wall-time\nrepeats = 2\nthreshold = 1000000%")
    repository.commit()
    results = {r["benchmark"]: r["status"] for r in repository.json("bench", status=1)["results"]}
    assert results == dict(until="incomplete", prints="ok", trusted="ok")
    repository.commit()
    changes = {c["benchmark"]: c["verdict"] for c in repository.json("compare", "HEAD~", status=1)["changes"]}
    assert changes == dict(until="incomplete", prints="same", trusted="same")


def test_a_timed_benchmark_that_cannot_be_checked_gets_a_warning(repository):
    # It succeeds in its two timed runs only.
    suite = "[benchmark b]\nrun = echo >> runs; test $(wc -l < runs) -le 2"
    repository.suite(suite, build="true", common="metrics = wall-time\nrepeats = 2")
    repository.commit()
    assert "cannot tell whether it fits" in repository.run("bench").stderr


UNTIL = """
#include "misscope.h"
#include <time.h>
static void spin(int rounds) { for (volatile int i = 0; i < rounds; i++); }
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
int main(int count, char **words) {
    misscope_begin("setup"); spin(1000); misscope_end("setup");
    for (double start = now(); now() - start < 0.002; spin(2000)) {
        if (count == 1) continue;
        misscope_begin("outer"); misscope_begin("inner");
        spin(words[1][0] == 'm' ? 4000 : 1200);
        misscope_end("inner"); misscope_end("outer");
    }
}
"""


@pytest.fixture
def until(repository):
    repository.commit(files={"planted.c": UNTIL, "misscope.h": (INCLUDE / "misscope.h").read_text()})
    return repository


def test_regions_must_hold_most_of_the_work_that_follows_the_clock(until):
    runs = dict(none="", little="little", most="most")
    suite = "".join(f"[benchmark {name}]\nrun = ./planted {word}\n" for name, word in runs.items())
    until.suite(suite, common="metrics = instructions")
    assert {r["benchmark"]: r["status"] for r in until.json("bench", status=1)["results"]} == {
        **dict.fromkeys(["none", "little"], "incomplete"),
        **dict.fromkeys(["most/setup", "most/outer", "most/inner"], "ok"),
    }


def test_a_program_with_no_total_keeps_its_peak_memory_but_not_its_time(until):
    suite = "[benchmark b]\nrun = ./planted most\nrepeats = 2\nthreshold = 50%\nmetrics = instructions, "
    until.suite(suite + "peak-memory")
    for _ in ("fresh", "stored"):
        totals = [r for r in until.json("bench")["results"] if r["benchmark"] == "b"]
        assert [r["metric"] for r in totals] == ["peak-memory"] and totals[0]["value"] > 100000
    assert until.builds() == 1
    touching = "static volatile char a[1 << 26]; for (int i = 0; i < 1 << 26; i += 4096) a[i] = 1;"
    until.commit(files={"planted.c": UNTIL.replace("spin(1000);", touching)})
    changes = until.json("compare", "HEAD~", status=1)["changes"]
    assert [(c["metric"], c["verdict"]) for c in changes if c["benchmark"] == "b"] == [("peak-memory", "worse")]
    until.suite(suite + "wall-time")
    assert "its wall-time would hide a change" in until.run("bench", status=1).stdout
