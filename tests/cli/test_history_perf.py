"""The output of perf stat, in every locale and with every way to divide a count."""

import os
import re
import subprocess

import pytest
from histories import history  # noqa: F401


def table(*lines, command="'x'", seconds="1.500000000"):
    return f" Performance counter stats for {command}:\n\n" + "".join(f"  {line}\n" for line in lines) + f"\n {seconds} seconds time elapsed\n"


def in_locale(count, clock, seconds):
    return table(f"{count}      cycles   #  1 GHz", f"{clock} msec task-clock", seconds=seconds), {"cycles": 24237841, "task-clock": 12345.67, "elapsed": 1.5}


READ = {
    "India": in_locale("2,42,37,841", "12,345.67", "1.500"),
    "Taiwan": in_locale("2423,7841", "1,2345.67", "1.500"),
    "pairs": in_locale("24\u202f23\u202f78\u202f41", "1\u202f23\u202f45.67", "1.500"),
    "Switzerland": in_locale("24’237’841", "12’345.67", "1.500"),
    "France": in_locale("24\u202f237\u202f841", "12\u202f345,67", "1,500"),
    "plain spaces": in_locale("24 237 841", "12 345,67", "1,500"),
    "Latin-1": (in_locale("24\xa0237\xa0841", "12\xa0345,67", "1,500")[0].encode("latin-1"), in_locale("", "", "")[1]),
    "Pashto": in_locale("24\u066c237\u066c841", "12\u066c345\u066b67", "1\u066b500"),
    "-x, with decimal commas": (
        "S0,4,1,44,msec,task-clock,6,56%,500,100,00,0,CPUs utilized\nS0,4,12,,page-faults,0,10%,500,57,14,,\n",
        {"task-clock": 1.44, "page-faults": 12},
    ),
    "-j with decimal commas": (
        '{"counter-value" : "1,440000", "unit" : "msec", "event" : "task-clock", "pcnt-running" : 100,00, "metric-value" : -nan, "metric-unit" : ""}\n',
        {"task-clock": 1.44},
    ),
    "old clock": (table("1234.567890      task-clock (msec)   #  1 CPUs utilized"), {"task-clock": 1234.56789, "elapsed": 1.5}),
    "old clock with -x": ("1234.567890,,task-clock,500,100.00,,\n", {"task-clock": 1234.56789}),
    "threads": (table("Web Content 2-12     100      cycles", "sh-13     200      cycles"), {"cycles": 300, "elapsed": 1.5}),
    "cores": (table("S0-D0-C0    2     100      cycles", "S0-D0-C0    2    #  0.5 stalled", "S0-D0-C1    2     200      cycles"), {"cycles": 300, "elapsed": 1.5}),
    "cgroups": (table("1      cycles     one", "2      cycles     two(2)", "3      cycles     1000"), {"cycles one": 1, "cycles two(2)": 2, "cycles 1000": 3, "elapsed": 1.5}),
    "cgroups with -x": ("1,,cycles,one,500,100.00,,\n2,,cycles,1000,500,100.00,,\n3,,cycles,42,99,100.00,,\n", {"cycles one": 1, "cycles 1000": 2, "cycles 42": 3}),
    "an event twice": (table("1      sched:sched_switch", "9      sched:sched_switch"), {"sched:sched_switch": 1, "sched:sched_switch #2": 9, "elapsed": 1.5}),
    "an event twice with -x": ("1,,a,500,100.00,,\n5,,b,500,100.00,,\n9,,a,500,100.00,,\n", {"a": 1, "b": 5, "a #2": 9}),
    "two runs with -x": ("1,,a,500,100.00,,\n5,,b,500,100.00,,\n9,,a,500,50.00,,\n7,,b,500,100.00,,\n", {"a": 5, "b": 6}),
    "remarks and --table": (
        table("5      slots", "TopdownL1 (cpu_core)   #   20.1 %  tma_backend_bound", "# Table of individual measurements:", "1.4 (-0.1) ##", "# Final result:"),
        {"slots": 5, "elapsed": 1.5},
    ),
}  # fmt: skip
COUNT = "5,,cycles,500,100.00,,\n"
UNREADABLE = [
    table("1,2,3      cycles    # 1 GHz"),
    table("CPU0    12x      cycles    # 1 GHz"),
    "#   time   counts unit events\n 1.001  5  cycles\n 2.002  5,  cycles\n",
    COUNT * 2 + "CPU0,12x,,cycles,500,100.00,,\n",
    COUNT * 2 + "CPU0,12,,cyc\n",
    COUNT * 2 + '{"counter-value" : "5", "unit\n',
]
SEEDS = [*(text for text, _ in READ.values()), *UNREADABLE]


