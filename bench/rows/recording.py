"""`record -g` and `report`."""

import subprocess

from measure import (
    NATIVE, Bench, Row, Tool, faster_than, on_both_suites, print_row, print_verdict, slower_than, valgrind,
)  # fmt: skip
from rows.counting import full_stat
from suite import WORKLOADS, Workload, main_suite

PROFILE = "bench.prof"


def record(bench: Bench) -> Tool:
    return bench.misscope("record", "-g", "--cpu-model", "generic", "-o", PROFILE)


def profile_mib(bench: Bench) -> float:
    return (bench.folder / PROFILE).stat().st_size / 2**20


def against_callgrind(bench: Bench, workloads: list[Workload]) -> None:
    faster_than(bench, workloads, record(bench), valgrind("callgrind"), 10, 5)


def cold_code(bench: Bench) -> None:
    """Nearly all of a compiler's and a linker's code runs only a few times on so small an input."""
    (bench.folder / "one.rs").write_text('fn main() { println!("hello"); }\n')
    # The rustc on PATH may be rustup's, which first has to find the real one.
    root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    rustc = Workload("rustc", (f"{root}/bin/rustc", "one.rs"))
    faster_than(bench, [rustc], record(bench), valgrind("callgrind"), 3)
    print_verdict("the profile", profile_mib(bench), " MiB", 40, False)


def scaling(bench: Bench) -> None:
    source = WORKLOADS.parent / "much_code.c"
    subprocess.run(["gcc", "-O1", source, "-o", bench.folder / "much_code"], check=True)
    print_row("seconds", "count", "a tenth", "all", "ratio")
    ratios = []
    for shape, count in {"packed": 1000000, "rewritten": 1000000, "pages": 60000, "mappings": 60000}.items():
        runs = [Workload(shape, ("./much_code", shape, str(each))) for each in (count // 10, count)]
        tenth, whole = (bench.seconds(record(bench), run) for run in runs)
        ratios.append(whole / tenth)
        print_row(shape, str(count), f"{tenth:.3f}", f"{whole:.3f}", f"{ratios[-1]:.2f}x")
    print_verdict("the steepest", max(ratios), "x", 10, False)


def against_stat(bench: Bench) -> None:
    slower_than(bench, bench.chosen(main_suite(bench.folder)), record(bench), full_stat(bench), 2)


def with_objects(bench: Bench) -> None:
    objects = bench.misscope("record", "--objects", "--cpu-model", "generic", "-o", PROFILE)
    plain = bench.misscope("record", "--cpu-model", "generic", "-o", PROFILE)
    slower_than(bench, bench.chosen(main_suite(bench.folder)), Tool("--objects", objects.words), plain, 2)


def large_profile(bench: Bench) -> None:
    compiler = next(each for each in main_suite(bench.folder) if each.name == "cc1plus")
    print_verdict("record's memory", bench.peak_mib(record(bench), compiler), " MiB", 1024, False)
    report = Workload("report", (str(bench.misscope_path), "report", "-i", PROFILE, "--stdio"), 3)
    title = f"report on {profile_mib(bench):.0f} MiB"
    print_verdict(title, bench.seconds(NATIVE, report), " s", 1, False)


def longer_run(bench: Bench) -> None:
    source = WORKLOADS.parent.parent / "examples" / "branches.c"
    subprocess.run(["gcc", "-O1", "-g", source, "-o", bench.folder / "branches"], check=True)
    print_row("MiB", "memory", "profile")
    for passes in ("20", "200"):
        peak = bench.peak_mib(record(bench), Workload(passes, ("./branches", "random", passes)))
        print_row(f"{passes} passes", f"{peak:.1f}", f"{profile_mib(bench):.2f}")


ROWS = [
    *on_both_suites("record", "record -g against Callgrind", against_callgrind),
    Row("cold-code", "record -g of rustc on a one-line program, against Callgrind", cold_code),
    Row("scaling", "record -g on ten times the generated code or mappings", scaling),
    Row("record-cost", "record -g against stat", against_stat),
    Row("objects", "record --objects against record", with_objects),
    Row("large-profile", "record -g and report on cc1plus", large_profile),
    Row("longer-run", "record -g on a run ten times longer through the same code", longer_run),
]
