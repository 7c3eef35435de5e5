"""tune: the search, its checks and its budget."""

import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
from repositories import is_running, wait_until
from tmux_terminal import terminal  # noqa: F401
from tune_projects import LOOPS_COMMANDS, SCRIPT_COMMANDS, SWITCHES, SWITCHES_COMMANDS
from tune_projects import flags, loops_instructions, project  # noqa: F401

pytestmark = pytest.mark.needs("gcc")


def rejections(document):
    return {" ".join(each["flags"]): each["verdict"] for each in document["rejected"]}


@pytest.mark.slow
@pytest.mark.simulator
def test_ten_switches_give_exactly_the_pair(project):
    inputs = ["--run", "{out} 50000000", "--held-out", "{out} 1"]
    found = project.json(*SWITCHES_COMMANDS, *SWITCHES, *inputs, "-j2", "-r20")
    assert found["flags"] == ["-DS3", "-DS7"]
    assert rejections(found) == {"-DS5": "wrong-output"}
    timed = found["candidate"]["timed"]
    assert 1 < timed["low"] < found["speedup"] == timed["speedup"] < timed["high"] and timed["runs"] == 20
    assert (found["speedup_source"], found["source"]) == ("measured", "estimated")
    assert found["candidate"]["held_out"]["overfits"]  # one round leaves nothing to gain
    # S0 or S8, S2, the pair and S5 are all that change the binary.
    assert found["distinct"] < 2**4 < found["trials"]


@pytest.mark.simulator
def test_the_speed_up_is_that_of_arithmetic(project):
    found = project.json(*LOOPS_COMMANDS, "-r0", *flags("-DFIRST={2000,500}", "-DIDLE"))
    assert (found["flags"], found["base_value"]) == (["-DFIRST=500"], loops_instructions())
    assert found["speedup"] == pytest.approx(loops_instructions() / loops_instructions(first=500))
    assert (found["speedup_source"], found["candidate"]["timed"]) == ("simulated", None)


@pytest.mark.simulator
def test_timed_and_simulated_figures_are_labelled_apart(project):
    text = project.run(*LOOPS_COMMANDS, "-r3", "--flag=-DFIRST=1").stdout
    assert re.search(r"time +[\d.]+x +measured .* with 95% confidence.* 3 pairs of runs", text)
    assert re.search(rf"instructions +{loops_instructions() / loops_instructions(first=1):.3f}x +simulated", text)


def add_nap(project, nanoseconds):
    """A sleep, whose length no count can see."""
    nap = "push $(NAP)\npush $0\nmov %rsp, %rdi\nxor %esi, %esi\nmov $35, %eax\nsyscall\n"
    source = (project.folder / "loops.S").read_text().replace("call first\n", nap + "call first\n")
    project.write("loops.S", f"#ifndef NAP\n#define NAP {nanoseconds}\n#endif\n{source}")


@pytest.mark.simulator
def test_the_clock_overrules_the_metric(project):
    add_nap(project, 0)
    text = project.run(*LOOPS_COMMANDS, "--flag=-DFIRST=1 -DNAP=200000000", "-r3").stdout
    assert text.startswith("Nothing beats the base") and "The clock did not confirm the metric's gain" in text


@pytest.mark.slow
@pytest.mark.simulator
@pytest.mark.parametrize("metric", ["instructions", "time"])
def test_a_gain_that_only_the_clock_sees_is_kept(project, metric):
    add_nap(project, 300000000)
    found = project.json(*LOOPS_COMMANDS, "-e", metric, "-r6", *flags("-DFIRST=500", "-DNAP=0 -DSECOND=1001"))
    assert "-DNAP=0" in found["flags"] and found["speedup_source"] == "measured"


def add_costly_switches(project, nanoseconds, code=""):
    """-DA=1, -DB=1 and -DC=1 each cost instructions. The code runs first."""
    add_nap(project, nanoseconds)
    defaults = "".join(f"#ifndef {name}\n#define {name} 0\n#endif\n" for name in "ABC")
    source = (project.folder / "loops.S").read_text().replace("_start: ", f"_start:\n{code}\n")
    project.write("loops.S", f"{defaults}#define FIRST (1000+500*(A+B+C))\n{source}")


