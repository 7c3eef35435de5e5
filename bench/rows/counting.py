"""`stat` against Cachegrind and against the native run."""

from measure import (
    NATIVE, Bench, Row, Tool, faster_than, on_both_suites, print_row, print_verdict, slower_than, valgrind,
)  # fmt: skip
from suite import Workload, main_suite

CACHEGRIND = valgrind("cachegrind")
SMALL_FILE = """#include <stdio.h>
int sum_{0}(const int *values, int count) {{
    int sum = {0};
    for (int i = 0; i < count; i++) sum += values[i] * {0};
    return printf("%d\\n", sum);
}}
"""


def full_stat(bench: Bench) -> Tool:
    return bench.misscope("stat", "--cpu-model", "generic")


def every_model(bench: Bench, workloads: list[Workload]) -> None:
    faster_than(bench, workloads, full_stat(bench), CACHEGRIND, 6, 3)


def one_core(bench: Bench, workloads: list[Workload]) -> None:
    faster_than(bench, workloads, full_stat(bench).on_one_core(), CACHEGRIND.on_one_core(), 3.5)


def instructions(bench: Bench, workloads: list[Workload]) -> None:
    tool = bench.misscope("stat", "--source", "simulated", "-e", "instructions")
    slower_than(bench, workloads, tool, NATIVE, 1.3)


def start_up(bench: Bench) -> None:
    faster_than(bench, [Workload("true", ("/bin/true",), 21)], full_stat(bench), CACHEGRIND, 10)


def short_processes(bench: Bench) -> None:
    names = [f"small{number}.c" for number in range(20)]
    for number, name in enumerate(names):
        (bench.folder / name).write_text(SMALL_FILE.format(number))
    script = f"rm -f small*.o && gcc -O2 -c {' '.join(names)} && cat small*.o"
    faster_than(bench, [Workload("gcc", ("sh", "-c", script))], full_stat(bench), CACHEGRIND, 5)


def memory(bench: Bench) -> None:
    print_row("peak MiB", "native", "stat", "more")
    extras = []
    for workload in bench.chosen(main_suite(bench.folder)):
        native, ours = (bench.peak_mib(tool, workload) for tool in (NATIVE, full_stat(bench)))
        extras.append(ours - native)
        print_row(workload.name, f"{native:.0f}", f"{ours:.0f}", f"{ours - native:.0f}")
    if extras:
        print_verdict("most above native", max(extras), " MiB", 256, False)


ROWS = [
    *on_both_suites("stat", "stat with every model on", every_model, held_out_name="held-out"),
    *on_both_suites("one-core", "the same, with both tools held to one core", one_core),
    *on_both_suites("instructions", "stat -e instructions", instructions),
    Row("start-up", "/bin/true", start_up),
    Row("processes", "gcc on 20 small files", short_processes),
    Row("memory", "memory of stat and the program together", memory),
]
