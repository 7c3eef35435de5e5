"""`history changes` judges a benchmark with the default metrics by its time, as `compare` does."""

from histories import history  # noqa: F401


def add(history, metric, origin, millions):
    values = [value and value * 1e6 for value in millions]
    history.add(dict(parse=values), metric=metric, origin=origin, cpu_model="generic")


def listed(history, *options):
    changes = history.json("changes", *options)["changes"]
    return {(change["commit"], change["metric"], change["regression"]) for change in changes}


def test_the_time_decides_wherever_it_was_measured(history):
    add(history, "instructions", "simulated", [100, 110, 110, 150, 180])
    add(history, "cycles", "estimated", [100, 100, 100, 50, 60])
    add(history, "total-cycles", "estimated", [None, None, 120, 70, 80])
    assert listed(history) == {
        ("c1", "instructions", True),
        *{("c3", metric, False) for metric in ("cycles", "total-cycles")},
        *{("c4", metric, True) for metric in ("instructions", "cycles", "total-cycles")},
    }
    assert ("c3", "instructions", True) in listed(history, "-e", "instructions,cycles,total-cycles")


def test_the_time_has_the_threshold_and_the_noise_of_the_gate(history):
    add(history, "total-cycles", "estimated", [1000, 1008, 1008, 1007.9, 1007.9])
    assert listed(history) == set()
    assert listed(history, "--threshold", "0%") == {("c1", "total-cycles", True)}
