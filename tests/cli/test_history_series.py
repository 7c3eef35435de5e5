"""Results that belong together are one series, and results that differ never are."""

import json
import shutil
import subprocess

import pytest
from histories import history  # noqa: F401
from pytest import approx

# The same amount in each spelling of its unit.
AMOUNTS: dict[str, dict[str, float]] = {
    "time": {
        "ms": 90_000, "s": 90, "Sec": 90, "seconds": 90, "min": 1.5, "h": 0.025, "MS": 9e4, "msecs": 9e4, "us": 9e7,
        "µs": 9e7, "μs": 9e7, "microseconds": 9e7, "ns": 9e10, "ns/op": 9e10, "nanos": 9e10, "ms per iteration": 9e4,
    },
    "memory": {"B": 2**21, "bytes": 2**21, "KiB": 2048, "MiB": 2, "kB": 2097.152, "mb": 2.097152, "bits": 2**24},
    "bandwidth": {"MB/s": 5, "kB/sec": 5000, "bytes_per_second": 5e6, "MBps": 5, "Mbps": 40, "Mb/s": 40, "Gbit/s": 0.04},
    "speed": {"ops/s": 3000, "op/ms": 3, "kops/s": 3, "req/min": 180_000, "QPS": 3000, "kHz": 3, "/s": 3000, "K/sec": 3},
    "work": {"": 7e6, "count": 7e6, "Mcycles": 7},
    "other": {"Widgets": 4, "widgets": 4},
}  # fmt: skip
HEADER = "commit,date,benchmark,metric,value"


def rows(columns, *lines):
    """Each line begins with the number of its commit."""
    return f"{HEADER}{columns}\n" + "".join(f"c{line[0]},2024-01-0{line[0]}{line[1:]}\n" for line in lines)


def hyperfine(*entries):
    return json.dumps({"results": [
        {"command": command, "median": median, "user": 0, "system": 0, "times": [median], "parameters": parameters}
        for command, median, parameters in entries
    ]})  # fmt: skip


def google(*entries, **context):
    return json.dumps({"context": context, "benchmarks": [
        {"name": name, "real_time": time, "cpu_time": time, **more} for name, time, more in entries
    ]})  # fmt: skip


def pytest_file(*entries, **machine):
    return json.dumps({"machine_info": machine, "benchmarks": [
        {"fullname": name, "stats": {"median": median}, "params": params} for name, median, params in entries
    ]})  # fmt: skip


def by_benchmark(history, metric):
    return {name: values for (name, _), values in history.trends("-e", metric).items()}


def test_units_are_converted(history):
    for metric, amounts in AMOUNTS.items():
        units = list(amounts)
        history.add({"b": amounts.values()}, metric=metric, unit=units.__getitem__)
    assert history.trends() == {("b", metric): [next(iter(each.values()))] * len(each) for metric, each in AMOUNTS.items()}
    assert {each["metric"] for each in history.json("show")["series"] if each["better"] == "higher"} == {"bandwidth", "speed"}


def test_a_regression_shows_across_a_change_of_unit(history):
    history.add({"p": [950] * 3}, unit="ms")
    history.add({"p": [2.5]}, unit="s", first=3)
    assert "950 ms  →  2.5 s  +163.2% worse" in history.run("changes", "--check", status=1).stdout


def test_units_in_values_names_and_repeats(history):
    history.run("import", history.write(rows("", "1,a,t,950 ms", "1,a,t,1s", "1,a,t,960ms", "2,a,t,2.5 s")))
    history.run("import", history.write(rows("", "1,b,time (ms),950", "2,b,Time_s,2.5", "1,b,t_min,1", "2,b,t_s,2")))
    assert history.trends() == {("a", "t"): [960, 2500], ("b", "time (ms)"): [950, 2500], ("b", "t_min"): [1], ("b", "t_s"): [2]}


def test_units_that_cannot_be_converted_stay_apart(history):
    history.add({"a": [1]}, unit="ms")
    warning = history.run("import", history.write_series({"a": [2]}, first=1, unit="ops/s")).stderr
    assert "'ops/s', which cannot be converted to 'ms'" in warning
    assert len(history.json("show")["series"]) == 2


def test_a_mean_spans_units(history):
    history.add({"a": [2000]}, unit="ms")
    history.add({"b": [8]}, unit="s")
    (mean,) = history.json("show")["means"]
    assert (mean["unit"], mean["points"][0]["value"]) == ("ms", approx(4000))


def test_spellings_join_unless_a_commit_has_both(history):
    lines = ["1,Parse,time,1,box", "2,parse,Time,2,BOX", "3,PARSE.,time,3,box", "1,ls -r,time,4,", "1,ls -R,time,5,"]
    history.run("import", history.write(rows(",machine", *lines)))
    assert history.trends() == {("Parse", "time"): [1, 2, 3], ("ls -r", "time"): [4], ("ls -R", "time"): [5]}
    assert history.trends("parse", "-e", "Time") == {("Parse", "time"): [1, 2, 3]}


