"""Under --deterministic, threads take turns: their races end alike in every run, and no wait hangs."""

import os
import shutil
import subprocess

import pytest
from harness import COUNT_ONLY, SLOW_TIMEOUT_S, require_cpu

PINNED = ["--deterministic"]
LACKING = 77


def slow(*names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.fixture(autouse=True)
def x86_64_v3():
    require_cpu("avx2", "bmi2", "fma", "movbe")


@pytest.fixture
def program(guest):
    return guest("take_turns.c", "-pthread")


def succeeded(outcome):
    if outcome.status == LACKING:
        pytest.skip("this machine lacks that way to wait")
    return outcome.expect()


def on_one_processor(run, *command, **options):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        return run.translated(*command, **options)
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    "way",
    ["queue", "robust", "requeue", "spin", "timeouts", "through_pipe", "signals", "work_until_woken"]
    + slow("race", "inherit_priority", "spin_until_woken", "through_socket", "readiness", "file_lock", "filtered"),
)
def test_races_end_alike(way, program, run):
    first = succeeded(run.translated(program, way, options=PINNED))
    second = on_one_processor(run, program, way, options=PINNED).expect()
    counted = run.translated(program, way, options=PINNED, mode=COUNT_ONLY).expect()
    assert first.stdout == second.stdout == counted.stdout
    assert first.counts == second.counts
    assert first["instructions"] == counted["instructions"]


@pytest.mark.parametrize(
    "way", ["children", "exec", "first_thread_exits", "shared_futex", "system_v", "page_fault", "strict", *slow("fifo")]
)
def test_other_waits_end(way, program, run):
    succeeded(run.native(program, way))
    assert run.translated(program, way, options=PINNED).expect().stdout


def test_threads_that_never_wait_still_share_the_time(program, run):
    """Had each of the four run to its end, the history would be this."""
    one_after_another = 0
    for who in range(4):
        power = pow(31, 200000, 30 << 64)
        one_after_another = (one_after_another * power + who * (power - 1) // 30) % (1 << 64)
    outcome = run.translated(program, "race", options=PINNED, mode=COUNT_ONLY)
    assert int(outcome.expect().stdout) != one_after_another


def test_a_sleep_lasts_an_instruction_for_each_nanosecond(program, run):
    """The thread that works is told to stop after 2 ms, give or take a few slices."""
    idle, busy = (run.translated(program, way, options=PINNED, mode=COUNT_ONLY) for way in ("cpus", "work_until_woken"))
    assert 2_000_000 <= busy.expect()["instructions"] - idle.expect()["instructions"] < 2_400_000


@pytest.mark.slow
def test_time_passes_for_threads_that_spin_on_the_clock(program, run):
    """At a nanosecond each, the wait of 300 ms would take 300 million instructions."""
    first, second = (run.translated(program, "spin_on_clock", options=PINNED).expect() for _ in range(2))
    assert first["spin-instructions"] < 30_000_000
    assert first.counts == second.counts


@pytest.mark.parametrize("count", [1, 4, 64])
def test_the_program_sees_the_cpus_that_are_asked_for(count, program, run):
    outcome = run.translated(program, "cpus", options=[*PINNED, "--cpus", count], mode=COUNT_ONLY)
    assert int(outcome.expect().stdout) == count


@pytest.mark.parametrize(
    "options, message",
    [(["--cpus", 2], "needs --deterministic"), ([*PINNED, "--cpus", 0], "from 1 to 1024, not '0'")],
)
def test_a_bad_number_of_cpus_is_refused(options, message, run):
    outcome = run.translated("true", options=options)
    assert outcome.status != 0 and message in outcome.stderr


GO_PROGRAM = """package main
import ("fmt"; "strconv"; "sync"; "time")
func main() {
    jobs, history := make(chan int, 8), 0
    var workers sync.WaitGroup
    var mutex sync.Mutex
    for who := 0; who < 4; who++ {
        workers.Add(1)
        go func(who int) {
            defer workers.Done()
            for job := range jobs {
                garbage := map[string]int{}
                for i := 0; i < 2000; i++ { garbage[strconv.Itoa(i*job)] = i }
                mutex.Lock(); history = history*31 + who; mutex.Unlock()
            }
        }(who)
    }
    for job := 0; job < 50; job++ { jobs <- job; time.Sleep(time.Microsecond) }
    close(jobs)
    workers.Wait()
    fmt.Println(history)
}"""

OPENMP_PROGRAM = """#include <stdio.h>
static double values[100000];
int main(void) {
    double sum = 0;
    for (int round = 0; round < 20; round++)
        #pragma omp parallel for reduction(+:sum) schedule(dynamic, 1000)
        for (int i = 0; i < 100000; i++) sum += values[i] = values[i] / 3 + i * round;
    printf("%a\\n", sum);
}"""


@pytest.fixture
def real_command(request, compile_program, tmp_path):
    name, numbers = request.param, tmp_path / "numbers"
    if name == "openmp":
        return [compile_program("reduce.c", "-fopenmp", text=OPENMP_PROGRAM)]
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    if name == "go":
        (tmp_path / "jobs.go").write_text(GO_PROGRAM)
        environment = {**os.environ, "GOCACHE": str(tmp_path / "cache")}
        subprocess.run(["go", "build", "jobs.go"], cwd=tmp_path, env=environment, check=True)
        return [tmp_path / "jobs"]
    # sort starts threads only for over 131,072 lines.
    numbers.write_text("".join(f"{i * 7919 % 100003}\n" for i in range(270000 if name == "sort" else 50000)))
    if name == "sort":
        return ["sort", "--parallel=4", "-S", "100M", numbers]
    return ["xz", "-T4", "-1", "--block-size=64K", "-c", numbers]


@pytest.mark.slow
@pytest.mark.parametrize("real_command", ["xz", "sort", "openmp", "go"], indirect=True)
def test_real_programs_repeat(real_command, run):
    options = dict(options=[*PINNED, "--cpus", 4], env={"LC_ALL": "C"}, timeout=SLOW_TIMEOUT_S)
    first = run.translated(*real_command, **options).expect()
    second = on_one_processor(run, *real_command, **options).expect()
    assert first.report["thread_count"] >= 4
    assert first.stdout == second.stdout
    assert first.counts == second.counts
