"""The benchmark's programs behave as natively, and Callgrind agrees with their counts."""

import os
import random
import subprocess
from collections import Counter

import pytest
from recording import record  # noqa: F401
from short_workloads import SINGLE_THREADED
from suite import VALGRIND_CACHES

pytestmark = pytest.mark.simulator

DATA_MISSES = ["L1-dcache-load-misses", "L1-dcache-store-misses"]

# Valgrind shows the program another processor, so libc is told which routines to use.
SAME_CODE = {
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD,-ERMS,"
    "-FSRM,-RTM:glibc.cpu.x86_non_temporal_threshold=0x600000",
    "PYTHONHASHSEED": "0",
    "PERL_HASH_SEED": "0",
}


@pytest.mark.slow
@pytest.mark.parametrize("workload", [*SINGLE_THREADED, "node"], indirect=True)
def test_native_output_and_status(stat, workload):
    native = subprocess.run(workload.command, cwd=workload.folder, stdin=subprocess.DEVNULL, capture_output=True)
    assert native.returncode == 0 and native.stdout
    assert stat(*workload.command, cwd=workload.folder, text=False).stdout == native.stdout


def callgrind(output, folder, *command):
    peer = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={output}", *VALGRIND_CACHES]
    # At Valgrind's usual low addresses, Python's id() is a shorter integer, and cheaper to hash.
    peer += ["--aspace-minaddr=0x200000000"]
    peer += ["--dump-instr=yes", "--dump-line=no", "--skip-plt=no", "--compress-pos=no", "--compress-strings=no"]
    return subprocess.check_output([*peer, *command], cwd=folder, stdin=subprocess.DEVNULL, env=os.environ | SAME_CODE, stderr=subprocess.PIPE)


def environment_under_valgrind(folder):
    """Valgrind adds to the environment. A program that copies it to the heap, as perl does, then has
    another layout, which moves Callgrind's own count of misses by several percent."""
    text = callgrind("/dev/null", folder, "env", "-0")
    return dict(os.fsdecode(entry).split("=", 1) for entry in text.split(b"\0") if entry)


def check_totals(ours, lines):
    header = dict(line.split(":", 1) for line in lines if line.startswith(("events:", "summary:")))
    theirs = dict(zip(header["events"].split(), map(int, header["summary"].split())))
    instructions = ours["instructions"] / theirs["Ir"]
    data_misses = sum(ours[event] for event in DATA_MISSES) / (theirs["D1mr"] + theirs["D1mw"])
    print(f"{theirs['Ir']:,} instructions {instructions - 1:+.3%}, L1D misses {data_misses - 1:+.2%}")
    assert instructions == pytest.approx(1, rel=0.005)
    assert data_misses == pytest.approx(1, rel=0.03)


def instructions_by_address(lines):
    """The runs of each (object, address)."""
    runs, current, is_call = Counter(), None, False
    for line in lines:
        if line.startswith("ob="):
            current = os.path.basename(line[3:])
        elif line.startswith("0x") and not is_call:
            address, count = line.split()[:2]
            runs[current, int(address, 16)] += int(count)
        is_call = line.startswith("calls=")
    return runs


def check_top_functions(profile, lines, bound_for_worst):
    """Callgrind names stripped code after its call targets, so functions are compared by extent."""
    theirs = instructions_by_address(lines)
    functions = profile.query(
        "SELECT f.name, path, min(i.address), max(i.address), sum(e0) AS cost FROM sites "
        "JOIN instructions i ON instruction = i.id JOIN functions f ON i.function = f.id "
        "JOIN objects o ON object = o.id GROUP BY f.id ORDER BY cost DESC LIMIT 20"
    )
    # In a program with one hot loop, the rest is start-up, which is not the same work under Valgrind.
    # Nor is any of the loader's: it finds no vDSO there, and seeks each symbol in a preloaded library
    # too. Both are still part of the totals, which are held to 0.5%.
    floor = sum(theirs.values()) / 10000
    differences = {}
    for symbol, path, first, last, cost in functions:
        file = os.path.basename(path)
        if cost > floor and not file.startswith("ld-linux"):
            expected = sum(n for (o, at), n in theirs.items() if o == file and first <= at <= last)
            differences[symbol] = abs(cost / expected - 1)
    worst = sorted(differences.values(), reverse=True)
    print(f"the top {len(worst)} functions differ by at most {worst[0]:.4%}, then {worst[1]:.4%}")
    assert worst[0] < bound_for_worst and worst[1] < 0.01, differences


@pytest.mark.needs("valgrind", "xz")
def test_a_short_real_program_agrees_with_callgrind(stat, tmp_path):
    """The quick one, which every change must pass. xz's tables are far larger than the first-level cache."""
    generator = random.Random(1)
    words = [f"{generator.getrandbits(24):x}" for _ in range(2000)]
    (tmp_path / "text").write_text(" ".join(generator.choices(words, k=6000)))
    command = ["xz", "-T1", "-6", "-c", "text"]
    output = callgrind(tmp_path / "callgrind.out", tmp_path, *command)
    options = ["-e", ",".join(["instructions", *DATA_MISSES])]
    ours = stat(*command, options=options, model="cachegrind", cwd=tmp_path, env=os.environ | SAME_CODE, text=False)
    assert ours.stdout == output
    check_totals(ours, (tmp_path / "callgrind.out").read_text(errors="replace").splitlines())


@pytest.mark.slow
@pytest.mark.needs("valgrind")
@pytest.mark.parametrize("workload", SINGLE_THREADED, indirect=True)
def test_counts_agree_with_callgrind(stat, record, workload, tmp_path):
    command, folder = workload.command, workload.folder
    callgrind(tmp_path / "callgrind.out", folder, *command)
    lines = (tmp_path / "callgrind.out").read_text(errors="replace").splitlines()
    setting = dict(model="cachegrind", cwd=folder, env=environment_under_valgrind(folder), stdout=subprocess.DEVNULL)
    check_totals(stat(*command, options=["-e", ",".join(["instructions", *DATA_MISSES])], **setting), lines)
    # Python's free() takes a longer path in the part of an arena that lies past a megabyte's
    # boundary, and Valgrind puts the arenas elsewhere. That moves this one function by 3%.
    bound_for_worst = 0.05 if workload.name == "python" else 0.01
    check_top_functions(record(*command, options=["-e", "instructions"], **setting), lines, bound_for_worst)
