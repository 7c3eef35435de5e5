"""Hardware prefetchers, prefetch instructions and non-temporal stores, in real machine code.

Expected values follow from docs/internals/models.md and the `generic` model. Each assembly program's data starts
on a page. tests/unit/test_models.c covers the same rules on random programs.
"""

from pathlib import Path

import pytest

pytestmark = pytest.mark.simulator

ROOT = Path(__file__).parents[2]
HARDWARE_MODELS = sorted(path.stem for path in (ROOT / "data/cpu-models").glob("*.ini") if path.stem != "cachegrind")
NO_PREFETCHERS = ["--set", "core.prefetch_stride=none"]
TRAINING_MISSES = 3
DISTANCE = 20


@pytest.fixture(scope="module")
def assemble(compile_program):
    def build(*lines):
        text = "\n".join(['#include "program.inc"', "begin 32 << 20", *lines, "exit", ""])
        return compile_program("program.S", f"-I{ROOT}/tests/guest/counts", "-Wl,-Tbss=0x40000000", text=text)

    return build


def load_misses(counted):
    return [counted[event] for event in ("L1-dcache-load-misses", "LLC-loads", "LLC-load-misses")]


@pytest.mark.parametrize("start, step", [(0, 64), ((1 << 20) - 64, -64)], ids=["up", "down"])
def test_a_scan_misses_only_at_its_start(stat, assemble, start, step):
    lines = 1000  # it ends 40 lines into a page, which leaves room for the whole distance
    counted = stat(assemble(f"load_each {start}, {step}, {lines}"))
    assert load_misses(counted) == [lines, TRAINING_MISSES, TRAINING_MISSES]
    assert counted["prefetches"] == lines - TRAINING_MISSES + DISTANCE


def test_the_prefetchers_can_be_turned_off(stat, assemble):
    program = assemble("load_each 0, 64, 1000")
    counted = stat(program, options=NO_PREFETCHERS)
    assert load_misses(counted) == [1000] * 3 and counted["prefetches"] == 0
    assert load_misses(stat(program, model="cachegrind")) == [1000] * 3


@pytest.mark.parametrize("stride, is_followed", [(200, True), (-2048, True), (2056, False), (4096, False)])
def test_strides_are_followed_up_to_the_limit(stat, assemble, stride, is_followed):
    counted = stat(assemble(f"load_each 16<<20, {stride}, 1000"))
    # The loop's first round is a part of the block before it, and trains another entry. The last load fetches a
    # line that is never used.
    misses = 1 + TRAINING_MISSES
    expected = (misses, 1000 - misses + 1) if is_followed else (1000, 0)
    assert (counted["LLC-load-misses"], counted["prefetches"]) == expected


def test_useless_prefetches_evict_lines(stat, assemble):
    """Three lines of each page are read, twice. Those and the code fit L2, but not with two more of each page."""
    pages, keys = 60, "l1d.size=1K,l2.size=12K,l2.ways=full"
    macro = ".macro three_loads; add (%rsi), %rax; add 64(%rsi), %rax; add 128(%rsi), %rax; .endm"
    program = assemble(macro, *[f"sweep 0, 4096, {pages}, three_loads"] * 2)
    assert stat(program, options=["--set", keys + ",core.prefetch_stride=none"])["LLC-loads"] == 3 * pages
    assert stat(program, options=["--set", keys])["LLC-loads"] == 2 * 3 * pages


WALKS = """
#include <misscope.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    const long columns = atol(argv[1]), rows = 100;
    volatile int *by_rows = calloc(rows * columns, sizeof(int)), *by_columns = calloc(rows * columns, sizeof(int));
    misscope_begin("rows");
    for (long row = 0; row < rows; row++)
        for (long column = 0; column < columns; column++) by_rows[row * columns + column]++;
    misscope_end("rows");
    misscope_begin("columns");
    for (long column = 0; column < columns; column++)
        for (long row = 0; row < rows; row++) by_columns[row * columns + column]++;
    misscope_end("columns");
}"""


@pytest.mark.parametrize(
    "model, columns",
    [("generic", 1024), *((model, 1100) for model in HARDWARE_MODELS)]
    + [pytest.param(model, columns, marks=pytest.mark.slow) for model in HARDWARE_MODELS for columns in (4096, 10000)],
)
def test_a_walk_by_columns_misses_and_one_by_rows_does_not(stat, compile_program, model, columns):
    counted = stat(compile_program("walks.c", text=WALKS), columns, model=model, options=["-e", "cache-misses"])
    misses = {region["name"]: region["events"]["cache-misses"]["value"] for region in counted.json["regions"]}
    lines = 100 * columns * 4 / 64
    assert misses["rows"] < lines / 100 and misses["columns"] > 0.9 * lines


