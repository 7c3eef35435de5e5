"""Counts equal those worked out on paper, Cachegrind's, and those from single-stepping.

Each program of counts/ opens with tables of what it does under the `generic` model. A row of
accesses gives their number, then how many miss each level; a row of branches gives their number,
then how many are mispredicted. A row that is left out is all zeros. CODE is the number of lines
that the program's code fills.

The rules:
- Every cache and TLB is LRU and starts empty. Nothing is written back.
- A call that takes pages away or changes their protection flushes them from the TLBs.
- The hardware prefetchers are off. tests/cli/test_prefetching.py covers those.
- A data access counts once for each line it touches; a read-modify-write is a load, then a store.
- A conditional branch is predicted not taken until it is taken, then taken until it is not.
- An indirect branch misses the first time, and hits while its target stays. Direct ones never miss.
- An instruction that faults does not count.
"""

import configparser
import re
import subprocess
from fractions import Fraction

import pytest
from harness import ALL_EVENT_MODES, COUNT_ONLY, FULL, HERE, ROOT, require_cpu

ACCESS_ROWS = {
    "fetches": "instructions L1-icache-load-misses LLC-fetches LLC-fetch-misses "
    "L1-iTLB-load-misses iTLB-load-misses",
    "loads": "L1-dcache-loads L1-dcache-load-misses LLC-loads LLC-load-misses "
    "L1-dTLB-load-misses dTLB-load-misses",
    "stores": "L1-dcache-stores L1-dcache-store-misses LLC-stores LLC-store-misses "
    "L1-dTLB-store-misses dTLB-store-misses",
}
BRANCH_ROWS = {
    "conditional": "conditional-branches conditional-branch-misses",
    "indirect": "indirect-branches indirect-branch-misses",
    "returns": "returns return-misses",
    "direct": "direct",
}
SUMS = {
    "branches": "conditional-branches indirect-branches returns direct",
    "branch-misses": "conditional-branch-misses indirect-branch-misses return-misses",
    "L2-accesses": "L1-icache-load-misses L1-dcache-load-misses L1-dcache-store-misses",
    "L2-misses": "LLC-fetches LLC-loads LLC-stores",
    "cache-references": "L2-misses",
    "cache-misses": "LLC-fetch-misses LLC-load-misses LLC-store-misses",
    "iTLB-loads": "instructions",
    "dTLB-loads": "L1-dcache-loads",
    "dTLB-stores": "L1-dcache-stores",
}
COSTS = {
    "instruction": "instructions",
    "l1_miss": "L2-accesses",
    "l2_miss": "L2-misses",
    "llc_miss": "cache-misses",
    "l1_tlb_miss": "L1-iTLB-load-misses L1-dTLB-load-misses L1-dTLB-store-misses",
    "page_walk": "iTLB-load-misses dTLB-load-misses dTLB-store-misses",
    "branch_miss": "branch-misses",
}
CACHEGRIND_EVENTS = {
    "Ir": "instructions",
    "I1mr": "L1-icache-load-misses",
    "ILmr": "LLC-fetch-misses",
    "Dr": "L1-dcache-loads",
    "D1mr": "L1-dcache-load-misses",
    "DLmr": "LLC-load-misses",
    "Dw": "L1-dcache-stores",
    "D1mw": "L1-dcache-store-misses",
    "DLmw": "LLC-store-misses",
    "Bc": "conditional-branches",
    "Bcm": "conditional-branch-misses",
    "Bi": "indirect-branches",
    "Bim": "indirect-branch-misses",
}
NO_PREFETCHERS = "core.prefetch_stride=none"
PTRACE_UNAVAILABLE = 77
# A step takes several system calls, so the few programs that run longer than this would take seconds each.
MOST_SINGLE_STEPS = 20_000


def header(source, key, default=""):
    match = re.search(rf"^// {key}: (.*)", source.read_text(), re.M)
    return match.group(1) if match else default


def sources(keep=lambda source: True):
    found = sorted((HERE / "counts").glob("*.S"))
    return [pytest.param(source, id=source.stem) for source in found if keep(source)]


