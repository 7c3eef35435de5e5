#!/usr/bin/python3
"""Checks that includes under src/ point one way, and what the host and the recorder share."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include from itself and from those before it.
LAYERS = [
    "base", "trace", "isa", "recorder", "model", "engine", "profile", "symbols", "samples", "format",
    "collect", "measure", "analysis", "probe", "selftest", "jobs", "history", "regress", "tune",
    "view", "cli",
]  # fmt: skip
# The same within model/. "" is its loose files, but for core.c and core.h, which compose the rest.
MODEL_LAYERS = ["config", "vectors", "", "cache", "branch", "timing", "jit", "core"]
RECORDER_MAY_INCLUDE = {"trace", "recorder"}
# These need no library, so the recorder may use them too.
FREESTANDING_HEADERS = {"base/debug_topics.h", "isa/x86_64/assembler.h", "isa/x86_64/registers.h"}
PROTOCOL = re.compile(r"recorder/tools/\w+/protocol\.h")
# Besides its own, a folder of collect/ may include only common/ and these.
COLLECTORS_BUILT_ON = {"patterns": "attribution", "objects": "attribution", "valgrind": "attribution"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def tool_of(path: str) -> str | None:
    """The folder of recorder/tools/ that holds the file, if any."""
    match = re.match(r"recorder/tools/(\w+)/", path)
    return match[1] if match else None


def tool_fault(file: str, header: str) -> str | None:
    """The same as fault(), for a file of the recorder and a header of it."""
    if PROTOCOL.fullmatch(file) and not PROTOCOL.fullmatch(header):
        return "the host includes a tool's protocol.h, so that includes no more of the recorder"
    if tool_of(header) in (None, tool_of(file)) or (tool_of(file) and tool_of(header) == "common"):
        return None
    return "nothing in the recorder knows a tool but that tool; tools share tools/common/"


def model_rank(path: str) -> int:
    """The place of a file of model/ in MODEL_LAYERS. A folder that is not listed comes last."""
    _, part, *rest = path.split("/")
    if not rest:
        part = "core" if part.startswith("core.") else ""
    return MODEL_LAYERS.index(part) if part in MODEL_LAYERS else len(MODEL_LAYERS)


def collector_fault(file: str, header: str) -> str | None:
    """The same as fault(), for a file in a folder of collect/ and a header of collect/."""
    own, other = file.split("/")[1], header.split("/")[1]
    if other in (own, "common", COLLECTORS_BUILT_ON.get(own)):
        return None
    return f"collect/{own}/ is not built on collect/{other}"


def fault(file: str, header: str) -> str | None:
    """Why `file` may not include `header`, if it may not. Both are paths from src/."""
    layer = file.split("/")[0]
    target = header.split("/")[0]
    if ".." in header.split("/"):
        return "name headers by their path from src/"
    if target not in LAYERS or (layer == "recorder" and header in FREESTANDING_HEADERS):
        return None
    if layer == "recorder" and target not in RECORDER_MAY_INCLUDE:
        return "the recorder shares only trace/ and the assembler with the host"
    if target == "recorder" and layer == "recorder":
        return tool_fault(file, header)
    if target == "recorder" and not PROTOCOL.fullmatch(header):
        return "of the recorder, the host includes only a tool's protocol.h"
    if target == layer == "model" and model_rank(header) > model_rank(file):
        return "within model/, includes follow MODEL_LAYERS"
    if target == layer == "collect" and file.count("/") > 1:
        return collector_fault(file, header)
    if LAYERS.index(target) > LAYERS.index(layer):
        return f"{target}/ is built on {layer}/, not the other way round"
    return None


def faults(source_root: Path) -> Iterator[str]:
    for path in sorted(source_root.rglob("*.[chS]")):
        file = path.relative_to(source_root)
        layer = file.parts[0]
        if layer not in LAYERS:
            yield f"{path}: {layer} is not one of the layers in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if (match := INCLUDE.match(line)) and (reason := fault(str(file), match[1])):
                yield f"{path}:{number}: includes {match[1]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
