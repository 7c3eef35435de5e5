"""`heap` on programs whose leaks and errors are known from their source, and Memcheck on the same."""

import json
import os
import re
import signal
import subprocess
from collections import Counter

import pytest
from memcheck import case, errors, heap, leaks, marked_errors, memcheck_errors, memcheck_leaks  # noqa: F401

pytestmark = pytest.mark.simulator

MODES = {"all-checks": [], "leaks-only": ["--leaks-only"]}
THREAD_VECTOR_BYTES = range(256, 400)  # glibc's list of a thread's TLS, held by an interior pointer

# By arithmetic on the source, as (bytes, blocks).
LEAKS = {
    "leaks.c:nothing": {},
    "leaks.c:list": dict(definite=(24, 1), indirect=(99 * 24, 99), reachable=(40 + 56, 2)),
    "leaks.c:tree": dict(definite=(16, 1), indirect=(32 + 48 + 64, 3)),
    "leaks.c:cycle": dict(definite=(400 + 24, 2), indirect=(16 + 40, 2)),
    "leaks.c:interior": dict(definite=(300 + 16, 2), indirect=(50, 1), possible=(100 + 200, 2), reachable=(70 + 8, 2)),
    "leaks.c:length_prefix": dict(reachable=(108, 1)),
    "leaks.c:in_register_at_exit": dict(definite=(77, 1)),
    "leaks.c:on_stack": dict(reachable=(88, 1)),
    "leaks.c:in_mapping": dict(definite=(22, 1), reachable=(11, 1)),
    "leaks.c:thread_local_storage": dict(reachable=(99, 1)),
    "leaks.c:ended_threads": dict(definite=(3 * (111 + 222), 6)),
    "leaks.c:reallocated": dict(definite=(35, 1), reachable=(1000 + 5000 + 60 + 16, 4)),
    "leaks.c:relatives": dict(definite=(10 + 128 + 30 + 40 + 50 + 60 + 6, 8), reachable=(0, 1)),
    "leaks.c:stale_pointers": dict(definite=(45 + 32, 2)),
    "leaks.c:aborts": dict(definite=(123, 1)),
    "objects.cc:every_form": dict(definite=(8 + 17 + 3 * 128 + 24, 4), indirect=(2 * 32 + 2 * 101, 3)),
    "objects.cc:usual_interior_pointers": dict(reachable=(8 + 5 * 8 + 16, 2)),
}
# How many threads, and what they hold.
STILL_RUNNING = {"leaks.c:running_threads": (2, (2 * (333 + 444), 4)), "leaks.c:in_register": (1, (66, 1))}
ERRORS = [f"errors.c:{name}" for name in "bad_frees after_free bounds fields repeated routines kernel paths".split()]
ERRORS += ["errors.c:string_instructions", "errors.c:avx2", "errors.c:other_thread", "objects.cc:containers"]
ERRORS += ["objects.cc:mismatches"]


def symbols(stack):
    return [frame["symbol"] for frame in stack]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("title", LEAKS)
def test_leaks(heap, case, title, mode):
    result = heap(*case(title), options=MODES[mode])
    assert (leaks(result), result.json["errors"]) == (LEAKS[title], [])
    assert result.returncode == ("definite" in LEAKS[title])


@pytest.mark.parametrize("title", STILL_RUNNING)
def test_threads_that_still_run_hold_their_blocks(heap, case, title):
    threads, reachable = STILL_RUNNING[title]
    found = leaks(heap(*case(title)))
    vector_bytes, vector_count = found.pop("possible")
    assert vector_count == threads and vector_bytes // threads in THREAD_VECTOR_BYTES
    assert found == dict(reachable=reachable)


@pytest.mark.parametrize("title", [*ERRORS, "errors.c:avx512", "errors.c:huge_bounds", "errors.c:far_bounds", "errors.c:filtered"])
def test_errors(heap, case, title):
    result = heap(*case(title))
    assert errors(result, title.split(":")[0]) == marked_errors(title)
    assert result.returncode == 1 and not leaks(result)


@pytest.mark.slow
@pytest.mark.needs("valgrind")
@pytest.mark.parametrize("title", [*LEAKS, *STILL_RUNNING])
def test_leaks_equal_memchecks(heap, case, title):
    ours, theirs = leaks(heap(*case(title))), memcheck_leaks(*case(title))
    assert ours == theirs


