"""The portable tarball needs nothing but the kernel. test_install.py follows the tutorial with it."""

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from installing import listed_commands, output_of, portable_tarball  # noqa: F401
from repositories import repository  # noqa: F401
from test_debug_files import Build, server  # noqa: F401
from tmux_terminal import terminal  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.simulator]

STRANGER = 54321  # a user whom no list names
# The loop runs 2 instructions a round. Every build of it leaks one block.
PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void größe(long rounds) { __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds)); }
__attribute__((noinline)) void lose(void) { void *volatile block = malloc(1234); block = NULL; (void)block; }
int main(int argc, char **argv, char **environment) {
    lose();
    größe(atol(argv[1]));
    while (argc > 2 && *environment) puts(*environment++);
}
"""


@pytest.fixture(scope="module")
def tree(portable_tarball, tmp_path_factory):
    """The tarball, unpacked under a name that would split a list of folders."""
    folder = tmp_path_factory.mktemp("portable") / "my tools: größe"
    folder.mkdir()
    output_of("tar", "-xf", portable_tarball, "--strip-components=1", "-C", folder)
    return folder


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("program.c", "-static", text=PROGRAM)


class EmptyRoot:
    """It has the tarball, a static program, the kernel's file systems and a folder to work in. There is no
    /etc, /lib or /usr, and the user has no environment. `words` starts misscope there."""

    def __init__(self, tree, program, work):
        self.work = work
        self.sandbox = ["bwrap", "--unshare-user", "--unshare-net", "--uid", STRANGER, "--gid", STRANGER, "--clearenv"]
        self.sandbox += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys", "--tmpfs", "/tmp"]
        self.sandbox += ["--ro-bind", tree, f"/{tree.name}", "--bind", work, "/work", "--chdir", "/work"]
        self.misscope = f"/{tree.name}/bin/misscope"
        shutil.copy(program, work / "program")

    def words(self, *arguments, suffix="", **variables):
        settings = [word for name, value in variables.items() for word in ("--setenv", name, value)]
        return list(map(str, [*self.sandbox, *settings, self.misscope + suffix, *arguments]))

    def run(self, *arguments, status=0, **variables):
        result = subprocess.run(self.words(*arguments, **variables), stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert result.returncode == status and "GLib" not in result.stderr, result.stdout + result.stderr
        return result.stdout + result.stderr

    def instructions(self, *command):
        self.run("stat", "--source", "simulated", "--json", "-o", "stat.json", "--", *command)
        return json.loads((self.work / "stat.json").read_text())["events"]["instructions"]["value"]


@pytest.fixture
def empty(tree, program, repository):
    if not shutil.which("bwrap") or subprocess.run("bwrap --unshare-user --ro-bind / / --proc /proc true".split()).returncode:
        pytest.skip("bwrap is not installed, or user namespaces are not allowed here")
    return EmptyRoot(tree, program, repository.folder)


def test_it_holds_one_folder_and_nothing_of_its_maker(portable_tarball, tree, root):
    with tarfile.open(portable_tarball) as archive:
        members = archive.getmembers()
    assert {member.name.split("/")[0] for member in members} == {portable_tarball.name.removesuffix(".tar.xz")}
    assert len({(member.uid, member.gid, member.uname, member.mtime) for member in members}) == 1
    assert {member.mode for member in members if not member.issym()} == {0o644, 0o755}
    assert [file for file in tree.rglob("*") if file.is_file() and bytes(root / "src") in file.read_bytes()] == []


def test_it_has_the_licence_of_each_library(tree, root):
    folder = tree / "share/doc/misscope/licences"
    rows = [line.split() for line in (folder / "packages.txt").read_text().splitlines()]
    libraries = re.findall(r"\S+-dev\b", "".join(re.findall(r"(?m)^build .*\n", (root / "scripts/packages.txt").read_text())))
    sources = output_of("dpkg-query", "-Wf", "${source:Package}\n", *libraries).split()
    assert {row[2] for row in rows} >= {*sources, "pcre2"}
    for package, *_ in rows:
        for common in re.findall(r"common-licenses/([\w.-]*\w)", (folder / f"{package}.copyright").read_text()):
            assert (folder / common).exists() or not Path("/usr/share/common-licenses", common).exists()
    assert "Version 3" in (folder / "LGPL-3").read_text() and "make portable" in (folder / "README").read_text()


def test_every_command_works_in_an_empty_root(empty, misscope, repository, compile_program):
    (empty.work / "old.csv").write_text("commit,date,benchmark,metric,value\na1,2024-03-02,größe,time,5\n", "utf-16")
    assert empty.instructions("./program", 2_000_000) - empty.instructions("./program", 1_000_000) == pytest.approx(2e6, abs=100)
    simulated = ["--source", "simulated"]
    steps = [
        (["record", *simulated, "-g", "./program", 100_000], "misscope.prof"),
        (["report"], "größe"),
        (["annotate", "größe"], "dec "),
        (["diff", "misscope.prof", "misscope.prof"], "cycles"),
        (["export", "--format", "folded"], "main;größe"),
        (["explain", "./program", 100_000], "Source:  simulated"),
        (["history", "import", "old.csv"], "1 "),
        (["history", "show"], "größe"),
        (["list"], "L1-dcache-load-misses"),
        (["models"], "generic"),
        (["probe", "tlb", 2, "--seconds", 0.01], "Strides: 8192 increments"),
        (["selftest", *simulated], "instructions"),
    ]
    for arguments, expected in steps:
        assert expected in empty.run(*arguments), arguments
    empty.run("report", "--html", "report.html")
    assert "<html" in (empty.work / "report.html").read_text()
    assert "1,234 bytes" in empty.run("heap", "./program", 1, status=1)
    empty.run("--tool=callgrind", "--callgrind-out-file=calls", "./program", 1, suffix="-valgrind")
    assert "größe" in (empty.work / "calls").read_text()
    top = ["top", "--stdio", "--iterations", 1, "--delay", 0.1, "-e", "cpu-clock:u", "--", "./program", 10**9]
    if misscope(*top, cwd=empty.work).returncode == 0:  # or else the kernel allows no sampling
        assert "größe" in empty.run(*top)

    # The other commands run the user's shell, git and build.
    tool = compile_program("tests/cli/programs/borrowed_tool.c", "-static")
    empty.sandbox += ["--ro-bind", "/usr", "/borrowed"]
    empty.sandbox += [word for name in ("sh", "git", "cp", "true") for word in ("--ro-bind", tool, f"/bin/{name}")]
    common = "metrics = instructions"
    (empty.work / "misscope.ini").write_text(f"[suite]\nbuild = true\n{common}\n[benchmark a]\nrun = . ./job\n")
    commits = [repository.commit(files={"job": f"exec /work/program {rounds}"}) for rounds in (1, 1_000_000)]
    jobs = [
        (["bench"], 0, "instructions"),
        (["compare", "HEAD^"], 1, "größe"),
        (["bisect", "HEAD^", "HEAD"], 0, commits[1][:7]),
        (["tune", "--build", "sh -c 'cp /work/program $0' {out} {flags}", "--run", "{out} 1000", "--flag=-O3", "-r0"], 0, "Nothing beats"),
    ]
    for arguments, status, expected in jobs:
        assert expected in empty.run(*arguments, status=status, PATH="/bin"), arguments
    tried = {arguments[0] for arguments, *_ in steps + jobs} | {"stat", "heap", "top"}
    assert tried == set(listed_commands(misscope))


@pytest.mark.needs("tmux")
@pytest.mark.parametrize("locale, name", [("de_DE.UTF-8", "größe"), ("de_DE.ISO-8859-1", "gr??e")])
def test_the_browser_needs_no_locale_or_terminfo(empty, terminal, locale, name):
    empty.run("record", "--source", "simulated", "./program", 100_000)
    terminal.start(*empty.words("report", TERM="tmux-256color", LANG=locale))
    terminal.expect(name, without=["ended with"])
    assert terminal.show("#{alternate_on}") == "1"
    terminal.press("q")
    terminal.expect("ended with 0, modes same")


@pytest.mark.needs("musl-gcc")
@pytest.mark.parametrize("linking", [[], ["-static"]], ids=["dynamic", "static"])
def test_a_program_on_musl_in_a_root_with_only_musl(empty, linking):
    output_of("musl-gcc", "-O1", "-g", *linking, "-xc", "-", "-o", empty.work / "on-musl", input=PROGRAM)
    empty.sandbox += ["--ro-bind", "/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-x86_64.so.1"]
    assert empty.instructions("./on-musl", 2_000_000) - empty.instructions("./on-musl", 1_000_000) == pytest.approx(2e6, abs=100)
    empty.run("record", "--source", "simulated", "./on-musl", 100_000)
    assert json.loads(empty.run("report", "--json"))["rows"][0]["symbol"] == "größe"
    assert "1,234 bytes" in empty.run("heap", "./on-musl", 1, status=1)


@pytest.mark.needs("musl-gcc", "readelf")
def test_a_jvm_on_musl_or_an_old_glibc_can_load_the_agent(tree, tmp_path):
    agent = tree / "libexec/misscope/libmisscope-jvm.so"
    source = '#include <dlfcn.h>\nint main(int n, char **words) { return !dlsym(dlopen(words[1], RTLD_NOW), "Agent_OnLoad"); }'
    output_of("musl-gcc", "-xc", "-", "-o", tmp_path / "load", input=source)
    output_of(tmp_path / "load", agent)
    versions = re.findall(r"GLIBC_2\.(\d+)", output_of("readelf", "--version-info", agent))
    assert max(map(int, versions)) <= 17  # CentOS 7's


@pytest.mark.needs("strace")
def test_it_loads_nothing_of_the_systems_and_passes_the_environment_on_as_it_is(tree, program, tmp_path):
    environment = {"LANG": "C.UTF-8", "LOCPATH": "/the/users", "CHARSET": "KOI8-R"}
    watch = ["strace", "-o", tmp_path / "calls", "-e", "trace=open,openat", tree / "bin/misscope"]
    for arguments in ["help", "stat"], ["record", "--source", "simulated", "-o", tmp_path / "profile", program, 1, "print"]:
        printed = output_of(*watch, *arguments, env=environment, errors="replace")
        assert not re.search(r'\.so[.\d]*"|/lib/locale', (tmp_path / "calls").read_text())
    assert printed.splitlines() == [f"{name}={value}" for name, value in environment.items()]


def test_it_counts_what_the_ordinary_build_counts(tree, misscope_path, program, tmp_path):
    def counts(executable):
        output_of(executable, "stat", "--source", "simulated", "--json", "-o", tmp_path / "stat.json", program, 100_000)
        return {name: event["value"] for name, event in json.loads((tmp_path / "stat.json").read_text())["events"].items()}

    assert counts(tree / "bin/misscope") == counts(misscope_path)


@pytest.mark.needs("git")
def test_its_own_memory_does_not_hide_a_small_programs_peak(tree, program, repository):
    repository.misscope_path = tree / "bin/misscope"
    repository.suite(f"[benchmark a]\nrun = {program} 1", "true", "metrics = peak-memory\nrepeats = 2")
    repository.commit()
    repository.run("bench")
    assert repository.stored("value")[0][0] < 1.5 * 2**20  # the program's whole file has under 1 MiB


@pytest.mark.needs("debuginfod-find", "objcopy")
def test_debug_files_are_downloaded_by_debuginfods_command(tree, root, server, tmp_path):
    built = Build(root, tmp_path / "built")
    built.move_debug_information(server.folder / "buildid" / built.build_id / "debuginfo")

    def report(**variables):
        options = dict(cwd=tmp_path, env={**os.environ, **server.env, **variables})
        output_of(tree / "bin/misscope", "record", "-e", "instructions", built.program, **options)
        return json.loads(output_of(tree / "bin/misscope", "report", "--json", **options))

    without = report(PATH=tmp_path)
    assert without["rows"][0]["symbol"].startswith("parts+0x") and "install debuginfod-find" in without["warnings"][0]
    named = report()
    assert not named["rows"][0]["symbol"].startswith("parts+0x") and named["warnings"] == []
    assert f"/buildid/{built.build_id}/debuginfo" in server.asked
