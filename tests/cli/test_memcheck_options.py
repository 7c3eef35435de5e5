"""Memcheck's options. The values follow from options.c, and the slow tests hold them equal to those of
the real Memcheck."""

import re
import socket
import xml.etree.ElementTree as ElementTree

import pytest
from memcheck import PROGRAMS, case  # noqa: F401
from standing_in import Run, stand_in, stand_in_path  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("valgrind")]  # for its headers

ALL_LEAKS = ["--leak-check=full", "--show-leak-kinds=all", "--errors-for-leak-kinds=all"]


@pytest.fixture(params=["ours", pytest.param("memcheck", marks=pytest.mark.slow)])
def either(request, stand_in_path, tmp_path):
    """Runs misscope-valgrind, or in a slow test the real Memcheck."""
    tool = stand_in_path if request.param == "ours" else "valgrind"
    return lambda *words, **options: Run([tool, "-q", *words], tmp_path, **options)


@pytest.fixture
def scene(case):
    return lambda name: case(f"options.c:{name}", "-O0")


def titles(log):
    return re.findall(r"^==\d+== (\S.*)$", log, re.M)


@pytest.mark.parametrize(
    "name, options, status, output",
    [
        ("partial_load", "", 0, ""),
        ("partial_load", "--partial-loads-ok=no", 9, ""),
        ("fills", "--malloc-fill=0xAB --free-fill=cd --alignment=256", 0, "ab 1 cd\n"),
        ("late_use", "--freelist-vol=40000000", 9, ""),
        ("interior", "--leak-check=full", 0, ""),
        ("interior", "--leak-check=full --leak-check-heuristics=stdstring,length64", 9, ""),
        ("marked_page", "--ignore-ranges=0x30000000-0x3000000f", 0, ""),
        ("marked_page", "--ignore-ranges=0x30000009-0x3000000f", 9, ""),
        ("mixed", "--exit-on-first-error=yes", 9, ""),
        ("mixed", "--tool=none --run-libc-freeres=no", -6, ""),
        ("deep", "--main-stacksize=32000000 --max-stackframe=16000000", 0, ""),
    ],
)
def test_verdicts(either, scene, name, options, status, output):
    run = either("--error-exitcode=9", *options.split(), *scene(f"{name}"))
    assert (run.status, run.stdout) == (status, output), run.stderr


def test_a_red_zone_takes_in_a_far_overrun(either, scene):
    run = either("-s", "--redzone-size=256", *scene("far_overrun"))
    assert "ERROR SUMMARY: 128 errors from 1 contexts" in run.stderr


def test_realloc_to_nothing(stand_in, scene):
    options = ["--show-realloc-size-zero=yes", "--realloc-zero-bytes-frees=no"]
    run = stand_in("-q", *options, *scene("empty_realloc"))
    assert (titles(run.stderr), run.stdout) == (["realloc() with size 0"], "1\n")


def test_which_leaks_are_listed(either, scene):
    merged = either("--leak-check=full", "--leak-resolution=low", *scene("two_callers"))
    assert titles(merged.stderr) == ["3 bytes in 2 blocks are definitely lost in loss record 1 of 1"]
    options = ["--leak-check=full", "--leak-check-heuristics=none", "--show-possibly-lost=no", "--error-exitcode=9"]
    hidden = either(*options, *scene("interior"))
    assert (hidden.stderr, hidden.status) == ("", 9)


def test_an_allocator_that_is_left_out(either, compile_program):
    source = """#include <stdlib.h>
    static char room[1 << 16], *next = room;
    void *malloc(size_t size) { return (next += size + 16) - size; }
    void free(void *block) {}
    int main(void) { void *volatile block = malloc(16); free(block); free(block); }"""
    program = compile_program("own_malloc.c", "-O0", "-fno-builtin", text=source)
    for pattern, status in (("NONE", 9), ("nouserintercepts", 0)):
        assert either("--error-exitcode=9", f"--soname-synonyms=somalloc={pattern}", program).status == status


def test_overlaps(stand_in, scene):
    run = stand_in("-q", *scene("overlaps"))
    found = re.findall(r"overlap in (\w+)\((\w+), (\w+)(?:, (\d+))?\)", run.stderr)
    assert [(name, int(to, 16) - int(source, 16), count) for name, to, source, count in found] == [
        ("memcpy", -3, "4"), ("mempcpy", 3, "4"), ("strcpy", -3, ""), ("stpcpy", -1, ""), ("strncpy", 1, "2"),
        ("strncat", -1, "1"), ("wcscpy", -4, ""),
    ]  # fmt: skip


