"""Reading the files of Callgrind and Cachegrind, and writing files that their tools accept."""

import json
import re
import shutil
import subprocess

import pytest
from fuzzing import fuzz

# From ../shared/data/SOURCES.md, in each file's order of events.
TOTALS = {
    "callgrind-0.10.1.out": [95507934985],
    "callgrind-3.5-instr-cachesim.out": [192717159265, 64592858456, 41880232760, 9202071]
    + [127695919, 4750724, 3468, 44754, 10930],
    "callgrind-3.13.out": [9600070538],
    "callgrind-3.19-date.out": [610235],
    "python-bzr.out": [1482829],
    "callgrind-rust.out": [325261, 78145, 35789, 1595, 2119, 850, 1558, 1485, 799],
    "cachegrind-cachesim.out": [5229753, 952, 931, 4057955, 1918, 1520, 18005, 745, 699],
    "cachegrind-ir-only.out": [8201333],
    "xdebug-2.3.out": [708],
    "pprof-cpu.out": [6370],
    "two-events.out": [820, 38000],
}


@pytest.fixture
def report(misscope):
    def run(path, *options):
        result = misscope("report", "--json", "-i", path, *options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture
def every_feature(root):
    return root / "tests/data/every-feature.callgrind"


def tool(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-4000:]
    return result


@pytest.mark.parametrize("name", TOTALS)
def test_other_peoples_files(misscope, report, shared_data, name):
    path = shared_data / "callgrind" / name
    document = report(path, "-e", "all")
    assert [event["total"] for event in document["events"].values()] == TOTALS[name]
    assert sum(row["self"] for row in document["rows"]) == TOTALS[name][0]
    folded = misscope("export", "--format", "folded", "-i", path).stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == TOTALS[name][0]


def test_uncounted_calls_are_explained(report, shared_data):
    [note] = report(shared_data / "callgrind/pprof-cpu.out")["notes"]
    assert "calls=0" in note and "1,120" in note


def test_every_feature(misscope, report, every_feature):
    rows = report(every_feature)["rows"]
    assert [(r["symbol"], r["dso"], r["file"], r["self"], r["children"]) for r in rows] == [
        ("work", "libdemo.so", "lib.c", 110, 110),
        ("main", "demo", "demo.c", 40, 100),
    ]
    lines = report(every_feature, "-e", "Dr", "--sort", "line")["rows"]
    assert {(r["file"], r["line"]): r["self"] for r in lines if r["self"]} == {
        ("lib.c", 7): 11,
        ("demo.c", 10): 5,
        ("inline.h", 3): 5,
    }
    threads = report(every_feature, "--sort", "thread")["rows"]
    assert [(r["pid"], r["tid"], r["self"]) for r in threads] == [(40, 1, 100), (40, 2, 50)]
    assert "taken 75.0% of 20" in misscope("annotate", "-i", every_feature, "main").stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff\n" + text,
        lambda text: text.replace("\n", " \t\n\n"),
        lambda text: re.sub(r"(\d) (\d)", "\\1\t\\2", text.rstrip()),
        lambda text: text.replace("events:", "Events:").replace("jcnd=15/20", "jcnd=20 15"),
    ],
)
def test_files_as_people_save_them(report, every_feature, tmp_path, change):
    variant = tmp_path / "variant"
    variant.write_bytes(change(every_feature.read_text()).encode())
    assert report(variant, "-e", "all") == report(every_feature, "-e", "all")


@pytest.mark.parametrize(
    "text, message",
    [
        ("version: 2\nevents: Ir\n", "line 1: this is version 2"),
        ("cmd: x\n", "no 'events:' line"),
        ("events: Ir\nfn=f\n1 2 3\n", "line 3: more costs"),
        ("events: Ir\nfn=f\n1 1,000\n", "line 3: expected a whole number"),
        ("events: Ir\nfn=f\n1 -5\n", "negative"),
        ("events: Ir\nfn=(3)\n", "(3) has not been given a name"),
        (f"events: Ir\n1 {2**64}\n", "64 bits"),
        (f"events: Ir\n1 {2**63}\n2 {2**63}\n", "line 3: the costs add up"),
        ("events: Ir\ncfn=g\ncalls=1 0\n", "truncated"),
        ("creator: callgrind-3.19.0\nevents: Ir\nsummary: 9\nfn=f\n1 5\n", "truncated"),
        ("events:" + "".join(f" e{i}" for i in range(257)), "more than 256 events"),
    ],
)
def test_bad_files(misscope, text, message):
    result = misscope("report", "-i", "-", input=text)
    assert result.returncode == 2 and message in result.stderr


@pytest.mark.parametrize(
    "format, command, costs",
    [
        ("callgrind", ["callgrind_annotate"], {"walk": "804", "main": "4"}),
        ("callgrind", ["callgrind_annotate", "--inclusive=yes"], {"main": "810"}),
        ("cachegrind", ["cg_annotate"], {"walk": "804", "page_fault": "190"}),
    ],
)
def test_valgrinds_tools_accept_our_exports(misscope, root, tmp_path, format, command, costs):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    path = tmp_path / "exported"
    misscope("export", "-i", root / "tests/data/version-1.prof", "--format", format, "-o", path)
    result = tool(*command, "--auto=no", "--threshold=" + ("100" if format == "callgrind" else "0"), path)
    assert result.stderr == ""
    assert re.search(r"^ *1,000 .* 5 .* 100 .*PROGRAM TOTALS", result.stdout, re.M)
    for symbol, cost in costs.items():
        assert re.search(rf"^\W*{cost} .*[: ]{symbol}\b", result.stdout, re.M)


@pytest.mark.needs("valgrind", "callgrind_annotate")
def test_a_fresh_recording_agrees_with_callgrind_annotate(report, tmp_path):
    path = tmp_path / "fresh"
    options = ["--dump-instr=yes", "--collect-jumps=yes", f"--callgrind-out-file={path}"]
    tool("valgrind", "--tool=callgrind", *options, "true")
    theirs, ours = {}, {}
    table = tool("callgrind_annotate", "--auto=no", "--threshold=100", path).stdout
    for cost, symbol in re.findall(r"^ *([\d,]+) \(.*?\) +[^ :]+:(.*?)(?: \[.*\])?$", table, re.M):
        theirs[symbol] = theirs.get(symbol, 0) + int(cost.replace(",", ""))
    for row in report(path)["rows"]:
        ours[row["symbol"]] = ours.get(row["symbol"], 0) + row["self"]
    assert len(theirs) > 20 and {k: v for k, v in ours.items() if v} == theirs


@pytest.mark.slow
@pytest.mark.needs("clang", "pkg-config")
def test_fuzz(root, every_feature, tmp_path):
    fuzz(root, tmp_path, "callgrind", [every_feature.read_bytes()])


def test_trees_stay_small_when_everything_calls_everything(misscope):
    count = 30  # there are 30! chains of calls
    calls = "".join(f"cfn=f{callee}\ncalls=1 0\n1 {count}\n" for callee in range(count))
    text = "events: Ir\n" + "".join(f"fn=f{caller}\n1 1\n{calls}" for caller in range(count))
    for option in ("--callers", "--callees"):
        result = misscope("report", option, "-S", "f0", "-i", "-", input=text)
        assert result.returncode == 0 and count < len(result.stdout.splitlines()) < 10_000
