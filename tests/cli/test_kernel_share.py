"""Simulated page faults, and the estimate of the kernel's time."""

import json
import os
import re
import subprocess
import sys

import pytest
from explaining import explain  # noqa: F401
from recording import record  # noqa: F401

pytestmark = pytest.mark.simulator

EVENTS = ["-e", "page-faults,kernel-cycles"]
KEYS = "call file_call path mapping process copy fault new_page file_page".split()
PAGES = 128  # less than a huge page, even twice over

FAULTS_PER_PAGE = {
    "write-twice": 1,
    "read-then-write": 2,
    "unmap": 2,
    "map-over": 2,
    "dont-need": 2,
    "move": 1,
    "break": 2,
    "populate": 0,
    "protect": 2,
    "write-barrier": 2,
    "file": 1 / 16,
    "private-file": 1 + 1 / 16,
    "read-call": 1,
    "vector-call": 1,
    "write-to-null": 0,
    "stack": 1,
    "child-reads": 1,
    "both-write": 3,
    "child-reads-file": 2 / 16,
    "child-reads-shared": 1 + 1 / 16,
    "holes": 1 + 1 / 16,  # the second mapping finds the pages of the first
    "private-holes": 1,
    "zero": 1,
    "thread-pool": 20,
    "threads-alone": 3 * 20,
    "terabytes": 100,
}


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("tests/cli/programs/page_faults.c", "-static")


def growth(stat, program, scenario, event, pages=PAGES, options=EVENTS, **more):
    """What `pages` more pages add to the event."""
    small, large = (stat(program, scenario, f"{count:05}", options=options, **more) for count in (pages, 2 * pages))
    return large[event] - small[event]


def only(**costs):
    keys = [f"kernel.{key}={costs.get(key, 0)}" for key in KEYS]
    return ["--set", ",".join([*keys, "latency.fence=50", f"latency.syscall={50 + costs.get('entry', 0)}"]), *EVENTS]


@pytest.mark.parametrize("scenario", FAULTS_PER_PAGE)
def test_faults_per_page(stat, program, scenario):
    # A frame is a little less than a page, and threads may or may not come to wait for each other.
    slack = 3 if scenario == "stack" or "thread" in scenario else 0
    assert abs(growth(stat, program, scenario, "page-faults") - PAGES * FAULTS_PER_PAGE[scenario]) <= slack


@pytest.mark.parametrize("model, changes", [("cachegrind", "line.size=64"), ("generic", "page.size=2M")])
def test_faults_need_no_tlb_of_their_size(stat, program, model, changes):
    options = ["--set", changes]
    assert growth(stat, program, "read-then-write", "page-faults", options=options, model=model) == 2 * PAGES


def test_counts_do_not_depend_on_what_else_is_simulated(stat, program):
    alone, among_all = (stat(program, "both-write", 300, options=options) for options in (EVENTS, []))
    assert [alone[event] for event in EVENTS[1].split(",")] == [among_all["page-faults"], among_all["kernel-cycles"]]


def test_unmapping_flushes_the_tlbs(stat, program):
    # So few pages fit in the first TLB, and would hit when they are written again.
    assert growth(stat, program, "unmap", "dTLB-store-misses", pages=8, options=["-e", "dTLB-store-misses"]) == 2 * 8


@pytest.mark.parametrize("scenario, setting, is_huge", [
    ("write-twice", "always", True), ("write-twice", "madvise", False),
    ("advised", "madvise", True), ("advised", "never", False), ("huge-disabled", "always", False),
])  # fmt: skip
def test_transparent_huge_pages(stat, program, scenario, setting, is_huge):
    options = ["--set", f"page.transparent={setting}", "-e", "page-faults,dTLB-store-misses"]
    small, large = (stat(program, scenario, pages, options=options) for pages in ("0512", "1024"))
    assert large["page-faults"] - small["page-faults"] == (1 if is_huge else 512)
    assert large["dTLB-store-misses"] - small["dTLB-store-misses"] == pytest.approx(1 if is_huge else 512, abs=30)


