"""`history changes` on exact, synthetic and real series, all with the default setting.
With -rP, the tests print the figures of docs/internals/change-detection.md."""

import json
import random

import pytest
from histories import history  # noqa: F401
from pytest import approx


def noisy(generator, count):
    """A standard deviation of 1 around 100. One value in 20 is 5 to 20 further out."""
    return [
        100 + generator.gauss(0, 1) + (generator.random() < 0.05) * generator.choice([-1, 1]) * generator.uniform(5, 20)
        for _ in range(count)
    ]


def stepped(values, at, height):
    return [value + height * (i >= at) for i, value in enumerate(values)]


def is_found(at, found):
    return any(abs(each - at) <= 5 for each in found)


@pytest.mark.parametrize("origin", ["simulated", ""])
def test_exact_series(history, origin):
    generator = random.Random(1)
    drift = [1e9]
    for _ in range(199):
        drift.append(round(drift[-1] * (1 + generator.uniform(-0.0003, 0.0006))))
    series = {
        "flat": [7] * 200,
        "zero": [0] * 100 + [3] * 100,
        "drift": drift,
        "steps": stepped(stepped(stepped(drift, 50, 1e7), 51, 2e7), 199, -1.1e7),
        "short": [100, 100, 100, 101],
        "reverted": [100] * 20 + [110] + [100] * 20,
    }
    history.add(series, origin=origin)
    # A value that is measured once and never again is an outlier; a simulated one is the truth.
    reverted = {"reverted": [20, 21]} if origin else {}
    assert history.changes() == {"zero": [100], "steps": [50, 51, 199], "short": [3], **reverted}
    assert history.changes("--threshold", "1.5%", "s*") == {"steps": [51]}
    assert history.changes("--last", "1") == {"steps": [199]}


def gradual(history, *arguments):
    found = {}
    for change in history.json("changes", *arguments)["changes"]:
        if change["gradual"]:
            span = (int(change["previous_commit"][1:]), int(change["commit"][1:]), change["change"])
            found.setdefault(change["benchmark"], []).append(span)
    return found


def test_exact_drift(history):
    creep = [1e6 * 1.002**i for i in range(31)]
    series = {
        "steady": creep,
        "between flats": [creep[0]] * 40 + creep[1:11] + [creep[10]] * 40,
        "around a step": [value * (1.5 if i >= 15 else 1) for i, value in enumerate(creep)],
        "up and down": creep + creep[-2::-1],
        "short": [1000, 1003, 1006],
        "too small": [1000] * 10 + [1002] * 10 + [1004] * 10,
        "wobble": [1000, 1003] * 20,
    }
    history.add(series, origin="simulated")
    assert gradual(history) == {
        "steady": [(0, 30, approx(1.002**30 - 1))],
        "between flats": [(39, 49, approx(1.002**10 - 1))],
        "around a step": [(0, 30, approx(1.002**29 - 1))],
        "up and down": [(0, 30, approx(1.002**30 - 1)), (30, 60, approx(1.002**-30 - 1))],
        "short": [(0, 2, approx(0.006))],
    }
    assert history.changes() == {"around a step": [15]}
    assert "+6.18% worse   simulated; from c0 to c30" in history.run("changes", "--check", "steady", status=1).stdout
    history.run("changes", "--check", "--threshold", "7%", "steady")


def test_a_known_drift_is_no_news(history):
    history.add({"a": [1000] * 10 + [1003, 1006] + [1006] * 10 + [1007]}, origin="simulated")
    assert gradual(history) == {"a": [(9, 22, approx(0.007))]}
    history.run("changes", "--check", "--last", "5")
    history.add({"a": [1011]}, origin="simulated", first=23)
    history.run("changes", "--check", "--last", "5", status=1)


@pytest.mark.slow
def test_drift_in_noise(history):
    """The series rise by 6 standard deviations, between their 50th and 150th values."""
    generator = random.Random(5)
    count = 100
    ramp = [6 * min(max(i - 50, 0), 100) / 100 for i in range(200)]
    history.add({f"b{i}": [a + b for a, b in zip(noisy(generator, 200), ramp)] for i in range(count)})
    drifts, blamed = gradual(history), history.changes()
    whole = [name for name, spans in drifts.items() if name not in blamed and spans[0][2] == approx(0.06, abs=0.015)]
    print(f"{len(whole)} of {count} drifts found whole, and {len(blamed)} blamed on a commit")
    assert len(whole) >= 0.85 * count
    assert len(gradual(history, "--threshold", "4%")) >= 0.9 * count and not gradual(history, "--threshold", "9%")


