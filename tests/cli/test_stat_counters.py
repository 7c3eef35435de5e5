"""stat on this machine's own counters. Software events take the same path as hardware ones."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from counting import count, values, works_here  # noqa: F401

# Waits for a byte, if it is given a third argument. Then each of argv[1] threads faults argv[2]
# times in user mode, and a quarter as often in the kernel.
FAULTS = """
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
static long pages;
static pthread_barrier_t start;
static void *work(void *unused) {
    long size = getpagesize();
    char *memory = mmap(0, 2 * pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, 2 * pages * size, MADV_NOHUGEPAGE);
    pthread_barrier_wait(&start);
    for (long i = 0; i < pages; i++) memory[i * size] = 1;
    read(open("/dev/zero", O_RDONLY), memory + pages * size, pages / 4 * size);
    return unused;
}
int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    pages = atol(argv[2]);
    pthread_t threads[count];
    pthread_barrier_init(&start, 0, count + 1);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], 0, work, 0);
    char go;
    if (argc > 3) write(1, "!", 1), read(0, &go, 1);
    pthread_barrier_wait(&start);
    for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
}
"""
START_UP_FAULTS = 200


@pytest.fixture(autouse=True)
def software_events(works_here):
    if "context-switches" not in works_here:
        pytest.skip("perf_event_open may not watch the kernel here")


@pytest.fixture
def faults(compile_program):
    return compile_program("faults.c", text=FAULTS)


@pytest.fixture
def waiting(faults):
    """A process whose 2 threads will each fault 4,000 + 1,000 times once its input has a byte."""
    with subprocess.Popen([faults, "2", "4000", "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        yield process
        process.kill()


def about(value, least):
    return least <= value <= least + START_UP_FAULTS


def test_threads_children_and_modes(count, faults):
    found = count("-e", "{faults,faults:u},faults:k", "sh", "-c", f"{faults} 2 4000; exit 3", status=3)
    assert found["source"] == "hardware" and "every event" in found["source_reason"]
    counts = values(found)
    assert about(counts["faults:u"], 8000) and about(counts["faults:k"], 2000)
    assert counts["faults"] == counts["faults:u"] + counts["faults:k"]
    assert found["events"]["faults:u"].items() >= dict(source="measured", modes="user", time_share=1).items()


def test_no_inherit(count, faults):
    assert about(values(count("-e", "faults", "--no-inherit", "sh", "-c", f"{faults} 1 4000; true"))["faults"], 1)


def test_no_inherit_keeps_the_first_processs_threads(count, faults):
    assert about(values(count("-e", "faults:u", "--no-inherit", faults, 2, 4000))["faults:u"], 8000)


@pytest.mark.needs("perf")
def test_counts_and_columns_agree_with_perf(misscope, faults):
    arguments = ["stat", "-x,", "-e", "page-faults:u,minor-faults:k,task-clock", faults, "2", "4000"]
    theirs = subprocess.run(["perf", *arguments], capture_output=True, text=True, check=True).stderr
    rows = [[line.split(",") for line in text.splitlines()] for text in (misscope(*arguments).stderr, theirs)]
    for our, their in zip(*rows, strict=True):
        assert (our[1:3], our[4], len(our)) == (their[1:3], their[4], len(their))
        if our[1] == "msec":
            assert float(our[0]) == pytest.approx(int(our[3]) / 1e6, rel=0.02)
        else:
            assert int(our[0]) == pytest.approx(int(their[0]), abs=15)


def test_split_kernel(count, misscope, faults):
    events = count("--split-kernel", "-e", "faults,task-clock", faults, 1, 4000)["events"]
    assert about(events["faults"]["user"], 4000) and about(events["faults"]["kernel"], 1000)
    assert events["faults"]["value"] == events["faults"]["user"] + events["faults"]["kernel"]
    assert "user" not in events["task-clock"]
    table = misscope("stat", "--split-kernel", "-e", "faults", faults, 1, 4000).stderr
    assert re.search(r"^ +4,\d\d\d +1,\d\d\d +(19|20)\.\d\d%  faults$", table, re.M)
    columns = misscope("stat", "-x,", "--split-kernel", "-e", "faults", "true").stderr
    assert [line.split(",")[2] for line in columns.splitlines()] == ["faults", "faults:u", "faults:k"]


def test_repeats(count, faults, tmp_path):
    script = f"read n <next; echo $((n + 4000)) >next; exec {faults} 1 $n"
    (tmp_path / "next").write_text("4000\n")
    found = count("-r3", "-e", "faults:u", "sh", "-c", script, cwd=tmp_path)
    event = found["events"]["faults:u"]
    assert found["runs"] == 3 and about(event["min"], 4000) and about(event["max"], 12000)
    assert about(event["value"], 8000)
    assert event["spread"] == pytest.approx(4000 / 3**0.5 / event["value"], rel=0.02)


def test_times_agree_with_each_other(count):
    script = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; sleep 0.1"
    found = count("-e", "task-clock,duration_time,user_time,system_time", "sh", "-c", script)
    counts = values(found)
    assert counts["duration_time"] / 1e9 == pytest.approx(found["elapsed_seconds"])
    assert counts["user_time"] / 1e9 == pytest.approx(found["user_seconds"])
    assert counts["user_time"] > counts["system_time"] == round(found["system_seconds"] * 1e9)
    assert 0 < counts["task-clock"] < counts["duration_time"] - 0.09e9


def test_a_process_is_watched_by_thread(count, waiting):
    script = f"echo >/proc/{waiting.pid}/fd/0; while grep -q ') [^Z]' /proc/{waiting.pid}/stat; do sleep 0.01; done"
    found = count("-e", "faults", "-p", waiting.pid, "--per-thread", "sh", "-c", script)
    per_thread = sorted(values(thread)["faults"] for thread in found["threads"])
    assert sum(per_thread) == values(found)["faults"]
    assert len(per_thread) == 3 and about(per_thread[1], 5000) and about(per_thread[2], 5000)
    assert {(thread["pid"], thread["name"]) for thread in found["threads"]} == {(waiting.pid, "faults")}
    assert "user_seconds" not in found


def test_threads_that_start_during_the_attach_are_counted(count, compile_program):
    """Each of 15 threads, started 3 ms apart, faults 500 times once the input has a byte."""
    staggered = FAULTS.replace("pthread_create(&threads[i], 0, work, 0);", "usleep(3000), pthread_create(&threads[i], 0, work, 0);")
    events = ",".join(f"faults/name=f{number}/u" for number in range(50))
    with subprocess.Popen([compile_program("staggered.c", text=staggered), "15", "500", "wait"], stdin=subprocess.PIPE) as process:
        script = f"echo >/proc/{process.pid}/fd/0; while grep -q ') [^Z]' /proc/{process.pid}/stat; do sleep 0.01; done"
        found = count("-e", events, "-p", process.pid, "sh", "-c", script)
    assert found["complete"] and all(about(value, 15 * 500) for value in values(found).values())


@pytest.mark.parametrize("command", ["stat", "record"])
def test_a_set_user_id_program_makes_the_result_incomplete(misscope, compile_program, tmp_path, command):
    if os.geteuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("needs root, and the set-user-ID bit to work")
    busy = compile_program("tests/cli/programs/busy.c")
    hidden = shutil.copy(busy, tmp_path)
    os.chown(hidden, 65534, 65534)
    os.chmod(hidden, 0o4755)
    result = misscope(command, "--json", "-e", "cpu-clock", "sh", "-c", f"{busy} 200; {hidden} 150; true", cwd=tmp_path)
    assert "set-user-ID" in result.stderr and '"complete": false' in result.stderr


@pytest.mark.parametrize("ending", ["exit", "interrupt"])
def test_watching_with_no_command(misscope_path, waiting, ending):
    command = [misscope_path, "stat", "-x,", "-I10", "-e", "faults", "-p", str(waiting.pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tool:
        lines = [tool.stderr.readline()]
        waiting.stdin.close() if ending == "exit" else tool.send_signal(signal.SIGINT)
        lines += tool.stderr.readlines()
    assert tool.returncode == 0
    assert about(sum(int(line.split(",")[1]) for line in lines), 10000 if ending == "exit" else 0)


def test_intervals_add_up(count, faults):
    found = count("--source", "hardware", "-I", 20, "-e", "faults", "sh", "-c", f"sleep 0.1; {faults} 1 4000")
    ends = [interval["end_seconds"] for interval in found["intervals"]]
    assert len(ends) > 1 and ends == sorted(set(ends)) and ends[-1] == found["elapsed_seconds"]
    assert sum(values(interval)["faults"] for interval in found["intervals"]) == values(found)["faults"]


def test_cpus_and_pinning(count, misscope, faults):
    if "whole CPUs" in misscope("stat", "-a", "-e", "faults", "true").stderr:
        pytest.skip("this user may not watch whole CPUs")
    cpu = max(os.sched_getaffinity(0))
    one = count("-C", cpu, "--pin", cpu, "-e", "faults,cpu-clock", "sh", "-c", f"{faults} 2 4000; sleep 0.1")
    every = count("-a", "-e", "cpu-clock", "sleep", 0.1)
    assert values(one)["faults"] >= 10000 and one["watched"] == f"CPU {cpu}"
    assert one["metrics"]["cpus-used"] == pytest.approx(1, rel=0.3)
    assert every["metrics"]["cpus-used"] == pytest.approx(os.sysconf("SC_NPROCESSORS_ONLN"), rel=0.3)


@pytest.mark.parametrize("event", ["faults", pytest.param("instructions", marks=pytest.mark.simulator)])
def test_pin(misscope, event):
    cpu = max(os.sched_getaffinity(0))
    result = misscope("stat", "-e", event, "--pin", cpu, "grep", "Cpus_allowed_list", "/proc/self/status")
    assert result.stdout.split()[1] == str(cpu)


def test_the_program_inherits_nothing_of_ours(misscope):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (20, 1000))
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    events = ",".join(f"faults/name=f{number}/" for number in range(40))
    for command in (["ls", "/proc/self/fd"], ["grep", "-h", "^Sig[BI]\\|open files", "/proc/self/status", "/proc/self/limits"]):
        native = subprocess.run(command, capture_output=True, text=True, preexec_fn=few_files).stdout
        assert misscope("stat", "-r2", "-e", events, *command, preexec_fn=few_files).stdout == 2 * native


def test_the_limit_on_files_is_named(misscope):
    events = ",".join(f"faults/name=f{number}/" for number in range(40))
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))  # noqa: E731
    result = misscope("stat", "-e", events, "echo", "ran", preexec_fn=limit)
    assert (result.returncode, result.stdout) == (125, "") and "(ulimit -Hn) is 20" in result.stderr


def test_exit_statuses(misscope, count, tmp_path):
    assert values(count("-e", "faults", "sh", "-c", "kill -9 $$", status=137))["faults"] > 0
    (tmp_path / "text").write_text("")
    for program, status in (("no-such-program", 127), (tmp_path / "missing", 127), (tmp_path / "text", 126)):
        result = misscope("stat", "-e", "faults", program)
        assert result.returncode == status and str(program) in result.stderr


def test_a_signal_reaches_the_program(misscope_path):
    command = [misscope_path, "stat", "-r3", "-e", "faults", "sh", "-c", "echo; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as tool:
        tool.stdout.readline()
        tool.terminate()
        assert re.search(r"\d  faults", tool.stderr.read())
    assert tool.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-p 1x", "-p needs process ids"),
        ("-p 2147483647", "No such process"),
        ("-p 1 -a", "choose one"),
        ("-C 3-1", "-C needs CPU numbers"),
        ("-C 60000", "not online"),
        ("--pin 60000", "not online"),
        ("-a --source simulated", "needs a native run"),
        ("--split-kernel --deterministic", "leave out --split-kernel"),
        ("-I 100 -r 2", "single run"),
        ("--per-process --source hardware", "need the simulator"),
        ("-e {faults,cs", "cannot read the group"),
        ("-e faults:z", "unknown modifier"),
        ("-e software/config=1", "write pmu/term=value"),
        ("-e software/colour=1/", "no term or event 'colour'"),
    ],
)
def test_a_wrong_command_line_runs_nothing(misscope, arguments, message):
    result = misscope("stat", *arguments.split(), "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


@pytest.mark.simulator
def test_hardware_agrees_with_the_simulator(count, works_here, compile_program):
    if not {"instructions", "branches"} <= works_here:
        pytest.skip("this machine has no hardware counters")
    loop = "int main(void) { for (volatile int i = 0; i < 20000000; i++) {} }"
    arguments = ["-e", "instructions:u,branches:u", compile_program("spin.c", text=loop)]
    measured = count(*arguments)
    assert measured["source"] == "hardware"
    assert values(measured) == pytest.approx(values(count("--source", "simulated", *arguments)), rel=0.01)
