"""The three classic experiments give the counts that arithmetic predicts, and each example of
`explain` gets its finding."""

import pytest
from explaining import explain, kinds, marked_line  # noqa: F401


def added_by_ten_passes(stat, *program):
    """Start-up and the first pass cancel out."""
    short, long = (stat(*program, passes, options=["--deterministic"]) for passes in ("01", "11"))
    return {event: long[event] - short[event] for event in short.json["events"]}


@pytest.mark.parametrize(
    "stride, misses, walks",
    [(4, 0, 0)] + [(d, 8 * d, 0) for d in (16, 32, 64, 128)] + [(d, 8 * d, 8 * d) for d in (512, 1024)],
)
def test_tlb(stat, compile_program, stride, misses, walks):
    added = added_by_ten_passes(stat, compile_program("examples/tlb.c"), stride)
    assert added["L1-dTLB-load-misses"] + added["L1-dTLB-store-misses"] == 10 * misses
    assert added["dTLB-load-misses"] + added["dTLB-store-misses"] == 10 * walks
    assert added["L1-iTLB-load-misses"] == added["iTLB-load-misses"] == 0


@pytest.mark.parametrize(
    "data, low, high", [("random", 0.47, 0.53), ("sorted", 0, 0.01), ("periodic", 0, 0.01)]
)
def test_branches(stat, compile_program, data, low, high):
    added = added_by_ten_passes(stat, compile_program("examples/branches.c"), data)
    assert low <= abs(added["conditional-branch-misses"]) / 10_000_000 < high


@pytest.mark.slow
def test_locality(stat, compile_program):
    n = 600
    program = compile_program("examples/locality.c", "-O0")
    columns, rows = stat(program, n, "columns"), stat(program, n, "rows")
    assert columns.stdout == rows.stdout == f"{3 * n * (n - 1)}\n"
    assert columns["instructions"] == pytest.approx(rows["instructions"], rel=1e-6)
    assert columns["L1-dcache-load-misses"] == pytest.approx(2 * n**3, rel=0.02)
    assert rows["L1-dcache-load-misses"] == pytest.approx(n**3 / 8, rel=0.02)


def near(value, share=0.02):
    return pytest.approx(value, rel=share)


# Each example's kind, rounds, and the evidence that follows from its source.
EXAMPLES = {
    "strided-access": ("strided-access", 1, {"stride_bytes": 6000, "line_use": near(4 / 64)}),
    "cache-conflict": ("cache-conflict", 1, {"stride_bytes": 4096, "conflict_share": near(15 / 16)}),
    "working-set": ("working-set", 4, {"footprint_bytes": near(96 << 20, 0.1)}),
    "low-line-use": ("low-line-use", 1, {"stride_bytes": 192, "line_use": near(4 / 64)}),
    "pointer-chasing": ("pointer-chasing", 8, {"chained_share": near(1)}),
    "false-sharing": ("false-sharing", 8, {}),
    "tlb-thrashing": (
        "tlb-thrashing", 1, {"pages": near(8192, 0.1), "page_walks_with_2m_pages": pytest.approx(0, abs=18)},
    ),
    "unpredictable-branch": ("unpredictable-branch", 1, {"taken_rate": near(0.5), "missed_rate": near(0.5, 0.06)}),
    "unpredictable-indirect": ("unpredictable-indirect", 1, {"targets": 4, "commonest_target_share": near(0.25)}),
    "branch-layout": ("branch-layout", 1, {"tests": pytest.approx(11, abs=1), "common_case_share": near(1023 / 1024)}),
    "branch-layout-jumps": ("branch-layout", 1, {"avoidable_jumps": near(3 * 1024 * 1000)}),
    "code-footprint": ("code-footprint", 1, {"hot_code_bytes": near(2048 * 8 * 7, 0.1)}),
    "allocation": ("allocation", 1, {
        "blocks": near(100_000), "block_bytes": 24, "freed_share": 1, "lifetime_blocks": near(500 / 2.718, 0.2),
    }),  # the geometric mean of 1 to n is n / e
    "library-call": ("library-call", 1, {"calls": near(5 * 4000)}),
    "system-calls": ("system-calls", 1, {"calls": near(20_000), "bytes_per_call": 18}),
    "page-faults": ("page-faults", 2, {"faults": near(40 * 256), "repeated_share": near(39 / 40, 0.05)}),
    "lock-contention": ("lock-contention", 2, {"acquisitions": near(200_000)}),
    "true-sharing": ("true-sharing", 2, {}),
    "spin-wait": ("spin-wait", 4, {}),
    "store-forwarding": ("store-forwarding", 1, {"load_bytes": 16, "store_bytes": 4, "store_offset": 12}),
    "slow-instruction": ("slow-instruction", 1, {"executed": 2048 * 250, "same_divisor_share": near(1)}),
    "dependence-chain": ("dependence-chain", 1, {"chain_instructions": 1, "chain_cycles": near(3, 0.1)}),
    "not-vectorised": ("not-vectorised", 1, {"elements_per_entry": near(2048), "element_bytes": 4, "lanes": 4}),
}  # fmt: skip
# Unoptimised, these loops are too long for their causes to matter.
OPTIMISED_ONLY = {"branch-layout-jumps", "store-forwarding", "dependence-chain", "not-vectorised"}
QUICK_EXAMPLES = {"strided-access", "cache-conflict", "false-sharing", "allocation", "library-call", "system-calls"}


def test_every_example_is_listed(root):
    assert {path.stem for path in (root / "examples/explain").glob("*.c")} == set(EXAMPLES)


@pytest.mark.simulator
@pytest.mark.parametrize(
    "name, level",
    [pytest.param(name, "-O2", marks=[pytest.mark.slow] * (name not in QUICK_EXAMPLES)) for name in EXAMPLES]
    + [pytest.param(name, "-O0", marks=pytest.mark.slow) for name in EXAMPLES if name not in OPTIMISED_ONLY],
)
def test_the_slow_program_gets_the_finding_and_the_fixed_one_does_not(explain, compile_program, root, name, level):
    kind, rounds, evidence = EXAMPLES[name]
    source = root / "examples/explain" / f"{name}.c"
    program = compile_program(source, level)
    first = explain(program, "slow", rounds)["findings"][0]
    assert (first["kind"], first["file"], first["line"]) == (kind, str(source), marked_line(source))
    if level == "-O2":
        assert {key: first["numbers"][key] for key in evidence} == evidence
    assert kind not in kinds(explain(program, "fixed", rounds))
