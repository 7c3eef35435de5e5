"""Compares the cycle estimate with the clock, on programs/programs.ini and pairs/pairs.ini.

The exit status is 1 if a run failed; a missed goal is only printed.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from estimate.cases import HALVES, PARTS, Pair, Program, prepare, read_pairs, read_programs
from estimate.judge_pairs import judge_pairs
from estimate.judge_programs import judge_programs
from estimate.native import NativeStore
from estimate.simulation import Simulator, probed_model
from measure import BenchError


def comma_list(text: str) -> list[str]:
    return text.split(",")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--parts", type=comma_list, default=PARTS, help=f"some of {','.join(PARTS)}; default: all")
    add("--half", choices=HALVES, help="default: both")
    add("--names", type=comma_list, default=[], help="only these programs and pairs")
    add("--cpu-model", metavar="MODEL", help="a file or a built-in model; default: probe this machine")
    add("--native", type=Path, metavar="FILE", help="reuse the native measurements in FILE, and add new ones")
    add("--native-only", action="store_true", help="simulate nothing")
    add("--repeat", type=positive, default=7, help="time each command this often (default: 7)")
    add("--jobs", type=positive, default=1, help="simulate this many commands at a time")
    add("--functions", type=int, default=0, metavar="N", help="list each program's N largest disagreements")
    add("--reuse-profiles", action="store_true", help="show the last simulations again; name the same model")
    add("--folder", type=Path, help="for inputs and profiles; default: accuracy/ beside misscope")
    add("--misscope", type=Path, default=Path("build/misscope"))
    return parser.parse_args()


def chosen_cases(arguments: argparse.Namespace, folder: Path) -> tuple[list[Program], list[Pair]]:
    def is_chosen(case: Program | Pair) -> bool:
        is_named = not arguments.names or case.name in arguments.names
        return is_named and case.part in arguments.parts and arguments.half in (None, case.half)

    if unknown := set(arguments.parts) - set(PARTS):
        raise BenchError(f"there is no part {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    programs = sorted(filter(is_chosen, read_programs(folder)), key=lambda each: HALVES.index(each.half))
    pairs = [pair for pair in read_pairs(folder) if is_chosen(pair)]
    if unknown := set(arguments.names) - {each.name for each in programs} - {each.name for each in pairs}:
        raise BenchError(f"the chosen parts and halves have nothing called {', '.join(sorted(unknown))}")
    return programs, pairs


def chosen_model(name: str | None, misscope: Path, folder: Path) -> str:
    if not name:
        print("Probing this machine...", flush=True)
        return str(probed_model(misscope, folder))
    return str(Path(name).resolve()) if Path(name).is_file() else name


def main() -> None:
    arguments = parse_arguments()
    misscope = arguments.misscope.resolve()
    folder = (arguments.folder or misscope.parent / "accuracy").resolve()
    programs, pairs = chosen_cases(arguments, folder)
    program_jobs = [program.job for program in programs]
    jobs = program_jobs + [job for pair in pairs for job in (pair.slow, pair.fast)]
    (folder / "results").mkdir(parents=True, exist_ok=True)
    for inputs in {job.folder for job in jobs}:
        prepare(inputs)

    natives = NativeStore(arguments.native)
    natives.time(jobs, arguments.repeat)
    natives.sample(program_jobs, misscope)
    if arguments.native_only:
        return

    model = chosen_model(arguments.cpu_model, misscope, folder)
    simulator = Simulator(misscope, model, arguments.jobs, arguments.reuse_profiles)
    print(f"Model: {model}, at {simulator.hertz / 1e9:.2f} GHz. Profiles: {folder / 'results'}")
    if programs:
        judge_programs(programs, natives, simulator, arguments.functions)
    if pairs:
        judge_pairs(pairs, natives, simulator)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{(error.stderr or b'').decode(errors='replace')[-2000:]}")
