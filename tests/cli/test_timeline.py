"""The time axis: `stat -I` in a simulation, `report --timeline`, and `--time`."""

import json
import shutil
import subprocess
from collections import Counter

import pytest
from conftest import require_programs, require_simulator
from fuzzing import fuzz
from perf_data import mapping, perf_file, sample
from recording import Recording, record  # noqa: F401
from sample_profile import edit
from web_browser import browser, chromium  # noqa: F401

LINES, CALLS = 64, 10000  # as in phases.c
MISSES = "L1-dcache-load-misses"
# On the axis of instructions, the phases end after a quarter and a half of the run.
FILL, SCAN, DRAIN = "5%-20%", "30%-45%", "60%-90%"


@pytest.fixture(scope="module")
def phases(compile_program):
    return compile_program("tests/cli/programs/phases.c", "-static")


@pytest.fixture(scope="module")
def recorded(misscope, phases, tmp_path_factory):
    require_simulator()

    def run(*options, arguments=()):
        path = tmp_path_factory.mktemp("timeline") / "test.prof"
        process = misscope("record", "-g", "--cpu-model", "generic", "-o", path, *options, phases, *arguments, env={})
        assert process.returncode == 0, process.stderr
        return Recording(misscope, path, process)

    return run


@pytest.fixture(scope="module")
def by_instructions(recorded):
    return recorded("-e", f"instructions,L1-dcache-loads,{MISSES}")


@pytest.fixture(scope="module")
def by_time(recorded):
    return recorded()


def intervals(recording, *options):
    return recording.view("report", "--timeline", *options)["intervals"]


def self_costs(recording, *options):
    """By instruction, thread, data object and event."""
    costs = Counter()
    for row in recording.rows("-e", "all", *options):
        for event, cost in row["events"].items():
            costs[row.get("address"), row.get("tid"), row.get("object"), row["symbol"], event] += cost["self"]
    return +costs


# ---- Profiles


@pytest.mark.parametrize("time, phase, misses_per_call", [(FILL, "fill", 0), (SCAN, "scan", LINES), (DRAIN, "drain", 0)])
def test_a_phase_has_its_own_callers_and_misses(by_instructions, time, phase, misses_per_call):
    rows = by_instructions.by_symbol("--time", time, "-e", f"L1-dcache-loads,{MISSES}")
    assert rows.keys() & {"fill", "scan", "drain"} == {phase}
    calls, events = rows["sweep"]["calls"], rows["sweep"]["events"]
    # A call may straddle each end of the part. Its return is one more load.
    assert events["L1-dcache-loads"]["self"] == pytest.approx(calls * (LINES + 1), abs=2 * LINES)
    assert events[MISSES]["self"] == pytest.approx(calls * misses_per_call, rel=0.04, abs=0)
    assert rows[phase]["events"][MISSES]["children"] >= events[MISSES]["self"]
    start, stop = (float(end[:-1]) for end in time.split("-"))
    assert calls == pytest.approx(4 * CALLS * (stop - start) / 100, abs=4 * CALLS * 0.03)


@pytest.mark.parametrize(
    "options, arguments, keys",
    [
        ((), (), "address"),
        pytest.param(("--objects",), (), "address,object", marks=pytest.mark.slow),
        pytest.param((), ("threads",), "address,thread", marks=pytest.mark.slow),
    ],
    ids=["plain", "objects", "threads"],
)
def test_the_parts_add_up_to_the_whole(recorded, options, arguments, keys):
    recording = recorded(*options, arguments=arguments)
    parts = [self_costs(recording, "--sort", keys, "--time", time) for time in ("0%-13%,40%-70%", "13%-40%", "70%-100%")]
    assert all(parts) and sum(parts, Counter()) == self_costs(recording, "--sort", keys)


