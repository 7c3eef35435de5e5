"""Go's benchmarks: every form of result and failure is read, and a failure clears when it passes."""

import json
import os
import subprocess

import pytest
from histories import history  # noqa: F401

LABELS = "goos: linux\ngoarch: amd64\npkg: ex\ncpu: Fast\n"
A = "BenchmarkA-2   \t      10\t         5.000 ns/op\n"
B = "BenchmarkB/n-2-2   \t"
VALUES = "      10\t         7.000 ns/op\n"
PASSED, FAILED = "PASS\nok  \tex\t0.1s\n", "FAIL\nexit status 1\nFAIL\tex\t0.1s\nFAIL\n"
GOOD = LABELS + A + B + VALUES + PASSED
DIED = "exit status 2\nFAIL\tex\t0.1s\n"
PANIC = "panic: x\n\ngoroutine 7 [running]:\nex.BenchmarkA(0xc0000a2240?)\n\t/a_test.go:20 +0x19\ntesting.(*B).runN(0xc0, 0x1)\n"
SUB, PARENT = "ex.BenchmarkB/n-2-2", "--- FAIL: BenchmarkB\n"

# An output, and what is failing after it.
FAILURES = {
    "first iteration": (LABELS + A + "--- FAIL: BenchmarkB/n-2\n    a_test.go:5: x\n" + PARENT + FAILED, SUB),
    "later iteration": (LABELS + A + B + "--- FAIL: BenchmarkB/n-2-2\n" + PARENT + FAILED, SUB),
    "second count": (LABELS + B + VALUES + B + "--- FAIL: BenchmarkB/n-2\n--- FAIL: BenchmarkB/n-2-2\n" + PASSED, SUB),
    "-v": (LABELS + "BenchmarkB\nBenchmarkB/n-2\n    a_test.go:6: x\n--- FAIL: BenchmarkB/n-2-2\n" + PARENT + FAILED, SUB),
    "parent before its children": (LABELS + A + PARENT + FAILED, "ex.BenchmarkB"),
    "parent after its children": (LABELS + A + B + VALUES + PARENT + FAILED, "ex.BenchmarkB"),
    "before the labels": ("--- FAIL: BenchmarkA\n" + LABELS + B + VALUES + FAILED, "ex.BenchmarkA-2"),
    "no labels": ("--- FAIL: BenchmarkA\nFAIL\n", "ex.BenchmarkA-2"),
    "after another package": (GOOD.replace("ex", "other") + "--- FAIL: BenchmarkA\n" + FAILED, "ex.BenchmarkA-2"),
    "one of -cpu 1,2": (LABELS + "BenchmarkA   \t--- FAIL: BenchmarkA\n" + A + FAILED, "ex.BenchmarkA"),
    "panic": (LABELS + A + B + PANIC.replace("BenchmarkA", "BenchmarkB.func1") + DIED, SUB),
    "panic after a result of 0": (LABELS + B + "       0\t   NaN ns/op\n" + PANIC + DIED, SUB),
    "panic before the labels": (PANIC, "ex.BenchmarkA-2"),
    "panic among the labels": ("goos: linux\n" + PANIC + DIED, "ex.BenchmarkA-2"),
    "labels within the panic": (PANIC.replace("x\n", "x\n" + LABELS, 1) + DIED, "ex.BenchmarkA-2"),
    "panic in init": ("panic: x\n\ngoroutine 1 [running]:\nex.init.0()\n" + DIED, "ex"),
    "exit": (LABELS + A + B + DIED, SUB),
    "timeout": (LABELS + A + B + "SIGQUIT: quit\n*** Test killed with quit: ran too long (11m0s).\n" + DIED, SUB),
    "killed with the go command": (LABELS + A + B, SUB),
    "test": ("--- FAIL: TestX (0.00s)\n" + FAILED, "ex"),
    "package without benchmarks": (GOOD + "FAIL\tex/tool [setup failed]\nFAIL\n", "ex/tool"),
    "build": ("# ex\n./a.go:2:11: undefined: x\nFAIL\tex [build failed]\nFAIL\n", "ex"),
}
# Outputs that mean the same as GOOD.
SAME_AS_GOOD = {
    "printed lines": GOOD.replace(B, "hello 1\n" + B + "10 items\nBenchmarkB/n-2\npanic: recovered\npkg: mine\n"),
    "printed words": "hello" + GOOD.replace(B, "hello" + B + "hello\t1 x"),
    "logs": GOOD.replace(A, A + "--- BENCH: BenchmarkA-2\n    a_test.go:1: BenchmarkZ\t1\t2 ns/op\n        --- FAIL: BenchmarkQ\n"),
    "-v": GOOD.replace(A, "BenchmarkA\nhello\n" + A + "BenchmarkB\nBenchmarkB/n-2\n"),
    "spaces": GOOD.expandtabs(),
    "tab for all spaces": GOOD.replace(A, "BenchmarkA-2\t10\t5\tns/op\n"),
    "indented": GOOD.replace(A, "  " + A),
    "other packages": "?   \tex/a\t[no test files]\nPASS\nok  \tex/b\t0.1s\n" + GOOD,
}


