"""Threads that share memory, with answers on paper. tests/cli/programs/shared_lines.c has the cases."""

import os

import pytest

pytestmark = pytest.mark.simulator

TURNS = 1000
# Starting and joining the threads moves a few lines of the C library's.
OTHER_MISSES = 40
EVENTS = "coherence-misses,cycles,cache-misses,prefetches,L1-dcache-load-misses,L2-misses"
ONE_CORE = dict(preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))


@pytest.fixture(scope="module")
def count(stat, compile_program):
    program = compile_program("tests/cli/programs/shared_lines.c", "-O2")

    def run(*arguments, options=(), **run_options):
        return stat(program, *arguments, options=["-e", EVENTS, *options], **run_options)

    return run


@pytest.mark.parametrize("cores", [ONE_CORE, {}], ids=["one core", "all cores"])
@pytest.mark.parametrize("distance, lines", [(0, 1), (8, 1), (64, 0)])
def test_turns_miss_once_each_unless_the_lines_differ(count, distance, lines, cores):
    misses = count("turns", "pipe", distance, TURNS, **cores)["coherence-misses"]
    assert misses == pytest.approx(2 * TURNS * lines, abs=OTHER_MISSES)


@pytest.mark.parametrize("options", [(), ("--deterministic",)], ids=["free", "deterministic"])
@pytest.mark.parametrize("wait", ["yield", "pause"])
@pytest.mark.parametrize("distance, lines", [(8, 2), (64, 1)])
def test_turns_that_spin_also_miss_on_their_flag(count, wait, distance, lines, options):
    misses = count("turns", wait, distance, TURNS, options=options)["coherence-misses"]
    assert misses == pytest.approx(2 * TURNS * lines, rel=0.1)


def test_a_coherence_miss_is_a_miss_of_both_private_levels(count):
    shared, apart = (count("turns", "pipe", distance, TURNS) for distance in (8, 64))
    for event in "L1-dcache-load-misses", "L2-misses":
        assert shared[event] - apart[event] == pytest.approx(2 * TURNS, rel=0.05)
    assert shared["cache-misses"] == pytest.approx(apart["cache-misses"], abs=OTHER_MISSES)


@pytest.mark.parametrize("kib, turns", [(16, 100), (256, 20)], ids=["in L1", "in L2"])
def test_an_array_that_changes_hands_misses_once_for_each_line(count, kib, turns):
    """The reader's first pass is cold. The barrier's own lines add a few misses to each turn."""
    expected = kib * 16 * (turns - 1)
    assert expected <= count("pass", kib, turns)["coherence-misses"] <= expected + 8 * turns


@pytest.mark.parametrize("options", [(), ("--deterministic",)], ids=["free", "deterministic"])
@pytest.mark.parametrize("kib", [16, 128])
def test_a_new_buffer_that_comes_back_misses_once_for_each_line(count, kib, options):
    expected = kib * 16 * 100
    assert count("lend", kib, 100, options=options)["coherence-misses"] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("options", [(), ("--deterministic",)], ids=["free", "deterministic"])
def test_a_new_mapping_shares_nothing_with_the_last_one_at_its_address(count, options):
    """Only the barrier's own lines miss, and none of the array's 256."""
    turns = 200
    assert count("map", 16, turns, options=options)["coherence-misses"] < 8 * turns


def test_an_array_too_large_to_keep_has_no_coherence_misses(count):
    assert count("pass", 4096, 3)["coherence-misses"] < 100


@pytest.mark.parametrize("changes, passes", [("llc.cores=none", 1), ("llc.cores=1", 2)])
def test_a_shared_last_level_loads_an_array_once(count, changes, passes):
    """6 MiB fit into the last level of 8 once. The writer and the reader each make one pass."""
    options = ["--set", f"core.prefetch_stride=none,{changes}"]
    lines = 6144 * 16
    assert count("pass", 6144, 1, options=options)["cache-misses"] == pytest.approx(passes * lines, rel=0.03)


@pytest.mark.parametrize("options", [(), ("--deterministic",)], ids=["free", "deterministic"])
@pytest.mark.parametrize("cores", [ONE_CORE, {}], ids=["one core", "all cores"])
def test_false_sharing_is_priced_however_the_host_runs_the_threads(count, cores, options):
    """Adds of 18 cycles start 0, 19 and 38 cycles into a hold of 50. So each thread makes three in
    every 2 * (100 + 50) cycles."""
    adds = 1_000_000 if options else 300_000
    options = [*options, "--set", "coherence.transfer=100,coherence.locked_hold=50,latency.locked=18"]
    # Running freely on a busy machine, a woken thread that gets no processor misses some of the contention.
    runs = [count("race", "atomic", 8, adds, options=options, **cores) for _ in range(1 if "--deterministic" in options else 3)]
    shared = max(runs, key=lambda run: run["coherence-misses"])
    apart = count("race", "atomic", 64, adds, options=options, **cores)
    assert shared["coherence-misses"] == pytest.approx(2 * adds / 3, rel=0.1)
    assert shared["cycles"] == pytest.approx(2 * adds / 3 * 300, rel=0.15)
    assert apart["coherence-misses"] < OTHER_MISSES


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--deterministic",)], ids=["free", "deterministic"])
def test_a_poll_that_does_not_wait_hides_no_contention(count, options):
    """As above, each thread makes three adds in a turn."""
    adds = 1_000_000
    options = [*options, "--set", "coherence.transfer=100,coherence.locked_hold=50,latency.locked=18"]
    misses = count("race", "look", 8, adds, options=options, **ONE_CORE)["coherence-misses"]
    assert misses == pytest.approx(2 * adds / 3, rel=0.1)


@pytest.mark.parametrize("cores", [pytest.param(ONE_CORE, marks=pytest.mark.slow), {}], ids=["one core", "all cores"])
def test_contention_that_begins_late_is_found(count, cores):
    def misses(way):
        """On a busy machine, a woken thread may get no processor before the other has finished."""
        return max(count("race", way, 8, 500_000, **cores)["coherence-misses"] for _ in range(3))

    at_once, late = misses("plain"), misses("delayed")
    assert late == pytest.approx(at_once, rel=0.15)