def test_call_paths_and_calls_add_up(by_instructions, misscope):
    def stacks(*options):
        lines = misscope("export", "-i", by_instructions.path, "-f", "folded", "-e", MISSES, *options).stdout.splitlines()
        return Counter({line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines})

    halves = ["40%/1", "40%-100%"]
    assert sum((stacks("--time", half) for half in halves), Counter()) == stacks()
    assert sum(by_instructions.by_symbol("--time", half)["sweep"]["calls"] for half in halves) == 4 * CALLS


def test_threads_follow_each_other_on_the_axis(recorded):
    """Each phase is far longer than a ring, by which the threads may overlap."""
    recording = recorded("-e", "instructions", arguments=["threads", "40"])
    for time, phase in (FILL, "fill"), (SCAN, "scan"), (DRAIN, "drain"):
        assert recording.by_symbol("--time", time).keys() & {"fill", "scan", "drain"} == {phase}


def test_each_interval_is_what_its_range_selects(by_time):
    timeline = by_time.view("report", "--timeline", "-e", "all")
    assert timeline["axis"] == "estimated-time" and 20 <= len(timeline["intervals"]) <= 128
    for event, whole in timeline["events"].items():
        assert sum(interval["events"][event]["total"] for interval in timeline["intervals"]) == whole["total"]
    for interval in timeline["intervals"][::20]:
        for time in interval["time"], f"{interval['start']:.9f},{interval['stop']:.9f}":
            part = by_time.view("report", "-e", "all", "--time", time)
            assert part["time"] == interval["time"]
            assert {name: event["total"] for name, event in part["events"].items()} == {
                name: event["total"] for name, event in interval["events"].items()
            }


def test_the_axis_is_what_it_says(by_instructions, by_time, stat, phases):
    for interval in intervals(by_instructions, "-e", "instructions"):
        assert interval["events"]["instructions"]["total"] == interval["stop"] - interval["start"]
    metrics = stat(phases).json["metrics"]
    seconds = metrics["estimated-native-seconds"] + metrics["estimated-kernel-seconds"]
    assert intervals(by_time)[-1]["stop"] == pytest.approx(seconds, rel=0.01)


def test_the_intervals_repeat(recorded, by_time):
    assert intervals(recorded(), "-e", "all") == intervals(by_time, "-e", "all")


def test_the_text_names_the_part_and_each_heaviest_function(by_instructions, misscope):
    lines = misscope("report", "-i", by_instructions.path, "--timeline", "--time", SCAN, "-e", MISSES).stdout.splitlines()
    assert "# Axis:    instructions" in lines
    rows = [line.split() for line in lines if not line.startswith("#")]
    assert rows and all(row[-2:] == ["100%", "sweep"] for row in rows)
    part = f"{rows[0][0].split('-')[0]}-{rows[-1][0].split('-')[1]}"
    for command in ["report"], ["annotate", "sweep"], ["explain"]:
        assert f"those of {part} of the run" in " ".join(misscope(*command, "-i", by_instructions.path, "--time", SCAN).stdout.split())


def test_branches_are_scaled_to_the_part(by_instructions):
    [function] = by_instructions.view("annotate", "--time", SCAN, "sweep")["functions"]
    [loop] = [row["branch"] for row in function["instructions"] if row.get("branch", {}).get("kind") == "conditional"]
    assert loop["taken"] / loop["executed"] == pytest.approx((LINES - 1) / LINES, abs=1e-4)


def test_diff_compares_two_phases(by_instructions, misscope):
    path = by_instructions.path
    rows = json.loads(misscope("diff", "--json", "-e", "instructions", "--time", f"{FILL}:{DRAIN}", path, path).stdout)["rows"]
    assert {row["symbol"]: row["status"] for row in rows} == {"fill": "gone", "drain": "new", "sweep": "both"}


