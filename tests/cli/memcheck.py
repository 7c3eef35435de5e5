"""Runs `heap` and the real Memcheck, and puts what each finds in one form."""

import json
import re
import subprocess
import tempfile
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs" / "heap"
CLASSES = dict(definite="definitely lost", indirect="indirectly lost", possible="possibly lost", reachable="still reachable")


@pytest.fixture(scope="session")
def heap(misscope):
    """heap(*program, options=[...]) gives the CompletedProcess, with the results in `json`."""

    def run(*program, options=(), **run_options):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "heap.json"
            process = misscope("heap", "--json", "-o", output, *options, "--", *program, **run_options)
            assert output.exists(), process.stderr
            process.json = json.loads(output.read_text())
            return process

    return run


@pytest.fixture(scope="session")
def case(compile_program):
    """case("file:name", *flags) gives the command that runs it."""

    def command(title, *flags):
        source, name = title.split(":")
        if name.startswith("avx") and name.replace("512", "512bw") not in Path("/proc/cpuinfo").read_text():
            pytest.skip(f"this processor has no {name}")
        if source == "requests.c" and not Path("/usr/include/valgrind/memcheck.h").exists():
            pytest.skip("Valgrind's headers are not installed")
        usual = ["-O0"] if source.endswith(".cc") else ["-O2", "-fno-builtin", "-fno-optimize-sibling-calls"]
        return [compile_program(PROGRAMS / source, "-w", *usual, *flags), name]

    return command


def leaks(result):
    """The classes that have blocks, each as (bytes, blocks)."""
    return {name: (each["bytes"], each["blocks"]) for name, each in result.json["leaks"].items() if each["blocks"]}


def marked_errors(title):
    """The lines of a case, and of its function use_NAME, whose comments name a kind."""
    source, name = title.split(":")
    found, inside = set(), False
    for number, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1):
        inside = bool(re.search(rf"CASE\({name}\)|void \*?use_{name}\(", line)) or (inside and line != "}")
        if inside and (match := re.search(r"// ([a-z-]+-(free|bounds|pool)|crash)$", line)):
            found.add((number, match[1]))
    assert found
    return found


def line_in(source, frames):
    """The first line of `source` in a stack that is not in a helper which was inlined."""
    return next(line for file, line, name in frames if file == source and not name.startswith("store_string"))


def errors(result, source):
    """Each error as (line, kind)."""
    return {
        (line_in(source, [(Path(each["file"] or "").name, each["line"], each["symbol"]) for each in error["stack"]]), error["kind"])
        for error in result.json["errors"]
    }


def memcheck_text(*command, options=()):
    words = ["valgrind", "--leak-check=full", "--fair-sched=yes", "--read-inline-info=no", *options, *command]
    return subprocess.run(words, capture_output=True, text=True).stderr


def memcheck_leaks(*command, options=()):
    text = memcheck_text(*command, options=options).replace(",", "")
    assert "HEAP SUMMARY" in text, text
    found = {name: re.search(rf"{title}: (\d+) bytes in ([1-9]\d*) blocks", text) for name, title in CLASSES.items()}
    return {name: (int(match[1]), int(match[2])) for name, match in found.items() if match}


def kind_of(error):
    kind, place = error.findtext("kind"), error.findtext("auxwhat")
    in_freed_block = re.search(r"is ([\d,]+) bytes inside a block of size [\d,]+ free'd", place)
    if kind == "MismatchedFree":
        return "mismatched-free"
    if kind == "InvalidFree":
        return "double-free" if in_freed_block and in_freed_block[1] == "0" else "invalid-free"
    assert kind in ("InvalidRead", "InvalidWrite", "SyscallParam")
    return "use-after-free" if in_freed_block else "out-of-bounds"


def memcheck_errors(source, *command):
    options = ["--xml=yes", "--xml-fd=2", "--undef-value-errors=no", "--show-leak-kinds=none", "--read-inline-info=yes"]
    found = set()
    for error in ElementTree.fromstring(memcheck_text(*command, options=options)).iter("error"):
        frames = [(each.findtext("file"), int(each.findtext("line", 0)), each.findtext("fn", "")) for each in error.find("stack")]
        found.add((line_in(source, frames), kind_of(error)))
    return found
