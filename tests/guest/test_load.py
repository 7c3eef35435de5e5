"""Many threads, many children, spinning threads, and more code than the cache holds."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import COUNT_ONLY, FULL, HERE, MODES, SLOW_TIMEOUT_S, wait_until

MIB = 1 << 20
SMALL_CACHE = {"MISSCOPE_CODE_CACHE_KB": "256"}


def memory_bytes(*pids):
    """Shared pages are split between the processes, so they count once."""
    texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids]
    return sum(int(re.search(r"^Pss: +(\d+)", text, re.M).group(1)) << 10 for text in texts)


def test_idle_threads_cost_little(guest, run):
    def memory_with(threads):
        process = run.start_translated(guest("idle_threads.c"), threads, stdin=subprocess.PIPE)
        used = memory_bytes(process.first_line(), process.popen.pid)
        process.popen.stdin.close()
        assert process.finish().expect()["instructions"] > threads
        return used

    each = (memory_with(1001) - memory_with(1)) // 1000
    print(f"an idle thread costs {each >> 10} KiB")
    assert each <= MIB


BUSY_ONCE = """#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static pthread_barrier_t barrier;
static long steps;
static void *work(void *unused) {
    for (int round = 0; round < 2; round++) {
        long left = steps, slot;
        pthread_barrier_wait(&barrier);
        __asm__ volatile("1: mov %0, (%1); dec %0; jnz 1b" : "+r"(left) : "r"(&slot) : "memory");
        pthread_barrier_wait(&barrier);
    }
    return unused;
}
int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    steps = atol(argv[2]);
    pthread_t threads[count];
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++) pthread_create(threads + i, NULL, work, NULL);
    for (int round = 0; round < 2; round++) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        if (round == 0) dprintf(1, "%d\\n", getpid()), getchar();
    }
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}"""


def ring_bytes(host):
    links = Path(f"/proc/{host}/fd").iterdir()
    return next(link for link in links if "misscope-trace" in str(link.resolve())).stat().st_blocks * 512


@pytest.mark.parametrize("threads, steps", [(48, 150000), pytest.param(600, 80000, marks=pytest.mark.slow)])
def test_busy_threads_give_their_rings_back(threads, steps, compile_program, run):
    """A step writes 16 bytes, so a short ring wraps. The threads work again after their rings are gone, and lose nothing."""
    program = compile_program("busy_once.c", "-pthread", text=BUSY_ONCE)
    process = run.start_translated(program, threads, steps, stdin=subprocess.PIPE)
    host = process.popen.pid
    wait_until(process.output, "the threads have worked", SLOW_TIMEOUT_S)
    # Each keeps little more than a chunk. That is 512 KiB for the first 16 threads, and mostly 64 KiB.
    wait_until(lambda: ring_bytes(host) < 12 * MIB + threads * (96 << 10), "the rings are given back")
    process.popen.stdin.close()
    in_loops = 2 * threads * steps * 3
    assert 0 < process.finish(SLOW_TIMEOUT_S).expect()["instructions"] - in_loops < 500000 + threads * 5000


def test_stack_grows_far_after_its_limit_is_raised(compile_program, run):
    """Natively this needs the room that address randomisation leaves."""
    text = """#include <sys/resource.h>
    int main(void) {
        if (setrlimit(RLIMIT_STACK, &(struct rlimit){2L << 30, 2L << 30})) return 77;
        volatile char *far = __builtin_alloca(1 << 30);
        return *far = 7;
    }"""
    outcome = run.translated(compile_program("deep.c", "-fno-stack-clash-protection", text=text))
    if outcome.status == 77:
        pytest.skip("the hard limit on the stack is below 2 GiB")
    outcome.expect(7)


@pytest.mark.parametrize(
    "way, count",
    [
        ("thread", 1000),
        ("fork", 200),
        *(pytest.param(way, 10000, marks=pytest.mark.slow) for way in ("thread", "fork", "spawn")),
    ],
)
def test_short_children_leak_nothing(way, count, guest, run):
    """A shell runs the batches, and waits after each while misscope and it are measured."""
    script = 'for n in 100 $2; do "$0" $1 $n 0 || exit; echo $$; read line; done'
    command = ["sh", "-c", script, guest("family.c", "-static"), way, count]
    process = run.start_translated(*command, stdin=subprocess.PIPE, bufsize=0)
    host = process.popen.pid

    def use_after(batches):
        wait_until(
            lambda: process.popen.poll() is not None or process.output().count(b"\n") == batches,
            "the children have run",
            SLOW_TIMEOUT_S if count > 1000 else 60,
        )
        return memory_bytes(host, process.first_line()), len(os.listdir(f"/proc/{host}/fd"))

    memory_before, files_before = use_after(1)
    process.popen.stdin.write(b"\n")
    use_after(2)

    def has_settled():
        """The models may be many children behind."""
        earlier = use_after(2)[0]
        time.sleep(0.2)
        return earlier - MIB // 8 < use_after(2)[0] < memory_before + 16 * MIB

    wait_until(has_settled, "their memory is given back", timeout=120)
    memory_after, files_after = use_after(2)
    print(f"{count} children by {way} leave {(memory_after - memory_before) >> 10} KiB")
    assert files_after <= files_before + 2
    process.popen.stdin.write(b"\n")
    process.popen.stdin.close()
    assert process.finish().expect()["instructions"] > count


@pytest.mark.parametrize("threads, turns", [(2, 100), pytest.param(4, 400, marks=pytest.mark.slow)])
def test_spinning_threads_make_progress(threads, turns, guest, run):
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    command = ["taskset", "-c", two_cores, guest("spin_in_turn.c"), threads, turns]
    assert run.translated(*command, timeout=120).expect().stdout == b"%d\n" % turns


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("arguments", ["0 timer", "3 timer"], ids=["alone", "threads"])
def test_full_code_cache_is_flushed(arguments, mode, guest, run):
    command = [guest("much_code.c"), *arguments.split()]
    assert run.translated(*command, mode=mode, env=SMALL_CACHE).expect().stdout == b"ok\n"


@pytest.mark.parametrize("env", [{}, SMALL_CACHE], ids=["default", "small-cache"])
def test_many_mappings_with_code(env, guest, run):
    assert run.translated(guest("many_mappings.c"), 3000, env=env).expect().stdout == b"ok\n"


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
def test_flushes_change_no_count(mode, guest, run):
    def run_with(size):
        env = {"MISSCOPE_CODE_CACHE_KB": size, "PADDING": " " * (8 - len(size))}
        return run.translated(guest("much_code.c"), mode=mode, env=env, options=["--deterministic"])

    small, large = run_with("256").expect(), run_with("65536").expect()
    assert small.counts == large.counts
    assert small["instructions"] > 3 * 20000 * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["code_changes_under_threads", "fork_while_threads_translate", "vfork_shares_memory"]
)
def test_cases_with_a_small_cache(name, compile_program, run):
    program = compile_program(HERE / "cases" / f"{name}.c")
    assert run.translated(program, env=SMALL_CACHE).expect().stdout == b"ok\n"
