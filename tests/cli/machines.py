"""Five machines that we do not have, for programs/synthetic_kernel/ to stand in for.

Their files in /sys and their codes are those of the real drivers. How often each event happens is
made up: see `Pmu.rate`. The watched thread runs for 30 ms on the first CPU and 10 ms on the last.
"""

import json
import os
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from counting import plain_environment

FIRST_US, LAST_US = 30_000, 10_000
WITH_KERNEL = 1.1  # the kernel adds a tenth to every event
PAGE = os.sysconf("SC_PAGESIZE")

# The types and configs of perf_event_open(2).
GENERIC = {
    "cycles": (0, 0), "instructions": (0, 1), "cache-references": (0, 2), "cache-misses": (0, 3),
    "branches": (0, 4), "branch-misses": (0, 5), "L1-dcache-loads": (3, 0), "L1-dcache-load-misses": (3, 0x10000),
    "LLC-load-misses": (3, 0x10002), "dTLB-load-misses": (3, 0x10003),
}  # fmt: skip


def codes(*numbers):
    """The code of each generic event, in the order of GENERIC. None if the driver has none."""
    return {name: code for name, code in zip(GENERIC, numbers, strict=True) if code is not None}


GOLDEN_COVE = codes(0x3C, 0xC0, 0x4F2E, 0x412E, 0xC4, 0xC5, 0x81D0, 0xE124, 0x12A, 0xE12)
GRACEMONT = codes(0x3C, 0xC0, 0x4F2E, 0x412E, 0xC4, 0xC5, 0x81D0, None, 0x1B7, 0xE08)
ZEN = codes(0x76, 0xC0, 0xFF60, 0x964, 0xC2, 0xC3, 0x40, 0xC860, None, 0xF045)
ARM = codes(0x11, 0x08, 0x04, 0x03, 0x21, 0x10, 0x04, 0x03, 0x37, 0x05)

INTEL_FORMAT = dict(event="config:0-7", umask="config:8-15", edge="config:18", pc="config:19", inv="config:23",
                    cmask="config:24-31", offcore_rsp="config1:0-63", ldlat="config1:0-15", frontend="config1:0-23")  # fmt: skip
AMD_FORMAT = dict(event="config:0-7,32-35", umask="config:8-15", edge="config:18", inv="config:23", cmask="config:24-31")
SPE_FORMAT = dict(ts_enable="config:0", pa_enable="config:1", jitter="config:16", load_filter="config:33",
                  event_filter="config1:0-63", min_latency="config2:0-11")  # fmt: skip
TOPDOWN = ["topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"]
INTEL_EVENTS = {"cpu-cycles": 0x3C, "instructions": 0xC0, "branch-misses": 0xC5}
BIG_CORE_EVENTS = INTEL_EVENTS | {"slots": 0x400} | dict(zip(TOPDOWN, (0x8000, 0x8100, 0x8200, 0x8300)))
ATOM_EVENTS = INTEL_EVENTS | dict(zip(TOPDOWN, (0xC2, 0x73, 0x71, 0x74)))
ARM_EVENTS = dict(cpu_cycles=0x11, inst_retired=0x08, l1d_cache=0x04, l1d_cache_refill=0x03, br_retired=0x21, br_mis_pred=0x10,
                  l1d_tlb_refill=0x05, ll_cache_miss_rd=0x37, l3d_cache_refill=0x2A)  # fmt: skip


@dataclass
class Pmu:
    name: str
    driver: str
    type: int
    cpus: range
    counters: int = 0
    generic: dict = field(default_factory=dict)  # a generic event's name: its code
    events: dict = field(default_factory=dict)  # a name in /sys: its code
    format: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)

    def rate(self, event):
        """In user mode, in each microsecond. It differs between codes and PMUs, so that a mix-up shows."""
        code = event if isinstance(event, int) else (self.events | self.generic)[event]
        return 10 * (code % 251 + 3 * self.type)


def cpu_list(cpus):
    return f"{cpus[0]}-{cpus[-1]}"


def intel_core(name, driver, type, cpus):
    files = {} if name == "cpu" else {"cpus": cpu_list(cpus)}
    counters, generic, events = (8, GOLDEN_COVE, BIG_CORE_EVENTS) if driver == "intel" else (6, GRACEMONT, ATOM_EVENTS)
    files["events/mem-loads"] = "event=0xcd,umask=0x1,ldlat=3" if driver == "intel" else "event=0xd0,umask=0x5,ldlat=3"
    return Pmu(name, driver, type, cpus, counters, generic, events, INTEL_FORMAT, files)


