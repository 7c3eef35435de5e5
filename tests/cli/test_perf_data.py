"""perf.data as input: other people's recordings, fresh ones against perf, and synthetic ones."""

import os
import random
import re
import shutil
import struct
import subprocess
from collections import Counter

import perf_data as synthetic
import pytest
from fuzzing import fuzz
from perf_data import END_OF_ROUND, costs, mapping, name, perf_file, pipe_file, sample, share_ending, stacks, view

BUSY = "tests/cli/programs/busy.c"

# The samples of each event, as perf counts them; for newer/, as a plain walk of the records does.
RECORDINGS = {
    "intel-fp-callchain": {"cycles": 1768},
    "intel-raw-callchain-lbr": {"cycles": 513},
    "intel-lbr": {"cycles:ppp": 13},
    "amd-branch-spec": {"rc4": 8},
    "intel-group": {"cache-references": 7, "branch-misses": 6},
    "intel-group-lost-samples": {"cycles:pp": 97, "instructions:pp": 80, "branch-instructions:pp": 14},
    "intel-throttle": {"cycles": 9036, "instructions": 5944},
    "intel-hybrid": {"cpu_core/cycles:ppp/": 7},
    "intel-load-latency": {"MEM_TRANS_RETIRED.LOAD_LATENCY:ldlat=64:precise=2:mh:mg:pinned": 14, "latency": 14},
    "intel-pt": {"cycles": 15},
    "intel-switch-namespaces": {"cycles": 2},
    "i686-six-events": {
        "cycles": 147, "instructions": 155, "cache-references": 116,
        "cache-misses": 89, "branches": 95, "branch-misses": 101,
    },
    "armv7-cycles": {"cycles": 700},
    "pipe-group-6.8": {"cycles:u": 11, "instructions:u": 10},
    "pipe-6.12": {"cycles:u": 9},
    "pipe-throttle-3.4": {"cycles": 228},
    "arm64-etm-branches": {"instructions:k": 24},
    "gpl/intel-dwarf": {"cycles": 45},
    "gpl/amd-zstd-dwarf-tracepoint": {"cycles": 233, "sched:sched_switch": 9},
    "gpl/intel-lbr-callstack": {"cycles": 29},
    "newer/intel-attr136-6.16": {"cycles:Pu": 7},
    "newer/arm64-zstd-6.5": {"cycles:P": 8},
    "newer/intel-zstd2-6.16": {"cycles:Pu": 7},
    "newer/pipe-zstd2-dwarf-6.16": {"cycles:P": 547},
    "simpleperf-arm64-callchain": {"cycles:u": 271},
    "simpleperf-x86-lost": {"cycles": 10},
    "simpleperf-x86-sample-read": {"cycles": 12, "instructions": 12},
}  # fmt: skip


def sample_counts(misscope, path):
    events = view(misscope, path, "--header-only")["events"]
    return {event: facts["samples"] for event, facts in events.items() if facts.get("samples")}


@pytest.fixture
def written(tmp_path):
    def write(data):
        (tmp_path / "synthetic.data").write_bytes(data)
        return tmp_path / "synthetic.data"

    return write


@pytest.fixture
def perf(tmp_path):
    """perf(*arguments) gives its output as bytes. It keeps its cache in the test's folder."""
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")

    def run(*arguments):
        environment = {**os.environ, "HOME": str(tmp_path), "DEBUGINFOD_URLS": ""}
        result = subprocess.run(["perf", *map(str, arguments)], capture_output=True, cwd=tmp_path, env=environment)
        if arguments[0] == "record" and b"perf_event_paranoid setting" in result.stderr:
            pytest.skip("the kernel does not allow sampling")
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


RECORD = ("record", "-q", "--no-bpf-event", "-e", "cpu-clock", "-o", "perf.data")


@pytest.mark.parametrize("recording", RECORDINGS)
def test_other_peoples_recordings(misscope, shared_data, recording):
    path = shared_data / "perf-data" / f"{recording}.data"
    assert sample_counts(misscope, path) == RECORDINGS[recording]
    report = view(misscope, path)
    assert sum(row["self"] for row in report["rows"]) == report["total"] == sum(stacks(misscope, path).values())
    assert not any("cut off" in note for note in report["notes"])
    assert misscope("annotate", "--stdio", "-i", path).returncode == 0
    assert misscope("diff", path, path).returncode == 0


