"""One rule for all outputs: they destroy nothing, expose nothing and leave nothing behind."""

import base64
import os
import re
import resource
import shutil
import signal
import stat as modes
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.simulator

RECORD = ["record", "-e", "instructions"]
STAT = ["stat", "-e", "instructions"]
EARLIER_RESULTS = '{\n  "schema": 1,\n  "command": []\n}\n'
SECRET = "a private remark"


def mode(path):
    return modes.S_IMODE(path.stat().st_mode)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def run(misscope, tmp_path):
    return lambda *words, **options: misscope(*words, **{"cwd": tmp_path, "umask": 0o022, **options})


@pytest.fixture(scope="module")
def valuables(misscope, tmp_path_factory, root):
    """A folder with a file of each kind that misscope knows."""
    folder = tmp_path_factory.mktemp("valuables")
    shutil.copy(root / "tests/data/history-version-1.db", folder / "misscope.db")
    shutil.copy(root / "tests/data/every-feature.callgrind", folder / "callgrind.out")
    shutil.copy(root / "data/cpu-models/zen3.ini", folder / "model")
    shutil.copy(shutil.which("true"), folder / "program")
    (folder / "perf.data").write_bytes(b"PERFILE2" + bytes(96))
    (folder / "misscope.ini").write_text("# mine\n[benchmark one]\nrun = true\n")
    (folder / "leaks").write_text("{\n  mine\n  Memcheck:Leak\n  fun:malloc\n}\n")
    (folder / "script").write_text("#!/bin/sh\n")
    (folder / "kernel.CU").write_text("int x;\n")
    (folder / "link").symlink_to("main.c")
    (folder / "main.c").write_text("int main(void) {}\n")
    assert misscope(*RECORD, "true", cwd=folder).returncode == 0
    assert misscope("report", "--html", "page", cwd=folder).returncode == 0
    return folder


WRITERS = {
    "stat": (lambda to: [*STAT, "-o", to, "true"], None),
    "heap": (lambda to: ["heap", "-o", to, "true"], None),
    "explain": (lambda to: ["explain", "-o", to, "true"], None),
    "explain a profile": (lambda to: ["explain", "-o", to], None),
    "record": (lambda to: [*RECORD, "-o", to, "true"], "misscope.prof"),
    "report": (lambda to: ["report", "--html", to], "page"),
    "folded": (lambda to: ["export", "--format", "folded", "-o", to], None),
    "callgrind": (lambda to: ["export", "--format", "callgrind", "-o", to], "callgrind.out"),
    "history": (lambda to: ["history", "show", "--html", to], "page"),
    "probe": (lambda to: ["probe", "--html", to], "page"),
    "ablate": (lambda to: ["tune", "ablate", "--build", "cc {flags} main.c -o {out}", "--run", "{out}",
                           "--flag=-O2", "--html", to], "page"),
}  # fmt: skip


@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_replaces_a_file_of_another_kind(misscope, valuables, writer):
    command, own_kind = WRITERS[writer]
    before = contents(valuables)
    for name in before.keys() - {own_kind}:
        result = misscope(*command(name), cwd=valuables)
        assert result.returncode == 2 and f"{name} is " in result.stderr, result.stderr
    assert contents(valuables) == before


@pytest.mark.parametrize("option", ["--log-file", "--callgrind-out-file"])
def test_valgrinds_files_obey_the_rule(misscope_path, valuables, option):
    before = (valuables / "misscope.db").read_bytes()
    command = [misscope_path.with_name("misscope-valgrind"), "--tool=callgrind", f"{option}=misscope.db", "true"]
    result = subprocess.run(command, cwd=valuables, capture_output=True, text=True)
    assert result.returncode == 2 and "is a history" in result.stderr
    assert (valuables / "misscope.db").read_bytes() == before


