"""Records a profile and reads it back, for the tests of `record`."""

import json
import os
import sqlite3
from collections import Counter
from contextlib import closing

import pytest


class Recording:
    def __init__(self, misscope, path, process):
        self.misscope = misscope
        self.path = path
        self.process = process

    def view(self, command, *options):
        result = self.misscope(command, "--json", "-i", self.path, *options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def rows(self, *options):
        return self.view("report", *options)["rows"]

    def by_symbol(self, *options):
        return {row["symbol"]: row for row in self.rows(*options)}

    def query(self, sql):
        with closing(sqlite3.connect(self.path)) as database:
            return database.execute(sql).fetchall()

    def paths_to(self, symbol):
        """How often each path to the function was entered; a path starts at main if it has it."""
        paths, entered = {0: ()}, Counter()
        for path, parent, name, count in self.query(
            "SELECT p.id, parent, name, count FROM paths p JOIN functions f ON function = f.id "
            "WHERE p.id > 0 ORDER BY p.id"
        ):
            paths[path] = ("main",) if name == "main" else (*paths[parent], name)
            if name == symbol:
                entered[" ".join(paths[path])] += count
        return dict(entered)


@pytest.fixture
def record(misscope, tmp_path):
    """record(*program, options=[...]) gives a Recording of a run that succeeded."""

    def run(*program, options=(), model="generic", **run_options):
        path = tmp_path / "test.prof"
        arguments = ["-o", path, "--cpu-model", model, *options, "--", *program]
        process = misscope("record", *arguments, **run_options)
        assert process.returncode == 0, process.stderr
        return Recording(misscope, path, process)

    return run


@pytest.fixture
def own_window():
    """The options and the keywords of subprocess for a program that sends the commands itself."""
    (commands, to_commands), (from_answers, answers) = os.pipe(), os.pipe()
    ends = (commands, to_commands, from_answers, answers)
    environment = {**os.environ, "CONTROL": str(to_commands), "ANSWERS": str(from_answers)}
    yield ["-D", "-1", "--control", f"fd:{commands},{answers}"], dict(pass_fds=ends, env=environment)
    for end in ends:
        os.close(end)
