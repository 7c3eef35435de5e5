"""`explain`: its command line, its sources, and programs unlike the examples."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from explaining import explain, kinds, marked_line  # noqa: F401
from recording import record  # noqa: F401
from web_browser import browser, chromium  # noqa: F401

PATTERNS = Path(__file__).parent / "programs" / "access_patterns.cc"
CASES = re.findall(r"// (\w+): ([a-z-]+)$", PATTERNS.read_text(), re.MULTILINE)
simulator = pytest.mark.simulator


@pytest.fixture
def strided(root, compile_program):
    """The slow program, and its line."""
    source = root / "examples/explain/strided-access.c"
    return (compile_program(source, "-O2"), "slow", 1), marked_line(source)


@pytest.fixture
def explain_file(misscope):
    def run(path, *options):
        result = misscope("explain", "--json", "-i", path, *options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


@simulator
@pytest.mark.slow
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("case, kind", CASES)
def test_programs_as_people_write_them(explain, compile_program, level, case, kind):
    found = explain(compile_program(PATTERNS, level), case)["findings"]
    if case == "one_after_another":  # nothing is shared, but each increment does wait for the last
        found = [each for each in found if each["kind"] != "dependence-chain"]
    expected = [] if kind == "nothing" else [(kind, marked_line(PATTERNS, f"// {case}: {kind}"))]
    assert [(each["kind"], each["line"]) for each in found[:1]] == expected
    assert [each["time_share"] for each in found] == sorted((each["time_share"] for each in found), reverse=True)


@simulator
def test_text_goes_to_standard_error(misscope, strided):
    program, line = strided
    result = misscope("explain", "--cpu-model", "generic", *program)
    assert (result.returncode, result.stdout) == (0, f"{0x01010101 * 1500 * 1500}\n")
    assert re.search(r"\n1\. strided-access: \d+% of cycles; at most [\d.]+x faster\n", result.stderr)
    for text in (f"(strided-access.c:{line})", "sum += matrix[row][column];", "6,000 bytes", "Swap the loops"):
        assert text in result.stderr


@simulator
def test_a_program_with_nothing_wrong_is_told_so_and_keeps_its_status(misscope):
    result = misscope("explain", "--", "sh", "-c", "exit 3")
    assert result.returncode == 3 and "\nNothing to fix" in result.stderr and "Checked:" in result.stderr


@simulator
def test_share_is_that_of_the_line_in_the_profile(record, explain_file, strided):
    program, line = strided
    recording = record(*program)
    document = explain_file(recording.path)
    first = document["findings"][0]
    assert (first["kind"], first["line"], document["unknown"]) == ("strided-access", line, [])
    ((share,),) = recording.query(
        f'SELECT 1.0 * sum(("cache-cycles" + "tlb-cycles") * (line = {line} AND file LIKE "%strided-access.c")) '
        "/ sum(cycles) FROM costs"
    )
    assert first["share"] == pytest.approx(share, abs=0.005)
    ((user, kernel),) = recording.query('SELECT sum(cycles), sum("kernel-cycles") FROM costs')
    share *= user / (user + kernel)  # of the whole time
    assert first["max_speedup"] == pytest.approx(1 / (1 - share), rel=0.01)
    below = explain_file(recording.path, "--percent-limit", 100 * share + 1)
    assert kinds(below) == []
    assert re.search(rf"nearest is strided-access, [\d.]+%, in by_columns \(strided-access.c:{line}\)", below["summary"])
    assert kinds(explain_file(recording.path, "-S", "main")) == []


@simulator
@pytest.mark.parametrize("stride, advises_huge_pages", [(1040, True), (512, False)])
def test_huge_pages_are_advised_only_where_they_pay(explain, compile_program, stride, advises_huge_pages):
    """At a stride of 2K the lines share so few sets that they miss every cache, whatever the pages."""
    first = explain(compile_program("examples/tlb.c"), stride, 100)["findings"][0]
    assert first["kind"] == "tlb-thrashing" and "densely" in first["advice"]
    assert ("MADV_HUGEPAGE" in first["advice"]) == advises_huge_pages


@simulator
def test_only_in(explain, strided):
    program, _ = strided
    assert kinds(explain(*program, options=["--only-in", "by_columns"])) == ["strided-access"]
    assert kinds(explain(*program, options=["--only-in", "printf"])) == []


@simulator
def test_a_profile_of_branches_says_that_it_lacks_caches(record, explain_file, compile_program):
    recording = record(compile_program("examples/switch.c"), options=["-e", "instructions,branch-misses"])
    document = explain_file(recording.path)
    assert kinds(document) == ["unpredictable-indirect"]
    assert document["findings"][0]["numbers"]["targets"] == 8
    assert any(text.startswith("Data cache misses") for text in document["unknown"])


def test_an_imported_profile_gives_what_its_counts_support(explain_file, tmp_path):
    path = tmp_path / "cachegrind.out"
    path.write_text(
        "cmd: ./a\nevents: Ir Dr D1mr Bc Bcm\nfl=a.c\nfn=choose\n3 10000000 0 0 2000000 1000000\n"
        "fn=walk\n9 10000000 2000000 1000000 0 0\nsummary: 20000000 2000000 1000000 2000000 1000000\n"
    )
    document = explain_file(path)
    # The manual's typical costs: 0.35 for an instruction, 15 for a misprediction, 3 for an L1 miss.
    assert [(f["kind"], f["symbol"], f["line"], f["share"]) for f in document["findings"]] == [
        ("unpredictable-branch", "choose", 3, 15 / 25),
        ("working-set", "walk", 9, 3 / 25),
    ]
    assert "cannot tell" in document["findings"][1]["evidence"] and "rough" in document["basis"]
    assert any(text.startswith("Strides") for text in document["unknown"])


def test_a_profile_of_time_alone_claims_no_cause(misscope, root, tmp_path):
    path = shutil.copy(root / "tests/data/version-1.prof", tmp_path / "misscope.prof")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE events SET name = iif(id, 'other' || id, 'cpu-clock')")
    result = misscope("explain", cwd=tmp_path)
    assert result.returncode == 0 and "No findings: the profile has no misses" in result.stdout
    assert "The most time" in result.stdout and "it has no branch-misses" in result.stdout


@pytest.mark.parametrize("folder", ["perf-data", "callgrind", "arm-spe"])
def test_other_peoples_profiles(misscope, explain_file, shared_data, folder):
    paths = [path for path in sorted((shared_data / folder).iterdir()) if path.is_file()]
    readable = [path for path in paths if misscope("report", "--stdio", "-i", path).returncode == 0]
    assert readable
    for path in readable:
        document = explain_file(path)
        assert document["unknown"] and all(0 < each["share"] <= 1 for each in document["findings"])


@pytest.mark.parametrize("words, message", [
    (["-i", "a.prof", "true"], "not both"),
    (["-i", "absent.prof"], "absent.prof"),
    (["-i", "a.prof", "--cpu-model", "zen5"], "as it was recorded"),
    pytest.param(["--percent-limit", "many", "true"], "from 0 to 100", marks=simulator),
    (["--source", "hardware", "true"], "need the simulator"),
])  # fmt: skip
def test_wrong_command_lines(misscope, tmp_path, words, message):
    result = misscope("explain", *words, cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr


@simulator
def test_the_page_has_the_findings(misscope, record, browser, strided, tmp_path):
    program, line = strided
    page = tmp_path / "page.html"
    assert misscope("report", "-i", record(*program).path, "--html", page).returncode == 0
    browser.open(page)
    assert browser.texts(".finding .kind")[0] == "strided-access"
    assert f"strided-access.c:{line}" in browser.text(".finding .where")
    assert "matrix[row][column]" in browser.text(".finding code") and "Swap the loops" in browser.text(".finding")
