"""compare, on repositories with planted slowdowns."""

import random
import re
import subprocess

import pytest
from repositories import BROKEN, FAST, SLOWDOWNS, counting_to, repository, scripted, snapshot  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("git", "gcc")]

# 64 lines that are read over and over. Only the distance between their arrays is configured.
SPACED = r"""
#include "settings.h"
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL(X) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7) EIGHT(X, 8)
#define DEFINE(n) volatile char array##n[PADDING];
#define READ(n) (void)array##n[0];
ALL(DEFINE)
int main(void) { for (int i = 0; i < 2000; i++) { ALL(READ) } }
"""


def by_metric(document):
    return {change["metric"]: change for change in document["changes"]}


def test_more_work_fails_the_gate_and_leaves_the_checkout_alone(repository):
    repository.commit()
    repository.commit(**SLOWDOWNS["checksum"])
    (repository.folder / "settings.h").write_text("unfinished")
    hook = repository.folder / ".git" / "hooks" / "post-checkout"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    repository.environment["GIT_INDEX_FILE"] = str(repository.folder / ".git" / "index")  # as in a hook
    before = snapshot(repository.folder)
    process = repository.run("compare", "HEAD~", status=1)
    assert "uncommitted changes are left out" in process.stderr
    assert re.search(r"More work.*\n.* checksum\n", process.stdout)
    change = by_metric(repository.json("compare", "HEAD", "HEAD~"))["instructions"]
    (function,) = change["functions"]
    assert (change["verdict"], change["reason"], function["symbol"]) == ("better", "work", "checksum")
    assert function["old"] - function["new"] == change["old"] - change["new"]
    assert function["old"] / function["new"] == pytest.approx(2, abs=0.001)
    assert snapshot(repository.folder) == before
    repository.suite(common="threshold = 50%")
    assert "No change is past the threshold" in repository.run("compare", "HEAD~").stdout


@pytest.mark.slow
def test_a_benchmark_with_opposite_verdicts_is_counted_once(repository):
    repository.commit(**SLOWDOWNS["classify"])
    repository.commit(**{**FAST, **SLOWDOWNS["checksum"]})
    repository.suite(common="metrics = instructions, branch-misses")
    last_line = repository.run("compare", "HEAD~", status=1).stdout.splitlines()[-1]
    assert last_line == "1 benchmark got worse by one metric and better by another."


def test_more_instructions_in_less_time_are_better_unless_they_are_listed(repository):
    repository.commit(**SLOWDOWNS["classify"])
    repository.commit(**{**FAST, **SLOWDOWNS["checksum"]})
    document = repository.json("compare", "HEAD~")
    assert [(each["benchmark"], each["verdict"]) for each in document["benchmarks"]] == [("main", "better")]
    instructions, time = document["changes"][0], document["changes"][-1]
    assert (instructions["verdict"], instructions["judged"], instructions["change"] > 0.1) == ("outweighed", False, True)
    assert time["interval"][0] < time["change"] < time["interval"][1] < 0
    assert sum(part["change"] for part in time["parts"]) == pytest.approx(time["change"], abs=1e-4)
    branches, work = time["parts"][0], time["parts"][-1]
    assert (branches["part"], branches["functions"], branches["evidence"]["count"]) == ("branches", ["classify"], "branch-misses")
    assert (work["part"], work["functions"], work["evidence"]["count"]) == ("work", ["checksum"], "instructions")
    listed = repository.json("compare", "HEAD~", "-e", "instructions", "--threshold", "10%", status=1)
    assert [(change["metric"], change["threshold"]) for change in listed["changes"]] == [("instructions", 0.1)]


# Each of its two functions adds about 3% to the time, and next to no instructions.
IN_THE_KERNEL = r"""
#include "settings.h"
static volatile char pages[200][4096];
__attribute__((noinline)) void touch(void) { for (int i = 0; i < PAGES; i++) pages[i][0] = 1; }
__attribute__((noinline)) void ask(void) {
    for (int i = 0; i < CALLS; i++) {
        long access = 21;
        __asm__ volatile("syscall" : "+a"(access) : "D"("/"), "S"(0) : "rcx", "r11");
    }
}
int main(void) {
    for (long i = 0, x = 3; i < 4000000; i++) __asm__ volatile("imul %0, %0" : "+r"(x));
    touch();
    ask();
}
"""


