"""Under each limit of a container, the simulator gives the counts that it gives without it, or names the limit."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

pytestmark = [pytest.mark.simulator, pytest.mark.needs("prlimit")]

MIB = 1 << 20
# It forks and execs, starts threads, runs long enough to fill its ring, and leaks one block of 24 bytes.
PROGRAM = """
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static volatile char table[1 << 20];
void *volatile block;
static void *walk(void *rounds) {
    for (long i = 0; i < (long)rounds; i++) table[i * 4160 % sizeof table]++;
    return NULL;
}
int main(int argc, char **argv) {
    if (argc > 2) return memset(block = malloc(atol(argv[2])), 1, atol(argv[2])) == NULL;
    if (argc > 1) return walk((void *)1000) != NULL;
    if (!fork()) execl(argv[0], argv[0], "child", NULL);
    wait(NULL);
    walk((void *)600000);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, walk, (void *)1000);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    block = malloc(24);
    block = NULL;
}
"""
REPEATABLE = ["--deterministic", "--cpu-model", "generic"]
COMPARED_EVENTS = ["instructions", "branches", "branch-misses", "L1-dcache-loads", "L1-dcache-stores"]
LIMITS = ["docker", "memory", "quota", "ulimit -v", "ulimit -d", "ulimit -f", "ulimit -f -v"]


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("limited.c", text=PROGRAM)


@pytest.fixture(scope="module")
def docker_filter(compile_program):
    return compile_program("tests/cli/programs/docker_filter.c")


@pytest.fixture(scope="module")
def without_clone3(compile_program):
    """Where Docker hides clone3, the program itself runs other code. So runs that are compared all lack it."""
    return compile_program("tests/cli/programs/docker_filter.c", "-DONLY_CLONE3")


def sandbox(*options):
    """The words that run a command with a read-only root, a /dev/shm of one page and no capabilities."""
    words = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--size", "4096", "--tmpfs", "/dev/shm"]
    words += ["--unshare-pid", "--as-pid-1", "--unshare-ipc", "--proc", "/proc", "--cap-drop", "ALL"]
    if subprocess.run(["env", *words, "true"], capture_output=True).returncode:
        pytest.skip("bwrap cannot make a sandbox here")
    return [*words, *options]


@pytest.fixture
def cgroup():
    """cgroup(controller, v1={file: value}, v2=...) makes a group inside this process's, and gives the words
    that run a command in it."""
    made = []

    def make(controller, v1, v2):
        groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        own = next((path for names, path in groups.items() if controller in names.split(",")), None)
        parent = f"{controller}{own}" if own else groups.get("", "")
        folder = Path(f"/sys/fs/cgroup/{parent}/misscope-test-{os.getpid()}")
        try:
            folder.mkdir()
            made.append(folder)
            for name, value in (v1 if own else v2).items():
                with open(folder / name, "r+") as file:
                    file.write(str(value))
        except OSError:
            pytest.skip(f"cannot make a cgroup with the {controller} controller here")
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', folder]

    yield make
    for folder in made:
        deadline = time.monotonic() + 20
        while (folder / "cgroup.procs").read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
        folder.rmdir()


def memory_limit(cgroup, size):
    if len(Path("/proc/swaps").read_text().splitlines()) > 1:
        pytest.skip("this machine would swap")
    return cgroup("memory", {"memory.limit_in_bytes": size}, {"memory.max": size})


def one_processor(cgroup):
    return cgroup("cpu", {"cpu.cfs_period_us": 100_000, "cpu.cfs_quota_us": 90_000}, {"cpu.max": "90000 100000"})


@pytest.fixture
def limited(request, cgroup, tmp_path):
    """The words that run a command under one of LIMITS, by indirect parameter."""
    return {
        "docker": lambda: sandbox("--bind", tmp_path, tmp_path, request.getfixturevalue("docker_filter")),
        "memory": lambda: memory_limit(cgroup, 256 * MIB),
        "quota": lambda: one_processor(cgroup),
        "ulimit -v": lambda: ["prlimit", f"--as={512 * MIB}"],
        "ulimit -d": lambda: ["prlimit", f"--data={512 * MIB}"],
        "ulimit -f": lambda: ["prlimit", f"--fsize={4 * MIB}"],
        "ulimit -f -v": lambda: ["prlimit", f"--fsize={4 * MIB}", f"--as={1024 * MIB}"],
    }[request.param]()


@pytest.fixture(scope="module")
def under(misscope_path):
    """under(words, *arguments, cwd=None) runs misscope, with an environment that the words cannot change."""

    def run(words, *arguments, cwd=None, debug=""):
        command = [*words, "env", "-i", "PATH=/usr/bin:/bin", "MISSCOPE_PREFER=simulated", f"MISSCOPE_DEBUG={debug}"]
        command = [*map(str, command), misscope_path, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)

    return run


def counts(under, words, program, folder):
    result = under(words, "stat", "--json", "-o", "out.json", *REPEATABLE, program, cwd=folder)
    assert result.returncode == 0, result.stderr
    document = json.loads((folder / "out.json").read_text())
    assert document["complete"] and not document["warnings"]
    events = {name: event["value"] for name, event in document["events"].items()}
    return {name: events[name] for name in COMPARED_EVENTS}, events["cycles"]


def recorded(under, words, program, folder):
    result = under(words, "record", "-g", *REPEATABLE, program, cwd=folder)
    assert result.returncode == 0, result.stderr
    report = json.loads(under([], "report", "--json", "-e", "instructions,cycles", cwd=folder).stdout)
    rows = {row["symbol"]: row["self"] for row in report["rows"] if row["dso"] == "limited"}
    return rows, report["events"]["cycles"]["total"]


def explained(under, words, program, folder):
    result = under(words, "explain", "--json", "-o", "out.json", *REPEATABLE, program, cwd=folder)
    assert result.returncode == 0, result.stderr
    findings = json.loads((folder / "out.json").read_text())["findings"]
    return {finding["kind"]: finding["line"] or 0 for finding in findings}, findings[0]["time_share"]


@pytest.fixture(scope="module")
def unlimited(under, program, without_clone3, tmp_path_factory):
    """unlimited(measure) is what that gives without a limit."""
    results = {}

    def get(measure):
        if measure not in results:
            results[measure] = measure(under, [without_clone3], program, tmp_path_factory.mktemp("unlimited"))
        assert all(results[measure])
        return results[measure]

    return get


@pytest.mark.parametrize("limited", LIMITS, indirect=True)
@pytest.mark.parametrize("measure", [counts, *(pytest.param(m, marks=pytest.mark.slow) for m in (recorded, explained))])
def test_the_result_is_the_same(measure, limited, under, unlimited, program, without_clone3, tmp_path):
    result, cycles = measure(under, [*limited, without_clone3], program, tmp_path)
    # Newer versions of glibc format each thread's id, which has fewer digits in a container.
    slack = 200 if measure is counts else 0
    assert result == pytest.approx(unlimited(measure)[0], abs=slack)
    # With threads, the estimate can differ by a miss between any two runs.
    assert cycles == pytest.approx(unlimited(measure)[1], rel=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("limited", ["docker", "memory", "quota", "ulimit -f"], indirect=True)
def test_heap_finds_the_leak(limited, under, program, tmp_path):
    result = under(limited, "heap", program, cwd=tmp_path)
    assert result.returncode == 1 and "24 bytes in 1 block" in result.stderr, result.stderr


def test_heap_needs_more_address_space_than_a_hard_limit_gives(under, program):
    hard, soft = (under(["prlimit", f"--as={512 * MIB}{end}"], "heap", program, "child") for end in ("", ":"))
    assert hard.returncode == 125 and "ulimit -v" in hard.stderr
    assert soft.returncode == 0, soft.stderr


def test_the_program_sees_its_limits(under):
    limits = ["prlimit", f"--as={512 * MIB}:", "--fsize=51200"]
    assert under(limits, "stat", "sh", "-c", "ulimit -v; ulimit -f").stdout.split() == [str(512 * 1024), "100"]


def test_the_filter_forbids_and_the_default_source_is_the_simulator(docker_filter, misscope_path):
    for command in ["setarch", "-R", "true"], ["unshare", "--user", "true"]:
        assert "not permitted" in subprocess.run([docker_filter, *command], capture_output=True, text=True).stderr
    result = subprocess.run([docker_filter, misscope_path, "stat", "true"], env={"PATH": os.defpath}, capture_output=True)
    assert result.returncode == 0 and b"simulated" in result.stderr


def test_a_read_only_folder_is_named_before_the_run(under, tmp_path):
    result = under(sandbox(), "record", "echo", "ran", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "") and "Read-only file system" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["stat", "explain", "heap"])
def test_nothing_needs_to_be_writable(command, under, program):
    result = under(sandbox(), command, program, "fill", 100, cwd="/")
    assert result.returncode == 0 and "warning:" not in result.stderr, result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["stat", "record", "explain"])
def test_too_little_address_space_is_named(command, under, program, tmp_path):
    statuses = set()
    for size in range(40, 440, 40):
        result = under(["prlimit", f"--as={size * MIB}"], command, program, cwd=tmp_path)
        statuses.add(result.returncode)
        assert "ulimit -v" in result.stderr if result.returncode else "warning:" not in result.stderr, (size, result)
    assert {0, 125} <= statuses


def test_a_program_that_runs_out_of_address_space_gets_a_hint(under, program):
    result = under(["prlimit", f"--as={512 * MIB}", "--core=0"], "stat", program, "fill", 480 * MIB)
    assert result.returncode and "(ulimit -v) is 512 MiB" in result.stderr


def test_a_kill_at_the_memory_limit_is_explained(under, cgroup, program):
    result = under(memory_limit(cgroup, 96 * MIB), "stat", "-e", "instructions", program, "fill", 200 * MIB)
    assert result.returncode == 128 + 9 and re.search("killed a process .* memory limit of 96 MiB", result.stderr)


@pytest.mark.slow
def test_the_memory_limit_is_named_before_misscope_is_killed(under, cgroup, program, tmp_path):
    result = under(memory_limit(cgroup, 20 * MIB), "record", program, cwd=tmp_path)
    assert result.returncode and "memory limit of 20 MiB" in result.stderr


def test_no_file_at_all_is_named(under):
    result = under(["prlimit", "--fsize=0"], "stat", "true")
    assert result.returncode == 125 and "ulimit -f" in result.stderr


def test_a_child_that_cannot_reach_the_segment_runs_natively(under):
    result = under(["prlimit", f"--fsize={4 * MIB}"], "stat", "-e", "instructions", *sandbox(), "echo", "ran")
    assert (result.returncode, result.stdout) == (0, "ran\n") and "ulimit -f" in result.stderr


def workers(under, words, program):
    result = under(words, "stat", program, debug="statistics")
    return int(re.search(r"(\d+) +workers$", result.stderr, re.M)[1])


def test_a_quota_sets_the_number_of_workers(under, cgroup, program):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one processor")
    assert workers(under, one_processor(cgroup), program) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "own, files, is_limited",
    [
        ("0::/", {"cpu.max": "50000 100000"}, True),
        ("0::/", {"cpu.max": "100001 100000"}, False),
        ("0::/", {"cpu.max": "max 100000"}, False),
        ("0::/pod/box", {"pod/cpu.max": "200000 200000", "pod/box/cpu.max": "max 100000"}, True),
        ("0::/pod/box", {"pod/other/cpu.max": "1000 100000"}, False),
        ("3:cpu,cpuacct:/docker/a\n0::/", {"cpu/cpu.cfs_quota_us": "1000", "cpu/cpu.cfs_period_us": "1000"}, True),
        ("3:cpu,cpuacct:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, False),
    ],
)
def test_each_layout_of_cgroups_is_read(own, files, is_limited, under, program, tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one processor")
    for name, text in {**files, "own": own}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    made_up = sandbox("--ro-bind", tmp_path, "/sys/fs/cgroup", "--ro-bind", tmp_path / "own", "/proc/1/cgroup")
    assert (workers(under, made_up, program) == 1) == is_limited
