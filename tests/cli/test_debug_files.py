"""Debug information is read wherever it is kept, and a profile says so where it cannot be.

Each form of it must give every instruction the chain of inlined functions that addr2line finds in a
plain build of the same code."""

import functools
import http.server
import os
import re
import shutil
import threading
from ctypes.util import find_library

import pytest
from fuzzing import fuzz
from recording import Recording, record  # noqa: F401
from sampling import can_sample, sampled  # noqa: F401
from source_lines import expected_chains, output_of, recorded_chains

pytestmark = [pytest.mark.simulator, pytest.mark.needs("gcc", "objcopy", "addr2line")]


class Build:
    def __init__(self, root, folder, *flags, compiler="gcc"):
        folder.mkdir(exist_ok=True)
        self.run = functools.partial(output_of, cwd=folder)
        self.folder, self.program = folder, folder / "parts"
        source = root / "tests/cli/programs/inlined_parts.c"
        for unit, more in ("first", []), ("second", ["-DSECOND"]):
            self.run(compiler, "-O2", "-g", *flags, *more, "-c", source, "-o", f"{unit}.o")
        self.run(compiler, "-Wl,--build-id", "first.o", "second.o", "-o", "parts")
        self.build_id = re.search(r"Build ID: (\w+)", self.run("readelf", "-n", "parts"))[1]

    def remove(self, pattern):
        for path in self.folder.glob(pattern):
            path.unlink()

    def compress(self, name):
        if "zstd" not in self.run("objcopy", "--help"):
            pytest.skip("objcopy cannot write zstd")
        self.run("objcopy", "--compress-debug-sections=zstd", name)
        assert "ZSTD" in self.run("readelf", "-t", name)

    def move_debug_information(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.run("objcopy", "--only-keep-debug", "parts", path)
        self.run("objcopy", "--strip-all", "parts")


@pytest.fixture
def build(root, tmp_path):
    return functools.partial(Build, root, tmp_path / "build")


@pytest.fixture(scope="module")
def plain(root, tmp_path_factory):
    @functools.cache
    def program(compiler="gcc"):
        return Build(root, tmp_path_factory.mktemp("plain"), "-gdwarf-4", compiler=compiler).program

    return program


@pytest.fixture
def profile_of(record):
    return lambda built, **env: record(built.program, options=["-e", "instructions"], env=os.environ | env)


def warnings_of(profile):
    return profile.view("report")["warnings"]


def assert_is_whole(profile, reference):
    chains = recorded_chains(profile, "parts")
    assert chains == expected_chains(reference, chains)
    assert ["mix", "mix_some", "hidden"] in [[name for name, _, _ in chain] for chain in chains.values()]
    assert warnings_of(profile) == []


def test_zstd(build, plain, profile_of):
    built = build()
    built.compress("parts")
    assert_is_whole(profile_of(built), plain())


@pytest.mark.slow
def test_zstd_in_a_sampled_profile(build, plain, sampled, misscope):
    built = build()
    built.compress("parts")
    path, _ = sampled("-e", "cpu-clock", built.program, "long")
    assert_is_whole(Recording(misscope, path, None), plain())


def test_a_damaged_section_is_told_of(build, profile_of):
    built = build()
    built.compress("parts")
    built.program.write_bytes(built.program.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"junk"))  # zstd's magic
    profile = profile_of(built)
    assert re.search(r"parts has no source lines: .*\.debug_\w+ cannot be unpacked", *warnings_of(profile))
    assert "warning" in profile.process.stderr and profile.rows()[0]["symbol"] == "hidden"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "compiler, flags, packer",
    [
        ("gcc", "-gdwarf-4", "dwp"),
        slow("clang", "-gdwarf-5", "llvm-dwp"),  # llvm-dwp 14 never ends on the DWARF 5 of GCC
        slow("clang", "-gdwarf-4 -fsplit-dwarf-inlining", "llvm-dwp"),
    ],
)
def test_packages(build, plain, profile_of, compiler, flags, packer):
    for program in compiler, packer:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    built = build("-gsplit-dwarf", *flags.split(), compiler=compiler)
    built.run(packer, "first.dwo", "second.dwo", "-o", "parts.dwp")
    built.remove("*.dwo")
    assert_is_whole(profile_of(built), plain(compiler))


@pytest.mark.slow
def test_dwo_files_that_were_compressed_and_moved_and_then_lost(build, plain, profile_of, tmp_path):
    built = build("-gsplit-dwarf", f"-fdebug-prefix-map={tmp_path}=/absent")
    built.compress("second.dwo")
    assert_is_whole(profile_of(built), plain())
    built.remove("second.dwo")
    assert re.search("lacks inlined functions: .* neither /absent/build/second.dwo nor", *warnings_of(profile_of(built)))


