"""The cycle estimate. Expected values follow from the keys that the tests set."""

import pytest
from recording import record  # noqa: F401

pytestmark = pytest.mark.simulator

ITERATIONS = 200000
PARTS = ["work-cycles", "branch-cycles", "cache-cycles", "tlb-cycles"]
KEYS = (
    "interval.instruction=0.25,interval.multiply=1,interval.taken_branch=1,latency.load=4,"
    "latency.forward=5,latency.float_add=3,latency.float_multiply=4,latency.divide=20,"
    "latency.locked=30,cost.l1_miss=20,cost.branch_miss=15,dtlb.entries=256,"
    "latency.failed_forward=19,latency.split=6,latency.masked_fault=200,"
    "core.timed_one_in=4"  # so that the start of a loop, before it is timed, hardly counts
)
L1_MISS_RATE = 15 / 16  # of random loads from 512K


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("tests/cli/programs/timed_loops.c")


@pytest.fixture(scope="module")
def loops(stat, program):
    """loops(more keys) gives each region's events, per iteration."""
    known = {}

    def run(keys=KEYS):
        if keys not in known:
            known[keys] = {
                region["name"]: {name: each["value"] / ITERATIONS for name, each in region["events"].items()}
                for region in stat(program, options=["--set", keys]).json["regions"]
            }
        return known[keys]

    return run


@pytest.mark.parametrize(
    "loop, cycles",
    [
        ("width", 40 * 0.25),  # the branch is fused
        ("multiply-chain", 4 * 3),
        ("multiply-unit", 4 * 1),
        ("zeroing", 4 * 1),
        ("across-blocks", 4 * 3),
        ("float-chain", 3 + 4),
        ("through-memory", 5 + 3),
        ("through-a-copy", 5 + 3),
        ("through-an-alias", 5 + 3),
        ("other-slot", 1 + 16 / 64),  # a taken branch, and a share of a line of code
        ("part-of-a-store", 5),
        ("wider-than-the-store", 19),
        ("beside-the-store", 3),
        ("split-load", 4 + 6),
        ("jumps", 16 + 35 / 64),
        ("steady-targets", 16 + (15 * 9 + 5) / 64),
        ("locked", 5 + 30),
        ("divide", 20),
        ("chase", 4 + 20),
        ("chase-second-field", 4 + 20),
        ("chase-in-order", 4),
        ("independent", 3 + 1),
    ],
)
def test_cycles_of_a_loop(loops, loop, cycles):
    assert loops()[loop]["cycles"] == pytest.approx(cycles, rel=0.06)


def test_a_masked_load_is_slow_only_in_a_page_that_is_not_mapped(loops):
    if "masked" not in loops():
        pytest.skip("this processor has no avx2")
    assert loops()["masked"]["cycles"] == pytest.approx(4 * 3, rel=0.06)
    assert loops()["masked-at-null"]["cycles"] == pytest.approx(200, rel=0.08)


def test_a_direct_jump_that_the_target_buffer_has_lost_costs_time_but_is_no_miss(loops):
    lost = loops(KEYS + ",btb.entries=8,btb.ways=full,cost.btb_miss=10")["jumps"]
    assert lost["branch-misses"] == pytest.approx(1, abs=0.01)  # the loop's own conditional
    assert lost["cycles"] == pytest.approx(15 * 10 + 15, rel=0.1)
    assert lost["fetch-cycles"] > 5 * lost["branch-cycles"]


def test_parts_name_the_cause(loops):
    chase, coin = loops()["chase"], loops()["coin"]
    assert [chase[part] for part in PARTS] == pytest.approx([4, 0, 20, 0], abs=0.6)
    # After the refill, the next branch also has to enter the pipeline and take its own cycle.
    assert coin["branch-misses"] == pytest.approx(0.5, abs=0.01)
    assert [coin[part] for part in PARTS] == pytest.approx([4, 0.5 * (15 + 1 + 2 * 0.25), 0, 0], abs=0.5)


def test_chains_are_told_from_independent_misses(loops):
    assert loops()["chase"]["chained-load-misses"] == pytest.approx(1, abs=0.03)
    assert loops()["independent"]["L1-dcache-load-misses"] == pytest.approx(L1_MISS_RATE, abs=0.01)
    assert loops()["independent"]["chained-load-misses"] == 0


