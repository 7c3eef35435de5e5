"""The history's file: its format, and that nothing stored is ever lost."""

import itertools
import os
import re
import shutil
import signal
import subprocess

import pytest
from histories import history  # noqa: F401
from repositories import repository  # noqa: F401


def test_version_1_is_read(history, root):
    shutil.copy(root / "tests/data/history-version-1.db", history.path)
    (change,) = history.json("changes")["changes"]
    assert (change["commit"], change["before"], change["after"]) == ("c2", 1000, 1100)
    assert (change["source"], change["cpu_model"], change["subject"]) == ("simulated", "generic", "Third")
    assert history.json("changes")["failing"][0]["commit"] == "c3"
    assert history.path.read_bytes() == (root / "tests/data/history-version-1.db").read_bytes()
    trends = history.json("show")["series"]
    history.add({"added": [1]})
    assert history.query("PRAGMA user_version") == [(2,)]
    assert [each for each in history.json("show")["series"] if each["benchmark"] != "added"] == trends


def test_version_2_is_read(history, root):
    shutil.copy(root / "tests/data/history-version-2.db", history.path)
    assert history.trends()["main", "instructions"] == [2004, 4004]
    schema = history.query("SELECT sql FROM sqlite_schema ORDER BY name")
    history.path.unlink()
    history.add({"a": [1]})
    assert history.query("SELECT sql FROM sqlite_schema ORDER BY name") == schema, "a new schema needs a new version"


def test_other_files_are_refused_and_left_alone(history, root):
    results = history.write_series({"a": [1]})
    assert "there is no history" in history.run("show", status=2).stderr
    assert not history.path.exists()
    history.run("import", results)
    good = history.path.read_bytes()
    for content, cause in [
        (good[:60] + (3).to_bytes(4, "big") + good[64:], "version 3"),
        (good[:5000], "damaged"),
        (results.read_bytes(), "not a history"),
        ((root / "tests/data/version-1.prof").read_bytes(), "a profile"),
    ]:
        history.path.write_bytes(content)
        for words in (["import", results], ["changes"]):
            assert cause in history.run(*words, status=2).stderr
        assert history.path.read_bytes() == content


def test_page_does_not_replace_a_history(history):
    history.add({"a": [1]})
    assert "is a history" in history.run("show", "--html", "misscope.db", status=2).stderr
    assert history.values() == {("a", "time"): (1, "")}


@pytest.mark.parametrize("kill", [True, False], ids=["kill", "full-disk"])
@pytest.mark.parametrize("is_new", [pytest.param(True, marks=pytest.mark.slow), False], ids=["new", "old"])
def test_failure_at_every_write(history, compile_program, kill, is_new):
    disk = compile_program("tests/cli/programs/failing_disk.c", "-shared", "-fPIC")
    history.add({"old": range(50)})
    before = b"" if is_new else history.path.read_bytes()
    more = history.write_series({"old": range(100), "new": range(100)})
    for writes in itertools.count():
        history.path.write_bytes(before)
        faults = {"LD_PRELOAD": str(disk), "WRITES_LEFT": str(writes), **({"KILL": "1"} if kill else {})}
        result = history.run("import", more, env={**os.environ, **faults}, status=None)
        if result.returncode == 0:
            break
        assert result.returncode == (-signal.SIGKILL if kill else 125)
        assert kill or "disk is full" in result.stderr
        stored = 0 if is_new else 50
        assert history.json("import", more) == {"schema": 1, "added": 200 - stored, "already_stored": stored}
        assert history.query("PRAGMA integrity_check") == [("ok",)]
    assert writes > 10


def test_writers_and_readers_at_once(history, misscope_path):
    """They race to create the file too."""
    files = [history.write_series({f"b{i}": range(1500), "shared": range(100)}, f"{i}.csv") for i in range(6)]
    command = [misscope_path, "history", "--db", history.path, "import"]
    writers = [subprocess.Popen([*command, file], stdout=subprocess.DEVNULL) for file in files]
    assert writers[0].wait() == 0
    assert {len(series["points"]) for series in history.json("show")["series"]} == {100, 1500}
    assert [writer.wait() for writer in writers] == [0] * 6
    assert history.query("SELECT count(*) FROM results") == [(6 * 1500 + 100,)]


@pytest.mark.needs("git")
def test_order_follows_git_whatever_the_dates(history):
    def git(*words, date="2024-01-01T00:00:00Z"):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        environment = {**os.environ, "GIT_COMMITTER_DATE": date}
        return subprocess.check_output(["git", *who, *words], cwd=history.folder, env=environment, text=True).strip()

    git("init", "-q")
    for number, year in enumerate([2024, 2024, 2020, 2024]):
        git("commit", "-q", "--allow-empty", "-m", f"Step {number}", date=f"{year}-01-01T00:00:00Z")
    for back in (1, 3, 2):
        history.run("import", "--commit", f"HEAD~{back}", history.write(f"BenchmarkA 1 {back} ns/op\n"))
    newest = history.write("BenchmarkA 1 0 ns/op\n")
    history.run("import", newest)
    (series,) = history.json("show")["series"]
    assert [point["value"] for point in series["points"]] == [3, 2, 1, 0]
    assert [point["commit"] for point in series["points"]] == git("rev-list", "--reverse", "HEAD").split()

    git("commit", "-q", "--allow-empty", "-m", "Later")
    assert history.json("import", newest)["added"] == 0
    assert history.json("import", newest, "--commit", "HEAD")["added"] == 1


@pytest.mark.slow
@pytest.mark.needs("git", "sqlite3")
def test_the_nightly_job_checks_every_commit_of_a_busy_day(repository, root, misscope_path):
    workflow = (root / "examples/workflows/nightly.yml").read_text()
    count = re.search(r"Count the new commits.*?run: \|\n(.*?)\n      - ", workflow, re.DOTALL)[1]
    measure, _, check = re.findall(r"run: (misscope .*)", workflow)
    repository.suite("[benchmark a]\nrun = true", "true", "metrics = wall-time\nrepeats = 2")
    repository.commit()
    repository.run("bench")
    (repository.folder / "old.csv").write_text(f"commit,date,benchmark,metric,value\n{'a' * 40},2020-01-01,b,m,1\n")
    repository.run("history", "import", "old.csv")  # a commit that a forced push has removed
    commits = [repository.commit() for _ in range(55)]
    script = f'{count}\n. "$GITHUB_ENV"\n{measure} >&2\necho {check}'
    environment = {**repository.environment, "GITHUB_ENV": str(repository.cache / "variables")}
    environment["PATH"] = f"{misscope_path.parent}:{environment['PATH']}"
    output = subprocess.check_output(["bash", "-ec", script], cwd=repository.folder, env=environment, text=True)
    assert [row[0] for row in repository.stored("hash")][2:] == commits and "--last 65 " in output
