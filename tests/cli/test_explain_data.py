"""`explain` names types and fields, tries fixes in the simulator, and checks itself with --verify."""

import json
import re
import shutil
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest
from explaining import explain  # noqa: F401
from sampling import can_sample  # noqa: F401

pytestmark = pytest.mark.simulator
slow = pytest.mark.slow

PROGRAMS = Path(__file__).parent / "programs"
TYPES, FIXES = PROGRAMS / "data_types.cc", PROGRAMS / "tried_fixes.c"
ACCESSED_FIELDS = """
    SELECT functions.name, types.name, fields.name FROM typed_accesses AS access
    JOIN types ON types.id = access.type
    JOIN instructions ON instructions.id = access.instruction
    JOIN functions ON functions.id = instructions.function
    LEFT JOIN fields ON fields.type = access.type AND fields.offset < access.offset + access.size_bytes
        AND access.offset < fields.offset + fields.size_bytes"""


@slow
@pytest.mark.parametrize(
    "command",
    ["g++ -O2", "clang++ -O2", "g++ -O0", "clang++ -O2 -gdwarf-4 -fno-pic -no-pie"]
    + ["g++ -O2 -gsplit-dwarf", "clang++ -O2 -gsplit-dwarf", "g++ -O2 -gsplit-dwarf -gdwarf-4"],
)
def test_each_way_through_memory_gets_its_type_and_fields(misscope, tmp_path, command):
    if not shutil.which(compiler := command.split()[0]):
        pytest.skip(f"{compiler} is absent")
    program, profile = tmp_path / "program", tmp_path / "profile"
    subprocess.run([*command.split(), "-g", TYPES, "-o", program], check=True, cwd=tmp_path)
    assert misscope("record", "--cpu-model", "generic", "-o", profile, program).returncode == 0
    found = defaultdict(lambda: defaultdict(set))
    with closing(sqlite3.connect(profile)) as database:
        for function, type_name, field in database.execute(ACCESSED_FIELDS):
            found[function][type_name].add(field)
    cases = re.findall(r"// (.+?)(?:: (.+))?\nKERNEL long (\w+)", TYPES.read_text())
    assert len(cases) == 10
    for type_name, fields, function in cases:
        if not fields:
            assert not found[function]
        elif (command, function) != ("g++ -O0", "of_members"):  # its callee reads one of the two
            assert found[function][type_name] == set(fields.split()), function


def test_a_stored_profile_has_the_fields_and_the_trials(misscope, compile_program, tmp_path):
    profile = tmp_path / "profile"
    program = compile_program(FIXES, "-O2")
    assert misscope("record", "--cpu-model", "generic", "-o", profile, program, "scan", 50000, "none", 30).returncode == 0
    findings = json.loads(misscope("explain", "--json", "-i", profile).stdout)["findings"]
    (finding,) = (each for each in findings if each["kind"] == "low-line-use")
    fields = [{"name": "price", "offset": 208, "size": 8}, {"name": "qty", "offset": 216, "size": 8}]
    assert finding["type"] == {"name": "Order", "size": 224, "fields": fields}
    assert "The loop reads `price` and `qty`, 16 of `Order`'s 224 bytes." in finding["evidence"]
    assert "keep `price` and `qty` in an array of their own, with 16 bytes to an element" in finding["advice"]
    assert finding["trials"][0] == {"change": "pack", "amount": 16, "speedup": finding["predicted_speedup"]}
    assert 1.1 < finding["predicted_speedup"] <= finding["max_speedup"] + 0.01
    text = misscope("explain", "-i", profile).stdout
    assert re.search(r"at most [\d.]+x faster; the change gives an estimated [\d.]+x\n", text)


@slow
@pytest.mark.parametrize(
    "loop, count, rounds, change",
    [
        ("scan", 10000, 200, "pack"),
        ("scan", 10000, 200, "prefetch"),
        ("look-up", 100000, 10, "prefetch"),
        ("list", 100000, 10, "huge-pages"),
        ("columns", 200, 40, "pad"),
    ],
)
def test_a_prediction_is_near_the_simulation_of_the_real_fix(explain, stat, compile_program, loop, count, rounds, change):
    program = compile_program(FIXES, "-O2")
    findings = explain(program, loop, count, "none", rounds)["findings"]
    finding, trial = next((each, trial) for each in findings for trial in each["trials"] if trial["change"] == change)
    before, after, before_alone, after_alone = (
        stat(program, loop, count, fix, n) for n in (rounds, 0) for fix in ("none", change)
    )
    loop_before, loop_after = before["cycles"] - before_alone["cycles"], after["cycles"] - after_alone["cycles"]
    saved, bound = (before["total-cycles"] * (1 - 1 / gain) for gain in (trial["speedup"], finding["max_speedup"]))
    # A fix may also cure stalls that the finding is not about.
    assert saved == pytest.approx(min(loop_before - loop_after, bound), abs=0.15 * loop_before)


LOOSE = """
#include <stdlib.h>
struct Loose { char tag; long key; char mark; long left[6]; char flag; long value; int spare; long rest[4]; };
int main(int argc, char **argv) {
    struct Loose *items = calloc(20000, sizeof *items);
    long sum = 0;
    for (int pass = 0; pass < 100; pass++)
        for (volatile struct Loose *item = items; item < items + 20000 * argc; item++) sum += item->tag + item->spare;
    return sum;
}"""


