"""Callgrind's options for contexts, jumps, system calls and dumps at functions. The counts follow from
the assembly below, and the slow tests hold them equal to those of the real Callgrind."""

import re
from collections import Counter

import pytest
from standing_in import Run, actor, stand_in, stand_in_path  # noqa: F401

pytestmark = pytest.mark.simulator

FUNCTIONS = dict(
    leaf="nop; 1: dec %rdi; jnz 1b; ret",  # 2 * rdi + 2 instructions
    middle="mov $10, %edi; call leaf; mov $110, %eax; syscall; ret",
    hop="mov $3, %edi; jmp leaf",
    again="dec %rsi; jz 1f; call again; 1: ret",
    top="call middle; mov $100, %edi; call leaf; call hop; mov $3, %esi; call again; call middle; ret",
)
SOURCE = "".join(f'__asm__(".text; .type {name}, @function; {name}: {code}; .size {name}, . - {name}");\n' for name, code in FUNCTIONS.items())
MIDDLE, HOP, AGAIN = 5 + 22, 2 + 8, 4 + 4 + 3
TOP = 8 + 2 * MIDDLE + 202 + HOP + AGAIN


@pytest.fixture(params=["ours", pytest.param("callgrind", marks=[pytest.mark.slow, pytest.mark.needs("valgrind")])])
def profile(request, stand_in_path, compile_program, tmp_path):
    """Counts only within top(), under misscope-valgrind or in a slow test under the real Callgrind."""
    program = compile_program("contexts.c", "-O0", text=SOURCE + "void top(void); int main(void) { top(); }")
    tool = stand_in_path if request.param == "ours" else "valgrind"
    usual = "--tool=callgrind --compress-strings=no --compress-pos=no --toggle-collect=top --callgrind-out-file=out"
    return lambda options: Run([tool, *usual.split(), *options.split(), program], tmp_path)


def costs(table, event="Ir"):
    return {name: count for (name, own_event), count in table.items() if own_event == event and count}


def test_callers_and_recursion(profile):
    part = profile("--separate-callers=1").part("out")
    assert costs(part.own) == {
        "top'main": 8, "middle'top": 10, "leaf'middle": 44, "leaf'top": 202, "hop'top": 2, "leaf'hop": 8,
        "again'top": 4, "again'2'top": 7,
    }  # fmt: skip
    assert [part.called[name, "Ir"] for name in ("top'main", "middle'top", "hop'top")] == [TOP, 2 * MIDDLE, HOP]


def test_a_skipped_function_is_a_part_of_its_caller(profile):
    part = profile("--fn-skip=mid* --separate-callers=1").part("out")
    assert (part.totals["Ir"], part.called["leaf'top", "Ir"], part.own["leaf'top", "Ir"]) == (TOP, 246, 246)
    assert not any("middle" in name for name in costs(part.own))


def test_jumps(profile):
    text = profile("--collect-jumps=yes --dump-instr=yes --separate-recs=1").files["out"]
    taken = Counter()
    for function in text.split("\nfn=")[1:]:
        taken[function.split()[0]] += sum(int(count) for count in re.findall(r"^jcnd=(\d+)/", function, re.M))
    assert +taken == {"leaf": 9 + 99 + 2 + 9, "again": 1}


@pytest.mark.parametrize("options", ["--collect-systime=nsec", "--collect-systime=nsec --separate-recs=2"])
def test_system_calls(profile, options):
    part = profile(options).part("out")
    assert list(part.totals) == ["Ir", "sysCount", "sysTime", "sysCpuTime"]
    assert costs(part.own, "sysCount") == {"middle": 2} and part.called["top", "sysCount"] == 2
    assert part.totals["sysTime"] == part.own["middle", "sysTime"] > 0


@pytest.mark.slow
def test_a_child_of_fork_starts_with_its_parents_costs(stand_in):
    run = stand_in("--tool=callgrind", "--compress-strings=no", "--separate-callers=1", "sh", "-c", "(:); :")
    collected = re.findall(r"Collected : (\d+)", run.stderr)
    assert sorted(sum(run.part(name).own.values()) for name in run.files) == sorted(map(int, collected))


def test_dumps_and_zeros_at_functions(profile):
    run = profile("--zero-before=top --zero-before=hop --dump-before=middle --dump-after=again --combine-dumps=yes")
    assert [(part.header["desc"], part.totals["Ir"]) for part in run.parts("out")] == [
        ("Trigger: --dump-before=middle", 1),
        ("Trigger: --dump-after=again", HOP + 2 + AGAIN),
        ("Trigger: --dump-before=middle", 1),
        ("Trigger: Program termination", MIDDLE + 1),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--separate-callers=2 --collect-jumps=yes", "--dump-every-bb=40000"])
def test_threads_and_dumps_lose_no_cost(stand_in, actor, options):
    run = stand_in("--tool=callgrind", "--compress-strings=no", "--cache-sim=yes", *options.split(), actor, "wtdwt")
    own = sum((run.part(name).own for name in run.files), Counter())
    assert sum(count for name, count in costs(own).items() if name.startswith("spin")) == 2 * (200_001 + 40_001)
    collected = re.search(r"Collected : (.*)", run.stderr)[1].split()
    assert [str(sum(costs(own, event).values())) for event in run.part("callgrind.out.P").totals] == collected
