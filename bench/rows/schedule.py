"""What more cores would give. It measures each stage's processor time here, and simulates the schedule.

The simulation knows which work can run side by side, and which must take turns. It leaves out what
moving data between cores costs, so its figures are upper bounds. Its column for this machine's own
number of cores can be checked against the measured one.
"""

import heapq
import os
import re
import resource
from dataclasses import dataclass

from measure import Bench, Row, Tool, print_row
from suite import Workload

CORE_COUNTS = (1, 2, 4, 16)
SIMULATED_BATCHES = 2000  # enough for the pipeline's filling to be of no account


@dataclass(frozen=True)
class Step:
    """A part of the work on each batch. A shared step is done for one batch of any thread at a time."""

    seconds: float  # for all batches together
    is_shared: bool = False


def simulate(steps: list[Step], threads: int, cores: int) -> float:
    """The wall time, if each thread has an equal share of the batches, and a free core always takes
    the oldest batch that can go on."""
    batches = SIMULATED_BATCHES // threads
    done = [[0] * len(steps) for _ in range(threads)]  # how many batches have finished each step
    busy: set[tuple[int, int]] = set()
    running: list[tuple[float, int, int]] = []
    now = 0.0

    def user_of(thread: int, step: int) -> tuple[int, int]:
        return (-1 if steps[step].is_shared else thread, step)

    while True:
        ready = sorted(
            (done[thread][step], -step, thread)
            for thread in range(threads)
            for step in range(len(steps))
            if done[thread][step] < (done[thread][step - 1] if step else batches)
        )
        for _, negated_step, thread in ready:
            step = -negated_step
            if len(running) < cores and user_of(thread, step) not in busy:
                busy.add(user_of(thread, step))
                heapq.heappush(running, (now + steps[step].seconds / (batches * threads), thread, step))
        if not running:
            return now
        now, thread, step = heapq.heappop(running)
        busy.remove(user_of(thread, step))
        done[thread][step] += 1


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_steps(bench: Bench, tool: Tool, workload: Workload) -> tuple[dict[str, Step], float]:
    """Returns the steps, and the wall time."""
    bench.seconds(Tool("native"), workload)  # which the run is checked against
    before = children_seconds()
    wall_s = bench.seconds(Tool(tool.name, ("env", "MISSCOPE_DEBUG=statistics", *tool.words)), workload)
    total_s = (children_seconds() - before) / max(bench.repeats, workload.min_runs)
    totals = re.findall(r"([\d,]+)  time (?:in|with) the (.*), us", (bench.folder / "stderr").read_text())
    seconds = {name: int(number.replace(",", "")) / 1e6 for number, name in totals}
    interleaver_s = seconds.get("interleaver", 0)  # the L1 stage runs it
    host = {
        "L1": Step(seconds["L1 stage"] - interleaver_s),
        "interleaver": Step(interleaver_s, is_shared=True),
        "lock": Step(seconds["scheduler locked"], is_shared=True),
        "outer": Step(seconds["outer stage"]),
        "observers": Step(seconds["observer stage"]),
    }
    return {"program": Step(total_s - sum(step.seconds for step in host.values())), **host}, wall_s


def more_cores(bench: Bench) -> None:
    stat = bench.misscope("stat", "--cpu-model", "generic")
    record = bench.misscope("record", "-g", "--cpu-model", "generic", "-o", "bench.prof")
    for tool, threads in (stat, 1), (record, 1), (stat, 4), (stat, 16):
        command = ("xz", "-3", f"-T{threads}", "--block-size=128K", "-c", "text3m")
        steps, wall_s = measure_steps(bench, tool, Workload("xz", command))
        print(f"  {tool.name}, xz -T{threads}: {wall_s:.2f} s measured on {len(os.sched_getaffinity(0))} cores")
        print_row("", *steps)
        print_row("processor s", *(f"{step.seconds:.3f}" for step in steps.values()))
        print_row("", *(f"{cores} cores" for cores in CORE_COUNTS))
        print_row("simulated s", *(f"{simulate(list(steps.values()), threads, cores):.2f}" for cores in CORE_COUNTS))


ROWS = [Row("schedule", "each stage's time, and a simulation of what more cores would give", more_cores)]