def events(text, package="ex"):
    """As `go test -json` writes it, but with every line in two events."""
    pieces = [piece for line in text.splitlines(keepends=True) for piece in (line[:9], line[9:])]
    return [json.dumps({"Action": "output", "Package": package, "Output": piece}) + "\n" for piece in pieces]


SEEDS = [*(text for text, _ in FAILURES.values()), *SAME_AS_GOOD.values(), "".join(events(GOOD))]


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_stands_until_its_benchmark_passes(history, name):
    text, failing = FAILURES[name]
    history.import_at(0, GOOD)
    history.import_at(1, text)
    assert history.failing() == [failing]
    if failing != "ex/tool":
        history.import_at(2, GOOD.replace("ex", "other"))
        assert history.failing() == [failing]
    history.import_at(3, GOOD)
    assert history.failing() == []


def test_a_failure_is_part_of_its_series(history):
    failure, _ = FAILURES["first iteration"]
    history.import_at(0, failure)  # before the full name is known
    history.import_at(1, GOOD)
    history.import_at(2, failure)
    history.import_at(3, LABELS + A + PASSED)
    assert history.failing() == [SUB] and "run failed: a_test.go:5: x" in history.run("changes").stdout
    history.import_at(2, GOOD)  # the job is run again
    assert history.trends() == {("ex.BenchmarkA-2", "ns/op"): [5] * 4, (SUB, "ns/op"): [None, 7, 7]}


@pytest.mark.parametrize("name", SAME_AS_GOOD)
def test_results_among_other_output(history, name):
    assert history.import_at(0, SAME_AS_GOOD[name]).stderr == ""
    assert history.values() == {("ex.BenchmarkA-2", "ns/op"): (5, "ns"), (SUB, "ns/op"): (7, "ns")}
    assert history.query("SELECT DISTINCT machine, cpu_model FROM series") == [("linux/amd64", "Fast")]


def test_what_has_no_value_is_named(history):
    lines = ["BenchmarkB \t0\tNaN ns/op", "BenchmarkC \t1\t3 k/op\t+Inf x/op", "BenchmarkD", "--- SKIP: BenchmarkD", "  10\t4 ns/op"]
    warnings = history.import_at(0, "\n".join(lines) + "\n" + PASSED).stderr
    for words in "BenchmarkB stopped early", "x/op of BenchmarkC is not a finite", "BenchmarkD was skipped", "line 5 has a result":
        assert words in warnings
    assert history.values() == {("BenchmarkC", "k/op"): (3, "")}


@pytest.mark.parametrize("line", [B + "  10\t 7,5 ns/op\n" + PASSED, B + "  10\t 7", "BenchmarkB 1,000 7 ns/op\n", B + "x\t7 ns/op\n" + A])
def test_a_result_that_cannot_be_read_stops_the_import(history, line):
    assert "line 2: the result of BenchmarkB" in history.run("import", history.write(A + line), status=2).stderr