@pytest.mark.parametrize("node_bytes", [48, 256])
def test_a_list_in_order_is_prefetched(stat, compile_program, node_bytes):
    source = """#include <stdlib.h>
        struct node { struct node *next; char rest[BYTES - 8]; };
        __attribute__((noinline)) int walk(struct node *node) {
            int count = 0;
            for (; node; node = node->next) count++;
            return count;
        }
        int main(void) {
            struct node *first = NULL, **link = &first;
            for (int i = 0; i < 50000; i++, link = &(*link)->next) *link = calloc(1, sizeof **link);
            return walk(first) != 50000;
        }"""
    counted = stat(compile_program("list.c", f"-DBYTES={node_bytes}", text=source), options=["--only-in", "walk"])
    assert counted["L1-dcache-load-misses"] == pytest.approx(50000, rel=0.01)
    assert counted["LLC-loads"] < 500 and counted["prefetches"] > 49000


@pytest.mark.parametrize(
    "instruction, expected",
    # Of the 100 loads that follow at once, and then of 100 more after L1 has been emptied by 1,024 other lines.
    [
        ("prefetcht0", [0 + 100, 0, 0]),
        ("prefetchw", [0 + 100, 0, 0]),
        ("prefetcht1", [100 + 100, 0, 0]),
        ("prefetcht2", [100 + 100, 0, 0]),
        ("prefetchnta", [0 + 100, 100, 100]),
    ],
)
def test_a_prefetch_fills_the_levels_of_its_hint(stat, assemble, instruction, expected):
    loads = "load_each 0, 64, 100"
    program = assemble(f"sweep 0, 64, 100, {instruction} (%rsi)", loads, "store_each 1<<20, 64, 1024", loads)
    counted = stat(program, options=NO_PREFETCHERS)
    assert load_misses(counted) == expected
    assert (counted["L1-dcache-loads"], counted["L1-dTLB-load-misses"], counted["dTLB-load-misses"]) == (200, 0, 0)


def test_only_real_accesses_take_page_faults(stat, assemble):
    def faults(*lines):
        return stat(assemble(*lines))["page-faults"]

    prefetches, none = "sweep 0, 4096, 50, prefetcht0 (%rsi)", faults()
    assert faults(prefetches) == none
    assert faults(prefetches, "load_each 0, 4096, 50") == none + 50
    assert faults("sweep 0, 4096, 50, movnti %rax, (%rsi)") == none + 50


def test_a_prefetch_may_have_any_address(stat, misscope, compile_program):
    source = """#include <stdlib.h>
        int main(void) {
            char *freed = malloc(64);
            const unsigned long addresses[] = {0, 1UL << 47, 1UL << 63, 0xffffffff81000000, -1, (unsigned long)freed};
            free(freed);
            for (int i = 0; i < 60000; i++)
                __asm__ volatile("prefetcht0 (%0); prefetcht1 64(%0); prefetchnta -64(%0); prefetchw %%fs:(%0)"
                                 : : "r"(addresses[i % 6]));
        }"""
    program = compile_program("wild_prefetches.c", text=source)
    assert stat(program).json["complete"]
    checked = misscope("heap", "--", program)
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize("store, size", [("movnti %rax,", 8), ("movntdq %xmm0,", 16), ("movntps %xmm0,", 16)])
def test_non_temporal_stores_bypass_the_caches(stat, assemble, store, size):
    """They write over 100 cached lines and 2 MiB more. Those lines leave the caches, and 100 others stay."""
    kept, written, count = "load_each 0, 64, 100", "load_each 1<<20, 64, 100", (2 << 20) // size
    program = assemble(kept, written, f"sweep 1<<20, {size}, {count}, {store} (%rsi)", kept, written)
    counted = stat(program, options=NO_PREFETCHERS)
    assert load_misses(counted) == [300] * 3
    assert (counted["L1-dcache-stores"], counted["L1-dcache-store-misses"], counted["LLC-stores"]) == (count, 0, 0)
    assert counted["dTLB-store-misses"] == 512 - 2


def test_non_temporal_stores_take_memory_bandwidth(stat, assemble):
    lines = 100000
    program = assemble(f"sweep 0, 16, {4 * lines}, movntdq %xmm0, (%rsi)")
    counted = stat(program, options=["--set", "interval.memory_line=50"])
    assert counted["cycles"] == pytest.approx(50 * lines, rel=0.15)
