"""bench: the suite's file, what is stored, resuming, -j and --launcher."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from fuzzing import fuzz
from one_node_slurm import CANNOT_START
from repositories import BROKEN, SLOWDOWNS, is_running, repository, wait_until  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("git", "gcc")]

CLEAN = "[suite]\nbuild = true\n\n[benchmark one two]\nrun = true\nmetrics = instructions, branches\nthreshold = 0.5%\n"
SAME_AS_CLEAN = [
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "; notes\n[ SUITE ]\n  Build: true \\\n  x\n"
    + '[Benchmark "one two"] # why\nRUN=true\nMetrics = "Instructions; branch-instructions" ; both\n'
    + "threshold\u00a0= 0,5 %",
    "threshold = 0.5%\nmetrics = instructions branches\n[benchmark one two]\nrun = true\n",
]
ONE = "[benchmark a]\nrun = true\n"
MISTAKES = [
    (ONE + "treshold = 1%", ":3: unknown key 'treshold'; did you mean 'threshold'?"),
    (ONE + "metrics = instrucions", ":3: unknown metric 'instrucions'; did you mean 'instructions'?"),
    (ONE + "metrics =", ":3: expected from 1 to 100 metrics"),
    (ONE + "threshold = 0.01", ":3: expected a percentage with its sign"),
    (ONE + "threshold = 1,000%", ":3: expected a percentage"),
    (ONE + "timeout = soon", ":3: expected a time such as"),
    (ONE + "repeats = 1", ":3: expected from 2 to"),
    (ONE + "build = make", ":3: build belongs under [suite]"),
    (ONE + "run = false", ":3: line 2 gives run too"),
    (ONE + ONE, ":3: line 1 has a benchmark 'a' too"),
    ("environment = CC=gcc, CXX=g++\n" + ONE, ":1: expected words between spaces"),
    ('environment = "CC=gcc CXX=g++"\n' + ONE, ":1: the quotes make one word of the whole value"),
    ("[benchmark a]\nrun = './parser big.json'", ":2: the quotes make one word of the whole value"),
    ("[benchmrak a]", ":1: unknown section [benchmrak a]"),
    ("[benchmark a]\n", ":1: the benchmark 'a' has no command"),
    ("[benchmark a]\nrun = # to do", ":1: the benchmark 'a' has no command"),
    ("My suite\n" + ONE, ":1: expected KEY = VALUE"),
    ("", ": it has no benchmark"),
    (ONE.encode("utf-16"), ": it is not UTF-8 text"),
    ("#" * (1 << 20) + "\n" + ONE, ": it is larger than 1 MiB"),
]

# Its count depends on every letter of its folder's path, of its environment and of __FILE__.
PATH_SENSITIVE = """
#include <unistd.h>
volatile int sink;
static void spin(const char *text) { for (; *text; text++) for (int i = 0; i < *text; i++) sink = i; }
int main(int count, char **words, char **environment) {
    char folder[4096];
    spin(getcwd(folder, sizeof folder));
    spin(__FILE__);
    while (*environment) spin(*environment++);
}
"""


def test_files_as_people_save_them(repository):
    repository.commit()
    judged = []
    for text in CLEAN, *SAME_AS_CLEAN:
        (repository.folder / "misscope.ini").write_bytes(text.encode())
        changes = repository.json("compare", "HEAD")["changes"]
        judged.append([(each["benchmark"], each["metric"], each["threshold"]) for each in changes])
    assert judged == [[("one two", "instructions", 0.005), ("one two", "branches", 0.005)]] * len(judged)


def test_a_comment_after_a_command_changes_no_count(repository):
    repository.commit()
    run = """test 'a #b' = "a #b" -a a\\ \\#b = a" "#b"""
    sections = f"[benchmark a]\nrun = {run}\n[benchmark b]\nrun = {run}  # it's slow (why?)"
    repository.suite(sections, "true", "metrics = instructions")
    plain, commented = repository.json("bench")["results"]
    assert plain["value"] == commented["value"]


