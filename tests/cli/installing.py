"""An installed copy of the build under test."""

import fcntl
import os
import platform
import re
import shutil
import subprocess

import pytest


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def build_folder(misscope_path):
    if not (shutil.which("cmake") and (misscope_path.parent / "cmake_install.cmake").exists()):
        pytest.skip("MISSCOPE is not in a build folder of CMake's")
    return misscope_path.parent


def install(misscope_path, prefix, cwd=None, **variables):
    build = build_folder(misscope_path)
    # As a component, so that install_manifest.txt goes on listing what the developer installed.
    command = ["cmake", "--install", build, "--component", "Unspecified", "--prefix", prefix]
    output_of(*command, cwd=cwd, env={**os.environ, **variables})


@pytest.fixture(scope="module")
def prefix(misscope_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(misscope_path, folder)
    return folder


@pytest.fixture(scope="session")
def portable_tarball(misscope, misscope_path):
    build = build_folder(misscope_path)
    if not shutil.which("dpkg-query"):
        pytest.skip("dpkg-query is not installed")
    # pytest's other workers may want it too, and two runs of ninja cannot share a folder.
    with open(build / "portable.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        output_of("cmake", "--build", build, "--target", "portable")
    return build / f"misscope-{misscope('--version').stdout.split()[1]}-linux-{platform.machine()}.tar.xz"


def listed_commands(misscope):
    table = misscope("help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in table.splitlines()]
    assert {"stat", "history"} <= set(commands)
    return commands


def options_in_help(text):
    """Each long option's description."""
    return dict(re.findall(r"^  (?:-\w, )?(--[\w-]+)\S* +(\S.*)$", text, re.MULTILINE))
