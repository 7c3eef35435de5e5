"""`record`: where events are charged, call paths, and what happens to the profile's file."""

import json
import resource
import signal
import subprocess

import pytest
from recording import record  # noqa: F401

pytestmark = pytest.mark.simulator


@pytest.fixture(scope="module")
def call_paths(compile_program):
    return compile_program("tests/cli/programs/call_paths.cc", "-O2")


def test_page_walks_are_on_the_increment(record, compile_program, root):
    profile = record(compile_program("examples/tlb.c"), 1024, 20)
    report = profile.view("report", "-e", "dTLB-load-misses", "--sort", "line")
    top = report["rows"][0]
    assert top["file"] == str(root / "examples/tlb.c")
    assert (root / "examples/tlb.c").read_text().splitlines()[top["line"] - 1].strip() == "a[i*D]++;"
    assert top["self"] == 20 * 8192 > 0.9 * report["total"]


@pytest.mark.parametrize(
    "flag, kind", [("-fno-jump-tables", "conditional"), ("-fjump-tables", "indirect-jump")]
)
def test_a_switch_misses_on_the_jumps_it_was_compiled_to(record, compile_program, flag, kind):
    profile = record(compile_program("examples/switch.c", flag), 40000)
    listing = profile.view("annotate", "-e", "branch-misses", "dispatch")["functions"][0]
    jumps = [row for row in listing["instructions"] if row.get("branch", {}).get("kind") == kind]
    assert sum(row["self"] for row in jumps) > 0.99 * listing["self"] > 0.7 * 40000
    if kind == "indirect-jump":
        counts = [target["count"] for target in jumps[0]["targets"]]
        assert sum(counts) == 40000 and counts == pytest.approx([5000] * 8, rel=0.1)


def test_taken_counts(record, compile_program):
    text = """.globl _start
        _start: mov $1000, %ecx
        1:      test $3, %cl
                jz 2f
                nop
        2:      dec %ecx
                jnz 1b
                mov $60, %eax
                xor %edi, %edi
                syscall
    """
    profile = record(compile_program("loop.s", text=text))
    assert profile.query(
        "SELECT taken, not_taken FROM branches JOIN instructions i ON instruction = i.id "
        "WHERE i.id > 0 ORDER BY address"
    ) == [(250, 750), (999, 1)]


@pytest.mark.parametrize("model", ["generic", pytest.param("cachegrind", marks=pytest.mark.slow)])
@pytest.mark.parametrize("options", [[], ["-g"]])
def test_rows_add_up_to_stat(record, stat, call_paths, model, options):
    counted = stat(call_paths, "exception", options=["--deterministic"], model=model)
    expected = {k: v["value"] for k, v in counted.json["events"].items() if v["source"]}
    profile = record(call_paths, "exception", options=["--deterministic", *options], model=model)
    for key in ["symbol", "line", "thread"]:
        rows = profile.rows("-e", "all", "--sort", key)
        assert {e: sum(row["events"][e]["self"] for row in rows) for e in expected} == expected


@pytest.mark.parametrize(
    "case, paths",
    [
        ("recursion", {"main even odd even work": 10}),
        ("tail", {"main tail_first tail_second work": 10}),
        ("exception", {"main catcher work": 10}),
        ("longjmp", {"main lander work": 10}),
        ("longjmp-from-handler", {"main lander work": 10}),
        ("fibers", {"first_fiber yield work": 10, "second_fiber yield work": 10}),
        ("fork", {"parent work": 10}),
    ],
)
def test_call_paths(record, call_paths, case, paths):
    profile = record(call_paths, case, options=["-g"])
    assert profile.paths_to("work") == paths
    assert profile.paths_to("afterwards") == {"main afterwards": 10}
    assert all(row["children"] >= row["self"] for row in profile.rows())


def test_a_handler_is_under_what_it_interrupted(record, call_paths):
    profile = record(call_paths, "signal", options=["-g"])
    [(path, count)] = profile.paths_to("work").items()
    assert path.startswith("main raiser ") and path.endswith(" handler work") and count == 10
    assert "@plt" not in path
    assert profile.paths_to("afterwards") == {"main afterwards": 10}


