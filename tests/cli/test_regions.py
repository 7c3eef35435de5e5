"""Regions from misscope.h, --region and --only-in."""

import subprocess

import pytest
from recording import record  # noqa: F401

pytestmark = pytest.mark.simulator

# loads(n) makes exactly n loads, all of the first line of `memory`.
PROGRAM = r"""#include <misscope.h>
#include <pthread.h>
#include <string.h>
static char memory[8192] __attribute__((aligned(64)));
static volatile int sink;
static inline __attribute__((always_inline)) void loads(long count) {
    __asm__ volatile("1: cmpb $0, (%1); dec %0; jnz 1b" : "+r"(count) : "r"(memory));
}
static inline __attribute__((always_inline)) void scan(void) {
    for (int i = 0; i < 8192; i += 64) (void)((volatile char *)memory)[i];
}
__attribute__((noinline)) void leaf(void) { loads(1000); }
__attribute__((noinline)) void branch(int depth) {
    if (depth) branch(depth - 1); else leaf();
    sink = 0;
}
__attribute__((noinline)) void unused(void) { sink = 1; }
static void *worker(void *none) {
    misscope_begin("both"); loads(5); misscope_end("both");
    return none;
}
int main(int argc, char **argv) {
    for (int i = 0; i < 3; i++) {
        misscope_begin("outer"); loads(100);
        misscope_begin("inner"); loads(10);
        misscope_begin("inner"); loads(1); misscope_end("inner");
        misscope_end("outer"); loads(20);
        misscope_end("inner");
    }
    misscope_begin("cold"); scan(); misscope_end("cold");
    misscope_begin("warm"); scan(); misscope_end("warm");
    misscope_begin("calls"); leaf(); misscope_end("calls");
    branch(3);
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    misscope_begin("both"); loads(7); misscope_end("both");
    pthread_join(thread, 0);
    if (argc > 1) { misscope_end("stray"); misscope_begin("=open,\033[2J"); }
    return memchr(argv[0], 0, (size_t)argc + 3) != 0;
}
"""

LOADS = "L1-dcache-loads"


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("regions.c", text=PROGRAM)


def regions_of(counted):
    return {region["name"]: region for region in counted.json["regions"]}


@pytest.mark.parametrize("source", ["native.c", "native.cc"])
def test_the_header_runs_natively(compile_program, source):
    text = '#include <misscope.h>\nint main(void) { misscope_begin("a"); misscope_end("a"); }'
    program = compile_program(source, "-Wall", "-Wextra", "-Wpedantic", "-Werror", text=text)
    assert subprocess.run([program]).returncode == 0


def test_stat_shows_each_region(stat, program):
    regions = regions_of(stat(program))
    found = {name: (r["entries"], r["events"][LOADS]["value"]) for name, r in regions.items()}
    assert found == {
        "outer": (3, 3 * 111),
        "inner": (6, 3 * 31),
        "cold": (1, 128),
        "warm": (1, 128),
        "calls": (1, 1001),
        "both": (2, 12),
    }


def test_instructions_alone(stat, program):
    def instructions(*options):
        regions = regions_of(stat(program, options=options))
        return {name: r["events"]["instructions"]["value"] for name, r in regions.items()}

    assert instructions("-e", "instructions") == instructions()
    assert stat(program, options=["-e", "instructions", "--only-in", "leaf"])[
        "instructions"
    ] == pytest.approx(2 * 3000, abs=10)


def test_caches_stay_warm_outside_a_region(stat, program):
    assert stat(program, options=["--region", "cold"])["L1-dcache-load-misses"] == 127
    assert stat(program, options=["--region", "warm"])["L1-dcache-load-misses"] == 0


def test_table_and_columns(misscope, program):
    table = misscope("stat", "-e", LOADS, "-r", "2", program).stderr
    assert table.split("Region outer, entered 3 times (mean of 2 runs)\n")[1].split()[0] == "333"
    lines = misscope("stat", "-e", LOADS, "-x,", program).stderr.splitlines()
    assert lines[0].split(",")[2] == LOADS
    assert lines[1].split(",")[:4] == ["region outer", "333", "", LOADS]


