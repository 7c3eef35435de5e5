"""`heap` on other allocators than glibc's, known and unknown, and under seccomp."""

import signal
import subprocess
from pathlib import Path

import pytest
from memcheck import PROGRAMS, case, errors, heap, leaks, marked_errors  # noqa: F401

pytestmark = pytest.mark.simulator

# A header that shows whether it is installed, and how to build with it.
KNOWN = {
    "glibc": ("malloc.h", ""),
    "jemalloc": ("jemalloc/jemalloc.h", "-DJEMALLOC -ljemalloc"),
    "mimalloc": ("mimalloc.h", "-DMIMALLOC -lmimalloc"),
    "tcmalloc": ("gperftools/tcmalloc.h", "-DTCMALLOC -ltcmalloc_minimal"),
    "tbb": ("tbb/scalable_allocator.h", "-DTBB -ltbbmalloc_proxy -ltbbmalloc"),
    "static-glibc": ("malloc.h", "-static"),
    "static-jemalloc": ("jemalloc/jemalloc.h", "-DJEMALLOC -static -ljemalloc"),
    "static-tcmalloc": ("gperftools/tcmalloc.h", "-DTCMALLOC -static -ltcmalloc_minimal"),
    "linked-in-jemalloc": ("jemalloc/jemalloc.h", "-DJEMALLOC -l:libjemalloc_pic.a"),
    "linked-in-tcmalloc": ("gperftools/tcmalloc.h", "-DTCMALLOC -l:libtcmalloc_minimal.a"),
}
QUICK = ["glibc", "jemalloc", "mimalloc"]


def some(names):
    return [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.fixture
def with_allocator(case):
    def command(allocator, name):
        header, flags = KNOWN[allocator]
        if not Path("/usr/include", header).exists():
            pytest.skip(f"{header} is not installed")
        return case(f"allocators.cc:{name}", "-fno-builtin", "-Wl,--no-as-needed", *flags.split())

    return command


def check_correct(heap, command, complete, **options):
    native = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    result = heap(*command, **options)
    assert (result.returncode, result.stdout, result.json["errors"]) == (0, native.stdout, []), result.stderr
    assert (result.json["leak_sites"], result.json["complete"]) == ([], complete), result.stderr
    return result


@pytest.mark.parametrize("allocator", some(KNOWN))
def test_a_known_allocator_is_replaced_whole(heap, with_allocator, allocator):
    check_correct(heap, with_allocator(allocator, "standard"), complete=True)
    check_correct(heap, with_allocator(allocator, "extensions"), complete=True)
    result = heap(*with_allocator(allocator, "faulty"))
    assert errors(result, "allocators.cc") == marked_errors("allocators.cc:faulty")
    assert leaks(result)["definite"] == (77, 1)


@pytest.mark.parametrize("allocator", some(["jemalloc", "mimalloc", "tbb", "static-jemalloc"]))
def test_its_own_heaps_work_and_are_not_called_checked(heap, with_allocator, allocator):
    result = check_correct(heap, with_allocator(allocator, "own_heaps"), complete=False)
    assert "own heaps or arenas" in result.stderr


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libmimalloc.so.2", "libtcmalloc_minimal.so.4", "libtbbmalloc_proxy.so.2"])
def test_a_preloaded_allocator(heap, with_allocator, library):
    path = Path("/usr/lib/x86_64-linux-gnu", library)
    if not path.exists():
        pytest.skip(f"{library} is not installed")
    preload = ["env", f"LD_PRELOAD={path}"]
    check_correct(heap, [*preload, *with_allocator("glibc", "standard")], complete=True)
    result = heap(*preload, *with_allocator("glibc", "faulty"))
    assert errors(result, "allocators.cc") == marked_errors("allocators.cc:faulty")


@pytest.mark.needs("musl-gcc")
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_musl(heap, tmp_path, flags):
    program = tmp_path / "users"
    subprocess.run(["musl-gcc", "-g", "-w", "-fno-builtin", *flags, PROGRAMS / "unknown_users.c", "-o", program], check=True)
    check_correct(heap, [program, "standard"], complete=True)
    assert errors(heap(program, "faulty"), "unknown_users.c") == marked_errors("unknown_users.c:faulty")


@pytest.fixture
def with_unknown(case, compile_program):
    def command(place, name, *flags):
        source = PROGRAMS / "unknown_allocator.c"
        if place == "library":
            library = compile_program(source, "-fno-builtin", "-shared", "-fPIC", *flags)
            return case(f"unknown_users.c:{name}", "-Wl,--no-as-needed", str(library))
        return case(f"unknown_users.c:{name}", str(source), *flags, *place.split()[1:])

    return command


PLACES = ["library", "program", "program -static", "program -flto", "program -s"]


@pytest.mark.parametrize("place", PLACES)
def test_an_unknown_allocator_keeps_its_extensions(heap, with_unknown, place):
    result = check_correct(heap, with_unknown(place, "extensions", "-DEXTENDED"), complete=False)
    assert ("never called malloc" if "-flto" in place else "counted but not checked") in result.stderr


@pytest.mark.parametrize("place, flags", [("library", ["-DEXTENDED"]), ("program", [])])
def test_an_unknown_allocator_is_checked_while_it_has_no_other_use(heap, with_unknown, place, flags):
    result = check_correct(heap, with_unknown(place, "standard", *flags), complete=False)
    assert "bounds of its blocks were not checked" in result.stderr
    assert leaks(result) == dict(reachable=(10, 1))
    result = heap(*with_unknown(place, "faulty", *flags))
    assert errors(result, "unknown_users.c") == marked_errors("unknown_users.c:faulty")
    assert leaks(result) == dict(definite=(77, 1))


@pytest.mark.parametrize("place", ["library", "program"])
def test_a_wrapper_of_malloc_runs_and_its_blocks_are_checked(heap, with_unknown, place):
    flags = ["-DWRAPPER", "-DEXTENDED"]
    check_correct(heap, with_unknown(place, "standard", *flags), complete=True)
    check_correct(heap, with_unknown(place, "extensions", *flags), complete=True)
    result = heap(*with_unknown(place, "faulty", *flags))
    assert {kind for _, kind in errors(result, "unknown_users.c")} == {"use-after-free", "double-free"}
    assert leaks(result) == dict(definite=(16 + 77, 1))


@pytest.mark.parametrize(
    "name, status, complete",
    [("strict", 0, True), ("only_exit", 0, True), ("running_thread", 0, None), ("terminated", 128 + signal.SIGTERM, False)],
)
def test_a_seccomp_filter_kills_nothing_and_hides_no_error(heap, case, name, status, complete):
    command = case(f"sandboxes.c:{name}")
    assert subprocess.run(command).returncode in (status, 128 - status)
    result = heap(*command)
    assert [each["kind"] for each in result.json["errors"]] == ["out-of-bounds"]
    # A thread that runs cannot be stopped for the search, but it may happen to be between two blocks.
    assert result.json["exit_status"] == status and complete in (None, result.json["complete"])
    assert leaks(result)["definite"] == (40, 1) if result.json["complete"] else result.json["leaks"] is None
    assert heap(*command, options=["--leaks-only"]).json["exit_status"] == status
