"""misscope-valgrind's options, files and log. The counts follow from client_requests.c."""

import os
import re
import signal
import subprocess

import pytest
from standing_in import actor, stand_in, stand_in_path  # noqa: F401

pytestmark = pytest.mark.simulator

CALLGRIND = ["--tool=callgrind", "--compress-strings=no"]
WORK, THREAD, CHILD, TOLD = 200_001, 40_001, 10_001, 6_001


@pytest.mark.parametrize(
    "options, script, expected",
    [
        ("", "wdwwDwzw", {".1": WORK, ".2": 2 * WORK, "": WORK}),
        ("", "wtdt", {".1": WORK + THREAD, "": THREAD}),
        ("", "T!d!!z!", {".1": TOLD, "": TOLD}),
        ("--separate-threads=yes", "wT!d!wwt", {".1-01": WORK, "-01": 2 * WORK, "-02": 2 * TOLD, "-03": THREAD}),
        ("--separate-threads=yes", "tt", {"-01": 0, "-02": 2 * THREAD}),
        ("--instr-atstart=no", "w(w)w[w](w", {"": 2 * WORK}),
        ("--instr-atstart=no", "T!(!t)!t", {"": TOLD + THREAD}),
        ("--collect-atstart=no", "wgwtgw", {"": WORK}),
        ("--toggle-collect=in_t?r*", "wt", {"": THREAD}),
        ("--toggle-collect=main", "wgwgt", {"": WORK}),
        ("--toggle-collect=main --toggle-collect=spin", "wt", {"": THREAD}),
        ("--toggle-collect=in_thread --collect-atstart=yes", "wt", {"": WORK}),
        ("--toggle-collect=absent", "w", {"": 0}),
    ],
)
def test_callgrind_divides_the_costs(stand_in, actor, options, script, expected):
    run = stand_in(*CALLGRIND, *options.split(), actor, script)
    assert run.by_file("spin") == {f"callgrind.out.P{suffix}": count for suffix, count in expected.items()}


def test_cachegrind_waits_for_its_own_request(stand_in, actor):
    run = stand_in("--tool=cachegrind", "--instr-at-start=no", "--cache-sim=yes", actor, "uw(w[wut]w?")
    part = run.part("cachegrind.out.P")
    assert part.own["spin", "Ir"] == WORK + THREAD
    assert part.own["update", "D1mr"] == 1  # what ran before left the caches empty
    assert run.stdout == "1\n"


def test_a_request_is_one_instruction(stand_in, actor):
    assert stand_in("--tool=cachegrind", actor, "a").part("cachegrind.out.P").own["ask", "Ir"] == 3


def test_a_recursive_function_toggles_once(stand_in, actor):
    part = stand_in(*CALLGRIND, "--toggle-collect=nest", actor, "nwn").part("callgrind.out.P")
    assert part.totals == {"Ir": 2 * 43}


@pytest.mark.parametrize("tool, reads, writes", [("cachegrind", 1001, 0), ("callgrind", 1, 1000)])
def test_each_tool_has_its_own_rules(stand_in, actor, tool, reads, writes):
    options = [f"--tool={tool}", "--callgrind:compress-strings=no", f"--{tool}-out-file=out"]
    part = stand_in(*options, "--cache-sim=yes", "--branch-sim=yes", actor, "ur").part("out")
    assert [part.own["update", event] for event in ("Ir", "Dr", "Dw", "Bc")] == [3001, reads, writes, 1000]
    assert part.own["fill", "Ir"] == stand_in(*options, actor, "ur").part("out").own["fill", "Ir"] == 1003


@pytest.mark.parametrize("options, script", [("--tool=cachegrind", "s"), ("--tool=callgrind", "sszs"), ("--tool=callgrind --toggle-collect=swing", "s")])
def test_mispredictions_are_charged_once(stand_in, actor, options, script):
    run = stand_in(*options.split(), "--callgrind:compress-strings=no", "--branch-sim=yes", actor, script)
    part = run.part(*run.files)
    assert part.own["swing", "Bi"] == part.own["swing", "Bim"] == 1000
    assert part.called["swing", "Bim"] == (1000 if "callgrind" in options else 0)
    assert 1 <= part.own["swing", "Bcm"] <= 17  # the exit, and twice for each history on the way in


def test_cache_sizes_take_effect(stand_in, actor):
    sizes = ["--I1=4096,1,32", "--D1=8192,2,32", "--LL=65536,4,32"]
    run = stand_in("--tool=cachegrind", "--cache-sim=yes", *sizes, actor, "r")
    assert run.part("cachegrind.out.P").own["fill", "D1mw"] == 32  # 1,000 aligned bytes
    assert re.findall(r"desc: (..) cache: +(.*)", run.files["cachegrind.out.P"]) == [
        ("I1", "4096 B, 32 B, direct-mapped"),
        ("D1", "8192 B, 32 B, 2-way associative"),
        ("LL", "65536 B, 32 B, 4-way associative"),
    ]


