"""What gungraun and rustc-perf pass, and what their readers insist on."""

import os
import re
import subprocess

import pytest
from standing_in import actor, stand_in, stand_in_path  # noqa: F401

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
    assert re.search(r"200,001 .*:spin", output("cg_annotate", "--auto=yes", "--show-percs=yes", old.paths["cgout"]))
    (tmp_path / "diff").write_text(output("cg_diff", "--mod-funcname=s/[.]llvm[.].*//", old.paths["cgout"], new.paths["cgout"]))
    assert re.search(r"200,001 .*:spin", output("cg_annotate", "--show-percs=no", tmp_path / "diff"))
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