@pytest.mark.parametrize("command", [["cat", "input"], ["dd", "if=link"], ["cat", "./hard"], ["./input"]])
@pytest.mark.parametrize("writer", [STAT, RECORD, ["heap"]])
def test_no_output_replaces_an_input_of_the_program(run, tmp_path, writer, command):
    (tmp_path / "input").write_text(EARLIER_RESULTS)
    (tmp_path / "input").chmod(0o755)
    (tmp_path / "link").symlink_to("input")
    os.link(tmp_path / "input", tmp_path / "hard")
    result = run(*writer, "-o", "input", "--", *command)
    assert result.returncode == 2 and "input is results and" in result.stderr
    assert (tmp_path / "input").read_text() == EARLIER_RESULTS


def test_no_output_replaces_what_the_command_reads_or_has_just_made(run, tmp_path, valuables):
    (tmp_path / "input").write_text("text\n")
    with open(tmp_path / "input") as stream:
        assert "standard input" in run(*STAT, "-o", "input", "cat", input=None, stdin=stream).stderr
    shutil.copy(valuables / "callgrind.out", tmp_path)
    assert run("export", "--format", "callgrind", "-i", "callgrind.out", "-o", "./callgrind.out").returncode == 2
    assert run(*STAT, "-o", "made", "sh", "-c", f"cp {valuables}/program made").returncode != 0
    assert (tmp_path / "made").read_bytes() == (valuables / "program").read_bytes()


def test_the_previous_profile_does_not_move_onto_a_history(run, tmp_path, valuables):
    shutil.copy(valuables / "misscope.prof", tmp_path / "kept")
    shutil.copy(valuables / "misscope.db", tmp_path / "kept.old")
    assert "kept.old is a history" in run(*RECORD, "-o", "kept", "true").stderr


@pytest.mark.parametrize("form", [[], ["--json"], ["-x,"]])
def test_results_replace_earlier_results_whatever_their_name(run, form):
    for _ in range(2):
        assert run(*STAT, *form, "-o", "fast.py", "true").returncode == 0


def test_a_file_that_the_program_prints_to_keeps_both(run, tmp_path):
    with open(tmp_path / "log", "w") as log:
        assert run(*STAT, "-o", "log", "echo", "printed", stdout=log).returncode == 0
    text = (tmp_path / "log").read_text()
    assert text.startswith("printed\n") and "instructions" in text


def test_a_link_to_a_file_that_does_not_exist_yet_stays_a_link(run, tmp_path):
    (tmp_path / "link").symlink_to("target")
    assert run(*STAT, "-o", "link", "true").returncode == 0
    assert (tmp_path / "link").is_symlink() and "instructions" in (tmp_path / "target").read_text()


def build(folder, source_mode):
    source = folder / "main.c"
    source.write_text(f"int main(void) {{ for (volatile int i = 0; i < 99999; i++); }} // {SECRET}\n")
    source.chmod(source_mode)
    subprocess.run(["gcc", "-g", source, "-o", folder / "main"], check=True)
    return folder / "main"


def write_all(run, program, **options):
    assert run("record", program, **options).returncode == 0
    assert run("report", "--html", "page", **options).returncode == 0
    assert run("explain", "-o", "findings", program, **options).returncode == 0
    return ["misscope.prof", "page", "findings"]


@pytest.mark.parametrize("source_mode", [0o600, 0o640, 0o644])
def test_new_files_are_as_private_as_their_sources(run, tmp_path, source_mode):
    names = write_all(run, build(tmp_path, source_mode))
    assert SECRET.encode() in (tmp_path / "misscope.prof").read_bytes()
    assert [mode(tmp_path / name) for name in names] == [source_mode] * 3


def test_a_source_in_a_closed_folder_is_private_in_an_open_one(run, tmp_path):
    tmp_path.chmod(0o700)
    with tempfile.TemporaryDirectory(dir="/tmp") as public:
        os.chmod(public, 0o755)
        names = write_all(run, build(tmp_path, 0o644), cwd=public)
        assert [mode(Path(public, name)) for name in names] == [0o600] * 3


def test_a_page_is_as_private_as_its_profile(run, tmp_path):
    assert run("record", build(tmp_path, 0o600)).returncode == 0
    (tmp_path / "main.c").unlink()
    assert run("report", "--html", "page").returncode == 0
    assert mode(tmp_path / "page") == 0o600


