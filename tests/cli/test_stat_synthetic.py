"""stat and list on counts that are replayed from files. test_machines.py has the kernel's rules."""

import errno
import json
import re

import pytest
from counting import BRANCH_MISSES, BRANCHES, CYCLES, INSTRUCTIONS, count, machine, values  # noqa: F401
from fuzzing import fuzz
from machines import boot  # noqa: F401


@pytest.fixture
def plain(machine):
    machine.add_pmu("cpu", {"type": 4})
    return machine


def test_multiplexed_counts_are_scaled(count, misscope, plain):
    plain.add_counter(INSTRUCTIONS, (3000, 400, 100))
    plain.add_counter(CYCLES, 6000)
    plain.add_counter(BRANCHES, (0, 400, 0))
    arguments = ["--source", "hardware", "-e", "instructions,cycles,branches,ref-cycles", "true"]
    found = count(*arguments, env=plain.env)
    assert values(found) == {"instructions": 12000, "cycles": 6000, "branches": None, "ref-cycles": None}
    assert found["events"]["instructions"].items() >= dict(source="scaled", time_share=0.25).items()
    assert (found["events"]["cycles"]["source"], found["metrics"]["ipc"]) == ("measured", 2)
    assert misscope("stat", "-x,", *arguments, env=plain.env).stderr.splitlines() == [
        "12000,,instructions,100,25.00,2.00,insn per cycle (scaled)",
        "6000,,cycles,1000000000,100.00,,(measured)",
        "<not counted>,,branches,0,0.00,,",
        "<not supported>,,ref-cycles,0,100.00,,",
    ]
    table = misscope("stat", *arguments, env=plain.env).stderr
    assert re.search(r"12,000  instructions +\(scaled from 25.0% of the time\)", table)


def test_rates_need_the_same_modes(count, plain):
    plain.add_counter(BRANCHES, 1000, modes="u")
    plain.add_counter(BRANCH_MISSES, 10, modes="u")
    plain.add_counter(BRANCH_MISSES, 5, modes="k")
    found = count("-e", "branches:u,branch-misses:u,branch-misses:k", "true", env=plain.env)
    assert found["metrics"] == {"branch-misses:u-rate": 0.01}


@pytest.mark.parametrize("options", [[], ["--split-kernel"]])
@pytest.mark.parametrize("user, kernel, hint", [(40, 3960, "99% of branch-misses"), (3000, 1000, None)])
def test_the_interrupt_hint(count, misscope, plain, options, user, kernel, hint):
    for modes, value in (("u", user), ("k", kernel), ("all", user + kernel)):
        plain.add_counter(BRANCH_MISSES, value, modes=modes)
    arguments = [*options, "-e", "branch-misses", "true"]
    found = count(*arguments, env=plain.env)
    assert values(found) == {"branch-misses": 4000}
    for text in (found.get("hint", ""), misscope("stat", *arguments, env=plain.env).stderr):
        assert (hint in text and "branch-misses:u" in text) if hint else "interrupts" not in text


def test_a_sockets_event_is_counted_once_in_its_unit(count, machine):
    files = {"type": 9, "cpumask": "0,2", "format/event": "config:0-7", "events/energy": "event=0x02"}
    machine.add_pmu("power", files | {"events/energy.scale": "2.5e-1", "events/energy.unit": "Joules"})
    machine.add_counter(2, 21, type=9)
    event = count("-a", "-e", "power/energy/", "true", env=machine.env)["events"]["power/energy/"]
    assert (event["value"], event["unit"]) == (10.5, "Joules")
    assert "needs -a" in count("-e", "energy", "true", env=machine.env)["events"]["energy"]["reason"]


@pytest.mark.simulator
@pytest.mark.parametrize(
    "has_pmu, options, source, reason",
    [
        (True, "", "hardware", "this machine has hardware counters"),
        (True, "-e instructions,task-clock", "hardware", "every event asked for"),
        (True, "-e instructions,LLC-loads", "simulated", "LLC-loads cannot be measured: this processor lacks"),
        (True, "-e instructions,returns", "simulated", "only the simulator has"),
        (True, "-e instructions --set page.size=2M", "simulated", None),
        (True, "-e instructions --per-process", "simulated", None),
        (False, "", "simulated", "this machine has no hardware counters"),
        (False, "-e instructions,r01c2", "simulated", "instructions cannot be measured"),
        (False, "-e r01c2", "hardware", "the simulator has none of these"),
        (False, "-I 1000", "simulated", "this machine has no hardware counters"),
    ],
)
def test_the_choice_of_source(count, machine, has_pmu, options, source, reason):
    if has_pmu:
        machine.add_pmu("cpu", {"type": 4})
        machine.add_counter(INSTRUCTIONS, 1234)
    found = count(*options.split(), "true", env=machine.env)
    assert found["source"] == source
    assert reason in found["source_reason"] if reason else "source_reason" not in found
    assert (values(found).get("instructions") == 1234) == (has_pmu and source == "hardware")
    assert values(found).get("r01c2") is None


