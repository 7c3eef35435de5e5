"""selftest passes what is sound, and fails a counter that lies."""

import json

import pytest
from counting import BRANCH_MISSES, INSTRUCTIONS, SECOND, machine, works_here  # noqa: F401


def checks(result):
    return {(each["trial"], each["event"]): each for each in json.loads(result.stdout)["checks"]}


@pytest.mark.simulator
def test_the_simulator_passes(misscope):
    result = misscope("selftest", "--source", "simulated", "--json")
    found = checks(result)
    assert result.returncode == 0
    assert [key for key, check in found.items() if check["verdict"] == "absent"] == []
    assert found["calls", "instructions"]["counted"] == 6_000_000
    assert found["calls", "branches"]["counted"] == 4_000_000
    assert found["coin", "branch-misses"]["counted"] == pytest.approx(500_000, rel=0.01)


def test_this_machines_exact_counters(misscope, works_here):
    """Its cache events are for selftest to judge, not for this suite."""
    if "page-faults" not in works_here:
        pytest.skip("perf_event_open may not watch the kernel here")
    found = checks(misscope("selftest", "--source", "hardware", "--json"))
    assert found["faults", "page-faults"].items() >= dict(counted=4095, kernel=0, verdict="exact").items()
    assert (found["loop", "instructions"]["verdict"] in ("exact", "close")) == ("instructions" in works_here)


def test_a_real_counter_of_the_wrong_thing_fails(misscope, works_here):
    if "page-faults" not in works_here:
        pytest.skip("perf_event_open may not watch the kernel here")
    result = misscope("selftest", "--source", "hardware", "--use", "page-faults=major-faults")
    assert result.returncode == 1
    assert "WRONG: not within 4,091 to 4,099" in result.stdout


# An attempt reads three times: twice around one iteration, then around the whole trial.
@pytest.mark.parametrize(
    "attempts, verdict",
    [
        ([2_000_000], "exact"),
        ([2_000_300], "close"),
        ([2_100_000, 2_000_000, 2_000_000], "exact"),
        ([2_100_000, 2_000_000, 2_100_000], "wrong"),
        ([0, 0, 0], "wrong"),
    ],
)
def test_verdicts_on_synthetic_counts(misscope, machine, attempts, verdict):
    machine.add_pmu("cpu", {"type": 4})
    machine.add_counter(INSTRUCTIONS, *(step for each in attempts for step in (90, 50, 50 + each)), modes="u")
    result = misscope("selftest", "--source", "hardware", "--json", env=machine.env)
    assert checks(result)["loop", "instructions"]["verdict"] == verdict
    assert checks(result)["loop", "branches"]["verdict"] == "absent"
    if verdict == "wrong":
        assert (result.returncode, json.loads(result.stdout)["passed"]) == (1, False)


def test_a_shared_counter_is_not_judged(misscope, machine):
    machine.add_counter(INSTRUCTIONS, *[(5, SECOND, SECOND // 2)] * 9, modes="u")
    result = misscope("selftest", "--source", "hardware", "--json", env=machine.env)
    assert "another profiler" in checks(result)["loop", "instructions"]["reason"]


def test_interrupts_are_explained_from_synthetic_counts(misscope, machine):
    machine.add_counter(BRANCH_MISSES, *[3, 3, 15] * 3, modes="u")
    machine.add_counter(BRANCH_MISSES, *[20, 20, 4020] * 3, modes="k")
    text = misscope("selftest", "--source", "hardware", env=machine.env).stdout
    assert "4,000 branch-misses in the kernel and 12 in user mode" in text and "interrupts" in text


@pytest.mark.parametrize("arguments", ["--use cycles=r1", "--use branches=r1:k", "--use branches=nonsense", "--pin x", "more"])
def test_a_wrong_command_line(misscope, arguments):
    result = misscope("selftest", *arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