@pytest.mark.slow
def test_a_replaced_file_keeps_a_mode_that_was_chosen_but_not_the_usual_one(run, tmp_path):
    names = write_all(run, build(tmp_path, 0o644))
    for name, chosen in zip(names, [0o660, 0o600, 0o644]):
        (tmp_path / name).chmod(chosen)
    write_all(run, build(tmp_path, 0o600))
    assert [mode(tmp_path / name) for name in names] == [0o660, 0o600, 0o600]


def share_with_one_user(path):
    """As `setfacl -m u:12345:r` after `chmod 600`. Returns the list."""
    owner, user, group, mask, other, nobody = 0x01, 0x02, 0x04, 0x10, 0x20, 2**32 - 1
    entries = [(owner, 6, nobody), (user, 4, 12345), (group, 0, nobody), (mask, 4, nobody), (other, 0, nobody)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", access)
    except OSError:
        pytest.skip("this file system has no access lists")
    return access


def test_an_access_lists_mask_is_not_the_groups_right_to_read(run, tmp_path):
    program = build(tmp_path, 0o600)
    share_with_one_user(tmp_path / "main.c")
    assert run(*RECORD, program).returncode == 0 and mode(tmp_path / "misscope.prof") == 0o600


def test_a_replaced_file_keeps_its_access_list_and_owner(run, tmp_path):
    counts = tmp_path / "counts"
    counts.touch()
    access = share_with_one_user(counts)
    ids = (4321, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(counts, *ids)
    assert run(*STAT, "-o", counts, "true").returncode == 0
    assert os.getxattr(counts, "system.posix_acl_access") == access
    assert (counts.stat().st_uid, counts.stat().st_gid) == ids


def test_no_source_keeps_text_out_of_the_profile_and_its_page(run, tmp_path):
    assert run(*RECORD, "--no-source", build(tmp_path, 0o600)).returncode == 0
    assert SECRET.encode() not in (tmp_path / "misscope.prof").read_bytes()
    assert SECRET in run("annotate", "--stdio", "main").stdout
    parts = re.findall(r'id="data-[^"]*">([^<]*)<', run("report", "--html", "-").stdout)
    page = b"".join(zlib.decompress(base64.b64decode(part)) for part in parts).decode()
    assert SECRET not in page and "recorded with --no-source" in page
    assert mode(tmp_path / "misscope.prof") == 0o644


@pytest.mark.parametrize("command", [["record", "-o", "out", "true"], ["report", "--html", "out"]])
def test_a_file_size_limit_is_named_and_leaves_nothing(run, tmp_path, command):
    assert run("record", "true").returncode == 0 and run(*command).returncode == 0
    before = contents(tmp_path)
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    result = run(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, hard)))
    assert result.returncode == 125
    assert "cannot write to out: " in result.stderr and "20000 bytes, which `ulimit -f`" in result.stderr
    assert contents(tmp_path) == before


def test_the_program_still_dies_of_a_file_size_limit(run):
    result = run(*STAT, "sh", "-c", "ulimit -f 1; exec head -c 9999 /dev/zero >big")
    assert result.returncode == 128 + signal.SIGXFSZ


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("writer", [RECORD, STAT])
def test_a_signal_during_the_write_leaves_nothing(run, tmp_path, compile_program, writer, number):
    text = "#include <signal.h>\nint fsync(int file) { return raise(SIGNAL); }\n"
    library = compile_program("interrupt.c", "-shared", "-fPIC", f"-DSIGNAL={number.value}", text=text)
    assert run(*writer, "-o", "out", "true").returncode == 0
    before = contents(tmp_path)
    result = run(*writer, "-o", "out", "true", env={**os.environ, "LD_PRELOAD": str(library)},
                 preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))  # fmt: skip
    assert result.returncode == -number
    assert "interrupted while writing out; the file is unchanged" in result.stderr
    assert contents(tmp_path) == before