def test_mistakes_are_named_before_anything_runs(repository):
    for text, message in MISTAKES:
        (repository.folder / "misscope.ini").write_bytes(text if isinstance(text, bytes) else text.encode())
        assert "misscope.ini" + message in repository.run("bench", status=2).stderr
    repository.suite()
    repository.commit()
    for words, message in [
        (["mian"], "no benchmark 'mian'; did you mean 'main'?"),
        (["--revisions", "nowhere..HEAD"], "git cannot find 'nowhere..HEAD'"),
        (["--revisions", "HEAD..HEAD"], "holds no commit"),
        (["--source", "hardware", "--set", "l1d.size=64K"], "with --set, misscope would need the simulator"),
        (["--source", "hardware", "--deterministic"], "with --deterministic, misscope would need"),
        (["-j0"], "-j needs a number"),
        (["--launcher", "no-such-launcher -x"], "cannot find the launcher 'no-such-launcher'"),
    ]:
        assert message in repository.run("bench", *words, status=2).stderr
    assert repository.builds() == 0 and not (repository.folder / "misscope.db").exists()


def test_counts_are_those_of_arithmetic_and_are_reused(repository):
    name = "x'); DROP TABLE results; --"
    loop = ".globl _start\n_start: mov ${}, %ecx\n1: dec %ecx\njnz 1b\nmov $60, %eax\nxor %edi, %edi\nsyscall\n"
    first, second, third = (repository.commit(files={"loop.s": loop.format(n)}) for n in (1, 1000, 2000))
    repository.suite(f"[benchmark {name}]\nrun = ./a.out\nmetrics = instructions", "gcc -nostdlib -static loop.s")
    repository.run("bench", "--revisions", f"{first}..")
    assert repository.stored() == [(second, name, "instructions", 2004), (third, name, "instructions", 4004)]
    assert set(repository.stored("origin, cpu_model, status")) == {("simulated", "generic", "ok")}
    results = repository.json("bench", "--revisions", "HEAD")["results"]
    assert [(each["value"], each["reused"]) for each in results] == [(6, False), (2004, True), (4004, True)]
    assert repository.builds() == 3
    repository.run("bench", "--set", "l1d.size=64K")
    repository.run("bench", "--again")
    assert repository.builds() == 5


def test_a_benchmark_sees_as_many_cpus_as_its_suite_says(repository):
    repository.commit()
    sections = "[benchmark three]\nrun = test $(nproc) = 3\n[benchmark two]\nrun = test $(nproc) = 2\ncpus = 2"
    for count, status in (3, "ok"), (4, "run failed"):
        repository.suite(sections, "true", f"metrics = instructions\ncpus = {count}")
        results = repository.json("bench", status=int(status != "ok"))["results"]
        assert {each["benchmark"]: each["status"] for each in results} == dict(three=status, two="ok")


def test_failures_are_stored_as_failures(repository):
    repository.commit(**BROKEN)
    repository.commit(EXIT_STATUS=3)
    runs = dict(exits="./planted", crashes="kill -SEGV $$", absent="./absent", hangs="sleep 999\ntimeout = 0.2s")
    sections = "".join(f"[benchmark {name}]\nrun = {run}\n" for name, run in runs.items())
    repository.suite(sections, common="metrics = instructions")
    repository.run("bench", "--revisions", "HEAD", status=1)
    stored = repository.stored("status, value, message")
    assert stored[:4] == [("build failed", None, "the build exited with status 1")] * 4
    for (status, value, message), cause in zip(stored[4:], ["did not start", "signal 11", "status 3", "time limit"]):
        assert (status, value) == ("run failed", None) and cause in message
    assert "(as stored)" in repository.run("bench", "--revisions", "HEAD", status=1).stdout
    assert repository.builds() == 2
    repository.run("bench", "--revisions", "HEAD", "--retry", "exits", status=1)
    assert repository.builds() == 4


def test_native_metrics_have_repeats(repository, tmp_path):
    touch = "#include <stdlib.h>\nint main(int n, char **w) { int size = atoi(w[1]) << 20; volatile char *p = malloc(size + 1); for (int i = 0; i < size; i += 4096) p[i] = 1; }"
    repository.commit(files={"touch.c": touch})
    repository.suite(
        f"[benchmark nap]\nrun = echo >> {tmp_path}/runs; sleep 0.05\nmetrics = wall-time\nrepeats = 3\nclock-check = no\n"
        + "".join(f"[benchmark {size}]\nrun = ./a.out {size}\n" for size in (0, 8, 40)),
        "gcc -static touch.c",
        "metrics = peak-memory\nrepeats = 2",
    )
    nap, *peaks = repository.json("bench")["results"]
    assert (nap["repeats"], nap["unit"], nap["source"]) == (3, "s", "measured") and nap["value"] >= 0.05
    assert (tmp_path / "runs").read_text() == "\n" * 3
    for peak in peaks:
        assert -1 < peak["value"] / 2**20 - int(peak["benchmark"]) < 1.5