def test_time_in_the_kernel_is_judged_and_explained(repository):
    repository.suite("[benchmark main]\nrun = ./a.out", "gcc -O1 kernel.c")
    repository.commit(files={"kernel.c": IN_THE_KERNEL}, PAGES=2, CALLS=2)
    repository.commit(PAGES=82, CALLS=202)
    instructions, _, time = repository.json("compare", "HEAD~", status=1)["changes"]
    assert (instructions["verdict"], time["metric"], time["verdict"], time["reason"]) == ("same", "total-cycles", "worse", "cost")
    assert sum(part["change"] for part in time["parts"]) == pytest.approx(time["change"], abs=1e-4)
    found = {
        part["part"]: (part["functions"], part["evidence"]["count"], part["evidence"]["new"] - part["evidence"]["old"])
        for part in time["parts"]
        if part["change"] > 0.01
    }
    assert found == {
        "page-faults": (["touch"], "page-faults", pytest.approx(80, abs=1)),
        "system-calls": (["ask"], "syscalls", 200),
    }


@pytest.mark.slow
def test_a_long_comment_fits_and_has_the_worst_first(repository):
    """Each character of these names takes four bytes, which makes few benchmarks enough."""
    names = [f"{index:02}" + "\U0001d4d0" * 198 for index in range(40)]
    runs = "".join(f"[benchmark {name}]\nrun = sh count {index}\n" for index, name in enumerate(names))
    repository.suite(runs, "true", "metrics = instructions, branches")
    repository.commit(files=dict(count=""))
    repository.commit(files=dict(count=counting_to("$((5 * $1 + 5))")))
    text = repository.run("compare", "HEAD~", "--markdown", "-j2", status=1).stdout
    assert 50000 < len(text.encode()) <= 65536
    rows = re.findall(r"(?m)^\| `(\d\d)\S+ \| `\w+` .* \+([\d.]+)% \| \*\*worse", text)
    sizes = [float(size) for _, size in rows]
    assert rows[0][0] == "39" and sizes == sorted(sizes, reverse=True)
    assert f"Rows that do not fit in a comment: {80 - len(rows)}." in text and "#### `39" in text


def test_layout_is_told_from_changed_code(repository):
    repository.commit(files={"spaced.c": SPACED}, PADDING=4096 + 64)
    repository.commit(PADDING=4096, **SLOWDOWNS["walk"])
    runs = "[benchmark moved]\nrun = ./a.out\n[benchmark edited]\nrun = ./planted"
    build = "gcc -O1 spaced.c && gcc -O1 planted.c -o planted"
    repository.suite(runs, build, "metrics = cycles")
    moved, edited = repository.json("compare", "HEAD~", status=1)["changes"]
    assert (moved["verdict"], moved["reason"], moved["functions"][0]["symbol"]) == ("worse", "layout", "main")
    assert (edited["reason"], edited["main_part"], edited["functions"][0]["symbol"]) == ("cost", "cache-cycles", "walk")


def test_the_environment_is_scrubbed_and_commands_run_beside_the_suite(repository):
    repository.commit(files={"sub/here": ""})
    repository.environment.update(SECRET="1", WANTED="2")
    check = 'test -e here && test "$SECRET,$WANTED,$SET" = ",2,a b" && test -e "$MISSCOPE_CHECKOUT/s.ini"'
    suite = f"[suite]\nbuild = {check}\nenvironment = WANTED SET='a b'\n[benchmark a]\nrun = {check}\n"
    (repository.folder / "sub" / "s.ini").write_text(suite)
    for git_folder in ".git", str(repository.folder / ".git"):  # as in a hook
        repository.environment["GIT_DIR"] = git_folder
        assert len(repository.json("compare", "HEAD", "--suite", "sub/s.ini")["changes"]) == 3


def test_a_path_into_the_checkout_gets_a_warning(repository):
    repository.commit()
    for ending, warns in ("/planted", True), ("-data/input", False):
        repository.suite(f"[benchmark a]\nrun = true '{repository.folder}{ending}'", "true", "metrics = instructions")
        assert ("which is your checkout" in repository.run("compare", "HEAD").stderr) == warns


