"""The harnesses that run Valgrind: what they pass, what their readers insist on, and their verdicts."""

import json
import os
import re
import shlex
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from memcheck import case  # noqa: F401
from standing_in import Run, actor, stand_in, stand_in_path  # noqa: F401

pytestmark = pytest.mark.simulator

GUNGRAUN = """--tool=callgrind --error-exitcode=0 --trace-children=yes --fair-sched=try --vgdb=no
--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64 --cache-sim=yes --compress-strings=no
--compress-pos=no --dump-line=yes --dump-instr=no --combine-dumps=no --separate-threads=yes
--toggle-collect=*::__gungraun_wrapper_mod::* --callgrind-out-file=b.out.#%p --log-file=b.log.#%p""".split()

# The wrapper has a name as rustc mangles it, and ends in a jump to the benchmark.
BENCHMARK = """#include <stdlib.h>
void wrapper(long rounds) __asm__("%s");
__asm__(".text; .type bench, @function; bench: dec %%rdi; jnz bench; ret; .size bench, . - bench;"
        ".type %s, @function; %s: jmp bench; .size %s, 2");
int main(void) {
    wrapper(1000);
    return system("exec /bin/true");
}"""
WRAPPERS = [
    "_ZN3lib3fib22__gungraun_wrapper_mod3fib17h0123456789abcdefE",
    "_RNvNtNtCs1234_3lib3fib22___gungraun_wrapper_mod3fib",
]


def log_header(text):
    """Its fields come before the first empty line."""
    lines = [re.fullmatch(r"==(\d+)== (.*)", line) for line in text.splitlines()]
    assert all(lines)
    texts = [line[2] for line in lines]
    return {"pid": lines[0][1]} | dict(each.split(": ", 1) for each in texts[: texts.index("")] if ": " in each)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_gungraun(stand_in, compile_program, wrapper):
    program = compile_program("benchmark.c", text=BENCHMARK % ((wrapper,) * 4))
    run = stand_in(*GUNGRAUN, program, "--gungraun-run", env={})
    assert sorted(run.files) == [f"b.{name}" for name in "log.#C log.#P out.#C out.#C-01 out.#P out.#P-01".split()]
    assert run.files["b.out.#P"] == run.files["b.out.#C"] == run.stderr == ""

    part = run.part("b.out.#P-01")
    head, body = re.split(r"\nevents: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw\n", run.files["b.out.#P-01"])
    assert head.startswith("# callgrind format\nversion: 1\n")
    for line in (f"pid: {run.pid}", f"cmd:  {program} --gungraun-run", "part: 1", "thread: 1", "positions: line"):
        assert line in head.splitlines()
    # Any other line stops its flame graphs.
    known = r"|(ob|fl|fn|fi|fe|cob|cfi|cfn)=(?!\(\d).+|calls=\d+ \d+|\d+( \d+)+|(summary|totals):( \d+){9}"
    assert all(re.fullmatch(known, line) for line in body.splitlines())
    assert part.totals["Ir"] == part.called["lib::fib::__gungraun_wrapper_mod::fib", "Ir"] == 2002
    assert run.part("b.out.#C-01").totals["Ir"] == 0

    parent, child = log_header(run.files["b.log.#P"]), log_header(run.files["b.log.#C"])
    assert parent == {"pid": str(run.pid), "Command": f"{program} --gungraun-run", "Parent PID": str(os.getpid())}
    assert child == {"pid": run.part("b.out.#C-01").header["pid"], "Command": "/bin/true", "Parent PID": str(run.pid)}


@pytest.mark.needs("cg_annotate", "cg_diff", "callgrind_annotate")
def test_rustc_perf_profiles(stand_in, actor, tmp_path):
    def output(*command):
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return result.stdout

    plain = ["--cache-sim=no", "--branch-sim=no"]
    old, new = (stand_in("--tool=cachegrind", *plain, "--cachegrind-out-file=cgout", actor, each) for each in ("w", "ww"))
    assert re.search(r"^fl=/.*/client_requests\.c\nfn=main$", old.files["cgout"], re.M)
    assert re.search(r"200,001 .*[: ]spin\b", output("cg_annotate", "--auto=yes", "--show-percs=yes", old.paths["cgout"]))
    (tmp_path / "diff").write_text(output("cg_diff", "--mod-funcname=s/[.]llvm[.].*//", old.paths["cgout"], new.paths["cgout"]))
    assert re.search(r"200,001 .*[: ]spin\b", output("cg_annotate", "--show-percs=no", tmp_path / "diff"))
    calls = stand_in("--tool=callgrind", *plain, "--callgrind-out-file=clgout", actor, "t")
    assert re.search(r"40,00\d .*:in_thread", output("callgrind_annotate", "--inclusive=yes", calls.paths["clgout"]))


@pytest.mark.needs("setarch")
def test_rustc_perf_counts(misscope):
    events = "instructions:u,cycles:u,task-clock,cpu-clock,faults,context-switches,branch-misses,cache-misses"
    result = misscope("stat", "-x;", "-e", events, "--log-fd", "1", "setarch", "x86_64", "-R", "true")
    rows = [line.split(";") for line in result.stdout.splitlines()]
    assert [row[2] for row in rows] == events.split(",")
    # It passes over what is not supported, and stops at anything counted only part of the time.
    counted = {row[2]: float(row[0]) for row in rows if row[0] != "<not supported>" and row[4].startswith("100.")}
    assert list(counted) == ["instructions:u", "cycles:u", "faults", "branch-misses", "cache-misses"]
    assert all(value > 0 for value in counted.values())