@pytest.mark.parametrize(
    "cause, paranoid, options, message",
    [
        (errno.EACCES, 4, "-e cycles", "perf_event_paranoid is 4.*sysctl kernel.perf_event_paranoid=2"),
        (errno.EACCES, 2, "-e cycles:k", "perf_event_paranoid is 2.*sysctl kernel.perf_event_paranoid=1"),
        (errno.EACCES, 1, "-a", "perf_event_paranoid is 1.*sysctl kernel.perf_event_paranoid=0"),
        (errno.EPERM, 2, "-e cycles", "perf_event_paranoid is 2, but a container's seccomp.*PERFMON"),
        (errno.ENOSYS, 2, "-e cycles", "has no perf_event_open; use --source simulated"),
    ],
)
def test_refusals(misscope, plain, cause, paranoid, options, message):
    plain.write("proc/sys/kernel/perf_event_paranoid", paranoid)
    environment = plain.env | {"SYNTHETIC_ERRNO": str(cause)}
    result = misscope("stat", "--source", "hardware", *options.split(), "echo", "ran", env=environment)
    assert (result.returncode, result.stdout) == (125, "")
    assert re.search(message, result.stderr)


@pytest.mark.simulator
def test_verify_runs_nothing_where_samples_are_refused(misscope, plain):
    plain.write("proc/sys/kernel/perf_event_paranoid", 4)
    result = misscope("explain", "--verify", "echo", "ran", env=plain.env | {"SYNTHETIC_ERRNO": str(errno.EACCES)})
    assert (result.returncode, result.stdout) == (125, "")
    assert re.search("--verify needs timer samples.*perf_event_paranoid is 4.*leave out --verify", result.stderr)


@pytest.mark.simulator
def test_auto_simulates_after_a_refusal_and_says_so(count, plain):
    plain.write("proc/sys/kernel/perf_event_paranoid", 3)
    found = count("true", env=plain.env | {"SYNTHETIC_ERRNO": str(errno.EACCES)})
    assert found["source"] == "simulated" and re.search("paranoid is 3.*sysctl", found["source_reason"])


def test_list(misscope, plain):
    plain.add_counter(CYCLES, 1)
    plain.add_counter(321, 1, type=2)
    plain.write("sys/kernel/tracing/events/sched/sched_switch/id", 321)
    plain.write("sys/kernel/tracing/events/sched/enable", 0)

    def listed(*filters):
        events = json.loads(misscope("list", "--json", *filters, env=plain.env).stdout)["events"]
        return {(each["kind"], each["name"]): each["works"] for each in events}

    assert listed("tracepoint") == listed("SCHED:*") == {("tracepoint", "sched:sched_switch"): True}
    assert listed("cpu-cycles", "ref-cycles")["hardware", "cycles"] is True
    assert listed("cpu-cycles", "ref-cycles")["hardware", "ref-cycles"] is False
    assert {kind for kind, _ in listed()} >= {"hardware", "cache", "software", "tracepoint", "simulated"}
    assert listed("no such thing") == {}
    table = misscope("list", "hw", env=plain.env).stdout
    assert re.search(r"^  cycles +works", table, re.M) and re.search(r"^  branches +not here.*lacks", table, re.M)


@pytest.mark.simulator  # libpfm4 has the tables of its own architecture only
def test_vendor_names(count, misscope, plain):
    name, environment = "mem_load_uops_retired.l1_miss", plain.env | {"LIBPFM_FORCE_PMU": "hsw"}
    plain.add_counter(0x08D1, 77, type=4, modes="u")  # Intel's manual: event D1H, mask 08H
    plain.add_counter(0x08D1, 78, type=4)
    assert values(count("-e", f"{name}:u", "true", env=environment)) == {f"{name}:u": 77}
    assert re.search(f"{name} +works", misscope("list", name, env=environment).stdout)
    assert f"did you mean '{name}'" in misscope("stat", "-e", name[:-1], "true", env=environment).stderr


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_fuzz_event_lists(root, tmp_path, boot, monkeypatch):
    monkeypatch.setenv("MISSCOPE_KERNEL_ROOT", str(boot("hybrid_intel").folder))
    seeds = [b"{cycles:u,cs}:kW,r01c2", b"cpu_core/slots,event=0x3c,name='a'/pp", b"irq:*,cycles/period=9/,mem-loads/ldlat=9/"]
    parts = ("event", "event_parser", "event_terms", "generic_events", "kernel_files", "pmu", "pmu_events", "tracepoints", "vendor/*")
    sources = [f"src/collect/pmu/{part}.c" for part in parts] + ["src/model/event.c"]
    fuzz(root, tmp_path, "event_list", seeds, sources, ["-lpfm"])
