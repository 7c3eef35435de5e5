"""-D, --control and --timeout in a simulation. The program's loops have known counts."""

import json
import os
import re
import signal
import subprocess
import time

import pytest
from recording import Recording, own_window, record  # noqa: F401

pytestmark = pytest.mark.simulator

M = 1_000_000
# The models go on for 50 million instructions after the start or a `disable`. After this many, they
# have stopped, and the program only counts.
GAP = "load=200e6"
SLACK = 20_000  # instructions, for sending the commands


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("tests/cli/programs/long_run.c")


@pytest.fixture
def count(stat, program, own_window):
    def run(*steps, options=()):
        return stat(program, *steps, options=[*own_window[0], *options], **own_window[1])

    return run


@pytest.fixture
def profile(record, program, own_window):  # noqa: F811
    def run(*steps, options=()):
        return record(program, *steps, options=[*own_window[0], *options], **own_window[1])

    return run


def about(instructions):
    return pytest.approx(instructions + SLACK, abs=SLACK)


@pytest.mark.parametrize("events", ["instructions", "instructions,branches", "instructions,cycles"])
def test_only_the_window_is_counted(count, events):
    result = count(GAP, "enable", "serve=3e6", "disable", GAP, "enable", "serve=1e6", "disable", "load=1e6",
                   options=["-e", events])  # fmt: skip
    assert result["instructions"] == about(4 * M)
    assert result.json["events"]["instructions"]["source"] == "simulated"
    assert result.json["window"]["openings"] == 2 and result.json["complete"]
    assert result.json["window"]["run_instructions"] == pytest.approx(405 * M, abs=M // 2)


def test_instructions_are_exact_across_switches(stat, program):
    """The program sends no command, so it runs the same in each case."""
    steps = ["load=200e6", "rewrite=3", "serve=200e6"]
    whole = stat(program, *steps, options=["--deterministic", "-e", "instructions"])["instructions"]
    closed = stat(program, *steps, options=["--deterministic", "-D", "-1"])
    assert closed.json["window"]["run_instructions"] == whole


def test_a_fault_in_the_warm_up_does_not_stop_the_program(count):
    assert count("fault=3", GAP, "enable", "serve=1e6", "disable")["instructions"] == about(M)


def test_threads_and_children_switch_too(count):
    """Those that sleep through the change, and those that start within the window."""
    result = count("sleepers=2e6", GAP, "enable", "wake=2", "threads=1e6", "disable", "threads=30e6")
    assert result["instructions"] == about(2 * 2 * M + 3 * M)
    assert result["conditional-branches"] == about((2 * 2 * M + 3 * M) // 2)


def test_pages_that_were_touched_in_a_gap_do_not_fault_again(count):
    result = count(GAP, "touch=3000", "enable", "touch=3500", "disable")
    assert result["page-faults"] == pytest.approx(500, abs=5)


def test_a_window_that_opens_early_finds_the_caches_warm(count):
    lines = (1 << 20) // 64
    result = count("touch=256", "scan=1", "enable", "scan=1", "disable")
    assert result["L1-dcache-load-misses"] >= lines > 100 * result["cache-misses"]
    assert result.json["window"]["warm_up_instructions"] > 5 * lines


def test_code_that_changes_in_one_mode_is_new_in_the_other(count):
    count("rewrite=2", GAP, "rewrite=2", "enable", "rewrite=2", "disable", GAP, "rewrite=2")


@pytest.mark.slow
def test_switching_translates_nothing_again(count, own_window):
    def translated(rounds):
        own_window[1]["env"]["MISSCOPE_DEBUG"] = "statistics"
        report = count(*[GAP, "enable", "disable"] * rounds).stderr
        return int(re.search(r"([\d,]+)\s+(recorder: )?blocks translated", report)[1].replace(",", ""))

    # A round has over 200 blocks. Which of them have run in both modes depends on timing.
    assert translated(8) - translated(2) < 300


@pytest.mark.parametrize("depth", [3, 20_000])
def test_call_paths_are_right_in_a_window_that_opens_deep_in_a_stack(profile, depth):
    recorded = profile(f"descend={depth}", GAP, "enable", "serve=1e6", "disable", options=["-g"])
    rows = recorded.by_symbol("-e", "instructions", "--children")
    assert "load" not in rows
    for caller in ("main", "descend", "run_steps"):
        assert rows[caller]["children"] == about(M)
    [(path, entered)] = recorded.paths_to("serve").items()
    assert path.startswith("main run_steps descend descend") and path.endswith("descend run_steps serve")
    assert entered == 1 and set(recorded.paths_to("descend").values()) == {0}


def test_a_window_that_opens_in_a_signal_handler_has_the_callers_of_both(profile):
    recorded = profile(GAP, "handler=0", "serve=1e6", "disable", options=["-g"])
    assert list(recorded.paths_to("serve")) == ["main run_steps serve"]
    [path] = recorded.paths_to("handler")
    assert path.startswith("main run_steps enable_in_handler ")


def test_only_in_knows_a_function_that_was_entered_before_the_window(count):
    steps = ["descend=1", GAP, "enable", "serve=1e6", "disable"]
    assert count(*steps, options=["--only-in", "descend"])["instructions"] == about(M)


def test_explain_sees_only_the_window(misscope, program, own_window):
    steps = ["touch=30000", GAP, "enable", "serve=10e6", "disable"]
    result = misscope("explain", *own_window[0], "--", program, *steps, **own_window[1])
    assert result.returncode == 0 and "touch" not in result.stderr.replace("touch=", "")
    assert "the window had 10,0" in result.stderr


def test_explain_takes_the_sizes_of_requests_only_from_the_window(misscope, program, own_window):
    steps = ["write=65536", "enable", "write=7", "disable"]
    result = misscope("explain", *own_window[0], "--json", "--", program, *steps, **own_window[1])
    assert "20,000 times, for about 7 bytes" in json.loads(result.stderr)["findings"][0]["evidence"]


@pytest.mark.parametrize("events", ["instructions", "instructions,cycles"])
def test_entries_of_a_region_count_only_in_the_window(count, events):
    result = count("enter=500", GAP, "enter=400", "enable", "enter=100", "disable", "enter=9", options=["-e", events])
    assert [region["entries"] for region in result.json["regions"]] == [100]


def test_intervals_have_only_the_window(count):
    result = count(GAP, "sleep=50", "enable", "serve=1e6", "disable", GAP, "sleep=50", options=["-I", "20", "-e", "instructions"])
    assert sum(each["events"]["instructions"]["value"] or 0 for each in result.json["intervals"]) == about(M)


def test_intervals_before_the_window_are_not_zeros(misscope):
    result = misscope("stat", "--source", "simulated", "-D", "60000", "-I", "50", "-x,", "-e", "instructions", "sleep", "0.2")
    values = {line.split(",")[1] for line in result.stderr.splitlines() if ",instructions," in line}
    assert values == {"<not counted>"}


def test_a_snapshot_has_the_window_so_far_and_the_program_goes_on(misscope, profile):
    """The final profile moves the snapshot aside."""
    steps = ["sleepers=1e6", "enable", "serve=2e6", "snapshot", "wake=2", "load=5e6"]
    final = profile(*steps, options=["-g"])
    snapshot = Recording(misscope, f"{final.path}.old", None)
    seen = [recorded.by_symbol("-e", "instructions") for recorded in (snapshot, final)]
    assert [rows["serve"]["self"] for rows in seen] == [about(2 * M), about(4 * M)]
    assert ["load" in rows for rows in seen] == [False, True]
    assert snapshot.view("report")["complete"] and "snapshot" in " ".join(snapshot.view("report")["notes"])


def test_the_delay_leaves_out_what_comes_before_it(stat, program):
    result = stat(program, "load=1e6", "sleep=1500", "serve=2e6", options=["-D", "750"])
    assert result["instructions"] == about(2 * M)


def start(misscope_path, tmp_path, program, *steps):
    """A `stat` whose FIFOs the test holds."""
    for name in ("control", "answers"):
        os.mkfifo(tmp_path / name)
    command = [misscope_path, "stat", "--json", "-o", "stat.json", "-D", "-1", "--control", "fifo:control,answers"]
    return subprocess.Popen([*command, "--", program, *steps], cwd=tmp_path)


def send(tmp_path, command):
    (tmp_path / "control").write_text(f"{command}\n")
    with open(tmp_path / "answers", "rb", buffering=0) as answers:
        assert answers.read(5) == b"ack\n\0"


def test_a_program_that_makes_no_system_call_is_switched(misscope_path, tmp_path, program):
    process = start(misscope_path, tmp_path, program, "serve=1e15")
    try:
        time.sleep(0.5)
        send(tmp_path, "enable")
        time.sleep(0.3)
        send(tmp_path, "disable")
    finally:
        process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    result = json.loads((tmp_path / "stat.json").read_text())
    instructions, branches = (result["events"][name]["value"] for name in ("instructions", "branches"))
    assert 0 < instructions < result["window"]["run_instructions"]
    assert branches == pytest.approx(instructions / 2, rel=0.01)
    assert result["window"]["warm_up_instructions"] > 0


def test_the_program_goes_on_when_its_controller_dies(stat, program):
    commands, to_commands = os.pipe()
    os.write(to_commands, b"enable\n")
    os.close(to_commands)
    result = stat(program, "sleep=300", "serve=1e6", options=["-D", "-1", f"--control=fd:{commands}"],
                  pass_fds=[commands])  # fmt: skip
    os.close(commands)
    assert M <= result["instructions"] < 2 * M


def test_a_window_that_never_opens_gives_a_message_and_no_zeros(misscope, stat, program, tmp_path):
    result = stat(program, options=["-D", "60000"])
    assert {event["value"] for event in result.json["events"].values()} == {None}
    assert "never enabled" in result.json["warnings"][0]
    for command in ("record", "explain"):
        process = misscope(command, "-D", "60000", "--", program, cwd=tmp_path)
        assert process.returncode == 125 and "never enabled" in process.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["stat", "record", "explain"])
def test_a_bad_fifo_is_an_error_before_the_program_starts(misscope, tmp_path, command):
    (tmp_path / "plain").touch()
    process = misscope(command, "--control", "fifo:plain", "--", "touch", "ran", cwd=tmp_path)
    assert process.returncode == 2 and "mkfifo" in process.stderr
    assert not (tmp_path / "ran").exists()


def test_record_ends_a_program_at_its_timeout(record, program):  # noqa: F811
    recorded = record(program, "serve=1e6", "sleep=60000", options=["--timeout", "700"])
    assert recorded.by_symbol("-e", "instructions")["serve"]["self"] == about(M)
