#!/usr/bin/python3
"""Checks that the code under src/ depends on other code in one direction only.

1. Includes follow ORDERS, between top folders and between the subfolders of some of them.
2. The recorder and the host share nothing but a few headers, and the recorder's architecture stands
   behind arch.h.
3. No modules call each other in a circle. A module is a .c file with the .h of the same name.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

LOOSE = "."  # the files that lie directly in the folder, unless they are listed by their stem
OTHERS = "*"  # each subfolder that is not listed; none of them may include another

# For each folder that is divided, its parts. A part may include from itself and from those before
# it. Names in one string are one part.
ORDERS = {
    "": [
        "base", "trace", "isa", "recorder", "model", "engine", "profile", "symbols", "samples",
        "format", "collect", "measure", "analysis", "probe", "selftest", "jobs", "history",
        "regress", "tune", "view", "cli",
    ],
    # The first four are one machine that runs the program, and tool.h is how it calls the tools.
    "recorder": ["core linux arch tool", "tools", "main"],
    "recorder/tools": ["common", OTHERS, "table"],
    "model": ["config", "vectors", LOOSE, "kernel", "uncore", "cache", "branch", "timing", "jit", "core"],
    "format": ["callgrind", "results", "spe", "perf", LOOSE],
    "collect": ["common", OTHERS, "table"],
    "view": ["common", "text", "json", "html", "tui"],
}  # fmt: skip
# Those of the OTHERS that do include another.
BUILT_ON = {f"collect/{name}": ["attribution"] for name in ("limits", "objects", "patterns", "regions", "valgrind")}
BUILT_ON["collect/types"] = BUILT_ON["collect/requests"] = ["attribution"]
BUILT_ON["collect/intervals"] = ["attribution", "regions"]
BUILT_ON["recorder/tools/definedness"] = ["heap"]
BUILT_ON["collect/cachelines"] = ["attribution", "objects"]
BUILT_ON["recorder/tools/allocations"] = ["heap"]

# What the recorder may include besides itself. It all needs no library.
RECORDER_MAY_INCLUDE = re.compile(r"trace/.*|isa/\w+/(assembler|registers)\.h|base/debug_topics\.h")
# What the host may include of the recorder.
PROTOCOL = re.compile(r"recorder/tools/\w+/protocol\.h")

# Only arch.h and the code of one architecture may include that architecture's part of the recorder.
KNOWS_ARCHITECTURE = re.compile(r"recorder/(arch\.h|arch/.*|tools/\w+/(x86_64|arm64)/.*)")

# Circles that are allowed: a pattern that every module of one must match, and the reason.
ALLOWED_CIRCLES = {
    r"recorder/tools/heap/(blocks|client_blocks|marks)": (
        "A block's slot, its marks in the shadow and the program's own blocks within it are one "
        "structure: freeing a block resets the other two, and both look up the slot."
    ),
    r"recorder/tools/heap/(accesses|allocators|calls|extension_calls|extensions|faults|mappings"
    r"|observed|overlaps|stack_marks|string_checks|string_routines)": (
        "Finding an allocator or a string routine installs hooks. Those report faults, and to judge "
        "a fault the checker must ask which allocator or routine is running."
    ),
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S)
# clang-format starts a definition in the first column, and nothing inside a function there.
FUNCTION_DEFINITION = re.compile(r"^(?=\w)(?P<head>[^;{}=#]*?)\b(?P<name>\w+)\((?:[^;{}()]|\([^;{}()]*\))*\) \{", re.M)
# A name that is no member of a structure.
IDENTIFIER = re.compile(r"(?<![.\w])(?<!->)[A-Za-z_]\w*")


def part_of(path: str, folder: str) -> tuple[int, str] | None:
    """The rank in ORDERS[folder] of the part that holds the file, and a name that tells it from the
    other parts of that rank. None if it is in no part."""
    first, *deeper = PurePosixPath(path).relative_to(folder).parts
    name = first if deeper else first.split(".")[0]
    order = ORDERS[folder]
    for rank, part in enumerate(order):
        if name in part.split():
            return rank, part
    if deeper and OTHERS in order:
        return order.index(OTHERS), name
    return (order.index(LOOSE), LOOSE) if not deeper and LOOSE in order else None


def divided_folders(path: str) -> list[str]:
    """The keys of ORDERS that hold the file, outermost first."""
    return sorted(folder for folder in ORDERS if not folder or path.startswith(folder + "/"))


def order_fault(file: str, header: str) -> str | None:
    for folder in divided_folders(file):
        if folder not in divided_folders(header):
            break
        own, other = part_of(file, folder), part_of(header, folder)
        if own and other and own != other:
            if other[0] < own[0] or other[1] in BUILT_ON.get(f"{folder}/{own[1]}", []):
                return None
            where = f"src/{folder}".rstrip("/")
            if other[0] == own[0]:
                return f"in {where}, {own[1]} and {other[1]} must not know each other"
            return f"in {where}, '{other[1]}' is built on '{own[1]}', not the other way round"
    return None


def include_fault(file: str, header: str) -> str | None:
    """Why `file` may not include `header`, if it may not. Both are paths from src/."""
    if ".." in header.split("/"):
        return "name headers by their path from src/"
    if "/" not in header or not part_of(header, ""):
        return None  # the system's, or generated
    in_recorder, of_recorder = file.startswith("recorder/"), header.startswith("recorder/")
    if in_recorder and not of_recorder and not RECORDER_MAY_INCLUDE.fullmatch(header):
        return "the recorder shares only trace/, the assembler and the debug topics with the host"
    if of_recorder and not PROTOCOL.fullmatch(header) and (not in_recorder or PROTOCOL.fullmatch(file)):
        return "of the recorder, the host sees only each tool's protocol.h"
    if header.startswith("recorder/arch/") and not KNOWS_ARCHITECTURE.fullmatch(file):
        return "the rest of the recorder knows its architecture only through recorder/arch.h"
    return order_fault(file, header)


def include_faults(files: dict[str, str]) -> Iterator[str]:
    for file, text in files.items():
        for folder in divided_folders(file):
            if not part_of(file, folder):
                yield f"{file}: it has no place in ORDERS['{folder}'] of {Path(__file__).name}"
        for number, line in enumerate(text.splitlines(), 1):
            if (match := INCLUDE.match(line)) and (reason := include_fault(file, match[1])):
                yield f"{file}:{number}: includes {match[1]}: {reason}"


def calls_between_modules(files: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each module, the others whose functions it names, each with one such function."""
    code: dict[str, str] = defaultdict(str)
    exporters = defaultdict(set)  # by function; each architecture may define one of the same name
    own_names = defaultdict(set)
    for file, text in files.items():
        module, text = file.split(".")[0], COMMENT_OR_LITERAL.sub("", text)
        for match in FUNCTION_DEFINITION.finditer(text):
            own_names[module].add(match["name"])
            if file.endswith(".h") or "static" not in match["head"].split():
                exporters[match["name"]].add(module)
        # Only the bodies count: a header that declares a function does not call it.
        code[module] += "\n".join(re.findall(r"\{$.*?^\}|\{.*?$", text, re.M | re.S))
    return {
        module: {
            callee: name
            for name in sorted(set(IDENTIFIER.findall(text)) - own_names[module])
            for callee in exporters[name]
            # Where the function's header is out of reach, the name can only be a variable's.
            if not order_fault(module, callee)
        }
        for module, text in code.items()
    }


