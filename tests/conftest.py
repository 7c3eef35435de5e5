"""Fixtures and markers for every pytest file.

    @pytest.mark.simulator
    @pytest.mark.needs("xz")
    def test_example(misscope, stat, compile_program):
        program = compile_program("examples/tlb.c", "-O1")
        assert misscope("stat", "--", program, 4).returncode == 0
        assert stat(program, 4, options=["-e", "instructions"])["instructions"] > 8192
"""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from short_workloads import shorten
from suite import main_suite

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT_S = 300


def require_simulator():
    if platform.machine() != "x86_64":
        pytest.skip("no simulator on this architecture")


def require_programs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def pytest_addoption(parser):
    parser.addoption("--full-workloads", action="store_true", help="the benchmark's own, larger inputs")


def pytest_runtest_setup(item):
    if item.get_closest_marker("simulator"):
        require_simulator()
    for marker in item.iter_markers("needs"):
        require_programs(*marker.args)


@pytest.fixture(scope="session", autouse=True)
def private_configuration(tmp_path_factory):
    """Keeps the developer's saved CPU model and symbol servers, and this machine's counters, out of the tests."""
    os.environ.pop("DEBUGINFOD_URLS", None)
    # Newer versions of pytest load readline, which sets these. They would override a terminal's size.
    for name in "COLUMNS", "LINES":
        os.environ.pop(name, None)
        os.unsetenv(name)
    os.environ["MISSCOPE_PREFER"] = "simulated"
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def shared_data():
    """Other people's recordings. They are not ours to ship, so they are kept beside the checkout, and the
    tests that read them are extra: the same readers are tested everywhere on files that the tests make."""
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip("../shared/data is absent")
    return path


@pytest.fixture(scope="session")
def misscope_path():
    path = Path(os.environ.get("MISSCOPE", ROOT / "build" / "misscope")).resolve()
    assert path.is_file(), f"{path} is missing: run make, or set MISSCOPE"
    return path


@pytest.fixture(scope="session")
def misscope(misscope_path):
    """misscope(*arguments, **options of subprocess.run) gives a CompletedProcess, as text."""

    def run(*arguments, **options):
        defaults = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, timeout=TIMEOUT_S)
        if options.get("text", True):
            defaults.update(text=True, errors="replace")
        if "input" not in options:
            defaults.update(stdin=subprocess.DEVNULL)
        if options.pop("capture_output", None) is False:
            defaults.update(stdout=None, stderr=None)
        words = [word if isinstance(word, bytes) else str(word) for word in arguments]
        return subprocess.run([misscope_path, *words], **{**defaults, **options})

    return run


@pytest.fixture(scope="session")
def compile_program(tmp_path_factory):
    """compile_program(source, *flags) gives the path of an executable, built once a session.

    `source` is a C, C++ or assembly file, absolute or relative to the checkout. With `text=`, it is
    only a name for that text. Assembly is linked statically and without libc, unless `libc=True`.
    """
    folder = tmp_path_factory.mktemp("programs")

    def build(source, *flags, text=None, libc=False):
        key = hashlib.sha256(repr((str(source), flags, text, libc)).encode()).hexdigest()[:12]
        program = folder / key / Path(source).stem
        if program.exists():
            return program
        program.parent.mkdir(exist_ok=True)
        path = ROOT / source
        if text is not None:
            path = program.parent / source
            path.write_text(text)
        compiler = "g++" if path.suffix in (".cc", ".cpp") else "gcc"
        require_programs(compiler)
        bare = path.suffix in (".s", ".S") and not libc
        defaults = ["-nostdlib", "-static"] if bare else ["-O1", "-pthread"]
        command = [compiler, "-g", f"-I{ROOT}/include", *defaults, path, *flags, "-o", program]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return program

    return build


@pytest.fixture(scope="session")
def workloads(tmp_path_factory, pytestconfig):
    """The folder of the benchmark's inputs, and each program's command."""
    require_programs("gcc", "g++")
    folder = tmp_path_factory.mktemp("workloads")
    commands = {each.name: list(each.command) for each in main_suite(folder)}
    # From 1.5.4 it reads and writes on two more threads, in spite of --single-thread.
    if b"asyncio" in subprocess.run("zstd --help", shell=True, capture_output=True).stdout:
        commands["zstd"].append("--no-asyncio")
    if not pytestconfig.getoption("--full-workloads"):
        shorten(folder, commands)
    return folder, commands


@pytest.fixture
def workload(request, workloads):
    """One of them, by indirect parameter: its `name`, `command` and `folder`."""
    folder, commands = workloads
    command = commands[request.param]
    if "/" not in command[0]:
        require_programs(command[0])
    return SimpleNamespace(name=request.param, command=command, folder=folder)


class Stat:
    """One `misscope stat --json`: stat["event"] is a value, `json` the whole object, and
    `returncode`, `stdout` and `stderr` are the process's."""

    def __init__(self, document, process):
        self.json = document
        self.returncode = process.returncode
        self.stdout = process.stdout
        self.stderr = process.stderr

    def __getitem__(self, event):
        return self.json["events"][event]["value"]


@pytest.fixture(scope="session")
def stat(misscope):
    """stat(*program, options=[...], model="generic", status=0, **options of subprocess.run) gives a
    Stat. It checks the exit status, unless `status` is None."""
    require_simulator()

    def run(*program, options=(), model="generic", status=0, **run_options):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "stat.json"
            arguments = ["--json", "-o", output, "--cpu-model", model, *options, "--", *program]
            process = misscope("stat", *arguments, **run_options)
            assert output.exists(), process.stderr
            assert status is None or process.returncode == status, process.stderr
            return Stat(json.loads(output.read_text()), process)

    return run
