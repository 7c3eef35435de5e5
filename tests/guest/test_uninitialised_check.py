"""The check for uninitialised values adds code to most instructions, and must change nothing that they do."""

import re
from pathlib import Path

import pytest
from harness import HERE, cpu_has, require_cpu
from random_code import sequence_source

pytestmark = pytest.mark.slow

CASES = """async_preempt_injects_call atomics_stay_atomic borrowed_registers_work clone_copies_registers
float_state_survives_signals mappings_behave masked_lanes_are_not_touched odd_encodings_work red_zone_and_flags_survive
rep_strings_work seccomp_filters_apply segment_bases_belong_to_program signals_see_whole_instructions
threads_end_every_way vector_state_survives_signal"""


def checked(run, *command, options=()):
    return run.start(run.misscope_path, "heap", "--uninitialised", *options, "--", *command).finish(timeout=300)


@pytest.fixture
def requests():
    if not Path("/usr/include/valgrind/memcheck.h").exists():
        pytest.skip("Valgrind's headers are not installed")


@pytest.mark.parametrize("name", CASES.split())
def test_hazard(run, compile_program, name):
    source = HERE / "cases" / f"{name}.c"
    flags = re.search(r"^// flags: (.*)|\Z", source.read_text(), re.M)[1] or ""
    outcome = checked(run, compile_program(source, *flags.split(), "-ldl", "-lm"))
    assert outcome.stdout.endswith(b"ok\n"), outcome.stderr


@pytest.mark.parametrize("seed", range(6))
def test_random_code_on_undefined_values_under_a_timer(run, compile_program, requests, seed):
    source = sequence_source(seed, length=(40, 300, 1500)[seed % 3], avx2=cpu_has("avx2", "bmi2"))
    flags = "-O1", "-no-pie", "-DUNDEFINED", HERE / "programs/run_sequence.c"
    program = compile_program(f"undefined{seed}.s", *flags, text=source, libc=True)
    outcome = checked(run, program, 40, 1500, options=["--track-origins"] * (seed == 4))
    assert outcome.expect().stdout == run.native(program, 40, 0).expect().stdout


def test_every_opcode_on_undefined_values(run, compile_program, requests):
    require_cpu("avx2")
    program = compile_program(HERE / "programs/every_opcode.c", "-O1", "-D_GNU_SOURCE", "-lZydis")
    # The decoder takes a few encodings for instructions that the processor does not, so a native run differs.
    without = run.native(run.misscope_path, "heap", "--", program).expect().stdout
    assert int(without.split()[0]) > 2000 and checked(run, program).expect().stdout == without


def test_the_kernel_may_put_the_recorder_low(run):
    """So large a stack lowers the kernel's mappings nearly as far as vm.mmap_rnd_bits = 32 can."""
    outcome = checked(run, "sh", "-c", f"ulimit -s {15 << 30} || echo refused; exec echo ran")
    if b"refused" in outcome.stdout:
        pytest.skip("the stack has a hard limit")
    assert outcome.stdout == b"ran\n", outcome.stderr
