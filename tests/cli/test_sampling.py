"""`record` on the kernel's events. Software events take the same path as hardware ones."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from perf_data import costs, share_ending, stacks, view
from recording import own_window
from sampling import BUSY, can_sample, describe_kernel, require_paranoia, running, sampled

CLOCK = ("-e", "cpu-clock")
PAGES = 1000  # that `busy 0 faults` touches


def samples_of(summary):
    return next(iter(summary["events"].values()))["samples"]


@pytest.mark.parametrize("mode, threads", [("", 1), ("threads", 2), ("fork", 2)])
def test_shares_follow_the_work(misscope, sampled, compile_program, mode, threads):
    path, _ = sampled(*CLOCK, compile_program(BUSY), 150, mode)
    symbols = costs(misscope, path)
    assert symbols["heavy"] / (symbols["heavy"] + symbols["light"]) == pytest.approx(0.75, abs=0.1)
    assert len(view(misscope, path, "--sort", "thread", "-S", "heavy")["rows"]) == threads


@pytest.mark.parametrize("mode, threads", [("threads", 2), ("fork", 1)])
def test_no_inherit_leaves_out_children_but_not_threads(misscope, sampled, compile_program, mode, threads):
    path, _ = sampled(*CLOCK, "--no-inherit", compile_program(BUSY), 50, mode)
    assert len(view(misscope, path, "--sort", "thread", "-S", "heavy")["rows"]) == threads


def test_a_period_of_one_takes_every_event(misscope, sampled, compile_program):
    path, summary = sampled("-e", "page-faults:u", "-c", 1, "-d", compile_program(BUSY), 0, "faults")
    assert costs(misscope, path)["touch_pages"] == PAGES
    objects = misscope("report", "-i", path, "--sort", "object", "-S", "touch_pages").stdout
    addresses = sorted(int(line.split()[-1], 16) for line in objects.splitlines() if "[anon] 0x" in line)
    assert addresses == list(range(addresses[0], addresses[0] + PAGES * 4096, 4096))
    assert summary["notes"] == []


@pytest.mark.parametrize("events", ["page-faults/period=10/u,cpu-clock", "{page-faults/period=10/u,cpu-clock}"])
def test_several_events(misscope, sampled, compile_program, events):
    path, _ = sampled("--pin", min(os.sched_getaffinity(0)), "-e", events, compile_program(BUSY), 50, "faults")
    assert costs(misscope, path)["touch_pages"] == PAGES
    assert view(misscope, path, "-e", "cpu-clock")["rows"][0]["symbol"] == "heavy"


@pytest.mark.parametrize("rate, period_ns", [(("-F", 1000), 1_000_000), (("-c", 400_000), 400_000), ((), 250_000)])
def test_rate(misscope, sampled, compile_program, rate, period_ns):
    path, _ = sampled(*CLOCK, *rate, compile_program(BUSY), 30)
    report = view(misscope, path)
    assert report["total"] == report["samples"] * period_ns > 0 and report["source"] == "measured"


@pytest.mark.parametrize("options, flag, mode, ending", [
    (["-g"], "-fno-omit-frame-pointer", "", "main;middle;heavy"),
    (["--call-graph", "dwarf"], "-fomit-frame-pointer", "", "main;middle;heavy"),
    (["--call-graph", "dwarf"], "-fno-asynchronous-unwind-tables", "", "main;middle;heavy"),
    (["--call-graph", "dwarf,16384"], "-fomit-frame-pointer", "signal", "handler;middle;heavy"),
])  # fmt: skip
def test_call_paths(misscope, sampled, compile_program, options, flag, mode, ending):
    path, _ = sampled(*CLOCK, *options, compile_program(BUSY, flag), 60, mode)
    paths = stacks(misscope, path)
    assert share_ending(paths, ending) > 0.95
    assert "main" in max(paths, key=paths.get).split(";")


def test_every_view_works_without_the_program(misscope, sampled, compile_program, tmp_path):
    program = shutil.copy(compile_program(BUSY, "-fno-omit-frame-pointer"), tmp_path)
    path, _ = sampled(*CLOCK, "-g", "sh", "-c", f"{program} 300; rm {program}")
    assert "x = x * x + 1" in misscope("annotate", "--stdio", "-i", path, "heavy").stdout
    assert "middle" in misscope("report", "--callers", "-S", "heavy", "-i", path).stdout
    assert misscope("report", "--html", tmp_path / "page.html", "-i", path).returncode == 0
    misscope("export", "--format", "callgrind", "-i", path, "-o", tmp_path / "exported")
    assert costs(misscope, tmp_path / "exported")["heavy"] == costs(misscope, path)["heavy"]
    assert misscope("diff", path, path).returncode == 0


def test_the_kernel_has_names_and_a_hint(misscope, sampled, compile_program):
    require_paranoia(1)
    with open("/proc/kallsyms") as symbols:
        if not int(symbols.readlines(100_000)[-1].split()[0], 16):
            pytest.skip("the kernel hides its addresses")
    path, _ = sampled(*CLOCK, "--call-graph", "dwarf", compile_program(BUSY), 100, "kernel")
    paths = stacks(misscope, path)
    faulting = sum(cost for stack, cost in paths.items() if "main;call_kernel;touch_pages;" in stack and "fault" in stack)
    assert faulting > sum(paths.values()) / 4
    assert "the kernel has" in misscope("report", "--stdio", "-i", path).stdout
    path, _ = sampled("-e", "cpu-clock:u", compile_program(BUSY), 50, "kernel")
    assert "[kernel.kallsyms]" not in costs(misscope, path, "dso")


def test_a_running_process(misscope, sampled, running):
    path, _ = sampled(*CLOCK, "-p", running.pid, "sleep", 0.3)
    rows = view(misscope, path, "--sort", "thread", "-S", "heavy")["rows"]
    assert {(row["command"], row["pid"]) for row in rows} == {("busy", running.pid)} and len(rows) == 2


def test_ctrl_c_ends_the_recording(misscope, misscope_path, can_sample, running, tmp_path):
    command = [misscope_path, "record", *CLOCK, "-o", tmp_path / "out", "-p", str(running.pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        assert "Ctrl-C" in recorder.stderr.readline()
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
    assert view(misscope, tmp_path / "out")["command"] == f"process {running.pid}"


def test_whole_cpus(misscope, sampled, compile_program, running):
    require_paranoia(0)
    cpus = sorted(os.sched_getaffinity(0))
    path, _ = sampled(*CLOCK, "-a", "sleep", 0.3)
    assert "heavy" in costs(misscope, path, "symbol", "--pid", running.pid)
    running.kill()
    for watched in {cpus[0], cpus[-1]}:
        path, _ = sampled("-e", "page-faults", "-c", 1, "-C", watched, "--pin", cpus[0], compile_program(BUSY), 0, "faults")
        assert (costs(misscope, path).get("touch_pages", 0) >= PAGES) == (watched == cpus[0])


def test_cpu_clock_stands_in_for_cycles(sampled, compile_program):
    _, summary = sampled("--source", "hardware", compile_program(BUSY), 10)
    (event,) = summary["events"]
    assert event.startswith("cpu-clock" if any("in place of cycles" in note for note in summary["notes"]) else "cycles")


def test_a_rate_above_the_limit(misscope, sampled, compile_program, tmp_path):
    environment = describe_kernel(tmp_path, {"proc/sys/kernel/perf_event_max_sample_rate": "500"})
    path, summary = sampled(*CLOCK, "-F", 2000, compile_program(BUSY), 20, env=environment)
    assert any("lowered from 2,000 Hz to 500 Hz" in note for note in summary["notes"])
    assert view(misscope, path)["total"] == samples_of(summary) * 2_000_000
    strict = misscope("record", *CLOCK, "-F", 2000, "--strict-freq", "-o", path, "echo", "ran", env=environment)
    assert (strict.returncode, strict.stdout) == (125, "") and "perf_event_max_sample_rate is 500" in strict.stderr


def test_lost_samples_are_told(sampled, compile_program):
    if int(os.uname().release.split(".")[0]) < 6:
        pytest.skip("this kernel cannot be asked for its losses")
    stopped = f"kill -STOP $PPID; {compile_program(BUSY)} 0 faults; kill -CONT $PPID"
    _, summary = sampled("-e", "page-faults:u", "-c", 1, "-m", 1, "sh", "-c", stopped)
    note = next(note for note in summary["notes"] if "lost" in note)
    lost = int(note.split(": ")[1].split(".")[0].replace(",", ""))
    assert PAGES < lost + samples_of(summary) < 2 * PAGES


def test_too_few_samples(misscope, can_sample, compile_program, tmp_path):
    result = misscope("record", *CLOCK, "-F", 10, "sh", "-c", "echo out; exit 3", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (3, "out\n")
    assert "too few samples" in result.stderr and "--source simulated" in result.stderr
    assert "too few samples" in misscope("report", cwd=tmp_path).stdout


def test_an_ordinary_user(misscope_path, can_sample, compile_program):
    if os.geteuid() != 0 or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs root, to become another user, and kernel.perf_event_paranoid of 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        tool, program = shutil.copy(misscope_path, folder), shutil.copy(compile_program(BUSY), folder)
        run = lambda *words: subprocess.run([tool, *words], cwd=folder, user=65534, capture_output=True, text=True)
        recorded = run("record", *CLOCK, "--call-graph", "dwarf", program, "50")
        assert recorded.returncode == 0 and "cpu-clock:u" in recorded.stderr and "paranoid is 2" in recorded.stderr
        assert "heavy" in run("report").stdout
        for refused in run("record", *CLOCK, "-a", "true"), run("top"):
            assert refused.returncode == 125 and "perf_event_paranoid is 2" in refused.stderr and "sysctl" in refused.stderr


@pytest.mark.parametrize("options, complaint", [
    (["-F", "0"], "-F needs"), (["-c", "x"], "-c needs"), (["-F", "9", "-c", "9"], "choose one"),
    (["-m", "3X"], "-m needs"), (["--call-graph", "dwarf,70000"], "--call-graph takes"),
    (["-F", "9", "--source", "simulated"], "native run"), (["-e", "duration_time"], "cannot be sampled"),
    (["-F", "9", "--only-in", "main"], "simulator"),
])  # fmt: skip
def test_wrong_options(misscope, tmp_path, options, complaint):
    result = misscope("record", *options, "echo", "ran", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr


def test_a_missing_program(misscope, can_sample, tmp_path):
    assert misscope("record", *CLOCK, "no-such-program", cwd=tmp_path).returncode == 127
    assert not os.listdir(tmp_path)


def test_a_window_leaves_out_the_samples_outside_it(misscope, sampled, compile_program, own_window, tmp_path):
    program = compile_program("tests/cli/programs/long_run.c")
    options, keywords = own_window
    steps = ["load=3e8", "enable", "serve=3e8", "disable", "snapshot", "load=3e8"]
    path, _ = sampled(*CLOCK, *options, program, *steps, **keywords)
    symbols = costs(misscope, path)
    assert "serve" in symbols and "load" not in symbols
    never = misscope("record", *CLOCK, "-D", "60000", "-o", tmp_path / "never.prof", "true")
    assert never.returncode and "nothing to profile" in never.stderr