def test_regions_are_listed_by_thread_and_then_by_first_use(stat, compile_program):
    text = r"""#include <misscope.h>
    #include <pthread.h>
    #include <unistd.h>
    static void mark(const char *name) { misscope_begin(name); misscope_end(name); }
    static void *worker(void *none) { mark("c"); mark("shared"); mark("a"); return none; }
    int main(void) {
        pthread_t thread;
        pthread_create(&thread, 0, worker, 0);
        pthread_join(thread, 0);
        usleep(100000);
        mark("z"); mark("shared"); mark("b");
    }"""
    assert list(regions_of(stat(compile_program("order.c", text=text)))) == ["z", "shared", "b", "c", "a"]


def test_marks_that_do_not_pair_up(misscope, program):
    text = misscope("stat", "-x,", program, "unpaired").stderr
    assert "'stray' was ended in a thread where it was not open" in text
    assert "was not ended" in text and "\nregion =open_\\x1b[2J," in text and "\033" not in text


# Each return loads its address.
@pytest.mark.parametrize(
    "options, loads",
    [
        (["--region", "outer"], 333),
        (["--region", "outer", "--region", "inner"], 3 * 131),
        (["--only-in", "leaf"], 2 * 1001),
        (["--only-in", "branch"], 1001 + 4),
        (["--only-in", "branch", "--only-in", "leaf"], 2 * 1001 + 4),
        (["--only-in", "leaf", "--region", "calls"], 1001),
    ],
)
def test_restriction(stat, record, program, options, loads):
    assert stat(program, options=options)[LOADS] == loads
    for paths in [[], ["-g"]]:
        rows = record(program, options=[*options, *paths]).rows("-e", LOADS)
        assert sum(row["self"] for row in rows) == loads


def test_restricted_threads(stat, program):
    counted = stat(program, options=["--region", "both", "--per-thread"])
    assert [thread["events"][LOADS]["value"] for thread in counted.json["threads"]] == [7, 5]
    assert counted.json["only_within"] == "region 'both'"


def test_a_library_function_that_is_chosen_at_load_time(record, program):
    rows = record(program, options=["--only-in", "memchr"]).rows()
    assert any("libc" in row["dso"] and row["symbol"] not in ("memchr", "memchr@plt") for row in rows)


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--region", "outre"], 2, "did you mean 'outer'"),
        (["--only-in", "brnach"], 2, "did you mean 'branch'"),
        (["--only-in", "scan"], 2, "'scan' was only inlined"),
        (["--only-in", "unused"], 0, "'unused' exists but never ran"),
    ],
)
def test_names_that_count_nothing(misscope, program, options, status, message):
    result = misscope("stat", *options, program)
    assert result.returncode == status and message in result.stderr


VALGRIND_REQUESTS = r"""#include <valgrind/callgrind.h>
static inline __attribute__((always_inline)) void turns(long count) {
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count));
}
int main(void) {
    turns(1);
    CALLGRIND_START_INSTRUMENTATION; turns(20); CALLGRIND_STOP_INSTRUMENTATION;
    turns(1);
    CALLGRIND_TOGGLE_COLLECT; turns(300);
    CALLGRIND_DUMP_STATS; turns(4000);
    CALLGRIND_ZERO_STATS; turns(50000);
    CALLGRIND_TOGGLE_COLLECT;
    turns(1);
}
"""


@pytest.mark.needs("valgrind")
def test_valgrinds_requests_make_regions(stat, compile_program):
    program = compile_program("requests.c", text=VALGRIND_REQUESTS)
    regions = stat(program, options=["-e", "conditional-branches"]).json["regions"]
    turns = {each["name"]: each["events"]["conditional-branches"]["value"] for each in regions}
    assert turns == {"valgrind-1": 320, "valgrind-2": 4000, "valgrind-3": 50000}
