"""`stat` on programs with threads: its speed, and the memory that each thread takes."""

import subprocess
from pathlib import Path

from measure import NATIVE, Bench, Row, faster_than, print_row, print_verdict
from rows.counting import CACHEGRIND, full_stat
from suite import Workload, main_suite

POOL_SOURCE = Path(__file__).parent.parent / "thread_pool.c"
POOL_THREADS = 1000
POOL_STEPS = 600_000  # whose records are more than a whole ring


def two_threads(bench: Bench) -> None:
    main_suite(bench.folder)  # which makes the input
    # With xz's own size of block, one thread would get all of so short an input.
    workload = Workload("xz -T2", ("xz", "-6", "-T2", "--block-size=750000", "-c", "text3m"))
    faster_than(bench, [workload], full_stat(bench), CACHEGRIND, 3)


def pool_memory(bench: Bench) -> None:
    subprocess.run(["gcc", "-O1", "-pthread", POOL_SOURCE, "-o", bench.folder / "thread_pool"], check=True)
    print_row("peak MiB", "native", "stat")
    peaks = {}
    for at_once in ("one", "all"):
        workload = Workload(f"{at_once} at a time", ("./thread_pool", str(POOL_THREADS), str(POOL_STEPS), at_once))
        peaks[at_once] = bench.peak_mib(full_stat(bench), workload)
        print_row(workload.name, f"{bench.peak_mib(NATIVE, workload):.0f}", f"{peaks[at_once]:.0f}")
    print_verdict("threads that were each once busy", peaks["one"], " MiB", 1024, False)


ROWS = [
    Row("threads", "stat on xz -T2", two_threads),
    Row("thread-pool", f"memory of stat and {POOL_THREADS:,} threads together", pool_memory),
]
