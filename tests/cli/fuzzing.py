"""Builds a libFuzzer target of tests/fuzz/ with the readers and views, and runs it for FUZZ_SECONDS."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

SECONDS = os.environ.get("FUZZ_SECONDS", "15")
SOURCES = ["src/base/*.c", "src/profile/*.c", "src/symbols/**/*.c", "src/samples/*.c"]
SOURCES += ["src/format/**/*.c", "src/analysis/**/*.c"]
SOURCES += ["src/view/json/profile.c", "tests/unit/support/every_view.c"]
SOURCES += [f"src/view/common/{name}*.c" for name in ("palette", "jump", "profile")]
SOURCES += [f"src/view/text/{name}*.c" for name in ("grid", "profile", "rows")]
PACKAGES = ["glib-2.0", "jansson", "sqlite3", "libdw", "libelf", "zlib", "libzstd", "liblzma", "capstone"]


def run(*words):
    result = subprocess.run(words, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-6000:]
    return result


@functools.cache
def common_objects(root, parent):
    folder = Path(tempfile.mkdtemp(dir=parent))
    sources = [path for pattern in SOURCES for path in root.glob(pattern)]
    for number, source in enumerate(sources):  # names repeat between folders
        run(*compiler(root), "-c", source, "-o", folder / f"{number}.o")
    run("ar", "rcs", folder / "common.a", *sorted(folder.iterdir()))
    # Whatever else they call comes from the ordinary build, without coverage.
    build = Path(os.environ.get("MISSCOPE", root / "build" / "misscope")).parent
    return [folder / "common.a", build / "libmisscope_core.a"]


@functools.cache
def compiler(root):
    flags = ["-O1", "-gline-tables-only", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-D_GNU_SOURCE", '-DMISSCOPE_VERSION="0"', f"-I{root}/src"]
    return ["clang", *flags, *run("pkg-config", "--cflags", *PACKAGES).stdout.split()]


def fuzz(root, folder, target, seeds, more_sources=(), more_libraries=()):
    inputs = [path for pattern in more_sources for path in root.glob(pattern)] + common_objects(root, folder.parent)
    libraries = [*run("pkg-config", "--libs", *PACKAGES).stdout.split(), "-lZydis", "-liberty", "-lcsv", "-lm"]
    fuzzer, corpus = folder / "fuzzer", folder / "corpus"
    run(*compiler(root), root / f"tests/fuzz/{target}.c", *inputs, *libraries, *more_libraries, "-o", fuzzer)
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = ["-seed=1", f"-max_total_time={SECONDS}", "-timeout=20", "-malloc_limit_mb=512", f"-artifact_prefix={folder}/"]
    assert "Done" in run(fuzzer, *options, corpus).stderr
