"""A child that takes another user, root or namespace is counted, named and checked like any other."""

import json
import os
import shlex
import shutil
import stat
import tempfile
from pathlib import Path

import pytest
from harness import COUNT_ONLY, HERE, Runner

MILLION = 10**6
NOBODY = 65534
AS_NOBODY = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"
LIBRARIES = "--ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64"

# Each runs work_and_leak.c once. `static` and `dynamic` are in the current folder, and nothing else
# that a program could need is.
SANDBOXES = {
    "setpriv": f"{AS_NOBODY} env ./dynamic",
    "no-capabilities": "setpriv --bounding-set -all --inh-caps -all env ./dynamic",
    "su": "su -s /bin/sh nobody -c ./dynamic",
    "runuser": "runuser -u nobody ./dynamic",
    "pid-namespace": "unshare -Urpf --mount-proc ./dynamic",
    "nested-namespaces": "unshare -Urpfnmi unshare -Urpf --mount-proc ./dynamic",
    "chroot": "unshare -r --root . /static",
    "chroot-as-another": "chroot --userspec 5:5 . /static",
    "bwrap-empty": "bwrap --unshare-all --die-with-parent --ro-bind . / /static",
    "bwrap-proc": f"bwrap --unshare-all {LIBRARIES} --ro-bind . /app --proc /proc /usr/bin/env /app/dynamic",
    "bwrap-own-copy": f"bwrap --unshare-all {LIBRARIES} --ro-bind . /app /usr/bin/sh -c 'cp /app/dynamic /; /dynamic'",
    "close-all": "./confine close-all /static",
    "fexecve": "./confine fexecve /static",
    "landlock": "./confine landlock ./static",
}


