"""The regressions of `make bench-gate`, each sized by the clock to slow its program by 3%.

No simulation has a say in a size. The program is timed natively, and so is the plant on its own,
with enough steps to be timed well. The steps that take 3% of the whole then follow by proportion.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gate_edits import SOURCES, run
from measure import BenchError

SLOWDOWN = 0.03
FUNCTION = "planted"
# The steps in a round with which each kind takes some tens of milliseconds on its own.
KINDS = {"work": 1_000_000, "L1 misses": 200_000, "last-level misses": 10_000, "mispredictions": 100_000,
         "page faults": 30_000, "system calls": 5_000}  # fmt: skip
TIMED_RUNS = 9


def plant_header(kind: str, steps: int, is_slow: bool) -> str:
    name = re.sub(r"\W", "_", kind.upper())
    return f"#define PLANT_{name}\n#define STEPS {steps}\n#define IS_SLOW {int(is_slow)}\n"


def processor_seconds(executable: Path) -> float:
    """User and kernel time. The least of several runs is the least disturbed."""
    times: list[float] = []
    for _ in range(TIMED_RUNS):
        process = subprocess.Popen([executable], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise BenchError(f"{executable} ended with status {process.returncode}")
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


@dataclass(frozen=True)
class Plant:
    kind: str
    setup_s: float  # what it adds to both revisions, whatever its steps
    fast_step_s: float  # for one step in every round
    slow_step_s: float

    def steps_for(self, program_s: float) -> int:
        """Solves: steps * (slow - fast) = SLOWDOWN * (program + setup + steps * fast)."""
        gain_s = self.slow_step_s - (1 + SLOWDOWN) * self.fast_step_s
        if gain_s <= 0:
            raise BenchError(f"the plant of {self.kind} is no slower on this machine")
        return round(SLOWDOWN * (program_s + self.setup_s) / gain_s)


def time_plant(kind: str, folder: Path) -> Plant:
    def seconds(header: str) -> float:
        (folder / "plant.h").write_text(header)
        run(["cc", "-O2", "-I.", str(SOURCES / "plant_alone.c"), "-o", "plant"], folder)
        return processor_seconds(folder / "plant")

    steps = KINDS[kind]
    empty_s, idle_s = seconds(""), seconds(plant_header(kind, 0, False))
    fast_s, slow_s = (seconds(plant_header(kind, steps, is_slow)) for is_slow in (False, True))
    return Plant(kind, max(idle_s - empty_s, 0), max(fast_s - idle_s, 0) / steps, (slow_s - idle_s) / steps)