def counts(history):
    return {metric: value for (_, metric), (value,) in history.trends().items()}


@pytest.mark.parametrize("name", READ)
def test_counts(history, name):
    text, expected = READ[name]
    assert history.run("import", history.write(text)).stderr == ""
    assert counts(history) == expected


@pytest.mark.parametrize("text", UNREADABLE, ids=range(len(UNREADABLE)))
def test_a_count_that_cannot_be_read_stops_the_import(history, text):
    assert "line 3: cannot read this count" in history.run("import", history.write(text), status=2).stderr


def test_runs_of_different_commands_stay_apart(history):
    commands = ["'sh -c a\n1 b'", "'sh -c a\n2 b'", "process id '12'"]
    text = "".join(table(f"{i}      cycles", command=command) for i, command in enumerate(commands))
    history.run("import", history.write(text))
    history.run("import", history.write(table("3  cycles", command="'x'") + table("4  cycles", command="'y'")), "--benchmark", "b")
    names = {name: value for (name, _), (value,) in history.trends("-e", "cycles").items()}
    assert names == {"sh -c a\n1 b": 0, "sh -c a\n2 b": 1, "results": 2, "b": 3, "b (y)": 4}


def test_a_count_after_the_intervals_is_not_dropped_in_silence(history):
    assert "cycles has no time" in history.run("import", history.write("1.000000001," + COUNT + COUNT)).stderr
    assert counts(history) == {"cycles": 5}


@pytest.mark.simulator
@pytest.mark.parametrize("layout, whole, partial", [("-x,", "(simulated)", "(simulated incomplete)"), ("-j", ": true", ": false")])
def test_our_own_counts_keep_their_origin_and_must_be_complete(history, misscope, layout, whole, partial):
    text = misscope("stat", layout, "-e", "instructions,cycles", "true").stderr
    assert "leaves out part" in history.run("import", history.write(text.replace(whole, partial)), status=2).stderr
    history.run("import", history.write(text))
    assert history.query("SELECT metric, origin FROM history ORDER BY 1") == [("cycles", "estimated"), ("instructions", "simulated")]


def test_counts_beside_go_benchmarks_are_not_dropped_in_silence(history):
    assert "also holds counts of perf" in history.run("import", history.write("BenchmarkA 1 2 ns/op\n" + table("1  cycles"))).stderr


@pytest.mark.slow
@pytest.mark.needs("perf", "localedef")
@pytest.mark.parametrize("locale", ["en_IN.UTF-8", "de_DE.UTF-8", "de_CH.UTF-8", "fr_FR.ISO-8859-1", "ru_RU.KOI8-R", "ps_AF.UTF-8", "unm_US.UTF-8", "cmn_TW.UTF-8"])
def test_real_perf_in_a_locale(history, locale):
    name, encoding = locale.split(".")
    # Only the numbers' part, since the rest of a locale can take minutes to compile.
    source = history.write(f'LC_NUMERIC\ncopy "{name}"\nEND LC_NUMERIC\n', "source")
    subprocess.run(["localedef", "-c", "-i", source, "-f", encoding, history.folder / locale], capture_output=True)
    environment = {"PATH": os.environ["PATH"], "LOCPATH": str(history.folder), "LC_NUMERIC": locale}
    if subprocess.check_output(["locale", "grouping"], env=environment).strip() == b"-1":
        pytest.skip("the locales package is not installed")
    for layout in [], ["-x,"], ["-x,", "-r2"], ["-x;"], ["-j"], ["-r2", "--table"], ["-I20"]:
        command = ["perf", "stat", *layout, "-e", "task-clock:u,duration_time", "-o", "counts", "sleep", "0.05"]
        if subprocess.run(command, cwd=history.folder, env=environment, capture_output=True).returncode:
            pytest.skip("perf cannot count in this way here")
        text = (history.folder / "counts").read_bytes()
        history.run("import", "counts")
        durations = [int(re.sub(rb"\D", b"", each)) for each in re.findall(rb"  (\d(?:\S| \d)*) ns +duration_time", text)]
        found = counts(history)
        assert 0.01 < found["task-clock:u"] < 1000, text
        assert found["duration_time"] == sum(durations) if layout in ([], ["-I20"]) else 1e7 < found["duration_time"] < 1e11, text
        history.path.unlink()
