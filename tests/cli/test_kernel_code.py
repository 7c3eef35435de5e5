"""The kernel's code and lines, from a vmlinux or /proc/kcore; and who may then read the profile."""

import os
import platform
import re
import struct
import subprocess
from pathlib import Path

import pytest
from perf_data import KERNEL, costs, padded, perf_file, record, sample, stamp, words
from sampling import BUSY, can_sample, require_paranoia, sampled  # noqa: F401

BUILD_ID = bytes(range(20))
LOADED_AT = 0xFFFFFFFF9A000000
VMLINUX = """void _text(void) {}
long clear_pages(long count) {
    return count ^ 0x7ff0; // the hot line
}
"""
# Opens $KCORE in place of /proc/kcore.
REDIRECT = """#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
int open(const char *path, int flags, ...) {
    return openat(AT_FDCWD, strcmp(path, "/proc/kcore") ? path : getenv("KCORE"), flags, 0600);
}
"""


def kernel_recording(path, build_id, text_address, *addresses):
    has_build_id = 1 << 14
    place = struct.pack("<ii", -1, 0) + words(text_address, 1 << 26, text_address) + struct.pack("<I20s", len(build_id), build_id)
    mapping = record(10, place + words(0) + padded("[kernel.kallsyms]_text") + stamp(0, 0), KERNEL | has_build_id)
    path.write_bytes(perf_file(mapping, *(sample(7, address, 1) for address in addresses)))
    return path


def symbols_of(text):
    return {fields[2]: int(fields[0], 16) for fields in map(str.split, text.splitlines()) if len(fields) == 3}


@pytest.fixture
def vmlinux(compile_program):
    flags = ["-nostdlib", "-static", "-Wl,-e,_text", f"-Wl,--build-id=0x{BUILD_ID.hex()}"]
    path = compile_program("vmlinux.c", *flags, text=VMLINUX)
    symbols = symbols_of(subprocess.run(["nm", path], capture_output=True, text=True).stdout)
    return path, LOADED_AT + symbols["clear_pages"] - symbols["_text"]


def test_a_vmlinux_gives_names_lines_and_code(misscope, vmlinux, tmp_path):
    path, hot = vmlinux
    recording = kernel_recording(tmp_path / "perf.data", BUILD_ID, LOADED_AT, hot)
    for options in (dict(env=os.environ | {"MISSCOPE_DEBUG_PATH": str(path.parent)}), dict(cwd=path.parent)):
        listing = misscope("annotate", "--stdio", "-i", recording, "clear_pages", **options).stdout
        assert "the hot line" in listing and re.search(r"(xor|eor) .*0x7ff0", listing), listing


def test_the_vmlinux_of_another_build_is_not_used(misscope, vmlinux, tmp_path):
    path, hot = vmlinux
    recording = kernel_recording(tmp_path / "perf.data", BUILD_ID[::-1], LOADED_AT, hot)
    report = misscope("report", "--stdio", "-i", recording, cwd=path.parent).stdout
    assert "clear_pages" not in report and "another kernel is running here" in report


@pytest.fixture(scope="module")
def running_kernel():
    """Its build id, and its symbols."""
    symbols = symbols_of(Path("/proc/kallsyms").read_text())
    note = re.search(rb"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0(.{20})", Path("/sys/kernel/notes").read_bytes(), re.S)
    if not note or not symbols.get("_text") or platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 kernel that shows its addresses and its build id")
    return note[1], symbols


def core_file(path, address, code):
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHIQQQIHHHHHH", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    path.write_bytes(header + struct.pack("<II6Q", 1, 7, 120, address, 0, len(code), len(code), 1) + code)
    return str(path)


@pytest.mark.parametrize("moved_by", [0, 0x200000], ids=["this boot", "an earlier boot"])
def test_code_from_a_synthetic_kcore(misscope, compile_program, running_kernel, tmp_path, moved_by):
    build_id, symbols = running_kernel
    recording = kernel_recording(tmp_path / "perf.data", build_id, symbols["_text"] + moved_by, symbols["schedule"] + moved_by)
    environment = os.environ | {"LD_PRELOAD": str(compile_program("redirect.c", "-shared", "-fPIC", text=REDIRECT))}
    move_to_eax, nop = b"\xb8\x78\x56\x34\x12", b"\x90"
    environment["KCORE"] = core_file(tmp_path / "kcore", symbols["schedule"] - 9, bytes(9) + move_to_eax + nop * 65536)
    assert re.search(r"100\.00.* mov .*0x12345678", misscope("annotate", "--stdio", "-i", recording, env=environment).stdout)


def test_code_from_this_machines_kcore(misscope, sampled, compile_program):
    if not os.access("/proc/kcore", os.R_OK) or subprocess.run(["head", "-c4", "/proc/kcore"], capture_output=True).stdout != b"\x7fELF":
        pytest.skip("/proc/kcore cannot be read")
    path, _ = sampled("-e", "cpu-clock:k", compile_program(BUSY), 100, "kernel")
    assert re.search(r"\b(mov|ldr|stp)", misscope("annotate", "--stdio", "--full", "-i", path).stdout)


def test_what_holds_the_kernels_addresses_is_the_owners_alone(misscope, sampled, compile_program, tmp_path):
    require_paranoia(1)
    busy, page = compile_program(BUSY), tmp_path / "page.html"
    path, _ = sampled("-e", "cpu-clock:u", busy, 20, "kernel", umask=0o022)
    assert path.stat().st_mode & 0o777 == 0o644
    path.chmod(0o664)  # as another user's umask would have left it
    path, _ = sampled("-e", "cpu-clock", busy, 50, "kernel", umask=0o022)
    assert "[kernel.kallsyms]" in costs(misscope, path, "dso") and path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    misscope("report", "-i", path, "--html", page, umask=0o022)
    assert page.stat().st_mode & 0o777 == 0o600


def test_a_profile_is_as_private_as_the_programs_in_it(sampled, compile_program, tmp_path):
    program = tmp_path / "secret"
    program.write_bytes(compile_program(BUSY).read_bytes())
    program.chmod(0o700)
    path, _ = sampled("-e", "cpu-clock:u", program, 20, umask=0o022)
    assert path.stat().st_mode & 0o777 == 0o600
