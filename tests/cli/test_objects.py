"""`record --objects`: which data object each miss is charged to."""

import json
import re
import subprocess

import pytest
from recording import record  # noqa: F401
from web_browser import browser, chromium  # noqa: F401

pytestmark = pytest.mark.simulator

SOURCE = "tests/cli/programs/data_objects.cc"
LINES = 1536
MISSES = "L1-dcache-load-misses"


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program(SOURCE)


@pytest.fixture(scope="module")
def marked(root):
    """marked(*cases) gives {line: passes}, from the program's comments."""

    def find(*cases):
        lines = (root / SOURCE).read_text().splitlines()
        found = ((number, re.search(r"// (\w+) (\d+)$", text)) for number, text in enumerate(lines, 1))
        return {number: int(match[2]) for number, match in found if match and match[1] in cases}

    return find


def passes(profile, function="sweep"):
    """By line, or else by name. A first pass can find a third of its lines in the cache."""
    rows = profile.rows("--sort", "object", "-e", MISSES, "-S", function)
    return {row["line"] or row["object"]: round(row["self"] / LINES) for row in rows if row["self"] > LINES}


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-static"]], ids=" ".join)
def test_every_kind_of_object(record, compile_program, marked, flags):
    profile = record(compile_program(SOURCE, *flags), "kinds", options=["--objects"])
    assert passes(profile) == {**marked("kinds"), "stack": 100, "global table in data_objects": 200}
    rows = {row["line"]: row for row in profile.rows("--sort", "object") if row["file"]}
    for line, count in marked("kinds").items():
        assert rows[line]["object"] == ("anonymous mapping" if count == 90 else "heap") + " from kinds"
        assert rows[line]["blocks"] == 1 and rows[line]["bytes"] - 64 * LINES in (0, 1)
    assert "cannot follow" not in profile.process.stderr


@pytest.mark.parametrize("cases", ["reuse", "fork reuse"])
def test_blocks_are_followed(record, program, marked, cases):
    profile = record(program, cases.split()[0], options=["--objects"])
    assert passes(profile) == marked(*cases.split())


def test_blocks_pass_between_threads(record, program, marked):
    found = passes(record(program, "threads", options=["--objects"]))
    assert found.pop("stacks of other threads") == 30
    assert found == pytest.approx(marked("threads"), rel=0.02)


@pytest.mark.parametrize("case", ["kinds", "lists", "reuse"])
def test_no_count_changes(record, program, case):
    def counts(*options):
        profile = record(program, case, options=["-g", "--deterministic", *options])
        return profile, profile.query("SELECT name, total FROM events"), profile.rows("-e", "all")

    _, *plain = counts()
    profile, *with_objects = counts("--objects")
    assert with_objects == plain
    rows = profile.rows("--sort", "object", "-e", "all")
    for name, total in plain[0]:
        assert sum(row["events"][name]["self"] for row in rows) == total
    unknown = next(row for row in rows if row["object"] == "[unknown]")["events"]
    for name, total in plain[0]:
        if re.match(r"(L1-dcache|L1-dTLB|dTLB|LLC)-(load|store)-misses", name):
            assert unknown[name]["self"] <= 0.05 * total + 20, name


def test_small_blocks_within_one_function(record, program, marked):
    profile = record(program, "lists", options=["--objects", "--only-in", "walk"])
    assert passes(profile, "walk") == marked("lists")
    report = profile.view("report", "--sort", "object", "-e", "L1-dcache-store-misses")
    assert report["total"] == 0 and report["rows"] == []


def test_a_finding_names_no_object_that_has_a_minority_of_its_misses(record, program):
    profile = record(program, "kinds", options=["--objects", "--set", "l2.size=64K,llc.size=64K"])
    findings = profile.view("explain", "-S", "sweep")["findings"]
    assert findings and all(finding["object"] is None for finding in findings)