def test_children_count_once_under_recursion(record, call_paths):
    rows = record(call_paths, "recursion", options=["-g"]).by_symbol("-e", "instructions")
    assert rows["even"]["children"] == sum(rows[name]["self"] for name in ["even", "odd", "work"])
    assert (rows["even"]["calls"], rows["odd"]["calls"]) == (10 * 10001, 10 * 10000)


def test_processes_and_threads_stay_apart(record, call_paths):
    rows = record(call_paths, "fork").rows("--sort", "process")
    assert len({row["pid"] for row in rows}) == 11


def test_a_longer_run_needs_no_more_disk(record, compile_program):
    program = compile_program("examples/switch.c")
    sizes = [record(program, n, options=["-g"]).path.stat().st_size for n in (100000, 1000000)]
    assert sizes[1] <= 1.02 * sizes[0]


def test_summary_status_and_the_previous_profile(misscope, tmp_path):
    first = misscope("record", "sh", "-c", "echo out; exit 3", cwd=tmp_path)
    assert (first.returncode, first.stdout) == (3, "out\n")
    assert first.stderr.endswith("in misscope.prof; next: misscope report\n")
    before = (tmp_path / "misscope.prof").read_bytes()
    second = misscope("record", "--json", "-e", "cpu-cycles:u,branches", "true", cwd=tmp_path)
    summary = json.loads(second.stderr)
    assert summary["profile"] == "misscope.prof" and list(summary["events"]) == ["cycles", "branches"]
    assert (tmp_path / "misscope.prof.old").read_bytes() == before


@pytest.mark.parametrize(
    "options, message",
    [
        (["-o", "absent/p"], "absent/p"),
        (["-o", "."], "not a regular file"),
        (["--cpu-model", "cachegrind", "-e", "dTLB-loads"], "has no TLB"),
    ],
)
def test_refusals_come_before_the_run(misscope, tmp_path, options, message):
    result = misscope("record", *options, "touch", "ran", cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_killed_program_still_has_a_profile(misscope, tmp_path):
    assert misscope("record", "-g", "sh", "-c", "kill -9 $$", cwd=tmp_path).returncode == 137
    report = json.loads(misscope("report", "--json", cwd=tmp_path).stdout)
    assert report["total"] > 10000 and "killed by signal 9" in report["notes"][0]


def test_killing_record_leaves_the_previous_profile(record, misscope_path):
    profile = record("true")
    before = profile.path.read_bytes()
    command = [misscope_path, "record", "-o", profile.path, "sh", "-c", "echo; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    assert profile.path.read_bytes() == before
    assert list(profile.path.parent.iterdir()) == [profile.path]


def test_a_full_disk_leaves_the_previous_profile(record, misscope_path):
    profile = record("true")
    before = profile.path.read_bytes()
    command = [misscope_path, "record", "-o", profile.path, "sh", "-c", "echo; read line"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN), **pipes
    ) as process:
        process.stdout.readline()
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20000, 20000))
        message = process.communicate("\n")[1]
    assert process.returncode == 125 and "the file is unchanged" in message
    assert profile.path.read_bytes() == before
    assert list(profile.path.parent.iterdir()) == [profile.path]


@pytest.mark.parametrize("tuning", [["-F", "100000"], ["-c", "1000", "-m", "8"], ["--strict-freq"]])
def test_options_that_tune_sampling_do_not_stop_a_simulation(misscope, tmp_path, tuning):
    result = misscope("record", *tuning, "-e", "branch-misses:u,branch-instructions:u", "true", cwd=tmp_path)
    assert result.returncode == 0 and "branch-misses (simulated" in result.stderr
    assert f"{tuning[0]} has no effect" in result.stderr


def test_terms_that_tune_sampling_or_name_an_event_do_not_either(misscope, stat, tmp_path):
    assert "cycles (estimated" in misscope("record", "-e", "cycles/freq=1000/u", "true", cwd=tmp_path).stderr
    counts = stat("true", options=["-e", "instructions,instructions/name=mine,period=9/"])
    assert counts["mine"] == counts["instructions"]
    assert "user mode only" in misscope("stat", "-e", "cycles/name=mine/k", "true").stderr