@pytest.mark.parametrize(
    "time, message",
    [
        ("", "cannot read"),
        ("soon", "cannot read 'soon'"),
        ("10%-20", "cannot read"),
        ("10%/0", "cannot read"),
        ("20%-10%", "does not end after"),
        ("10%/11", "goes past 100%"),
        ("90%-101%", "goes past 100%"),
        ("99999999999,", "lies outside the run"),
    ],
)
def test_a_bad_range_is_refused(by_instructions, misscope, time, message):
    result = misscope("report", "-i", by_instructions.path, "--time", time)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


@pytest.mark.parametrize("option", ["--time=10%/1", "--timeline"])
@pytest.mark.parametrize("name", ["version-1.prof", "every-feature.callgrind"])
def test_a_profile_without_intervals_says_so(misscope, root, name, option):
    result = misscope("report", "-i", root / "tests/data" / name, option)
    assert result.returncode == 2 and "does not say when its costs arose" in result.stderr


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE intervals SET start = 0",
        "UPDATE intervals SET amounts = substr(amounts, 1, 9)",
        "UPDATE timeline SET link_count = link_count + 1000000",
        "UPDATE timeline SET axis = 'depth'",
        "UPDATE timeline_terms SET target = 9999",
        "DELETE FROM intervals",
        "DELETE FROM path_rows WHERE id > 1",
    ],
)
def test_a_damaged_timeline_is_an_error(by_instructions, misscope, tmp_path, damage):
    path = shutil.copy(by_instructions.path, tmp_path / "damaged.prof")
    edit(path, damage)
    result = misscope("report", "-i", path, "--time", SCAN)
    assert result.returncode == 2 and "is damaged" in result.stderr


def test_samples_are_selected_by_their_time_stamps(misscope, tmp_path):
    """One sample a millisecond from 100 s on: 300 in one library, none for 200 ms, 500 in another."""
    start_ns, ms = 100 * 10**9, 10**6
    early = [sample(1, 0x1000, start_ns + i * ms, period=7) for i in range(300)]
    late = [sample(1, 0x2000, start_ns + i * ms, period=i) for i in range(500, 1000)]
    path = tmp_path / "perf.data"
    # Each CPU has a ring of its own, so samples come out of order.
    path.write_bytes(perf_file(mapping(1, 0x1000, 0x100, "/early"), mapping(1, 0x2000, 0x100, "/late"), *late[::2], *early, *late[1::2]))
    recording = Recording(misscope, path, None)

    def part(time):
        return {row["dso"]: (row["samples"], row["self"]) for row in recording.rows("--sort", "dso", "--time", time)}

    assert part(",100.4") == part("40%/1") == {"early": (300, 2100)}
    assert part("100.4,") == part("100.45,100.7 100.7,102") == {"late": (500, sum(range(500, 1000)))}
    assert part("100.35,100.45") == {}
    for interval in intervals(recording, "--time", "60%-70%"):
        within = [i for i in range(500, 1000) if interval["start"] <= 100 + i / 1000 < interval["stop"]]
        assert interval["events"]["cycles"]["total"] == sum(within)


@pytest.mark.slow
def test_paths_keep_their_phase_when_they_are_pruned(record, compile_program):
    """Each phase walks a tree of 2^16 call paths, and both are more than `record` keeps."""
    levels = "\n".join(f"F void f{i}(void) {{ f{i + 1}(); f{i + 1}(); sink++; }}" for i in reversed(range(15)))
    text = f"""#define F __attribute__((noipa))
        volatile int sink; F void f15(void) {{ sink++; }}
        {levels}
        F void first(void) {{ for (int i = 0; i < 100; i++) f0(); }}
        F void second(void) {{ for (int i = 0; i < 100; i++) f0(); }}
        int main(void) {{ first(); second(); }}"""
    recording = record(compile_program("tree.c", text=text), options=["-g", "-e", "instructions"])
    for time, phase in ("25%-35%", "first"), ("65%-75%", "second"):
        part = recording.view("report", "--time", time)
        children = {row["symbol"]: row["children"] for row in part["rows"]}
        assert children.keys() & {"first", "second"} == {phase}
        assert children[phase] == part["total"]


