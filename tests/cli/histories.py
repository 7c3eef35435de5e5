"""A history in a folder of its own, for the tests of `misscope history`."""

import contextlib
import csv
import json
import sqlite3

import pytest

FIRST_DATE_S = 1_700_000_000


class History:
    def __init__(self, misscope, folder):
        self.misscope, self.folder, self.path = misscope, folder, folder / "misscope.db"

    def run(self, *arguments, status=0, **options):
        result = self.misscope("history", *arguments, cwd=self.folder, **options)
        assert status is None or result.returncode == status, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def write(self, content, name="results.txt"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_series(self, series, name="series.csv", first=0, **columns):
        """`series` maps benchmarks to their values at c0, c1... None is a gap. A further column is
        one text, or a function of the commit's number."""
        with open(self.folder / name, "w", newline="") as file:
            writer = csv.writer(file)
            columns = {"metric": "time", **columns}
            writer.writerow(["commit", "date", "benchmark", "value", *columns])
            for benchmark, values in series.items():
                for i, value in enumerate(values, first):
                    more = [each(i) if callable(each) else each for each in columns.values()]
                    if value is not None:
                        writer.writerow([f"c{i}", FIRST_DATE_S + 3600 * i, benchmark, value, *more])
        return self.folder / name

    def add(self, series, **columns):
        self.run("import", self.write_series(series, **columns))

    def changes(self, *arguments):
        """The numbers of the commits at which each benchmark made a step."""
        found = {}
        for change in self.json("changes", *arguments)["changes"]:
            if not change["gradual"]:
                found.setdefault(change["benchmark"], []).append(int(change["commit"][1:]))
        return found

    def trends(self, *arguments):
        """The values of each series as it is shown, by benchmark and metric. A failure is None."""
        series = self.json("show", *arguments)["series"]
        trends = {(each["benchmark"], each["metric"]): [point["value"] for point in each["points"]] for each in series}
        assert len(trends) == len(series), "a series is split"
        return trends

    def failing(self):
        result = self.run("changes", "--check", "--json", "--threshold", "1e12", status=None)
        names = sorted(each["benchmark"] for each in json.loads(result.stdout)["failing"])
        assert result.returncode == bool(names)
        return names

    def import_at(self, number, *texts):
        """Imports files together, at the commit that write_series() gives that number."""
        paths = [self.write(text, f"{i}.txt") for i, text in enumerate(texts)]
        return self.run("import", "--commit", f"c{number}", "--date", str(FIRST_DATE_S + 3600 * number), *paths)

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            return database.execute(sql).fetchall()

    def values(self):
        rows = self.query("SELECT benchmark, metric, value, unit FROM history")
        return {(benchmark, metric): (value, unit) for benchmark, metric, value, unit in rows}


@pytest.fixture
def history(misscope, tmp_path):
    return History(misscope, tmp_path)