def test_a_child_starts_with_its_parents_costs_and_calls(stand_in, actor):
    run = stand_in(*CALLGRIND, "--toggle-collect=main", actor, "wdwfw")
    assert run.by_file("spin") == {"callgrind.out.P.1": WORK, "callgrind.out.P": 2 * WORK, "callgrind.out.C": WORK + CHILD}
    assert run.part("callgrind.out.C").called["spin", "Ir"] == WORK + CHILD


def test_the_first_process_has_the_last_word(stand_in, actor):
    assert stand_in("--tool=cachegrind", "--cachegrind-out-file=out", actor, "fffw").by_file("spin") == {"out": WORK}


@pytest.mark.parametrize(
    "options, script, commands",
    [
        ("", "e", {"P": "e"}),
        ("", "E", {}),
        ("--trace-children=yes", "e", {"P": "e", "C": "/bin/true a b"}),
        ("--trace-children=yes", "E", {"P": "/bin/true"}),
        ("--trace-children=yes --trace-children-skip=x,*/t?ue", "e", {"P": "e"}),
        ("--trace-children=yes --trace-children-skip=true,/bin", "e", {"P": "e", "C": "/bin/true a b"}),
    ],
)
def test_programs_that_are_followed(stand_in, actor, options, script, commands):
    run = stand_in("--tool=cachegrind", "-q", *options.split(), actor, script)
    assert {name[-1]: run.part(name).header["cmd"].removeprefix(f"{actor} ") for name in run.files} == commands
    assert run.stderr == ""


def test_combined_dumps(stand_in, actor):
    run = stand_in(*CALLGRIND, "--combine-dumps=yes", "--separate-threads=yes", actor, "twDww")
    assert list(run.files) == ["callgrind.out.P"]
    parts = run.parts("callgrind.out.P")
    assert [(each.header["part"], each.header["thread"], each.own["spin", "Ir"]) for each in parts] == [
        ("1", "1", WORK), ("2", "1", 2 * WORK), ("2", "2", THREAD),
    ]  # fmt: skip
    assert parts[0].header["desc"] == r"Trigger: Client Request: half\x0away"


@pytest.mark.parametrize("line, positions", [("yes", "instr line"), ("no", "instr")])
def test_costs_by_instruction(stand_in, actor, line, positions):
    run = stand_in(*CALLGRIND, "--dump-instr=yes", f"--dump-line={line}", "--toggle-collect=spin", actor, "w")
    assert run.part("callgrind.out.P").header["positions"] == positions
    start = int(re.search(r"(\w+) t spin", subprocess.check_output(["nm", actor], text=True))[1], 16)
    rows = [row.split() for row in run.files["callgrind.out.P"].split("\nfn=spin\n")[1].split("\n\n")[0].splitlines()]
    assert [(int(row[0], 16) - start, int(row[-1])) for row in rows] == [(0, 100000), (3, 100000), (5, 1)]


def test_options_from_files_and_the_environment(stand_in, actor, tmp_path):
    (tmp_path / ".valgrindrc").write_bytes(b"\xef\xbb\xbf--branch-sim=yes\r\n\r\n--cache-sim=yes\r\n")
    options = "--tool=cachegrind --cache-sim=no\t--memcheck:leak-check=full --cachegrind-out-file=no"
    env = os.environ | {"HOME": str(tmp_path), "VALGRIND_OPTS": options, "NAME": "a b"}
    run = stand_in("--cachegrind-out-file=%q{NAME}%%", "--log-file=log", "--", actor, "x", env=env, status=3)
    assert sorted(run.files) == ["a b%", "log"] and run.stderr == ""
    totals = run.part("a b%").totals
    assert list(totals) == ["Ir", "Bc", "Bcm", "Bi", "Bim"]
    assert re.search(rf"^=={run.pid}== I refs: +{totals['Ir']:,}$", run.files["log"], re.M)


def test_each_program_names_files_after_its_own_variables(stand_in):
    names = ["--cachegrind-out-file=%q{RANK}-%q{JOB}", "--log-file=%q{RANK}.log.%p"]
    script = "RANKS=7 RANK=1 /bin/echo '' x; unset JOB; RANK=2 /bin/true; :"
    run = stand_in("--tool=cachegrind", "--trace-children=yes", *names, "/bin/sh", "-c", script, env={"RANK": "0", "JOB": "j"})
    commands = {name: run.part(name).header["cmd"] for name in run.files if "log" not in name}
    assert commands == {"0-j": f"/bin/sh -c {script}", "1-j": "/bin/echo  x", "2-j": "/bin/true"}
    assert {"0.log.P", "1.log.C", "2.log.C"} <= set(run.files)


