"""tune: the search space, the commands, and what is refused before a search starts."""

import json
import shlex
import sys

import pytest
from fuzzing import fuzz
from tune_projects import SCRIPT_COMMANDS, Project, flags, project  # noqa: F401

CLEAN = "-O{2,3}\n-DN={1..3}\n-fschedule-insns -fsched-pressure\n"
KNOBS = {
    "-f{,no-}inline": [["-finline"], ["-fno-inline"]],
    "{-DA, -DB -DC}": [["-DA"], ["-DB", "-DC"]],
    "--param x={-2..4..3}": [["--param", f"x={n}"] for n in (-2, 1, 4)],
    "-DN={3..50..x4}": [["-DN=3"], ["-DN=12"], ["-DN=48"]],
    '-DTEXT="a -b {c,d} # e"': [['-DTEXT="a -b {c,d} # e"']],
    "-DLIST=\\{1,2\\}": [["-DLIST={1,2}"]],
    "-I/my files/a\\ -\\ b": [["-I/my files/a - b"]],
}
BAD_SPACES = [
    ("", "it has no flags"),
    ("My flags\n-O2\n", "line 1: 'My flags' is no flag"),
    ("-O2\n\u2013O3\n", "line 2: '\u2013O3' has a typographic dash"),
    ("-DN={9..1}\n", "no rising range"),
    ("-DN={0.1..0.9}\n", "no rising range of whole numbers"),
    ("-DN={1..9..0}\n", "no rising range"),
    ("-DN={1-9}\n", "neither a choice"),
    ("-DN={1,2\n", "one pair of braces"),
    ("-DN={1,2}{3,4}\n", "one pair of braces"),
    ("-DN={1..999999999999}\n", "100000 values in all"),
    ("".join(f"-D{n}\n" for n in range(2001)), "line 2001: a search may have 2000 flags"),
]


def values(project, *words):
    return [knob["values"] for knob in project.json("space", *words)["space"]]


def test_switches_choices_and_ranges(project):
    project.write("space", "\n".join(KNOBS))
    assert values(project, *flags(*KNOBS)) == values(project, "--space=space") == list(KNOBS.values())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(project, encoding):
    text = "# levels\r\n\r\n  -O{ 2, 3 }\t# why\r\n-DN={1 .. 3} \r\n-fschedule-insns  -fsched-pressure"
    (project.folder / "space").write_bytes(text.encode(encoding))
    assert values(project, "--space=space") == values(project, *flags(*CLEAN.splitlines()))


def test_mistakes_in_a_file_name_their_line(project):
    for text, message in BAD_SPACES:
        project.write("space", text)
        assert message in project.run("space", "--space=space", status=2).stderr
    assert "absent: cannot read it" in project.run("space", "--space=absent", status=2).stderr


@pytest.mark.needs("gcc")
def test_gcc_is_asked_and_meaning_is_kept(project):
    def words(*options):
        space = values(project, "--build", "make CC=gcc CFLAGS={flags}", *options)
        return {word for knob in space for value in knob for word in value}

    safe, unsafe = words("--base=-O2"), words("--base=-O2", "--unsafe")
    assert {"-O3", "-fno-gcse", "-fipa-pta"} <= safe and "-fgcse" in words("--base=-O1")
    changes_meaning = {"-ffast-math", "-fassociative-math", "-ffinite-math-only", "-fwrapv"}
    changes_meaning |= {"-fallow-store-data-races", "-fno-signed-zeros", "-fsingle-precision-constant"}
    assert changes_meaning <= unsafe - safe
    assert not {"-fpack-struct", "-fshort-enums", "-fshort-wchar"} & unsafe


@pytest.mark.needs("clang")
def test_clang_has_a_kept_list(project):
    space = values(project, "--build", "clang {flags} a.c")
    assert [["-fno-slp-vectorize"]] in space and [["-ffast-math"]] not in space