# The harnesses below are run themselves, once with misscope-valgrind and once with Valgrind.
CASES = ["clean", "leak", "marked_page", "two_callers", "undefined"]


def with_both(stand_in_path, verdict):
    ours = verdict(str(stand_in_path))
    assert ours == verdict(shutil.which("valgrind"))
    return ours


@pytest.mark.slow
@pytest.mark.needs("valgrind", "cmake", "ctest", "ninja")
def test_ctest(stand_in_path, case, tmp_path):
    tests = [f"add_test({name} {' '.join(map(str, case('options.c:' + name, '-O0')))})" for name in CASES]
    head = ["cmake_minimum_required(VERSION 3.16)", "project(cases NONE)", "include(CTest)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(head + tests))

    def verdict(tool):
        folder = tmp_path / os.path.basename(tool)
        subprocess.run(["cmake", "-GNinja", "-S", tmp_path, "-B", folder, f"-DMEMORYCHECK_COMMAND={tool}"], check=True, capture_output=True)
        result = subprocess.run(["ctest", "-T", "memcheck"], cwd=folder, capture_output=True, text=True)
        (report,) = folder.glob("Testing/*/DynamicAnalysis.xml")
        tests = ElementTree.parse(report).findall("DynamicAnalysis/Test")
        return result.returncode, {test.findtext("Name"): sum(int(each.text) for each in test.iter("Defect")) for test in tests}, result.stdout.split("results:")[1]

    assert with_both(stand_in_path, verdict)[:2] == (0, dict(leak=1, marked_page=1, two_callers=2, undefined=4))


@pytest.mark.slow
@pytest.mark.needs("valgrind", "meson", "ninja")
def test_meson(stand_in_path, case, tmp_path):
    tests = [f"test('{name}', find_program('{case('options.c:' + name, '-O0')[0]}'), args: '{name}')" for name in CASES]
    (tmp_path / "meson.build").write_text("\n".join(["project('cases')", *tests]))
    subprocess.run(["meson", "setup", "build"], cwd=tmp_path, check=True, capture_output=True)

    def verdict(tool):
        wrapper = f"{tool} --error-exitcode=1 --leak-check=full --num-callers=30 -s --gen-suppressions=all"
        result = subprocess.run(["meson", "test", "-C", "build", f"--wrap={wrapper}"], cwd=tmp_path, capture_output=True)
        log = tmp_path / f"build/meson-logs/testlog-{os.path.basename(tool)}.json"
        return result.returncode, {each["name"]: each["result"] for each in map(json.loads, log.read_text().splitlines())}

    assert with_both(stand_in_path, verdict)[1] == dict(zip(CASES, ["OK", "FAIL", "FAIL", "FAIL", "FAIL"]))


# What CodSpeed's runner passes, less the options that only its own build of Valgrind has.
CODSPEED = """-q --trace-children=yes --cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64
--collect-systime=nsec --read-inline-info=yes --instr-atstart=no --separate-threads=no --tool=callgrind
--compress-strings=no --combine-dumps=yes --dump-line=no --trace-children-skip=*esbuild""".split()
CODSPEED_NODE = """node --interpreted-frames-native-stack --allow-natives-syntax --hash-seed=1 --random-seed=1 --no-opt
--predictable --predictable-gc-schedule --expose-gc --no-concurrent-sweeping --max-old-space-size=4096""".split()
CODSPEED_PACKAGES = ["@codspeed/tinybench-plugin@5.7.1", "tinybench@4.1.0"]
CODSPEED_SUITE = """import {withCodSpeed} from "@codspeed/tinybench-plugin";
import {Bench} from "tinybench";
const fib = n => (n < 2 ? n : fib(n - 1) + fib(n - 2));
await withCodSpeed(new Bench()).add("small", () => fib(16)).add("large", () => fib(19)).run();
"""


@pytest.mark.slow
@pytest.mark.needs("valgrind", "node", "npm", "git", "setarch")
def test_codspeed(stand_in_path, tmp_path):
    install = ["npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--prefix", tmp_path, *CODSPEED_PACKAGES]
    if subprocess.run(install, capture_output=True).returncode:
        pytest.skip("npm cannot install @codspeed/tinybench-plugin")
    (tmp_path / "suite.mjs").write_text(CODSPEED_SUITE)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)  # benchmarks are named by their path in it
    environment = os.environ | dict(CODSPEED_ENV="runner", CODSPEED_RUNNER_MODE="instrumentation")

    def instructions(tool):
        files = ["--callgrind-out-file=%p.out", "--log-file=valgrind.%p.log"]
        script = shlex.join([*CODSPEED_NODE, str(tmp_path / "suite.mjs")]) + "; echo status $?"
        run = Run(["setarch", "x86_64", "--addr-no-randomize", tool, *CODSPEED, *files, "bash", "-c", script], tmp_path, env=environment)
        assert run.status == 0 and run.stdout.endswith("status 0\n") and run.stdout.count("Measured") == 2, run.stdout + run.stderr
        parts = [part for name, text in run.files.items() if name.endswith(".out") and text for part in run.parts(name)]
        assert all(list(part.totals)[:1] == ["Ir"] and part.header["events"].endswith("sysCount sysTime sysCpuTime") for part in parts)
        return {part.header["desc"].split("::")[-1]: part.totals["Ir"] for part in parts if "suite.mjs::" in part.header["desc"]}

    ours, theirs = instructions(stand_in_path), instructions("valgrind")
    print(ours, theirs)
    assert list(ours) == ["small", "large"] and ours == pytest.approx(theirs, rel=0.02)