@pytest.mark.parametrize("scenario, costs, cycles_per_page", [
    ("read-then-write", {"fault": 100, "new_page": 1000}, 2 * 100 + 1000),
    ("unmap", {"new_page": 1000}, 2 * 1000),
    ("file", {"file_page": 10}, 10),
    ("file", {"call": 7, "file_call": 50}, 7 + 2 * 50),  # each page is a call that makes the file longer
    ("overwrite", {"new_page": 1000}, 2 * 1000),  # a page of the buffer, and one of the file
    ("overwrite", {"copy": 100}, 4 * 4 * 100),
    ("past-the-end", {"file_page": 10}, 10),
    ("random", {"copy": 100}, 2 * 4 * 30 * 100),
    ("pipe", {"mapping": 1000}, 2 * 1000),
    ("file", {"entry": 30}, 30),
    ("read-call", {"copy": 100}, 4 * 100),
    ("write-to-null", {"copy": 100}, 0),
    ("both-write", {"copy": 100}, 4 * 100),
    ("write-barrier", {"mapping": 1000}, 1000),
])  # fmt: skip
def test_costs(stat, program, scenario, costs, cycles_per_page):
    assert growth(stat, program, scenario, "kernel-cycles", options=only(**costs)) == PAGES * cycles_per_page


def test_fork_and_exec(stat, program):
    # The shell forks or vforks for the first command. Only a fork copies memory, and costs more.
    cycles = stat("sh", "-c", f"{program} unmap 1; exit", options=only(process=1000))["kernel-cycles"]
    assert cycles in (600 + 200, 600 + 50)


def test_attributed_to_the_instruction(record, program):  # noqa: F811
    recording = record(program, "read-then-write", PAGES, options=["-g", *only(fault=100)])
    for event, each in (("page-faults", 1), ("kernel-cycles", 100)):
        rows = recording.by_symbol("-e", event)
        assert rows["read_pages"]["self"] == rows["write_pages"]["self"] == PAGES * each
        assert rows["main"]["children"] >= 2 * PAGES * each
    calls = record(program, "read-call", PAGES, options=EVENTS).rows("-e", "page-faults")
    # Newer versions of glibc make every call that can be cancelled in one function.
    assert any(name in calls[0]["symbol"] for name in ("read", "syscall_cancel")) and calls[0]["self"] >= PAGES


def test_only_in(stat, program):
    assert stat(program, "unmap", PAGES, options=["--only-in", "write_pages", *EVENTS])["page-faults"] == 2 * PAGES


def test_user_and_kernel_time_are_apart(stat, misscope, program):
    result = stat(program, "unmap", PAGES)
    metrics, events = result.json["metrics"], result.json["events"]
    assert metrics["estimated-native-seconds"] == pytest.approx(result["cycles"] / 3e9)
    assert metrics["estimated-kernel-seconds"] == pytest.approx(result["kernel-cycles"] / 3e9)
    assert (events["page-faults"]["source"], events["kernel-cycles"]["source"]) == ("simulated", "estimated")
    text = misscope("stat", "--cpu-model", "generic", program, "unmap", PAGES).stderr
    assert "native user time, estimated" in text and "native kernel time, estimated" in text
    assert text.index("fetch-cycles") > text.index("Where the estimated cycles go")


def test_explain_where_the_kernel_dominates(explain, program):  # noqa: F811
    result = explain(program, "map-afresh", 16)
    assert [(each["kind"], each["symbol"]) for each in result["findings"]] == [("page-faults", "write_pages")]
    assert re.search(r"kernel takes an estimated 9\d% .* page faults in write_pages", result["summary"])


def test_the_kernels_own_count_is_preferred(misscope):
    def origin(*options):
        result = misscope("stat", "--json", "-e", "page-faults", *options, "true")
        return json.loads(result.stderr)["events"]["page-faults"].get("source")

    assert origin("--source", "simulated") == "simulated"
    assert origin() == ("measured" if origin("--source", "hardware") == "measured" else "simulated")


@pytest.mark.slow
@pytest.mark.parametrize("command", [
    [sys.executable, "-c", "words = [str(i) * 3 for i in range(200000)]"],
    ["sh", "-c", "seq 300000 | sort -S 20M --parallel=1 | tail -1"],
], ids=["python", "pipeline"])  # fmt: skip
def test_against_a_native_run(stat, command):
    subprocess.run(command, check=True, capture_output=True)  # so that its files are in the page cache
    native = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    usage = os.wait4(native.pid, 0)[2]
    native.returncode = 0
    simulated = stat(*command, options=EVENTS, model="host")["page-faults"]
    assert simulated == pytest.approx(usage.ru_minflt + usage.ru_majflt, rel=0.1)