@pytest.mark.parametrize("recording", ["intel-fp-callchain", "armv7-cycles", "intel-throttle"])
def test_commands_and_files_agree_with_perf(misscope, shared_data, perf, recording):
    path = shared_data / "perf-data" / f"{recording}.data"
    table = perf("report", "-f", "-i", path, "--stdio", "-g", "none", "--no-children", "-t", "|", "-F", "period,comm,dso")
    expected = Counter()
    for period, command, dso in re.findall(r"^ *(\d+) *\|(.*?) *\|(.*?) *$", table.decode(), re.M):
        expected[command, dso] += int(period)
    ours = Counter()
    for event in RECORDINGS[recording]:
        for row in view(misscope, path, "-e", event, "--sort", "comm,dso")["rows"]:
            ours[row["command"], row["dso"]] += row["self"]
    in_libraries = lambda rows: {key: cost for key, cost in rows.items() if ".so" in key[1]}
    assert in_libraries(ours) == in_libraries(expected) != {}
    assert sum(ours.values()) == sum(expected.values())


def test_branch_stacks_agree_with_perf(misscope, shared_data, perf):
    path = shared_data / "perf-data" / "intel-raw-callchain-lbr.data"
    entries = re.findall(r"(0x\w+/0x\w+)/([MP-])/", perf("script", "-f", "-i", path, "-F", "brstack").decode())
    flags = [flag for branch, flag in entries if branch != "0x0/0x0"]
    events = view(misscope, path, "--header-only")["events"]
    assert events["stacked-branches"]["total"] == len(flags)
    assert events["stacked-branch-misses"]["total"] == flags.count("M") > 0


@pytest.mark.parametrize("options", [["-g"], ["-z"], ["-o", "-"]], ids=" ".join)
def test_fresh_recording_agrees_with_perf(misscope, perf, compile_program, tmp_path, options):
    output = perf(*RECORD, *options, compile_program(BUSY), 100, "fork")
    if output:
        (tmp_path / "perf.data").write_bytes(output)
    table = perf("report", "-i", "perf.data", "--stdio", "-g", "none", "--no-children", "-t", "|", "-F", "sample,period,dso,sym")
    rows = re.findall(r"^ *(\d+) *\| *(\d+) *\|(.*?) *\|\[.\] (.*?) *$", table.decode(), re.M)
    report = view(misscope, tmp_path / "perf.data")
    assert report["samples"] == sum(int(row[0]) for row in rows) > 400
    # Where a function has several names, the two choose differently; so elsewhere, only costs count.
    ours = [(row["dso"], row["self"], row["symbol"] if row["dso"] == "busy" else "") for row in report["rows"]]
    theirs = [(dso, int(period), symbol if dso == "busy" else "") for _, period, dso, symbol in rows]
    named = lambda table: sorted(row for row in table if row[1] and row[0] in ("busy", "[kernel.kallsyms]"))
    assert named(ours) == named(theirs)


@pytest.mark.parametrize("method, flag", [("fp", "-fno-omit-frame-pointer"), ("dwarf", "-fomit-frame-pointer")])
def test_call_paths(misscope, perf, compile_program, tmp_path, root, method, flag):
    perf(*RECORD, "--call-graph", method, compile_program(BUSY, flag), 100)
    assert share_ending(stacks(misscope, tmp_path / "perf.data"), "main;middle;heavy") > 0.95
    line = 1 + (root / BUSY).read_text().split("// the call of heavy")[0].count("\n")
    report = view(misscope, tmp_path / "perf.data", "--sort", "line")
    call = next(row for row in report["rows"] if row["line"] == line and row["symbol"] == "middle")
    assert call["children"] > report["total"] / 2
    listing = misscope("annotate", "--stdio", "-i", tmp_path / "perf.data", "middle").stdout
    assert re.search(r"(call|bl) .*<heavy>.*inside", listing)


def test_a_rebuilt_program_gets_no_wrong_names(misscope, perf, compile_program, tmp_path):
    program = shutil.copy(compile_program(BUSY), tmp_path)
    perf(*RECORD, program, 30)
    os.remove(program)
    shutil.copy(compile_program(BUSY, "-O0"), program)
    symbols = lambda home: misscope("report", "-i", tmp_path / "perf.data", env={**os.environ, "HOME": str(home)}).stdout
    assert "heavy" in symbols(tmp_path)  # from perf's copy
    assert "heavy" not in symbols("/nonexistent") and "another build id" in symbols("/nonexistent")


