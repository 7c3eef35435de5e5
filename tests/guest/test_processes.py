"""Children, scripts and daemons are followed, or left alone, as the user asks."""

import contextlib
import os
import signal

import pytest
from harness import COUNT_ONLY, FULL, wait_until

MILLION = 10**6


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
@pytest.mark.parametrize("way", ["thread", "fork", "vfork", "spawn", "exec"])
def test_each_child_is_counted_once(way, mode, guest, run):
    idle, busy = (
        run.translated(guest("family.c"), way, 3, millions, mode=mode).expect()["instructions"]
        for millions in (0, 2)
    )
    children = 1 if way == "exec" else 3
    assert busy - idle == pytest.approx(children * 2 * MILLION, abs=2000)


@pytest.mark.parametrize(
    "way, millions", [("thread", 6), ("exec", 2), ("fork", 0), ("vfork", 0), ("spawn", 0)]
)
def test_no_inherit_counts_the_first_process(way, millions, guest, run):
    outcome = run.translated(guest("family.c"), way, 3, 2, options=["--no-inherit"]).expect()
    assert outcome["instructions"] // MILLION == millions


@pytest.mark.parametrize("mode", [FULL, COUNT_ONLY], ids=str)
@pytest.mark.parametrize(
    "way, option, key",
    [("thread", "--per-thread", "threads"), ("fork", "--per-process", "processes")],
)
def test_counts_are_split(way, option, key, mode, guest, run):
    outcome = run.translated(guest("family.c"), way, 3, 2, mode=mode, options=[option]).expect()
    parts = sorted(part["events"]["instructions"]["value"] for part in outcome.report[key])
    assert [part // MILLION for part in parts] == [0, 2, 2, 2]
    assert sum(parts) == outcome["instructions"]


def test_system_calls_are_counted(compile_program, run):
    text = ".globl _start; _start: .rept 100; mov $110, %eax; syscall; .endr; mov $60, %eax; syscall"
    outcome = run.translated(compile_program("calls.s", text=text + "\n")).expect()
    assert outcome.report["syscalls"] == 101


def test_script_is_followed(guest, run, tmp_path):
    script = tmp_path / "script"
    script.write_text('#!/bin/sh -e\n"$1" work 1 20 | cat\necho "$0"\nexit 3\n')
    script.chmod(0o700)
    outcome = run.translated(script, guest("family.c")).expect(3)
    assert outcome.stdout == f"{script}\n".encode()
    assert 20 * MILLION < outcome["instructions"] < 25 * MILLION


def test_loader_variables_reach_only_the_program(compile_program, run):
    announce = '__attribute__((constructor)) static void f(void) { write(1, "loaded\\n", 7); }'
    library = compile_program("hello.c", "-shared", "-fPIC", "-includeunistd.h", text=announce)
    command = ["env", f"LD_PRELOAD={library}", "true"]
    assert run.translated(*command).expect().stdout == b"loaded\n"


def test_environment_and_descriptors_are_untouched(run):
    for command in ["env"], ["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]:
        assert run.translated(*command).expect().stdout == run.native(*command).stdout


def test_32_bit_child_runs_natively(guest, run):
    command = ["sh", "-c", '"$0"; echo $?', guest("exit_32_bit.s", "-m32")]
    if run.native(*command).stdout != b"32\n":
        pytest.skip("this kernel runs no 32-bit programs")
    outcome = run.translated(*command).expect()
    assert outcome.stdout == b"32\n"
    assert "exit_32_bit" in outcome.stderr and not outcome.report["complete"]


@pytest.mark.parametrize(
    "way, complete",
    [
        ("exits-after", True),
        ("exits-before", True),
        ("terminated-asleep", True),
        ("terminated-busy", True),
        ("killed-busy", False),
    ],
)
def test_completeness_is_no_race(way, complete, guest, run):
    for mode in FULL, COUNT_ONLY, FULL, COUNT_ONLY:
        outcome = run.translated(guest("leave_child.c"), way, mode=mode).expect()
        assert outcome.report["complete"] == complete, outcome.stderr


def test_child_that_ends_just_after_the_command_is_counted_whole(guest, run):
    work = [guest("family.c"), "work", 1, 100]
    waited = run.translated("sh", "-c", '"$@" & wait', "sh", *work, mode=COUNT_ONLY).expect()
    left = run.translated("sh", "-c", '"$@" &', "sh", *work, mode=COUNT_ONLY).expect()
    assert not left.report["complete"] or left["instructions"] == pytest.approx(waited["instructions"], abs=20000)


def test_child_that_never_ran_has_not_outlived(guest, run):
    outcome = run.translated(guest("leave_child.c"), "killed-at-birth").expect()
    assert "still running" not in outcome.stderr


def test_child_that_has_yet_to_run_has_outlived(guest, run):
    outcome = run.translated(guest("leave_child.c"), "stopped-at-birth").expect()
    with contextlib.suppress(ProcessLookupError):
        os.kill(int(outcome.stdout), signal.SIGKILL)
    assert not outcome.report["complete"]


@pytest.mark.parametrize("activity", ["", "sleep"], ids=["busy", "asleep"])
def test_daemon_neither_hangs_the_command_nor_dies(activity, guest, run, tmp_path):
    script = f'setsid "$0" 1 {activity} > pid & until [ -s pid ]; do sleep 0.02; done'
    try:
        outcome = run.translated("sh", "-c", script, guest("work_until_told.c"), cwd=tmp_path)
        assert outcome.expect()["instructions"] > MILLION and not outcome.report["complete"]
    finally:
        (tmp_path / "stop").touch()
    wait_until((tmp_path / "stopped").exists, "the daemon finishes its work")


def test_time_asleep_is_reported(guest, run):
    assert "system calls" in run.translated("sleep", "1").expect().stderr
    assert "system calls" not in run.translated(guest("family.c"), "work", 1, 100).expect().stderr
