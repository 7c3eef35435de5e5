"""report, annotate, diff and export on the profile of tests/unit/support/sample_profile.h."""

import json
import os
import re
import shutil
import sqlite3

import pytest
from sample_profile import HELPER, edit, sample  # noqa: F401


@pytest.fixture
def text(misscope, sample):
    def run(*arguments, locale="C.UTF-8"):
        result = misscope(*arguments, cwd=sample.parent, env={**os.environ, "LC_ALL": locale})
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def document(text):
    return lambda *arguments: json.loads(text(*arguments, "--json"))


@pytest.fixture
def refusal(misscope, sample):
    def run(*arguments):
        result = misscope(*arguments, cwd=sample.parent)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    return run


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_rows_by_symbol(document):
    report = document("report")
    assert (report["schema"], report["event"], report["total"]) == (1, "instructions", 1000)
    assert columns(report["rows"], "symbol", "dso", "file", "line", "self", "children") == [
        ("walk", "demo", "demo.c", 4, 804, 804),
        ("page_fault", "[kernel]", None, None, 190, 190),
        ("main", "demo", "demo.c", 8, 4, 810),
        (HELPER, "demo", None, None, 2, 404),
    ]


@pytest.mark.parametrize(
    "key, names, expected",
    [
        ("line", ("symbol", "line"), [("step", 2), ("page_fault", None)]),
        ("srcline", ("file", "line"), [("demo.c", 2), (None, None)]),
        ("inlined", ("symbol", "line"), [("step", 1), ("page_fault", None)]),
        ("address", ("address",), [("0x1002",), ("0xffffffff81000000",)]),
        ("file", ("file",), [("demo.c",), (None,)]),
        ("dso", ("dso",), [("demo",), ("[kernel]",)]),
        ("thread", ("command", "tid"), [("demo", 70), ("worker", 71)]),
        ("comm,dso", ("command", "dso"), [("demo", "demo"), ("worker", "[kernel]")]),
        ("object", ("object", "line"), [("table", 7), ("[unknown]", None)]),
    ],
)
def test_sort_keys(document, key, names, expected):
    rows = document("report", "-e", "dTLB-load-misses", "--sort", key)["rows"][:2]
    assert columns(rows, *names) == expected
    assert [row["self"] for row in rows] == [90, 10]


def test_a_process_is_named_after_its_main_thread(document):
    rows = document("report", "--sort", "process")["rows"]
    assert columns(rows, "command", "pid", "self") == [("demo", 70, 1000)]


def test_a_line_includes_what_it_calls(document):
    rows = document("report", "--sort", "line", "-S", "main")["rows"]
    assert {row["line"]: row["children"] for row in rows} == {9: 403, 10: 1, 11: 405, 12: 1}


def test_table(text):
    table = text("report", "--stdio")
    assert re.search(r"Self +Children +instructions +Calls +Command +Shared Object +Symbol", table)
    assert re.search(r"80\.40% +80\.40% +804 +2 +demo +demo +\[\.\] walk\n", table)
    assert "[k] page_fault" in table and "(simulated)" in table and "made up" in table
    assert "\x1b" not in table


def test_order_and_limit(text):
    symbols = re.findall(r"\[[.k]\] (\w+)", text("report", "--children", "--percent-limit", "50"))
    assert symbols == ["main", "walk"]
    assert "2 more with 0.60% in all" in text("report", "--percent-limit=1%")


def test_events_side_by_side(document, text):
    walk = document("report", "-e", "branch-misses:u,Ir", "-e", "dtlb-load-misses")["rows"][0]
    costs = {name: event["self"] for name, event in walk["events"].items()}
    assert costs == {"branch-misses": 4, "instructions": 804, "dTLB-load-misses": 90}
    assert re.search(r"804 +\| +80\.00% +4 +\| +90\.00% +90 ", text("report", "-e", "all"))


@pytest.mark.parametrize(
    "option, value, expected",
    [
        ("--comms", "work*", ["page_fault"]),
        ("--tid", "71", ["page_fault"]),
        ("--dsos", "demo", ["walk", "main", HELPER]),
        ("-S", f"{HELPER},walk", ["walk", HELPER]),
        ("-S", "ns::helper", [HELPER]),
    ],
)
def test_filters(document, option, value, expected):
    assert [row["symbol"] for row in document("report", option, value)["rows"]] == expected


