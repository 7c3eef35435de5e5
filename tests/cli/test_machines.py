"""The commands that use counters, on five machines whose synthetic kernel has the real one's rules."""

import json
import re

import pytest
from counting import count, values  # noqa: F401
from machines import FIRST_US, GENERIC, LAST_US, MACHINES, PAGE, TOPDOWN, boot  # noqa: F401
from pytest import approx

DEFAULT_EVENTS = [name for name in GENERIC if name != "LLC-load-misses"]
EVERY_MACHINE = [(kind, user, cpus) for kind in MACHINES for user in ("root", "user") for cpus in (2, 64)]
KIB = 1024


def close_to(value):
    return approx(value, rel=1e-4)


@pytest.fixture(params=EVERY_MACHINE, ids=lambda each: "-".join(map(str, each)))
def any_machine(request, boot):
    kind, user, cpus = request.param
    return boot(kind, user=user, cpus=cpus)


@pytest.fixture
def record(misscope, tmp_path):
    """record(machine, *options) gives the totals of its events, and the summary."""

    def run(machine, *options):
        result = misscope("record", "--json", *options, "true", cwd=tmp_path, env=machine.env)
        assert result.returncode == 0, result.stderr
        summary = json.loads(result.stderr[result.stderr.index("{\n") :])
        return values(summary), summary

    return run


@pytest.fixture
def refusal(misscope, tmp_path):
    """refusal(machine, command line) gives the message with which it fails before the program runs."""

    def run(machine, line):
        command, *options = line.split()
        result = misscope(command, "--source", "hardware", *options, "echo", "ran", cwd=tmp_path, env=machine.env)
        assert result.returncode in (2, 125) and not result.stdout, result.stderr
        return result.stderr

    return run


def best_precision(machine):
    """AMD's goes through IBS, which cannot leave out the kernel."""
    return 3 if "ibs_op" not in machine.pmus else 0 if machine.is_user else 2


def cycles_sampled(machine):
    return machine.expected(0, [machine.pmus["ibs_op"]]) if best_precision(machine) == 2 else machine.expected("cycles")


def test_stat(count, any_machine):
    found = count("true", env=any_machine.env)
    assert found["source"] == "hardware"
    for name in DEFAULT_EVENTS:
        assert values(found)[name] == close_to(any_machine.expected(name)), name
        assert found["events"][name]["modes"] == ("user" if any_machine.is_user else "all")
    assert values(found)["task-clock"] == (FIRST_US + LAST_US) * 1000
    assert (values(found)["context-switches"] is None) == any_machine.is_user
    assert found["metrics"]["ipc"] == close_to(any_machine.expected("instructions") / any_machine.expected("cycles"))
    used = any_machine.used()
    assert {(each.pmu, each.code) for each in used} == {
        (pmu.name, pmu.generic[name]) for pmu in any_machine.cores for name in DEFAULT_EVENTS if name in pmu.generic
    }
    assert all(each.inherit and each.enable_on_exec and each.exclude_guest and each.cpu == -1 for each in used)


def test_record(record, any_machine):
    totals, _ = record(any_machine)
    assert totals == {"cycles:Pu" if any_machine.is_user else "cycles:P": close_to(cycles_sampled(any_machine))}
    used = any_machine.used()
    assert sorted(each.cpu for each in used) == list(any_machine.cpus)
    wanted = (best_precision(any_machine), 1, 4000, any_machine.is_user, 512 * KIB)
    assert {(each.precise_ip, each.freq, each.sample_period, each.exclude_kernel, each.ring_bytes) for each in used} == {wanted}


def test_top(misscope, any_machine):
    result = misscope("top", "--json", "-d", 0.1, env=any_machine.env)
    if any_machine.is_user:
        assert result.returncode == 125 and "may not watch whole CPUs" in result.stderr and "paranoid=0" in result.stderr
        return
    shown = json.loads(result.stdout)
    assert (shown["event"], shown["total"]) == ("cycles:P", close_to(cycles_sampled(any_machine)))
    assert sorted((each.pid, each.cpu) for each in any_machine.used()) == [(-1, cpu) for cpu in any_machine.cpus]


