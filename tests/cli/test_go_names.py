"""Stripped Go programs are named from their own tables. GO_COMMANDS may list more releases of Go to try."""

import os
import struct
from pathlib import Path

import pytest
from fuzzing import fuzz
from recording import record  # noqa: F401
from source_lines import output_of, recorded_chains

pytestmark = [pytest.mark.slow, pytest.mark.simulator]

PROGRAM = """package main
%s
func mix(x uint) uint { return x*2654435761 ^ x>>7 }
func twice(x uint) uint {
    return mix(x) +
        mix(x+1)
}
//go:noinline
func churn(n uint) (s uint) {
    for i := uint(0); i < n; i++ {
        s = twice(s + i)
    }
    return
}
func main() { println(churn(300000)) }
"""


@pytest.mark.needs("go")
@pytest.mark.parametrize("go", ["go", *os.environ.get("GO_COMMANDS", "").split()])
@pytest.mark.parametrize("imports, mode", [("", "exe"), ('import "C"', "pie")])
def test_stripped_programs(record, tmp_path, go, imports, mode):
    (tmp_path / "main.go").write_text(PROGRAM % imports)
    environment = os.environ | dict(CC="gcc", CGO_ENABLED="1", GOTOOLCHAIN="local", GOPROXY="off")
    output_of(go, "build", f"-buildmode={mode}", "-o", "whole", "main.go", cwd=tmp_path, env=environment)
    output_of("strip", "-o", "bare", "whole", cwd=tmp_path)
    profile = record(tmp_path / "bare", options=["-e", "instructions"])
    assert profile.rows()[0]["symbol"] == "main.churn" and profile.view("report")["warnings"] == []
    chains = recorded_chains(profile, "bare")
    for line in 5, 6:
        assert [("main.mix", "main.go", 3), ("main.twice", "main.go", line), ("main.churn", "main.go", 11)] in chains.values()
    if mode == "pie":
        return  # where Go's own tool does not find the tables
    # It gives the outermost function and the innermost line.
    answers = output_of(go, "tool", "addr2line", "whole", cwd=tmp_path, input="".join(f"{a:x}\n" for a in chains)).splitlines()
    expected = [(name, Path(place).name) for name, place in zip(answers[::2], answers[1::2])]
    assert len(chains) > 5000
    assert [(chain[-1][0], "%s:%d" % chain[0][1:]) for chain in chains.values()] == expected


def small_image():
    """The memory, from 0x1000, of a Go 1.20 program whose one function has one inlined call."""
    names, files = b"main.f\0main.g\0\0\0", b"a.go\0\0\0\0"
    values = bytes([0, 2, 16, 0, 8, 8, 2, 8, 0, 0, 8, 2, 8, 0, 0, 0])  # files at 1, lines at 4, calls at 9
    function = struct.pack("<10I4B7I", 0, 0, 0, 0, 0, 1, 4, 3, 0, 3, 0, 0, 0, 4, 0, 0, 9, 0, 0, 0, 0)
    functions = struct.pack("<4I", 0, 16, 16, 0) + function
    header = struct.pack("<IHBB8Q", 0xFFFFFFF1, 0, 1, 8, 1, 1, 0x8000, 72, 88, 96, 104, 120)
    tables = header + names + bytes(8) + files + values + functions
    module = {0: 0x1000, 1: 0x1000 + 72, 13: 0x1000 + 120, 14: len(functions), 22: 0x8000, 40: 0x1000 + len(tables)}
    return tables + struct.pack("<4I", 0, 7, 0, 1) + struct.pack("<41Q", *(module.get(i, 0) for i in range(41)))


@pytest.mark.needs("clang")
def test_fuzz(root, tmp_path):
    fuzz(root, tmp_path, "go_table", [small_image()])


GROWING = """package main
//go:noinline
func leaf(n int) int { return n + 1 }
//go:noinline
func large(n int) int {
    var cells [600]int
    cells[n%600] = leaf(n)
    return cells[leaf(0)]
}
//go:noinline
func deep(n int) int {
    if n == 0 { return large(n) }
    return deep(n-1) + 1
}
//go:noinline
func after() int { return leaf(1) }
//go:noinline
func run(depth int) int { return deep(depth) + after() }
func main() { println(run(10) + run(20000)) }
"""


@pytest.mark.needs("go")
def test_paths_outlast_a_stack_that_grows(record, tmp_path):
    (tmp_path / "main.go").write_text(GROWING)
    output_of("go", "build", "-o", "grow", "main.go", cwd=tmp_path)
    # A signal that came just after the move would hide it.
    profile = record(tmp_path / "grow", options=["-g", "-e", "instructions"], env=os.environ | dict(GODEBUG="asyncpreemptoff=1"))
    for function, callers in ("after", "main.run main.after"), ("large", "main.run main.deep main.deep main.large"):
        assert {path.partition("main.main ")[2]: count for path, count in profile.paths_to(f"main.{function}").items()} == {callers: 2}
