"""The program is killed, misscope is killed, or the program overwrites its trace."""

import os
import re
import signal

import pytest
from harness import COUNT_ONLY, FULL, ROOT, wait_until

MILLION = 10**6


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=lambda each: each.name)
@pytest.mark.parametrize("activity", [[], ["sleep"]], ids=["busy", "asleep"])
def test_killed_program_keeps_its_counts(activity, number, mode, guest, run):
    process = run.start_translated(guest("work_until_told.c"), 5, *activity, mode=mode)
    os.kill(int(process.first_line()), number)
    outcome = process.finish().expect(128 + number)
    assert outcome["instructions"] > 5 * MILLION
    if activity:
        assert outcome["instructions"] < 6 * MILLION


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
def test_deadly_signal_loses_no_work(mode, compile_program, run):
    """The program keeps its own count of turns, in a file. It makes no system call meanwhile."""
    text = """#include <fcntl.h>
    #include <sys/mman.h>
    #include <sys/time.h>
    #include <unistd.h>
    int main(void) {
        if (write(1, "\\0\\0\\0\\0\\0\\0\\0", 8) != 8) return 1;
        int fd = open("/proc/self/fd/1", O_RDWR);
        long *turns = mmap(0, 8, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 30000}}, 0);
        __asm__ volatile("1: incq (%0); jmp 1b" : : "r"(turns));
    }"""
    program = compile_program("count_turns.c", "-static", text=text)
    outcomes = [run.translated(program, mode=mode).expect(128 + signal.SIGVTALRM) for _ in range(2)]
    first, second = (each["instructions"] - 2 * int.from_bytes(each.stdout, "little") for each in outcomes)
    assert 0 < first < 300_000 and abs(first - second) <= 1
    assert all(each.report["complete"] for each in outcomes)


@pytest.mark.parametrize("activity", [[], ["sleep"]], ids=["busy", "asleep"])
def test_program_goes_on_when_misscope_is_killed(activity, guest, run, tmp_path):
    process = run.start_translated(guest("work_until_told.c"), 1, *activity, cwd=tmp_path)
    process.first_line()
    process.popen.kill()
    process.popen.wait()
    (tmp_path / "stop").touch()
    try:
        wait_until((tmp_path / "stopped").exists, "the program finishes its work")
    finally:
        process.kill()


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
@pytest.mark.parametrize(
    "fill",
    [0, 1, 255, 256, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(257, 277))],
)
def test_overwritten_trace_is_an_error(fill, mode, guest, run):
    outcome = run.translated(guest("overwrite_trace.c"), fill, mode=mode).expect(125)
    assert "trace" in outcome.stderr
    assert not outcome.report


def test_failed_assertion_is_reported_by_the_host(guest, run):
    program = guest("overwrite_recorder.c", "-D_GNU_SOURCE", f"-I{ROOT}/src")
    outcome = run.translated(program, env={"MISSCOPE_DEBUG": ""}).expect(125)
    file, line, condition = re.search(r"failed \((\S+):(\d+): (.+)\): ", outcome.stderr).groups()
    source = "src/recorder/core/ring.c"
    assert file.endswith(source)
    assert f"recorder_assert({condition});" in (ROOT / source).read_text().splitlines()[int(line) - 1]
    assert not outcome.report
