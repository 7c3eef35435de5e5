"""misscope-valgrind against Valgrind, with the same command lines."""

from measure import Bench, Tool, faster_than, on_both_suites, valgrind
from suite import Workload


def compare(bench: Bench, workloads: list[Workload], peer: Tool, goal: float) -> None:
    ours = Tool("misscope", (str(bench.misscope_path.with_name("misscope-valgrind")), *peer.words[1:]))
    faster_than(bench, workloads, ours, peer, goal)


def as_cachegrind(bench: Bench, workloads: list[Workload]) -> None:
    compare(bench, workloads, valgrind("cachegrind"), 8)


def as_callgrind(bench: Bench, workloads: list[Workload]) -> None:
    compare(bench, workloads, valgrind("callgrind"), 5)


def heap_profiler(name: str) -> Tool:
    tool = name.lower()
    return Tool(name, ("valgrind", "-q", f"--tool={tool}", f"--{tool}-out-file={tool}.out", "--trace-children=yes"))


def as_massif(bench: Bench, workloads: list[Workload]) -> None:
    compare(bench, workloads, heap_profiler("Massif"), 3)


def as_dhat(bench: Bench, workloads: list[Workload]) -> None:
    compare(bench, workloads, heap_profiler("DHAT"), 3)


ROWS = [
    *on_both_suites("as-cachegrind", "misscope-valgrind --tool=cachegrind", as_cachegrind),
    *on_both_suites("as-callgrind", "misscope-valgrind --tool=callgrind", as_callgrind),
    *on_both_suites("as-massif", "misscope-valgrind --tool=massif", as_massif),
    *on_both_suites("as-dhat", "misscope-valgrind --tool=dhat", as_dhat),
]
