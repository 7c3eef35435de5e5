"""Names and lines in recorded profiles, for each kind of code."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from recording import record  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("objcopy", "nm", "readelf")]

PROGRAM = """#include <stdio.h>
#include <time.h>
static volatile int sink;
static inline __attribute__((always_inline)) void step(int i) { sink = i; }
__attribute__((noinline)) static void spin(void) { for (int i = 0; i < 200000; i++) step(i); }
int main(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    spin();
    for (int i = 0; i < 7; i++) puts("");
    return 0;
}
"""


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def program(compile_program, tmp_path):
    return Path(shutil.copy(compile_program("spin.c", text=PROGRAM), tmp_path))


def assert_knows_lines(profile):
    row = profile.rows("--sort", "line", "-e", "L1-dcache-stores")[0]
    assert (row["symbol"], row["inlined_into"], row["self"]) == ("step", "spin", 200000)
    assert (Path(row["file"]).name, row["line"]) == ("spin.c", 4)


@pytest.mark.parametrize("flag", ["-g", "-gdwarf-4", "-gz", "-gsplit-dwarf", "-flto", "-static"])
def test_lines_and_inlined_functions(record, compile_program, flag):
    assert_knows_lines(record(compile_program("spin.c", flag, text=PROGRAM)))


@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-Wl,-z,now"]])
def test_plt_stubs(record, compile_program, flags):
    profile = record(compile_program("spin.c", *flags, text=PROGRAM), options=["-g"])
    assert profile.paths_to("puts@plt")["main puts@plt"] >= 7
    assert profile.paths_to("puts") == {"main puts": 7}


def test_vdso(record, program):
    assert any("clock_gettime" in row["symbol"] for row in record(program).rows("-d", "[vdso]"))


def test_stripped_functions_are_named_by_offset(record, program):
    address = int(re.search(r"(\w+) t spin", output_of("nm", program))[1], 16)
    output_of("objcopy", "--strip-all", program)
    assert record(program).rows()[0]["symbol"] == f"spin+{address:#x}"


def test_debug_file_by_build_id(record, program, tmp_path):
    build_id = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", program))[1]
    folder = tmp_path / "debug" / ".build-id" / build_id[:2]
    folder.mkdir(parents=True)
    output_of("objcopy", "--only-keep-debug", program, folder / f"{build_id[2:]}.debug")
    output_of("objcopy", "--strip-all", program)
    environment = os.environ | {"MISSCOPE_DEBUG_PATH": str(tmp_path / "debug")}
    assert_knows_lines(record(program, env=environment))


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_debug_link_and_a_stale_one(record, compile_program, tmp_path, flag):
    program, debug = tmp_path / "spin", tmp_path / "spin.debug"
    built = compile_program("spin.c", flag, text=PROGRAM)
    output_of("objcopy", "--only-keep-debug", built, debug)
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", built, program)
    assert_knows_lines(record(program))
    output_of("objcopy", "--only-keep-debug", compile_program("spin.c", "-O0", text=PROGRAM), debug)
    assert record(program).rows()[0]["symbol"].startswith("spin+0x")


def test_a_program_that_is_removed_during_the_run(record, program):
    assert_knows_lines(record("sh", "-c", f"{program}; sleep 0.5; rm {program}"))


def test_cxx_names(record, compile_program):
    text = """namespace ns { template <class T> __attribute__((noinline)) void spin(T limit) {
                  for (volatile T i = 0; i < limit; i = i + 1) {} } }
              int main() { ns::spin(500000L); }"""
    program = compile_program("names.cc", text=text)
    assert record(program).rows()[0]["symbol"] == "void ns::spin<long>(long)"


@pytest.mark.parametrize("when", ["before", "after"])
def test_jit_code(record, compile_program, when):
    text = r"""#include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            char path[64], *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\xff\xcf\x75\xfc\xc3", 5); // 1: dec %edi; jnz 1b; ret
            sprintf(path, "/tmp/perf-%d.map", getpid());
            if (*argv[1] == 'a') ((void (*)(int))code)(500000), usleep(200000);
            FILE *map = fopen(path, "w");
            fprintf(map, "%lx 5 JS:*count down\n", (long)code);
            fclose(map);
            if (*argv[1] == 'b') ((void (*)(int))code)(500000);
            printf("%s", path);
        }"""
    profile = record(compile_program("jit.c", text=text), when, options=["-g"])
    os.unlink(profile.process.stdout)
    row = profile.rows("-e", "instructions")[0]
    assert (row["symbol"], row["dso"]) == ("JS:*count down", "[JIT]")
    assert row["self"] == row["children"] == 1000001
    listing = profile.view("annotate", "JS:*count down")["functions"][0]
    assert [row["text"].split()[0] for row in listing["instructions"]] == ["dec", "jne", "ret"]
