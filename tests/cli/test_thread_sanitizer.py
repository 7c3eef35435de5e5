"""The engine's threads have no data race, and take their locks in one order, as far as ThreadSanitizer
can tell. `make test-slow` builds these programs (cmake/thread_sanitizer.cmake).

Nothing is suppressed. The program writes the shared memory from another process, which ThreadSanitizer
does not see, so that gives no reports.
"""

import os
import subprocess

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.simulator, pytest.mark.needs("setarch")]

TIMEOUT_S = 300
# GLib's own allocator hands memory from thread to thread unseen.
ENVIRONMENT = {"G_SLICE": "always-malloc", "TSAN_OPTIONS": ""}
# ThreadSanitizer cannot start where the kernel randomises addresses with more bits than it expects.
FIXED_ADDRESSES = ["setarch", "-R"]


@pytest.fixture
def sanitized(misscope_path, tmp_path):
    if subprocess.run([*FIXED_ADDRESSES, "true"], capture_output=True).returncode:
        pytest.skip("a fixed address layout is not allowed here")

    def run(name, *arguments, disable=""):
        program = misscope_path.parent / f"{name}-tsan"
        if not program.exists():
            pytest.skip("the target tsan-programs is not built")
        environment = os.environ | ENVIRONMENT | {"MISSCOPE_DISABLE": disable}
        setting = dict(cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, timeout=TIMEOUT_S)
        return subprocess.run([*FIXED_ADDRESSES, program, *arguments], capture_output=True, text=True, **setting)

    return run


def check_no_race(result, status=0):
    assert "ThreadSanitizer" not in result.stderr and result.returncode == status, result.stderr


def test_a_planted_race_is_found(sanitized):
    check_no_race(sanitized("planted_race", "same"))
    assert "ThreadSanitizer: data race" in sanitized("planted_race", "different").stderr


def test_scheduler(sanitized):
    check_no_race(sanitized("test_scheduler"))


@pytest.mark.parametrize(
    "command, disable",
    [
        ("stat --per-thread", ""),
        # Compiled code and the vector loops are not instrumented. This takes their plain forms.
        ("stat", "compiled-blocks,vectors"),
        ("record -g", ""),
        ("explain", ""),
        ("heap", ""),
    ],
)
def test_threads_and_processes(sanitized, compile_program, command, disable):
    # Reading the C library's debug information would take most of the time.
    linking = "-pie" if command == "heap" else "-static"
    result = sanitized("misscope", *command.split(), "--", compile_program("tests/tsan/crowd.c", linking), disable=disable)
    check_no_race(result, status=1 if command == "heap" else 0)  # the program leaks
    assert result.stdout.startswith("done\n")