def test_descriptors(stand_in, scene):
    run = stand_in("-q", "--tool=none", "--track-fds=yes", "--error-exitcode=9", *scene("descriptors"), status=9)
    assert titles(run.stderr) == [
        "File descriptor 4: /dev/null is already closed",
        "File descriptor 4 was closed already",
        "File descriptor 92 was never created",
        "FILE DESCRIPTORS: 5 open (3 inherited) at exit.",
        "Open AF_UNIX socket 4: <unknown>",
        "Open file descriptor 3: /dev/null",
    ]
    assert stand_in("-q", "--track-fds=yes", "--error-exitcode=9", *scene("clean")).stderr == ""
    assert stand_in("-q", "--track-fds=all", *scene("clean")).stderr.count("<inherited from parent>") == 3


@pytest.mark.parametrize("tool", ["memcheck", "callgrind"])
def test_printf(either, scene, tool):
    run = either(f"--tool={tool}", *scene("prints"))
    first = "-3|   ab|7   |00ff|1099511627776|z|%|<&>"
    assert re.findall(r"^\*\*\d+\*\* (.*)", run.stderr, re.M) == [first, f"second line {len(first) + 7}", "here 0xABC"]
    assert tool != "memcheck" or re.search(r"by \w+: \w*prints \(options\.c:\d+\)", run.stderr)


def test_the_layout_of_the_log(either, scene):
    options = ["--time-stamp=yes", "--error-markers=<,>", "--fullpath-after=absent", "--fullpath-after=/programs/"]
    run = either(*options, "--read-inline-info=no", "--show-below-main=yes", *scene("marked_page"))
    lines = [re.fullmatch(r"==00:00:\d\d:\d\d\.\d{3} \d+== (.*)", line)[1] for line in run.stderr.splitlines()]
    assert (lines[0], lines[1], lines[-1]) == ("<", "Invalid write of size 1", ">")
    assert re.search(r"marked_page \(heap/options\.c:\d+\)$", lines[2]) and "__libc_start_main" in run.stderr


def generated(run):
    return "".join(re.findall(r"^{\n.*?^}\n", run.stderr, re.M | re.S))


def test_generated_suppressions_leave_nothing(stand_in, either, scene, tmp_path):
    """Those of either tool work in ours, and ours in either."""
    command = [*ALL_LEAKS, "--num-callers=3", "--gen-suppressions=all", *scene("mixed")]
    path = tmp_path / "generated.supp"
    for writer, reader in ((stand_in, either), (either, stand_in)):
        path.write_text(generated(writer(*command)))
        assert "Memcheck:Addr1\n   fun:poke\n" in path.read_text()
        run = reader("-q", "-s", f"--suppressions={path}", *command)
        assert "ERROR SUMMARY: 0 errors" in run.stderr, run.stderr
        assert re.search(rf"^--\d+-- used_suppression: +3 <insert_a_suppression_name_here> {path}:2$", run.stderr, re.M)


@pytest.mark.slow
def test_valgrind_takes_our_names_for_library_functions(stand_in, scene, tmp_path):
    """libstdc++ allocates in a constructor, which the loader's assembly calls."""
    command = [*ALL_LEAKS, "--run-libc-freeres=no", "--run-cxx-freeres=no", *scene("library_leaks")]
    environment = {"LD_PRELOAD": "libstdc++.so.6", "PATH": "/usr/bin"}
    text = generated(stand_in("--gen-suppressions=all", *command, env=environment))
    assert "fun:regexec" in text
    (tmp_path / "ours.supp").write_text(text)
    words = ["valgrind", "-q", f"--suppressions={tmp_path}/ours.supp", *command]
    assert Run(words, tmp_path, env=environment).stderr == ""


