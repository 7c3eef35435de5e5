"""`explain`, and whether its advice pays."""

import subprocess

from measure import (
    NATIVE, Bench, BenchError, Row, faster_than, on_both_suites, print_row, print_verdict, slower_than, valgrind,
)  # fmt: skip
from suite import WORKLOADS, Workload

EXAMPLES = WORKLOADS.parent.parent / "examples" / "explain"


def against_cachegrind(bench: Bench, workloads: list[Workload]) -> None:
    explain = bench.misscope("explain", "--cpu-model", "generic", "-o", "findings.txt")
    faster_than(bench, workloads, explain, valgrind("cachegrind"), 4, 2)


def against_stat(bench: Bench, workloads: list[Workload]) -> None:
    explain = bench.misscope("explain", "--cpu-model", "generic", "-o", "findings.txt")
    slower_than(bench, workloads, explain, bench.misscope("stat", "--cpu-model", "generic"), 1.5)


def fixes_pay(bench: Bench) -> None:
    print_row("seconds".ljust(24), "slow", "fixed", "ratio")
    ratios = []
    for source in sorted(EXAMPLES.glob("*.c")):
        program = str(bench.folder / source.stem)
        subprocess.run(["gcc", "-O2", "-g", "-pthread", source, "-o", program], check=True)
        times, outputs = [], set()
        for variant in ("slow", "fixed"):
            times.append(bench.seconds(NATIVE, Workload(variant, (program, variant), min_runs=3)))
            outputs.add((bench.folder / "stdout").read_bytes())
        if len(outputs) > 1:
            raise BenchError(f"{source.name}: the fixed program prints another result")
        ratios.append(times[0] / times[1])
        print_row(source.stem.ljust(24), *(f"{each:.3f}" for each in times), f"{ratios[-1]:.2f}x")
    print_verdict("the smallest gain", min(ratios), "x", 1.2, True)


ROWS = [
    *on_both_suites("explain", "explain against Cachegrind", against_cachegrind),
    *on_both_suites("explain-cost", "explain against stat", against_stat),
    Row("fixes", "each example of explain, slow against fixed, run natively", fixes_pay),
]
