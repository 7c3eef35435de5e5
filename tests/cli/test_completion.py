"""What misscope offers for a word, and what real shells then do with the installed scripts."""

import os
import shlex

import pytest
from installing import listed_commands, options_in_help, output_of, prefix
from tmux_terminal import terminal

BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"


@pytest.fixture
def offers(misscope):
    """The words offered for the last word of a line, or else the kind that the shell should offer."""

    def complete(line):
        result = misscope("complete", "--", *line.split(" "))
        assert (result.returncode, result.stderr) == (0, "")
        first, *rest = result.stdout.splitlines()
        kind = first.split()[0]
        return [offer.split("\t")[0] for offer in rest] if kind == "words" else kind

    return complete


def test_every_command_and_option_of_the_help_is_offered(misscope, misscope_path, offers):
    commands = listed_commands(misscope)
    assert offers("misscope ") == [*commands, "help", "version"]
    for command in commands:
        text = misscope("help", command).stdout
        assert sorted(offers(f"misscope {command} --")) == sorted(options_in_help(text)), command
    text = output_of(f"{misscope_path}-valgrind", "--help")
    offered = {word.rstrip("=") for word in offers("misscope-valgrind --")}
    assert offered == {"--tool", *options_in_help(text)}


def test_every_choice_of_a_source_is_offered(misscope, offers):
    """They are read from each description, so rewording one could lose them."""
    for command in listed_commands(misscope):
        if "--source" in offers(f"misscope {command} --"):
            assert set(offers(f"misscope {command} --source ")) - {"auto"} == {"hardware", "simulated"}


@pytest.mark.parametrize(
    "line, expected",
    [
        ("history ", ["import", "changes", "show"]),
        ("history --db x.db ch", ["changes"]),
        ("history import ", "files"),
        ("history show ", []),
        ("history --decimal=", ["point", "comma"]),
        ("probe ", ["tlb", "cache", "branch", "core", "kernel", "threads"]),
        ("tune ", ["ablate", "space"]),
        ("tune ablate --space ", "files"),
        ("bench --work-dir ", "folders"),
        ("export -f ", ["callgrind", "cachegrind", "folded", "speedscope"]),
        ("annotate -M ", ["att", "intel"]),
        ("report --sort=dso,in", ["inlined"]),
        ("heap --show-leak-kinds=n", ["none"]),
        ("heap --show-leak-kinds=definite,r", ["reachable"]),
        ("record -ge branch-mi", ["branch-misses"]),
        ("stat -o ", "files"),
        ("stat -o out ", "program"),
        ("stat ls --", "program"),
        ("help sta", ["stat"]),
        ("nonsense --", []),
        ("stat --nonsense=", []),
    ],
)
def test_values_and_actions(offers, line, expected):
    assert offers(f"misscope {line}") == expected


# What is typed before Tab, and what the shell adds.
TYPED = [
    ("misscope sel", "ftest "),
    ("misscope history imp", "ort "),
    ("misscope stat --determ", "inistic "),
    ("misscope stat --source=sim", "ulated "),
    ("misscope stat -e instructions,branch-mi", "sses "),
    ("misscope stat --set=l1d.size=64K,page.si", "ze="),
    ("misscope report old", "\\ run.prof "),
    ("misscope annotate --input=old", "\\ run.prof "),
    ("misscope bench --work-dir scr", "atch/"),
    ("misscope compare top", "ic "),
    ("misscope stat --source=simulated -- misscope-valg", "rind "),
    ("misscope stat --source=simulated misscope sel", "ftest "),
    ("misscope-valgrind --tool=callg", "rind "),
    ("misscope-valgrind --toggle-c", "ollect="),
    ("misscope-valgrind --log-file=old", "\\ run.prof "),
    ("misscope-valgrind --tool=callgrind misscope sel", "ftest "),
]


@pytest.mark.needs("tmux", "git")
@pytest.mark.parametrize("shell", [pytest.param(s, marks=pytest.mark.needs(s)) for s in ("bash", "zsh")])
def test_tab_in_a_real_shell(shell, prefix, terminal, tmp_path):
    if shell == "bash" and not os.path.exists(BASH_COMPLETION):
        pytest.skip("bash-completion is not installed")
    (tmp_path / "old run.prof").touch()
    (tmp_path / "scratch").mkdir()
    (tmp_path / "script").touch()
    git = ["git", "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    output_of(*git, "init", "-b", "topic")
    output_of(*git, "commit", "--allow-empty", "-m", "Start")
    (tmp_path / ".bashrc").write_text(f". {BASH_COMPLETION}; PS1='ready> '")
    (tmp_path / ".zshrc").write_text(
        f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -uD; PS1='ready> '"
    )
    variables = [f"HOME={tmp_path}", f"PATH={prefix}/bin:/usr/bin:/bin", f"XDG_DATA_DIRS={prefix}/share"]
    command = ["bash", "--rcfile", ".bashrc"] if shell == "bash" else ["zsh", "-d"]
    terminal.start("env", "-i", "TERM=screen", *variables, *command, before=f"cd {shlex.quote(str(tmp_path))};")
    terminal.expect("ready>")
    for typed, added in TYPED:
        terminal.press("C-u", "C-l", typed, "Tab", "@")
        assert terminal.expect(f"ready> {typed}", "@").strip() == f"ready> {typed}{added}@"
