"""The neutral layout: what it must not see, and what it must."""

import math
import os

import pytest

pytestmark = pytest.mark.simulator

NEUTRAL = ["--set", "cpu.layout=neutral"]
ROUNDS = 200  # of regressions.c
ADDRESSES = """
#include <stdio.h>
#include <stdlib.h>
char unused[PAD] = {1};
int main(void) { printf("%p %p %p", malloc(100), malloc(1 << 20), __builtin_frame_address(0)); }
"""


@pytest.fixture(scope="module")
def moved(compile_program):
    def build(pad=1, alignment=16):
        flags = ["-nostdlib", "-static", "-fno-stack-protector", f"-DPAD={pad}", f"-DALIGNMENT={alignment}"]
        return compile_program("tests/cli/programs/moved.c", *flags)

    return build


def test_functions_do_not_conflict(stat, moved):
    # Twelve functions at the start of a page share a set of eight lines, and miss in all 5,000 rounds.
    program = moved(alignment=4096)
    assert stat(program)["L1-icache-load-misses"] >= 12 * 5000
    assert stat(program, options=NEUTRAL)["L1-icache-load-misses"] < 100


@pytest.mark.parametrize("change", [{"pad": 24}, {"pad": 70000}, {"alignment": 4096}], ids=str)
def test_moved_code_counts_the_same(stat, moved, change):
    # With tables this small, any use of an address would show.
    tables = "l1i.size=512,itlb.entries=2,btb.entries=32,predictor.tagged_entries=64"
    events = ["L1-icache-load-misses", "iTLB-load-misses", "branch-misses", "cycles"]

    def counts(program, layout):
        result = stat(program, options=["--set", f"{tables},cpu.layout={layout}", "-e", ",".join(events)])
        return [result[event] for event in events]

    assert counts(moved(), "real") != counts(moved(**change), "real")
    assert counts(moved(), "neutral") == counts(moved(**change), "neutral")


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "fixed"])
def test_a_large_variable_starts_a_line(stat, compile_program, flags):
    aligned, astride = (compile_program("tests/cli/programs/moved_array.c", f"-DOFFSET={n}", *flags) for n in (0, 32))
    # The cache holds an eighth of the array, and the program reads 100,000 elements.
    misses = 100000 * 7 / 8
    assert stat(astride)["L1-dcache-load-misses"] == pytest.approx(2 * misses, rel=0.05)
    before, after = (stat(program, options=NEUTRAL) for program in (aligned, astride))
    assert after["L1-dcache-load-misses"] == pytest.approx(misses, rel=0.05)
    assert after["cycles"] == pytest.approx(before["cycles"], rel=0.01)


@pytest.fixture(scope="module")
def kernel_cost(stat, compile_program):
    def measure(layout="neutral", stripped=False, **sizes):
        sizes = {"GAP": 8, "CODE_BYTES": 0, "TOUCHED": 0, "STRIDE": 4096} | sizes
        flags = ["-nostdlib", "-static", "-fno-stack-protector", "-fno-toplevel-reorder", *["-s"] * stripped]
        program = compile_program("tests/cli/programs/scattered.c", *flags, *(f"-D{k}={v}" for k, v in sizes.items()))
        result = stat(program, options=["--set", f"cpu.layout={layout}", "-e", "page-faults,kernel-cycles"])
        return result["page-faults"], result["kernel-cycles"]

    return measure


def test_unused_code_and_data_cost_no_page_faults(kernel_cost):
    # Each of the 64 variables is then written in a page of its own.
    assert kernel_cost("real", GAP=40000)[0] > 64
    assert kernel_cost(GAP=40000) == kernel_cost()


def test_more_code_and_data_in_use_cost_page_faults(kernel_cost):
    faults = kernel_cost()[0]
    assert kernel_cost(CODE_BYTES=4 * 65536)[0] == faults + 4
    assert kernel_cost(TOUCHED=100 * 4096)[0] == faults + 100
    assert kernel_cost(NAMED_BYTE=8192)[0] == faults + 1
    assert kernel_cost(stripped=True, TOUCHED=100 * 4096, STRIDE=64)[0] == pytest.approx(faults + 100, abs=1)


def test_heap_and_stack_stay_where_they_are(stat, compile_program):
    def addresses(pad, options):
        library = compile_program("unused.c", "-shared", "-fPIC", text=f"char other[{pad}] = {{1}};")
        program = compile_program("addresses.c", f"-DPAD={pad}", text=ADDRESSES)
        environment = os.environ | {"LD_PRELOAD": str(library), "PADDING": "x" * (pad // 50)}
        return stat(program, options=options, env=environment).stdout.split()

    assert not set(addresses(1, [])) & set(addresses(70000, []))
    assert addresses(1, NEUTRAL) == addresses(70000, NEUTRAL)


@pytest.fixture(scope="module")
def slowed(stat, compile_program):
    result = stat(compile_program("tests/cli/programs/regressions.c"), options=NEUTRAL)
    return {
        region["name"]: {name: event["value"] for name, event in region["events"].items()}
        for region in result.json["regions"]
    }


def missed_share(lines, entries=512):
    """Of a loop in a cache that replaces at random. A line stays if no miss of one round draws it."""
    share = 1.0
    for _ in range(10000):
        share = 1 - math.exp(-share * lines / entries)
    return share


@pytest.mark.parametrize(
    "fast, slow, event, misses",
    [
        ("padded stride", "power-of-two stride", "L1-dcache-load-misses", 64 * ROUNDS),
        ("small set", "large set", "L1-dcache-load-misses", 1024 * ROUNDS),
        ("short path", "long path", "L1-icache-load-misses", 1024 * ROUNDS * missed_share(1024)),
        ("steady", "coin", "branch-misses", 100000 / 2),
    ],
)
def test_real_regressions_show(slowed, fast, slow, event, misses):
    assert slowed[slow][event] == pytest.approx(misses, rel=0.03)
    assert slowed[fast][event] < 0.02 * misses
    per_instruction = {name: slowed[name]["cycles"] / slowed[name]["instructions"] for name in (fast, slow)}
    assert per_instruction[slow] > 1.03 * per_instruction[fast]


def test_the_instruction_cache_has_no_cliff(slowed):
    # LRU would miss every line. The first rounds, which fill the cache, add to the lasting share.
    share = slowed["path that just overflows"]["L1-icache-load-misses"] / (520 * ROUNDS)
    assert missed_share(520) < share < 0.1
