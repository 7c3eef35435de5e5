"""misscope-valgrind as Massif and DHAT, with Valgrind as the oracle."""

import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from web_browser import browser, chromium  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("gcc")]
with_valgrind = pytest.mark.needs("valgrind", "ms_print")

PROGRAMS = Path(__file__).parent / "programs" / "allocations"
VIEWER = Path("/usr/libexec/valgrind/dh_view.html")
SUMS = ["tb", "tbk", "gb", "gbk", "eb", "ebk", "rb", "wb"]


@pytest.fixture
def phases(compile_program):
    return compile_program(PROGRAMS / "phases.c", "-O2", "-g", "-pthread")


@pytest.fixture
def uses(compile_program):
    return compile_program(PROGRAMS / "uses.c", "-O0", "-g", "-fno-builtin", "-w")


@pytest.fixture
def run(misscope_path, tmp_path):
    """Gives the path of the tool's file. With `oracle`, Valgrind writes it."""

    def start(tool, *words, oracle=False, cwd=None):
        path = tmp_path / f"{tool}.{'theirs' if oracle else 'ours'}"
        launcher = "valgrind" if oracle else misscope_path.with_name("misscope-valgrind")
        command = [launcher, f"--tool={tool}", f"--{tool}-out-file={path}", *words]
        options = dict(stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, timeout=600, cwd=cwd)
        subprocess.run(command, check=True, **options)
        return path

    return start


def snapshots(path):
    """Without addresses, which differ, and without the stacks that hold nothing."""
    text = re.sub(r"(?m)0x[0-9A-F]+: |^ *n\d+: 0 .*\n", "", path.read_text())
    return re.sub(r"n\d+: ", "", text).split("snapshot=")[1:]


def peak_of(path):
    return int(re.search(r"mem_heap_B=(\d+)\n.*\n.*\nheap_tree=peak", path.read_text())[1])


def points(path, depth=2):
    document = json.loads(path.read_text())
    found = defaultdict(list)
    for point in document["pps"]:
        frames = [document["ftbl"][index].split(": ", 1)[1] for index in point["fs"]]
        own = tuple(frame for frame in frames if not re.search("vgpreload|vg_replace", frame))
        found[own[:depth]].append([point.get(key) for key in [*SUMS, "acc"]])
    return {frames: sorted(map(str, rows)) for frames, rows in found.items()}


def totals(path, keys=SUMS):
    return [sum(point[key] for point in json.loads(path.read_text())["pps"]) for key in keys]


def test_massifs_peak_names_the_callers(run, phases):
    (peak,) = [each for each in snapshots(run("massif", "--alloc-fn=pool_alloc", phases)) if "=peak" in each]
    assert "mem_heap_B=1000000\nmem_heap_extra_B=800\n" in peak
    assert re.search(r"etc.\n 1000000 fill_table \(phases.c:\d+\)\n  1000000 main ", peak)


def test_dhat_counts_each_byte(run, uses):
    path = run("dhat", uses)
    (large,) = [rows for frames, rows in points(path).items() if frames[0].startswith("case_large")]
    touched = len(range(0, 100_000, 7))
    assert large == [str([100_000, 1, 100_000, 1, 0, 0, touched, touched + 99_999, None])]
    (sizes,) = [rows for frames, rows in points(path).items() if frames[1].startswith("case_sizes")]
    assert str([64, 1, 0, 0, 0, 0, 0, 21, [-20, 1, -43, 0, 1]]) in sizes


