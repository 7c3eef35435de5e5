"""A partial count never looks whole: in results, in views, in verdicts or in the history."""

import json
import os
import re
import subprocess

import pytest
from repositories import repository  # noqa: F401
from tune_projects import project  # noqa: F401

LEFT_BEHIND = "still running when the command ended"
BACKGROUND = "sleep 3 >/dev/null 2>&1 &"
SOURCES = {
    "simulated": pytest.param(["-e", "instructions"], marks=pytest.mark.simulator),
    "hardware": ["--source", "hardware", "-e", "task-clock"],
}
each_source = pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES.keys())


@pytest.fixture
def run(misscope, tmp_path):
    def checked(*words):
        result = misscope(*words, cwd=tmp_path)
        if result.returncode == 125 and "perf_event" in result.stderr:
            pytest.skip("the kernel allows no software events")
        assert result.returncode == 0, result.stderr
        return result

    return checked


def assert_incomplete(document):
    assert document["complete"] is False
    assert sum(LEFT_BEHIND in warning for warning in document["warnings"]) == 1


@each_source
def test_stat_says_so_in_every_format(run, source):
    assert_incomplete(json.loads(run("stat", *source, "-r2", "--json", "sh", "-c", BACKGROUND).stderr))
    table = run("stat", *source, "-o", "-", "sh", "-c", BACKGROUND)
    assert "Incomplete: " in table.stdout and LEFT_BEHIND in table.stdout and LEFT_BEHIND in table.stderr
    assert run("stat", *source, "-x,", "-o", "-", "sh", "-c", BACKGROUND).stdout.endswith(" incomplete)\n")


@each_source
@pytest.mark.parametrize(
    "script", ["true", "sleep 0.1 & wait", "(sleep 0.05 &); sleep 0.5", "sleep 9 & sleep 0.1; kill $!"]
)
def test_children_that_have_ended_leave_it_complete(run, source, script):
    document = json.loads(run("stat", *source, "--json", "sh", "-c", script).stderr)
    assert (document["complete"], document["warnings"]) == (True, [])


@each_source
def test_children_that_were_not_asked_for_leave_it_complete(run, source):
    assert json.loads(run("stat", *source, "--no-inherit", "--json", "sh", "-c", BACKGROUND).stderr)["complete"]


def test_children_that_misscope_had_before_are_not_the_programs(misscope_path, run):
    run("stat", *SOURCES["hardware"], "true")
    script = BACKGROUND + ' exec "$0" stat --source hardware -e task-clock --json sh -c "$1"'
    for command, complete in [("true", True), (BACKGROUND, False)]:
        result = subprocess.run(["sh", "-c", script, misscope_path, command], capture_output=True)
        assert json.loads(result.stderr)["complete"] == complete


@each_source
def test_every_view_of_a_profile_says_so(run, source):
    work = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; "
    assert_incomplete(json.loads(run("record", *source, "--json", "sh", "-c", work + BACKGROUND).stderr))
    run("record", *source, "-o", "whole", "true")
    assert json.loads(run("report", "-i", "whole", "--json").stdout)["complete"] is True
    run("export", "--format", "callgrind", "-o", "exported")
    for view in [["report"], ["annotate"], ["diff", "whole", "misscope.prof"], ["report", "-i", "exported"]]:
        assert_incomplete(json.loads(run(*view, "--json").stdout))
        text = run(*view, "--stdio").stdout
        assert "Incomplete: " in text and LEFT_BEHIND in text
    assert LEFT_BEHIND in run("export", "--format", "folded").stderr


@pytest.mark.simulator
def test_explain_says_so(run):
    assert_incomplete(json.loads(run("explain", "--json", "sh", "-c", BACKGROUND).stderr))
    assert "Incomplete: " in run("explain", "-o", "-", "sh", "-c", BACKGROUND).stdout


def commit_job(repository, script):
    return repository.commit(files={"job.sh": script + "\n"})


@pytest.mark.parametrize("metric", [pytest.param("instructions", marks=pytest.mark.simulator), "wall-time"])
@pytest.mark.slow
def test_work_moved_into_the_background_is_not_judged_or_stored(repository, metric):
    repository.suite("[benchmark job]\nrun = sh job.sh", build="true", common=f"metrics = {metric}\nrepeats = 3")
    whole = commit_job(repository, "sleep 0.01")
    commit_job(repository, BACKGROUND)
    for revisions in [["HEAD~"], ["HEAD", "HEAD~"]]:
        document = repository.json("compare", *revisions, status=1)
        assert_incomplete(document)
        assert [(change["verdict"], change["change"]) for change in document["changes"]] == [("incomplete", None)]
    assert "1 benchmark could not be counted whole" in repository.run("compare", "HEAD~", status=1).stdout
    assert LEFT_BEHIND in repository.run("compare", "HEAD~", "--markdown", status=1).stdout
    assert LEFT_BEHIND in repository.run("bisect", "HEAD~", "HEAD", "--db", "cache.db", status=1).stderr
    later = commit_job(repository, "sleep 0.01")
    document = repository.json("bench", "--revisions", f"{whole}..HEAD", status=1)
    assert_incomplete(document)
    assert [result["status"] for result in document["results"]] == ["incomplete", "ok"]
    assert repository.stored("hash") == [(later,)]


