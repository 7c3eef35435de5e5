"""Importing the results of criterion and of JMH. The samples are made up, in the layouts of criterion
0.3, cargo-criterion and JMH 1.37."""

import json

import pytest
from histories import history  # noqa: F401
from pytest import approx

LONG = "a rather long group name/fill/8"
CRITERION = {("sum 20", "time"): (1819, "ns"), (LONG, "time"): (2500000, "ns")}
CARGO_BENCH = f"""     Running benches/b.rs (target/release/deps/b-4869154d3e0e6db5)
Benchmarking sum 20: Warming up for 3.0000 s
sum 20                  time:   [1.6176 µs 1.8190 µs 2.1188 µs]
                        change: [-21.773% -7.7449% +9.4935%] (p = 0.47 > 0.05)
Found 2 outliers among 100 measurements (2.00%)

{LONG}
                        time:   [2.4000 ms 2.5000 ms 2.6000 ms]
                        thrpt:  [4.2101 MiB/s 5.4060 MiB/s 6.8230 MiB/s]
                 change:
                        time:   [+197.17% +398.67% +632.24%] (p = 0.01 < 0.05)
"""
COLOURED = CARGO_BENCH.replace("   [", "   [\x1b[2m").replace(f"\n{LONG}\n", f"\n\x1b[32m{LONG}\x1b[39m\n\x1b[32m\x1b[39m")
BENCHER = f"""test unit ... ignored
test sum 20 ... bench:       1,819 ns/iter (+/- 13)
test {LONG} ... Warning: Unable to complete 100 samples in 5.0s.
bench:     2500000 ns/iter (+/- 404)
"""
MESSAGES = "".join(
    json.dumps(dict(reason="benchmark-complete", id=name, typical=dict(estimate=value, unit="ns"), mean=dict(estimate=1)))
    + '\n{"reason":"group-complete","group_name":"g","benchmarks":[]}\n'
    for (name, _), (value, _) in CRITERION.items()
)


def estimates(mean, slope=None):
    names = dict(mean=mean, median=1, median_abs_dev=1, slope=slope, std_dev=2)
    return json.dumps({name: value and dict(point_estimate=value) for name, value in names.items()})


@pytest.mark.parametrize("text", [CARGO_BENCH, COLOURED, BENCHER, MESSAGES], ids=["text", "colours", "bencher", "json"])
def test_criterion(history, text):
    assert history.import_at(1, text).stderr == ""
    assert history.values() == CRITERION


def test_criterions_folder(history):
    for name, folder, newest in [("sum 20", "sum 20", estimates(7, slope=1819)), (LONG, "g/fill/8", estimates(2500000))]:
        for kind, text in [("new", newest), ("base", estimates(9)), ("change", '{"mean": {"point_estimate": 0.1}}')]:
            path = history.folder / "criterion" / folder / kind
            path.mkdir(parents=True)
            (path / "estimates.json").write_text(text)
            (path / "benchmark.json").write_text(json.dumps(dict(title=name)))
    assert "has no times" in history.run("import", "criterion/sum 20/change/estimates.json", status=2).stderr
    assert "no results of criterion" in history.run("import", "criterion/sum 20/change", status=2).stderr
    history.run("import", "criterion")
    assert history.values() == CRITERION


def test_a_panic_is_a_failure(history):
    history.import_at(1, CARGO_BENCH + "Benchmarking bad: Warming up for 3.0000 s\nthread 'main' panicked at b.rs:3:5:\n")
    assert history.failing() == ["bad"]


def jmh_entry(mode, score, unit, jdk="21.0.7", secondary=None, **more):
    def metric(score, unit):
        return dict(score=score, scoreError="NaN", scoreUnit=unit, rawData=[[score - 1], [score + 1]])

    secondary = {name: metric(*each) for name, each in (secondary or {}).items()}
    entry = dict(benchmark="demo.Text.repeat", mode=mode, threads=1, jdkVersion=jdk, vmVersion=jdk, **more)
    return dict(entry, primaryMetric=metric(score, unit), secondaryMetrics=secondary)


