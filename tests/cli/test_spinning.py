"""Busy-waiting is counted as spin-instructions and as nothing else, and work is never taken for it."""

import os

import pytest

pytestmark = pytest.mark.simulator

COUNT_ONLY = ("-e", "instructions,spin-instructions")
WAITS = ["pause", "yield", "bare", "bounded", "atomic", "exchange", "compare", "spin-lock", "try-lock", "two-returns"]
WAITS += ["several", "delay", "clock"]
WORK = ["sum", "hash", "walk", "scan", "search", "verbose", "sum-pause", "hash-yield", "sum-wrapper", "store-pause"]
WORK += ["scan-rbp", "walk-rbp", "sum-seldom"]
# Starting and joining a thread takes a few hundred instructions more or less, as the race goes.
SLACK = 500
LEVELS = ["-O2", pytest.param("-O0", marks=pytest.mark.slow)]


@pytest.fixture
def level():
    return "-O2"


@pytest.fixture
def program(compile_program, level):
    return compile_program("tests/cli/programs/spin_waits.cc", level, "-static")


@pytest.mark.parametrize("options", [(), COUNT_ONLY, ("--deterministic",)])
@pytest.mark.parametrize(("mode", "per_round"), [("counted-pauses", 3), ("counted-rereads", 4)])
def test_every_further_round_is_spin(stat, program, mode, per_round, options):
    few, many = (stat(program, mode, rounds, options=options) for rounds in ("01000", "11000"))
    assert abs(many["spin-instructions"] - few["spin-instructions"] - 10000 * per_round) <= 10 * per_round
    assert abs(many["instructions"] - few["instructions"]) <= SLACK
    if options != COUNT_ONLY:
        assert abs(many["branches"] - few["branches"]) <= SLACK


@pytest.mark.parametrize("options", [(), COUNT_ONLY])
def test_a_process_with_one_thread_only_works(stat, program, options):
    # Newer versions of atol() take another path for a leading zero.
    few, many = (stat(program, "alone", rounds, options=options) for rounds in ("11000", "21000"))
    assert (many["instructions"] - few["instructions"], many["spin-instructions"]) == (30000, 0)


def test_valgrinds_rules_count_every_round(stat, program):
    few, many = (stat(program, "counted-pauses", rounds, model="cachegrind") for rounds in ("01000", "11000"))
    assert abs(many["instructions"] - few["instructions"] - 30000) <= SLACK


@pytest.mark.parametrize("options", [(), COUNT_ONLY])
def test_signals_lose_no_round(stat, program, options):
    counts = stat(program, "signals", 20000, options=options)
    # A round that a signal interrupts is work, and so is the one in which the wait begins again.
    assert 0.9 * 60000 <= counts["spin-instructions"] <= 60000


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("mode", WAITS)
def test_a_wait_adds_no_work(stat, program, mode):
    idle = stat(program, "counted-pauses", "01", options=COUNT_ONLY)["instructions"]
    counts = stat(program, mode, 20)
    assert counts["instructions"] - idle <= 3000
    assert counts["spin-instructions"] > 0


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("mode", WORK)
def test_work_is_no_wait(stat, program, mode):
    counts = stat(program, mode, 300, options=COUNT_ONLY)
    assert counts["spin-instructions"] == 0


@pytest.mark.parametrize("level", LEVELS)
def test_each_turn_is_work(stat, program):
    """Each turn of each thread stores twice, and calls sched_yield at most once outside its wait."""
    few, many = (stat(program, "turns", turns) for turns in ("010", "210"))
    assert many["L1-dcache-stores"] - few["L1-dcache-stores"] >= 200 * 2 * 2 - 40
    assert many["instructions"] - few["instructions"] <= 200 * 2 * 60


def test_the_profile_charges_the_loop_that_waits(misscope, program, tmp_path):
    profile = tmp_path / "profile"
    assert misscope("record", "--cpu-model", "generic", "-o", profile, program, "bare", 20).returncode == 0
    report = misscope("report", "-i", profile, "-e", "spin-instructions").stdout
    assert [line for line in report.splitlines() if "100.0" in line and "bare" in line], report


@pytest.mark.slow
@pytest.mark.parametrize("model", ["generic", "cachegrind"])
@pytest.mark.parametrize("mode", ["pause", "yield", "bare"])
def test_a_long_wait_sleeps(stat, program, mode, model):
    assert int(stat(program, mode, 500, "sleeps", model=model).stdout) >= 20


@pytest.mark.slow
def test_a_wait_is_followed_into_a_shared_library(stat, compile_program):
    assert stat(compile_program("tests/cli/programs/spin_waits.cc", "-O2"), "try-lock", 50)["spin-instructions"] > 0


OPENMP = """int main(void) {
    static double a[4096];
    for (int k = 0; k < 2000; k++) {
#pragma omp parallel for
        for (int i = 0; i < 4096; i++) a[i] += i;
    }
    return a[1] == 0;
}"""


@pytest.mark.slow
def test_openmp_counts_the_same_whether_it_spins_or_sleeps(stat, compile_program):
    program = compile_program("openmp.c", "-fopenmp", text=OPENMP)
    environments = (os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": each} for each in ("active", "passive"))
    active, passive = (stat(program, env=environment)["instructions"] for environment in environments)
    assert active == pytest.approx(passive, rel=0.02)