def test_directions_origins_and_failures_do_not_split_a_series(history):
    history.add({"a": [5]}, unit="hits")
    history.add({"a": [6]}, unit="hits", first=1, better="higher", origin="scaled")
    history.add({"a": ["failed"]}, first=2)
    assert history.failing() == ["a"]
    history.add({"a": [7]}, unit="Hits", first=3)
    assert history.trends() == {("a", "time"): [5, 6, None, 7]} and history.failing() == []
    (series,) = history.json("show")["series"]
    assert (series["better"], series["source"]) == ("higher", "scaled")


def test_an_imported_failure_stands_until_another_run_passes(history):
    for value, failing in (1, []), ("failed", ["a"]), (3, []):
        history.add({"a": [value]})
        assert history.failing() == failing
    assert history.trends() == {("a", "time"): [2]}


@pytest.mark.parametrize(
    "names, count",
    [
        (["fv-az90-725", "pkrvmqc4gcfdwos", "runnervmlun5p"], 1),
        (["3f2a9c1b7d4e", "882607e7c22a"], 1),
        ([f"runner-{name}-project-2-concurrent-{slot}" for name, slot in [("ab", 0), ("ab", 1), ("cd", 0)]], 2),
        (["node1", "node2"], 2),
    ],
)
def test_host_names_that_are_made_up_for_a_job_are_one_machine(history, names, count):
    for number, name in enumerate(names):
        history.import_at(number, google(("a", 1, {}), host_name=name))
    assert len(history.json("show", "-e", "real_time")["series"]) == count


def test_a_history_of_version_1_is_shown_joined_and_left_unchanged(history, root):
    shutil.copy(root / "tests/data/history-version-1-split.db", history.path)
    before = history.path.read_bytes()
    assert history.trends() == {
        ("parse", "time"): [950, 950, 950, 2500],
        ("ex.BenchmarkA-2", "ns/op"): [5, 5, 5],
        ("ex.BenchmarkB-2", "ns/op"): [7, None, 7],
        ("BM_a", "real_time"): [1],
        ("BM_a", "cpu_time"): [1],
    }
    assert history.changes() == {"parse": [3]} and history.failing() == []
    assert "Added 0" in history.import_at(0, google(("BM_a", 1, {}), executable="./bench")).stdout
    assert history.path.read_bytes() == before


AGGREGATE = {"run_type": "aggregate"}
DISTINCT = {
    "hyperfine's parameters": (
        hyperfine(*((command, time, {"n": n, "v": "1"}) for command, time, n in [("a 1", 1, "1"), ("a 12", 2, "12"), ("b1", 3, "1"), ("b1", 4, "12")])),
        "time_wall_clock", {"a 1": 1, "a 12": 2, "b1 (n=1)": 3, "b1 (n=12)": 4},
    ),
    "hyperfine's single parameter": (hyperfine(("a", 1, {"cache": "cold"})), "time_wall_clock", {"a (cache=cold)": 1}),
    "hyperfine's duplicates": (hyperfine(("a", 1, {}), ("a", 9, {})), "time_wall_clock", {"a": 1, "a #2": 9}),
    "pytest's params": (
        pytest_file(("t", 1, {"n": 1}), ("t", 2, {"n": 2}), ("u[1]", 3, {"n": 1}), ("v", 4, None), ("v", 5, None)),
        "time", {"t (n=1)": 1, "t (n=2)": 2, "u[1]": 3, "v": 4, "v #2": 5},
    ),
    "Google's families": (
        google(("a", 9, {"family_index": 1}), ("a", 1, {"family_index": 0}), ("a", 3, {"family_index": 0})),
        "real_time", {"a": 2, "a #2": 9},
    ),
    "Google's old repetitions": (
        google(*(("a", time, {"repetition_index": i % 2}) for i, time in enumerate([1, 3, 10, 30]))),
        "real_time", {"a": 2, "a #2": 20},
    ),
    "Google's threads": (google(("a", 1, {"threads": 1}), ("a", 9, {"threads": 8})), "real_time", {"a": 1, "a #2": 9}),
    "Google's aggregates": (
        google(("old_mean", 4, {}), ("old_stddev", 1, {}), ("my_median", 5, {"run_type": "iteration"}), ("my", 6, {}),
               ("a_mean", 8, AGGREGATE), ("a_median", 7, AGGREGATE), ("a_p_99", 9, {**AGGREGATE, "run_name": "a"}), ("a_RMS", 0, AGGREGATE)),
        "real_time", {"old": 4, "my_median": 5, "my": 6, "a": 7},
    ),
    "CSV's parameters": (
        rows(",load,threads,trial,note", "1,a,t,1,0.1,1,1,x", "1,a,t,3,0.2,1,2,y", "1,a,t,9,0.3,4,1,z", "1,b,t,5,0.4,1,1,",
             "2,A,t,2,0.5,1,1,x", "2,a,t,9,0.6,4,1,y", "2,a,t,9,0.7,4,2,z"),
        "t", {"a (threads=1)": 2, "a (threads=4)": 9, "b": 5},
    ),
    "CSV's Indian groups": (rows("", '1,a,t,"2,42,37,841"'), "t", {"a": 24237841}),
}  # fmt: skip
SEEDS = [text for text, _, _ in DISTINCT.values()]
SEEDS += [rows(",unit", *(f"1,b,m_ms,2 {unit},{unit}" for each in AMOUNTS.values() for unit in list(each)[:3] if unit != "Widgets"))]