ALLOCATION = {"·gc.alloc.rate": (900, "MB/sec"), "·gc.alloc.rate.norm": (56, "B/op")}
JMH_JSON = json.dumps(
    [jmh_entry("thrpt", 1500.5, "ops/ms"), jmh_entry("avgt", 12.25, "ns/op", secondary=ALLOCATION, params=dict(size="10", kind="a"))],
    indent=4,
)
JMH_CSV = """"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit","Param: kind","Param: size"
"demo.Text.repeat","thrpt",1,2,1500.500000,NaN,"ops/ms",,
"demo.Text.repeat","avgt",1,2,"12,250000",NaN,"ns/op",a,10
"demo.Text.repeat:gc.alloc.rate","avgt",1,2,900.000000,NaN,"MB/sec",a,10
"demo.Text.repeat:gc.alloc.rate.norm","avgt",1,2,56.000000,NaN,"B/op",a,10
"""
JMH_TEXT = """# Benchmark mode: Average time, time/op

Benchmark                            (kind)  (size)   Mode  Cnt     Score   Error   Units
demo.Text.repeat                        N/A     N/A  thrpt       1500.500          ops/ms
demo.Text.repeat                          a      10   avgt    5    12,250 ± 0,100   ns/op
demo.Text.repeat:gc.alloc.rate.norm       a      10   avgt    2    56.000            B/op
demo.Text.repeat:gc.count                 a      10   avgt    2       ≈ 0          counts
BUILD SUCCESSFUL
"""


@pytest.mark.parametrize("text", [JMH_JSON, JMH_CSV, JMH_CSV.replace("Mode", " MODE").replace("thrpt", "Thrpt"), JMH_TEXT], ids=range(4))
def test_jmh(history, text):
    history.import_at(1, text)
    assert history.values() == {
        ("demo.Text.repeat", "thrpt"): (1500.5, "ops/ms"),
        ("demo.Text.repeat (kind=a, size=10)", "avgt"): (12.25, "ns/op"),
        ("demo.Text.repeat (kind=a, size=10)", "avgt:gc.alloc.rate.norm"): (56, "B/op"),
    }
    assert history.query("SELECT metric FROM history WHERE better = 'higher'") == [("thrpt",)]


def test_a_new_jvm_is_blamed_on_no_commit(history):
    for number, (score, jdk) in enumerate([(10, "17.0.1")] * 3 + [(20, "21.0.7")] * 2):
        history.import_at(number, json.dumps([jmh_entry("avgt", score, "ns/op", jdk)]))
    found = history.json("changes", "--check")
    assert found["changes"] == []
    assert [(each["reason"], each["change"]) for each in found["breaks"]] == [("JVM: 17.0.1 → 21.0.7", 1)]
    assert history.query("SELECT DISTINCT spread, repeats FROM history") == [(approx(2**0.5), 2)]


def test_two_jdks_at_one_commit_stay_apart(history):
    history.import_at(1, *(json.dumps([jmh_entry("ss", 5, "s/op", jdk)]) for jdk in ("1.8.0_402", "21.0.7")))
    assert sorted(name for name, _ in history.values()) == ["demo.Text.repeat", "demo.Text.repeat (JDK 21)"]


@pytest.mark.parametrize(
    "text, cause",
    [
        (CARGO_BENCH[: CARGO_BENCH.index("2.5000")], "cut short"),
        (MESSAGES[:-10], "line 4 is not valid JSON"),
        (estimates(5), "give --benchmark"),
        (JMH_JSON[:-10], "not valid JSON"),
        ("[\n]\n", "has no results"),
        (JMH_CSV[:-10], "line 5: it has"),
        (JMH_CSV.replace("12,250000", "12,250"), "not a number as JMH writes one"),
        (JMH_TEXT.replace("  a  ", "a b  "), "-rf json"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_says_why(history, text, cause):
    assert cause in history.run("import", history.write(text), status=2).stderr


SEEDS = [CARGO_BENCH, COLOURED, BENCHER, MESSAGES, estimates(5, 6), JMH_JSON, JMH_CSV, JMH_TEXT]
