"""Compares real programs' estimates with their native times, page faults and timer samples."""

import collections
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from estimate.cases import HALVES, Program
from estimate.native import Native, NativeStore
from estimate.profiles import Profile
from estimate.simulation import Simulator
from measure import print_verdict

CYCLE_PARTS = ("work", "branch", "cache", "tlb")
ABSENT = "-"


def shares(costs: Mapping[str, int]) -> dict[str, float]:
    total = sum(costs.values())
    return {name: cost / total for name, cost in costs.items()}


def overlap(one: Mapping[str, int], other: Mapping[str, int]) -> float:
    """The sum, over all functions, of the smaller of the two shares. It is 1 if they agree."""
    others = shares(other)
    return sum(min(share, others.get(name, 0)) for name, share in shares(one).items())


@dataclass(frozen=True)
class Result:
    program: Program
    native: Native
    profile: Profile
    hertz: float

    def seconds(self, event: str) -> float | None:
        return self.profile.totals[event] / self.hertz if event in self.profile.totals else None

    def user_error(self) -> float:
        return self.profile.totals["cycles"] / self.hertz / self.native.user() - 1

    def fault_error(self) -> float | None:
        faults = self.profile.totals.get("page-faults")
        return None if faults is None else faults / self.native.faults() - 1

    def samples(self) -> collections.Counter[str]:
        first, second = self.native.samples
        return collections.Counter(first) + collections.Counter(second)

    def overlap(self, event: str = "cycles") -> float:
        return overlap(self.profile.by_function(event), self.samples())

    def ceiling(self) -> float:
        """How well the native run agrees with itself. Both halves together are a little less noisy."""
        return overlap(*self.native.samples)


def print_cells(label: str, *cells: str) -> None:
    print(f"  {label:<14}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def milliseconds(seconds: float | None) -> str:
    return ABSENT if seconds is None else f"{1000 * seconds:.1f}"


def print_result(result: Result) -> None:
    native, fault_error = result.native, result.fault_error()
    print_cells(
        result.program.name,
        milliseconds(native.user()), milliseconds(result.seconds("cycles")), f"{result.user_error():+.0%}",
        f"{result.overlap():.1%}", f"{result.ceiling():.1%}",
        f"{native.faults():.0f}", ABSENT if fault_error is None else f"{fault_error:+.0%}",
        milliseconds(native.system()), milliseconds(result.seconds("kernel-cycles")),
    )  # fmt: skip


def print_disagreements(result: Result, count: int) -> None:
    """Lists the functions whose estimated time is furthest from their part of the native user time."""
    timed = {name: share * result.native.user() for name, share in shares(result.samples()).items()}
    estimated = {name: cycles / result.hertz for name, cycles in result.profile.by_function("cycles").items()}
    gaps = {name: estimated.get(name, 0) - timed.get(name, 0) for name in timed | estimated}
    print(f"\n{result.program.name}: the largest disagreements, in ms ({result.program.job.file('prof')})")
    headings = ("native", "estimate", "gap", *CYCLE_PARTS, "M instr.")
    print("".join(f"{heading:>9}" for heading in headings))
    for name in sorted(gaps, key=lambda name: -abs(gaps[name]))[:count]:
        counts = result.profile.functions.get(name, {})
        parts = (counts.get(f"{part}-cycles", 0) / result.hertz for part in CYCLE_PARTS)
        times = (timed.get(name, 0), estimated.get(name, 0), gaps[name], *parts)
        cells = (*map(milliseconds, times), f"{counts.get('instructions', 0) / 1e6:.1f}")
        print("".join(f"{cell:>9}" for cell in cells) + f"  {name[:120]}")


def print_kernel_summary(results: Sequence[Result]) -> None:
    fault_errors = [abs(error) for each in results if (error := each.fault_error()) is not None]
    if fault_errors:
        print_verdict("page-faults, median error", 100 * statistics.median(fault_errors), "%", 10, False)
        print_verdict("page-faults, worst error", 100 * max(fault_errors), "%", 10, False)
    else:
        print(f"  page-faults: {ABSENT}")
    # One program's system time rests on too few ticks to be judged, so only the sums are compared.
    estimated = sum(each.seconds("kernel-cycles") or 0 for each in results) or None
    timed = sum(each.native.system() for each in results)
    print(f"  system time of all, in ms: {milliseconds(timed)} native, {milliseconds(estimated)} estimated")


def print_summary(half: str, results: Sequence[Result]) -> None:
    errors = [abs(each.user_error()) for each in results]
    print(f"\n{half}: {len(results)} programs")
    print_verdict("user time, median error", 100 * statistics.median(errors), "%", 12, False)
    print_verdict("user time, worst error", 100 * max(errors), "%", 30, False)
    bias = statistics.geometric_mean(1 + each.user_error() for each in results) - 1
    noise = statistics.median(each.native.noise() for each in results)
    print(f"    the estimate is {bias:+.1%} off in the geometric mean")
    print(f"    a median native run took {noise:.1%} longer than the best")
    print_verdict("overlap of shares, mean", 100 * statistics.mean(each.overlap() for each in results), "%", 90, True)
    print(f"    by instructions alone: {statistics.mean(each.overlap('instructions') for each in results):.1%}")
    print(f"    of two halves of the native samples: {statistics.mean(each.ceiling() for each in results):.1%}")
    print_kernel_summary(results)


def judge_programs(programs: Sequence[Program], natives: NativeStore, simulator: Simulator, functions: int) -> None:
    """Prints a row for each program, that many of its functions, and a summary of each half."""
    print()
    print_cells("", "user ms", "", "", "overlap", "", "faults", "", "system ms", "")
    print_cells("", "native", "estimate", "error", "estimate", "ceiling", "native", "error", "native", "estimate")
    results = []
    for program, profile in zip(programs, simulator.profiles([each.job for each in programs])):
        results.append(Result(program, natives[program.job], profile, simulator.hertz))
        print_result(results[-1])
    for result in results if functions else ():
        print_disagreements(result, functions)
    for half in HALVES:
        if members := [result for result in results if result.program.half == half]:
            print_summary(half, members)