@pytest.mark.parametrize("name", DISTINCT)
def test_results_that_differ_are_not_merged(history, name):
    text, metric, expected = DISTINCT[name]
    history.run("import", history.write(text))
    assert {name: set(values) for name, values in by_benchmark(history, metric).items()} == {name: {value} for name, value in expected.items()}
    assert history.json("import", "results.txt")["added"] == 0


def test_what_is_left_out_is_named(history):
    text = google(("a", 1, {"ratio": None}), ("b", 0, {"skipped": True}))
    warnings = history.run("import", history.write(text), history.write("c1,2024-01-01,a,t,1\n" + rows("", "2,a,t,1"), "b")).stderr
    assert "the ratio of a is not a finite" in warnings and "b was skipped" in warnings and "line 1 is above the header" in warnings


@pytest.mark.parametrize("together", [True, False])
def test_executables_with_a_benchmark_of_one_name(history, together):
    def import_runs(number, *runs):
        texts = [google(("a", time, {}), executable=executable) for executable, time in runs]
        for group in [texts] if together else [[text] for text in texts]:
            history.import_at(number, *group)

    import_runs(0, ("old/x", 1))
    import_runs(1, ("x", 1))  # it has moved
    import_runs(2, *[("y", 9), ("x", 1)][:: 1 if together else -1])
    import_runs(3, ("y", 9), ("x", 1), ("x", 3))
    assert by_benchmark(history, "real_time") == {"a": [1, 1, 1, 2], "a (y)": [9, 9]}


def test_other_variants(history):
    history.import_at(1, *(pytest_file(("t", time, None), python_implementation="CPython", python_version=version)
                           for time, version in [(1, "3.11.2"), (2, "3.12.1")]))  # fmt: skip
    for compiler, value in ("gcc", 3), ("clang", 4):
        history.run("import", history.write(rows(",compiler", f"1,c,time,{value},{compiler}")))
    assert by_benchmark(history, "time") == {"t": [1], "t (CPython 3.12)": [2], "c": [3], "c (compiler=clang)": [4]}


@pytest.mark.slow
@pytest.mark.needs("hyperfine")
def test_real_hyperfine(history):
    command = ["hyperfine", "-N", "-r2", "-L", "n", "1,2", "--prepare", "true {n}", "--export-json", "out", "true", "true", "echo {n}"]
    subprocess.run(command, cwd=history.folder, check=True, capture_output=True)
    history.run("import", "out")
    medians = [entry["median"] for entry in json.loads((history.folder / "out").read_text())["results"]]
    assert sorted(value for (value,) in by_benchmark(history, "time_wall_clock").values()) == approx(sorted(medians))


GOOGLE_PROGRAM = """#include <benchmark/benchmark.h>
static void timed(benchmark::State &state, double seconds) { for (auto _ : state) state.SetIterationTime(seconds); }
int main(int argc, char **argv) {
    for (double seconds : {1, 9}) benchmark::RegisterBenchmark("a", timed, seconds)->UseManualTime()->Iterations(1);
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
}"""


@pytest.mark.slow
@pytest.mark.needs("g++")
def test_real_google_benchmark(history):
    if subprocess.run(["g++", history.write(GOOGLE_PROGRAM, "a.cc"), "-lbenchmark"], cwd=history.folder).returncode:
        pytest.skip("libbenchmark-dev is not installed")
    for number, option in enumerate(["enable_random_interleaving", "report_aggregates_only"]):
        command = ["./a.out", "--benchmark_format=json", "--benchmark_repetitions=3", f"--benchmark_{option}=true"]
        history.import_at(number, subprocess.check_output(command, cwd=history.folder))
    assert list(by_benchmark(history, "real_time").values()) == [[1e9] * 2, [9e9] * 2]