@pytest.mark.slow
@pytest.mark.simulator
def test_exploring_finds_flags_that_the_metric_would_never_combine(project):
    add_costly_switches(project, "(100000000 - 100000000 * A * B * C)")
    found = project.json(*LOOPS_COMMANDS, "-r6", *flags("-DA=1", "-DB=1", "-DIDLE", "-DC=1"))
    assert found["flags"] == ["-DA=1", "-DB=1", "-DC=1"] and found["candidate"]["is_reduced"]
    nap = 6  # instructions
    ratio = (loops_instructions() + nap) / (loops_instructions(first=2500) + nap)
    assert found["candidate"]["screened_speedup"] == pytest.approx(ratio)


EXIT_WITH_3 = "mov $60, %eax\nmov $3, %edi\nsyscall"


@pytest.mark.slow
@pytest.mark.simulator
def test_exploring_does_not_build_on_what_is_wrong_on_the_held_out_input(project):
    """A ends the sleep but fails with an argument, and B halves it."""
    add_costly_switches(project, "(50000000 * (1 - A) * (2 - B))", f"#if A\ncmpq $1, (%rsp)\nje 2f\n{EXIT_WITH_3}\n2:\n#endif")
    words = [*LOOPS_COMMANDS, "--held-out", "{out} other", "-r6", "--trials=20"]
    found = project.json(*words, *flags("-DA=1", "-DB=1", "-DSECOND={2001,3002,4003}"))
    assert "-DB=1" in found["flags"] and rejections(found) == {"-DA=1": "run-failed"}


@pytest.mark.slow
@pytest.mark.simulator
def test_a_winner_that_fails_in_simulation_leaves_the_metrics_choice(project):
    """Only the simulator's clock is not today's. Screening gets too few trials to reach A."""
    is_today = f"mov $201, %eax\nxor %edi, %edi\nsyscall\nsub ${int(time.time()) - 60}, %eax\ncmp $86400, %eax\njb 2f"
    nap = "(SECOND * 100000 * (1 - A))"
    add_costly_switches(project, nap, f"#if A\n{is_today}\n{EXIT_WITH_3}\n2:\n#endif")
    found = project.json(*LOOPS_COMMANDS, "-r6", "--trials=2", *flags("-DSECOND=500", "-DA=1"))
    assert found["flags"] == ["-DSECOND=500"] and found["rejected"][0]["reason"].endswith("in simulation")


def test_it_says_when_nothing_beats_the_base(project):
    words = [*SCRIPT_COMMANDS, "--base=-save1", *flags("-save-50", "-idle")]
    assert project.run(*words).stdout.startswith("Nothing beats the base (-save1).")
    found = project.json(*words)
    assert (found["flags"], found["speedup"]) == ([], 1)


def test_a_binary_already_seen_is_not_run_again(project):
    words = [*SCRIPT_COMMANDS, "--run", "sh -c 'echo >> runs; {out}'", *flags("-a", "-b", "-save100")]
    found = project.json(*words)
    assert (found["flags"], found["distinct"]) == (["-save100"], 1) and found["trials"] > 3
    assert len((project.folder / "runs").read_text()) == 2 + 1  # the base runs twice


def test_debug_information_makes_no_new_binary(project):
    words = [*SWITCHES_COMMANDS, "--run", "{out}", "-e", "code-size", "--flag=-g"]
    process = project.run(*words)
    assert "1 gave a binary already seen" in process.stdout and "make -B" in process.stderr


def test_bad_candidates_are_rejected_and_listed(project):
    expected = {
        "-unbuildable": "build-failed", "-absent": "build-failed", "-crash": "run-failed",
        "-fail": "run-failed", "-hang": "hung", "-wrong": "wrong-output",
    }  # fmt: skip
    found = project.json(*SCRIPT_COMMANDS, *flags(*expected, "-save100"), "--time-limit=2s")
    assert (found["flags"], rejections(found)) == (["-save100"], expected)
    reasons = {each["flags"][0]: each["reason"] for each in found["rejected"]}
    assert reasons["-unbuildable"].endswith("cc: error: no such flag")
    assert "status 3" in reasons["-fail"] and re.search("SEGV|Segmentation", reasons["-crash"])