def test_events_of_counters(repository, misscope):
    if "<not" in misscope("stat", "--source", "hardware", "-x,", "-e", "page-faults", "true").stderr:
        pytest.skip("perf_event_open is not allowed here")
    repository.commit()
    repository.commit(**SLOWDOWNS["walk"])
    repository.suite(common="metrics = page-faults\nrepeats = 3")
    old, new = repository.json("bench", "--revisions", "HEAD")["results"]
    assert (new["metric"], new["source"], new["repeats"]) == ("hardware:page-faults", "measured", 3)
    # The long stride reaches all 256 pages of the table, and the short one 20.
    assert new["value"] - old["value"] == pytest.approx(236, abs=20)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_resumes(repository, tmp_path, number):
    for mark in "abc":
        repository.commit(files={"mark": mark})
    hold, held = tmp_path / "hold", tmp_path / "held"
    hold.touch()
    build = f"if grep c mark && test -e {hold}; then echo $$ > {held}; exec sleep 999; fi"
    repository.suite(ONE, build, "metrics = instructions")
    with repository.start("bench", "--revisions", "HEAD") as process:
        wait_until(lambda: held.exists() and held.read_text())
        process.send_signal(number)
        assert process.wait() == (130 if number == signal.SIGINT else -number)
    wait_until(lambda: not is_running(held.read_text().strip()))
    assert repository.stored("status") == [("ok",)] * 2
    hold.unlink()
    repository.run("bench", "--revisions", "HEAD")
    assert repository.stored("status") == [("ok",)] * 3 and repository.builds() == 4
    assert repository.git("worktree", "list").count("\n") == 0


def test_a_failure_that_only_speaks_of_a_full_disk_is_stored(repository):
    repository.commit()
    repository.suite(ONE, "echo No space left on device >&2; exit 1", "metrics = wall-time")
    repository.run("bench", status=1)
    assert repository.stored("status") == [("build failed",)]


@pytest.mark.needs("timeout")
def test_a_time_limit_also_ends_a_command_with_its_own_process_group(repository, tmp_path):
    repository.commit()
    run = f"exec timeout 600 sh -c 'echo $$ > {tmp_path}/child; exec sleep 600'"
    repository.suite(f"[benchmark a]\nrun = {run}\n", "true", "metrics = peak-memory\ntimeout = 1s")
    assert "time limit" in repository.run("bench", status=1).stdout
    wait_until(lambda: not is_running((tmp_path / "child").read_text().strip()))


@pytest.mark.needs("unshare")
def test_a_full_disk_is_not_the_commits_failure(repository, misscope_path):
    repository.cache.mkdir()
    small_disk = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=1m small "$XDG_CACHE_HOME" && "$@"', "-"]
    options = dict(cwd=repository.folder, env=repository.environment, capture_output=True, text=True)
    if subprocess.run([*small_disk, "true"], **options).returncode:
        pytest.skip("user namespaces are not allowed here")
    for size in "1K", "2M":
        repository.commit(files={"size": size})
    # Like a linker, it removes what it could not finish.
    repository.suite(ONE, "head -c $(cat size) /dev/zero > big || ! rm big", "metrics = instructions")
    process = subprocess.run([*small_disk, misscope_path, "bench", "--revisions", "HEAD"], **options)
    assert process.returncode == 125 and "ran out of disk space" in process.stderr
    assert repository.stored("status") == [("ok",)]
    repository.run("bench", "--revisions", "HEAD")
    assert repository.stored("status") == [("ok",)] * 2 and repository.builds() == 3


def test_auto_chooses_the_source_as_stat_does(repository):
    repository.commit()
    repository.suite(ONE, "true", "metrics = instructions\nrepeats = 2")
    stat = json.loads(repository.run("stat", "--json", "-e", "instructions", "true").stderr)
    process = repository.run("bench", "--source", "auto", "--json")
    (result,) = json.loads(process.stdout)["results"]
    assert result["source"] == stat["events"]["instructions"]["source"]
    assert f"events are {result['source']}, because" in process.stderr


def test_two_runs_at_once_take_turns(repository):
    for _ in range(3):
        repository.commit()
    repository.suite(ONE, "true", "metrics = instructions")
    processes = [repository.start("bench", "--revisions", "HEAD") for _ in range(2)]
    assert [process.communicate() and process.returncode for process in processes] == [0, 0]
    assert len(repository.stored()) == repository.builds() == 3