@pytest.mark.parametrize("container", [perf_file, pipe_file])
def test_records_take_effect_in_the_order_of_their_times(misscope, written, container):
    path = written(container(
        name(7, "parent"), mapping(7, 0x1000, 0x3000, "/absent/a"),
        sample(7, 0x2000, time=30, period=1), END_OF_ROUND,
        mapping(7, 0x2000, 0x1000, "/absent/b", time=20),  # from another processor's ring
        sample(7, 0x2000, time=10, period=2), sample(7, 0x3000, time=31, period=4), END_OF_ROUND,
        synthetic.fork(8, 7, time=40), mapping(7, 0x1000, 0x3000, "/absent/c", time=41),
        sample(8, 0x2000, time=42, period=8), sample(7, 0x2000, time=43, period=16),
        name(8, "child", time=50, is_exec=True), sample(8, 0x2000, time=51, period=32),
    ))  # fmt: skip
    assert costs(misscope, path, "dso") == {"a": 2 + 4, "b": 1 + 8, "c": 16, "[unknown]": 32}
    assert costs(misscope, path, "command") == {"parent": 31, "child": 32}
    assert {row["address"] for row in view(misscope, path, "--sort", "address", "-d", "a")["rows"]} == {"0x1000", "0x2000"}


def test_mappings_against_a_list_of_pages(misscope, written):
    generator, records, pages, expected = random.Random(1), [], {1: {}}, Counter()
    for time in range(1, 3000):
        pid, page, choice = generator.choice(list(pages)), generator.randrange(1, 40), generator.random()
        if choice < 0.02:
            pages[time + 1] = dict(pages[pid])
            records.append(synthetic.fork(time + 1, pid, time))
        elif choice < 0.3:
            count = generator.randrange(1, 9)
            pages[pid].update({page + i: (f"f{time}", i << 12) for i in range(count)})
            records.append(mapping(pid, page << 12, count << 12, f"/absent/f{time}", time))
        elif page in pages[pid]:
            expected[pages[pid][page]] += 1
            records.append(sample(pid, (page << 12) + 1, time))
    generator.shuffle(records)
    rows = view(misscope, written(perf_file(*records)), "--sort", "address")["rows"]
    assert {(row["dso"], int(row["address"], 16) - 1): row["self"] for row in rows} == expected


@pytest.mark.parametrize("in_kernel, hint", [(90, "the kernel has 90% of branch-misses"), (40, None)])
def test_hint_on_synthetic_interrupts(misscope, written, in_kernel, hint):
    samples = [sample(7, synthetic.KERNEL_TEXT if i < in_kernel else 0x1000, i + 1) for i in range(100)]
    path = written(perf_file(*samples, attrs=[synthetic.attr(synthetic.BRANCH_MISSES)]))
    text = misscope("report", "--stdio", "-i", path).stdout
    assert (hint in text and "interrupts" in text and ":u" in text) if hint else "interrupts" not in text


def test_the_idle_task_gets_no_hint(misscope, written):
    samples = [sample(0, synthetic.KERNEL_TEXT, time) for time in range(1, 100)] + [sample(7, 0x1000, 100)]
    assert not any("interrupts" in note for note in view(misscope, written(perf_file(*samples)))["notes"])


# The bytes of the move look like a direct call that ends where the indirect one does.
CALLS = """
    .globl _start
    .type _start, @function
_start:
    nop
    call callee
    .byte 0x67, 0xe8  # with a linker's padding
    .long callee - . - 4
    mov $0x1122e800, %eax
    call *%rax
    jmp _start
    .size _start, . - _start
    .type callee, @function
callee:
    ret
    .size callee, 1
"""
FIRST_CALL, PADDED_CALL, INDIRECT_CALL, JUMP, CALLEE = (0x401000 + offset for offset in (1, 6, 17, 19, 21))


@pytest.mark.simulator
def test_costs_of_calls_stand_at_their_instructions(misscope, written, compile_program):
    program = compile_program("calls.s", "-Wl,--build-id=0x" + "ab" * 20, "-Wl,-Ttext=0x401000", text=CALLS)
    chain = lambda *addresses: synthetic.words(len(addresses), *addresses)
    records = [synthetic.mapping_with_build_id(7, 0x401000, 0x1000, str(program), b"\xab" * 20, offset=0x1000)]
    for period, after in {1: FIRST_CALL + 5, 2: PADDED_CALL + 6, 4: INDIRECT_CALL + 2}.items():
        records.append(sample(7, CALLEE, 1, period, rest=chain(synthetic.CONTEXT_USER, CALLEE, after)))
    for struck in FIRST_CALL, JUMP:
        interrupt = chain(synthetic.CONTEXT_KERNEL, synthetic.KERNEL_TEXT, synthetic.CONTEXT_USER, struck)
        records.insert(1, sample(7, synthetic.KERNEL_TEXT, 1, 8, rest=interrupt))
    path = written(perf_file(*records, attrs=[synthetic.attr(fields=synthetic.PLAIN | synthetic.CALLCHAIN)]))
    (function,) = view(misscope, path, "_start", command="annotate")["functions"]
    targets = {
        int(row["address"], 16): [(target["symbol"], target["cost"] or 0) for target in row["targets"]]
        for row in function["instructions"] if row.get("targets")
    }  # fmt: skip
    assert targets == {
        FIRST_CALL: [("callee", 1)], PADDED_CALL: [("callee", 2)], INDIRECT_CALL: [("callee", 4)], JUMP: [("_start", 0)],
    }  # fmt: skip
    assert "comes from /proc/kcore" in misscope("annotate", "--stdio", "-i", path, "-d", "*kernel*").stdout