def test_callers(document):
    [walk] = document("report", "-e", "dTLB-load-misses", "-S", "walk", "--callers")["rows"]
    assert columns(walk["callers"], "symbol", "cost", "calls") == [("main", 80, 1), (HELPER, 10, 1)]
    assert columns(walk["callers"][1]["callers"], "symbol", "cost") == [("main", 10)]


def test_trees_as_text(text):
    tree = [line.strip() for line in text("report", "--tree", "--no-inline", "--full-names", locale="C").splitlines()[-5:]]
    assert tree == [
        "|-- 81.00% main  (1 call)",
        f"|   |-- 40.40% {HELPER}  (1 call)",
        "|   |   40.20% walk  (1 call)",
        "|   `-- 40.20% walk  (1 call)",
        "`-- 19.00% page_fault  (1 call)",
    ]
    assert text("report", "-g", "graph,0.5,caller") == text(
        "report", "--callees", "--percent-limit", "0.5"
    )
    assert text("report", "-g") == text("report", "--callers")


def test_annotate_text(text):
    listing = text("annotate", "-e", "dTLB-load-misses")
    assert re.search(r"100\.00% +90 +demo\.c:2 +a\[i\]\+\+;", listing)
    assert re.search(r"100\.00% +90 +┌> +1002 +incl +\(%rdi,%rax,4\)", listing)
    assert re.search(r"└─ +100a +↑ jne +1002 +taken 99\.0%, missed 2\.0% of 200", listing)
    assert "[inlined step]" in listing and "← ret" in listing
    assert text("annotate", locale="C").isascii()
    assert "dword ptr [rdi+rax*4]" in text("annotate", "-M", "intel")
    assert re.search(r"→ call +1000 <walk> +40\.20% of the total", text("annotate", "main"))


def test_annotate_json(document):
    [main] = document("annotate", "main")["functions"]
    jump = main["instructions"][1]
    assert jump["text"] == "jmp *%rax"
    assert jump["branch"] == {"kind": "indirect-jump", "executed": 1, "taken": None, "missed": 1}
    assert columns(jump["targets"], "address", "count") == [("0x1107", 1)]
    [walk] = document("annotate", "walk")["functions"]
    lines = {line["line"]: line["self"] for line in walk["lines"] if line["self"]}
    assert lines == {2: 200, 4: 602, 6: 2}


@pytest.mark.parametrize("name, found", [("helper", HELPER), ("step", "step"), ("wa*", "walk")])
def test_annotate_finds_functions(document, name, found):
    assert columns(document("annotate", name)["functions"], "symbol") == [(found,)]


def test_annotate_says_when_the_source_has_changed(text, sample):
    assert "has changed" not in text("annotate")
    (sample.parent / "demo.c").write_text("something else\n" * 12)
    listing = text("annotate")
    assert "demo.c has changed since the recording" in listing
    assert "a[i]++" in listing and "something else" not in listing


def test_diff_by_function(document, text, sample):
    shutil.copy(sample, f"{sample}.old")
    edit(
        sample,
        "UPDATE sites SET e0 = 700 WHERE instruction = 2",
        "UPDATE functions SET name = 'interrupt' WHERE name = 'page_fault'",
        "UPDATE objects SET path = 'elsewhere/demo2' WHERE path = 'bin/demo'",
    )
    assert columns(document("diff")["rows"], "symbol", "old", "new", "status")[:4] == [
        ("walk", 804, 1304, "both"),
        ("interrupt", 0, 190, "new"),
        ("page_fault", 190, 0, "gone"),
        ("main", 4, 4, "both"),
    ]
    assert re.search(r"\+500 +\+50\.00% +1,000 +1,500 +Total", text("diff"))


def test_diff_follows_lines_that_moved(document, sample):
    shutil.copy(sample, sample.parent / "old")
    edit(
        sample,
        "UPDATE sources SET text = '// a new line' || char(10) || CAST(text AS TEXT)",
        "UPDATE locations SET line = line + 1 WHERE line",
        "UPDATE functions SET line = line + 1 WHERE line",
        "UPDATE sites SET e0 = 201 WHERE instruction = 2",
    )
    rows = document("diff", "--sort", "line", "old", sample)["rows"]
    changed = [row for row in rows if row["old"] != row["new"]]
    assert columns(changed, "old_line", "line", "old", "new") == [(2, 3, 200, 201)]


STACKS = {
    "main": 4,
    f"main;{HELPER}": 2,
    f"main;{HELPER};walk": 302,
    f"main;{HELPER};walk;step": 100,
    "main;walk": 302,
    "main;walk;step": 100,
    "page_fault": 190,
}