def test_packages_and_labels_keep_results_apart(history):
    history.import_at(0, A + "ok  \tone\t1s\n" + A.replace("5.", "6.") + "ok  \ttwo\t1s\n")
    history.import_at(0, "mode: a\n" + B + VALUES + "PASS\nmode: b\n" + B + VALUES.replace("7", "8"))
    values = {name: value for (name, _), (value,) in history.trends().items()}
    assert values == {"BenchmarkA-2": 5, "BenchmarkA-2 (two)": 6, "BenchmarkB/n-2-2": 7, "BenchmarkB/n-2-2 (mode=b)": 8}


def test_events_of_packages_that_alternate(history):
    other = events(FAILURES["later iteration"][0].replace("ex\n", "other\n").replace("\tex", "\tother"), "other")
    mixed = [line for pair in zip(events(GOOD) + [""] * len(other), other) for line in pair]
    text = "FAIL\told [build failed]\n" + "".join(mixed) + '{"Action":"fail","Package":"silent"}\n'
    history.import_at(0, text)
    assert history.failing() == ["old", "other.BenchmarkB/n-2-2", "silent"]
    assert history.values()[SUB, "ns/op"] == (7, "ns")
    assert "not valid JSON" in history.run("import", history.write(text[:-9]), status=2).stderr
    assert "no format" in history.run("import", history.write(f"[{','.join(other)}]"), status=2).stderr


PROGRAM = """package %s
import ("fmt"; "os"; "syscall"; "testing"; "time")
func act(b *testing.B) {
	switch fault := os.Getenv("FAULT"); {
	case fault == "first", fault == "late" && b.N > 1: b.Fatal("x")
	case fault == "error" && b.N > 1: b.Error("x")
	case fault == "panic", fault == "late panic" && b.N > 1: panic("x")
	case fault == "exit", fault == "late exit" && b.N > 1: os.Exit(3)
	case fault == "quit" && b.N > 1: syscall.Kill(os.Getpid(), syscall.SIGQUIT); time.Sleep(time.Minute)
	case fault == "kill" && b.N > 1: syscall.Kill(os.Getpid(), syscall.SIGKILL); time.Sleep(time.Minute)
	case fault == "skip", fault == "late skip" && b.N > 1: b.Skip("x")
	case fault == "print": fmt.Print("12 lines\\nand 3"); b.Log("BenchmarkZ 1 2 ns/op")
	}
	b.ReportMetric(7, "k/op")
}
func BenchmarkA(b *testing.B) { %s }
func BenchmarkLast(b *testing.B) { time.Sleep(20 * time.Millisecond) }
"""


@pytest.mark.slow
@pytest.mark.needs("go")
@pytest.mark.parametrize("options", [[], ["-v"], ["-json"], ["-cpu=1,2", "-count=2"]], ids=" ".join)
def test_real_go(history, options, tmp_path_factory):
    history.write("module ex\ngo 1.19\n", "go.mod")
    for package, body in ("top", "act(b)"), ("sub", 'b.Run("n-2", act)'):
        (history.folder / package).mkdir()
        history.write(PROGRAM % (package, body), f"{package}/a_test.go")
    environment = {**os.environ, "GOMAXPROCS": "2", "GOCACHE": str(tmp_path_factory.getbasetemp() / "go-cache")}

    def run_go(fault):
        command = ["go", "test", "-vet=off", "-bench=.", "-benchtime=5x", *options, "./..."]
        return subprocess.run(command, cwd=history.folder, env={**environment, "FAULT": fault}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout

    good = run_go("print")
    history.import_at(0, good)
    suffixes = ["", "-2"] if "-cpu=1,2" in options else ["-2"]
    assert history.trends("-e", "k/op") == {(name + suffix, "k/op"): [7] for name in ("ex/top.BenchmarkA", "ex/sub.BenchmarkA/n-2") for suffix in suffixes}
    for number, fault in enumerate(["skip", "late skip", "first", "late", "error", "panic", "late panic", "exit", "late exit", "quit", "kill", "build"], 1):
        if fault == "build":
            for package in "top", "sub":
                history.write(f"package {package}\nvar x = undefined\n", f"{package}/b_test.go")
        history.import_at(2 * number, run_go(fault))
        assert {name[:6] for name in history.failing()} == (set() if "skip" in fault else {"ex/top", "ex/sub"}), fault
        history.import_at(2 * number + 1, good)
        assert history.failing() == [], fault