@pytest.mark.needs("setsid")
@pytest.mark.parametrize("prefix", ["", "setsid"])
def test_a_command_is_awaited_and_its_children_end_with_it(project, prefix):
    """setsid returns at once if it leads a process group."""
    run = f"{prefix} sh -c 'sleep 600 & echo $! >> children; sleep 0.05; {{out}}'"
    found = project.json(*SCRIPT_COMMANDS, "--run", run, "--time-limit=1s", *flags("-wrong", "-hang"))
    assert rejections(found) == {"-wrong": "wrong-output", "-hang": "hung"}
    children = (project.folder / "children").read_text().split()
    wait_until(lambda: not any(map(is_running, children)))


def test_code_that_is_wrong_on_the_held_out_input_does_not_hide_a_true_gain(project):
    words = [*SCRIPT_COMMANDS, *flags("-special", "-save100")]
    assert project.json(*words)["flags"] == ["-special", "-save100"]
    found = project.json(*words, "--held-out", "{out} other")
    assert (found["flags"], rejections(found)) == (["-save100"], {"-special": "wrong-output"})
    assert found["rejected"][0]["reason"].endswith("on the held-out input")


@pytest.mark.simulator
def test_the_held_out_input_shows_overfitting(project):
    # With an argument it skips the first loop.
    source = (project.folder / "loops.S").read_text()
    project.write("loops.S", source.replace("call first\n", "cmpq $1, (%rsp)\njne 2f\ncall first\n2: "))
    words = [*LOOPS_COMMANDS, "-r0", "--held-out", "{out} other"]
    held_out = project.json(*words, "--flag=-DFIRST=1")["candidate"]["held_out"]
    assert (held_out["screened_speedup"], held_out["overfits"]) == (1, True)
    assert "these flags overfit" in project.run(*words, "--flag=-DFIRST=1").stdout
    assert not project.json(*words, "--flag=-DSECOND=1")["candidate"]["held_out"]["overfits"]


MANY = flags(*(f"-idle{number}" for number in range(40)))


def test_the_seed_decides_the_trials_and_their_number_is_kept(project):
    def builds(seed):
        assert project.json(*SCRIPT_COMMANDS, *MANY, "--trials=7", f"--seed={seed}")["trials"] == 7
        return project.take_builds()

    first = builds(5)
    assert len(first) == 1 + 7 and first == builds(5) != builds(6)


def test_a_budget_in_time_ends_the_search(project):
    process = project.run(*SCRIPT_COMMANDS, *MANY, "--budget=1ms")
    assert "the base alone used up the budget" in process.stderr and project.take_builds() == [""]