def code_lines(program):
    sizes = subprocess.check_output(["size", "-A", program], text=True)
    return -(-int(re.search(r"^\.text +(\d+)", sizes, re.M).group(1)) // 64)


def cycles(counts):
    model = configparser.ConfigParser()
    assert model.read((ROOT / "data/cpu-models").glob("generic*"))
    costs = [(Fraction(model["cost"][key]), events.split()) for key, events in COSTS.items()]
    return int(sum(cost * counts[event] for cost, events in costs for event in events))


def paper_counts(source, program):
    names = {"CODE": code_lines(program)}
    counts = {}
    for row, events in {**ACCESS_ROWS, **BRANCH_ROWS}.items():
        cells = header(source, row, "|".join("0" for _ in events.split())).split("|")
        counts.update(zip(events.split(), (eval(cell, names) for cell in cells), strict=True))
    for event, parts in SUMS.items():
        counts[event] = sum(counts[part] for part in parts.split())
    del counts["direct"]
    return {**counts, "cycles": cycles(counts)}


@pytest.fixture
def program(source, compile_program):
    require_cpu(*header(source, "needs").split())
    return compile_program(source, "-Wl,-Tbss=0x40000000")


@pytest.fixture
def single_step(guest, run):
    def count(program, status=0, **options):
        outcome = run.native(guest("single_step.c"), program, timeout=300, **options)
        if outcome.status == PTRACE_UNAVAILABLE:
            pytest.skip("ptrace or a fixed address layout is not allowed here")
        return int(outcome.expect(status).stdout.split()[-1])

    return count


@pytest.mark.parametrize("source", sources())
def test_native_run_agrees_with_paper(source, program, run, single_step):
    status = int(header(source, "status", "0"))
    run.native(program).expect(status)
    instructions = paper_counts(source, program)["instructions"]
    if instructions < MOST_SINGLE_STEPS:
        assert single_step(program, status) == instructions


@pytest.mark.parametrize("mode", ALL_EVENT_MODES, ids=str)
@pytest.mark.parametrize("source", sources())
def test_every_event(source, program, mode, run):
    expected = paper_counts(source, program)
    options = ["-e", ",".join(expected), "--set", NO_PREFETCHERS + ",core.window=none"]  # a plain sum of costs
    outcome = run.translated(program, mode=mode, options=options)
    assert outcome.expect(int(header(source, "status", "0"))).counts == expected


@pytest.mark.parametrize("source", sources())
@pytest.mark.parametrize(
    "events",
    [
        "instructions",
        pytest.param("branches,returns", marks=pytest.mark.slow),
        "branch-misses",
        pytest.param("L1-dcache-load-misses,cache-misses", marks=pytest.mark.slow),
        "dTLB-load-misses,L1-dTLB-store-misses",
    ],
)
def test_fewer_events_count_the_same(source, program, events, run):
    expected = paper_counts(source, program)
    outcome = run.translated(program, options=["-e", events, "--set", NO_PREFETCHERS])
    for event in events.split(","):
        assert outcome[event] == expected[event]


def cachegrind_counts(program, run, folder):
    """Valgrind's optimiser is off: it would drop dead loads and branches that it can decide."""
    run.native(
        *"valgrind --tool=cachegrind --cache-sim=yes --branch-sim=yes --vex-iropt-level=0".split(),
        *"--vex-guest-chase=no --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64".split(),
        "--vgdb=no",
        f"--cachegrind-out-file={folder}/out",
        program,
    ).expect()
    fields = dict(re.findall(r"^(events|summary): (.*)", (folder / "out").read_text(), re.M))
    pairs = zip(fields["events"].split(), fields["summary"].split(), strict=True)
    return {CACHEGRIND_EVENTS[name]: int(value) for name, value in pairs}


@pytest.mark.needs("valgrind")
@pytest.mark.parametrize("source", sources(lambda source: not header(source, "not Cachegrind")))
def test_cachegrind_model_equals_cachegrind(source, program, run, tmp_path):
    expected = cachegrind_counts(program, run, tmp_path)
    if header(source, "branches not as in Cachegrind"):
        expected = {event: count for event, count in expected.items() if "branch" not in event}
    outcome = run.translated(program, model="cachegrind", options=["-e", ",".join(expected)])
    assert outcome.expect().counts == expected


@pytest.mark.parametrize(
    "linking, disable",
    [
        ("-static", ""),
        ("-pie", ""),
        pytest.param("-static-pie", "", marks=pytest.mark.slow),
        pytest.param("-no-pie", "", marks=pytest.mark.slow),
        pytest.param("-pie", "all", marks=pytest.mark.slow),
    ],
)
def test_instructions_equal_single_steps(linking, disable, guest, run, single_step):
    program = guest("sort_words.c", linking)
    env = {"MISSCOPE_DISABLE": disable} if disable else {}
    expected = single_step(program, env=env)
    for mode in FULL, COUNT_ONLY:
        assert run.translated(program, mode=mode, env=env).expect()["instructions"] == expected
