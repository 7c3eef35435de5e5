"""The programs that are measured."""

import hashlib
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
# Valgrind's caches, as in misscope's `generic` and `cachegrind` models.
VALGRIND_CACHES = ["--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]


@dataclass(frozen=True)
class Workload:
    name: str
    command: tuple[str, ...]
    min_runs: int = 1  # for a program too short to time once


def prepared(folder: Path, script: str, listing: str) -> list[Workload]:
    """Runs a script of workloads/, unless `folder` has its results from the present sources."""
    sources = b"".join(path.read_bytes() for path in sorted(WORKLOADS.iterdir()) if path.is_file())
    stamp = folder / f"{script}.{hashlib.sha256(sources).hexdigest()[:12]}.done"
    if not stamp.exists():
        subprocess.run([WORKLOADS / script, folder], check=True)
        stamp.touch()
    rows = (line.split("\t") for line in (folder / listing).read_text().splitlines())
    return [Workload(name, tuple(shlex.split(command))) for name, command in rows]


def main_suite(folder: Path) -> list[Workload]:
    return prepared(folder, "prepare", "suite.tsv")


def held_out_suite(folder: Path) -> list[Workload]:
    main_suite(folder)
    return prepared(folder, "prepare-held-out", "held-out.tsv")


def long_suite(folder: Path, listing: str) -> list[Workload]:
    """`listing` is long.tsv or long-held-out.tsv."""
    held_out_suite(folder)
    return prepared(folder, "prepare-long", listing)