def test_export_folded(text):
    lines = [line.rsplit(" ", 1) for line in text("export", "--format", "folded").splitlines()]
    assert {stack: int(cost) for stack, cost in lines} == STACKS


def test_export_speedscope(text):
    file = json.loads(text("export", "--format", "speedscope", "-e", "instructions,branch-misses"))
    names = [frame["name"] for frame in file["shared"]["frames"]]
    first, second = file["profiles"]
    stacks = [";".join(names[frame] for frame in sample) for sample in first["samples"]]
    assert dict(zip(stacks, first["weights"])) == STACKS
    assert (first["endValue"], second["endValue"]) == (1000, 5)


@pytest.mark.parametrize("event", ["instructions", "dTLB-load-misses"])
def test_callgrind_export_reads_back(text, document, event):
    text("export", "--format", "callgrind", "-o", "exported")
    before, after = (document("report", "-e", event, "-i", name) for name in ("misscope.prof", "exported"))
    names = ("symbol", "dso", "self", "children")
    assert columns(after["rows"], *names) == columns(before["rows"], *names)


def test_the_costs_view(sample):
    query = 'SELECT symbol, file, line, "dTLB-load-misses" FROM costs ORDER BY 4 DESC LIMIT 1'
    assert sqlite3.connect(sample).execute(query).fetchall() == [("walk", "demo.c", 2, 90)]


@pytest.mark.parametrize(
    "command", [["report", "--callers"], ["report", "-s", "line"], ["annotate"], ["annotate", "main"]]
)
def test_names_stay_text(text, document, sample, command):
    hostile = "char(27) || '[2J' || char(10) || '%n' || CAST(x'ff' AS TEXT)"
    edit(
        sample,
        *(f"UPDATE {table} SET name = name || {hostile} WHERE name != 'main'" for table in ("functions", "threads", "events")),
        *(f"UPDATE {table} SET path = path || {hostile}" for table in ("objects", "files")),
        f"UPDATE info SET value = value || {hostile}",
        "UPDATE sources SET text = replace(CAST(text AS TEXT), ';', char(27))",
    )
    output = text(*command)
    assert "\x1b" not in output and r"\x1b[2J\x0a%n\xff" in output
    assert document(*command)["total"] == 1000


@pytest.mark.parametrize("size", [0, 10, 50, 100, 4096, -1])
def test_truncated_profile(refusal, sample, size):
    sample.write_bytes(sample.read_bytes()[:size])
    assert "truncated" in refusal("report")


@pytest.mark.parametrize(
    "statement, message",
    [
        ("PRAGMA user_version = 3", "newer misscope"),
        ("PRAGMA application_id = 7", "not a misscope profile"),
        ("UPDATE sites SET instruction = 99", "damaged"),
        ("UPDATE paths SET parent = id", "damaged"),
        ("DELETE FROM functions WHERE id = 2", "damaged"),
        ("DROP TABLE totals", "damaged"),
    ],
)
def test_foreign_newer_and_damaged_profiles(refusal, sample, statement, message):
    edit(sample, statement)
    assert message in refusal("report", "--callers")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["report", "-i", "/bin/sh"], "not a profile"),
        (["report", "-i", "."], "Is a directory"),
        (["report", "-i", "absent"], "No such file"),
        (["report", "-e", "instuctions"], "did you mean 'instructions'"),
        (["report", "--sort", "colour"], "the keys are symbol, line"),
        (["report", "--percent-limit", "0,5"], "such as 0.5"),
        (["report", "--comms", "nobody"], "no command 'nobody'"),
        (["annotate", "wlak"], "no function 'wlak'"),
        (["diff", "misscope.prof"], "two profiles"),
        (["export"], "needs --format"),
        (["export", "--format", "folded", "-o", "./misscope.prof"], "an input of this command"),
    ],
)
def test_wrong_command_lines(refusal, arguments, message):
    assert message in refusal(*arguments)


def test_a_profile_through_a_pipe(misscope, sample):
    result = misscope("report", "--json", "-i", "-", input=sample.read_bytes(), text=False)
    assert json.loads(result.stdout)["rows"][0]["self"] == 804


def test_a_jump_is_drawn_without_a_recorded_target(text, sample):
    edit(sample, "UPDATE branches SET target = 0")
    assert re.search(r"└─ +100a +↑ jne +1002 +taken 99\.0%", text("annotate", "walk"))
