"""Runs a program natively or translated, so that a hang costs one test and leaves nothing behind."""

import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TIMEOUT_S = 30
SLOW_TIMEOUT_S = 900
OPTIMISATIONS = re.findall(r'X\(\w+, "([^"]+)"\)', (ROOT / "src/trace/optimisation.h").read_text())


@dataclass(frozen=True)
class Mode:
    """A way to run under `stat`."""

    name: str
    options: tuple = ()
    disable: str = ""

    def __str__(self):
        return self.name


FULL = Mode("stat")
COUNT_ONLY = Mode("instructions", options=("-e", "instructions"))
PLAIN = Mode("no-optimisations", disable="all")
EACH_OFF = [
    pytest.param(Mode(f"no-{name}", disable=name), marks=pytest.mark.slow) for name in OPTIMISATIONS
]
ALL_EVENT_MODES = [FULL, PLAIN, *EACH_OFF]
# The quick tests try PLAIN on exact counts and on random code.
MODES = [COUNT_ONLY, FULL, pytest.param(PLAIN, marks=pytest.mark.slow), *EACH_OFF]


@dataclass
class Outcome:
    status: int  # 128 + N for signal N
    stdout: bytes
    stderr: str
    report: dict | None = None  # what `stat --json` wrote, if anything

    def __getitem__(self, event):
        assert self.report, f"no counts; status {self.status}: {self.stderr}"
        return self.report["events"][event]["value"]

    @property
    def counts(self):
        assert self.report, f"no counts; status {self.status}: {self.stderr}"
        events = self.report["events"].items()
        return {name: event["value"] for name, event in events if event.get("source")}

    def expect(self, status=0):
        assert self.status == status, f"{self.stdout[-2000:]}\n{self.stderr[-4000:]}"
        return self


def cpu_has(*features):
    flags = re.search(r"^flags.*", Path("/proc/cpuinfo").read_text(), re.M).group().split()
    return set(features) <= set(flags)


def require_cpu(*features):
    if not cpu_has(*features):
        pytest.skip(f"this CPU lacks {' or '.join(features)}")


def wait_until(condition, what, timeout=TIMEOUT_S):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.01)


def prepare_child():
    """A suite that runs in the background would otherwise pass on ignored signals."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP:
        signal.signal(number, signal.SIG_DFL)


class Process:
    """A command in a session of its own. Its output goes to files, which a daemon cannot hold up."""

    def __init__(self, command, report_path=None, stdin=subprocess.DEVNULL, **options):
        self.report_path = report_path
        self.files = tempfile.TemporaryFile("a+b"), tempfile.TemporaryFile("a+b")
        self.popen = subprocess.Popen(
            [str(word) for word in command],
            stdin=stdin,
            stdout=self.files[0],
            stderr=self.files[1],
            start_new_session=True,
            preexec_fn=prepare_child,
            **options,
        )

    def output(self, stream=0):
        fd = self.files[stream].fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0)

    def first_line(self):
        wait_until(lambda: self.popen.poll() is not None or b"\n" in self.output(), "it prints")
        assert b"\n" in self.output(), self.output(1)
        return self.output().splitlines()[0].decode()

    def finish(self, timeout=TIMEOUT_S):
        try:
            status = self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            pytest.fail(f"hung: {self.popen.args}\n{self.output()[-999:]}\n{self.output(1)[-999:]}")
        path = self.report_path
        text = path.read_text() if path and path.exists() else ""
        return Outcome(
            status=status if status >= 0 else 128 - status,
            stdout=self.output(),
            stderr=self.output(1).decode(errors="replace"),
            report=json.loads(text) if text else None,
        )

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Runner:
    """Starts each command in a new empty folder, unless `cwd` is given, and with the same
    environment natively as translated. `env` adds to it. The recorder runs its costly checks too."""

    def __init__(self, misscope_path, folder):
        self.misscope_path = misscope_path
        self.folder = folder
        self.processes = []

    def start(self, *command, env=None, cwd=None, **options):
        ours = {"DEBUGINFOD_URLS": "", "MISSCOPE_DEBUG": "assertions"}
        environment = {**os.environ, **ours, **(env or {})}
        cwd = cwd or tempfile.mkdtemp(dir=self.folder)
        self.processes.append(Process(command, env=environment, cwd=cwd, **options))
        return self.processes[-1]

    def start_translated(self, *command, mode=FULL, model="generic", options=(), env=None, **rest):
        report_path = self.folder / f"stat-{len(self.processes):04}.json"
        stat = [self.misscope_path, "stat", "--json", "-o", report_path, "--cpu-model", model]
        env = {**({"MISSCOPE_DISABLE": mode.disable} if mode.disable else {}), **(env or {})}
        words = [*stat, *mode.options, *options, "--", *command]
        return self.start(*words, report_path=report_path, env=env, **rest)

    def native(self, *command, timeout=TIMEOUT_S, **options):
        return self.start(*command, **options).finish(timeout)

    def translated(self, *command, timeout=TIMEOUT_S, **options):
        return self.start_translated(*command, **options).finish(timeout)

    def close(self):
        for process in self.processes:
            if process.popen.poll() is None:
                process.kill()
            for file in process.files:
                file.close()
