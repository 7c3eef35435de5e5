"""Valgrind's suppression files, as people write them and as Memcheck does."""

import re
from pathlib import Path

import pytest
from fuzzing import fuzz
from memcheck import case, heap, leaks, memcheck_leaks, memcheck_text  # noqa: F401

pytestmark = pytest.mark.simulator

USUAL = """# Known leaks
{
   the tree
   Memcheck:Leak
   match-leak-kinds: definite,indirect
   fun:calloc
   ...
   fun:tree
}
{
   for another tool
   Helgrind:Race
   anything at all
}
{
   not sought here
   drd,Memcheck:Param
   write(buf)
   obj:*/libc.so*
   src:write.c:26
}
"""


def entry(*lines):
    return "\n".join(["{", "name", *lines, "}", ""])


@pytest.fixture
def suppressing(tmp_path):
    def options(text):
        path = tmp_path / "some.supp"
        path.write_bytes(text.encode())
        return [f"--suppressions={path}"]

    return options


# In `tree`, 16 bytes are definitely lost from calloc < block (inlined) < tree < main.
LEAK_PATTERNS = {
    "fun:calloc fun:block fun:tree fun:main": True,
    "fun:c?l*c ... fun:ma*": True,
    "... fun:tree": True,
    "fun:calloc ... ... fun:block": True,
    "obj:*vgpreload_memcheck* obj:*/leaks": True,
    "fun:* src:leaks.c": True,
    "fun:calloc src:leaks.c:1": False,
    "fun:malloc": False,
    "fun:tree": False,
    "fun:calloc fun:main": False,
    "... fun:tre": False,
    "... fun:main fun:tree": False,
    "match-leak-kinds:possible,reachable fun:calloc": False,
}


@pytest.mark.parametrize("patterns", LEAK_PATTERNS)
def test_patterns(heap, case, suppressing, patterns):
    result = heap(*case("leaks.c:tree"), options=suppressing(entry("Memcheck:Leak", *patterns.split())))
    assert result.returncode == (not LEAK_PATTERNS[patterns])
    assert result.json["suppressed"]["leaks"]["bytes"] == (16 + 144 if LEAK_PATTERNS[patterns] else 0)


@pytest.mark.slow
@pytest.mark.needs("valgrind")
@pytest.mark.parametrize("patterns", [*LEAK_PATTERNS, "match-leak-kinds:definite fun:calloc"])
def test_patterns_fit_as_in_memcheck(heap, case, suppressing, patterns):
    options = suppressing(entry("Memcheck:Leak", *patterns.split()))
    theirs = memcheck_leaks(*case("leaks.c:tree"), options=[*options, "--read-inline-info=yes"])
    assert leaks(heap(*case("leaks.c:tree"), options=options)) == theirs


def test_errors_are_suppressed_by_kind_and_size(heap, case, suppressing):
    def left(title, kind):
        document = heap(*case(title), options=suppressing(entry(kind, "...", "fun:main"))).json
        return len(document["errors"]), document["suppressed"]["errors"]

    assert left("errors.c:repeated", "Memcheck:Addr1") == (0, 1000)
    assert left("errors.c:repeated", "Memcheck:Addr4") == left("errors.c:repeated", "Memcheck:Free") == (1, 0)
    assert left("errors.c:bad_frees", "Memcheck:Free") == (0, 6)
    assert left("errors.c:kernel", "Memcheck:Param\nread(buf)") == (0, 2)


@pytest.mark.slow
@pytest.mark.needs("valgrind")
@pytest.mark.parametrize(
    "title",
    ["leaks.c:relatives", "leaks.c:running_threads", "objects.cc:every_form", "objects.cc:mismatches"]
    + ["errors.c:bounds", "errors.c:routines", "errors.c:kernel"],
)
def test_what_memcheck_generates_suppresses_everything(heap, case, suppressing, title):
    options = ["--gen-suppressions=all", "--show-leak-kinds=all", "--read-inline-info=yes"]
    generated = "".join(re.findall(r"^\{\n.*?^\}\n", memcheck_text(*case(title), options=options), re.M | re.S))
    result = heap(*case(title), options=suppressing(generated))
    assert generated and (result.json["errors"], leaks(result), result.returncode) == ([], {}, 0)


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + USUAL.replace("\n", "\r\n"), USUAL.replace("\n", " \t\n\n").replace("Leak", "leak").rstrip()],
    ids=["windows", "untidy"],
)
def test_files_as_they_are_saved(heap, case, suppressing, text):
    assert leaks(heap(*case("leaks.c:tree"), options=suppressing(text))) == {}


def test_below_main_is_found_in_a_stripped_program(misscope, compile_program, suppressing):
    text = "#include <stdlib.h>\nint main(void) { volatile char *volatile block = malloc(1); block[1]; free((void *)block); }"
    program = compile_program("overrun.c", "-s", text=text)
    entry = "{\nname\nMemcheck:Addr1\nobj:*/overrun\nfun:(below main)\n}\n"
    assert [misscope("heap", *options, program).returncode for options in ([], suppressing(entry))] == [1, 0]


def test_valgrinds_own_file(misscope):
    path = Path("/usr/libexec/valgrind/default.supp")
    if not path.exists():
        pytest.skip(f"{path} is absent")
    assert misscope("heap", "--suppressions", path, "true").returncode == 0


@pytest.mark.parametrize(
    "text, line, words",
    [
        ("\n\nfun:malloc\n", 3, "expected {"),
        ("#\n{\nname\nMemcheck:Leak\nfun:malloc\n", 2, "the file ends"),
        ("{\nMemcheck:Leak\nfun:malloc\n}\n", 3, "name on one line"),
        (entry("Memcheck:Leek", "fun:f"), 3, "a kind of error"),
        (entry("Memcheck:Leak", "match-leak-kinds: lost", "fun:f"), 4, "definite,indirect"),
        (entry("Memcheck:Leak", "fun:f", "malloc"), 5, "fun:NAME"),
        (entry("Memcheck:Leak", "..."), 5, "other than ..."),
        ("{\nname\nMemcheck:Free\nfun:f\n" + entry("Memcheck:Free", "fun:f"), 5, "or }"),
        (entry("Memcheck:Free", *["fun:f"] * 501), 504, "at most 500"),
        ("{\0\n\0", 1, "UTF-16"),
    ],
    ids=range(10),
)
def test_a_malformed_file_is_refused_with_its_line(misscope, suppressing, text, line, words):
    result = misscope("heap", *suppressing(text), "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"some.supp:{line}: " in result.stderr and words in result.stderr


@pytest.mark.parametrize("path, words", [("/no/such/file", "No such file"), ("/", "directory"), ("/dev/zero", "64 MiB")])
def test_a_file_that_cannot_be_read(misscope, path, words):
    result = misscope("heap", "--suppressions", path, "true")
    assert result.returncode == 2 and words in result.stderr


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_fuzz(root, tmp_path):
    fuzz(root, tmp_path, "suppressions", [USUAL.encode(), entry("Memcheck:Addr16", "fun:m*a?l*@V", "obj:???").encode()])
