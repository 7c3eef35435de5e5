"""Shows harmless edits and planted regressions to `misscope compare`, and to two gates on Cachegrind.

Every gate raises an alarm past 1%. The exit status is 1 if a run failed; a missed goal is only
printed.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from gate_edits import EDITS, HELD_OUT, LIBRARIES, Revision, first_revision, run
from gate_plants import FUNCTION, KINDS, plant_header, processor_seconds, time_plant
from measure import BenchError, valgrind

THRESHOLD = 0.01  # compare's default
MOST_MOVEMENT, LEAST_CAUGHT = 0.003, 0.95  # the goals
OURS = "misscope"
# The weight of each of Cachegrind's events. The formula is KCachegrind's.
CACHEGRIND_GATES = {
    "Cachegrind instructions": {"Ir": 1},
    "Cachegrind cycles": {"Ir": 1} | dict.fromkeys(["Bcm", "Bim", "I1mr", "D1mr", "D1mw"], 10)
                                   | dict.fromkeys(["ILmr", "DLmr", "DLmw"], 100),
}  # fmt: skip


@dataclass(frozen=True)
class Trial:
    program: str
    kind: str  # of its plant, or of its edit if it has no plant
    before: Revision
    after: Revision


@dataclass(frozen=True)
class Answer:
    change: float
    alarm: bool
    function: str | None  # that grew most


Results = list[tuple[Trial, dict[str, Answer]]]  # the answers are by gate


def grew_most(growths: Counter[str]) -> str | None:
    return growths.most_common(1)[0][0] if growths else None


def ask_compare(trial: Trial, command: list[str], folder: Path) -> Answer:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        checkout = Path(name) / "checkout"
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for revision in (trial.before, trial.after):
            revision.write(checkout)
            for words in (["init"], ["add", "."], ["commit", "--allow-empty", "--no-gpg-sign", "-m", "Edit"]):
                run([*git, *words], checkout)
        environment = os.environ | {"XDG_CACHE_HOME": f"{name}/cache"}
        done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    changes = json.loads(done.stdout)["changes"] if done.returncode in (0, 1) else []
    time = next((change for change in changes if change["judged"]), None)
    if not time or time["verdict"] not in ("same", "better", "worse"):
        raise BenchError(f"compare failed on {trial.program}, {trial.kind}: {done.stderr}")
    growths = Counter({each["symbol"]: each["new"] - each["old"] for each in time.get("functions") or []})
    return Answer(time["new"] / time["old"] - 1, done.returncode == 1, grew_most(growths))


@cache
def cachegrind_figures(revision: Revision, folder: Path) -> dict[str, Counter[str]]:
    """Each gate's figure, by function."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        revision.build(Path(name))
        run([*valgrind("cachegrind").words, revision.starter], Path(name))
        lines = (Path(name) / "cachegrind.out").read_text().splitlines()
    figures: dict[str, Counter[str]] = {gate: Counter() for gate in CACHEGRIND_GATES}
    events, function = [], ""
    for line in lines:
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fn="):
            function = line.removeprefix("fn=")
        elif line[:1].isdigit():
            counts = dict(zip(events, map(int, line.split()[1:])))
            for gate, weights in CACHEGRIND_GATES.items():
                figures[gate][function] += sum(counts[event] * weight for event, weight in weights.items())
    return figures


def ask_cachegrind(trial: Trial, folder: Path) -> dict[str, Answer]:
    before, after = (cachegrind_figures(revision, folder) for revision in (trial.before, trial.after))
    answers = {}
    for gate in CACHEGRIND_GATES:
        change = after[gate].total() / before[gate].total() - 1
        answers[gate] = Answer(change, change > THRESHOLD, grew_most(after[gate] - before[gate]))
    return answers


def pairs(programs: list[str], kinds: list[str], count: int) -> list[tuple[str, str]]:
    """Goes through both lists at once, so that even a few trials have many of each."""
    everything = [(programs[(k + shift) % len(programs)], kind)
                  for shift in range(len(programs)) for k, kind in enumerate(kinds)]  # fmt: skip
    return [everything[i % len(everything)] for i in range(count)]


def harmless_trials(firsts: dict[str, Revision], count: int, chance: random.Random) -> list[Trial]:
    return [
        Trial(program, kind, firsts[program], EDITS[kind](firsts[program], chance))
        for program, kind in pairs(list(firsts), list(EDITS), count)
    ]