@pytest.fixture(scope="module")
def jail(guest):
    """A folder that every user may read, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copy(guest("work_and_leak.c"), folder / "dynamic")
        shutil.copy(guest("work_and_leak.c", "-static"), folder / "static")
        shutil.copy(guest("confine.c"), folder)
        for program in folder.iterdir():
            program.chmod(0o755)
        yield folder


@pytest.fixture(scope="module")
def private_misscope(misscope_path, tmp_path_factory):
    """A copy that only its owner can reach, read or run."""
    folder = tmp_path_factory.mktemp("private")
    for name in "misscope", "misscope-recorder":
        Path(shutil.copy(misscope_path.with_name(name), folder)).chmod(0o700)
    return folder / "misscope"


@pytest.fixture
def run(private_misscope, tmp_path):
    runner = Runner(private_misscope, tmp_path)
    yield runner
    runner.close()


@pytest.fixture
def allowed(run, jail):
    """allowed(line) gives its words, if it works natively here."""

    def check(line):
        words = shlex.split(line)
        if not shutil.which(words[0]) and not (jail / words[0]).exists():
            pytest.skip(f"{words[0]} is not installed")
        if words[0] == "su" and os.geteuid():
            pytest.skip("su would ask for a password")
        if run.native(*words, cwd=jail).status:
            pytest.skip(f"this machine or user may not run: {line}")
        return words

    return check


@pytest.mark.parametrize("name", SANDBOXES)
def test_sandboxed_child_is_counted(name, allowed, run, jail):
    outcome = run.translated(*allowed(SANDBOXES[name]), cwd=jail, mode=COUNT_ONLY).expect()
    assert outcome.report["complete"], outcome.stderr
    assert 10 * MILLION < outcome["instructions"] < 20 * MILLION


@pytest.mark.parametrize("name", ["setpriv", "chroot", "bwrap-empty", "bwrap-own-copy"])
def test_sandboxed_code_has_its_names(name, allowed, run, jail, tmp_path):
    misscope, profile = run.misscope_path, tmp_path / "profile"
    run.native(misscope, "record", "-o", profile, "--", *allowed(SANDBOXES[name]), cwd=jail).expect()
    report = json.loads(run.native(misscope, "report", "-e", "instructions", "--json", "-i", profile).expect().stdout)
    assert report["complete"] and not report["warnings"]
    (hot,) = (row for row in report["rows"] if row["symbol"] == "hot")
    assert hot["self"] == 10 * MILLION + 2


@pytest.mark.parametrize("name", ["setpriv", "pid-namespace", "bwrap-empty"])
def test_sandboxed_heap_is_checked(name, allowed, run, jail):
    outcome = run.native(run.misscope_path, "heap", "--", *allowed(SANDBOXES[name]), cwd=jail)
    assert "work_and_leak.c:10" in outcome.stderr and "77 bytes" in outcome.stderr


def test_a_user_without_privileges_can_follow(allowed, misscope_path, run, jail):
    """`mount` is setuid, which has no effect in a namespace that has no id for its owner."""
    sandbox = "unshare -Urmpf sh -c 'mount -t tmpfs none /proc && ./dynamic'"
    prefix = "" if os.geteuid() else AS_NOBODY
    allowed(f"{prefix} {sandbox}")
    for name in "misscope", "misscope-recorder":
        Path(shutil.copy(misscope_path.with_name(name), jail)).chmod(0o755)
    line = f"{prefix} ./misscope stat --json -e instructions --cpu-model generic -- {sandbox}"
    report = json.loads(run.native(*shlex.split(line), cwd=jail).expect().stderr)
    assert report["complete"] and report["events"]["instructions"]["value"] > 10 * MILLION


def test_processes_of_two_namespaces_are_kept_apart(allowed, run, jail):
    """Both have the pid 1."""
    line = "sh -c 'unshare -Urpf ./static && unshare -Urpf ./static'"
    report = run.translated(*allowed(line), cwd=jail, options=["--per-process"]).expect().report
    millions = sorted(each["events"]["instructions"]["value"] // MILLION for each in report["processes"])
    assert millions == [0, 0, 0, 10, 10]


def test_child_that_outlives_in_a_sandbox_is_reported(allowed, run, jail):
    """Its pid, 1, names another process here."""
    allowed("unshare -Urpf true")
    outcome = run.translated("unshare", "-Urp", "sh", "-c", "sleep 2 &", cwd=jail).expect()
    assert not outcome.report["complete"]


def test_exec_is_followed_after_the_program_took_the_recorders_numbers(compile_program, run):
    case = compile_program(HERE / "cases" / "confined_program_owns_descriptors.c", "-ldl", "-lm")
    assert run.translated(case, mode=COUNT_ONLY).expect().report["complete"]


def test_child_runs_natively_where_the_recorder_cannot_start(allowed, run, jail):
    outcome = run.translated(*allowed("./confine no-execveat /static"), cwd=jail).expect()
    assert not outcome.report["complete"] and "/static could not be followed" in outcome.stderr


def test_child_runs_natively_once_the_recorder_is_gone(misscope_path, run, jail, tmp_path):
    for name in "misscope", "misscope-recorder":
        shutil.copy(misscope_path.with_name(name), tmp_path)
    run.misscope_path = tmp_path / "misscope"
    outcome = run.translated("sh", "-c", 'rm "$0-recorder" && ./static', run.misscope_path, cwd=jail)
    assert not outcome.expect().report["complete"]


@pytest.mark.parametrize(
    "owner, before, is_counted",
    [(0, [], True), (NOBODY, [], False), (NOBODY, ["setpriv", "--no-new-privs"], True)],
    ids=["own", "another's", "no-new-privs"],
)
def test_setuid_is_followed_if_it_grants_nothing(owner, before, is_counted, run, tmp_path):
    """The copy of `id` can only lose privileges."""
    if os.geteuid() or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("this needs root, and a folder where setuid has an effect")
    program = Path(shutil.copy(shutil.which("id"), tmp_path / "setuid-id"))
    os.chown(program, owner, 0)
    program.chmod(0o755 | stat.S_ISUID)
    command = [*before, "env", program, "-u"]
    expected = run.native(*command).expect().stdout
    if not is_counted and expected == b"0\n":
        pytest.skip("setuid has no effect here")
    outcome = run.translated(*command).expect()
    assert outcome.stdout == expected
    assert outcome.report["complete"] == is_counted == ("setuid-id is setuid" not in outcome.stderr)
