"""`history import`: every format gives the right values, or a message that names the cause."""

import collections
import json
import statistics
import subprocess

import pytest
import test_history_go as go
import test_history_harnesses as harnesses
import test_history_perf as perf
import test_history_series as series
from fuzzing import fuzz
from histories import history  # noqa: F401
from pytest import approx

HEADER = "commit,date,benchmark,metric,value\n"
CLEAN = HEADER + "a1,2024-03-02,parse,time,1234.5\nb2,2024-03-14,parse,time,0.25\n"
SEMICOLONS = CLEAN.replace(",", ";")

SAME_AS_CLEAN = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "title and empty rows": 'sep=,\nOur "best" results\n,,,,\n' + CLEAN + "\n,,,,\n",
    "joined": CLEAN.replace("b2", HEADER + "b2"),
    "columns": ' Value ,"METRIC",Benchmark,Date,Commit\n0.25, time, parse,2024-03-14,b2\n1234.5,time,parse,2024-03-02,a1',
    "decimal comma": SEMICOLONS.replace("1234.5", "1.234,5").replace("0.25", "0,25"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("0.25", "2.5E-01"),
    "joined with other columns": CLEAN.replace("b2,2024-03-14,parse,time,0.25", "value,date,benchmark,metric,commit\n0.25,2024-03-14,parse,time,b2"),
    "spaces": CLEAN.replace("1234.5", "1\u202f234.5"),
    **{
        first: CLEAN.replace("2024-03-02", first).replace("2024-03-14", second)
        for first, second in [
            ("2/3/2024", "14/3/2024"),
            ("3/2/24 12:00 AM", "3/14/24 12:00 AM"),
            ("02.03.2024", "20240314"),
            ("2-Mar-24", '"March 14, 2024"'),
            ("1709337600", "1710374400000"),
            ("45353", "2024-03-14T05:30:00.000+05:30"),
            ("Fri Mar 1 19:00:00 2024 -0500", "2024-03-14 01:00:00 +0100"),
        ]
    },
}

GOOGLE = """{"context": {"date": "2024-03-02T00:00:00+00:00", "host_name": "box"}, "benchmarks": [
{"name": "a", "run_type": "iteration", "real_time": 2, "cpu_time": 1, "time_unit": "ms", "items_per_second": 5},
{"name": "b_median", "run_type": "aggregate", "repetitions": 9, "real_time": 4, "cpu_time": 3, "time_unit": "us"},
{"name": "b_cv", "run_type": "aggregate", "real_time": 0.1, "cpu_time": NaN,
 "time_unit": "us"},
{"name": "c", "error_occurred": true, "error_message": "no input", "real_time": 0, "cpu_time": 0},
{"name": "d", "skipped": true, "real_time": 0, "cpu_time": 0}]}"""
HYPERFINE = '{"results": [{"command": "x", "median": 0.1, "user": 0, "system": 0, "times": [0.1], "exit_codes": [1]}]}'
HYPERFINE_2 = """{"schema_version": 2, "results": [{"command": "x", "measurements": [{"exit_code": 0}],
"summary": {"time_wall_clock": {"unit": "second", "count": 1, "median": 0.5, "stddev": null}}}]}"""
PYTEST = """{"machine_info": {"node": "box"}, "commit_info": {"id": "unversioned"},
"benchmarks": [{"fullname": "t.py::x", "stats": {"median": 0.5, "rounds": 3}}]}"""
GO = """goos: linux
pkg: one
Unit hits/op better=higher
BenchmarkA-8 \t 10\t 5 ns/op\t 16 B/op\t 2 hits/op
pkg: two
BenchmarkA-8 \t 10\t 7 ns/op
--- FAIL: BenchmarkB-8
"""
PERF_TABLE = """the program's own output: 12 lines
 Performance counter stats for 'a 'b' c' (5 runs):

          1.500,25 msec task-clock    #    1,000 CPUs utilized    ( +-  4,11% )
         1.234.567      cycles:u      #    1,197 GHz    ( +-  0,10% )  (57,14%)
                                      #    0,25  stalled cycles per insn
             2.048      page-faults
   <not supported>      branches

             1,502 +- 0,002 seconds time elapsed  ( +-  0,13% )
"""
PERF_CPUS = "CPU0,10,,cpu/event=0x3c,umask=0/,500,100.00,,\nCPU1,20,,cpu/event=0x3c,umask=0/,500,100.00,,\n"
PERF_JSON = '{"counter-value" : "49.000000", "unit" : "", "event" : "page-faults", "pcnt-running" : 100.00}\n'
PERF_INTERVALS = "#      time   counts unit events\n 1.001 1,000 cycles\n 2.002 <not counted> cycles\n 3.003 5 cycles\n"

