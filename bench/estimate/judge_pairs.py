"""Compares the predicted speed-ups of slow and fast pairs with the timed ones."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from estimate.cases import HALVES, Pair
from estimate.native import NativeStore
from estimate.profiles import Counts
from estimate.simulation import Simulator
from measure import print_row, print_verdict

REAL_DIFFERENCE = 1.1  # times closer than this have no winner


def estimated_cycles(counts: Counts) -> int:
    return counts["cycles"] + counts.get("kernel-cycles", 0)


def common_formula(counts: Counts) -> int:
    """L1 hits + 5 x last-level hits + 35 x memory accesses, over fetches and data."""
    accesses = counts["instructions"] + counts["L1-dcache-loads"] + counts["L1-dcache-stores"]
    l1_misses, memory = counts["L2-accesses"], counts["cache-misses"]
    return accesses - l1_misses + 5 * (l1_misses - memory) + 35 * memory


PREDICTORS: dict[str, Callable[[Counts], int]] = {
    "estimate": estimated_cycles,
    "instructions": lambda counts: counts["instructions"],
    "formula": common_formula,
}


@dataclass(frozen=True)
class Result:
    pair: Pair
    slow_seconds: float  # user and system time together
    fast_seconds: float
    slow: Counts
    fast: Counts

    def timed(self) -> float:
        return self.slow_seconds / self.fast_seconds

    def predicted(self, predictor: str) -> float:
        return PREDICTORS[predictor](self.slow) / PREDICTORS[predictor](self.fast)

    def error(self, predictor: str) -> float:
        return self.predicted(predictor) / self.timed() - 1

    def differs(self) -> bool:
        return abs(math.log(self.timed())) > math.log(REAL_DIFFERENCE)

    def names_winner(self, predictor: str) -> bool:
        return (self.predicted(predictor) - 1) * (self.timed() - 1) > 0


def print_result(result: Result, hertz: float) -> None:
    speed_ups = (f"{each:.2f}x" for each in (result.timed(), *map(result.predicted, PREDICTORS)))
    sides = ((result.slow_seconds, result.slow), (result.fast_seconds, result.fast))
    times = (f"{1000 * seconds:.0f}, {1000 * estimated_cycles(counts) / hertz:.0f}" for seconds, counts in sides)
    wrong = result.differs() and not result.names_winner("estimate")
    print_row(result.pair.name[:16], *speed_ups, f"{result.error('estimate'):+.0%}", *times, *["WRONG WINNER"] * wrong)


def print_summary(title: str, results: Sequence[Result]) -> None:
    differing = [result for result in results if result.differs()]
    winners = {name: sum(each.names_winner(name) for each in differing) for name in PREDICTORS}
    errors = {name: statistics.median(abs(each.error(name)) for each in results) for name in PREDICTORS}
    print(f"\n{title}: {len(results)} pairs")
    print_row("", *PREDICTORS)
    print_row("right winner", *(f"{count} of {len(differing)}" for count in winners.values()))
    print_row("median error", *(f"{error:.1%}" for error in errors.values()))
    if differing:
        print_verdict("right winner", 100 * winners["estimate"] / len(differing), "%", 100, True)
    print_verdict("median error", 100 * errors["estimate"], "%", 12, False)
    baseline = min(errors["instructions"], errors["formula"])
    print_verdict("against the better baseline", errors["estimate"] / baseline, "x", 0.5, False)


def print_own_goal(result: Result) -> None:
    if result.pair.part == "fixes":
        ratio = 1 + result.error("estimate")
        print_verdict(f"{result.pair.name}, the factor from the clock", max(ratio, 1 / ratio), "x", 1.5, False)
    if result.pair.part == "walk":
        ratio = result.slow["cache-misses"] / result.fast["cache-misses"]
        print_verdict("cache-misses of a walk by columns, over one by rows", ratio, "x", 4, True)


def judge_pairs(pairs: Sequence[Pair], natives: NativeStore, simulator: Simulator) -> None:
    """Prints a row for each pair, a summary of each half, and the goals that single pairs have."""
    print("\nThe last two columns are in ms: timed, estimated.")
    print_row("speed-up", "timed", *PREDICTORS, "error", "slow", "fast")
    profiles = simulator.profiles([job for pair in pairs for job in (pair.slow, pair.fast)])
    results = []
    for pair in pairs:
        slow, fast = next(profiles).totals, next(profiles).totals
        results.append(Result(pair, natives[pair.slow].seconds(), natives[pair.fast].seconds(), slow, fast))
        print_result(results[-1], simulator.hertz)
    for half in HALVES:
        if members := [each for each in results if (each.pair.part, each.pair.half) == ("pairs", half)]:
            print_summary(half, members)
    print()
    for result in results:
        print_own_goal(result)
