"""--sample, with units so short that runs of a fraction of a second have many."""

import json

import pytest
from recording import record  # noqa: F401
from repositories import repository  # noqa: F401
from tmux_terminal import terminal  # noqa: F401

pytestmark = pytest.mark.simulator

M = 1_000_000
LINES = (1 << 20) // 64  # that one scan misses


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("tests/cli/programs/long_run.c")


@pytest.fixture(autouse=True)
def short_units(monkeypatch):
    monkeypatch.setenv("MISSCOPE_SAMPLE_UNIT", str(M // 4))


def test_a_short_run_is_simulated_in_full(stat, program):
    steps = ["touch=256", "scan=20", "serve=10e6"]
    sampled, full = (stat(program, *steps, options=["--deterministic", *more]) for more in (["--sample"], []))
    assert sampled.json["events"] == full.json["events"] and "sample" not in sampled.json


def test_totals_are_scaled_and_instructions_exact(stat, program):
    steps = ["serve=1e9"]
    result = stat(program, *steps, options=["--deterministic", "--sample"])
    exact = stat(program, *steps, options=["--deterministic", "-e", "instructions"])
    events = result.json["events"]
    assert events.pop("instructions") == exact.json["events"]["instructions"]
    assert {event["source"] for event in events.values()} == {"scaled"}
    assert all(event["interval"][0] <= event["value"] <= event["interval"][1] for event in events.values())
    assert result["branches"] == pytest.approx(500 * M, rel=0.001)
    assert 0.05 < result.json["sample"]["simulated_instructions"] / exact["instructions"] < 0.15


def test_a_larger_share_simulates_more(stat, program):
    result = stat(program, "serve=400e6", options=["--sample=40%", "-e", "branches"])
    assert 0.38 < result.json["sample"]["simulated_instructions"] / (400 * M) < 0.55


@pytest.mark.parametrize("step", ["alternate=1e6", pytest.param("threads=60e6", marks=pytest.mark.slow)])
def test_the_sample_depends_only_on_the_program(stat, program, step):
    first, second = (stat(program, step, options=["--deterministic", "--sample"]) for _ in range(2))
    assert first.json["sample"]["units"] > 2 and first.json["events"] == second.json["events"]


def test_phases_are_weighed_by_their_length(record, program):  # noqa: F811
    """The first is sampled far more densely than the second."""
    recorded = record(program, "load=250e6", "descend=2", "serve=750e6", options=["--sample", "-g"])
    rows = recorded.by_symbol("-e", "instructions", "--children")
    assert rows["load"]["self"] == pytest.approx(250 * M, abs=50 * M)
    assert rows["descend"]["children"] == pytest.approx(rows["serve"]["self"], abs=1000)
    report = recorded.view("report", "-e", "instructions")
    assert report["source"] == "scaled" and report["total"] == pytest.approx(1000 * M, abs=M)
    assert sum(row["self"] for row in report["rows"]) == report["total"]
    low, high = recorded.view("report", "-e", "branches")["interval"]
    assert low <= 500 * M + 100_000 and 500 * M <= high


def test_long_blocks_get_no_more_than_their_share(record, program):  # noqa: F811
    recorded = record(program, "load=50e6", "stride=200e6", "serve=200e6", options=["--sample=15", "-e", "instructions,branches"])
    rows = recorded.by_symbol("-e", "instructions")
    assert [rows[name]["self"] for name in ("stride", "serve")] == pytest.approx([200 * M] * 2, rel=0.08)


def test_page_faults_between_the_units_are_in_the_interval(stat, program):
    result = stat(program, "load=200e6", "touch=20000", "load=1e6", options=["--sample=0.1", "-e", "page-faults"])
    low, high = result.json["events"]["page-faults"]["interval"]
    assert low <= 20_000 <= high < 21_000


def test_threads_and_children_are_sampled(stat, program):
    result = stat(program, "sleepers=100e6", "wake=2", "threads=100e6", options=["--sample", "--per-thread"])
    assert result["instructions"] == pytest.approx(500 * M, abs=M)
    assert result["branches"] == pytest.approx(250 * M, rel=0.01)
    counts = sorted(thread["events"]["instructions"]["value"] for thread in result.json["threads"])
    assert counts[1:] == pytest.approx([100 * M] * 5, abs=10_000)


def test_the_interval_allows_for_a_cold_last_level(stat, program):
    """Only each round's new line misses. The sample also misses the lines that it did not see come in."""
    options = ["--sample", "--cpu-model", "generic", "-e", "cache-misses"]
    misses = stat(program, "touch=16384", "revisit=1e6", options=options).json["events"]["cache-misses"]
    assert misses["value"] > 1.1 * M, "the test needs a sample that is off"
    assert 0.7 * M < misses["interval"][0] < 1.02 * M


@pytest.mark.slow
def test_intervals_hold_the_truth_whatever_the_period_of_the_program(stat, program):
    """Some of the periods are those of the strata and of the checkpoints."""
    inside = 0
    halves = [2**20, 2**21, 2**22, 3 * M, 5 * M, 6.25 * M, 7 * M, 10 * M, 12.5 * M, 25 * M]
    for half in halves:
        result = stat(program, f"alternate={half}", options=["--sample", "-e", "L1-dcache-load-misses"])
        low, high = result.json["events"]["L1-dcache-load-misses"]["interval"]
        inside += low <= 40 * (half // (5 * LINES)) * LINES <= high
    assert inside >= 9


@pytest.mark.parametrize(
    "options, message",
    [
        (["--sample=0"], "from 0.01 to 100"),
        (["--sample=half"], "'half'"),
        (["--sample", "--source", "hardware"], "simulator"),
        (["--sample", "--only-in", "main"], "leave out --sample, or --only-in"),
    ],
)
def test_what_cannot_be_sampled_is_refused(misscope, options, message):
    result = misscope("stat", *options, "--", "true")
    assert result.returncode == 2 and message in result.stderr


def test_explain_says_that_it_has_sampled(misscope, program):
    result = misscope("explain", "--sample", "--json", "--", program, "serve=200e6")
    assert any("scaled from a sample" in note for note in json.loads(result.stderr)["notes"])


@pytest.mark.needs("git")
@pytest.mark.slow
def test_a_suite_judges_a_sample_by_its_interval(repository, program):  # noqa: F811
    repository.suite("[benchmark long]\nrun = sh steps", "true", f"sample = yes\nenvironment = MISSCOPE_SAMPLE_UNIT={M // 4}")
    for steps in ("alternate=1e6", "load=3e5 alternate=1e6", "alternate=1e6 alternate=1e6"):
        repository.commit(files=dict(steps=f"exec {program} touch=256 {steps}"))

    def time_of(*revisions, status):
        (change,) = (each for each in repository.json("compare", *revisions, status=status)["changes"] if each["judged"])
        return change

    shifted, doubled = time_of("HEAD~2", "HEAD~", status=0), time_of("HEAD~2", "HEAD", status=1)
    assert (shifted["verdict"], shifted["source"]) == ("same", "scaled")
    assert doubled["verdict"] == "worse" and doubled["interval"][0] < 0.97 < doubled["interval"][1]


@pytest.mark.needs("git")
@pytest.mark.parametrize("keys, message", [("sample = often", "'often'"), ("sample = 5%\nonly-in = f", "sample = no")])
def test_a_suite_refuses_what_cannot_be_sampled(repository, keys, message):  # noqa: F811
    repository.commit()
    repository.suite(common=keys)
    assert message in repository.run("bench", status=2).stderr


@pytest.mark.slow
@pytest.mark.needs("tmux")
def test_a_long_exact_run_mentions_sampling(misscope_path, program, terminal):  # noqa: F811
    terminal.start(misscope_path, "stat", "--source", "simulated", program, "serve=1e15")
    terminal.expect("G instructions", without=["--sample"])
    terminal.expect("--sample is faster")
    terminal.press("C-c")
