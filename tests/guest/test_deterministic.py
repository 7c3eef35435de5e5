"""The address layout is always fixed, and --deterministic pins the rest of what a program sees."""

import os
import time
from pathlib import Path

import pytest
from harness import COUNT_ONLY, FULL, SLOW_TIMEOUT_S, cpu_has, require_cpu
from short_workloads import SINGLE_THREADED

PINNED = ["--deterministic"]
# These copy the environment to the heap. Its size then moves every later allocation, and with that the
# conflicts in the caches, as it does natively. docs/internals/testing.md has the figures.
COPY_THE_ENVIRONMENT = {"perl", "python"}


@pytest.fixture(autouse=True)
def x86_64_v3():
    require_cpu("avx2", "bmi2", "fma", "movbe")


@pytest.fixture
def observe(guest, run):
    """What observe_machine.c sees, by name. `before` is a command that runs it."""

    def observe(prefix="", before=(), linking="-pie", options=PINNED, **rest):
        program = guest("observe_machine.c", linking)
        outcome = run.translated(*before, program, options=options, **rest).expect()
        pairs = (line.split() for line in outcome.stdout.decode().splitlines())
        seen = {name: int(value) for name, value in pairs if name.startswith(prefix)}
        assert seen
        return seen

    return observe


def test_layout_is_always_fixed(observe):
    assert observe("address", options=[]) == observe("address", options=[])


def test_only_the_layout_is_fixed_by_default(observe, guest, run):
    first, second = observe(options=[]), observe(options=[])
    for name in first:
        if name.startswith("random") or name in ("clock.realtime", "clock.rdtsc"):
            assert first[name] != second[name], name
    assert first["clock.time"] == pytest.approx(time.time(), abs=60)
    assert first["cpus.allowed"] == len(os.sched_getaffinity(0))
    assert b"cpuid.7.ebx %d\n" % first["cpuid.7.ebx"] in run.native(guest("observe_machine.c")).stdout


@pytest.mark.parametrize(
    "way",
    [{}, {"linking": "-static"}, {"before": ["env"]}, {"mode": COUNT_ONLY}],
    ids=["dynamic", "static", "after-exec", "instructions"],
)
def test_two_runs_see_the_same(way, observe):
    assert observe(**way) == observe(**way)


def test_random_bytes_do_not_repeat_within_a_run(observe):
    values = observe("random").values()
    assert len(set(values)) == len(values)


def test_children_get_random_bytes_of_their_own(run):
    """Else every child that makes up a temporary name would choose the same."""
    command = ["sh", "-c", "od -N16 -An /dev/urandom; od -N16 -An /dev/urandom"]
    first, second = (run.translated(*command, options=PINNED).expect().stdout for _ in range(2))
    assert first == second
    assert len(set(first.splitlines())) == 2


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
@pytest.mark.parametrize("unit", ["ns", "ticks"])
def test_clocks_advance_with_work(unit, mode, observe):
    seen = observe(mode=mode)
    assert seen[f"short.{unit}"] > 0
    assert seen[f"long.{unit}"] == pytest.approx(10 * seen[f"short.{unit}"], rel=0.05)


@pytest.mark.parametrize("way", ["sleep", "condition", "timerfd", "timer", "relative"])
def test_deadlines_are_converted(way, guest, run):
    """Unconverted, a deadline would come at once or never."""
    start = time.monotonic()
    outcome = run.translated(guest("wait_for_deadline.c"), way, 150, options=PINNED)
    assert outcome.expect().stdout == b"ok\n"
    assert time.monotonic() - start > 0.29


def test_every_timed_wait_moves_the_clock(guest, run):
    """An unconverted deadline would come at once, or hang the program."""
    program = guest("run_out_of_time.c", "-luring")
    names = run.native(program).expect().stdout.decode().split()[::2]
    outcome = run.translated(program, options=PINNED).expect()
    seen = {name: int(ms) for name, ms in map(str.split, outcome.stdout.decode().splitlines())}
    unusual = dict(socket_no_wait=0, terminal_read=100, ring_chain=40, ring_in_time=0)
    # A kernel with 300 ticks a second rounds a socket's limit up by one.
    assert seen == {name: pytest.approx(unusual.get(name, 20) + 2, abs=2) for name in names}
    if "ring_relative" not in seen:
        pytest.skip("this machine lacks io_uring")


def test_polling_the_clock_ends(guest, run):
    command = [guest("wait_for_deadline.c"), "poll", 2]
    first, second = (run.translated(*command, options=PINNED).expect() for _ in range(2))
    assert first.counts == second.counts


def test_cpuid_is_x86_64_v3(observe):
    seen = observe("cpuid")
    assert seen["cpuid.v3"] and not seen["cpuid.v4"]
    rdrand, rdseed, sha, vaes = 1 << 30, 1 << 18, 1 << 29, 1 << 9
    assert not seen["cpuid.1.ecx"] & rdrand
    assert not seen["cpuid.7.ebx"] & (rdseed | sha)
    assert not seen["cpuid.7.ecx"] & vaes


