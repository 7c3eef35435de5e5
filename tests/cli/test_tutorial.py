"""The commands of the tutorial, and of other pages with complete examples, print what the page shows.

This keeps the pages fresh, and is no evidence that the numbers are right: they were made from misscope's
own output. They may be 15% off, since another compiler makes other code of the examples.
"""

import re
import shlex
import subprocess

import pytest

NUMBER = re.compile(r"<?\d[\d,]*(?:\.\d+)?")


def words_and_counts(text):
    """Start-up and the compiler move the small numbers, so only the large ones are compared."""
    counts = [float(number.strip("<").replace(",", "")) for number in NUMBER.findall(text)]
    return NUMBER.sub("N", text).replace("#", "").split(), [count if count > 3e6 else 0 for count in counts]


def is_shown_in(passage, output):
    words, counts = words_and_counts(passage)
    lines, length = list(filter(None, output.splitlines())), len(passage.splitlines())
    found = (words_and_counts(" ".join(lines[start : start + length])) for start in range(len(lines)))
    return any(each == words and numbers == pytest.approx(counts, rel=0.15) for each, numbers in found)


@pytest.mark.simulator
@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorial.md", "stat.md", "report.md"])
def test_the_output_is_current(misscope, root, tmp_path, page):
    (tmp_path / "examples").symlink_to(root / "examples")
    blocks = re.findall(r"```console\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)
    steps = re.findall(r"^\$ (.*)\n((?:[^$\n].*\n)*)", "".join(blocks), re.MULTILINE)
    assert len(steps) == "".join(blocks).count("$ ") > 1
    for command, shown in steps:
        program, *arguments = shlex.split(command)
        if program != "misscope":
            subprocess.run([program, *arguments], cwd=tmp_path, check=True)
            continue
        result = misscope(*arguments, cwd=tmp_path)
        output = result.stdout + result.stderr
        for passage in filter(None, re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE)):
            assert is_shown_in(passage, output), f"{command} does not print\n{passage}but\n{output}"
