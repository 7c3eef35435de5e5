"""The same command lines under Valgrind and misscope-valgrind. VALGRIND=PATH chooses another Valgrind."""

import os
import re
import shutil
import subprocess

import pytest
from short_workloads import SINGLE_THREADED
from standing_in import Run, actor, stand_in, stand_in_path  # noqa: F401
from suite import VALGRIND_CACHES

pytestmark = [pytest.mark.slow, pytest.mark.simulator]

# Under Valgrind, the loader also links a preloaded library, reads more environment, and finds another
# processor. That takes 15,000 to 20,000 instructions more, depending on the machine.
START_UP = 40_000
# Elsewhere, what differs is that library's destructor, and whether a thread has to wait for another.
AFTER_START_UP = 1_000
# Debian 12 has 3.19. test_valgrind.py checks that option by arithmetic, with any version.
NO_INSTR_AT_START = "Cachegrind has --instr-at-start only from Valgrind 3.22 on; name one with VALGRIND=PATH"
WHOLE_NAMES = ["--callgrind:compress-strings=no", "--callgrind:compress-pos=no"]


@pytest.fixture
def valgrind(tmp_path):
    path = shutil.which(os.environ.get("VALGRIND", "valgrind"))
    if not path:
        pytest.skip("valgrind is not installed")

    def run(*arguments, **options):
        return Run([path, *arguments], tmp_path, **options)

    release = re.search(r"(\d+)\.(\d+)", run("--version").stdout)
    run.is_current = (int(release[1]), int(release[2])) >= (3, 22)
    return run


@pytest.mark.parametrize(
    "options, script",
    [
        ("--tool=cachegrind --cache-sim=yes --branch-sim=yes", "wft"),
        ("--tool=cachegrind --cache-sim=no --trace-children=yes --log-file=log.%p", "we"),
        ("--tool=cachegrind --instr-at-start=no", "w[wt]w"),
        ("--tool=callgrind", "wdwDwzwf"),
        ("--tool=callgrind --log-file=log.%p", "we"),
        ("--tool=callgrind", "wE"),
        ("--tool=callgrind --separate-threads=yes", "wfdwtt"),
        ("--tool=callgrind --separate-threads=yes --combine-dumps=yes", "wtdw"),
        ("--tool=callgrind --instr-atstart=no", "T!w(w!)w"),
        ("--tool=callgrind --collect-atstart=no --separate-threads=yes", "wgwtgw"),
        ("--tool=callgrind --toggle-collect=main --toggle-collect=ne*", "wnf"),
    ],
)
def test_same_files_and_totals(stand_in, valgrind, actor, options, script):
    if "--instr-at-start" in options and not valgrind.is_current:
        pytest.skip(NO_INSTR_AT_START)
    ours, theirs = (tool(*options.split(), *WHOLE_NAMES, actor, script) for tool in (stand_in, valgrind))
    assert {name: bool(text) for name, text in ours.files.items()} == {name: bool(text) for name, text in theirs.files.items()}
    for name in (name for name, text in theirs.files.items() if text and ".out." in name):
        for our, their in zip(ours.parts(name), theirs.parts(name), strict=True):
            for key in ("cmd", "part", "thread", "events"):
                assert our.header.get(key) == their.header.get(key)
            slack = START_UP if our.own["_start", "Ir"] else AFTER_START_UP
            assert our.totals["Ir"] == pytest.approx(their.totals["Ir"], abs=slack)
            # To Callgrind, a loop back to a function's first instruction is recursion.
            assert our.own["spin", "Ir"] == their.own["spin", "Ir"] + their.own["spin'2", "Ir"]


def test_a_toggled_function_is_exact(stand_in, valgrind, actor):
    options = ["--tool=callgrind", "--toggle-collect=update", "--toggle-collect=fill", "--toggle-collect=nest", *VALGRIND_CACHES]
    ours, theirs = (tool(*options, actor, "nurw").part("callgrind.out.P").totals for tool in (stand_in, valgrind))
    assert [ours[event] for event in ("Ir", "Dr", "Dw")] == [theirs[event] for event in ("Ir", "Dr", "Dw")]


def test_a_requested_part_is_exact(stand_in, valgrind, actor):
    if not valgrind.is_current:
        pytest.skip(NO_INSTR_AT_START)
    options = ["--tool=cachegrind", "--instr-at-start=no", "--vex-guest-chase=no"]
    ours, theirs = (tool(*options, actor, "w[nurs]w").part("cachegrind.out.P").totals for tool in (stand_in, valgrind))
    assert ours == theirs


@pytest.mark.parametrize("tool", ["cachegrind", "callgrind"])
def test_same_summary_lines(stand_in, valgrind, actor, tool):
    def layout(run):
        summary = re.split(r"^(?===\d+== (?:Events|I +refs))", run.stderr, maxsplit=1, flags=re.M)[1]
        return re.sub(r" *\d[\d,.]*", "N", summary if valgrind.is_current else re.sub(" +", " ", summary))

    ours, theirs = (each(f"--tool={tool}", *VALGRIND_CACHES, "--branch-sim=yes", actor) for each in (stand_in, valgrind))
    assert layout(ours) == layout(theirs)


@pytest.mark.parametrize(
    "tool, workload", [*(("cachegrind", name) for name in SINGLE_THREADED), ("callgrind", "zstd")], indirect=["workload"]
)
def test_totals_of_real_programs(stand_in, valgrind, workload, tool, tmp_path):
    # At Valgrind's usual low addresses, Python's id() is a shorter integer, and cheaper to hash.
    options = [f"--tool={tool}", "--cache-sim=no", "--aspace-minaddr=0x200000000"]
    if tool == "cachegrind":
        options.append("--vex-guest-chase=no")  # or it counts some instructions that are jumped over
    setting = dict(cwd=workload.folder, env=os.environ | {"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0"})
    runs = [each(*options, f"--{tool}-out-file={tmp_path}/out", *workload.command, **setting) for each in (valgrind, stand_in)]
    theirs, ours = (int(re.search(r"I +refs: +([\d,]+)", run.stderr)[1].replace(",", "")) for run in runs)
    print(f"{theirs:,} instructions {ours / theirs - 1:+.3%}")
    assert ours == pytest.approx(theirs, rel=0.005)
    annotate = {"cachegrind": "cg_annotate", "callgrind": "callgrind_annotate"}[tool]
    annotate = os.path.join(os.path.dirname(os.environ.get("VALGRIND", "")), annotate)
    assert f"{ours:,}" in subprocess.check_output([annotate, "--auto=no", tmp_path / "out"], text=True)
