"""Runs the commands that a page of the manual shows, and compares their output with the page's.

Counts may be 15% off, since another compiler makes other code of the examples.
"""

import re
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


def follow(page, **options):
    """Each command goes to a shell as it is written, with these options of subprocess.run."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL)
    steps = re.findall(r"^\$ (.*)\n((?:[^$\n].*\n)*)", "".join(blocks), re.MULTILINE)
    assert len(steps) == "".join(blocks).count("$ ") > 1
    for command, shown in steps:
        result = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
        output = result.stdout + result.stderr
        assert result.returncode == 0, f"{command} fails:\n{output}"
        for passage in filter(None, re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE)):
            assert is_shown_in(passage, output), f"{command} does not print\n{passage}but\n{output}"