@pytest.mark.slow
@pytest.mark.needs("dwz")
@pytest.mark.parametrize("form", [[], ["--dwarf-5"]])
def test_dwz_supplements(build, plain, profile_of, tmp_path, form):
    built, root = build(), tmp_path / "debug"
    shutil.copy(built.program, built.folder / "twin")
    (root / ".dwz").mkdir(parents=True)
    built.run("dwz", *form, "-m", root / ".dwz/common", "-M", "/usr/lib/debug/.dwz/common", "parts", "twin")
    built.move_debug_information(root / ".build-id" / built.build_id[:2] / f"{built.build_id[2:]}.debug")
    assert_is_whole(profile_of(built, MISSCOPE_DEBUG_PATH=str(root)), plain())
    (root / ".dwz/common").unlink()
    assert "/usr/lib/debug/.dwz/common, which is absent" in warnings_of(profile_of(built, MISSCOPE_DEBUG_PATH=str(root)))[0]


@pytest.mark.slow
def test_a_debug_file_beside_the_program_and_a_stale_one(build, plain, profile_of):
    built = build()
    built.move_debug_information(built.folder / "parts.debug")
    assert_is_whole(profile_of(built), plain())
    shutil.copy(plain(), built.folder / "parts.debug")
    assert warnings_of(profile_of(built))[0].endswith("parts.debug is of another build")


@pytest.mark.slow
def test_functions_that_only_dwarf_names(build, plain, profile_of):
    built = build()
    built.run("gcc", "-Wl,--build-id", "-Wl,--discard-all", "first.o", "second.o", "-o", "parts")
    assert " hidden" not in built.run("nm", "parts")
    assert_is_whole(profile_of(built), plain())


@pytest.mark.needs("xz")
def test_mini_debug_info(build, profile_of):
    built = build()
    built.move_debug_information(built.folder / "mini")
    built.run("objcopy", "--strip-all", "--keep-symbol=hidden", "mini")
    built.run("xz", "-0", "mini")
    built.run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "parts")
    assert profile_of(built).rows()[0]["symbol"] == "hidden"


@pytest.fixture
def server(tmp_path):
    """Serves `folder` on loopback, and lists what was `asked` for. `env` points debuginfod's client at it."""
    if not find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            served.asked.append(self.path)

    folder = tmp_path / "served"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as served:
        served.folder, served.asked = folder, []
        served.env = dict(DEBUGINFOD_URLS=f"http://127.0.0.1:{served.server_port}", no_proxy="127.0.0.1")
        served.env |= dict(DEBUGINFOD_CACHE_PATH=str(tmp_path / "cache"))
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        yield served
        served.shutdown()


def test_debuginfod(build, plain, profile_of, server):
    built = build()
    built.move_debug_information(server.folder / "buildid" / built.build_id / "debuginfo")
    unset = {name: value for name, value in server.env.items() if name != "DEBUGINFOD_URLS"}
    assert profile_of(built, **unset).rows()[0]["symbol"].startswith("parts+0x") and not server.asked
    assert_is_whole(profile_of(built, **server.env), plain())
    assert f"/buildid/{built.build_id}/debuginfo" in server.asked


@pytest.mark.slow
def test_a_server_that_sends_another_file(build, plain, profile_of, server):
    built = build()
    served = server.folder / "buildid" / built.build_id / "debuginfo"
    built.move_debug_information(served)
    shutil.copy(plain(), served)
    profile = profile_of(built, **server.env)
    assert profile.rows()[0]["symbol"].startswith("parts+0x") and "of another build" in warnings_of(profile)[0]


def test_start_up_code_lends_its_name_to_nothing(record, compile_program):
    text = r"""__asm__(".text; .Lnameless: .fill 300, 1, 0x90; 1: dec %edi; jnz 1b; ret");
               int main(void) { __asm__ volatile("mov $500000, %%edi; call .Lnameless" ::: "rdi", "memory"); }"""
    program = compile_program("nameless.c", "-mno-red-zone", text=text)
    assert record(program, options=["-e", "instructions"]).rows()[0]["symbol"].startswith("nameless+0x")


@pytest.mark.slow
@pytest.mark.needs("clang", "dwp")
def test_fuzz_packages(root, build, tmp_path):
    built = build("-gsplit-dwarf", "-gdwarf-4")
    built.run("dwp", "first.dwo", "second.dwo", "-o", "parts.dwp")
    built.run("objcopy", "--dump-section", ".debug_cu_index=index", "parts.dwp", "/dev/null")
    fuzz(root, tmp_path, "split_dwarf", [(built.folder / "index").read_bytes(), bytes([1, 0, 4, 1, 9, 3, 1, 5, 0])])
