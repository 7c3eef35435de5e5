#!/usr/bin/python3
"""Runs clang-tidy on files of a build, so that its search for leaks works on code that uses GLib.

    tidy.py BUILD_DIR FILE...

Files that the build does not compile are passed over. GLib's headers are parsed once for all files
with the same flags.

The analyzer needs two things for that. analyzer_glib.h tells it which of GLib's functions allocate.
And it ignores the `cleanup` attribute behind g_autofree, g_autoptr and g_auto, so it reports all
their memory as leaked. No macro can change that, so those reports are dropped here: the ones about
memory that is allocated in such a declaration, or that such a variable points to. All other leaks
are reported, as is every double free and use after free, also of those variables.

What it cannot find is memory that is stolen from such a variable and then lost, or that is freed by
hand and again by the cleanup. The unit tests run under AddressSanitizer for those.
"""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GLIB_MODEL = Path(__file__).resolve().parent / "analyzer_glib.h"
CONFIGURATION = GLIB_MODEL.parent.parent / ".clang-tidy"
FILES_PER_PROCESS = 8  # starting clang-tidy costs a tenth of checking a file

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


def flags_for_clang(command: str) -> tuple[str, ...]:
    """A compile command without its compiler, its files and GCC's precompiled header."""
    flags = []
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word in ("-o", "-c"):
            next(words)
        elif word == "-include":
            header = next(words)
            if Path(header).name != "cmake_pch.h":
                flags += [word, header]
        else:
            flags.append(word)
    return tuple(flags)


def with_glib_model(flags: tuple[str, ...], precompiled: Path) -> list[str]:
    if not any("glib-2.0" in flag for flag in flags):  # the recorder has no GLib
        return list(flags)
    # Only the same version of clang can write what clang-tidy reads.
    clang = Path(shutil.which("clang-tidy") or "clang-tidy").resolve().with_name("clang")
    as_analyzer = ["-w", "-Xclang", "-setup-static-analyzer", "-x", "c-header"]
    subprocess.run([str(clang), *flags, *as_analyzer, GLIB_MODEL, "-o", precompiled], check=True)
    return [*flags, "-include-pch", str(precompiled)]


def complaints(files: list[str], flags: list[str]) -> str:
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIGURATION}", *files, "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    reports = [report for report in REPORT_START.split(result.stdout) if report]
    real_reports = [report for report in reports if not is_false_leak(report)]
    # The status is 1 for any report. Any other failure is clang-tidy's own, such as a crash.
    if not real_reports and result.returncode == (1 if reports else 0):
        return ""
    return "".join(real_reports) or f"clang-tidy failed on {files}\n{result.stderr}"


def main(build: str, *files: str) -> int:
    wanted = {Path(file).resolve() for file in files}
    groups: dict[tuple[str, ...], list[str]] = {}
    for entry in json.loads(Path(build, "compile_commands.json").read_text()):
        if Path(entry["file"]).resolve() in wanted:
            groups.setdefault(flags_for_clang(entry["command"]), []).append(entry["file"])
    os.chdir(build)  # flags may have relative paths
    passed = True
    processors = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(processors) as pool:
        jobs = []
        for number, (flags, group) in enumerate(groups.items()):
            all_flags = with_glib_model(flags, Path(folder, f"{number}.pch"))
            for first in range(0, len(group), FILES_PER_PROCESS):
                some = group[first : first + FILES_PER_PROCESS]
                jobs.append(pool.submit(complaints, some, all_flags))
        for job in jobs:
            text = job.result()
            print(text, end="", flush=True)
            passed = passed and not text
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else "usage: tidy.py BUILD_DIR FILE...")
