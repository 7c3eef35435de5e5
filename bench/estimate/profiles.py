"""Reads a profile's counts, through `misscope report`."""

import collections
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

Counts = dict[str, int]  # by event


@dataclass(frozen=True)
class Profile:
    totals: Counts
    # By "symbol (library)". In a stripped file, a symbol is a range of the unwind table: "xz+0x4290".
    functions: dict[str, Counts]

    def by_function(self, event: str) -> dict[str, int]:
        return {name: counts[event] for name, counts in self.functions.items() if counts[event]}


def read_profile(misscope: Path, path: Path) -> Profile:
    words = [str(misscope), "report", "--json", "-e", "all", "--percent-limit", "0", "-i", str(path)]
    report = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    functions: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for row in report["rows"]:
        events = row.get("events", {report["event"]: row})
        functions[f"{row['symbol']} ({row['dso']})"].update({name: each["self"] for name, each in events.items()})
    return Profile({name: event["total"] for name, event in report["events"].items()}, dict(functions))
