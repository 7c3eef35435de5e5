"""The programs and pairs that are measured, and how each command is run."""

import configparser
import hashlib
import os
import resource
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import BenchError

BENCH = Path(__file__).resolve().parent.parent
HALVES = ("tuning", "held-out")
PARTS = ("programs", "pairs", "fixes", "walk")

# One thread and fixed seeds. Go's collector and scheduler follow the clock unless they are told not
# to, and would do other work in a simulation than in a native run.
ENVIRONMENT = {
    "PATH": os.defpath,
    "LC_ALL": "C",
    "PYTHONHASHSEED": "0",
    "PERL_HASH_SEED": "0",
    "RAYON_NUM_THREADS": "1",
    "GOMAXPROCS": "1",
    "GODEBUG": "asyncpreemptoff=1,gcstoptheworld=1",
}


@dataclass(frozen=True)
class Job:
    """One command, which runs in `folder`. Its name is unique, and names its files."""

    name: str
    command: str
    folder: Path
    status: int = 0  # the exit status of a run that went well
    sampled_runs: int = 3  # the runs that one native profile pools

    def words(self) -> list[str]:
        return shlex.split(self.command)

    def file(self, suffix: str) -> Path:
        """Where to keep a profile or an output of this job."""
        return self.folder.parent / "results" / f"{self.name}.{suffix}"

    def fingerprint(self) -> str:
        """Changes with the command, and with the files of the folder that it names."""
        digest = hashlib.sha256(self.command.encode())
        for word in self.words():
            if not os.path.isabs(word) and os.path.isfile(self.folder / word):
                digest.update((self.folder / word).read_bytes())
        return digest.hexdigest()[:16]

    def run(self, before: Sequence[str | Path] = ()) -> resource.struct_rusage:
        """Runs the command, behind the words of a tool, and returns what it used."""
        words = [*map(str, before), *self.words()]
        # Output goes to a file, since some programs skip their work when it goes to /dev/null.
        with open(self.file("stdout"), "wb") as out, open(self.file("stderr"), "wb") as errors:
            process = subprocess.Popen(
                words, cwd=self.folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=out, stderr=errors
            )
        usage: resource.struct_rusage
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != self.status:
            said = self.file("stderr").read_text(errors="replace")[-2000:]
            raise BenchError(f"{shlex.join(words)}: status {process.returncode}\n{said}")
        return usage


@dataclass(frozen=True)
class Program:
    name: str
    half: str
    job: Job
    part: str = "programs"


@dataclass(frozen=True)
class Pair:
    name: str
    half: str
    slow: Job
    fast: Job
    part: str


def sections(listing: str) -> dict[str, configparser.SectionProxy]:
    file = configparser.ConfigParser(interpolation=None)
    file.read(BENCH / listing / f"{listing}.ini")
    return {name: file[name] for name in file.sections()}


def read_programs(folder: Path) -> list[Program]:
    programs = []
    for name, keys in sections("programs").items():
        status, runs = keys.getint("status", Job.status), keys.getint("sampled-runs", Job.sampled_runs)
        programs.append(Program(name, keys["half"], Job(name, keys["command"], folder / "programs", status, runs)))
    return programs


def read_pairs(folder: Path) -> list[Pair]:
    pairs = []
    for name, keys in sections("pairs").items():
        slow, fast = (Job(f"{name}-{side}", keys[side], folder / "pairs") for side in ("slow", "fast"))
        pairs.append(Pair(name, keys["half"], slow, fast, keys.get("part", "pairs")))
    return pairs


def prepare(inputs: Path) -> None:
    """Fills a job's folder by its `prepare` script, unless that was done from the present sources."""
    sources = BENCH / inputs.name
    files = sorted(path for path in sources.iterdir() if path.is_file() and path.suffix != ".ini")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    stamp = inputs / "prepared"
    if not stamp.exists() or stamp.read_text() != digest:
        subprocess.run([sources / "prepare", inputs], check=True)
        stamp.write_text(digest)
