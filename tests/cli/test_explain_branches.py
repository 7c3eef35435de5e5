"""`explain` gives a mispredicted branch the advice that its shape allows."""

import re
from pathlib import Path

import pytest
from explaining import explain, kinds, marked_line  # noqa: F401

pytestmark = pytest.mark.simulator

SHAPES = Path(__file__).parent / "programs" / "branch_shapes.c"
CASES = [
    pytest.param(case, words, id=case, marks=[pytest.mark.slow] * (case != "diverges"))
    for case, words in re.findall(r"; // (\w+): (.*)$", SHAPES.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize("case, words", CASES)
def test_only_short_sides_are_told_to_go_branch_free(explain, compile_program, case, words):
    first = explain(compile_program(SHAPES, "-O2"), case)["findings"][0]
    assert (first["kind"], first["line"]) == ("unpredictable-branch", marked_line(SHAPES, f"// {case}: {words}"))
    assert words in first["evidence"] + first["advice"]
    assert ("branch-free" in first["advice"]) == (case == "selects")


@pytest.mark.slow
def test_a_loop_of_fixed_length_is_to_be_unrolled(explain, compile_program):
    findings = explain(compile_program(SHAPES, "-O2"), "fixed", options=["--percent-limit", 1])["findings"]
    (ending,) = (each for each in findings if "unroll" in each["advice"])
    assert ending["numbers"]["rounds"] == 12 and "-O3" in ending["advice"]


@pytest.mark.slow
def test_branches_without_a_common_cure_do_not_add_up(explain, compile_program):
    """Each of the twelve has less than a twelfth of the time."""
    document = explain(compile_program(SHAPES, "-O2"), "spread", options=["--percent-limit", 9])
    assert kinds(document) == [] and "spread over many branches" in document["summary"]
