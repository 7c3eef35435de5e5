#!/usr/bin/python3
"""Runs clang-tidy with these arguments, so that its search for leaks works on code that uses GLib.

The analyzer needs two things for that. analyzer_glib.h tells it which of GLib's functions allocate.
And it ignores the `cleanup` attribute behind g_autofree, g_autoptr and g_auto, so it reports all
their memory as leaked. No macro can change that, so those reports are dropped here: the ones about
memory that is allocated in such a declaration, or that such a variable points to. All other leaks
are reported, as is every double free and use after free, also of those variables.

What it cannot find is memory that is stolen from such a variable and then lost, or that is freed by
hand and again by the cleanup. The unit tests run under AddressSanitizer for those.
"""

import functools
import re
import subprocess
import sys
from pathlib import Path

GLIB_MODEL = Path(__file__).resolve().parent / "analyzer_glib.h"

REPORT_START = re.compile(r"^(?=\S.*:\d+:\d+: (?:error|warning): )", re.MULTILINE)
LEAK = re.compile(r".*: Potential (?:memory leak|leak of memory pointed to by '(?P<variable>\w+))")
# A leak's report has these notes at the allocation, and at each call that returned the memory.
ALLOCATION_NOTE = re.compile(
    r"^(.*):(\d+):\d+: note: (?:Memory is allocated|Returned allocated memory)", re.MULTILINE
)
AUTOMATIC_DECLARATION = re.compile(r"\bg_auto(?:free|ptr)?\b[^;]*;")


@functools.cache
def automatic_declarations(path: str) -> list[tuple[range, str]]:
    """The lines and the text of each declaration of variables that free themselves."""
    text = Path(path).read_text()
    found = []
    for match in AUTOMATIC_DECLARATION.finditer(text):
        first = text.count("\n", 0, match.start()) + 1
        found.append((range(first, first + match[0].count("\n") + 1), match[0]))
    return found


def start_of_function(path: str, line: int) -> int:
    """The line after the last closing brace in the first column before `line`."""
    before = Path(path).read_text().splitlines()[: line - 1]
    return max((number for number, text in enumerate(before, 2) if text == "}"), default=1)


def is_freed_automatically(path: str, line: int, variable: str | None) -> bool:
    """Whether memory that arrives on this line, and goes into `variable`, has a cleanup."""
    earlier = range(start_of_function(path, line), line)
    for lines, text in automatic_declarations(path):
        declares_variable = variable and re.search(rf"\b{variable} =", text)
        if line in lines or (declares_variable and lines.start in earlier):
            return True
    return False


def is_false_leak(report: str) -> bool:
    leak = LEAK.match(report)
    return leak is not None and any(
        is_freed_automatically(path, int(line), leak["variable"])
        for path, line in ALLOCATION_NOTE.findall(report)
    )


def main(arguments: list[str]) -> int:
    command = ["clang-tidy", "--quiet", "--extra-arg=-include", f"--extra-arg={GLIB_MODEL}"]
    result = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    reports = [report for report in REPORT_START.split(result.stdout) if report]
    real_reports = [report for report in reports if not is_false_leak(report)]
    # The status is 1 for any report. Any other failure is clang-tidy's own, such as a crash.
    passed = not real_reports and result.returncode == (1 if reports else 0)
    if not passed:
        print("".join(real_reports) or result.stderr, end="")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
