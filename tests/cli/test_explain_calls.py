"""`explain` charges what libraries and the kernel cost to the user's own lines."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from explaining import explain, kinds, marked_line  # noqa: F401
from recording import record  # noqa: F401

pytestmark = pytest.mark.simulator
slow = pytest.mark.slow

USERS = Path(__file__).parent / "programs" / "library_users.cc"
CASES = re.findall(r"; // (\w+): ([a-z-]+), (.*)$", USERS.read_text(), re.MULTILINE)


@pytest.fixture
def allocating(root):
    return root / "examples/explain/allocation.c"


@slow
@pytest.mark.parametrize("case, kind, words", CASES)
def test_the_finding_is_at_the_users_line(explain, compile_program, case, kind, words):
    findings = explain(compile_program(USERS, "-O2"), case)["findings"]
    first = findings[0]
    assert (first["kind"], first["line"]) == (kind, marked_line(USERS, f"// {case}: {kind}, {words}"))
    assert words in first["evidence"] + first["advice"]
    assert {each["file"] for each in findings} == {str(USERS)}
    assert sum(each["time_share"] for each in findings) <= 1


@slow
@pytest.mark.parametrize("case", ["tree", "sorting"])
def test_templates_that_are_not_inlined_are_one_finding(explain, compile_program, case):
    (first, *others) = explain(compile_program(USERS, "-O0"), case)["findings"]
    assert (first["kind"], first["file"], first["callee"]) == (
        "library-call", str(USERS), {"tree": "std::map::operator[]", "sorting": "std::sort"}[case],
    )  # fmt: skip
    assert "unpredictable-branch" not in [each["kind"] for each in others]


@pytest.mark.parametrize("flags", [["-static"], pytest.param(["-static", "-g0"], marks=slow), pytest.param(["-g0"], marks=slow)])
def test_libc_is_not_the_users_however_it_is_linked(explain, compile_program, allocating, flags):
    document = explain(compile_program(allocating, "-O2", *flags), "slow", 1)
    assert [(each["kind"], each["symbol"]) for each in document["findings"]] == [("allocation", "build")]


def test_the_users_own_library_is_looked_into(explain, compile_program, root):
    source = root / "examples/explain/library-call.c"
    library = compile_program(source, "-O2", "-shared", "-fPIC", "-Dmain=run")
    text = "int run(int, char **); int main(int argc, char **argv) { return run(argc, argv); }"
    program = compile_program("caller.c", "-Wl,--no-as-needed", str(library), text=text)
    first = explain(program, "slow", 1)["findings"][0]
    assert (first["callee"], first["file"], first["line"]) == ("strlen", str(source), marked_line(source))


def test_the_kernels_time_is_in_the_share_and_the_gain(record, compile_program, root):
    recording = record(compile_program(root / "examples/explain/system-calls.c", "-O2"), "slow", 1, options=["-g"])
    ((flushing, whole),) = recording.query(
        """SELECT sum((cycles + "kernel-cycles") * (symbol LIKE '%write' AND symbol NOT LIKE '%fwrite')),
                  sum(cycles + "kernel-cycles") FROM costs"""
    )
    first = recording.view("explain")["findings"][0]
    assert (first["kind"], first["numbers"]["calls"]) == ("system-calls", pytest.approx(20_000, abs=5))
    assert flushing / whole <= first["share"] == first["time_share"] < 1
    assert first["max_speedup"] == pytest.approx(1 / (1 - first["share"]), rel=0.01)


def test_without_call_paths_the_cause_is_still_named(misscope, record, compile_program, allocating):
    recording = record(compile_program(allocating, "-O2"), "slow", 1)
    assert kinds(recording.view("explain")) == ["allocation"]
    assert "record with -g" in misscope("explain", "-i", recording.path).stdout


@slow
def test_watching_the_allocator_changes_no_count(misscope, explain, compile_program, allocating):
    program = compile_program(allocating, "-O2")
    basis = explain(program, "slow", 1, options=["--deterministic"])["basis"]
    counted = misscope("stat", "--json", "--deterministic", "--cpu-model", "generic", program, "slow", 1)
    assert f"of {json.loads(counted.stderr)['events']['cycles']['value']:,} estimated cycles" in basis


RUST = """fn main() {
    let mut counts = std::collections::HashMap::new();
    for key in 0..if std::env::args().count() > 1 { 0 } else { 100000u64 } {
        *counts.entry(key % 64).or_insert(0u32) += 1;
    }
    for line in 0..if counts.is_empty() { 10000 } else { 0 } { println!("{line}"); }
}"""


@slow
@pytest.mark.needs("rustc")
def test_rusts_library(explain, tmp_path):
    (tmp_path / "counts.rs").write_text(RUST)
    subprocess.run(["rustc", "-g", "-O", "counts.rs"], cwd=tmp_path, check=True)
    hashing, printing = (explain(tmp_path / "counts", *words)["findings"][0] for words in ([], ["print"]))
    assert (hashing["kind"], hashing["line"]) == ("library-call", 4) and "SipHash" in hashing["evidence"]
    assert (printing["kind"], printing["line"]) == ("system-calls", 6) and "BufWriter" in printing["advice"]


FIRST_TOUCHES = """#include <stdlib.h>
int main(int argc, char **argv) {
    const long bytes = atol(argv[1]) << 20;
    volatile char *memory = malloc(bytes);
    for (long at = 0; at < bytes; at += 4096) {
        memory[at] = 1;
        for (int i = 0; i < 750; i++) __asm__ volatile(".rept 48; nop; .endr");
    }
}"""


@slow
def test_first_touches_are_named_though_they_are_not_most_of_the_time(explain, compile_program):
    program = compile_program("touches.c", "-O2", text=FIRST_TOUCHES)
    first = explain(program, 80)["findings"][0]
    assert (first["kind"], first["line"], first["numbers"]["faults"]) == ("page-faults", 6, pytest.approx(80 * 256, rel=0.01))
    assert first["share"] < 0.4 and "hugetlb=1" in first["advice"]
    small = explain(program, 16)
    assert kinds(small) == [] and re.search(r"first use of 16[.\d]*M of memory", small["summary"])


# Each function calls the one before it from two places, so the last has 65,536 paths to malloc.
MANY_PATHS = "\n".join([
    "#include <stdlib.h>",
    "static void *volatile kept;",
    "static void level0(void) { free(kept = malloc(2000)); }",
    *(f"static void level{i + 1}(void) {{ level{i}(); level{i}(); }}" for i in range(16)),
    "int main(void) { level16(); for (int i = 0; i < 50000; i++) free(kept = malloc(2000)); }",
])  # fmt: skip


@slow
def test_blocks_on_folded_paths_are_counted(explain, compile_program):
    first = explain(compile_program("many_paths.c", "-O0", text=MANY_PATHS))["findings"][0]
    assert (first["kind"], first["numbers"]["blocks"]) == ("allocation", pytest.approx(2**16 + 50000, rel=0.001))
