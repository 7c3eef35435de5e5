"""For the same spelling on the same machine, misscope opens what `perf stat -vv` says that it opens."""

import re
import subprocess

import pytest
from counting import count  # noqa: F401
from machines import boot  # noqa: F401

pytestmark = pytest.mark.needs("perf")

FIELDS = ["type", "config", "config1", "config2", "exclude_user", "exclude_kernel", "exclude_hv", "exclude_idle"]
FIELDS += ["exclude_host", "exclude_guest", "precise_ip", "pinned", "exclusive", "inherit", "disabled", "enable_on_exec"]
PERFS_NAMES = {"{ bp_addr, config1 }": "config1", "{ bp_len, config2 }": "config2"}

# An element is one command line's -e.
ANY_MACHINE = [
    "cycles,cpu-cycles:u,instructions,branches,branch-instructions:u,branch-misses,cache-references,cache-misses",
    "L1-dcache-loads,dTLB-load-misses:u",
    "task-clock,cpu-clock,page-faults,faults:u,minor-faults,major-faults,cs,migrations,alignment-faults",
    "cycles:u,cycles:k,cycles:h,cycles:uk,cycles:ukh,cycles:D,cycles:e",
    "cycles:H,cycles:G,cycles:GH,cycles:uG,cycles:kH",
    "{cycles,instructions},{branches,branch-misses}:u",
    "{cycles:k,instructions}:u",
    "{cycles,instructions}:W",
    "cycles/name=busy/,instructions/period=1000/u",
]
# With several kinds of core, perf puts a raw code on only one of them, and pins only one's group.
ONE_KIND_OF_CORE = ["r11,r8:u", "{cycles,instructions}:D", "{cycles,instructions}:e"]
X86_TERMS = [
    "cpu/event=0xd1,umask=0x08/,cpu/event=14,umask=1,cmask=1,inv/u,cpu/event=0x3c,edge=1,cmask=0x10,name=x/",
    "cpu/config=0x1c2,config1=5/,cpu/r1c2/,cpu/event=0xc0,period=100000/,cpu/cpu-cycles,cmask=2,inv/",
    "{cycles,page-faults},{cs,instructions},cycles:I",
]
SPELLINGS = {
    "intel_server": [
        *X86_TERMS,
        "LLC-load-misses,L1-dcache-load-misses,cpu/instructions/,cpu/branch-misses/u",
        "mem-loads,cpu/mem-loads/u,cpu/event=0xcd,umask=1,ldlat=30/,cpu/event=0x2a,umask=1,offcore_rsp=0x3FBFC00001/",
        "{slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound}",
        "msr/tsc/",
        "-a uncore_imc_0/cas_count_read/,uncore_imc/event=4,umask=3/",
        "-a imc/clockticks/",
        "-a cas_count_read",
    ],
    "amd": [*X86_TERMS, "cpu/event=0x1a0,umask=0x1e/,r100001ea0"],
    "neoverse": [
        "armv8_pmuv3_0/event=0x11/,armv8_pmuv3_0/inst_retired/u,armv8_pmuv3_0/event=8,long/,br_retired,INST_RETIRED:u",
        "-a arm_dsu_0/l3d_cache_refill/,arm_dsu/event=0x19/",
    ],
    "hybrid_intel": ["cpu_core/event=0xd1,umask=8/,cpu_atom/event=0xc4/u,cpu_atom/cycles/,cpu_core/L1-dcache-loads/", "mem-loads"],
    "big_little": ["armv8_cortex_a76/mem_access/,armv8_cortex_a55/event=8/u,inst_retired,mem_access"],
}

# Older ones open a generic event on only one kind of core, or cannot make such groups.
PERF_KNOWS_HYBRID = (6, 5)


def fields_to_compare(spelling):
    left_out = set()
    if not re.search(r":\w*[GH]", spelling):
        left_out.add("exclude_guest")  # we always leave guests out; perf does with some modifiers and versions
    if spelling.startswith("-a"):
        left_out.add("inherit")  # it means nothing for a whole CPU
    return [name for name in FIELDS if name not in left_out]


def opened_by_perf(machine, options):
    environment = machine.env | {"SYSFS_PATH": str(machine.folder / "sys"), "PERF_CPUID": "none-0-0-0"}
    log = subprocess.run(["perf", "stat", "-vv", *options, "true"], env=environment, capture_output=True, text=True).stderr
    found = []
    for attr, outcome in re.findall(r"perf_event_attr:\n(.*?)\n-{20,}\n(sys_perf_event_open[^\n]*)", log, re.S):
        fields = {PERFS_NAMES.get(name, name): value for name, value in re.findall(r"^  (\{.*?\}|\w+) +(\S+)", attr, re.M)}
        # One with no read_format only asks what the kernel can do.
        if "read_format" in fields and re.search(r"= \d+$", outcome):
            found.append({name: int(fields.get(name, "0"), 0) for name in FIELDS})
    machine.used()
    return found


def opened_by_misscope(count, machine, options):
    count("--source", "hardware", *options, "true", env=machine.env)
    is_cpu_clock = lambda each: (each.pmu, each.config) == ("software", 9)  # noqa: E731
    return [{name: vars(each)[name] for name in FIELDS} for each in machine.used(software=True) if not is_cpu_clock(each)]


def perf_version():
    text = subprocess.run(["perf", "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", text).groups()))


@pytest.mark.parametrize("kind", SPELLINGS)
def test_the_same_attrs(count, boot, kind):
    machine = boot(kind, version=612)
    spellings = SPELLINGS[kind] + (ONE_KIND_OF_CORE if len(machine.cores) == 1 else [])
    if len(machine.cores) == 1 or perf_version() >= PERF_KNOWS_HYBRID:
        spellings += ANY_MACHINE
    for spelling in spellings:
        *target, events = spelling.split()
        options = [*target, "-e", events]
        opened = opened_by_misscope(count, machine, options), opened_by_perf(machine, options)
        ours, theirs = ({tuple((name, attr[name]) for name in fields_to_compare(spelling)) for attr in attrs} for attrs in opened)
        assert ours and ours == theirs, spelling


@pytest.mark.parametrize("spelling, ours, reason", [
    ("cpu/mem-loads,ldlat=4/", dict(config=0x1CD, config1=4), "a term replaces the named event's 3, where perf may OR the two"),
    ("cycles:pp", dict(precise_ip=0), "perf stat keeps the precision, which x86 refuses for counting"),
    ("topdown-retiring", dict(config=0x8000, disabled=0), "we add the leader `slots`, which some versions of perf do not"),
])  # fmt: skip
def test_where_we_differ_on_purpose(count, boot, spelling, ours, reason):
    assert opened_by_misscope(count, boot("intel_server"), ["-e", spelling])[-1].items() >= ours.items(), reason