def test_prefetching_changes_cycles_but_no_miss(loops):
    ahead, never = (loops(keys)["chase-in-order"] for keys in (KEYS, KEYS + ",core.prefetch_stride=none"))
    assert never["cycles"] == pytest.approx(4 + 20, rel=0.06)
    assert ahead["L1-dcache-load-misses"] == never["L1-dcache-load-misses"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("work", [16, 50])
def test_a_slow_stream_is_prefetched(stat, compile_program, work):
    source = """static char bytes[1 << 18];
        int main(void) {
            unsigned long sum = 1;
            for (unsigned long i = 0; i < sizeof bytes - 1; i++) {
                sum += *(volatile char *)&bytes[i + (sum & 1)];
                for (int k = 0; k < WORK; k++) __asm__ volatile("inc %0" : "+r"(sum));
            }
        }"""
    program = compile_program("slow_stream.c", f"-DWORK={work}", text=source)
    counted = stat(program, options=["--only-in", "main", "--set", "cost.llc_miss=1000"])
    assert counted["L1-dcache-load-misses"] == pytest.approx(4096, abs=2)
    assert counted["cache-cycles"] < 4096 * 1000 / 10


def test_lines_beyond_the_share_cost_as_memory(loops):
    keys = KEYS + ",l2.size=64K,llc.size=2M,cost.l2_miss=30,cost.llc_miss=100,llc.share="
    kept, lost = (loops(keys + share)["chase"] for share in ("1M", "256K"))
    assert kept["cycles"] == pytest.approx(4 + 20 + 30, rel=0.06)
    assert lost["cycles"] == pytest.approx(4 + 20 + 30 + 100, rel=0.06)
    assert kept["cache-misses"] == lost["cache-misses"] == 0


@pytest.mark.slow
def test_other_cores_evict_lines_as_time_passes(loops):
    keys = KEYS + ",l2.size=32K,llc.size=2M,cost.l2_miss=30,cost.llc_miss=20,llc.half_life="
    # With half of its lines lost, a lap takes 64 cycles for each. A sixteenth of that is spent in L2.
    lap = 8192 * 64 * 15 // 16
    for half_life, lost in ((100 * lap, 0), (lap, 0.5), (lap // 30, 1)):
        chase = loops(keys + str(half_life))["chase-second-field"]  # by then the pace is known
        assert chase["cycles"] == pytest.approx(4 + 20 + 30 + 20 * lost, abs=3)
        assert chase["cache-misses"] == 0


@pytest.mark.parametrize("l2, llc, entry", [("1M", "8M", 0), ("4K", "8M", 100), ("4K", "4K", 400)])
def test_a_walk_costs_more_the_further_away_its_entry_is(stat, compile_program, l2, llc, entry):
    source = """#include <misscope.h>
        #include <stdlib.h>
        enum { PAGES = 512, APART = 8 * 512 }; // in words, so that each entry has a line of its own
        static void *words[PAGES * APART] __attribute__((aligned(4096)));
        int main(void) {
            for (int i = 0; i < PAGES; i++) {
                int next = (5 * i + 1) % PAGES;
                words[i * APART + i % 64 * 8] = &words[next * APART + next % 64 * 8];
            }
            void *volatile *at = words;
            misscope_begin("walks");
            for (int i = 0; i < 100000; i++) at = *at;
            misscope_end("walks");
        }"""
    keys = (
        f"l1d.size=4K,l2.size={l2},llc.size={llc},l2tlb.entries=128,core.timed_one_in=4,core.prefetch_stride=none,"
        "cost.l1_miss=0,cost.l2_miss=0,cost.llc_miss=0,cost.l1_tlb_miss=10,cost.page_walk=40,"
        "cost.walk_from_llc=100,cost.walk_from_memory=400,"
        "interval.l2_line=0,interval.llc_line=0,interval.memory_line=0"
    )
    (walks,) = stat(compile_program("walks.c", text=source), options=["--set", keys]).json["regions"]
    assert walks["events"]["dTLB-load-misses"]["value"] == pytest.approx(100000, abs=5)
    assert walks["events"]["tlb-cycles"]["value"] / 100000 == pytest.approx(10 + 40 + entry, rel=0.06)


def test_a_slightly_other_rate_of_windows_hardly_moves_the_total(stat, program):
    # These rates are high enough to replace that of a young thread.
    totals = [stat(program, options=["--set", f"core.timed_one_in={one_in}"])["cycles"] for one_in in (45, 50, 55)]
    assert totals == pytest.approx([totals[1]] * 3, rel=0.003)


def test_no_miss_costs_more_than_its_latency(record, compile_program):  # noqa: F811
    """The long wait for the divisions must not become the price of the rare misses among them."""
    source = """static volatile char bytes[1 << 22];
        int main(void) {
            unsigned long x = 1;
            for (unsigned long i = 0; i < 300000; i++) {
                x = (x * 6364136223846793005 + i) % (i + 1000003);
                if (i % 499 == 0) x += bytes[x * 4099 % sizeof bytes];
            }
            return x == 0;
        }"""
    keys = "cost.l1_miss=10,cost.l2_miss=20,cost.llc_miss=70,interval.memory_line=10"
    rows = record(compile_program("rare.c", text=source), options=["--set", keys]).rows("-e", "all")
    (main,) = (row["events"] for row in rows if row["symbol"] == "main")
    assert main["L2-accesses"]["self"] > 500
    assert 0 < main["cache-cycles"]["self"] <= main["L2-accesses"]["self"] * (10 + 20 + 70 + 10)


def test_record_charges_each_part_where_it_arises(stat, record, program):  # noqa: F811
    options = ["--deterministic", "--set", KEYS]
    counted = stat(program, options=options)
    rows = record(program, options=options).rows("-e", "all")
    own = [{event: cost["self"] for event, cost in row["events"].items()} for row in rows]
    costs = {row["symbol"]: cost for row, cost in zip(rows, own, strict=True)}
    assert sum(counted[part] for part in PARTS) == counted["cycles"]
    for event in ["cycles", *PARTS]:
        assert sum(cost[event] for cost in own) == counted[event]
    assert all(sum(cost[part] for part in PARTS) == cost["cycles"] for cost in own)
    assert costs["dividing"]["work-cycles"] == pytest.approx(20 * ITERATIONS, rel=0.06)
    assert costs["guessing"]["branch-cycles"] > 0.9 * counted["branch-cycles"]
    assert costs["chasing"]["cache-cycles"] > 0.8 * counted["cache-cycles"]


@pytest.mark.slow
def test_optimisations_change_no_cycle(stat, program, monkeypatch):
    results = []
    for disabled in ("linking", "all,,,,"):  # of one length, so that the stack does not move
        monkeypatch.setenv("MISSCOPE_DISABLE", disabled)
        counted = stat(program, options=["--deterministic"])
        results.append([counted[part] for part in PARTS])
    assert results[0] == results[1]


# The generic model has 64 and 2048 entries, and a stride of D touches 8 * D pages.
@pytest.mark.parametrize("before, after", [(8, 16), (256, 512)])
def test_ipc_falls_at_each_tlb_knee(stat, compile_program, before, after):
    tlb = compile_program("examples/tlb.c")
    below, above = (stat(tlb, stride, 200) for stride in (before, after))
    assert above.json["metrics"]["ipc"] < 0.8 * below.json["metrics"]["ipc"]
    # Lines are lost at these knees too, but large pages show that a part is the TLB's.
    assert above["tlb-cycles"] > 2 * below["tlb-cycles"]
    assert stat(tlb, after, 200, options=["--set", "page.size=2M"])["cycles"] < above["cycles"]


def test_shared_code_costs_each_caller_its_own_cycles(stat, compile_program):
    source = """#include <misscope.h>
        static char bytes[64] __attribute__((aligned(64)));
        __attribute__((noipa)) static void reload(char *stored, char *loaded) {
            for (int i = 0; i < 400000; i++)
                __asm__ volatile("mov %%eax, (%0); mov (%1), %%rax; imul %%rcx, %%rcx; imul %%rcx, %%rcx"
                                 : : "r"(stored), "r"(loaded) : "rax", "rcx", "memory");
        }
        int main(void) {
            for (int round = 0; round < 40; round++) {
                misscope_begin("overlapping");
                reload(bytes, bytes);
                misscope_end("overlapping");
                misscope_begin("apart");
                reload(bytes, bytes + 32);
                misscope_end("apart");
            }
        }"""
    counted = stat(compile_program("callers.c", text=source), options=["--set", "latency.failed_forward=19"])
    cycles = {each["name"]: each["events"]["cycles"]["value"] / (40 * 400000) for each in counted.json["regions"]}
    assert cycles == pytest.approx({"overlapping": 19, "apart": 2 * 3}, rel=0.08)
