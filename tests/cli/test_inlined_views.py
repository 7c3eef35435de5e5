"""The views charge a library's inlined code to the user's line, and make frames of inlined functions."""

import subprocess

import pytest
from recording import Recording, record  # noqa: F401
from tmux_terminal import terminal  # noqa: F401

pytestmark = pytest.mark.simulator

# The folder's name makes this a system header. Each "nop" is one instruction of a known function.
LIBRARY = """\
#define INLINE inline __attribute__((always_inline))
namespace lib {
template <int N> INLINE void step() { asm volatile(".rept %c0\\n nop\\n .endr" ::"i"(N)); }
template <class T> struct Box {
    INLINE void fill(T) { step<70>(); }
    template <class F> INLINE void each(F f) { f(); }
};
}
"""
PROGRAM = """\
#include "include/c++/lib.h"
__attribute__((noinline)) void leaf(int) { asm volatile("nop"); }
__attribute__((noinline)) void leaf(long) { asm volatile("nop; nop"); }
INLINE void helper() { lib::step<20>(); leaf(1); }
__attribute__((noinline)) void work(lib::Box<long> *box) {
    box->fill(1);
    helper();
    box->fill(2);
    leaf(1L);
    asm volatile("");
}
int main() {
    lib::Box<long> box;
    for (int i = 0; i < 1000; i++) work(&box);
    box.each([]() __attribute__((always_inline)) { lib::step<3>(); });
    box.each([]() __attribute__((always_inline)) { lib::step<5>(); });
}
"""
ROUNDS = 1000
INSTRUCTIONS = ("-e", "instructions")