SAMPLES = {
    GOOGLE: {
        ("a", "real_time"): (2e6, "ns"), ("a", "cpu_time"): (1e6, "ns"), ("a", "items_per_second"): (5, ""),
        ("b", "real_time"): (4e3, "ns"), ("b", "cpu_time"): (3e3, "ns"),
        ("c", "real_time"): (None, "ns"), ("c", "cpu_time"): (None, "ns"),
    },
    HYPERFINE: {("x", metric): (None, "s") for metric in ("time_wall_clock", "time_user", "time_system")},
    HYPERFINE_2: {("x", "time_wall_clock"): (0.5, "s")},
    PYTEST: {("t.py::x", "time"): (0.5, "s")},
    GO: {
        ("one.BenchmarkA-8", "ns/op"): (5, "ns"), ("one.BenchmarkA-8", "B/op"): (16, "B"),
        ("one.BenchmarkA-8", "hits/op"): (2, ""), ("two.BenchmarkA-8", "ns/op"): (7, "ns"),
        ("two.BenchmarkB-8", "ns/op"): (None, "ns"),
    },
    PERF_TABLE: {
        ("a 'b' c", "task-clock"): (1500.25, "ms"), ("a 'b' c", "cycles:u"): (1234567, ""),
        ("a 'b' c", "page-faults"): (2048, ""), ("a 'b' c", "elapsed"): (1.502, "s"),
    },
    PERF_CPUS: {("results", "cpu/event=0x3c,umask=0/"): (30, "")},
    "S0;4;1,50;msec;task-clock;6,56%;1500000;100,00;;\n": {("results", "task-clock"): (1.5, "ms")},
    PERF_JSON * 2: {("results", "page-faults"): (49, "")},
    PERF_INTERVALS: {("results", "cycles"): (1005, "")},
}  # fmt: skip

REFUSED = [
    ("", "it is empty"),
    ("hello\n", "no format"),
    (HEADER, "no results"),
    (CLEAN.replace("value", "valeu"), "no column 'value'"),
    (CLEAN.replace("value", "value,Value"), "two columns"),
    (CLEAN.replace("0.25", "12 ms"), "line 3: the value is '12 ms'"),
    (CLEAN.replace("0.25", "12 furlongs"), "line 3: the value is '12 furlongs'"),
    (HEADER.replace("value", "value,unit") + "a,2024-03-02,b,m,12 ms,kB\n", "but the unit is 'kB'"),
    (GOOGLE.replace("b_median", "b_max"), "no repetition, median or mean"),
    (CLEAN.replace("0.25", "nan"), "line 3: the value is 'nan'"),
    (CLEAN.replace("0.25", "1e200"), "line 3"),
    (CLEAN.replace("0.25", ""), "line 3: the value is empty"),
    (CLEAN.replace("0.25", "1,250"), "line 3 has more cells"),
    (CLEAN.replace("0.25", '"0.25'), "never closed"),
    (CLEAN.replace("03-14", "02-30"), "line 3: the date is '2024-02-30'"),
    (CLEAN.replace("2024-03-02", "2/3/2024"), "--dates"),
    (HEADER + 'a,2024-03-02,b,m,"1,234"\n', "--decimal"),
    (CLEAN.replace("b2", "1.23E+06"), "a spreadsheet"),
    (CLEAN.replace("parse", "pärse").encode("latin-1"), "line 2 has a byte that is not UTF-8"),
    (CLEAN.encode("utf-16")[:-1], "damaged UTF-16"),
    (CLEAN.encode("utf-16") + b"\0\xd8", "damaged UTF-16"),
    (CLEAN.replace("b2", "\0").encode("utf-16"), "line 3 has a NUL byte"),
    (GOOGLE[:200], "not valid JSON"),
    ('{"a":' * 100000, "not valid JSON"),
    (HYPERFINE_2.replace(": 2", ": 3"), "schema 3"),
    (PYTEST.replace("median", "mean"), "is missing"),
    (GO + "BenchmarkC 10 12", "line 8"),
    (PERF_TABLE[:-70], "cut short"),
    (PERF_CPUS + "12,,cycl", "line 3"),
    ("5,,cycles,500,100,00,,\n1,44,msec,task-clock,500,100,00,,\n5,,branches,500,100.00,,\n", "LC_ALL=C"),
]


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_csv_as_people_save_it(history, name):
    assert history.run("import", history.write(SAME_AS_CLEAN[name])).stderr == ""
    assert history.query("SELECT hash, date, benchmark, metric, value FROM history ORDER BY hash") == [
        ("a1", "2024-03-02 00:00:00", "parse", "time", 1234.5),
        ("b2", "2024-03-14 00:00:00", "parse", "time", 0.25),
    ]


