"""`explain` on what limits the work: the top-down tree, and the findings that come from it."""

import json
import re
from pathlib import Path

import pytest
from explaining import explain, kinds  # noqa: F401
from recording import record  # noqa: F401

pytestmark = pytest.mark.simulator

LOOPS = Path(__file__).parent / "programs" / "work_limits.c"
CASES = [
    pytest.param(number, *match.groups(), id=match[1], marks=[pytest.mark.slow] * (match[1] not in ("alias", "hash")))
    for number, line in enumerate(LOOPS.read_text().splitlines(), 1)
    if (match := re.search(r"; .*// (\w+): ([a-z-]+)(?:, (.*))?$", line))
]


@pytest.fixture
def loops(compile_program):
    return lambda level="-O2": compile_program(LOOPS, level, "-Wl,--no-as-needed", "-lm")


@pytest.mark.parametrize("line, case, kind, words", CASES)
def test_each_loop_gets_one_finding_with_advice_that_fits(explain, loops, line, case, kind, words):
    if case in ("gather", "masked") and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no AVX2")
    found = explain(loops(), case)["findings"]
    assert [(each["kind"], each["line"]) for each in found] == ([] if kind == "nothing" else [(kind, line)])
    assert all(words in each["advice"] for each in found)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["scale", "maximum"])
def test_the_advice_on_options_ends_the_finding(explain, loops, case):
    assert "does not vectorise at -O1" in explain(loops("-O1"), case)["findings"][0]["advice"]
    assert "not-vectorised" not in kinds(explain(loops("-O3"), case))


def test_unoptimised_code_is_told_so_first(misscope, loops):
    text = misscope("explain", "--", loops("-O0"), "hash").stderr
    assert "compiled without optimisation" in " ".join(text.split()) and "dependence-chain:" not in text


def leaves(node):
    """Checks that the parts add up at every level."""
    parts = node["parts"]
    assert sum(part["cycles"] for part in parts.values()) == node["cycles"]
    found = {name: part["cycles"] for name, part in parts.items()}
    for part in parts.values():
        found |= leaves(part) if "parts" in part else {}
    return found


def test_the_tree_of_a_stored_profile_adds_up_to_its_events(misscope, record, loops):
    recording = record(loops(), "hash", options=["--cpu-model", "generic"])
    tree = json.loads(misscope("explain", "--json", "-i", recording.path).stdout)["top_down"]
    ((user, work, branch, kernel),) = recording.query(
        'SELECT sum(cycles), sum("work-cycles"), sum("branch-cycles"), sum("kernel-cycles") FROM costs'
    )
    program = leaves(tree["program"])
    assert [tree["program"]["cycles"], program["work"], program["mispredictions"], program["kernel"]] == pytest.approx(
        [user + kernel, work, branch, kernel], abs=2
    )
    loop = tree["loops"][0]
    assert (loop["symbol"], loop["rounds"]) == ("hash", 600 * 1024)
    # An xor and a multiplication take 4 cycles, and a taken branch would allow a round in 1 or 2.
    parts = {name: cycles / loop["rounds"] for name, cycles in leaves(loop).items()}
    assert parts["work"] == pytest.approx(4, rel=0.15) and 1 <= parts["width"] <= 2
    assert parts["slow-instructions"] == parts["store-forwarding"] == 0