@slow
def test_an_order_is_proposed_for_a_structure_with_holes(explain, compile_program):
    findings = explain(compile_program("loose.c", "-O2", text=LOOSE))["findings"]
    (advice,) = (each["advice"] for each in findings if each["kind"] == "low-line-use")
    assert "declare `tag` and `spare` side by side: they now span 92 bytes" in advice
    order = "`key`, `left`, `value`, `rest`, `spare`, `tag`, `mark` and `flag`"
    assert f"in the order {order}, `struct Loose` would have 104 bytes in place of 128" in advice


SHARED = """
#include <pthread.h>
#include <stdatomic.h>
static _Alignas(64) struct Queue { atomic_long head, tail; } queues[2];
__attribute__((noipa)) void *push(void *data) {
    struct Queue *queue = data;
    for (int i = 0; i < 500000; i++) queue->tail++;
    return 0;
}
__attribute__((noipa)) void pop(struct Queue *queue) {
    for (int i = 0; i < 500000; i++) queue->head++;
}
int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, 0, push, &queues[argc - 1]);
    pop(queues);
    return pthread_join(thread, 0);
}"""


@slow
@pytest.mark.parametrize(
    "arguments, advice",
    [([], "Separate `head` from `tail` in `struct Queue`"), (["apart"], "Declare `struct Queue` (shared.c:4) with alignas(64)")],
)
def test_false_sharing_names_what_to_separate(explain, compile_program, misscope, tmp_path, arguments, advice):
    program = compile_program("shared.c", "-O2", text=SHARED)
    first = explain(program, *arguments)["findings"][0]
    assert first["kind"] == "false-sharing" and advice in first["advice"]
    misscope("record", "--cpu-model", "generic", "-o", tmp_path / "profile", program, *arguments)
    table = misscope("report", "--sort", "cacheline", "-i", tmp_path / "profile").stdout
    assert "struct Queue.head" in table and "struct Queue.tail" in table


def verified(misscope, tmp_path, *program, **options):
    path = tmp_path / "verified.json"
    result = misscope("explain", "--verify", "--json", "-o", path, "--", *program, **options)
    return result, json.loads(path.read_text())


@pytest.mark.parametrize("source", ["pipe", pytest.param("file", marks=slow)])
def test_the_second_run_reads_the_same_input_and_shows_no_output(misscope, can_sample, tmp_path, source):
    text, copies = "".join(f"line {n}\n" for n in range(30000)), tmp_path / "copies"
    (tmp_path / "input").write_text("skipped\n" + text)
    with open(tmp_path / "input", "rb", buffering=0) as file:
        file.seek(len("skipped\n"))
        given = {"input": text} if source == "pipe" else {"input": None, "stdin": file}
        result, document = verified(misscope, tmp_path, "tee", "-a", copies, **given)
    assert (result.returncode, result.stdout, copies.read_text()) == (0, text, 2 * text)
    assert document["verified"] is not None


@slow
def test_a_second_run_that_ends_otherwise_verifies_nothing(misscope, can_sample, tmp_path):
    result, document = verified(misscope, tmp_path, "mkdir", tmp_path / "once")
    assert (result.returncode, document["verified"]) == (0, None)
    assert "the native run ended with status 1 and the simulated one with 0" in document["warnings"][-1]


def test_verify_needs_a_whole_run(misscope):
    for words in (["-i", "absent"], ["--only-in", "main", "true"]):
        result = misscope("explain", "--verify", *words)
        assert result.returncode == 2 and "--verify" in result.stderr


# It knows whether it is simulated, since only the first run can make the folder.
TWO_FACED = """
#include <sys/stat.h>
static int cells[64][1024];
__attribute__((noipa)) void columns(int passes) {
    for (int i = 0; i < passes * 1024; i++)
        for (int row = 0; row < 64; row++) ((volatile int *)cells[row])[i % 1024]++;
}
__attribute__((noipa)) void count(long steps) {
    for (volatile long i = 0; i < steps; i++) continue;
}
int main(int argc, char **argv) {
    int is_native = argc > 1 && mkdir(argv[1], 0700) != 0;
    columns(is_native ? 1 : 100);
    count(is_native ? 100000000 : 1);
}"""


@slow
def test_the_clock_finds_the_loop_or_says_where_the_time_really_goes(misscope, can_sample, compile_program, tmp_path):
    program = compile_program("two_faced.c", "-O2", text=TWO_FACED)
    check = verified(misscope, tmp_path, program)[1]["findings"][0]["verified"]
    assert check["estimated_share"] > 0.9 and check["measured_share"] > 0.6
    assert check["interval"][0] <= check["measured_share"] <= check["interval"][1]
    document = verified(misscope, tmp_path, program, tmp_path / "first")[1]
    assert document["findings"][0]["verified"]["verdict"] == "lower"
    assert "The estimate lacks most in count " in document["verified"]["summary"]


BYTES = """static char buffer[4 << 20];
int main(void) {
    for (int pass = 0; pass < 30; pass++)
        for (volatile char *at = buffer; at < buffer + sizeof buffer; at += 128) ++*at;
}"""


@pytest.mark.slow
@pytest.mark.parametrize("debugging", ["-g", "-g1"])
def test_a_buffer_of_bytes_is_no_structure(explain, compile_program, debugging):
    program = compile_program("bytes.c", "-O2", "-g0", debugging, text=BYTES)
    first = explain(program)["findings"][0]
    assert first["kind"] == "low-line-use" and "struct" not in first["advice"]