@pytest.fixture(scope="module")
def run(misscope, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inlined")
    (folder / "include/c++").mkdir(parents=True)
    (folder / "include/c++/lib.h").write_text(LIBRARY)
    (folder / "app.cc").write_text(PROGRAM)
    subprocess.run(["g++", "-O1", "-g", "-static", "app.cc", "-o", "app"], cwd=folder, check=True)
    process = misscope("record", "-g", "--cpu-model", "generic", "./app", cwd=folder)
    assert process.returncode == 0, process.stderr
    return Recording(misscope, folder / "misscope.prof", process)


def text(run, command, *options):
    result = run.misscope(command, "-i", run.path, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def child(nodes, prefix):
    (node,) = (node for node in nodes if node["symbol"].startswith(prefix))
    return node


def test_views_open_on_cycles_but_exports_do_not(run, misscope):
    assert run.view("report")["event"] == run.view("annotate")["event"] == "cycles"
    assert '"event": "cycles"' in misscope("diff", "--json", run.path, run.path).stdout
    stacks = text(run, "export", "-f", "folded").splitlines()
    assert sum(int(stack.split()[-1]) for stack in stacks) == run.view("report", *INSTRUCTIONS)["total"]


def test_lines_are_the_users_unless_the_innermost_are_asked_for(run):
    def lines(keys):
        rows = run.rows("--sort", keys, *INSTRUCTIONS)
        assert sum(row["self"] for row in rows) == run.view("report", *INSTRUCTIONS)["total"]
        return [(row["file"].split("/")[-1], row["line"], row["self"]) for row in rows if row["file"]]

    assert {("app.cc", 6, 70 * ROUNDS), ("app.cc", 8, 70 * ROUNDS)} <= set(lines("line"))
    assert not [line for line in lines("line") if line[0] == "lib.h"]
    assert {("lib.h", 3, 140 * ROUNDS), ("lib.h", 3, 20 * ROUNDS)} <= set(lines("inlined,line"))


def test_a_listing_has_the_users_lines_with_their_inlined_calls(run):
    (work,) = run.view("annotate", "work", *INSTRUCTIONS)["functions"]
    assert {line["file"].split("/")[-1] for line in work["lines"]} == {"app.cc"}
    assert sum(line["self"] for line in work["lines"]) == work["self"]
    calls = {line["line"]: line["inlined_calls"] for line in work["lines"] if "inlined_calls" in line}
    fill = [{"symbol": "lib::Box<long>::fill(long)", "self": 70 * ROUNDS}]
    assert calls == {4: [{"symbol": "void lib::step<20>()", "self": 20 * ROUNDS}], 6: fill, 8: fill}


def test_an_inlined_function_is_annotated_and_reported_by_its_short_name(run):
    (fill,) = run.view("annotate", "lib::Box::fill", *INSTRUCTIONS)["functions"]
    assert (fill["self"], fill["inlined_into"]) == (140 * ROUNDS, ["work(lib::Box<long>*)"])
    assert [row["text"] for row in fill["instructions"]] == ["nop"] * 140
    (helper,) = run.rows("-S", "helper", "--callers", *INSTRUCTIONS)
    assert helper["children"] - helper["self"] == 2 * ROUNDS  # leaf(int) is a nop and a return
    assert child(helper["callers"], "work")["cost"] == helper["children"]


def test_inlined_functions_are_frames_and_calls_stay_true(run):
    (work,) = run.rows("-S", "work", "--callees", *INSTRUCTIONS)
    fill, helper = child(work["callees"], "lib::Box"), child(work["callees"], "helper")
    assert (fill["cost"], fill["calls"], fill["inlined"], fill["estimated"]) == (140 * ROUNDS, None, True, False)
    assert child(helper["callees"], "leaf(int)")["calls"] == child(work["callees"], "leaf")["calls"] == ROUNDS
    (plain,) = run.rows("-S", "work", "--callees", "--no-inline", *INSTRUCTIONS)
    assert {node["symbol"] for node in plain["callees"]} == {"leaf(int)", "leaf(long)"}
    stack = f"main;work(lib::Box<long>*);lib::Box<long>::fill(long);void lib::step<70>() {140 * ROUNDS}\n"
    assert stack in text(run, "export", "-f", "folded")


def test_inlined_lambdas_are_told_apart(run):
    costs = {row["symbol"][: len("main::{lambda:15:")]: row["self"] for row in run.rows("-S", "main::{lambda*", *INSTRUCTIONS)}
    assert costs == {"main::{lambda:15:": 3, "main::{lambda:16:": 5}


def test_text_has_short_names_that_tell_overloads_apart(run, misscope):
    report = text(run, "report")
    assert "[.] work\n" in report and "[.] leaf(int)\n" in report and "[.] leaf(long)\n" in report
    assert "[.] work(lib::Box<long>*)\n" in text(run, "report", "--full-names")
    assert [row["self"] for row in run.rows("-S", "lib::step<20>", *INSTRUCTIONS)] == [20 * ROUNDS]


@pytest.mark.slow
def test_the_browser_steps_into_one_call_and_finds_inlined_functions(run, terminal, misscope_path):  # noqa: F811
    terminal.start(misscope_path, "report", "-i", run.path, *INSTRUCTIONS)
    terminal.expect("[.] work")
    terminal.press("f")
    terminal.expect("[.] work(lib::Box<long>*)")
    terminal.press("f", "a", "s", "H")
    terminal.expect("lib::Box::fill (inlined)")
    terminal.press("a")
    terminal.expect("at app.cc:6", "70,000 instructions", "lib.h:5")
    terminal.press("q", "q", "/", *"fill", "Enter")
    terminal.expect("Only inlined functions match", "140,000")


@pytest.mark.slow
def test_code_without_a_line_does_not_take_that_of_a_header(record, compile_program):  # noqa: F811
    """The assembler's directives do what GCC does to a switch's test of its range."""
    program = """
        int main(void) {
            asm("jmp 1f");
            asm(".file 2 \\"/usr/include/far.h\\"\\n .loc 2 77\\n ret\\n 1: .rept 50; inc %eax; .endr");
            return 0;
        }"""
    profile = record(compile_program("stray.c", "-O0", text=program), options=INSTRUCTIONS)
    hottest = profile.rows("-S", "main", "--sort", "line")[0]
    assert (hottest["file"].endswith("/stray.c"), hottest["line"], hottest["self"]) == (True, 3, 1 + 50)