@pytest.mark.parametrize("way", ["stat", "instructions", "valgrind"])
def test_state_is_that_of_the_processor_shown(way, guest, misscope_path, run):
    """This bites where the host has more, such as AVX-512, protection keys or AMX."""
    newer = "newer" if cpu_has("xsaveopt", "xsavec", "xgetbv1") else "older"
    command = [guest("save_state.c", "-Wl,-z,now"), newer]
    run.native(*command).expect()
    if way == "valgrind":
        outcome = run.native(misscope_path.with_name("misscope-valgrind"), "--tool=callgrind", *command)
    else:
        outcome = run.translated(*command, options=PINNED, mode=FULL if way == "stat" else COUNT_ONLY)
    assert outcome.expect().stdout == b"components 7\n"


def test_avx512_state_is_kept_for_a_program_that_ignores_cpuid(compile_program, run):
    require_cpu("avx512f")
    text = """#include <signal.h>
    static _Alignas(64) char area[2752];
    static void clobber(int number) { __asm__ volatile("kxorw %k1, %k1, %k1"); }
    int main(void) {
        int after_signal, after_restore;
        signal(SIGTRAP, clobber);
        __asm__ volatile("kxnorw %%k1, %%k1, %%k1; int3; kmovw %%k1, %0; xsave (%2);"
                         "kxorw %%k1, %%k1, %%k1; xrstor (%2); kmovw %%k1, %1"
                         : "=&r"(after_signal), "=&r"(after_restore)
                         : "r"(area), "a"(0xe7), "d"(0) : "memory");
        return after_signal != 0xffff || after_restore != 0xffff;
    }"""
    run.translated(compile_program("masks.c", text=text), options=PINNED).expect()


def test_results_say_which_processor_the_program_saw(run):
    assert run.translated("true", options=PINNED).report["cpuid"] == "x86-64-v3"
    assert f"model name\t: {run.translated('true').report['cpuid']}\n" in Path("/proc/cpuinfo").read_text()


def test_cpu_count_does_not_follow_the_host(observe):
    cores = sorted(os.sched_getaffinity(0))
    seen = observe("cpus")
    for core in cores[0], cores[-1]:
        assert observe("cpus", before=["taskset", "-c", core]) == seen
    assert seen["cpus.allowed"] == seen["cpus.online"] == seen["cpus.configured"]


def test_stack_does_not_move_with_the_environment(observe):
    places = [observe("address.stack", env={"PADDING": "x" * size}) for size in (0, 1, 100, 4000)]
    assert len({place["address.stack"] % 4096 for place in places}) == 1


def test_warns_that_keys_are_not_secret(run):
    assert "not secret" in run.translated("true", options=PINNED).expect().stderr
    assert "not secret" not in run.translated("true").expect().stderr


def test_ten_runs_count_the_same(guest, run):
    runs = [run.translated(guest("observe_machine.c"), options=PINNED).expect() for _ in range(10)]
    assert all(each.counts == runs[0].counts for each in runs)


@pytest.fixture
def count_workload(workload, run):
    def count(padding=0):
        setting = dict(cwd=workload.folder, env={"PADDING": "x" * padding}, timeout=SLOW_TIMEOUT_S)
        return run.translated(*workload.command, options=PINNED, **setting).expect().counts

    return count


@pytest.mark.slow
@pytest.mark.parametrize("workload", SINGLE_THREADED, indirect=True)
def test_workload_counts_repeat(count_workload):
    first = count_workload()
    for _ in range(9):
        assert count_workload() == first


@pytest.mark.slow
@pytest.mark.parametrize("workload", SINGLE_THREADED, indirect=True)
def test_workload_counts_ignore_the_environments_size(count_workload, workload):
    """A program that reads its environment must touch 4000 bytes more, so a count of a few
    thousand misses may move by those 63 lines and their copies."""
    base, *padded = map(count_workload, (0, 1, 100, 4000))

    def change(event):
        return max(abs(counts[event] - base[event]) for counts in padded)

    moved = {e: change(e) / max(base[e], 1) for e in base if e.endswith("misses") and change(e) > 200}
    instructions, misses = change("instructions") / base["instructions"], max(moved.values(), default=0)
    print(f"{workload.name}: instructions move by {instructions:.4%}, misses by {misses:.3%}")
    if workload.name in COPY_THE_ENVIRONMENT:
        # A rare kind of miss can move by a large share of itself, so the bound is on its weight in the run:
        # one miss in a thousand instructions, which is twice the most that was measured.
        assert instructions < 0.001 and all(change(event) < base["instructions"] / 1000 for event in moved), moved
    else:
        # A few more branches at the start change which entries a full predictor keeps from then on.
        assert instructions < 0.0001 and misses < 0.003, moved