@pytest.mark.slow
@pytest.mark.needs("valgrind")
@pytest.mark.parametrize("title", ERRORS)
def test_errors_equal_memchecks(heap, case, title):
    source = title.split(":")[0]
    assert errors(heap(*case(title)), source) == memcheck_errors(source, *case(title))


def test_an_error_has_its_three_stacks_and_its_place(heap, case):
    (error,) = heap(*case("errors.c:other_thread")).json["errors"]
    assert symbols(error["stack"]) == ["other_thread", "main"]
    assert symbols(error["allocated"]) == ["malloc", "filled", "other_thread", "main"]
    assert symbols(error["freed"])[:2] == ["free", "free_it"]
    assert (error["access"], error["bytes"], error["block"]) == ("write", 1, dict(bytes=10, offset=0))


def test_every_access_at_an_edge_is_counted(heap, case):
    def outside(width):
        return sum(not 0 <= at <= size - width for size in range(300) for at in range(-8, size + 8))

    counts = Counter()
    for error in heap(*case("errors.c:every_edge")).json["errors"]:
        counts[error["bytes"]] += error["count"]
    assert counts == {1: outside(1), 8: outside(8)}


def test_a_repeated_error_is_shown_once(misscope, case):
    text = misscope("heap", "--", *case("errors.c:repeated")).stderr
    assert re.findall("out-of-bounds.*", text) == [
        "out-of-bounds: read of 1 byte at 0 bytes after a block of 16 bytes (1,000 times)"
    ]
    assert "1 error, 1,000 times in all" in text and "uninitialised memory are not checked" in text


def test_leaks_only_still_checks_frees(heap, case):
    assert heap(*case("errors.c:bounds"), options=["--leaks-only"]).returncode == 0
    result = heap(*case("errors.c:bad_frees"), options=["--leaks-only"])
    assert errors(result, "errors.c") == marked_errors("errors.c:bad_frees")


def test_leaks_are_grouped_by_stack_largest_first(heap, case):
    result = heap(*case("leaks.c:ended_threads"))
    assert [(each["bytes"], each["blocks"]) for each in result.json["leak_sites"]] == [(666, 3), (333, 3)]
    sites = heap(*case("leaks.c:list"), options=["--show-leak-kinds", "all"]).json["leak_sites"]
    assert [(each["class"], each["bytes"], each["indirect_bytes"]) for each in sites] == [
        ("definite", 24, 99 * 24), ("indirect", 99 * 24, 0), ("reachable", 56, 0), ("reachable", 40, 0),
    ]  # fmt: skip


def test_totals_and_the_holders_of_the_peak(heap, case):
    document = heap(*case("leaks.c:peak")).json
    usage, peak = document["heap"], document["heap"]["peak"]
    assert usage["allocated"] == dict(bytes=9000 + 500 + 10000 + 9999, blocks=13) and usage["frees"] == 11
    assert (peak["bytes"], peak["blocks"]) == (10500, 11)
    assert [(each["bytes"], each["stack"][1]["symbol"]) for each in peak["holders"]] == [(10000, "fill_peak"), (500, "peak")]
    mapped = document["mappings"]["peak"]["holders"][0]
    assert mapped["bytes"] == 64 << 20 and symbols(mapped["stack"])[-2:] == ["peak", "main"]
    assert document["mappings"]["peak"]["bytes"] - document["mappings"]["at_exit"]["bytes"] == 62 << 20


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_stacks_pass_through_signals_and_odd_frames(heap, case, flags):
    (site,) = heap(*case("leaks.c:odd_frames", *flags)).json["leak_sites"]
    names = symbols(site["stack"])
    assert names[:2] == ["malloc", "lose_in_handler"]
    assert names[-4:] == ["with_aligned_frame", "with_growing_frame", "odd_frames", "main"]


@pytest.mark.parametrize("flag", ["-static", pytest.param("-static-pie", marks=pytest.mark.slow)])
def test_static_programs(heap, case, flag):
    found = leaks(heap(*case("leaks.c:tree", flag)))
    found.pop("reachable", None)  # a static libc has no clean-up
    assert found == LEAKS["leaks.c:tree"]
    assert errors(heap(*case("errors.c:routines", flag)), "errors.c") == marked_errors("errors.c:routines")
    assert heap(*case("correct.c:strings", flag)).returncode == 0


@pytest.mark.slow
def test_static_cxx(heap, case):
    assert errors(heap(*case("objects.cc:mismatches", "-static")), "objects.cc") == marked_errors("objects.cc:mismatches")


