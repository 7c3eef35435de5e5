"""On real programs, misscope-valgrind reports no uninitialised value that Memcheck does not."""

import os
import re
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from short_workloads import SINGLE_THREADED

pytestmark = [pytest.mark.slow, pytest.mark.simulator, pytest.mark.needs("valgrind")]

REAL = Path(__file__).parents[1] / "guest" / "real"
# V8 searches its stack for pointers, and G1 predicts from an array that it has not filled.
NODE_COLLECTS = ["node", "--expose-gc", "-e", "gc()"]
COLLECTS_JAVA = "class Collects { static Object kept; public static void main(String[] a) { for (int i = 0; i < 1500; i++) kept = new byte[100000]; } }"


def place_of(error):
    """The kind, and the function or else the file. Generated code has neither."""
    frame = error.find("stack/frame")
    function = re.sub(r"\(.*|^\[.*|^0x.*", "", frame.findtext("fn", ""))
    file = Path(frame.findtext("obj", "")).name
    return error.findtext("kind"), file, function


def reports(tool, command, folder, logs):
    logs.mkdir()
    words = [tool, "-q", "--xml=yes", f"--xml-file={logs}/%p.xml", "--show-leak-kinds=none", "--error-limit=no",
             "--smc-check=all-non-file", "--fair-sched=yes", "--read-inline-info=no", *command]  # fmt: skip
    run = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, env={**os.environ, "PYTHONMALLOC": "malloc"})
    texts = (text for path in logs.iterdir() for text in re.findall(r"<error>.*?</error>", path.read_text(), re.S))
    return run.stdout, {place_of(ElementTree.fromstring(text)) for text in texts if "ninitialised" in text}


@pytest.fixture
def check(misscope_path, tmp_path):
    def run(*command, folder=tmp_path, also=()):
        """`also` is a second command for Memcheck, where timing decides which code runs."""
        native = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).stdout
        output, ours = reports(Path(misscope_path).with_name("misscope-valgrind"), command, folder, tmp_path / "ours")
        assert output == native != b""
        # Memcheck is slow, and is needed only to judge a report.
        for name, each in (("also", also), ("theirs", command)):
            if ours and each:
                ours -= reports("valgrind", each, folder, tmp_path / name)[1]
        assert ours == set()

    return run


@pytest.mark.parametrize("workload", [*SINGLE_THREADED, "node"], indirect=True)
def test_workloads(check, workload):
    check(*workload.command, folder=workload.folder, also=NODE_COLLECTS if workload.name == "node" else ())


@pytest.mark.needs("node")
def test_node(check):
    check("node", REAL / "runtime.js", also=NODE_COLLECTS)


@pytest.mark.needs("java", "javac")
def test_jvm(check, tmp_path):
    (tmp_path / "Collects.java").write_text(COLLECTS_JAVA)
    subprocess.run(["javac", "-d", tmp_path, REAL / "Main.java", tmp_path / "Collects.java"], check=True)
    # Under Memcheck, the JVM crashes in Main.
    java = ["java", "-Xmx128m", "-cp", tmp_path]
    check(*java, "Main", also=[*java, "Collects"])


@pytest.mark.needs("go")
def test_go_with_the_c_library(check, tmp_path):
    source = tmp_path / "runtime.go"
    source.write_text((REAL / "runtime.go").read_text().replace("package main\n", 'package main\nimport _ "runtime/cgo"\n'))
    env = {**os.environ, "GOCACHE": str(tmp_path / "cache"), "GOPROXY": "off", "GOTOOLCHAIN": "local"}
    subprocess.run(["go", "build", "-o", "program", source], cwd=tmp_path, env=env, check=True)
    check(tmp_path / "program")


@pytest.mark.needs("rustc")
def test_rust(check, tmp_path):
    subprocess.run(["rustc", "-O", "-o", tmp_path / "program", REAL / "runtime.rs"], check=True)
    check(tmp_path / "program")


def test_cpp_exceptions(check, compile_program):
    check(compile_program(REAL / "exceptions.cc", "-std=c++20"))


def test_openmp(check, compile_program):
    check(compile_program(REAL / "openmp.c", "-fopenmp"))
