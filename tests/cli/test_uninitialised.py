"""`heap --uninitialised` on programs whose errors are known from their source, and Memcheck on the same."""

import re
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from memcheck import heap  # noqa: F401
from standing_in import stand_in, stand_in_path  # noqa: F401

pytestmark = pytest.mark.simulator

PROGRAMS = Path(__file__).parent / "programs" / "uninitialised"
SOURCES = ["wrong.c", "correct.c", "wrong.cc", "correct.cc"]
MEMCHECK_USES = {"UninitCondition": "branch", "UninitValue": "address"}
# Correct programs of which Memcheck reports some optimised builds.
BEYOND_MEMCHECK = {"bit_fields", "merged_by_mask", "act_if_five"}


def build(folder, source, compiler, *flags):
    if source.endswith(".cc"):
        compiler, flags = {"gcc": "g++", "clang": "clang++"}[compiler], ("-std=c++17", *flags)
    program = folder / source.replace(".", "_")
    # Memcheck 3.19 cannot read all of DWARF 5.
    words = [compiler, "-gdwarf-4", "-w", "-D_GNU_SOURCE", *flags, PROGRAMS / source, "-pthread", "-o", program]
    subprocess.run(words, check=True)
    return [program, "each"]


def marked(source):
    """Each error that a comment names, as (line, use)."""
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), 1)
    found = ((number, re.search(r"; // ((branch|address|argument|buffer) ?)+$", line)) for number, line in lines)
    return {(number, use) for number, match in found if match for use in match[0].split()[2:]}


def case_at(source, line):
    before = "\n".join((PROGRAMS / source).read_text().splitlines()[:line])
    return "".join(re.findall(r"^(?:CASE\((\w+)|APART .*?(\w+)\()", before, re.M)[-1])


def line_in(source, stack):
    return next(frame["line"] for frame in stack if Path(frame["file"] or "").name == source)


def uses(result, source):
    assert {error["kind"] for error in result.json["errors"]} <= {"uninitialised"} and not result.json["crashes"]
    assert result.json["exit_status"] == 0
    return {(line_in(source, error["stack"]), error["use"]) for error in result.json["errors"]}


def memcheck_uses(folder, program, source):
    words = ["valgrind", "-q", "--xml=yes", f"--xml-file={folder}/%p.xml", "--show-leak-kinds=none", *program]
    subprocess.run(words, check=True)
    found = set()
    for path in folder.glob("*.xml"):
        for text in re.findall(r"<error>.*?</error>", path.read_text(), re.S):
            error = ElementTree.fromstring(text)
            frames = [dict(file=each.findtext("file"), line=int(each.findtext("line", 0))) for each in error.find("stack")]
            if error.findtext("kind") == "SyscallParam":
                found.add((line_in(source, frames), "buffer" if "points to" in error.findtext("what") else "argument"))
            elif error.findtext("kind") in MEMCHECK_USES:
                found.add((line_in(source, frames), MEMCHECK_USES[error.findtext("kind")]))
    return found


@pytest.mark.parametrize("source", SOURCES[:2])
def test_the_marked_uses_are_found_and_no_others(heap, tmp_path, source):
    result = heap(*build(tmp_path, source, "gcc", "-O1"), options=["--uninitialised"])
    assert uses(result, source) == marked(source) and result.json["uninitialised_checked"]


@pytest.mark.slow
@pytest.mark.needs("valgrind", "clang")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("source", SOURCES)
def test_memcheck_has_the_same_verdicts_on_the_same_lines(heap, tmp_path, source, compiler, level):
    program = build(tmp_path, source, compiler, level)
    assert uses(heap(*program, options=["--uninitialised"]), source) == marked(source)
    theirs = memcheck_uses(tmp_path, program, source)
    assert {each for each in theirs if level == "-O0" or case_at(source, each[0]) not in BEYOND_MEMCHECK} == marked(source)


@pytest.mark.slow
def test_only_the_fields_that_the_kernel_reads_must_be_defined(heap, tmp_path):
    program = build(tmp_path, "kernel.c", "gcc", "-O1")
    assert uses(heap(*program, options=["--uninitialised"]), "kernel.c") == marked("kernel.c")


@pytest.mark.slow
@pytest.mark.needs("valgrind")
def test_origins(heap, tmp_path):
    result = heap(*build(tmp_path, "origins.c", "gcc", "-O1"), options=["--uninitialised", "--track-origins"])
    lines = enumerate((PROGRAMS / "origins.c").read_text().splitlines(), 1)
    expected = {(number, match[1]) for number, line in lines if (match := re.search(r" // (\w+)$", line))}
    origins = [error["origin"] for error in result.json["errors"]]
    assert {(line_in("origins.c", origin["stack"]), origin["kind"]) for origin in origins} == expected


@pytest.mark.parametrize("extension", ["sse", "avx2", pytest.param("avx512", marks=pytest.mark.slow)])
def test_each_rule_agrees_with_the_processor(heap, compile_program, extension):
    needed = {"sse": {"bmi2", "movbe"}, "avx2": {"avx2", "fma"}, "avx512": {"avx512bw", "avx512dq", "avx512vl"}}[extension]
    if not needed <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"this processor lacks one of {sorted(needed)}")
    if not Path("/usr/include/valgrind/memcheck.h").exists():
        pytest.skip("Valgrind's headers are not installed")
    result = heap(compile_program(PROGRAMS / "rules.c"), extension, options=["--uninitialised"])
    rows = {"sse": r"INTEGER|SSE|RULE\(16", "avx2": "AVX2", "avx512": r"AVX512|RULE\(64"}[extension]
    count = len(re.findall(f"^({rows})", (PROGRAMS / "rules.inc").read_text(), re.M))
    assert (result.stdout, result.json["errors"]) == (f"{count} checked\n", [])


def test_origins_and_memchecks_words(stand_in, compile_program, root):
    program = compile_program("examples/unset.c", "-O0")
    lines = (root / "examples" / "unset.c").read_text().splitlines()
    used, allocated = (next(i for i, line in enumerate(lines, 1) if word in line) for word in ("if (", "malloc("))
    log = stand_in("-q", "--error-exitcode=9", "--track-origins=yes", program, status=9).stderr
    assert re.search(rf"depends on uninitialised value\(s\)\n.*main \(unset.c:{used}\)\n"
                     rf".*created by a heap allocation\n.*malloc.*\n.*layout_new \(unset.c:{allocated}\)", log)  # fmt: skip
    assert stand_in("-q", "--error-exitcode=9", "--undef-value-errors=no", program).stderr == ""


STALE_POINTER = """#include <stdlib.h>
#include <valgrind/memcheck.h>
void *kept;
int main(void) {
    kept = malloc(77);
    VALGRIND_MAKE_MEM_UNDEFINED(&kept, sizeof kept);
}
"""


@pytest.mark.needs("valgrind")
def test_an_undefined_word_is_no_pointer(heap, compile_program):
    result = heap(compile_program("stale.c", text=STALE_POINTER), options=["--uninitialised"])
    assert result.json["leaks"]["definite"] == dict(bytes=77, blocks=1)