def results_of(repository, *options):
    db = f"{len(list(repository.folder.glob('*.db')))}.db"
    process = repository.run("bench", "--revisions", "HEAD", "--db", db, *options)
    if "mount namespaces are not allowed" in process.stderr:
        pytest.skip("mount namespaces are not allowed here")
    return repository.stored(db=db)


@pytest.fixture
def sensitive(repository):
    for _ in range(2):
        repository.commit(files={"spin.c": PATH_SENSITIVE})
    repository.suite("[benchmark a]\nrun = ./a.out\n[benchmark b]\nrun = ./a.out b", 'gcc -static "$PWD/spin.c"')
    return repository


def test_parallel_jobs_give_the_same_counts(sensitive):
    alone = results_of(sensitive)
    assert len(alone) == 12
    assert results_of(sensitive, "-j4") == alone
    assert results_of(sensitive, "-j2", "--launcher", "env -i NOISE=1") == alone
    assert sensitive.builds() == 6


def test_parallel_jobs_overlap_in_folders_of_their_own(repository, tmp_path):
    repository.commit()
    meet = "mkdir mine && touch {0}/{1} && until test -e {0}/{2}; do sleep 0.1; done"
    runs = (f"[benchmark {me}]\nrun = {meet.format(tmp_path, me, other)}\n" for me, other in ("ab", "ba"))
    repository.suite("".join(runs), "true", "metrics = instructions\ntimeout = 2min")
    repository.run("bench", "-j2")


@pytest.mark.needs("unshare")
def test_without_mount_namespaces_jobs_keep_apart_and_say_so(repository, misscope_path):
    forbid = "echo 0 > /proc/sys/user/max_mnt_namespaces"  # within the test's own user namespace
    if subprocess.run(["unshare", "-Ur", "sh", "-c", forbid], capture_output=True).returncode:
        pytest.skip("user namespaces are not allowed here")
    repository.commit()
    repository.commit(**SLOWDOWNS["checksum"])
    repository.suite(common="metrics = instructions")
    command = ["unshare", "-Ur", "sh", "-c", forbid + '; exec "$0" bench --revisions HEAD -j2', misscope_path]
    process = subprocess.run(command, cwd=repository.folder, env=repository.environment, capture_output=True)
    assert b"mount namespaces are not allowed" in process.stderr
    assert repository.stored() == results_of(repository)


def test_a_launcher_that_fails_is_no_result(repository):
    repository.commit()
    stderr = repository.run("bench", "--launcher", "sh -c 'echo queue is closed; exit 4'", status=125).stderr
    assert "ended with status 4 and left no result" in stderr and "queue is closed\n" in stderr
    assert repository.stored() == []


@pytest.mark.slow
@pytest.mark.needs("parallel")
def test_gnu_parallel(sensitive, tmp_path):
    sensitive.environment["PARALLEL_HOME"] = str(tmp_path)
    assert results_of(sensitive, "-j2", "--launcher", "parallel :::") == results_of(sensitive)


@pytest.mark.slow
@pytest.mark.needs("unshare", "munged", "slurmctld", "slurmd", "srun")
def test_slurm(sensitive, misscope_path, tmp_path_factory):
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0 or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("slurmd needs root, and the test needs network and process namespaces")
    state = tmp_path_factory.mktemp("slurm")
    bench = [misscope_path, "bench", "--revisions", "HEAD", "-j2", "--launcher", "srun -c1"]
    command = [*unshare, sys.executable, Path(__file__).parent / "one_node_slurm.py", state, *bench]
    options = dict(cwd=sensitive.folder, env=sensitive.environment, capture_output=True, text=True, timeout=400)
    process = subprocess.run(command, **options)
    if process.returncode == CANNOT_START:
        pytest.skip("Slurm did not start: " + process.stderr)
    assert process.returncode == 0, process.stderr
    assert len(re.findall("JobState=COMPLETED", (state / "completed").read_text())) == 2 + 4
    assert sensitive.stored() == results_of(sensitive)


@pytest.mark.slow
@pytest.mark.needs("clang", "pkg-config")
def test_fuzz(root, tmp_path, misscope_path):
    seeds = [CLEAN, *SAME_AS_CLEAN, *(text for text, _ in MISTAKES[:-2])]
    # The names of events and the CPU model come from the usual build.
    libraries = [misscope_path.parent / "libmisscope_core.a", "-lglib-2.0", "-lpfm"]
    fuzz(root, tmp_path, "suite", [seed.encode() for seed in seeds], [f"src/regress/{name}.c" for name in ("suite", "metric", "shell_command")], libraries)