CORRECT = [f"correct.c:{name}" for name in "strings allocator threads signals faults libraries".split()]


@pytest.mark.parametrize("title", [*CORRECT, "objects.cc:exhaustion", pytest.param("library.cc:threads", marks=pytest.mark.slow)])
def test_no_false_reports(heap, case, title):
    native = subprocess.run(case(title), capture_output=True, text=True, check=True)
    result = heap(*case(title))
    assert (result.returncode, result.stdout, result.json["errors"]) == (0, native.stdout, []), result.stderr


@pytest.mark.parametrize("without", ["none", "AVX512F,-AVX512VL", "AVX512F,-AVX512VL,-AVX2,-AVX", "AVX512F,-AVX512VL,-AVX2,-AVX,-SSE4_2,-SSSE3,-ERMS"])
def test_every_version_of_the_string_routines(heap, case, without):
    environment = os.environ | {"GLIBC_TUNABLES": f"glibc.cpu.hwcaps=-{without}"}
    assert heap(*case("correct.c:strings"), env=environment).returncode == 0
    assert errors(heap(*case("errors.c:routines"), env=environment), "errors.c") == marked_errors("errors.c:routines")
    nested = heap(*case("errors.c:nested_routines"), env=environment)
    assert errors(nested, "errors.c") == marked_errors("errors.c:nested_routines")
    assert sum(each["count"] for each in nested.json["errors"]) == len(marked_errors("errors.c:nested_routines"))


HAZARDS = "avx512_operands_work borrowed_registers_work fatal_signals_kill faults_are_precise libraries_reuse_addresses"
HAZARDS += " red_zone_and_flags_survive rep_strings_work signals_see_whole_instructions threads_end_every_way"


@pytest.mark.slow
@pytest.mark.parametrize("name", HAZARDS.split())
def test_checks_do_not_disturb_the_program(heap, compile_program, root, tmp_path, name):
    source = root / "tests/guest/cases" / f"{name}.c"
    flags = re.search(r"^// flags: (.*)|\Z", source.read_text(), re.M)[1] or ""
    result = heap(compile_program(source, *flags.split(), "-ldl", "-lm"), cwd=tmp_path)
    assert (result.stdout.splitlines()[-1], result.json["errors"]) == ("ok", [])


def test_the_example_in_the_manual(misscope, compile_program, root):
    program = compile_program("examples/leaks.c", "-O0", "-w")
    text = misscope("heap", "--peak-holders", "0", "--", program).stderr
    assert text[: text.index(str(program))] in (root / "docs/heap.md").read_text()


def test_a_crash_keeps_its_errors(heap, case):
    result = heap(*case("errors.c:crashes"))
    assert errors(result, "errors.c") == marked_errors("errors.c:crashes")
    assert (result.returncode, result.json["exit_status"]) == (1, 128 + signal.SIGSEGV)
    assert "killed by signal 11" in result.stderr


@pytest.mark.parametrize("name, description, count, status", [
    ("reads_null", "Segmentation fault at address 0x8", 1, 128 + signal.SIGSEGV),
    ("calls_null", "Segmentation fault at address 0x0", 1, 128 + signal.SIGSEGV),
    ("aborts", "Aborted", 1, 128 + signal.SIGABRT),
    ("children_divide", "Floating point exception", 3, 0),
])  # fmt: skip
def test_a_crash_has_its_stack(heap, case, name, description, count, status):
    result = heap(*case(f"errors.c:{name}"))
    (crash,) = result.json["crashes"]
    assert (crash["description"], crash["count"], result.returncode) == (description, count, status)
    own, caller = crash["stack"][-2:]
    assert {(own["line"], "crash")} == marked_errors(f"errors.c:{name}") and caller["symbol"] == "main"


def test_a_crash_is_shown_and_a_request_to_end_is_none(misscope, case):
    text = misscope("heap", *case("errors.c:reads_null")).stderr
    assert re.search(r"crash: Segmentation fault at address 0x8\n +errors.c:\d+ +reads_null", text)
    assert "0 errors; a process crashed" in text
    assert "crash" not in misscope("heap", *case("errors.c:is_ended")).stderr.replace(str(case("errors.c:is_ended")[0]), "")


def test_a_killed_program_keeps_its_errors_and_has_no_leak_totals(heap, case):
    result = heap(*case("errors.c:is_killed"))
    assert [each["count"] for each in result.json["errors"]] == [3] and result.json["leaks"] is None
    assert "leaks were not sought" in result.stderr and result.json["complete"] is False


