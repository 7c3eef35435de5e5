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
RECORDER_MAY_INCLUDE = {"trace", "recorder"}
# These need no library, so the recorder may use them too.
FREESTANDING_HEADERS = {"isa/x86_64/assembler.h", "isa/x86_64/registers.h"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def fault(layer: str, header: str) -> str | None:
    """Why a file in `layer` may not include `header`, if it may not."""
    target = header.split("/")[0]
    if ".." in header.split("/"):
        return "name headers by their path from src/"
    if target not in LAYERS or (layer == "recorder" and header in FREESTANDING_HEADERS):
        return None
    if layer == "recorder" and target not in RECORDER_MAY_INCLUDE:
        return "the recorder shares only trace/ and the assembler with the host"
    if target == "recorder" and layer != "recorder":
        return "the host never includes the recorder"
    if LAYERS.index(target) > LAYERS.index(layer):
        return f"{target}/ is built on {layer}/, not the other way round"
    return None


def faults(source_root: Path) -> Iterator[str]:
    for path in sorted(source_root.rglob("*.[chS]")):
        layer = path.relative_to(source_root).parts[0]
        if layer not in LAYERS:
            yield f"{path}: {layer} is not one of the layers in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if (match := INCLUDE.match(line)) and (reason := fault(layer, match[1])):
                yield f"{path}:{number}: includes {match[1]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