def test_list(misscope, any_machine):
    events = json.loads(misscope("list", "--json", env=any_machine.env).stdout)["events"]
    working = {each["name"]: each.get("caveat", "") for each in events if each["works"] and each["kind"] != "simulated"}
    generic = {each["name"] for each in events if each["works"] and each["kind"] in ("hardware", "cache")}
    generic.discard("branch-load-misses")  # on Arm the same event as branch-misses
    assert generic == {name for pmu in any_machine.cores for name in pmu.generic}
    assert working["instructions"] == ("user mode" if any_machine.is_user else "")
    assert working["L1-dcache-load-misses"].endswith("on cpu_core") == ("cpu_atom" in any_machine.pmus)
    for pmu in any_machine.pmus.values():
        works = pmu in any_machine.cores or not any_machine.is_user
        assert all((f"{pmu.name}/{name}/" in working) == works for name in pmu.events), pmu.name


@pytest.mark.parametrize("kind, user, cpus", [
    each if each in [("hybrid_intel", "user", 64), ("big_little", "root", 2)] else pytest.param(*each, marks=pytest.mark.slow)
    for each in EVERY_MACHINE
])  # fmt: skip
def test_selftest(misscope, boot, kind, user, cpus):
    """The counts are not those of its loops, but show which counter each check read."""
    machine = boot(kind, user=user, cpus=cpus, ran_us={cpus - 1: 1000}, idle_reads=2)
    found = json.loads(misscope("selftest", "--source", "hardware", "--json", env=machine.env).stdout)
    core = machine.cores[-1]
    assert found["cpu"] == cpus - 1 and {each.pmu for each in machine.used()} == {core.name}
    for check in found["checks"]:
        owner = machine.software if check["event"] == "page-faults" else core
        in_user_mode = 1000 * owner.rate(check["event"]) if check["event"] in owner.generic else None
        assert check["counted"] == in_user_mode, check
        assert check["kernel"] == (in_user_mode // 10 if in_user_mode and user == "root" else None), check


@pytest.mark.parametrize("kind", MACHINES)
@pytest.mark.parametrize("modifier", ["pp", "P"])
def test_precision_is_left_out_of_counting(count, boot, kind, modifier):
    machine = boot(kind)
    assert values(count("-e", f"cycles:{modifier}", "true", env=machine.env)) == {f"cycles:{modifier}": close_to(machine.expected("cycles"))}
    assert {(each.precise_ip, each.sample_period, each.exclude_guest) for each in machine.used()} == {(0, 0, 1)}


@pytest.mark.parametrize("options, most, precision", [("-e cycles:pp", 3, 2), ("", 0, 0), ("", 2, 2), ("-e cycles:P -c 100", 3, 2)])
def test_precise_samples_on_intel(record, boot, options, most, precision):
    machine = boot("intel_server", max_precise=most, ran_us={0: 500})
    totals, _ = record(machine, *options.split())
    assert list(totals.values()) == [approx(machine.expected("cycles"), abs=100)]
    assert {each.precise_ip for each in machine.used()} == {precision}


@pytest.mark.parametrize("version", [612, 615])
@pytest.mark.parametrize("event, asked, period", [("cycles:pp", 1000, 992), ("ibs_op//", 1000, 992), ("r76:p", 100, 144)])
def test_ibs_gets_a_period_that_it_keeps(record, boot, version, event, asked, period):
    machine = boot("amd", version=version, ran_us={0: 1000})
    totals, _ = record(machine, "-e", event, "-c", asked)
    assert totals[event] == approx(machine.expected(0, [machine.pmus["ibs_op"]]), abs=period)
    assert {(each.pmu, each.sample_period) for each in machine.used()} == {("ibs_op", period)}


def test_ibs_leaves_the_group_of_ordinary_counters(record, boot):
    machine = boot("amd")
    totals, _ = record(machine, "-e", "{cycles:pp,instructions,branches}")
    assert totals["instructions"] == close_to(machine.expected("instructions"))
    assert len({each.leader for each in machine.used() if each.cpu == 0}) == 2


def test_ibs_in_user_mode(record, refusal, boot):
    assert "perf_event_paranoid=1" in refusal(boot("amd", user="user"), "record -e cycles:pp")
    assert "6.14 for :u" in refusal(boot("amd"), "record -e cycles:upp")
    machine = boot("amd", user="user", version=614)
    assert record(machine, "-e", "cycles:pp")[0] == {"cycles:ppu": close_to(machine.expected(0, [machine.pmus["ibs_op"]]))}


def test_ibs_cannot_follow_a_program_on_debian_12s_kernel(record, boot):
    machine = boot("amd", version=601)
    assert record(machine)[0] == {"cycles:P": close_to(machine.expected("cycles"))}


@pytest.mark.parametrize("kind, event, reason", [
    ("amd", "ibs_op//", "only takes samples"), ("neoverse", "arm_spe//", "only takes samples"),
    ("intel_server", "intel_pt//", "writes a trace"), ("neoverse", "cycles:I", "cannot leave out idle time"),
])  # fmt: skip
def test_what_cannot_be_counted_has_no_value(count, boot, kind, event, reason):
    found = count("--source", "hardware", "-e", event, "true", env=boot(kind).env)["events"][event]
    assert found["value"] is None and reason in found["reason"]


@pytest.mark.parametrize("options", ["-e topdown-retiring", "-e msr/tsc/", "-a -e uncore_imc/cas_count_read/"])
def test_what_cannot_be_sampled(refusal, boot, options):
    assert "'misscope stat' counts it" in refusal(boot("intel_server"), f"record {options}")


def test_a_name_that_a_core_shares_with_its_cluster(count, boot):
    machine = boot("neoverse", ran_us={0: 1000})
    dsu = [machine.pmus["arm_dsu_0"]]
    assert values(count("-a", "-e", "L3D_CACHE_REFILL,arm_dsu/l3d_cache_refill/,bus_access", "true", env=machine.env)) == {
        "L3D_CACHE_REFILL": close_to(machine.expected("l3d_cache_refill")),
        "arm_dsu/l3d_cache_refill/": close_to(machine.expected("l3d_cache_refill", dsu)),
        "bus_access": close_to(machine.expected("bus_access", dsu)),
    }


def test_only_units_of_one_kind_are_added_up(count, refusal, boot):
    machine = boot("intel_server", ran_us={0: 1000})
    controllers = [machine.pmus["uncore_imc_0"], machine.pmus["uncore_imc_1"]]
    found = count("-a", "-e", "cas_count_read,imc/clockticks/", "true", env=machine.env)
    assert values(found)["cas_count_read"] == close_to(machine.expected("cas_count_read", controllers) * 64 / 2**20)
    assert values(found)["imc/clockticks/"] == close_to(machine.expected("clockticks", controllers))
    assert "write uncore_imc_0/clockticks/ or uncore_upi_0/clockticks/" in refusal(machine, "stat -a -e clockticks")
    assert "cannot be added" in refusal(machine, "stat -a -e uncore_*/clockticks/")


@pytest.mark.skipif(PAGE != 4096, reason="the sizes are worked out for pages of 4 KiB")
@pytest.mark.parametrize("cpus", [2, 64])
@pytest.mark.parametrize("user, options, settings, ring_kib, aux_kib", [
    ("root", "-e arm_spe//", {}, 512, 4096),
    ("user", "-e arm_spe//", {}, 128, 256),  # with 64 KiB for SPE's own records and two control pages, of 516
    ("root", "--call-graph dwarf", {}, 4096, 0),
    ("container", "--call-graph dwarf", {}, 512, 0),
    ("user", "--call-graph dwarf", {"paranoid": -1}, 4096, 0),
    ("user", "", {"pages_of_other_recordings": 100}, 256, 0),
])  # fmt: skip
def test_all_cpus_share_the_memory_that_may_be_locked(record, boot, cpus, user, options, settings, ring_kib, aux_kib):
    machine = boot("neoverse", cpus=cpus, user=user, **settings)
    record(machine, *options.split())
    used = machine.used(software=True)
    assert [each.ring_bytes // KIB for each in used if each.pmu == "software"] == [ring_kib] * cpus
    assert [each.aux_bytes // KIB for each in used if each.pmu != "software"] == [aux_kib] * cpus


def test_a_size_that_was_asked_for_does_not_shrink(refusal, boot):
    assert "use a smaller -m" in refusal(boot("amd", user="user"), "record -m 4M")


@pytest.mark.parametrize("version, is_generic", [(510, False), (601, False), (606, True)])
def test_generic_events_on_big_little(count, boot, version, is_generic):
    machine = boot("big_little", version=version)
    names = ["cycles", "branches", "L1-dcache-load-misses"]
    found = count("-e", ",".join(names), "true", env=machine.env)
    assert values(found) == {name: close_to(machine.expected(name)) for name in names}
    assert {each.type in (0, 3) for each in machine.used()} == {is_generic}


@pytest.mark.parametrize("kind", ["intel_server", "hybrid_intel"])
@pytest.mark.parametrize("events, groups", [
    ("{slots,%s}", 1), ("{%s,slots}", 1), ("{cycles,%s}", 1), ("%s", 1), ("%s,cycles,slots", 1), ("{%s}:D", 1),
    ("%s,topdown-retiring:u", 2), ("{slots:u,%s}", 2), ("%s,cpu/topdown-retiring/", 2),
])  # fmt: skip
def test_topdown_events_follow_slots(count, boot, kind, events, groups):
    machine = boot(kind)
    found = values(count("-e", events % ",".join(TOPDOWN), "true", env=machine.env))
    for name, value in found.items():
        bare = re.sub(r"^cpu/|/$|:.*", "", name)
        assert value == close_to(machine.expected(bare, user_only=name.endswith(":u"))), name
    assert len(found) >= 4 and sum(each.code == 0x400 for each in machine.used()) == groups


@pytest.mark.parametrize("kind", ["intel_server", "hybrid_intel"])
def test_topdown(count, boot, kind):
    machine = boot(kind, user="user")
    found = count("--topdown", "true", env=machine.env)["topdown"]
    for core, shares in zip(sorted(machine.cores, key=lambda pmu: pmu.name), found, strict=True):
        rates = [core.rate(name) for name in TOPDOWN]
        assert [value for value in shares.values() if isinstance(value, float)] == approx([rate / sum(rates) for rate in rates])


def test_an_event_that_one_kind_of_core_lacks(count, misscope, boot):
    machine = boot("hybrid_intel")
    big = machine.pmus["cpu_core"]
    found = count("true", env=machine.env)
    misses = found["events"]["L1-dcache-load-misses"]
    assert (misses["value"], misses["only_on"]) == (close_to(machine.expected("L1-dcache-load-misses", [big])), "cpu_core")
    assert found["metrics"]["L1-dcache-load-misses-rate"] == close_to(big.rate("L1-dcache-load-misses") / big.rate("L1-dcache-loads"))
    table = misscope("stat", "-e", "L1-dcache-load-misses", "true", env=machine.env).stderr
    assert "(on cpu_core only; counted for 75.0% of the time)" in table
    on_atom = count("true", env=boot("hybrid_intel", ran_us={1: 1000}).env)["events"]["L1-dcache-load-misses"]
    assert on_atom["value"] is None and "kind of core" in on_atom["reason"]


@pytest.mark.parametrize("options, ran_us, is_complete", [
    ("-e L1-dcache-load-misses", {0: 900, 1: 100}, False), ("-e L1-dcache-load-misses", {0: 900}, True),
    ("-e cpu_core/L1-dcache-load-misses/", {0: 900, 1: 100}, True),
    ("-a -e L1-dcache-load-misses", {0: 900}, False), ("-C 0 -e L1-dcache-load-misses", {0: 900}, True),
])  # fmt: skip
def test_a_count_that_misses_a_kind_of_core_is_incomplete(count, boot, options, ran_us, is_complete):
    assert count(*options.split(), "true", env=boot("hybrid_intel", ran_us=ran_us).env)["complete"] == is_complete


def test_samples_of_an_event_that_one_kind_of_core_lacks(record, refusal, boot):
    machine = boot("hybrid_intel", ran_us={0: 300_000, 1: 100_000})
    totals, summary = record(machine, "-e", "L1-dcache-load-misses")
    assert totals == {"L1-dcache-load-misses": close_to(machine.expected("L1-dcache-load-misses"))}
    (warning,) = summary["warnings"]
    assert "exists only on cpu_core" in warning and not summary["complete"]
    assert "none of the CPUs" in refusal(machine, "record -C 1 -e L1-dcache-load-misses")


def test_time_on_another_kind_of_core_is_not_scaled_up(count, boot):
    machine = boot("hybrid_intel")
    events = count("-e", "cycles,cpu_atom/cycles/", "true", env=machine.env)["events"]
    parts = {pmu.name: close_to(machine.expected("cycles", [pmu])) for pmu in machine.cores}
    assert (events["cycles"]["source"], events["cycles"]["core_kinds"]) == ("measured", parts)
    assert events["cpu_atom/cycles/"].items() >= dict(value=parts["cpu_atom"], source="measured", time_share=0.25).items()


@pytest.mark.parametrize("target", [[], ["-a"]])
def test_each_kind_of_core_is_scaled_by_its_own_turns(count, boot, target):
    """The watchdog leaves 7 counters on the big cores, and 5 on the small ones."""
    machine = boot("hybrid_intel")
    events = count(*target, "-e", ",".join(f"branches/name=b{n}/" for n in range(10)), "true", env=machine.env)["events"]
    assert (events["b0"]["value"], events["b0"]["source"]) == (close_to(machine.expected("branches")), "scaled")
    assert events["b0"]["time_share"] == close_to(0.75 * 0.7 + 0.25 * 0.5)


def test_a_group_is_opened_for_each_kind_of_core_and_cpu(count, boot):
    machine = boot("hybrid_intel", cpus=4, ran_us={0: 5, 1: 70, 3: 900})
    found = count("-C", "1-3", "-e", "{cycles,instructions}", "true", env=machine.env)
    machine.ran_us.pop(0)
    assert values(found) == {name: close_to(machine.expected(name)) for name in ("cycles", "instructions")}
    groups = {(each.leader, each.pmu, each.cpu) for each in machine.used()}
    assert sorted(group[1:] for group in groups) == [("cpu_atom", 2), ("cpu_atom", 3), ("cpu_core", 1)]


def test_a_kind_of_core_that_is_offline(count, boot):
    machine = boot("big_little", ran_us={0: 1000})
    machine.write("sys/devices/system/cpu/online", "0")
    assert values(count("-a", "-e", "cycles", "true", env=machine.env)) == {"cycles": close_to(machine.expected("cycles"))}


@pytest.mark.parametrize("kind", MACHINES)
@pytest.mark.parametrize("events", ["{cycles,branches}:De", "{cycles,branches:De}"])
def test_only_a_leader_is_pinned(record, boot, kind, events):
    machine = boot(kind)
    totals, _ = record(machine, "-e", events)
    assert list(totals.values()) == [close_to(machine.expected(name)) for name in ("cycles", "branches")]
    assert all(each.pinned == each.exclusive == each.disabled == (each.leader == each.id) for each in machine.used())


def test_samples_of_events_that_took_turns_are_incomplete(record, boot):
    machine = boot("amd", ran_us={0: 200_000})
    totals, summary = record(machine, "-F", 100, "-e", ",".join(f"branches/name=b{n}/" for n in range(10)))
    assert totals["b0"] == close_to(machine.expected("branches") / 2)
    assert not summary["complete"] and "b0 had a counter for only 50% of the time" in summary["warnings"][0]


def test_a_group_that_does_not_fit(count, refusal, boot):
    machine = boot("amd")
    group = lambda size: "{" + ",".join(f"branches/name=b{n}/" for n in range(size)) + "}"  # noqa: E731
    for command in ("stat", "record"):
        assert "make the group smaller" in refusal(machine, f"{command} -e {group(7)}")
    assert "nmi_watchdog" in count("-e", group(6), "true", env=machine.env)["events"]["b0"]["reason"]
    weak = values(count("-e", group(7) + ":W", "true", env=machine.env))
    assert list(weak.values()) == [close_to(machine.expected("branches"))] * 7


def test_no_inherit_on_an_old_kernel(refusal, boot):
    assert "--no-inherit needs Linux 5.13" in refusal(boot("neoverse", version=510), "stat --no-inherit")


@pytest.mark.parametrize("paranoid, events, capability", [(2, "cycles:k", "perfmon"), (3, "cycles", "sys_admin"), (4, "cycles", "sys_admin")])
def test_the_remedies_work(count, refusal, boot, paranoid, events, capability):
    message = refusal(boot("amd", user="user", paranoid=paranoid), f"stat -e {events}")
    level, named = re.search(r"sysctl kernel.perf_event_paranoid=(\d).*CAP_(\w+)", message).groups()
    assert named.lower() == capability
    for settings in ({"paranoid": int(level)}, {"paranoid": paranoid, f"cap_{capability}": 1}):
        assert values(count("--source", "hardware", "-e", events, "true", env=boot("amd", user="user", **settings).env))[events]


def test_guests_make_no_rate_with_the_host(count, boot):
    assert "ipc" not in count("-e", "instructions,cycles:G", "true", env=boot("amd").env)["metrics"]


@pytest.mark.simulator  # libpfm4 has the tables of its own architecture only
@pytest.mark.parametrize("spelling, fields", [
    # Intel's manual: UOPS_ISSUED.ANY is event 0EH with mask 01H; edge is bit 18, and cmask starts at bit 24.
    ("uops_issued.any:c=1:e", dict(config=0x104010E, exclusive=0)),
    ("uops_issued.any:c=1:e:u", dict(config=0x104010E, exclusive=0, exclude_kernel=1)),
    ("uops_issued.any:u:k", dict(exclude_user=0, exclude_kernel=0)),
    ("uops_issued.any:D", dict(config=0x10E, pinned=1, exclude_guest=1)),
    ("uops_issued.any:mg:c=1", dict(exclude_host=1, exclude_guest=0)),
    ("{uops_issued.any}:e", dict(config=0x10E, exclusive=1)),
    ("cpu/uops_issued.any,cmask=2/k", dict(config=0x200010E, exclude_user=1)),
    ("uops_issued.any/inv,cmask=1/", dict(config=0x180010E)),
    ("L2_LINES_IN:I", dict(config=0x1F1, exclude_idle=0)),
])  # fmt: skip
def test_libpfms_attributes(count, boot, spelling, fields):
    machine = boot("intel_server")
    count("-e", spelling, "true", env=machine.env | {"LIBPFM_FORCE_PMU": "hsw"})
    (used,) = machine.used()
    assert vars(used).items() >= fields.items()
