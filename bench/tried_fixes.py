#!/usr/bin/python3
"""Holds the gains that `explain` predicts against those of the program with the fix really made.

    bench/tried_fixes.py build/misscope [OPTION...]     # options, such as --cpu-model, go to misscope

Each gain is of the loop alone: as predicted, in simulated cycles, and in measured processor time.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).parent.parent / "tests/cli/programs/tried_fixes.c"
# The loop, its elements, and the rounds that are simulated.
CASES = [
    ("scan", 10_000, 300),
    ("scan", 300_000, 10),
    ("look-up", 100_000, 10),
    ("list", 100_000, 10),
    ("columns", 200, 40),
]
NATIVE_ROUNDS_FACTOR, NATIVE_REPEATS = 5, 3


def run_json(command: list[str], *program: object) -> Any:
    words = [*command, "--json", "--", *map(str, program)]
    return json.loads(subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr)


def processor_seconds(*program: object) -> float:
    times: list[float] = []
    for _ in range(NATIVE_REPEATS):
        process = subprocess.Popen(list(map(str, program)), stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def loop_costs(stat: list[str], program: list[object], rounds: int) -> tuple[float, float]:
    """Cycles and seconds, less those of a run with no rounds."""
    cycles = [run_json(stat, *program, n)["events"]["cycles"]["value"] for n in (0, rounds)]
    seconds = [processor_seconds(*program, n) for n in (0, rounds * NATIVE_ROUNDS_FACTOR)]
    return cycles[1] - cycles[0], seconds[1] - seconds[0]


def main(misscope: str, options: list[str], folder: Path) -> None:
    binary = folder / "tried_fixes"
    subprocess.run(["gcc", "-O2", "-g", SOURCE, "-o", binary], check=True)
    stat = [misscope, "stat", "--source", "simulated", *options]
    print(f"{'Loop':16}{'Change':12}{'Predicted':>10}{'Simulated':>10}{'Clock':>8}")
    for loop, count, rounds in CASES:
        slow: list[object] = [binary, loop, count, "none"]
        finding = run_json([misscope, "explain", *options], *slow, rounds)["findings"]
        trials: list[Any] = next((each["trials"] for each in finding if each["trials"]), [])
        whole = run_json(stat, *slow, rounds)["events"]["total-cycles"]["value"]
        cycles, seconds = loop_costs(stat, slow, rounds)
        for trial in trials:
            saved = whole * (1 - 1 / trial["speedup"])
            fixed_cycles, fixed_seconds = loop_costs(stat, [binary, loop, count, trial["change"]], rounds)
            gains = f"{cycles / (cycles - saved):10.2f}{cycles / fixed_cycles:10.2f}{seconds / fixed_seconds:8.2f}"
            print(f"{loop + ' ' + str(count):16}{trial['change']:12}{gains}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2:], Path(scratch))