def arm_core(name, type, cpus, **more_events):
    files = {"cpus": cpu_list(cpus), "caps/slots": "0x00000008"}
    return Pmu(name, "arm", type, cpus, 6, ARM, ARM_EVENTS | more_events, dict(event="config:0-15", long="config1:0"), files)


def uncore(name, type, cpus, events, driver="uncore", **files):
    format = dict(event="config:0-7", umask="config:8-15")
    return Pmu(name, driver, type, cpus, 4, events=events, format=format, files={"cpumask": 0, **files})


def intel_server(cpus, version):
    unit = {"events/cas_count_read.scale": "6.103515625e-5", "events/cas_count_read.unit": "MiB"}
    memory = [uncore(f"uncore_imc_{n}", 20 + n, cpus, dict(cas_count_read=0xCF05, clockticks=0x101), **unit) for n in (0, 1)]
    others = [uncore("uncore_upi_0", 22, cpus, dict(clockticks=1)), Pmu("msr", "msr", 9, cpus, events=dict(tsc=0), format=dict(event="config:0-63"))]
    tracer = Pmu("intel_pt", "software", 8, cpus)
    return "GenuineIntel-6-8F-8", [intel_core("cpu", "intel", 4, cpus), *memory, *others, tracer]


def hybrid_intel(cpus, version):
    big, small = cpus[: len(cpus) // 2], cpus[len(cpus) // 2 :]
    return "GenuineIntel-6-97-2", [intel_core("cpu_core", "intel", 4, big), intel_core("cpu_atom", "atom", 10, small)]


def amd(cpus, version):
    events = {"cpu-cycles": 0x76, "instructions": 0xC0}
    ibs_format = dict(cnt_ctl="config:19") | (dict(swfilt="config2:0") if version >= 614 else {})
    return "AuthenticAMD-26-2-1", [
        Pmu("cpu", "amd", 4, cpus, 6, ZEN, events, AMD_FORMAT),
        Pmu("ibs_op", "ibs", 11, cpus, generic={"the cycles that it counts": 0}, format=ibs_format),
    ]


def neoverse(cpus, version):
    spe = Pmu("arm_spe_0", "spe", 9, cpus, format=SPE_FORMAT, files={"cpumask": cpu_list(cpus), "caps/min_interval": 1024})
    dsu = uncore("arm_dsu_0", 10, cpus, dict(cycles=0x11, l3d_cache_refill=0x2A, bus_access=0x19), driver="dsu")
    return [0x410FD4F1] * len(cpus), [arm_core("armv8_pmuv3_0", 8, cpus, stall_slot_frontend=0x3E), spe, dsu]


def big_little(cpus, version):
    little, big = cpus[: len(cpus) // 2], cpus[len(cpus) // 2 :]
    midrs = [0x412FD050] * len(little) + [0x414FD0B0] * len(big)
    return midrs, [arm_core("armv8_cortex_a55", 8, little), arm_core("armv8_cortex_a76", 9, big, mem_access=0x13)]


MACHINES = {each.__name__: each for each in (intel_server, hybrid_intel, amd, neoverse, big_little)}
# Debian 12's kernel is the usual one on such boards, and is older than Arm's extended type.
USUAL_VERSIONS = dict.fromkeys(MACHINES, 612) | {"big_little": 601}
CAPABILITIES = {
    "root": ["sys_admin", "perfmon", "ipc_lock"],
    "user": [],
    "container": ["perfmon"],  # its root, with --cap-add PERFMON
}


class Machine:
    """Run misscope or perf with `env`. `settings` are the fields of Machine in kernel.h."""

    def __init__(self, folder, library, kind, cpus=2, user="root", ran_us=None, **settings):
        self.folder, self.cpus, self.is_user = folder, range(cpus), user == "user"
        self.ran_us = ran_us or {0: FIRST_US, cpus - 1: LAST_US}
        settings = {
            "version": USUAL_VERSIONS[kind], "paranoid": 2, "max_sample_rate": 100_000, "max_precise": 3, "cpus": cpus,
            "watchdog_counters": 1, "mlock_pages": 512 * 1024 // PAGE + 1, "memlock_pages": 64 * 1024 // PAGE,
            **{f"cap_{name}": 1 for name in CAPABILITIES[user]}, **settings,
        }  # fmt: skip
        self.identity, pmus = MACHINES[kind](self.cpus, settings["version"])
        self.pmus = {pmu.name: pmu for pmu in pmus}
        self.cores = [pmu for pmu in pmus if pmu.driver in ("intel", "atom", "amd", "arm")]
        self.software = Pmu("software", "software", 1, self.cpus, generic={"page-faults": 2, "context-switches": 3})
        self.write_description(settings, [self.software, *pmus])
        self.write_kernel_files(settings, [self.software, *pmus])
        self.env = plain_environment(LD_PRELOAD=str(library), SYNTHETIC_KERNEL=str(folder), MISSCOPE_KERNEL_ROOT=str(folder))
        # Otherwise libpfm would give the names of the processor that runs the tests.
        self.env["LIBPFM_FORCE_PMU"] = "perf"
        self.env.pop("MISSCOPE_EVENT_LISTS", None)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(f"{text}\n")

    def write_description(self, settings, pmus):
        lines = [f"{name} {value}" for name, value in settings.items()]
        lines += [f"ran {cpu} {time_us * 1000}" for cpu, time_us in self.ran_us.items()]
        for pmu in pmus:
            lines.append(f"pmu {pmu.name} {pmu.driver} {pmu.type} {pmu.cpus[0]} {pmu.cpus[-1]} {pmu.counters}")
            for name, code in [*pmu.generic.items(), *((None, code) for code in pmu.events.values())]:
                lines.append("code {} {} {} {}".format(code, pmu.rate(code), *GENERIC.get(name, (-1, 0))))
        self.write("machine", "\n".join(lines))

    def write_kernel_files(self, settings, pmus):
        self.write("proc/sys/kernel/perf_event_paranoid", settings["paranoid"])
        self.write("proc/sys/kernel/perf_event_max_sample_rate", settings["max_sample_rate"])
        self.write("proc/sys/kernel/perf_event_mlock_kb", settings["mlock_pages"] * PAGE // 1024)
        for name in ("online", "possible", "present"):
            self.write(f"sys/devices/system/cpu/{name}", cpu_list(self.cpus))
        if isinstance(self.identity, str):
            vendor, family, model, stepping = self.identity.split("-")
            self.write("proc/cpuinfo", f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {int(model, 16)}\nstepping\t: {stepping}")
        else:
            for cpu in {pmu.cpus[0] for pmu in self.cores}:
                self.write(f"sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1", f"{self.identity[cpu]:#018x}")
        for pmu in pmus:
            files = {"type": pmu.type, **{f"format/{term}": bits for term, bits in pmu.format.items()}, **pmu.files}
            for name, code in pmu.events.items():
                has_mask = "umask" in pmu.format and code >> 8
                files[f"events/{name}"] = f"event={code & 0xFF:#x},umask={code >> 8:#x}" if has_mask else f"event={code:#x}"
            for path, text in files.items():
                self.write(f"sys/bus/event_source/devices/{pmu.name}/{path}", text)

    def expected(self, event, pmus=None, user_only=None):
        """How often it happened, on those cores or other PMUs that have it."""
        owners = [pmu for pmu in pmus or self.cores if isinstance(event, int) or event in pmu.generic | pmu.events]
        in_user_mode = sum(pmu.rate(event) * time_us for pmu in owners for cpu, time_us in self.ran_us.items() if cpu in pmu.cpus)
        return in_user_mode * (1 if (self.is_user if user_only is None else user_only) else WITH_KERNEL)

    def used(self, software=False):
        """The events that were read since the last call, in the order of opening."""
        log = self.folder / "log"
        events = [SimpleNamespace(**json.loads(line)) for line in log.read_text().splitlines()] if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted((each for each in events if software or each.pmu != "software"), key=lambda each: each.id)


@pytest.fixture
def boot(root, tmp_path_factory, compile_program):
    """boot(kind, **options of Machine) gives a Machine."""
    calls, *others = (root / f"tests/cli/programs/synthetic_kernel/{name}.c" for name in ("calls", "rules", "counts"))
    library = compile_program(calls, *others, "-shared", "-fPIC")
    return lambda kind, **options: Machine(tmp_path_factory.mktemp("machine"), library, kind, **options)