def test_what_is_refused_before_the_search(project):
    build, rest = SCRIPT_COMMANDS[:2], [*SCRIPT_COMMANDS[2:], "--flag=-save9"]
    for words, messages in [
        (["--build", "sh cc.sh {out}"], ["--build has no {flags}", "write it as in"]),
        (["--build", "sh cc.sh a {flags}"], ["--build has no {out}", "cp app {out}"]),
        (["--build", "sh 'cc.sh {out} {flags}"], ["cannot read --build"]),
        (["--build", "sh cc.sh {out} {flags} &&"], ["a command on each side"]),
        (["--build", "cd a && cc {out} {flags}"], ["has 'cd'", "sh -c"]),
        (["--build", "true {out} {flags}"], ["left nothing at {out}"]),
        (["--build", "no-such-cc {out} {flags}"], ["the base does not build", "no-such-cc"]),
        (["--build", "sh *.sh {out} {flags}"], ["no shell expands"]),
        ([*build, "--base=-unbuildable"], ["the base does not build", "correct --build or --base", "no such flag"]),
        ([*build, "--base=-fail"], ["the base does not run", "status 3"]),
        ([*build, "--base=-random"], ["differs between two runs of the base", "--ignore REGEX"]),
        ([*build, "--held-out", "sh -c 'echo $$' {out}"], ["the output of --held-out differs"]),
        ([*build, "--run", "./app"], ["--run has no {out}"]),
        ([*build, "--run", "{out} < input"], ["no shell runs it", "sh -c"]),
        ([*build, "--ignore=("], ["--ignore"]),
        ([*build, "--metric=speed"], ["--metric takes"]),
        ([*build, "--budget=soon"], ["--budget", "such as 90s"]),
        ([*build, "--trials=0"], ["--trials"]),
        ([*build, "--runs=1"], ["--runs"]),
        ([*build, "-j0"], ["-j needs"]),
        ([*build, "--html=page"], ["ablate"]),
        ([*build, "stray"], ["put quotes around"]),
        ([*build, "--compiler=false"], ["does not answer as gcc or clang"]),
        ([], ["needs both commands"]),
    ]:
        process = project.run(*rest, *words, status=2)
        assert all(message in process.stderr for message in messages), process.stderr
        assert process.stdout == "" and not any("-save9" in each for each in project.take_builds())
        assert not (project.folder / ".misscope-tune").exists()


def test_ignored_lines_may_differ(project):
    found = project.json(*SCRIPT_COMMANDS, "--base=-random", "--ignore=^took", *flags("-wrong", "-save100"))
    assert found["flags"] == ["-save100"] and [each["flags"] for each in found["rejected"]] == [["-wrong"]]


AWKWARD = ['-DA="two  words"', "-DB='x'", "-DC=;touch ran;", "-DD=`touch ran`", "-DE=*", '-DF="{out}"']
DOLLAR = "-DG=$(touch ran)"
SPY = """import json, shutil, sys
print(json.dumps(sys.argv[2:]), file=open("log", "a"))
shutil.copy("/bin/true", sys.argv[1])
"""


@pytest.mark.parametrize(
    "build, awkward",
    [
        ("{spy} {out} {flags}", [*AWKWARD, DOLLAR]),
        ('sh -c "{spy} {out} {flags}"', AWKWARD),
        pytest.param("make OUT={out} CFLAGS={flags}", AWKWARD, marks=pytest.mark.needs("make")),
    ],
)
def test_flags_and_paths_arrive_intact(misscope, tmp_path, build, awkward):
    project = Project(misscope, tmp_path / "it's \"my\" $(touch ran) folder")
    project.folder.mkdir()
    project.write("spy.py", SPY)
    spy = f"{sys.executable} -S spy.py"
    project.write("Makefile", f"all:\n\t{spy} $(OUT) $(CFLAGS)\n")
    words = ["--build", build.replace("{spy}", spy), *SCRIPT_COMMANDS[2:], "--base", shlex.join(awkward)]
    project.run(*words, "--flag", " ".join(awkward))
    assert [json.loads(line) for line in project.take_builds()] == [awkward, awkward * 2]
    assert not list(tmp_path.rglob("ran"))


def test_a_flag_that_make_would_run_is_refused(project):
    words = ["--build", "make OUT={out} CFLAGS={flags}", "--run", "{out}", "-e", "time", "--flag", DOLLAR]
    assert "make {flags} a word of its own" in project.run(*words, status=2).stderr


@pytest.mark.slow
@pytest.mark.needs("gcc", "make", "cmake")
@pytest.mark.parametrize(
    "build, run",
    [
        ("make -B switches CFLAGS={flags} && cp switches {out}", "{out} 9"),
        ("CFLAGS={flags} cmake -S . -B {out} && cmake --build {out}", "{out}/switches 9"),
    ],
)
def test_make_and_cmake(project, build, run):
    lists = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(switches switches.c)\n"
    project.write("CMakeLists.txt", lists)
    words = ["--build", build, "--run", run, "-e", "code-size", "-r0", "-j2", "--base=-DS3"]
    found = project.json(*words, *flags("-DS5", "-DS7"))
    assert found["flags"] == ["-DS7"] and [each["flags"] for each in found["rejected"]] == [["-DS5"]]


@pytest.mark.slow
@pytest.mark.needs("clang", "pkg-config")
def test_fuzz(root, tmp_path):
    seeds = [CLEAN, *KNOBS, *(text for text, _ in BAD_SPACES[:-2])]
    fuzz(root, tmp_path, "flag_space", [seed.encode() for seed in seeds], ["src/tune/flag_space*.c"])
