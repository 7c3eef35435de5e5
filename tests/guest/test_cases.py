"""Each program of cases/ checks one hazard for itself: natively, then under each mode."""

import re

import pytest
from harness import HERE, MODES

# The kernel aborts a restartable sequence by its address, so it would never abort the translated copy.
# The only right answer is to refuse rseq, as an old kernel would. This case must see that, and say so.
TRANSLATED_OUTPUTS = {"rseq_aborts_on_signal": b"SKIP rseq\nok\n"}


def builds():
    for source in sorted((HERE / "cases").glob("*.c")):
        variants = re.findall(r"^// flags: (.*)", source.read_text(), re.M) or [""]
        for flags in variants:
            suffix = flags.replace(" ", "") if len(variants) > 1 else ""
            yield pytest.param((source, flags.split()), id=source.stem + suffix)


@pytest.fixture(params=builds())
def case(request, compile_program):
    source, flags = request.param
    return compile_program(source, *flags, "-ldl", "-lm")


@pytest.fixture(scope="module")
def native_outputs():
    return {}


@pytest.fixture
def native_output(case, run, native_outputs):
    if case not in native_outputs:
        native_outputs[case] = run.native(case).expect().stdout
    return native_outputs[case]


def skip_if_case_did(output):
    for line in output.decode().splitlines():
        if line.startswith("SKIP"):
            pytest.skip(f"this machine lacks {line[5:]}")


def test_native(native_output):
    assert native_output.splitlines()[-1] == b"ok"
    skip_if_case_did(native_output)


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_translated(case, mode, native_output, run):
    outcome = run.translated(case, mode=mode).expect()
    assert outcome["instructions"] > 1000
    assert outcome.stdout == TRANSLATED_OUTPUTS.get(case.name, native_output)
    skip_if_case_did(native_output)