@pytest.mark.simulator
def test_bisect_steps_over_an_incomplete_commit_and_names_it(repository):
    repository.suite("[benchmark job]\nrun = sh job.sh", build="true", common="metrics = instructions")
    good = commit_job(repository, "true")
    partial = commit_job(repository, BACKGROUND)
    slow = commit_job(repository, "/bin/true; /bin/true")
    document = repository.json("bisect", good, slow)
    assert (document["commit"], [each["commit"] for each in document["untested"]]) == (slow, [partial])


def test_peak_memory_covers_a_child_that_nobody_waits_for(repository, compile_program):
    text = "#include <string.h>\nchar held[80 << 20];\nint main(void) { return !memset(held, 1, sizeof held); }\n"
    repository.suite("[benchmark job]\nrun = sh job.sh", build="true", common="metrics = peak-memory\nrepeats = 2")
    commit_job(repository, f"({compile_program('hold.c', text=text)} &) | cat")
    assert repository.json("bench")["results"][0]["value"] >= 80 << 20


def test_a_build_may_leave_its_compilers_server_behind(repository):
    repository.suite("[benchmark job]\nrun = true", build=BACKGROUND, common="metrics = wall-time\nrepeats = 2")
    repository.commit()
    assert repository.json("bench")["complete"] is True


@pytest.mark.parametrize("launcher", ['"$0" & "$0"; wait', '"$0"; "$0"', '"$0" & sleep 0.1; exec "$0"'])
def test_a_job_runs_once_whatever_the_launcher_does(repository, tmp_path, launcher):
    log = tmp_path / "runs"
    repository.suite(f"[benchmark job]\nrun = sh job.sh {log}\nclock-check = no", build="true", common="metrics = wall-time\nrepeats = 2")
    commit_job(repository, 'echo >>"$1"; sleep 0.2')
    repository.run("bench", "--launcher", f"sh -c '{launcher}'")
    assert (repository.builds(), log.read_text()) == (1, "\n" * 2)


# A flag chooses the program, which is a shell script. The base has a long comment, so any other is smaller.
COMPILER = """out=$1; shift
{ echo '#!/bin/sh'; cat -- "${1:-base}.sh"; [ -n "$1" ] || printf '#%999s\\n' ''; } >"$out"; chmod +x "$out"
"""


def tune(project, base, *options, status=0, **candidates):
    project.write("cc.sh", COMPILER)
    project.write("base.sh", base + "\n")
    for name, script in candidates.items():
        project.write(f"-{name}.sh", script + "\n")
    space = "--flag=-{" + ",".join(candidates) + ",right}"
    project.write("-right.sh", base + "\n")
    words = ["--build", "sh cc.sh {out} {flags}", "--run", "{out}", "-e", "code-size", "-r0", space, *options]
    result = project.run(*words, "--json", status=status)
    return json.loads(result.stdout) if status == 0 else result.stderr


def rejections(document):
    return {row["flags"][0]: (row["verdict"], row["reason"]) for row in document["rejected"]}


def test_tune_judges_no_partial_count(project):
    document = tune(project, "sleep 0.05", "-e", "time", lazy=BACKGROUND)
    assert "-lazy" not in document["flags"] and rejections(document)["-lazy"][0] == "incomplete"
    assert LEFT_BEHIND in tune(project, BACKGROUND, "-e", "time", status=1, other="true")


@pytest.mark.slow
@pytest.mark.parametrize(
    "write, name",
    [
        ("echo TEXT >result", "result"),
        ('echo TEXT >"$0.png"', "{out}.png"),
        ("mkdir -p a/b; cd a; sh -c 'echo TEXT >t.$$; mv t.$$ b/result'", "a/b/result"),
        ("echo TEXT >FOLDER/result", "FOLDER/result"),
        ("mkdir new; echo TEXT >new/result; rm -rf done; mv new done", "done/result"),
        ("echo TEXT >>results", "results"),
        ('echo TEXT >>"$0.log"', "{out}.log"),
        ("echo TEXT >out-$$.txt", "out-N.txt"),
    ],
)
def test_tune_rejects_a_candidate_that_corrupts_or_omits_a_file(project, tmp_path_factory, write, name):
    elsewhere = str(tmp_path_factory.mktemp("elsewhere"))
    write, name = write.replace("FOLDER", elsewhere), name.replace("FOLDER", elsewhere)
    document = tune(project, write.replace("TEXT", "right"), "-j2", corrupts=write.replace("TEXT", "wrong"), omits=":")
    if any("cannot trace" in warning for warning in document["warnings"]):
        pytest.skip("this system forbids ptrace")
    wrong = ("wrong-output", f"the file {name} differs from the base's")
    found = {flag: (verdict, re.sub(r"out-\d+", "out-N", reason)) for flag, (verdict, reason) in rejections(document).items()}
    assert found == {"-corrupts": wrong, "-omits": wrong}
    assert (document["flags"], document["warnings"]) == (["-right"], [])


def test_tune_lets_files_differ_that_vary_anyway_or_that_it_is_told_to(project):
    script = "echo right; date +%s >stamp; echo A >notes.log; : >>only-opened"
    project.write("only-opened", "an input\n")
    os.utime(project.folder / "only-opened", (1000, 1000))
    document = tune(project, script, "--ignore-file", "*.log", other=script.replace("echo A", "echo"))
    assert (document["flags"], document["rejected"]) == (["-other"], [])
    assert [warning.split()[0] for warning in document["warnings"]] == ["stamp"]
    assert (project.folder / "only-opened").stat().st_mtime == 1000