@pytest.mark.parametrize("option", ["--depth=0", "--threshold=much", "--max-snapshots=5", "--heap=no"])
def test_a_bad_option_is_refused_before_the_run(misscope_path, tmp_path, option):
    command = [misscope_path.with_name("misscope-valgrind"), "--tool=massif", option, "touch", "ran"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode != 0 and option.split("=")[0] in process.stderr
    assert os.listdir(tmp_path) == []


@pytest.mark.slow
@with_valgrind
@pytest.mark.parametrize(
    "options",
    [[], ["--ignore-fn=grow", "--alloc-fn=pool_alloc", "--max-snapshots=20", "--detailed-freq=3", "--depth=2"]],
)
def test_massifs_snapshots_are_valgrinds(run, phases, options):
    ours, theirs = (run("massif", "--time-unit=B", *options, phases, oracle=each) for each in (False, True))
    assert snapshots(ours) == snapshots(theirs)
    assert "fill_table" in subprocess.check_output(["ms_print", ours], text=True)


@pytest.mark.slow
@with_valgrind
def test_massifs_deepest_stack_is_valgrinds(run, compile_program):
    text = """#include <pthread.h>
        int dive(int depth) { volatile char frame[1000] = {1}; return depth ? dive(depth - 1) + frame[0] : 0; }
        void *work(void *unused) { dive(3000); return unused; }
        int main(void) { pthread_t thread; dive(2000); pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); }"""
    program = compile_program("deep.c", "-O0", "-pthread", text=text)
    paths = (run("massif", "--stacks=yes", program, oracle=each) for each in (False, True))
    ours, theirs = (int(re.search(r"stacks_B=(\d+)\nheap_tree=peak", path.read_text())[1]) for path in paths)
    assert ours > 3000 * 1000 and ours == pytest.approx(theirs, rel=0.001)


@pytest.mark.slow
@with_valgrind
def test_massif_takes_announced_and_empty_blocks_as_valgrind_does(run, compile_program):
    text = """#include <stdlib.h>
        #include <valgrind/valgrind.h>
        int main(void) {
            char *pool = malloc(1000);
            VALGRIND_MALLOCLIKE_BLOCK(pool + 16, 100, 0, 0);
            VALGRIND_MALLOCLIKE_BLOCK(pool + 200, 33, 0, 0);
            VALGRIND_RESIZEINPLACE_BLOCK(pool + 200, 33, 77, 0);
            VALGRIND_FREELIKE_BLOCK(pool + 16, 0);
            free(malloc(0));
            free(realloc(malloc(5), 0));
        }"""
    program = compile_program("pool.c", "-g", text=text)
    ours, theirs = (run("massif", "--time-unit=B", program, oracle=each) for each in (False, True))
    assert snapshots(ours) == snapshots(theirs)


@pytest.mark.slow
def test_massif_can_count_pages(run, compile_program):
    text = """#include <sys/mman.h>
        int main(void) {
            char *at = mmap(0, 100 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            munmap(at + (10 << 20), 30 << 20);
        }"""
    path = run("massif", "--pages-as-heap=yes", "--detailed-freq=1", compile_program("pages.c", "-g", text=text))
    assert re.findall(r"(\d+) \S+ main \(pages.c:3\)", path.read_text())[-2:] == [str(100 << 20), str(70 << 20)]


@pytest.mark.slow
@with_valgrind
def test_dhats_counts_are_valgrinds_for_each_site_and_byte(run, uses):
    ours, theirs = (points(run("dhat", uses, oracle=each)) for each in (False, True))
    # How often these two load a byte depends on the compiler that built Valgrind.
    exact = [frames for frames in theirs if not re.search("strstr|casecmp", frames[1])]
    assert len(exact) > 50
    assert {frames: ours[frames] for frames in exact} == {frames: theirs[frames] for frames in exact}


@pytest.mark.slow
@with_valgrind
@pytest.mark.needs("g++")
def test_dhats_blocks_are_valgrinds_with_threads_and_operators(run, phases, compile_program):
    source = (PROGRAMS / "containers.cc").read_text().replace("-2L, ", "")  # Valgrind cannot throw
    for command in ([compile_program("containers.cc", "-O1", text=source)], [phases, "threads"]):
        ours, theirs = (totals(run("dhat", *command, oracle=each), SUMS[:6]) for each in (False, True))
        assert ours[1:] == theirs[1:]
        # A thread's table of modules has an entry for Valgrind's own.
        assert ours[0] == pytest.approx(theirs[0], abs=100 if len(command) > 1 else 0)


@pytest.mark.slow
def test_dhat_loses_no_access_of_parallel_threads(run, compile_program):
    text = """#include <pthread.h>
        #include <stdlib.h>
        volatile long *shared;
        void *work(void *unused) { for (int i = 0; i < 5000000; i++) shared[0]; return unused; }
        int main(void) {
            pthread_t threads[4];
            shared = malloc(8);
            for (int i = 0; i < 4; i++) pthread_create(threads + i, 0, work, 0);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }"""
    document = json.loads(run("dhat", compile_program("readers.c", "-O1", "-pthread", text=text)).read_text())
    (shared,) = [point for point in document["pps"] if point["tb"] == 8]
    assert (shared["rb"], shared["acc"]) == (4 * 5_000_000 * 8, [-8, 0xFFFF])


@pytest.mark.slow
@with_valgrind
def test_each_process_writes_a_file(misscope_path, phases, tmp_path):
    def peaks(launcher, folder):
        folder.mkdir()
        subprocess.run([launcher, "-q", "--tool=massif", "--trace-children=yes", phases, "fork"], cwd=folder, check=True)
        return [peak_of(path) for path in folder.iterdir()]

    ours = peaks(misscope_path.with_name("misscope-valgrind"), tmp_path / "ours")
    assert ours == peaks("valgrind", tmp_path / "theirs") == [1_000_000] * 2


@pytest.mark.slow
@with_valgrind
def test_dhats_other_modes_count_as_valgrinds(run, compile_program):
    text = """#include <string.h>
        #include <valgrind/dhat.h>
        char a[100], b[100] = "a few words";
        int main(void) {
            for (int i = 0; i < 9; i++) { memcpy(a, b, 70); DHAT_AD_HOC_EVENT(i); }
            strcpy(a, b); strncpy(a, b, 30); strcat(a, b); strncat(a, b, 3); stpcpy(a, b); memmove(a, b, 5);
        }"""
    program = compile_program("copies.c", "-g", "-fno-builtin", "-w", text=text)

    def in_main(path):
        return sorted(rows for frames, rows in points(path, 9).items() if "main (copies.c" in "".join(frames))

    for mode in ("copy", "ad-hoc"):
        ours, theirs = (in_main(run("dhat", f"--mode={mode}", program, oracle=each)) for each in (False, True))
        assert sorted(sum(ours, [])) == sorted(sum(theirs, [])) != []


@pytest.mark.slow
@with_valgrind
@pytest.mark.parametrize("workload", ["xz"], indirect=True)
def test_a_real_program_has_valgrinds_totals(run, workload):
    def both(tool):
        return (run(tool, *workload.command, oracle=each, cwd=workload.folder) for each in (False, True))

    ours, theirs = map(totals, both("dhat"))
    assert (ours[:6], ours[6:]) == (theirs[:6], pytest.approx(theirs[6:], rel=1e-3))
    ours, theirs = map(peak_of, both("massif"))
    assert ours == theirs


@pytest.mark.slow
def test_dhats_viewer_opens_the_file(run, uses, browser):
    if not VIEWER.exists():
        pytest.skip("DHAT's viewer is not installed")
    path = run("dhat", uses)
    browser.driver.get(VIEWER.as_uri())
    browser.driver.find_element("css selector", "input[type=file]").send_keys(str(path))
    wait = "const done = arguments[0]; setInterval(() => /PP 1|rror/.test(document.body.innerText) && done(), 20)"
    browser.driver.execute_async_script(wait)
    assert f"Total:     {totals(path)[0]:,} bytes" in browser.script("return document.body.innerText")
