"""Times programs under tools, and checks that each behaved as it does natively."""

import contextlib
import hashlib
import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from suite import VALGRIND_CACHES, Workload, held_out_suite, main_suite

MEMORY_SAMPLE_S = 0.005
Watcher = Callable[[subprocess.Popen[bytes]], object]  # returns when the process has ended


class BenchError(Exception):
    """A run went wrong, so its figure would mean nothing."""


@dataclass(frozen=True)
class Tool:
    """The words that go before a program's command."""

    name: str
    words: tuple[str, ...] = ()

    def on_one_core(self) -> "Tool":
        return Tool(self.name, ("taskset", "-c", str(max(os.sched_getaffinity(0))), *self.words))


NATIVE = Tool("native")


def valgrind(tool: str, *options: str) -> Tool:
    """Cachegrind or Callgrind, with caches and branches. Like misscope, it follows child processes."""
    words = ("valgrind", "-q", f"--tool={tool}", f"--{tool}-out-file={tool}.out", "--trace-children=yes")
    return Tool(tool.capitalize(), (*words, "--branch-sim=yes", *VALGRIND_CACHES, *options))


@dataclass(frozen=True)
class Row:
    """A benchmark. Each file in rows/ lists its own in ROWS."""

    name: str
    title: str
    run: Callable[["Bench"], None]


def session_memory_mib(session: int) -> float:
    """The proportional set sizes of a session's processes, in which a shared page counts once."""
    total_kib = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # it may end at any moment
            if os.getsid(int(pid)) == session:
                lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
                total_kib += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total_kib / 1024


@dataclass
class Bench:
    misscope_path: Path
    folder: Path  # every command runs here
    repeats: int = 1
    only: Sequence[str] = ()  # names of workloads; all if empty
    _seconds: dict[tuple[str, ...], float] = field(default_factory=dict)
    _outcomes: dict[tuple[str, ...], tuple[int, bytes]] = field(default_factory=dict)

    def misscope(self, command: str, *options: str) -> Tool:
        return Tool(command, (str(self.misscope_path), command, *options, "--"))

    def chosen(self, workloads: Sequence[Workload]) -> list[Workload]:
        return [each for each in workloads if not self.only or each.name in self.only]

    def seconds(self, tool: Tool, workload: Workload) -> float:
        """The median wall time. Rows that need the same figure share it."""
        command = tool.words + workload.command
        if command not in self._seconds:
            runs = range(max(self.repeats, workload.min_runs))
            self._seconds[command] = statistics.median(self._time(tool, workload) for _ in runs)
        return self._seconds[command]

    def peak_mib(self, tool: Tool, workload: Workload) -> float:
        """The most memory that tool and program held together, sampled in a run of its own."""
        samples = [0.0]

        def sample(process: subprocess.Popen[bytes]) -> None:
            while process.poll() is None:
                samples.append(session_memory_mib(process.pid))
                time.sleep(MEMORY_SAMPLE_S)

        self._time(tool, workload, sample)
        return max(samples)

    def _time(
        self, tool: Tool, workload: Workload, watch: Watcher = subprocess.Popen.wait
    ) -> float:
        if tool != NATIVE and workload.command not in self._outcomes:
            self._time(NATIVE, workload)
        command = tool.words + workload.command
        with open(self.folder / "stdout", "wb") as out, open(self.folder / "stderr", "wb") as err:
            began = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=out, stderr=err,
            )  # fmt: skip
            try:
                watch(process)
            finally:
                process.kill()  # Ctrl-C does not reach its session
            seconds = time.perf_counter() - began
        self._check(command, workload, process.returncode)
        return seconds

    def _check(self, command: Sequence[str], workload: Workload, status: int) -> None:
        output = (self.folder / "stdout").read_bytes()
        outcome = (status, hashlib.sha256(output).digest())
        native = self._outcomes.setdefault(workload.command, outcome)
        if outcome != native or (status != 0 and not output):
            raise BenchError(
                f"{shlex.join(command)}: status {status} (natively {native[0]}), and "
                f"{'the native' if outcome[1] == native[1] else 'different'} output\n"
                + (self.folder / "stderr").read_text(errors="replace")[-2000:]
            )


def on_both_suites(
    name: str, title: str, run: Callable[[Bench, list[Workload]], None], held_out_name: str = ""
) -> list[Row]:
    """A row for the main programs, and NAME-held-out for those that nobody tunes on."""
    return [
        Row(name, title, lambda bench: run(bench, bench.chosen(main_suite(bench.folder)))),
        Row(
            held_out_name or f"{name}-held-out",
            "the same, on programs that nobody tunes on",
            lambda bench: run(bench, bench.chosen(held_out_suite(bench.folder))),
        ),
    ]


def print_row(label: str, *cells: str) -> None:
    print(f"  {label:<16}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def print_verdict(what: str, value: float, unit: str, goal: float, at_least: bool) -> None:
    met = value >= goal if at_least else value <= goal
    bound = f"{'at least' if at_least else 'at most'} {goal:g}{unit}"
    print(f"  {what}: {value:.2f}{unit} (goal: {bound}): {'met' if met else 'MISSED'}", flush=True)


def time_ratios(bench: Bench, workloads: Sequence[Workload], slow: Tool, fast: Tool) -> list[float]:
    """Prints each workload's times, and returns how many times longer `slow` takes than `fast`."""
    tools = list(dict.fromkeys([NATIVE, fast, slow]))
    print_row("seconds", *(tool.name for tool in tools), "ratio")
    ratios = []
    for workload in workloads:
        times = {tool: bench.seconds(tool, workload) for tool in tools}
        ratios.append(times[slow] / times[fast])
        print_row(workload.name, *(f"{each:.4f}" for each in times.values()), f"{ratios[-1]:.2f}x")
    return ratios


def faster_than(
    bench: Bench, workloads: Sequence[Workload], ours: Tool, peer: Tool, goal: float, floor: float = 0
) -> None:
    """`goal` is for the geometric mean, and `floor` for every workload."""
    if ratios := time_ratios(bench, workloads, peer, ours):
        print_verdict(f"faster than {peer.name}", statistics.geometric_mean(ratios), "x", goal, True)
        if floor:
            print_verdict("on the worst workload", min(ratios), "x", floor, True)


def slower_than(bench: Bench, workloads: Sequence[Workload], ours: Tool, base: Tool, goal: float) -> None:
    if ratios := time_ratios(bench, workloads, ours, base):
        print_verdict(f"time against {base.name}", statistics.geometric_mean(ratios), "x", goal, False)
