"""The programs of `make bench-gate`, their revisions, and the harmless edits."""

import random
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from measure import BenchError

SOURCES = Path(__file__).resolve().parent / "gate"
# Each program is its driver in gate/, linked with all of this static library.
LIBRARIES = {"sqlite": "sqlite3", "lua": "lua5.4", "zlib": "z", "zstd": "zstd", "expat": "expat",
             "pcre2": "pcre2-8", "yaml": "yaml"}  # fmt: skip
HELD_OUT = ("pcre2", "yaml")  # never tune on these


def run(command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{shlex.join(command)} failed in {folder}: {done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Revision:
    """All that a commit of one program decides."""

    starter: str  # the path of start.c's executable
    objects: tuple[str, ...]  # in the order of linking
    main: str  # the text of main.c
    plant: str = ""  # the text of plant.h
    executable: str = "app"
    variable: str = "x"  # a value in the environment

    def write(self, folder: Path) -> None:
        # Functions and variables stay in the source's order, and their names are in the binary.
        flags = f"-O2 -fno-toplevel-reorder -rdynamic -I. -I{shlex.quote(str(SOURCES))}"
        files = {
            "main.c": self.main,
            "plant.h": self.plant,
            "build.sh": f"cc {flags} {shlex.join(self.objects)} -lm -o {self.executable}\n",
            "executable.txt": f"./{self.executable}",
            "variable.txt": f"VARIABLE={self.variable}",
            "misscope.ini": f"[suite]\nbuild = sh build.sh\n[benchmark app]\nrun = {shlex.quote(self.starter)}\n",
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)

    def build(self, folder: Path) -> None:
        self.write(folder)
        run(["sh", "build.sh"], folder)


def first_revision(program: str, folder: Path) -> Revision:
    """Puts the driver's and the library's objects in the folder."""
    folder.mkdir(parents=True)
    archive = run(["cc", f"-print-file-name=lib{LIBRARIES[program]}.a"], folder).strip()
    run(["ar", "x", archive], folder)
    run(["cc", "-O2", "-c", str(SOURCES / f"{program}.c"), "-o", "driver.o"], folder)
    run(["cc", "-O2", "-static", str(SOURCES / "start.c"), "-o", "start"], folder)
    members = ["driver.o", *run(["ar", "t", archive], folder).split()]
    objects = ("main.c", *(str(folder / member) for member in members))
    return Revision(str(folder / "start"), objects, (SOURCES / "main.c").read_text())


def any_size(chance: random.Random, most: int) -> int:
    """Each order of magnitude is as likely as any other."""
    return round(float(most ** chance.uniform(0.25, 1)))


def with_text(revision: Revision, old: str, new: str) -> Revision:
    assert old in revision.main
    return replace(revision, main=revision.main.replace(old, new))


def add_unused_code(revision: Revision, chance: random.Random) -> Revision:
    unused = f'void unused(void) {{ __asm__(".skip {any_size(chance, 20000)}, 0x90"); }}\n'
    return replace(revision, main=unused + revision.main)


def add_unused_data(revision: Revision, chance: random.Random) -> Revision:
    kinds = ("const char unused_constant[{}] = {{1}};", "char unused_data[{}] = {{1}};", "char unused_zeros[{}];")
    unused = "".join(kind.format(any_size(chance, 20000)) + "\n" for kind in kinds)
    return replace(revision, main=unused + revision.main)


def rename(revision: Revision, chance: random.Random) -> Revision:
    for name in ("run_round", "kept_title"):
        revision = with_text(revision, name, "".join(chance.choices("abcxyz", k=any_size(chance, 3000))))
    return revision


def reorder_functions(revision: Revision, chance: random.Random) -> Revision:
    parts = revision.main.split("\n\n")
    functions = [part for part in parts[:-1] if re.match(r"\w.*\) \{\n", part)]
    others = [part for part in parts[:-1] if part not in functions]
    chance.shuffle(functions)
    return replace(revision, main="\n\n".join([*others, *functions, parts[-1]]))


def reorder_objects(revision: Revision, chance: random.Random) -> Revision:
    return replace(revision, objects=tuple(chance.sample(revision.objects, len(revision.objects))))


def lengthen_string(revision: Revision, chance: random.Random) -> Revision:
    return with_text(revision, '"checksum"', f'"checksum{"!" * any_size(chance, 300)}"')


def lengthen_heap_string(revision: Revision, chance: random.Random) -> Revision:
    """The program keeps a copy of this one, so every later block of the heap moves."""
    return with_text(revision, '"a benchmark"', f'"a benchmark{"!" * (16 + any_size(chance, 1000))}"')


def add_checks(revision: Revision, chance: random.Random) -> Revision:
    """A function that runs grows by a few branches, and all the code after it moves."""
    checks = "".join(
        f'    if (result == {chance.getrandbits(60)}) fputs("check {number}", stderr);\n'
        for number in range(chance.randint(1, 8))
    )
    return with_text(revision, "    plant_run();\n", checks + "    plant_run();\n")


def lengthen_path_and_environment(revision: Revision, chance: random.Random) -> Revision:
    return replace(revision, executable="a" * any_size(chance, 200), variable="x" * any_size(chance, 4000))


EDITS: dict[str, Callable[[Revision, random.Random], Revision]] = {
    "unused code": add_unused_code,
    "unused data": add_unused_data,
    "renames": rename,
    "reordered functions": reorder_functions,
    "reordered objects": reorder_objects,
    "longer string": lengthen_string,
    "longer string on the heap": lengthen_heap_string,
    "more checks": add_checks,
    "longer path and environment": lengthen_path_and_environment,
}