def reachable_from(start: str, calls: dict[str, dict[str, str]]) -> set[str]:
    reached: set[str] = set()
    waiting = [start]
    while waiting:
        new = calls[waiting.pop()].keys() - reached
        reached |= new
        waiting += new
    return reached


def circle_faults(files: dict[str, str]) -> Iterator[str]:
    """One fault for each group of modules of which every one can reach every other by calls."""
    calls = calls_between_modules(files)
    reached = {module: reachable_from(module, calls) for module in calls}
    circles = {frozenset(other for other in reached[each] if each in reached[other]) for each in calls}
    for circle in sorted(sorted(circle) for circle in circles if circle):
        if any(all(re.fullmatch(pattern, each) for each in circle) for pattern in ALLOWED_CIRCLES):
            continue
        links = [f"{a} calls {name}() of {b}" for a in circle for b, name in calls[a].items() if b in circle]
        yield "these modules call each other in a circle:\n    " + "\n    ".join(links)


def faults(source_root: Path) -> Iterator[str]:
    paths = sorted(source_root.rglob("*.[chS]"))
    files = {str(path.relative_to(source_root)): path.read_text() for path in paths}
    yield from include_faults(files)
    # The recorder and the host are separate programs, and may each have a function of one name.
    for of_recorder in True, False:
        yield from circle_faults({file: text for file, text in files.items() if file.startswith("recorder/") == of_recorder})


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
