"""Generated git repositories with a suite, for bench, compare and bisect."""

import json
import os
import shlex
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

PROGRAM = (Path(__file__).parent / "programs" / "planted.c").read_text()
BUILD = "gcc -O1 planted.c -o planted"
FAST = dict(PADDING=1, CHECKSUM_ROUNDS=20000, WALK_STRIDE=1, CLASSIFY_MASK=0, EXIT_STATUS=0)
# By the function that each slows down.
SLOWDOWNS = dict(
    checksum=dict(CHECKSUM_ROUNDS=40000), walk=dict(WALK_STRIDE=4099), classify=dict(CLASSIFY_MASK=1 << 30)
)
BROKEN = dict(EXIT_STATUS="does not compile")


class Repository:
    """Its suite is not committed. `builds()` counts the builds that have begun."""

    def __init__(self, folder, misscope_path):
        self.folder = folder / "the project"
        self.misscope_path = misscope_path
        self.cache = folder / "cache"
        self.build_log = folder / "builds"
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
            "XDG_CACHE_HOME": str(self.cache),
            "GIT_CONFIG_GLOBAL": "/dev/null",
        }
        self.files = {"planted.c": PROGRAM}
        self.settings = dict(FAST)
        self.made = 0
        self.folder.mkdir()
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.invalid")
        self.suite()

    def git(self, *words):
        options = dict(cwd=self.folder, env=self.environment, text=True)
        return subprocess.check_output(["git", *words], **options).strip()

    def suite(self, benchmarks="[benchmark main]\nrun = ./planted", build=BUILD, common=""):
        counted = f"echo >> {shlex.quote(str(self.build_log))}; {build}"
        (self.folder / "misscope.ini").write_text(f"[suite]\nbuild = {counted}\n{common}\n{benchmarks}\n")

    def commit(self, subject=None, files=None, **settings):
        self.made += 1
        self.settings.update(settings)
        self.files.update(files or {})
        self.files["settings.h"] = "".join(f"#define {k} {v}\n" for k, v in self.settings.items())
        for name, text in self.files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", *self.files)
        self.git("commit", "-q", "--allow-empty", "-m", subject or f"Change {self.made}")
        return self.git("rev-parse", "HEAD")

    def start(self, *words, **options):
        defaults = dict(cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, text=True)
        defaults.update(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        return subprocess.Popen([self.misscope_path, *map(str, words)], **{**defaults, **options})

    def run(self, *words, status=0, **options):
        with self.start(*words, **options) as process:
            stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def builds(self):
        return self.build_log.read_text().count("\n") if self.build_log.exists() else 0

    def stored(self, columns="hash, benchmark, metric, value", db="misscope.db"):
        with closing(sqlite3.connect(self.folder / db)) as history:
            return history.execute(f"SELECT {columns} FROM history ORDER BY depth, benchmark, metric").fetchall()


@pytest.fixture
def repository(tmp_path, misscope_path):
    return Repository(tmp_path, misscope_path)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def counting_to(count):
    return f"i=0; while [ $i -lt {count} ]; do i=$((i + 1)); done"


@pytest.fixture
def scripted(repository):
    """Its benchmark counts to the number in a file, and it needs no compiler."""
    repository.suite("[benchmark a]\nrun = sh count", "test ! -s broken", "metrics = instructions\nthreshold = 20%")

    def commit(count, broken="", **files):
        return repository.commit(files=dict(count=counting_to(count), broken=broken, **files))

    return commit
