"""`top`, as text and on a real terminal."""

import json
import re
import subprocess

import pytest
from sampling import BUSY, can_sample, require_paranoia, running
from tmux_terminal import terminal

pytestmark = pytest.mark.usefixtures("can_sample")
QUICK = ("top", "-e", "cpu-clock", "-d", 0.1)


def test_json(misscope, running):
    result = misscope(*QUICK, "-p", running.pid, "--json", "--iterations", 4, "-E", 2)
    assert [row["symbol"] for row in json.loads(result.stdout)["rows"]] == ["heavy", "light"]


def test_every_cpu_is_the_default(misscope, running):
    require_paranoia(0)
    text = misscope(*QUICK, "--iterations", 3, "-E", 1000).stdout
    assert text.count("all CPUs, the last") == 3 and "heavy" in text


@pytest.mark.parametrize("options, intervals", [([], 5), (["-z"], 1)])
def test_old_samples_go(misscope_path, compile_program, options, intervals):
    """The process touches its pages once, and then only spins."""
    script = f"read line; exec {compile_program(BUSY)} 300000 faults"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE) as process:
        words = ["top", "-e", "page-faults:u", "-c", "1", "-d", "0.1", "-p", str(process.pid), *options]
        with subprocess.Popen([misscope_path, *words], stdout=subprocess.PIPE, text=True) as top:
            top.stdout.readline()
            process.stdin.close()
            shown, left = 0, None
            for line in top.stdout:
                if "touch_pages" in line:
                    shown, left = shown + int(line.split()[1].replace(",", "")), 2
                if "Total:" in line and left is not None and not (left := left - 1):
                    break
            process.kill()
            top.stdout.read()
    assert top.returncode == 0 and shown == 1000 * intervals


@pytest.mark.needs("tmux")
def test_it_leads_into_annotate(misscope_path, terminal, running):
    terminal.start(misscope_path, *QUICK, "-p", running.pid)
    terminal.expect("heavy", "light", "the last")
    terminal.press("Enter")
    first = terminal.expect("x = x * x + 1")
    samples = lambda screen: re.search(r"cpu-clock(?::u)? ([\d,]+)", screen)[1]
    terminal.wait_until(lambda: samples(terminal.expect("x = x * x + 1")) != samples(first), "update")
    terminal.press("q", "d")
    terminal.expect("Paused while zoomed in")
    terminal.press("q")
    running.kill()
    terminal.expect("Nothing is left to watch")
    terminal.press("q")
    terminal.expect("ended with 0, modes same")


@pytest.fixture
def with_frames(compile_program):
    with subprocess.Popen([compile_program(BUSY, "-fno-omit-frame-pointer"), "300000"]) as process:
        yield process
        process.kill()


@pytest.mark.parametrize("option", [["-g"], ["--call-graph", "dwarf"]])
def test_call_paths(misscope, with_frames, option):
    """After seven updates, the paths of the first ones have been forgotten."""
    shown = json.loads(misscope(*QUICK, *option, "-p", with_frames.pid, "--json", "--iterations", 7, "-E", 1000).stdout)
    rows = {row["symbol"]: row for row in shown["rows"]}
    assert rows["middle"]["children"] >= 0.9 * shown["total"] and rows["middle"]["self"] < 0.1 * shown["total"]
    middle = rows["heavy"]["callers"][0]
    assert (middle["symbol"], middle["callers"][0]["symbol"]) == ("middle", "main")


@pytest.mark.needs("tmux")
def test_an_open_tree_stays(misscope_path, terminal, with_frames):
    terminal.start(misscope_path, *QUICK, "-g", "-p", with_frames.pid)
    terminal.expect("Children", "heavy")
    terminal.press("+")
    terminal.expect("a tree is open", "- ")
    terminal.press("q")
    terminal.expect("ended with 0, modes same")


@pytest.mark.needs("tmux")
def test_ctrl_c(misscope_path, terminal, running):
    terminal.start(misscope_path, *QUICK, "-p", running.pid)
    terminal.expect("heavy")
    terminal.press("C-c")
    terminal.expect("ended with 0, modes same")


@pytest.mark.parametrize("options", [["-d", "0"], ["-E", "0"], ["--sort", "x"], ["true"], ["-p", "x"]])
def test_wrong_options(misscope, options):
    assert misscope("top", *options).returncode == 2