def test_the_program_dies_with_a_killed_stand_in(stand_in_path, tmp_path):
    command = [stand_in_path, "--tool=cachegrind", "-q", "sh", "-c", "echo started; read line; echo survived"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        process.kill()
        process.wait()
        assert process.communicate()[0] == b""


def test_a_fatal_signal_is_passed_on_after_the_files(stand_in, actor):
    run = stand_in(*CALLGRIND, actor, "wk", status=-signal.SIGABRT)
    assert run.part("callgrind.out.P").own["spin", "Ir"] == WORK
    assert "signal 6 (SIGABRT)" in run.stderr


@pytest.mark.parametrize(
    "options, message",
    [
        ("--tool=helgrind", "--tool=helgrind"),
        ("--tool=callgrind --collect-bus=yes", "does not have --collect-bus=yes"),
        ("--tool=callgrind --cacheuse=yes", "does not have --cacheuse=yes"),
        ("--tool=callgrind --instr-at-start=no", "did you mean '--instr-atstart'"),
        ("--tool=callgrind --cache-sim", "write --cache-sim=no|yes"),
        ("--tool=callgrind --D1=32768,8", "such as 32768,8,64"),
        ("--tool=callgrind --D1=32768,8,64 --LL=65536,8,128", "line size"),
        ("--tool=callgrind --LL=65536,8,128", "--LL would have lines of 128 bytes, and --I1 of 64"),
        ("--tool=callgrind --fair-sched=maybe", "does not have --fair-sched=maybe"),
        ("--tool=callgrind --D1=1000,8,64", "l1d.size"),
        ("--tool=callgrind --callgrind-out-file=%q{UNSET_NAME}", "UNSET_NAME is not set"),
        ("--tool=cachegrind --cachegrind-out-file=absent/out", "cannot write to"),
        ("--log-file=a%", "after %"),
        ("--log-file=absent/%p", "cannot write to"),
        ("--xml=yes", "add --xml-file"),
        ("--tool=callgrind --xml=yes", "only memcheck writes XML"),
        ("--exit-on-first-error=yes", "add --error-exitcode"),
        ("--sim-hints=lax-ioctls,lux", "cannot read --sim-hints"),
        ("--vgdb-error=0", "no server for gdb"),
        ("--malloc-fill=0x100", "write --malloc-fill=HEX"),
        ("--log-socket=nowhere", "cannot read nowhere as a socket"),
    ],
)
def test_refusals_come_before_the_program_runs(stand_in, options, message):
    run = stand_in(*options.split(), "echo", "ran", status=2)
    assert message in run.stderr and run.stdout == ""


def test_version_help_and_a_missing_program(stand_in):
    assert re.fullmatch(r"valgrind-3\.\d+\.\d+\.misscope\.[\d.]+\n", stand_in("--version").stdout)
    assert "--toggle-collect=PATTERN" in stand_in("--help").stdout
    missing = stand_in("--tool=callgrind", "no-such-program", status=127)
    assert "no-such-program" in missing.stderr and not missing.files


FAULTY = """#include <stdlib.h>
char *volatile block;
int main(int argc, char **argv) {
    block = malloc(40);
    if (argc > 1) block[40] = 1;
    block = 0;
    return 5;
}"""


@pytest.mark.parametrize(
    "options, arguments, status, errors",
    [("", [], 5, 0), ("--leak-check=full", [], 9, 1), ("--leak-check=no", ["write"], 9, 1),
     ("--leak-check=full --errors-for-leak-kinds=possible", [], 5, 0)],
)  # fmt: skip
def test_memcheck(stand_in, compile_program, options, arguments, status, errors):
    program = compile_program("faulty.c", "-O0", text=FAULTY)
    log = stand_in("--error-exitcode=9", *options.split(), program, *arguments, status=status).stderr
    assert "and uninitialised values, and not the bounds" in log
    assert f"ERROR SUMMARY: {errors} errors from {errors} contexts (suppressed: 0 from 0)\n" in log
    assert ("definitely lost: 40 bytes in 1 blocks" in log) == (options != "--leak-check=no")
    assert ("40 bytes in 1 blocks are definitely lost" in log) == ("full" in options)
    assert bool(re.search(r"Invalid write of size 1\n==\d+== +at 0x\w+: main \(faulty.c:5\)", log)) == bool(arguments)