def planted_trials(firsts: dict[str, Revision], count: int, chance: random.Random, folder: Path) -> list[Trial]:
    """Each commit with a plant has a harmless edit too, as real ones do."""
    chosen = pairs(list(firsts), list(KINDS), count)
    plants = {kind: time_plant(kind, folder) for kind in {kind for _, kind in chosen}}
    seconds = {}
    for program in {program for program, _ in chosen}:
        firsts[program].build(folder / "timed")
        seconds[program] = processor_seconds(folder / "timed" / firsts[program].executable)
    trials = []
    for program, kind in chosen:
        steps = plants[kind].steps_for(seconds[program])
        before, after = (replace(firsts[program], plant=plant_header(kind, steps, slow)) for slow in (False, True))
        trials.append(Trial(program, kind, before, chance.choice(list(EDITS.values()))(after, chance)))
    return trials


def answer_all(trials: list[Trial], options: argparse.Namespace, folder: Path) -> Results:
    command = [str(options.misscope.resolve()), "compare", "--json", "HEAD~"]
    command += ["--set", options.set] if options.set else []

    def answer(trial: Trial) -> dict[str, Answer]:
        others = {} if options.no_cachegrind else ask_cachegrind(trial, folder)
        return {OURS: ask_compare(trial, command, folder)} | others

    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for trial, answers in zip(trials, pool.map(answer, trials)):
            changes = (f"{each.change:+8.3%}{'!' if each.alarm else ' '}" for each in answers.values())
            print(f"  {trial.program:8}{trial.kind:30}", *changes, flush=True)
            results.append((trial, answers))
    return results


def is_caught(answer: Answer) -> bool:
    return answer.alarm and answer.function == FUNCTION


def harmless_cell(answers: list[Answer]) -> str:
    largest = max(abs(answer.change) for answer in answers)
    return f"{sum(answer.alarm for answer in answers)} of {len(answers)}, {largest:.2%}"


def planted_cell(answers: list[Answer]) -> str:
    middle = statistics.median(answer.change for answer in answers)
    return f"{sum(map(is_caught, answers))} of {len(answers)}, {middle:+.2%}"


def print_table(results: Results, are_planted: bool) -> None:
    groups: dict[str, list[dict[str, Answer]]] = {}
    for trial, answers in results:
        groups.setdefault(trial.kind, []).append(answers)
    groups["held-out programs"] = [answers for trial, answers in results if trial.program in HELD_OUT]
    groups["all"] = [answers for _, answers in results]
    gates, cell = list(results[0][1]), planted_cell if are_planted else harmless_cell
    print("Caught in the right function, and the median change" if are_planted else "Alarms, and the largest change")
    print(f"  {'':30}", *(f"{gate:>24}" for gate in gates))
    for name, group in groups.items():
        if group:
            print(f"  {name:30}", *(f"{cell([answers[gate] for answers in group]):>24}" for gate in gates))
    ours = [answers[OURS] for _, answers in results]
    if are_planted:
        goal, is_met = f"{LEAST_CAUGHT:.0%} caught", sum(map(is_caught, ours)) >= LEAST_CAUGHT * len(ours)
    else:
        goal = f"no alarm, and at most {MOST_MOVEMENT:.1%}"
        is_met = not any(answer.alarm or abs(answer.change) > MOST_MOVEMENT for answer in ours)
    print(f"  Goal: {goal}: {'met' if is_met else 'MISSED'}\n", flush=True)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misscope", type=Path, required=True)
    parser.add_argument("--programs", default=",".join(LIBRARIES), help="default: %(default)s")
    parser.add_argument("--edits", type=int, default=100, help="how many harmless ones; default: %(default)s")
    parser.add_argument("--plants", type=int, default=100, help="how many regressions; default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="for other edits")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--set", help="goes to compare, such as cpu.layout=real")
    parser.add_argument("--no-cachegrind", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.programs.split(",")) - set(LIBRARIES):
        parser.error(f"there is no program {unknown.pop()}; choose from {', '.join(LIBRARIES)}")
    return options


def main() -> None:
    options = read_options()
    chance = random.Random(options.seed)
    with tempfile.TemporaryDirectory(prefix="misscope-gate-") as name:
        folder = Path(name)
        firsts = {program: first_revision(program, folder / program) for program in options.programs.split(",")}
        harmless = harmless_trials(firsts, options.edits, chance)
        planted = planted_trials(firsts, options.plants, chance, folder)
        for trials in (harmless, planted):
            if trials:
                print_table(answer_all(trials, options, folder), are_planted=trials is planted)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench-gate: {error}")
