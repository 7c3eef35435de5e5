"""Measures misscope beside its peers. Ratios over several workloads are geometric means.

The exit status is 1 if a run behaved otherwise than natively; a missed goal is only printed.
"""

import argparse
import importlib
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import rows
from measure import Bench, BenchError, Row
from suite import held_out_suite, main_suite


def all_rows() -> dict[str, Row]:
    names = sorted(module.name for module in pkgutil.iter_modules(rows.__path__))
    return {row.name: row for name in names for row in importlib.import_module(f"rows.{name}").ROWS}


def make_parser(known: dict[str, Row]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {row.name:<24}{row.title}" for row in known.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--workloads", default="", help="names with commas between; default: all")
    parser.add_argument("--repeat", type=int, default=1, help="take the median of this many runs")
    parser.add_argument("--misscope", type=Path, default=Path("build/misscope"))
    parser.add_argument("--folder", type=Path, help="for inputs; default: bench/ beside misscope")
    return parser


def print_setting(misscope: Path) -> None:
    for program in (str(misscope), "valgrind"):
        print(subprocess.check_output([program, "--version"], text=True).strip())
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else os.uname().machine}, {len(os.sched_getaffinity(0))} cores")


def main() -> int:
    known = all_rows()
    parser = make_parser(known)
    arguments = parser.parse_args()
    misscope = arguments.misscope.resolve()
    folder = (arguments.folder or misscope.parent / "bench").resolve()
    bench = Bench(misscope, folder, arguments.repeat, re.findall("[^, ]+", arguments.workloads))
    workloads = [each.name for each in main_suite(folder) + held_out_suite(folder)]
    for asked, valid in ((arguments.rows, list(known)), (bench.only, workloads)):
        if unknown := set(asked) - set(valid):
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(valid)}")

    print_setting(misscope)
    status = 0
    for row in (known[name] for name in arguments.rows or known):
        print(f"\n{row.name}: {row.title}", flush=True)
        try:
            row.run(bench)
        except BenchError as error:
            print(f"  FAILED: {error}", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