def test_a_child_of_fork_reports_only_its_own_blocks(heap, case):
    assert leaks(heap(*case("leaks.c:forks"))) == dict(definite=(1000 + 30, 2))
    assert leaks(heap(*case("leaks.c:forks"), options=["--no-inherit"])) == dict(definite=(1000, 1))


def test_programs_are_followed_through_exec(heap, case):
    result = heap("sh", "-c", '"$0" "$1"; "$0" "$1"; exec "$2" "$3"', *case("leaks.c:tree"), *case("errors.c:repeated"))
    assert leaks(result)["definite"] == (2 * 16, 2) and result.json["errors"][0]["count"] == 1000
    assert result.json["processes"] == result.json["processes_searched"] == 3 and result.json["complete"]


@pytest.mark.parametrize("number", [int(signal.SIGUSR1), int(signal.SIGXCPU), int(signal.SIGRTMIN)])
def test_leaks_are_sought_whichever_signal_ends_the_program(heap, number):
    document = heap("sh", "-c", f"ulimit -c 0; kill -{number} $$").json
    assert (document["exit_status"], document["complete"], document["crashes"]) == (128 + number, True, [])


def test_exit_statuses(misscope, case):
    assert misscope("heap", "sh", "-c", "exit 7").returncode == 7
    assert misscope("heap", "--error-exitcode", "42", *case("leaks.c:tree")).returncode == 42
    assert misscope("heap", "--error-exitcode", "0", *case("leaks.c:tree")).returncode == 0
    assert misscope("heap", "no-such-program").returncode == 127
    for wrong in ([], ["--num-callers", "501", "true"], ["--show-leak-kinds", "lost", "true"]):
        assert misscope("heap", *wrong).returncode == 2


def test_json_on_standard_error_is_all_that_is_there(misscope, case):
    assert json.loads(misscope("heap", "--json", *case("errors.c:is_killed")).stderr)["warnings"]


def test_a_stripped_static_program_is_not_called_clean(misscope, heap, case):
    command = case("leaks.c:tree", "-static", "-s")
    result = misscope("heap", *command)
    assert result.returncode == 125 and "cannot follow the allocator" in result.stderr and "lost" not in result.stderr
    in_child = heap("sh", "-c", '"$0" "$1"; true', *command)
    assert "allocator was not followed" in in_child.stderr and in_child.json["complete"] is False


OWN_ALLOCATOR = """#include <stdio.h>
#include <sys/mman.h>
int main(int argc, char **argv) {
    if (argc > 1) puts(argv[1]);
    return mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}"""


def test_an_allocator_of_the_programs_own_is_not_called_clean(misscope, compile_program):
    program = compile_program("own.c", text=OWN_ALLOCATOR)
    silent, printing = misscope("heap", program).stderr, misscope("heap", program, "text").stderr
    assert "never called malloc" in silent and "lost" not in silent
    assert "cannot follow it" in silent and "cannot follow it" in printing


OWN_OPERATORS = """#include <cstdio>
#include <cstdlib>
#include <string>
static int calls;
void *operator new(size_t size) { calls++; return static_cast<char *>(malloc(size + 16)) + 16; }
void operator delete(void *block) noexcept { free(static_cast<char *>(block) - 16); }
int main() {
    delete[] new std::string[2]{std::string(100, 'x')};
    printf("%d", calls);
}"""


def test_the_programs_own_operators_still_run(heap, compile_program):
    result = heap(compile_program("own.cc", "-O0", "-w", text=OWN_OPERATORS))
    assert (result.returncode, result.stdout) == (0, "2") and "mismatched frees were not sought" in result.stderr


SHARED_CODE = """#include <stddef.h>
static char pool[1024];
void *malloc(size_t size) { return size ? pool : NULL; }
void free(void *block) { pool[0] = !block; }
void *_Znwm(size_t size) __attribute__((alias("malloc")));
void _ZdlPv(void *block) { pool[1] = !block; }
int main(void) {
    _ZdlPv(_Znwm(4));
    return !malloc(5);
}"""


def test_an_allocator_whose_new_is_its_malloc(heap, compile_program):
    result = heap(compile_program("shared.c", "-O0", "-fno-builtin", text=SHARED_CODE))
    assert (result.json["errors"], leaks(result)) == ([], dict(definite=(5, 1)))
    assert "mismatched frees were not sought" in result.stderr
