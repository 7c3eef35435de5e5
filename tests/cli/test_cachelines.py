"""`report --sort cacheline`, and the coherence misses of data objects."""

import json
import re
from pathlib import Path

import pytest
from explaining import explain, kinds, marked_line  # noqa: F401
from recording import record  # noqa: F401

SOURCE = Path(__file__).parent / "programs" / "taken_lines.c"
# Every turn misses each line. A thread's first has no copy to lose, so that is no coherence miss.
MISSES = pytest.approx(2 * 200 - 1, abs=2)
simulator = pytest.mark.simulator


def line_used_at(rows, mark):
    """The row of the cache line that the marked source line misses, and the accesses from there."""
    number = marked_line(SOURCE, mark)

    def accesses(row):
        return sorted((each for each in row["accesses"] if each["line"] == number), key=lambda each: each["bytes"])

    row = max(rows, key=lambda row: sum(each["coherence_misses"] for each in accesses(row)))
    return row, accesses(row)


@simulator
def test_a_plain_record_names_globals_and_tells_false_from_true(record, compile_program, misscope):
    recording = record("sh", "-c", compile_program(SOURCE))
    document = recording.view("report", "--sort", "cacheline")
    rows = document["rows"]
    assert document["all_lines"]["coherence_misses"] == document["total"] == sum(row["coherence_misses"] for row in rows)

    row, (first, second) = line_used_at(rows, "// apart")
    assert (row["sharing"], row["object"], row["threads"]) == ("false", "global apart in taken_lines", 2)
    assert (row["coherence_misses"], row["true_misses"]) == (MISSES, 0) and row["stall_cycles"] > 0
    assert [(each["bytes"], each["object"]["offset"]) for each in (first, second)] == [([[0, 7]], 128), ([[8, 15]], 136)]
    assert first["tid"] == row["pid"] != second["tid"] and first["reads"] and first["writes"] and not first["locked"]

    row, accesses = line_used_at(rows, "// together")
    assert (row["sharing"], row["true_misses"]) == ("true", MISSES)
    assert [(each["bytes"], each["locked"]) for each in accesses] == [([[8, 15]], True)] * 2

    assert line_used_at(rows, "// on the heap")[0]["object"] is None
    text = misscope("report", "-i", recording.path, "--sort", "cacheline").stdout
    assert re.search(r"false sharing of line 0x\w+: global apart in taken_lines", text) and "record with --objects" in text
    assert re.search(r"read\+write +8-15 +\+136 +words\[\] +\d+:taken_lines +take_turn \(taken_lines.c:\d+\)", text)
    assert "--objects" in misscope("report", "-i", recording.path, "--sort", "object").stderr
    assert all(row["coherence_misses"] < 10 for row in recording.rows("--sort", "cacheline", "-S", "play"))


@simulator
def test_heap_blocks_have_names_and_coherence_misses(record, compile_program):
    recording = record(compile_program(SOURCE), options=["--objects"])
    row, accesses = line_used_at(recording.rows("--sort", "cacheline"), "// on the heap")
    assert (row["sharing"], row["object"]) == ("false", "heap from main")
    allocated = marked_line(SOURCE, "// allocated")
    assert [(each["bytes"], each["object"]["offset"], each["object"]["line"]) for each in accesses] == [
        ([[16, 19]], 80, allocated),
        ([[20, 23]], 84, allocated),
    ]
    for event in ("coherence-misses", "L1-dcache-load-misses", "L2-misses"):
        found = {(row["object"], row["line"]): row["self"] for row in recording.rows("--sort", "object", "-e", event)}
        assert (found["heap from main", allocated], found["global apart in taken_lines", None]) == (MISSES, MISSES)


@simulator
def test_a_region_has_only_its_own_lines(record, compile_program):
    rows = record(compile_program(SOURCE), options=["--region", "heap"]).rows("--sort", "cacheline")
    assert rows[0]["coherence_misses"] == MISSES
    assert not any("apart" in (row["object"] or "") for row in rows)


@simulator
def test_one_thread_has_no_lines(record, misscope):
    recording = record("true")
    assert recording.rows("--sort", "cacheline") == []
    assert "No thread took" in misscope("report", "-i", recording.path, "--sort", "cacheline").stdout


@pytest.mark.parametrize("words, message", [
    (["report", "--sort", "cacheline", "-i"], "record it with 'misscope record --source simulated'"),
    (["report", "--sort", "cacheline,line", "-i"], "no other key"),
])  # fmt: skip
def test_what_cannot_be_shown(misscope, root, words, message):
    result = misscope(*words, root / "tests/data/version-1-simulated.prof")
    assert result.returncode == 2 and message in result.stderr


def test_a_profile_of_version_2(misscope, root):
    """In the sample, two threads take 200 turns each on the words of one line."""
    result = misscope("report", "--json", "--sort", "cacheline", "-i", root / "tests/data/version-2-cachelines.prof")
    rows = {row["object"]: row for row in json.loads(result.stdout)["rows"]}
    assert rows["global apart in taken_lines"]["false_misses"] == MISSES


INTERLEAVED = """#include <pthread.h>
static long values[1 << 18];
static void *add(void *first) {
    for (int pass = 0; pass < 8; pass++)
        for (long i = (long)first; i < 1 << 18; i += 2) __atomic_fetch_add(&values[INDEX], 1, __ATOMIC_RELAXED);
    return 0;
}
int main(void) { pthread_t other; pthread_create(&other, 0, add, (void *)1); add(0); return pthread_join(other, 0); }"""


@simulator
@pytest.mark.slow
def test_explain_sees_false_sharing_of_more_lines_than_a_profile_keeps(explain, compile_program):
    first = explain(compile_program("interleaved.c", "-DINDEX=i%(1<<15)", text=INTERLEAVED))["findings"][0]
    assert (first["kind"], first["line"]) == ("false-sharing", 5)


@simulator
@pytest.mark.slow
def test_explain_advises_no_padding_for_true_sharing(explain, compile_program):
    document = explain(compile_program("interleaved.c", "-DINDEX=0", text=INTERLEAVED))
    assert kinds(document)[0] == "true-sharing" and "false-sharing" not in kinds(document)


@simulator
def test_a_contended_mutex_is_true_sharing(record, compile_program):
    """Its lock first reads the mutex's kind, which nobody writes."""
    source = """#include <pthread.h>
        static _Alignas(64) pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        static void *take(void *nothing) {
            for (int i = 0; i < 20000; i++) pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
            return nothing;
        }
        int main(void) { pthread_t other; pthread_create(&other, 0, take, 0); take(0); return pthread_join(other, 0); }"""
    recording = record(compile_program("mutex.c", text=source), options=["--deterministic"])
    first = recording.rows("--sort", "cacheline")[0]
    assert (first["object"], first["sharing"]) == ("global mutex in mutex", "true")
    assert "false-sharing" not in kinds(recording.view("explain"))
