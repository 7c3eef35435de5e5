"""--sample against native runs and full simulations, and a server outside its window."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import NATIVE, Bench, Row, Tool, print_row, print_verdict, slower_than
from redis_story import RedisServer
from suite import Workload, long_suite

MISSES = (
    "branch-misses", "L1-dcache-load-misses", "L1-dcache-store-misses", "L1-icache-load-misses", "L2-misses",
    "cache-misses", "L1-dTLB-load-misses", "dTLB-load-misses", "L1-iTLB-load-misses", "iTLB-load-misses",
)  # fmt: skip
LEAST_MISS_RATE = 0.5 / 1000
HEAVIEST_FUNCTIONS = 10


def report(bench: Bench, profile: Path, events: str) -> Any:
    words = [str(bench.misscope_path), "report", "--json", "-i", str(profile), "-e", events]
    return json.loads(subprocess.check_output(words))


def recorded(bench: Bench, workload: Workload, name: str, *options: str) -> Path:
    """A full simulation takes minutes, so its profile is kept until misscope is built again."""
    profile = bench.folder / f"{workload.name}-{name}.prof"
    if not profile.exists() or profile.stat().st_mtime < bench.misscope_path.stat().st_mtime:
        bench.seconds(bench.misscope("record", "--deterministic", *options, "-o", profile.name), workload)
    return profile


def shares_of_cycles(bench: Bench, profile: Path) -> dict[tuple[str, str], float]:
    """In percent, the heaviest function first."""
    view = report(bench, profile, "cycles")
    return {(row["dso"], row["symbol"]): 100 * row["self"] / view["total"] for row in view["rows"]}


def largest_share_error(bench: Bench, whole: Path, sample: Path) -> float:
    true_shares, sampled_shares = shares_of_cycles(bench, whole), shares_of_cycles(bench, sample)
    heaviest = list(true_shares)[:HEAVIEST_FUNCTIONS]
    return max(abs(sampled_shares.get(function, 0) - true_shares[function]) for function in heaviest)


def print_error(name: str, sampled: Any, truth: int) -> tuple[float, bool]:
    """Returns the size of the error in percent, and whether the interval holds the truth."""
    value, low, high = (100 * (each / truth - 1) for each in (sampled["total"], *sampled["interval"]))
    print_row(f"  {name:<24}", f"{value:+.1f}%", f"{low:+.1f}%", f"{high:+.1f}%")
    return abs(value), low <= 0 <= high


def accuracy(bench: Bench, workloads: list[Workload]) -> None:
    cycle_errors, miss_errors, share_errors = [], [], []
    events = ",".join(("instructions", "cycles", *MISSES))
    for workload in workloads:
        profiles = recorded(bench, workload, "whole"), recorded(bench, workload, "sample", "--sample")
        whole, sample = (report(bench, profile, events)["events"] for profile in profiles)
        instructions = whole["instructions"]["total"]
        print_row(f"{workload.name}, {instructions / 1e9:.1f} G".ljust(26), "error", "interval from", "to")
        cycle_errors.append(print_error("cycles", sample["cycles"], whole["cycles"]["total"])[0])
        frequent = [name for name in MISSES if whole[name]["total"] > LEAST_MISS_RATE * instructions]
        miss_errors += [print_error(name, sample[name], whole[name]["total"]) for name in frequent]
        share_errors.append(largest_share_error(bench, *profiles))
        print_row(f"  {'a function, in points':<24}", f"{share_errors[-1]:.1f}")
    if not workloads:
        return
    print_verdict("the worst error in cycles", max(cycle_errors), "%", 5, False)
    print_verdict("misses within 15%", 100 * statistics.mean(error <= 15 for error, _ in miss_errors), "%", 100, True)
    print_verdict("misses inside their interval", 100 * statistics.mean(held for _, held in miss_errors), "%", 90, True)
    print_verdict("the worst error in a function's share", max(share_errors), " points", 2, False)


def speed(bench: Bench, workloads: list[Workload]) -> None:
    slower_than(bench, workloads, Tool("--sample", bench.misscope("stat", "--sample").words), NATIVE, 2.5)


def on_both_halves(name: str, title: str, run: Callable[[Bench, list[Workload]], None]) -> list[Row]:
    def on(listing: str) -> Callable[[Bench], None]:
        return lambda bench: run(bench, bench.chosen(long_suite(bench.folder, listing)))

    return [
        Row(name, title, on("long.tsv")),
        Row(f"{name}-held-out", "the same, on programs that nobody tunes on", on("long-held-out.tsv")),
    ]


def fill_rate(bench: Bench, tool: list[str], pipeline: int) -> float:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder, RedisServer(Path(folder), tool) as server:
        return server.requests_per_second("set", 100_000 * pipeline, pipeline)


def service(bench: Bench) -> None:
    print_row("SETs a second", "native", "record", "ratio")
    ratios = []
    for pipeline in (1, 16):
        native = fill_rate(bench, [], pipeline)
        ours = fill_rate(bench, [str(bench.misscope_path), "record", "-g"], pipeline)
        ratios.append(ours / native)
        print_row(f"{pipeline} at a time", f"{native:.0f}", f"{ours:.0f}", f"{ratios[-1]:.2f}x")
    print_verdict("the fill's rate against native", min(ratios), "x", 0.5, True)


ROWS = [
    *on_both_halves("sample", "stat --sample on long runs, against native runs", speed),
    *on_both_halves("sample-error", "record --sample against a full simulation", accuracy),
    Row("service", "filling Redis before the window of record -g opens", service),
]
