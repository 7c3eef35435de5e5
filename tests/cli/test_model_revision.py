"""A model's revision: it is stored with every result, and results of two revisions are not compared.
The samples in tests/data are of a loop of 1,000 and then 2,000 rounds of two instructions."""

import configparser
import json
import re
import shutil

import pytest
from conftest import require_simulator
from histories import history  # noqa: F401
from repositories import repository  # noqa: F401

METRICS = "metrics = instructions, cycles"


@pytest.fixture(autouse=True)
def simulator():
    require_simulator()


def test_it_follows_the_values_and_not_the_name(stat, tmp_path):
    def revision(text):
        (tmp_path / "mine.ini").write_text(text)
        return stat("true", model=tmp_path / "mine.ini", options=["-e", "instructions"]).json["model_revision"]

    first = revision("base = generic\nname = one\n")
    assert re.fullmatch(r"\d+\.[0-9a-f]{8}", first) and int(first.split(".")[0]) > 1
    assert revision("base = generic\nname = two\n") == first
    assert revision("base = generic\nname = one\ncost.llc_miss = 777\n") != first


def test_diff_of_two_revisions_says_so(misscope, root, tmp_path):
    old, new = root / "tests/data/version-1-simulated.prof", tmp_path / "new.prof"
    recorded = misscope("record", "--json", "--source", "simulated", "--cpu-model", "generic", "-o", new, "true")
    revision = json.loads(recorded.stderr)["model_revision"]
    found = json.loads(misscope("diff", "--json", "-e", "instructions", old, new).stdout)
    assert (found["old"]["model_revision"], found["new"]["model_revision"]) == ("1", revision)
    assert found["old"]["total"] == 2 * 2000 + 4
    assert f"(1 and {revision})" in found["warnings"][0] and found["complete"]
    assert "revisions" in misscope("diff", old, new).stdout
    assert "revisions" not in misscope("diff", new, new).stdout


def test_a_model_file_of_version_1_keeps_its_sizes(misscope, root):
    path = root / "tests/data/cpu-model-version-1.ini"
    stored, loaded = configparser.ConfigParser(), configparser.ConfigParser()
    stored.read(path)
    printed = misscope("models", path)
    assert printed.returncode == 0, printed.stderr
    loaded.read_string(printed.stdout)
    for section in "cpu l1i l1d l2 llc itlb dtlb l2tlb btb predictor cost".split():
        assert dict(stored[section]).items() <= dict(loaded[section]).items()


def series_of(repository):
    found = repository.json("history", "show")["series"]
    return [(each["metric"], each["model_revision"], len(each["points"])) for each in found]


@pytest.mark.needs("git")
def test_an_edited_model_starts_new_series_and_raises_no_alarm(repository, tmp_path):
    repository.suite(common=METRICS)
    revisions = []
    for latency in (4, 400):
        (tmp_path / "mine.ini").write_text(f"name = mine\nlatency.load = {latency}\n")
        repository.commit()
        _, cycles = repository.json("bench", "--cpu-model", tmp_path / "mine.ini")["results"]
        revisions.append((cycles["model_revision"], cycles["value"]))
    (first, cheap), (second, dear) = revisions
    assert dear > 1.1 * cheap
    assert series_of(repository) == [("cycles", first, 1), ("cycles", second, 1), ("instructions", None, 2)]
    assert repository.json("history", "changes", "--check")["changes"] == []


@pytest.mark.needs("git")
def test_a_history_of_the_first_revision_goes_on(repository, root):
    shutil.copy(root / "tests/data/history-version-1-bench.db", repository.folder / "misscope.db")
    before = repository.stored("*")
    assert series_of(repository) == [("cycles", "1", 2), ("instructions", None, 2)]
    repository.suite(common=METRICS)
    for _ in range(3):
        repository.commit()
    revision = repository.json("bench", "--machine", "sample")["results"][1]["model_revision"]
    assert series_of(repository) == [("cycles", "1", 2), ("cycles", revision, 1), ("instructions", None, 3)]
    assert [row[: len(before[0])] for row in repository.stored("*")[: len(before)]] == before


@pytest.mark.parametrize("format", ["-j", "-x,"])
def test_imported_counts_keep_their_revision(history, misscope, format):
    counts = misscope("stat", format, "--source", "simulated", "-e", "instructions,cycles", "true").stderr
    history.import_at(1, counts)
    revisions = dict(history.query("SELECT metric, model_revision FROM history"))
    assert revisions["instructions"] == "" and int(revisions["cycles"].split(".")[0]) > 1
