"""A second architecture needs only its own folders: the rest of the recorder compiles for arm64."""

import subprocess

import pytest
from harness import HERE, ROOT

COMPILER = "aarch64-linux-gnu-gcc"


@pytest.mark.slow
@pytest.mark.needs(COMPILER)
def test_generic_files_compile_for_arm64(tmp_path):
    sources = [path for path in (ROOT / "src/recorder").rglob("*.c") if "x86_64" not in path.parts]
    assert {path.parent.name for path in sources} >= {"recorder", "core", "linux", "heap"}
    flags = ["-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
    machine = f'-DRECORDER_MACHINE_HEADER="{HERE}/other_architecture/machine.h"'
    command = [COMPILER, "-c", "-H", *flags, machine, f"-I{ROOT}/src", *sources]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    lines = result.stderr.splitlines()
    assert result.returncode == 0, "\n".join(line for line in lines if "error" in line)
    included = [line for line in lines if line.startswith(".") and str(ROOT) in line]
    assert included and not [line for line in included if "/x86_64/" in line]
