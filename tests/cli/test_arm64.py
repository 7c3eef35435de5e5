"""The portable tarball for arm64, on a real kernel with an emulated PMU that counts instructions exactly.

One boot runs every command, so this is one test with several parts.
"""

import base64
import json
import re
import subprocess
from types import SimpleNamespace

import pytest
from counting import values

pytestmark = [pytest.mark.slow, pytest.mark.simulator, pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-system-aarch64", "cpio", "apt-get")]

LOOP_INSTRUCTIONS = 20_000_005
TWELVE = ",".join(f"cpu/inst_retired,name=i{number}/u" for number in range(12))
STAT = "misscope stat --json --log-fd 1"
PARANOID = "echo {} >/proc/sys/kernel/perf_event_paranoid; su user -c"
COMMANDS = {
    "default": f"{STAT} loop",
    "spellings": f"{STAT} -e '{{instructions,r08,inst_retired}}:u,cpu/event=8/u' loop",
    "split": f"{STAT} --split-kernel -r2 -e instructions loop",
    "twelve": f"{STAT} -e {TWELVE} sh -c 'for i in $(seq 40); do loop; done'",
    "large group": f"{STAT} -e '{{{TWELVE}}}' loop",
    "all CPUs": f"{STAT} -a -I 10 -e instructions:u loop",
    "list": "misscope list --json hw simulated",
    "no tracefs": f"{STAT} -e syscalls:sys_enter_exit loop",
    "tracepoints": f"mount -t tracefs nodev /sys/kernel/tracing; {STAT} -e 'syscalls:sys_enter_exit*' loop",
    "selftest": "misscope selftest --json",
    "liar": "misscope selftest --json --use branches=instructions --use cache-misses=instructions",
    "probe": "misscope probe tlb 2 --json --seconds 0.01",
    "probe without counts": "misscope probe tlb 2 --source simulated --seconds 0.01",
    "probe branch": "misscope probe branch --json --seconds 0.01",
    "simulation": f"{STAT} --source simulated loop",
    "record": "misscope record -e instructions:u -c 1000000 loop && misscope report --json",
    "annotate": "misscope annotate --stdio _start",
    "x86 code": "misscope annotate --stdio -i /bin/x86.prof main",
    "unwinding": "misscope record --call-graph dwarf busy 50 && misscope export --format folded",
    "kernel code": "misscope record -e cycles:k -o kernel.prof dd if=/dev/zero of=/dev/null bs=1M count=200"
    " && ls -l kernel.prof && misscope annotate --stdio -i kernel.prof",
    "no inherit": "misscope record -e cycles:P --no-inherit busy 30 threads && misscope report --json --sort thread -S heavy",
    "weak group": f"{STAT} -e '{{{TWELVE}}}:W' sh -c 'for i in $(seq 40); do loop; done'",
    "pinned group": "misscope record -e '{cycles,instructions}:uD' -c 1000000 loop && misscope report --json -e instructions:uD",
    "user mode": f"{PARANOID.format(2)} '{STAT} -e instructions,cs loop'",
    "no kernel": f"{PARANOID.format(2)} '{STAT} --split-kernel loop'",
    "no CPUs": f"{PARANOID.format(1)} '{STAT} -a loop'",
    "no process": f"{PARANOID.format(1)} '{STAT} -p 1 loop'",
    "nothing": f"{PARANOID.format(3)} '{STAT} loop'",
}


def boot(root, folder, *programs):
    report = 'echo "result $? $(base64 -w0 out) $(base64 -w0 err) ."'
    script = "".join(f"({command}) >out 2>err; {report}\n" for command in COMMANDS.values())
    console = subprocess.run(
        [root / "scripts/arm64/boot", folder, *programs], input=script, capture_output=True, text=True, timeout=900
    )
    results = re.findall(r"result (\d+) (\S*) (\S*) \.", console.stdout)
    assert len(results) == len(COMMANDS), console.stdout + console.stderr
    return {
        name: SimpleNamespace(status=int(status), out=base64.b64decode(out).decode(), err=base64.b64decode(err).decode())
        for name, (status, out, err) in zip(COMMANDS, results)
    }


def parsed(result, status=0):
    assert result.status == status, result.err
    return json.loads(result.out)


def check_counts(ran):
    default = parsed(ran["default"])
    assert default["source"] == "hardware" and values(default)["branches"] is None
    assert LOOP_INSTRUCTIONS < values(default)["instructions"] < 1.05 * LOOP_INSTRUCTIONS
    assert list(values(parsed(ran["spellings"])).values()) == [LOOP_INSTRUCTIONS] * 4
    split = parsed(ran["split"])["events"]["instructions"]
    assert split["user"] == LOOP_INSTRUCTIONS and split["kernel"] > 1000
    everything = parsed(ran["all CPUs"])
    assert sum(values(each)["instructions:u"] for each in everything["intervals"]) == values(everything)["instructions:u"]
    assert values(everything)["instructions:u"] == pytest.approx(LOOP_INSTRUCTIONS, rel=0.05)
    assert values(parsed(ran["tracepoints"])) == {"syscalls:sys_enter_exit": 1, "syscalls:sys_enter_exit_group": 0}


def check_multiplexing(ran):
    assert sum(event["time_share"] for event in parsed(ran["weak group"])["events"].values()) == pytest.approx(6, rel=0.05)
    events = parsed(ran["twelve"])["events"].values()
    assert sum(event["time_share"] for event in events) == pytest.approx(6, rel=0.05)  # a Cortex-A72's counters
    well_counted = [event for event in events if 0.25 < event["time_share"] < 0.9]
    assert len(well_counted) >= 4
    for event in well_counted:
        assert event["source"] == "scaled" and event["value"] == pytest.approx(40 * LOOP_INSTRUCTIONS, rel=0.1)


def check_list_and_selftest(ran):
    events = parsed(ran["list"])["events"]
    assert {(each["kind"], each["name"]) for each in events if each["works"]} == {("hardware", "instructions"), ("hardware", "cycles")}
    judged = [each for each in parsed(ran["selftest"])["checks"] if each["verdict"] != "absent"]
    assert [(each["counted"], each["verdict"]) for each in judged] == [(n, "exact") for n in (2_000_000, 6_000_000, 4095)]
    # The walk has 8 instructions.
    wrong = [each for each in parsed(ran["liar"], status=1)["checks"] if each["verdict"] == "wrong"]
    assert {each["trial"]: each["counted"] for each in wrong} == dict(loop=2_000_000, calls=6_000_000, hits=8_000_000, memory=8 * 8191)


def check_profile(ran):
    report = parsed(ran["record"])
    assert report["rows"][0]["symbol"] == "_start" and 0 < report["total"] <= LOOP_INSTRUCTIONS
    assert re.search(r"subs +x0, x0, #1", ran["annotate"].out) and "b.ne" in ran["annotate"].out
    assert "samples of cycles" in ran["unwinding"].err
    in_heavy = [line for line in ran["unwinding"].out.splitlines() if ";heavy " in line]
    assert len(parsed(ran["no inherit"])["rows"]) == 2
    assert parsed(ran["pinned group"])["total"] == pytest.approx(LOOP_INSTRUCTIONS, abs=1_000_000)
    kernel = ran["kernel code"].out
    assert kernel.startswith("-rw-------") and re.search(r"sttr +xzr", kernel), ran["kernel code"]  # it clears user memory
    assert in_heavy and all(";main;middle;heavy " in line for line in in_heavy), ran["unwinding"]


def check_probe(ran):
    row = parsed(ran["probe"])["rows"][0]
    assert row["ipc"]["source"] == "measured" and row["l1_tlb_misses"]["value"] is None
    plain = ran["probe without counts"]
    assert plain.status == 0 and "no recorder" in plain.out and "walks" not in plain.out
    assert parsed(ran["probe branch"])["curves"]["branch"][-1]["size"] == 2**20


def check_refusals(ran):
    user = parsed(ran["user mode"])
    assert values(user) == {"instructions": LOOP_INSTRUCTIONS, "cs": None}
    assert user["events"]["instructions"]["modes"] == "user" and "perf_event_paranoid is 2" in ran["user mode"].err
    for name, message in {
        "large group": "make the group smaller",
        "no tracefs": "mount -t tracefs",
        "simulation": "no recorder",
        "no kernel": "perf_event_paranoid is 2.*perf_event_paranoid=1",
        "no CPUs": "perf_event_paranoid is 1.*perf_event_paranoid=0",
        "no process": "may not trace process 1",
        "nothing": "perf_event_paranoid is 3.*perf_event_paranoid=2",
    }.items():
        assert ran[name].status == 125 and re.search(message, ran[name].err), ran[name]


def test_on_an_emulated_machine(root, misscope, misscope_path, compile_program, tmp_path):
    folder, loop = misscope_path.parent / "arm64", tmp_path / "loop"
    subprocess.run([root / "scripts/arm64/build", folder], check=True)
    source = root / "tests/cli/programs/arm64_loop.S"
    subprocess.run(["aarch64-linux-gnu-gcc", "-g", "-nostdlib", "-static", source, "-o", loop], check=True)
    busy = ["-O1", "-static", "-fomit-frame-pointer", root / "tests/cli/programs/busy.c", "-o", tmp_path / "busy"]
    subprocess.run(["aarch64-linux-gnu-gcc", *busy], check=True)
    profile = tmp_path / "x86.prof"
    misscope("record", "-o", profile, compile_program("examples/tlb.c"), 1, check=True)
    ran = boot(root, folder, loop, tmp_path / "busy", profile)
    listing = misscope("annotate", "--stdio", "-i", profile, "main", env={}).stdout
    assert "call" in listing and ran["x86 code"].out == listing
    for check in (check_counts, check_multiplexing, check_list_and_selftest, check_profile, check_probe, check_refusals):
        check(ran)