def interrupt(project, misscope_path, words, number=signal.SIGINT):
    (project.folder / "go").unlink(missing_ok=True)
    options = dict(cwd=project.folder, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen([misscope_path, "tune", *words], **options) as process:
        try:
            wait_until((project.folder / "waiting").exists)
            assert "is running already" in project.run(*words, status=2).stderr
        finally:
            process.send_signal(number)
        stderr = process.stderr.read()
    (project.folder / "waiting").rename(project.folder / "go")
    project.take_builds()
    return process.returncode, stderr


INTERRUPTED = [*SCRIPT_COMMANDS, *flags("-wrong", "-save100", "-wait")]


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_search_resumes(project, misscope_path, number, status):
    ended, stderr = interrupt(project, misscope_path, INTERRUPTED, number)
    assert ended == status and (number == signal.SIGKILL or "the same command resumes" in stderr)
    with next(project.folder.glob(".misscope-tune/*/journal")).open("a") as journal:
        journal.write('{"flags": "cut sho')
    resumed = project.json(*INTERRUPTED)
    assert resumed["resumed"] == 2 and "-wrong" not in project.take_builds()
    assert (resumed["flags"], rejections(resumed)) == (["-save100"], {"-wrong": "wrong-output"})
    assert not (project.folder / ".misscope-tune").exists()
    assert project.json(*INTERRUPTED)["trials"] == resumed["trials"]


def waiting_build(number):
    """A step at which this build waits to be interrupted. The base's is the first."""
    waits = "test -e go || { touch waiting; exec sleep 600; }"
    return ["--build", f"sh -c 'echo >> log; test $(wc -l < log) != {number} || {waits}'"]


@pytest.mark.simulator
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_exploring_resumes_though_it_takes_another_path(project, misscope_path, number):
    """The clock changes the path by chance, and another seed surely. Screening gets 3 of the trials."""
    words = [*LOOPS_COMMANDS, *waiting_build(7), "-r2", "--trials=6", *flags("-DFIRST={1..1000}", "-DSECOND={1..1000}")]
    words += flags(*(f"-DIDLE{each}" for each in range(10)))
    interrupt(project, misscope_path, words, number)
    found = project.json(*words, "--seed=99")
    assert (found["resumed"], found["trials"]) == (5, 6)


def test_trials_of_another_base_or_model_are_not_resumed(project, misscope_path):
    words = [*INTERRUPTED, "--set=l1d.size=32K"]
    interrupt(project, misscope_path, words)
    assert project.json(*INTERRUPTED, "--set=l1d.size=64K")["resumed"] == 0
    assert project.json(*words, "--restart")["resumed"] == 0
    interrupt(project, misscope_path, words)
    project.write("cc.sh", (project.folder / "cc.sh").read_text().replace("size=1000", "size=900"))
    assert "the base has changed" in project.run(*words).stderr and "-wrong" in project.take_builds()


def test_parallel_builds_overlap(project):
    meet = 'test $# = 1 && touch ./$1 && until test -e ./-a -a -e ./-save100; do sleep 0.02; done; true'
    project.write("cc.sh", (project.folder / "cc.sh").read_text().replace('echo "$*" >> log', meet))
    found = project.json(*SCRIPT_COMMANDS, *flags("-a", "-save100"), "-j2")
    assert (found["flags"], found["rejected"]) == (["-save100"], [])


@pytest.mark.simulator
def test_a_launcher_gets_every_job_and_changes_no_result(project):
    project.write("launch.sh", f'echo >> "{project.folder}/launched"; exec "$1"')
    words = [*LOOPS_COMMANDS, "-r0", "--flag=-DFIRST=500"]
    found = project.json(*words, "-j2", "--launcher", f"sh {project.folder}/launch.sh")
    assert found["speedup"] == pytest.approx(loops_instructions() / loops_instructions(first=500))
    # A build, a run and a simulation of each, and the base's second run.
    assert len((project.folder / "launched").read_text()) == 2 * 3 + 1
    assert "left no result" in project.run(*words, "--launcher", "false", status=125).stderr


@pytest.mark.needs("tmux")
def test_progress_shows_the_best_so_far(project, misscope_path, terminal):
    terminal.start(misscope_path, "tune", *INTERRUPTED, before=f"cd {project.folder};")
    terminal.expect("searching:", "2 trials; best code-size -9.6% (measured) with -save100")  # of 1,043 bytes
    terminal.press("C-c")
    terminal.expect("the same command resumes", without=["searching:"])


@pytest.mark.simulator
@pytest.mark.needs("tmux")
def test_progress_shows_the_fastest_while_exploring(project, misscope_path, terminal):
    add_costly_switches(project, "(100000000 * (1 - A))")
    words = [*LOOPS_COMMANDS, *waiting_build(3), "--trials=2", *flags("-DA=1", "-DB=1")]
    terminal.start(misscope_path, "tune", *words, before=f"cd {project.folder};")
    terminal.expect("exploring on the clock:", "1 trials; best time -", "(measured) with -DA=1")
    terminal.press("C-c")
    terminal.expect("the same command resumes")


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_compilers_own_flags(project, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    words = ["--build", f"{compiler} -w {{flags}} switches.c -o {{out}}", "--run", "{out} 9", "-e", "code-size"]
    found = project.json(*words, "--base=-O0", "--trials=8", "-r0")
    assert found["speedup"] > 1 and re.fullmatch("-O[123s]", found["flags"][0])


@pytest.mark.slow
@pytest.mark.simulator
def test_the_benchmark_runs(root, misscope_path):
    options = ["--misscope", misscope_path, "--programs=queens", "--compilers=gcc", "--budget=1", "--rounds=1"]
    text = subprocess.check_output([sys.executable, root / "bench/tuning.py", *options], text=True)
    assert re.search(r"queens gcc( +[\d.]+x){4}", text) and "tune over random search" in text
