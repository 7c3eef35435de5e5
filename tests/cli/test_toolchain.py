"""Stored results and the compilers and libraries that they rest on."""

import os
import subprocess

import pytest
from conftest import require_simulator
from pytest import approx
from repositories import SLOWDOWNS, repository  # noqa: F401

pytestmark = pytest.mark.needs("git", "gcc", "ldd")
INSTRUCTIONS = "metrics = instructions"


@pytest.fixture(autouse=True)
def simulator():
    require_simulator()


@pytest.fixture
def install_compiler(repository, tmp_path):
    """Puts a `cc` first in the PATH, which compiles with the given flag."""
    (tmp_path / "bin").mkdir()
    repository.environment["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{repository.environment['PATH']}"

    def install(version, flag):
        script = f'#!/bin/sh\n[ "$1" = --version ] && exec echo "cc {version}"\nexec gcc "$@" {flag}\n'
        (tmp_path / "bin/cc").write_text(script)
        (tmp_path / "bin/cc").chmod(0o755)

    return install


def reused(repository, *words):
    return [each["reused"] for each in repository.json("bench", *words)["results"]]


def test_a_new_compiler_is_marked_and_blamed_on_no_commit(repository, install_compiler):
    repository.suite("[benchmark a]\nrun = ./planted\n[benchmark b]\nrun = ./planted", "cc planted.c -o planted", INSTRUCTIONS)
    install_compiler(1, "-O2")
    first = repository.commit()
    assert reused(repository) == [False] * 2 and reused(repository) == [True] * 2
    install_compiler(2, "-O0")
    second = repository.commit()
    repository.run("bench")
    found = repository.json("history", "changes", "--check", "a")
    (marked,) = found["breaks"]
    assert found["changes"] == [] and marked["moved"] and marked["change"] > 0.1
    assert (marked["previous_commit"], marked["next_commit"], marked["reason"]) == (first, second, "cc: cc 1 → cc 2")
    assert f"Between {first[:10]} and {second[:10]}: cc: cc 1 → cc 2" in repository.run("history", "changes").stdout
    assert repository.json("history", "show")["means"][0]["change"] == approx(0, abs=1e-9)

    # Once both commits have run with the new compiler, nothing is left to mark.
    assert reused(repository, "--revisions", "HEAD") == [False, False, True, True]
    assert repository.json("history", "changes").items() >= dict(changes=[], breaks=[]).items()


@pytest.mark.slow
def test_a_commit_that_ran_with_both_compilers_keeps_its_own_change(repository, install_compiler):
    repository.suite(build="cc planted.c -o planted", common=INSTRUCTIONS)
    install_compiler(1, "-O2")
    repository.commit()
    slow = repository.commit(**SLOWDOWNS["checksum"])
    before, after = (each["value"] for each in repository.json("bench", "--revisions", "HEAD")["results"])
    install_compiler(1, "-O0")
    repository.run("bench")
    found = repository.json("history", "changes")
    (change,), (marked,) = found["changes"], found["breaks"]
    assert (change["commit"], change["before"], change["after"]) == (slow, before, after)
    assert (marked["previous_commit"], marked["before"], marked["reason"]) == (slow, after, "cc changed")


@pytest.mark.parametrize(
    "library, link, run",
    [
        ("libwork.so", "-Wl,-rpath,{folder} -L{folder} -lwork", "./main"),
        pytest.param("libwork.so", "-Wl,-rpath,{folder} -L{folder} -lwork", "$(printf ./ma%s in)", marks=pytest.mark.slow),
        pytest.param("libwork.a", "-L{folder} -lwork", "./main", marks=pytest.mark.slow),
    ],
    ids=["shared", "of a program that is not named", "static"],
)
def test_a_changed_library_is_not_reused(repository, tmp_path, library, link, run):
    def install(rounds):
        source = f"void work(void) {{ for (volatile int i = 0; i < {rounds}; i++); }}"
        shared = f"gcc -shared work.o -o {library}" if library.endswith(".so") else f"ar rc {library} work.o"
        subprocess.run(f"gcc -fPIC -xc -c - -o work.o && {shared}", shell=True, input=source.encode(), cwd=tmp_path, check=True)

    repository.suite(f"[benchmark main]\nrun = {run}", f"gcc main.c -o main {link.format(folder=tmp_path)}", INSTRUCTIONS)
    repository.commit(files={"main.c": "void work(void); int main(void) { work(); }"})
    install(10)
    assert reused(repository) == [False] and reused(repository) == [True]
    install(20)
    assert reused(repository) == [False]


def test_what_a_build_installs_is_its_commits_doing(repository, tmp_path):
    repository.suite(f"[benchmark main]\nrun = {tmp_path}/installed", f"gcc -O1 planted.c -o {tmp_path}/installed", INSTRUCTIONS)
    repository.commit()
    repository.run("bench")
    slow = repository.commit(**SLOWDOWNS["checksum"])
    repository.run("bench")
    found = repository.json("history", "changes")
    assert ([each["commit"] for each in found["changes"]], found["breaks"]) == ([slow], [])


def test_a_failure_under_an_old_model_does_not_last(repository):
    repository.suite(common="metrics = cycles")
    repository.commit(EXIT_STATUS=3)
    repository.run("bench", "--cpu-model", "zen3", status=1)
    repository.run("history", "changes", "--check", status=1)
    repository.commit(EXIT_STATUS=0)
    repository.run("bench")
    repository.run("history", "changes", "--check")