@pytest.mark.slow
def test_the_page_gives_the_range_that_is_chosen(by_instructions, misscope, browser, tmp_path):
    right, shift = "\ue014", "\ue008"  # WebDriver's codes
    misscope("report", "-i", by_instructions.path, "-e", MISSES, "--html", tmp_path / "page.html")
    browser.open(tmp_path / "page.html", "#overview=timeline")
    listed = intervals(by_instructions, "-e", MISSES)
    heights = browser.each(".timeline .bar", "e.height.baseVal.value")
    assert len(heights) == len(listed)
    assert heights[len(listed) * 3 // 8] > 50 and heights[len(listed) * 3 // 4] == 0
    browser.find(".timeline svg").send_keys(right, right, shift, right)
    part = by_instructions.view("report", "-e", MISSES, "--time", f"{listed[1]['time']},{listed[2]['time']}")
    assert browser.text(".timeline-readout").startswith(f"--time {part['time']} {part['total']:,} {MISSES}")
    browser.reload()
    assert browser.view()["time"] == part["time"] and len(browser.texts(".timeline .bar:not(.faded)")) == 2
    for _ in range(3):
        browser.back()
    assert not browser.texts(".timeline .faded")


@pytest.mark.slow
def test_fuzz_time_ranges(root, tmp_path):
    require_programs("clang")
    fuzz(root, tmp_path, "time_ranges", [b"10%-20%,5%/7", b"0.1,0.5 2, ,0.01"])


# ---- stat -I


@pytest.mark.parametrize(
    "options", [[], ["-e", "instructions"], ["--only-in", "scan"], ["--deterministic"]], ids=" ".join
)
def test_intervals_add_up_and_change_no_count(stat, phases, options):
    found = stat(phases, options=["-I", "2", *options]).json
    ends = [interval["end_seconds"] for interval in found["intervals"]]
    assert ends == sorted(set(ends)) and ends[-1] == pytest.approx(found["elapsed_seconds"])
    assert found["events"] == stat(phases, options=options).json["events"]
    for name, event in found["events"].items():
        values = [interval["events"][name]["value"] for interval in found["intervals"]]
        assert sum(values) == event["value"] and min(values) >= 0


def test_intervals_of_threads_and_children_add_up(stat, phases):
    found = stat("sh", "-c", f"{phases} threads & {phases}; wait", options=["-I", "5"]).json
    for name, event in found["events"].items():
        values = [interval["events"][name]["value"] for interval in found["intervals"]]
        assert sum(values) == event["value"] and min(values) >= 0


SERVER = """
    .globl _start
_start:
    xor %eax, %eax      # read(0, stack, 1)
    xor %edi, %edi
    mov %rsp, %rsi
    mov $1, %edx
    syscall
    test %eax, %eax
    jz 2f
    mov $1000, %ecx
1:  dec %ecx
    jnz 1b
    jmp _start
2:  mov $60, %eax
    syscall
"""


@pytest.mark.parametrize("events", ["instructions", "instructions,cycles"])
def test_a_waiting_server_shows_each_request_while_it_runs(misscope_path, compile_program, events):
    require_simulator()
    server = compile_program("server.s", text=SERVER)
    command = [misscope_path, "stat", "--cpu-model", "generic", "-I", "10", "-x,", "-e", events, server]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as tool:
        rows = (line.split(",") for line in tool.stderr)
        counts = (int(row[1]) for row, _ in zip(rows, range(4000)) if row[3:4] == ["instructions"])
        total = 0
        for request in range(3):
            while total < 5 + 2009 * request:
                total += next(counts)
            assert (total, next(counts)) == (5 + 2009 * request, 0)
            tool.stdin.write("x")
            tool.stdin.flush()
        tool.stdin.close()
        assert total + sum(counts) == 5 + 2009 * 3 + 4