def test_options_settle_what_is_ambiguous(history):
    path = history.write(HEADER.replace(",", ";") + "a;2/3/2024;b;m;1.234\n")
    history.run("import", path, "--dates", "month-first", "--decimal", "comma")
    assert history.query("SELECT date, value FROM history") == [("2024-02-03 00:00:00", 1234)]


def test_slips_are_pointed_out(history):
    text = CLEAN.replace("value", "value,machin").replace("time,0", "Time,0")
    warnings = history.run("import", history.write(text)).stderr
    assert "did you mean 'machine'" in warnings and "'Time' is spelt otherwise than 'time'" in warnings
    history.run("import", history.write(PYTEST))
    assert "--machine" in history.run("import", history.write(PYTEST.replace("box", "other"))).stderr


def test_csv_that_grows_with_repeats_and_tied_dates(history):
    rows = ["d,2024-01-02,b,m,4\n", "c,2024-01-01,b,m,3\n", *(f"a,2024-01-01,b,m,{each}\n" for each in (9, 0, 1))]
    assert history.json("import", history.write(HEADER + "".join(rows)))["added"] == 3
    assert history.json("import", history.write(HEADER + "e,2024-01-03,b,m,5\n" + "".join(rows)))["added"] == 1
    points = history.json("show")["series"][0]["points"]
    assert [(point["value"], point["repeats"]) for point in points] == [(1, 3), (3, 1), (4, 1), (5, 1)]
    assert points[0]["spread"] == approx(statistics.stdev([9, 0, 1]))


@pytest.mark.parametrize("text", SAMPLES, ids=range(len(SAMPLES)))
def test_formats(history, text):
    history.run("import", history.write(text))
    assert history.values() == SAMPLES[text]
    assert history.json("import", "results.txt")["added"] == 0


def test_directions_origins_and_repeats(history):
    history.run("import", *(history.write(text, f"{i}") for i, text in enumerate([GOOGLE, GO, PERF_TABLE])))
    assert history.query("SELECT metric FROM history WHERE better = 'higher' ORDER BY 1") == [("hits/op",), ("items_per_second",)]
    assert history.query("SELECT metric, repeats FROM history WHERE origin = 'scaled'") == [("cycles:u", 5)]
    assert history.query("SELECT DISTINCT status, message FROM history WHERE benchmark = 'c'") == [("run failed", "no input")]


@pytest.mark.parametrize("text, cause", REFUSED, ids=[cause for _, cause in REFUSED])
def test_failed_import_stores_nothing(history, text, cause):
    message = history.run("import", history.write(CLEAN, "good"), history.write(text, "bad"), status=2).stderr
    assert cause in message.partition("/bad: ")[2]
    assert not history.path.exists()


@pytest.mark.needs("perf")
@pytest.mark.parametrize("layout", [[], ["-r", "2"], ["-x,"], ["-x;", "-r", "2"], ["-j"], ["-I", "20"], ["-x,", "-I", "20"]], ids=" ".join)
def test_real_perf(history, layout):
    command = ["perf", "stat", *layout, "-e", "task-clock:u,page-faults:u", "-o", "counts", "sleep", "0.05"]
    if subprocess.run(command, cwd=history.folder, capture_output=True).returncode:
        pytest.skip("perf cannot count in this way here")
    history.run("import", "counts", "--benchmark", "b")
    values = history.values()
    assert values["b", "task-clock:u"][1] == "ms" and 0.01 < values["b", "task-clock:u"][0] < 1000
    assert 10 < values["b", "page-faults:u"][0] < 1000