def test_uninitialised_values_are_written_and_suppressed(stand_in, either, scene, tmp_path):
    run = stand_in("--xml=yes", "--xml-fd=2", "--gen-suppressions=all", "--track-origins=yes", *scene("undefined"))
    root, errors = errors_in(run.stderr)
    assert {kind for kind, *_ in errors} == {"UninitCondition", "UninitValue", "SyscallParam"}
    assert root.findtext("error/auxwhat") == "Uninitialised value was created by a heap allocation"
    (tmp_path / "raw.supp").write_text("".join(each.text for each in root.iter("rawtext")))
    assert either(f"--suppressions={tmp_path}/raw.supp", *scene("undefined")).stderr == ""
    assert stand_in("-q", "--tool=none", *scene("undefined")).stderr == ""


def test_suppressions_on_request(stand_in, scene, tmp_path):
    (tmp_path / "answers").write_text("n\ny\nc\ny\n")
    with open(tmp_path / "answers") as answers:
        run = stand_in("--gen-suppressions=yes", *scene("overlaps"), stdin=answers)
    assert run.stderr.count("Print suppression ?") == 3 and generated(run).count("{") == 1 and "fun:mempcpy" in generated(run)


def errors_in(text):
    def place(error):
        return next((each.findtext("fn"), each.findtext("line")) for each in error.iter("frame") if each.findtext("file") == "options.c")

    root = ElementTree.fromstring(text)
    return root, [(each.findtext("kind"), *place(each)) for each in root.iter("error")]


def test_xml(either, scene):
    options = ["--xml=yes", "--xml-file=%q{NAME}.xml", "--gen-suppressions=all", "--xml-user-comment=<a>b</a>"]
    run = either(*options, *scene("mixed"), "<&]]>", env={"NAME": "n", "PATH": "/usr/bin"})
    root, errors = errors_in(run.files["n.xml"])
    assert run.stderr == ""
    assert list(dict.fromkeys(kind for kind, *_ in errors)) == [
        "InvalidWrite", "InvalidRead", "SyscallParam", "InvalidFree", "FishyValue", "Leak_DefinitelyLost",
    ]  # fmt: skip
    line = (PROGRAMS / "options.c").read_text().splitlines().index("    held[offset] = 1;") + 1
    assert errors[0] == ("InvalidWrite", "poke", str(line))
    order = " ".join(each.tag for each in root if each.tag != "suppression")
    head = "protocolversion protocoltool preamble pid ppid tool logfilequalifier usercomment args"
    assert re.fullmatch(head + " status( error)+ status( error)+ errorcounts( suppcounts)?", order)
    assert [root.findtext(path) for path in ("pid", "usercomment/a", "args/argv/arg[2]")] == [str(run.pid), "b", "<&]]>"]
    first = root.find("error")
    assert [each.tag for each in first] == "unique tid kind what stack auxwhat stack suppression".split()
    assert root.findtext(f"errorcounts/pair[unique='{first.findtext('unique')}']/count") == "3"
    assert [each.text for each in root.iter("leakedbytes")] == ["5", "7", "64"]


def test_xml_is_whole_whatever_the_processes_and_texts(stand_in, scene):
    command = [*scene("family"), b"\x01\xff\xef\xbf\xbf".decode(errors="surrogateescape")]
    shared = stand_in("--xml=yes", "--xml-fd=1", "--xml-user-comment=a < b", *command)
    root, errors = errors_in(shared.stdout)
    assert [each.findtext("tid") for each in root.iter("error") if each.findtext("kind") == "InvalidWrite"] == ["2", "1"]
    assert root.findtext("usercomment") == "a < b" and root[-1].tag == "suppcounts"
    apart = stand_in("--xml=yes", "--xml-file=%p.xml", *command)
    assert sorted(sum(kind == "InvalidWrite" for kind, *_ in errors_in(text)[1]) for text in apart.files.values()) == [0, 1, 1]


def test_xml_goes_to_a_listener(stand_in, scene):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        stand_in("--xml=yes", f"--xml-socket=127.0.0.1:{listener.getsockname()[1]}", *scene("prints"))
        with listener.accept()[0] as connection:
            root = ElementTree.fromstring(connection.makefile().read())
    assert root.findtext("clientmsg/text").endswith("<&>\nsecond") and root.find("clientmsg[3]/stack/frame") is not None


def test_children_are_skipped_by_their_arguments(stand_in):
    script = "/bin/true skipped; /bin/true followed; :"
    run = stand_in("--tool=none", "--trace-children=yes", "--trace-children-skip-by-arg=x,sk*", "sh", "-c", script)
    assert re.findall(r"Command: /bin/true (.*)", run.stderr) == ["followed"]