def test_simulated_series_with_jitter(history):
    generator = random.Random(2)
    values = [1000 + generator.gauss(0, 10) for _ in range(200)]
    history.add({"flat": values, "steps": stepped(stepped(values, 199, 300), 80, 50)}, origin="simulated")
    assert history.changes() == {"steps": [80, 199]}


def test_fields_failures_and_check(history):
    history.add({"a": [100, 100, "failed", 90, 90]}, origin="simulated", machine="one", subject=lambda i: f"Step {i}")
    history.add({"a": [500] * 5}, origin="simulated", machine="two")
    (change,) = history.json("changes", "--check")["changes"]
    assert change.items() >= dict(commit="c3", previous_commit="c1", before=100, after=90, machine="one").items()
    assert (change["change"], change["regression"], change["subject"]) == (approx(-0.1), False, "Step 3")
    history.add({"rate": [100, 90]}, origin="simulated", unit="MB/s")
    assert "100 MB/s  →  90 MB/s  -10.0% worse" in history.run("changes", "--check", "rate", status=1).stdout
    history.add({"broken": [1, "failed"]})
    assert "run failed" in history.run("changes", "--check", "broken", status=1).stdout


@pytest.mark.parametrize(
    "length, count",
    [(100, 300), *(pytest.param(*size, marks=pytest.mark.slow) for size in [(50, 1000), (200, 1000), (1000, 300)])],
)
def test_steps_among_outliers(history, length, count):
    generator = random.Random(length)
    places = [generator.randrange(length // 5, length - length // 5) for _ in range(count)]
    series = {f"step{i}": stepped(noisy(generator, length), at, generator.choice([-3, 3])) for i, at in enumerate(places)}
    history.add({**series, **{f"flat{i}": noisy(generator, length) for i in range(count)}})
    changes = history.changes()
    found = sum(is_found(at, changes.get(f"step{i}", [])) for i, at in enumerate(places)) / count
    alarms = sum(name.startswith("flat") for name in changes | gradual(history)) / count
    print(f"{count} series of {length}: {found:.1%} of steps found, {alarms:.1%} of flat series raise an alarm")
    assert found >= 0.95 and alarms <= 0.02


@pytest.mark.parametrize("flip", [0.5, 0.2], ids=["at random", "in stays"])
def test_two_modes(history, flip):
    generator = random.Random(3)

    def two_modes(noise):
        mode = False
        return [100 + generator.gauss(0, noise) + 30 * (mode := mode ^ (generator.random() < flip)) for _ in range(200)]

    history.add({**{f"flat{i}": two_modes(i % 2) for i in range(100)}, "step": stepped(two_modes(1), 120, 50)})
    changes = history.changes()
    assert changes.pop("step") == [approx(120, abs=5)] and len(changes) <= 2


def test_large_step_shows_within_four_results(history):
    generator = random.Random(4)
    history.add({"a": stepped([generator.gauss(100, 1) for _ in range(300)], 296, 20)})
    (change,) = history.json("changes")["changes"]
    assert (change["commit"], change["before"], change["after"]) == ("c296", approx(100, abs=1), approx(120, abs=2))


def test_talos(history, shared_data):
    """The constants were chosen with these series in view, so this guards against a change for the worse,
    and does not show how well new series are judged. Nobody knows which of the alarms beyond Perfherder's
    are false, but there must be no more of them than docs/internals/change-detection.md says."""
    folder = shared_data / "change-points/mozilla-talos"
    dates = json.loads((folder / "expected.json").read_text())
    runs = {name: json.loads((folder / name).read_text())["test_runs"] for name in dates}
    history.add({name: [run[3] for run in runs[name]] for name in runs})
    changes, drifts = history.changes(), gradual(history)
    expected = [(name, [run[2] for run in runs[name]].index(date)) for name in dates for date in dates[name]]
    found = sum(is_found(at, changes.get(name, [])) for name, at in expected)
    extra = sum(map(len, [*changes.values(), *drifts.values()])) - found
    print(f"{found} of {len(expected)} found, and {extra} more: {changes} {drifts}")
    assert found == len(expected) and extra <= 18 and "runs5.json" not in changes


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "import, changes or show"),
        (["chnages"], "did you mean 'changes'"),
        (["changes", "prase"], "did you mean 'parse'"),
        (["show", "-e", "tiem"], "did you mean 'time'"),
        (["changes", "--threshold", "big"], "a percentage"),
        (["changes", "--html", "x"], "does not go with"),
        (["import", "series.csv", "--commit", "x"], "its own commits"),
        (["import", "absent"], "No such file"),
    ],
)
def test_wrong_command_lines(history, words, cause):
    history.add({"parse": [1]})
    assert cause in history.run(*words, status=2).stderr