def expected_in(path):
    """Yields each repeat of a real file, read in the plainest way that fits that file."""
    text = path.read_text()
    if path.name.startswith("gbench"):
        for entry in json.loads(text)["benchmarks"]:
            if not entry["name"].endswith(("_mean", "_median", "_stddev", "_cv", "_max")):
                units = dict(real_time="ns", cpu_time="ns", strides="", allocs_per_iter="")
                units.update(max_bytes_used="B", total_allocated_bytes="B", net_heap_growth="B")
                yield from ((entry["name"], key, units[key], entry[key]) for key in units if key in entry)
    elif path.name.startswith("hyperfine"):
        for entry in json.loads(text)["results"]:
            yield from ((entry["command"], "time_wall_clock", "s", time) for time in entry.get("times", []))
            yield from ((entry["command"], f"time_{key}", "s", entry[key]) for key in ("user", "system") if key in entry)
            for run in entry.get("measurements", []):
                for key in run.keys() - {"exit_code"}:
                    yield entry["command"], key, dict(second="s", byte="B")[run[key]["unit"]], run[key]["value"]
    elif path.name.startswith("pytest"):
        yield from ((each["fullname"], "time", "s", each["stats"]["median"]) for each in json.loads(text)["benchmarks"])
    elif path.name.startswith("go"):
        for name, _, time, _, rate, _ in (line.split() for line in text.splitlines() if line.startswith("Bench")):
            yield f"hash/crc32.{name}", "ns/op", "ns", float(time)
            yield f"hash/crc32.{name}", "MB/s", "MB/s", float(rate)
    elif path.suffix == ".csv":
        totals = collections.Counter()
        for _, value, unit, event, *_ in (line.split(",") for line in text.splitlines()[2:]):
            totals[event] += float(value) / (1e6 if event.endswith("clock") and not unit else 1)
        yield from ((path.stem, event, "ms" * event.endswith("clock"), total) for event, total in totals.items())
    else:
        for _, command, table in (part.split("'") for part in text.split("---") if part.strip()):
            for value, *names in (line.split("#")[0].split() for line in table.splitlines()[1:] if line.strip()):
                yield command, names[-1], dict(msec="ms", seconds="s").get(names[0], ""), float(value.replace(",", ""))


def test_real_files(history, shared_data):
    paths = sorted((shared_data / "bench-results").iterdir())
    assert paths
    for path in paths:
        repeats = collections.defaultdict(list)
        for benchmark, metric, unit, value in expected_in(path):
            repeats[benchmark, metric, unit].append(value)
        history.run("import", path)
        expected = {key[:2]: (approx(statistics.median(values), rel=1e-9, abs=0), key[2]) for key, values in repeats.items()}
        assert history.values() == expected, path
        assert history.json("import", path)["added"] == 0
        history.path.unlink()


@pytest.mark.slow
@pytest.mark.needs("clang", "pkg-config")
def test_fuzz(root, tmp_path):
    long = HEADER + "".join(f"{i},45353,b,m,{i // 20 * 9 + i * 7 % 5 + 1}\n" for i in range(40))
    seeds = [long, *SAMPLES, *SAME_AS_CLEAN.values(), *go.SEEDS, *perf.SEEDS, *harnesses.SEEDS, *series.SEEDS]
    fuzz(root, tmp_path, "results", [seed if isinstance(seed, bytes) else seed.encode() for seed in seeds])


def test_files_that_would_give_one_name_to_different_results_are_refused(misscope, tmp_path):
    for folder, faults in ("small", 48), ("large", 3022):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "stat.csv").write_text(f"{faults},,page-faults,1000,100.00,,\n")
    words = ["history", "import", "--commit", "v1", "small/stat.csv", "large/stat.csv"]
    assert "would both become 'stat'" in misscope(*words, cwd=tmp_path).stderr
    assert misscope(*words, "--benchmark", "one", cwd=tmp_path).returncode == 0