def test_only_a_failure_of_the_new_revision_fails_the_gate(repository):
    repository.commit()
    repository.commit(**BROKEN)
    stdout = repository.run("compare", "HEAD~", status=1).stdout
    assert "the build exited with status 1" in stdout and "does not compile" in stdout
    changes = repository.json("compare", "HEAD", "HEAD~")["changes"]
    assert {(change["verdict"], change["old"], change["change"]) for change in changes} == {("no-base", None, None)}


def test_markdown_keeps_names_as_text(repository):
    repository.commit("@everyone <img src=x> \x1b[2J")
    repository.commit("`a` **b**", **SLOWDOWNS["checksum"])
    repository.suite("[benchmark a|b`<i>]\nrun = ./planted\n[benchmark f]\nrun = echo '<script>' >&2; false")
    text = repository.run("compare", "HEAD~", "--markdown", status=1).stdout
    assert text.startswith("### 1 benchmark got worse, 1 failed\n")
    assert "| `` a\\|b`<i> `` | `total-cycles` | estimated |" in text and "| `checksum` |" in text
    prose = re.sub(r"(?m)^    .*|(`+).*?(?<!`)\1(?!`)", "", text)
    assert not re.search(r"[<@\x1b`]|\*\*b", prose) and "\x1b" not in text


def test_the_nightly_workflows_commands(repository, scripted, root, misscope_path):
    for count in 10, 10, 10, 100:
        scripted(count)
    commands = re.findall(r"run: (misscope .*)", (root / "examples/workflows/nightly.yml").read_text())
    repository.environment["PATH"] = f"{misscope_path.parent}:{repository.environment['PATH']}"
    options = dict(shell=True, cwd=repository.folder, env=repository.environment)
    assert [subprocess.run(command, **options).returncode for command in commands] == [0, 0, 1]


def compare_with_itself(repository, count):
    repository.commit(**SLOWDOWNS["walk"], **SLOWDOWNS["classify"])
    repository.suite(common="threshold = 0%")
    values = set()
    for round_number in range(count):
        repository.environment["NOISE"] = "x" * 37 * round_number
        changes = repository.json("compare", "HEAD", "-j", 1 + round_number % 2)["changes"]
        values |= {(change["metric"], change[side]) for change in changes for side in ("old", "new")}
    assert len(values) == 3 and repository.builds() == 2 * count


def test_a_revision_equals_itself(repository):
    compare_with_itself(repository, 2)


@pytest.mark.slow
def test_fifty_comparisons_raise_no_alarm(repository):
    compare_with_itself(repository, 50)


@pytest.mark.slow
@pytest.mark.parametrize("length", [9, 200])
def test_planted_slowdowns_are_found_and_nothing_else(repository, length):
    """Each commit moves the code, and a few do not build."""
    generator = random.Random(1)
    places = dict(zip((length * 2 // 9, length * 5 // 9, length * 7 // 9), ("checksum", "classify", "walk")))
    commits = []
    for index in range(length):
        status = BROKEN if index % 41 == 23 else dict(EXIT_STATUS=0)
        slowdown = SLOWDOWNS.get(places.get(index), {})
        commits.append(repository.commit(PADDING=generator.randrange(1, 200), **status, **slowdown))
    repository.run("bench", "--revisions", "HEAD", "-j2")
    changes = repository.json("history", "changes")["changes"]
    expected = [(commits[index], metric) for index in places for metric in ("cycles", "total-cycles")]
    expected.append((commits[min(places)], "instructions"))
    assert sorted((change["commit"], change["metric"]) for change in changes) == sorted(expected)
    # The long history is searched without its stored results too.
    for db in ["misscope.db", "empty.db"][: 1 + (length > 100)]:
        found = repository.json("bisect", commits[0], "HEAD", "--db", db)
        steps = {step["commit"]: step["functions"][0]["symbol"] for step in found["steps"]}
        assert steps == {commits[index]: function for index, function in places.items()}
        assert (found["built"] == 2 * len(places)) == (db == "misscope.db")