def test_perfs_files_are_pointed_out(misscope, perf, tmp_path):
    perf(*RECORD, "--threads", "true")
    assert "-i perf.data" in misscope("report", cwd=tmp_path).stderr
    assert "perf record --threads" in misscope("report", "-i", "perf.data", cwd=tmp_path).stderr


def test_losses_are_counted_once(misscope, written):
    lost = synthetic.record(2, synthetic.words(1, 1200) + synthetic.stamp(7, 5))
    summed_by_perf = synthetic.record(13, synthetic.words(1200) + synthetic.stamp(7, 0))
    notes = view(misscope, written(perf_file(sample(7, 1, 1), lost, summed_by_perf)))["notes"]
    assert len(notes) == 1 and "lost to a full buffer: 1,200" in notes[0]


@pytest.mark.parametrize("container", [perf_file, pipe_file])
def test_a_cut_recording_gives_what_it_holds(misscope, written, container):
    samples = [sample(7, 0x1000, time) for time in range(1, 11)]
    whole, size = container(*samples), len(samples[0])
    for missing in (1, size - 3, size + 9):
        report = view(misscope, written(whole[:-missing]))
        assert report["samples"] == 9 - missing // size and "cut off" in report["notes"][0]
    for kept in (8, 20, 100):
        result = misscope("report", "-i", written(whole[:kept]))
        assert result.returncode == 2 and f"truncated at offset {kept}" in result.stderr
    exported = misscope("export", "--format", "folded", "-i", written(whole[:-1]))
    assert "cut off" in exported.stderr


def test_a_killed_perf_leaves_the_size_at_zero(misscope, written):
    data = bytearray(perf_file(sample(7, 1, 1), sample(7, 1, 2)))
    data[48:56] = bytes(8)
    report = view(misscope, written(data))
    assert report["samples"] == 2 and "cut off" in report["notes"][0]


CORRUPT = {
    "no size": struct.pack("<IHH", 9, 0, 0),
    "past the end": struct.pack("<IHH", 9, 0, 4096),
    "short sample": synthetic.record(9, synthetic.words(1, 2)),
    "endless chain": sample(7, 1, 2, rest=synthetic.words(2**61)),
    "endless name": synthetic.record(3, b"x" * 64),
    "not zstd": synthetic.record(81, b"x" * 64),
    "huge trace": synthetic.record(71, synthetic.words(2**62, 0, 0, 0, 0)),
}


@pytest.mark.parametrize("fault", CORRUPT)
def test_corruption_is_an_error_with_its_offset(misscope, written, fault):
    good = sample(7, 1, 1, rest=synthetic.words(0))
    attrs = [synthetic.attr(fields=synthetic.PLAIN | synthetic.CALLCHAIN)]
    result = misscope("report", "-i", written(perf_file(good, CORRUPT[fault], good, attrs=attrs)))
    assert result.returncode == 2 and f"corrupt at offset {synthetic.DATA_OFFSET + len(good)} " in result.stderr


def test_standard_input(misscope):
    result = misscope("report", "-i", "-", input=pipe_file(sample(7, 1, 1, period=1234)), text=False)
    assert result.returncode == 0 and b"1,234" in result.stdout


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_fuzz(root, tmp_path):
    fields = synthetic.PLAIN | synthetic.CALLCHAIN | synthetic.BRANCHES
    rest = synthetic.words(3, synthetic.CONTEXT_USER, 0x1000, 0x1100, 1, 0x1000, 0x1200, 1)
    records = [name(7, "a", 1), mapping(7, 0x1000, 0x1000, "/absent", 2), synthetic.fork(8, 7, 3), END_OF_ROUND]
    records += [sample(8, 0x1000, 4, rest=rest)]
    seeds = [container(*records, attrs=[synthetic.attr(fields=fields)] * 2) for container in (perf_file, pipe_file)]
    others = (root.parent / "shared" / "data").glob("**/*.data")
    fuzz(root, tmp_path, "perf_data", seeds + [path.read_bytes() for path in others if path.stat().st_size < 60_000])