def test_a_hidden_allocator_is_reported(record, compile_program, misscope):
    profile = record(compile_program(SOURCE, "-static", "-s"), "lists", options=["--objects"])
    assert "cannot follow the allocator of" in profile.process.stderr
    text = misscope("report", "-i", profile.path, "--sort", "object").stdout
    assert "cannot follow the allocator of" in text
    assert profile.rows("--sort", "object")[0]["object"] == "heap, outside any block"


def test_an_allocator_of_the_programs_own_keeps_its_registers(record, compile_program):
    text = """
        #include <stddef.h>
        static char pool[1 << 20], *next = pool;
        __attribute__((noinline)) void *malloc(size_t size) { return (next += size) - size; }
        void free(void *block) {}
        int main(int count, char **words) {
            double sum = 0;
            for (int i = 0; i < 1000; i++) sum += count + *(volatile char *)malloc(256);
            return sum != 1000;
        }"""
    program = compile_program("pool.c", "-O2", "-fno-builtin", text=text)
    rows = record(program, options=["--objects"]).rows("--sort", "object", "-S", "main")
    assert (rows[0]["object"], rows[0]["blocks"]) == ("heap from main", 1000)
    assert rows[0]["self"] == pytest.approx(1000, abs=1)


def test_the_page_lists_them(record, misscope, browser, program, tmp_path):
    page = tmp_path / "page.html"
    profile = record(program, "kinds", options=["--objects"])
    assert misscope("report", "-i", profile.path, "--html", page).returncode == 0
    browser.open(page, fragment=f"#list=objects&event={MISSES}")
    assert browser.texts("#objects .name")[0] == "global table in data_objects, 96K"


def test_refusals(record, misscope, program, tmp_path):
    result = misscope("record", "--objects", "-e", "branches", "-o", tmp_path / "none", program, "kinds")
    assert result.returncode == 2 and "--objects charges cache and TLB misses" in result.stderr
    result = misscope("report", "-i", record(program, "nothing").path, "--sort", "object")
    assert result.returncode == 2 and "record --objects" in result.stderr


@pytest.mark.parametrize("size", [200, pytest.param(600, marks=pytest.mark.slow)])
def test_the_matrix_that_is_walked_by_column(record, compile_program, misscope, size):
    program = compile_program("bench/workloads/matmul.c", "-O2")
    # A column of the small matrix must not fit in the cache either.
    options = ["--objects", *(["--set", "l1d.size=8K"] if size < 600 else [])]
    profile = record(program, size, "col", options=options)
    report = profile.view("report", "--sort", "object")
    top = report["rows"][0]
    print(f"{top['self'] / report['total']:.1%} of {report['event']}")
    assert report["event"] == MISSES and top["self"] > 0.85 * report["total"]
    assert (top["object"], top["bytes"]) == ("heap from main #2", 8 * size * size)

    def strided_objects(explanation):
        return [each["object"] for each in explanation["findings"] if each["kind"] == "strided-access"]

    assert strided_objects(profile.view("explain")) == [top["object"]]
    text = " ".join(misscope("explain", "-i", profile.path).stdout.split())
    assert f"data: heap from main #2 (matmul.c:{top['line']})" in text
    if size < 600:
        direct = misscope("explain", "--json", "--cpu-model", "generic", *options, program, size, "col")
        assert strided_objects(json.loads(direct.stderr)) == [top["object"]]


RUST_TABLE = """fn main() {
    let mut table = std::collections::HashMap::with_capacity(20000);
    for key in 0..20000u64 { table.insert(key, key); }
    assert!(table.len() == 20000);
}"""


@pytest.mark.slow
@pytest.mark.needs("rustc")
def test_a_rust_table_is_named_by_the_programs_line(record, tmp_path):
    (tmp_path / "table.rs").write_text(RUST_TABLE)
    subprocess.run(["rustc", "-g", "-O", "table.rs"], cwd=tmp_path, check=True)
    top = record(tmp_path / "table", options=["--objects"]).view("report", "--sort", "object")["rows"][0]
    assert top["file"].endswith("table.rs") and top["line"] == 2
