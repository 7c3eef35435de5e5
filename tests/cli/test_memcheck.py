"""Memcheck's client requests and its verdict on each process. The values follow from requests.c, and
the slow tests hold them equal to those of the real Memcheck."""

import re
import shutil
import subprocess

import pytest
from memcheck import case, errors, heap, leaks, marked_errors  # noqa: F401
from standing_in import Run, stand_in, stand_in_path  # noqa: F401

pytestmark = pytest.mark.simulator

STRICT = ["--leak-check=full", "--error-exitcode=9"]

# What each case prints, and what it leaves.
REQUESTS = {
    "blocks": ("", dict(definite=(30, 1), reachable=(50, 1))),
    "pools": ("0 1\n", dict(definite=(40, 1), indirect=(40, 1), reachable=(33, 1))),
    "metapools": ("", {}),
    "marks": ("-1 100 0 1 3 0 0 1\n", {}),
    "stack_marks": ("", {}),
    "moved_marks": ("", {}),
    "muting": ("1 4\n", {}),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_requests(heap, case, name):
    result = heap(*case(f"requests.c:{name}"))
    assert errors(result, "requests.c") == marked_errors(f"requests.c:{name}")
    assert (result.stdout, leaks(result), result.json["complete"]) == (*REQUESTS[name], True)


def test_random_marks_against_a_plain_array(heap, case):
    expected, counted = map(int, heap(*case("requests.c:random_marks")).stdout.split())
    assert counted == expected > 1000


def test_random_blocks_against_a_plain_array(heap, case):
    result = heap(*case("requests.c:random_blocks"), options=["--leaks-only"])
    expected, counted, live_count = map(int, result.stdout.split())
    assert counted == expected > 100 and sum(blocks for _, blocks in leaks(result).values()) == live_count


def test_a_count_waits_for_the_errors_of_all_threads(stand_in, case):
    assert stand_in("-q", *case("requests.c:errors_of_threads")).stdout == "20000\n"


def suppressing(folder, *frames):
    path = folder / "some.supp"
    path.write_text("\n".join(["{", "name", *frames, "}", ""]))
    return f"--suppressions={path}"


def test_searches_that_the_program_asks_for(stand_in, case, tmp_path):
    suppression = suppressing(tmp_path, "Memcheck:Leak", "match-leak-kinds: reachable", "fun:malloc")
    run = stand_in("--error-exitcode=9", suppression, *case("requests.c:searches"), status=9)
    assert run.stdout.splitlines() == [
        "10/1 200/1 0/0 100/1 0", "30/2 200/1 0/0 100/1 1", "30/2 0/0 0/0 100/1 2", "30/2 0/0 0/0 100/1 4",
    ]  # fmt: skip
    assert re.findall(r"== (.* blocks are .*) in loss", run.stderr) == [
        "20 (+20) bytes in 1 (+1) blocks are definitely lost",
        "0 (-200) bytes in 0 (-1) blocks are possibly lost",
        "10 bytes in 1 blocks are definitely lost",
        "20 bytes in 1 blocks are definitely lost",
    ]


def error_counts(log):
    return [int(count) for count in re.findall(r"ERROR SUMMARY: (\d+)", log)]


CHILDREN = "0 9 9 -11 0 9 9 9 "


def test_each_process_has_its_own_lines_and_status(stand_in, case):
    run = stand_in(*STRICT, *case("requests.c:children"), status=9)
    assert run.stdout == CHILDREN
    assert error_counts(run.stderr) == [0, 1, 1, 1, 0, 1, 1, 1, 1]
    ids = re.findall(r"==(\d+)== ERROR SUMMARY", run.stderr)
    assert len(set(ids)) == 9 and ids[-1] == str(run.pid)
    assert re.findall(r"==(\d+)== Invalid write", run.stderr) == [ids[2], ids[-1]]
    assert run.stderr.count("All heap blocks were freed") == 7  # also after _exit


def test_silent_children_keep_their_status(stand_in, case):
    run = stand_in(*STRICT, "--child-silent-after-fork=yes", *case("requests.c:children"), status=9)
    assert run.stdout == CHILDREN and set(re.findall(r"==(\d+)==", run.stderr)) == {str(run.pid)}


def test_a_log_for_each_process(stand_in, case):
    run = stand_in(*STRICT, "--log-file=log.%p", *case("requests.c:inherited_leak"), status=9)
    assert (run.stdout, run.stderr, sorted(run.files)) == ("9 ", "", ["log.C", "log.P"])
    assert f"Parent PID: {run.pid}\n" in run.files["log.C"]
    for log in run.files.values():
        assert log.count("Command:") == log.count("40 bytes in 1 blocks are definitely lost") == 1


@pytest.mark.parametrize("options, status", [("", 0), ("--trace-children=yes", 9), ("--trace-children=yes --trace-children-skip=*/requests", 0)])
def test_programs_that_a_child_runs(stand_in, case, options, status):
    run = stand_in(*STRICT, *options.split(), "sh", "-c", '"$0" "$1"; echo $?', *case("requests.c:leak"))
    assert run.stdout == f"{status}\n" and ("are definitely lost" in run.stderr) == bool(status)


def test_a_suppressed_leak_is_counted_and_fails_no_process(stand_in, case, tmp_path):
    suppression = suppressing(tmp_path, "Memcheck:Leak", "fun:malloc", "fun:lose")
    run = stand_in(*STRICT, suppression, *case("requests.c:inherited_leak"))
    assert run.stdout == "0 "
    assert run.stderr.count("suppressed: 40 bytes in 1 blocks") == run.stderr.count("0 contexts (suppressed: 1 from 1)") == 2


def test_an_error_is_logged_while_the_program_runs(stand_in_path, compile_program):
    text = "#include <stdlib.h>\n#include <unistd.h>\nint main(void) { return ((volatile char *)malloc(1))[1] + pause(); }"
    command = [stand_in_path, "-q", compile_program("waits.c", "-w", text=text)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        line = process.stderr.readline()
        process.kill()
    assert b"Invalid read of size 1" in line


def verdict(run):
    """All that does not depend on addresses, or on how a routine's accesses are divided."""
    log = re.sub(r"==\d+== *", "", run.stderr)
    titles = re.findall(r"^(?:Invalid \w+|Mismatched|Illegal|Unaddressable|Argument '\w+'|Syscall param \S+)", log, re.M)
    amounts = re.findall(r"^(?:[\w ]+ lost|still reachable|suppressed|in use at exit): .*|^.* in loss record .*", log, re.M)
    return run.status, run.stdout, set(titles), amounts, [bool(count) for count in error_counts(log)]


def check_agreement(stand_in_path, folder, *command):
    options = [*STRICT, "--undef-value-errors=no"]
    theirs = Run([shutil.which("valgrind"), *options, *command], folder)
    theirs.stdout = theirs.stdout.replace("never flushed", "")  # Memcheck flushes streams after _exit
    assert verdict(Run([stand_in_path, *options, *command], folder)) == verdict(theirs)


@pytest.mark.slow
@pytest.mark.needs("valgrind")
@pytest.mark.parametrize("name", [*REQUESTS, "searches", "children", "inherited_leak"])
def test_verdicts_equal_memchecks(stand_in_path, case, tmp_path, name):
    check_agreement(stand_in_path, tmp_path, *case(f"requests.c:{name}"))


INLINED_CXX = """namespace tables {
template <class T> struct Table {
    T *rows;
    __attribute__((noinline)) Table(int count) : rows(make<T>(count)) {}
    template <class U> __attribute__((always_inline)) static U *make(int count) { return new U[count]; }
};
}
int main(int argc, char **) { tables::Table<unsigned long>{argc + 9}; }"""


def test_an_inlined_function_goes_by_its_name_in_the_source(stand_in, compile_program, tmp_path):
    program = compile_program("inlined.cc", "-w", text=INLINED_CXX)
    for name, status in [("make<long unsigned int>", 0), ("make<int>", 9)]:
        frames = ["fun:_Znam", f"fun:{name}", "fun:_ZN6tables5TableImEC2Ei", "fun:main"]
        stand_in(*STRICT, suppressing(tmp_path, "Memcheck:Leak", *frames), program, status=status)


def test_valgrinds_frames_beyond_the_loader_are_passed_over(stand_in, compile_program, tmp_path):
    text = "#include <stdlib.h>\n__attribute__((constructor)) void early(void) { malloc(5); }"
    library = compile_program("early.c", "-w", "-O0", "-shared", "-fPIC", text=text)
    program = compile_program("empty.c", "-Wl,--no-as-needed", library, text="int main(void) {}")
    for last, status in [("obj:*", 0), ("fun:main", 9)]:
        suppression = suppressing(tmp_path, "Memcheck:Leak", "fun:malloc", "fun:early", *["obj:*"] * 9, last)
        stand_in(*STRICT, "--errors-for-leak-kinds=all", suppression, program, status=status)


@pytest.mark.slow
@pytest.mark.needs("valgrind", "rustc")
def test_what_memcheck_generates_for_rust(stand_in, tmp_path):
    source, program = tmp_path / "lose.rs", tmp_path / "lose"
    source.write_text("fn main() { std::mem::forget(std::env::args().map(|word| vec![word; 9]).collect::<Vec<_>>()); }")
    subprocess.run(["rustc", "-g", "-O", source, "-o", program], check=True)
    log = Run(["valgrind", "-q", *STRICT, "--gen-suppressions=all", program], tmp_path).stderr
    (tmp_path / "all.supp").write_text("".join(re.findall(r"^\{\n.*?^\}\n", log, re.M | re.S)))
    stand_in(*STRICT, program, status=9)
    stand_in(*STRICT, f"--suppressions={tmp_path}/all.supp", program)
