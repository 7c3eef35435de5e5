"""`heap`."""

import subprocess

from measure import NATIVE, Bench, Row, Tool, faster_than, on_both_suites, print_row, print_verdict, slower_than
from suite import WORKLOADS, Workload, main_suite

MEMCHECK = Tool("Memcheck", ("valgrind", "-q", "--undef-value-errors=no", "--leak-check=full"))
WHOLE_MEMCHECK = Tool("Memcheck", ("valgrind", "-q", "--trace-children=yes"))  # heap follows them too
MASSIF = Tool("Massif", ("valgrind", "-q", "--tool=massif", "--massif-out-file=massif.out"))
BLOCK_COUNTS = (1_000_000, 10_000_000)


def heap(bench: Bench, *options: str) -> Tool:
    """Some workloads do leak, and the status must be the native one."""
    return bench.misscope("heap", "--error-exitcode=0", *options)


def against_memcheck(bench: Bench) -> None:
    faster_than(bench, bench.chosen(main_suite(bench.folder)), heap(bench), MEMCHECK, 3)


def uninitialised(bench: Bench, workloads: list[Workload]) -> None:
    faster_than(bench, workloads, heap(bench, "--uninitialised"), WHOLE_MEMCHECK, 2, floor=2)


def leaks_only(bench: Bench) -> None:
    slower_than(bench, bench.chosen(main_suite(bench.folder)), heap(bench, "--leaks-only"), NATIVE, 3)


def heap_profile(bench: Bench) -> None:
    tool = bench.misscope("heap", "--profile", "-o", "heap.prof")
    faster_than(bench, bench.chosen(main_suite(bench.folder)), tool, MASSIF, 3)


def many_blocks(bench: Bench) -> None:
    source = WORKLOADS.parent / "many_blocks.c"
    subprocess.run(["gcc", "-O1", "-g", source, "-o", bench.folder / "many_blocks"], check=True)
    print_row("per block", "native ns", "heap ns", "native bytes", "heap bytes")
    costs = []
    for count in BLOCK_COUNTS:
        workload = Workload(f"{count:,}", ("./many_blocks", str(count)))
        times = [bench.seconds(tool, workload) * 1e9 / count for tool in (NATIVE, heap(bench))]
        sizes = [bench.peak_mib(tool, workload) * 2**20 / count for tool in (NATIVE, heap(bench))]
        print_row(workload.name, *(f"{each:.0f}" for each in times + sizes))
        costs.append((times[1], sizes[1]))
    for what, few, many in zip(("time", "memory"), *costs):
        print_verdict(f"{what} per block, with ten times as many", many / few, "x", 1.5, False)


ROWS = [
    Row("heap", "heap against Memcheck", against_memcheck),
    *on_both_suites("uninitialised", "heap --uninitialised against Memcheck with its defaults", uninitialised),
    Row("leaks-only", "heap --leaks-only against a native run", leaks_only),
    Row("heap-profile", "heap --profile against Massif", heap_profile),
    Row("many-blocks", "heap with up to 10 million live blocks", many_blocks),
]
