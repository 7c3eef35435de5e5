"""Vendors' event names from MISSCOPE_EVENT_LISTS. The lists here are small ones in the vendors' forms."""

import json

import pytest
from counting import count, values  # noqa: F401
from fuzzing import fuzz
from machines import FIRST_US, WITH_KERNEL, boot  # noqa: F401


def intel_event(name, code, mask, **more):
    blank = dict.fromkeys(["CounterMask", "Invert", "EdgeDetect"], "0") | dict(MSRIndex="0x00", MSRValue="0x00", Errata="null")
    return blank | dict(EventName=name, EventCode=code, UMask=mask, BriefDescription=f"About {name}", **more)


def intel_file(*events):
    return {"Header": {"Version": "1"}, "Events": list(events)}


INTEL = {
    "mapfile.csv": """Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name
GenuineIntel-6-8,V1,/OTHER/absent.json,core,,,
GenuineIntel-6-8F-[01234],V1,/OTHER/absent.json,core,,,
GenuineIntel-6-8F-[5-9],V1,/SERVER/events/core.json,core,,,
GenuineIntel-6-8F,V1,/SERVER/events/uncore.json,uncore,,,
GenuineIntel-6-8F,V1,/SERVER/metrics/absent.json,metrics,,,
GenuineIntel-6-97,V1,/HYBRID/events/small.json,hybridcore,0x20,0x000001,Atom
GenuineIntel-6-97,V1,/HYBRID/events/big.json,hybridcore,0x40,0x000001,Core
""",
    "SERVER/events/core.json": intel_file(
        intel_event("INST_RETIRED.ANY", "0x00", "0x01", Counter="Fixed counter 0"),
        intel_event("TOPDOWN.SLOTS", "0x00", "0x04", Counter="Fixed counter 3"),
        intel_event("LOADS.MISS", "0xd1", "0x08", UMaskExt="0x00"),
        intel_event("STALLS.STARTS", "0xA3", "0x04", CounterMask="12", Invert="1", EdgeDetect="1"),
        intel_event("OCR.READS", "0x2A,0x2B", "0x01", MSRIndex="0x1a6,0x1a7", MSRValue="0x3FBFC00001"),
        intel_event("OFFCORE_RESPONSE:request=READ:response=ANY", "0xB7, 0xBB", "0x01", MSRIndex="0x1a6", MSRValue="0x10001"),
        intel_event("LOADS.SLOW", "0xcd", "0x01", MSRIndex="0x3F6", MSRValue="0x80"),
        intel_event("NEEDS.WIDER_MASK", "0xc4", "0x01", UMaskExt="0x01"),
        intel_event("NEEDS.EQUAL", "0xc4", "0x01", Equal="1"),
        intel_event("NEEDS.REGISTER", "0xc4", "0x01", MSRIndex="0x999", MSRValue="1"),
        intel_event("NEEDS.NUMBER", "0xZZ", "0x01"),
    ),
    "SERVER/events/uncore.json": intel_file(
        intel_event("UNC_M_READS", "0x05", "0xcf", Unit="iMC", Filter="na", ScaleUnit="64Bytes"),
        intel_event("UNC_UPI_TICKS", "0x01", "0x00", Unit="UPI LL"),
        intel_event("UNC_CHA_LOOKUPS", "0x34", "0x01", Unit="CHA"),
        intel_event("NEEDS.FILTER", "0x34", "0x01", Unit="iMC", Filter="Filter1"),
    ),
    "HYBRID/events/big.json": intel_file(intel_event("WALKS", "0x12", "0x0e"), intel_event("BIG_ONLY", "0x24", "0xe1")),
    "HYBRID/events/small.json": intel_file(intel_event("WALKS", "0x08", "0x0e")),
}
PERF = {
    "pmu-events/arch/x86/mapfile.csv": """Family-model,Version,Filename,EventType
GenuineIntel-6-(97|9A),v1,hybrid,core
AuthenticAMD-26-([12467][[:xdigit:]]|[[:xdigit:]]),v1,zen,core
AuthenticAMD-26-[[:xdigit:]]+,v1,absent,core
""",
    "pmu-events/arch/x86/zen/decode.json": [
        dict(EventName="slots_lost.backend", EventCode="0x1a0", UMask="0x1e"),
        dict(MetricName="a_metric", MetricExpr="1"),
    ],
    "pmu-events/arch/x86/zen/metricgroups.json": {"group": "Not a list"},
    "pmu-events/arch/x86/hybrid/memory.json": [
        dict(EventName="WALKS", EventCode="0x8", UMask="0xe", Unit="cpu_atom"),
        dict(EventName="WALKS", EventCode="0x12", UMask="0xe", Unit="cpu_core"),
    ],
    "pmu-events/arch/arm64/mapfile.csv": """# MIDR,Version,Folder,Type
0x00000000411fd4f0,v1,arm/absent,core
0x00000000410fd4f0,v1,arm/server,core
0x00000000410fd050,v1,arm/little,core
0x00000000410fd0b0,v1,arm/big,core
""",
    "pmu-events/arch/arm64/common.json": [
        dict(EventName="DTLB_WALK", EventCode="0x34", BriefDescription="A walk"),
        dict(EventName="NOT_IMPLEMENTED", EventCode="0x35"),
    ],
    "pmu-events/arch/arm64/arm/server/tlb.json": [dict(ArchStdEvent="DTLB_WALK"), dict(ArchStdEvent="a_metric")],
    "pmu-events/arch/arm64/arm/little/tlb.json": [dict(ArchStdEvent="DTLB_WALK"), dict(EventName="OWN", EventCode="0xC1")],
    "pmu-events/arch/arm64/arm/big/tlb.json": [dict(ArchStdEvent="DTLB_WALK"), dict(EventName="OWN", EventCode="0xD7")],
}
ARM = {
    "pmu/a.json": {"cpuid": "0x41d0c", "events": [dict(code=1, name="DTLB_WALK")]},
    "pmu/b.json": {"cpuid": "0x41d4f", "events": [dict(code=52, name="DTLB_WALK", description="A walk"), dict(code=192)]},
}


@pytest.fixture
def with_lists(boot, tmp_path):
    """with_lists(kind, files, inner="") gives a Machine whose `env` names those lists."""

    def make(kind, files, inner=""):
        for name, content in files.items():
            path = tmp_path / "lists" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        machine = boot(kind)
        machine.env["MISSCOPE_EVENT_LISTS"] = str(tmp_path / "lists" / inner)
        return machine

    return make


# In config, the mask starts at bit 8, edge is bit 18, inv 23 and cmask starts at 24. AMD's codes go on at bit 32.
@pytest.mark.parametrize("kind, files, inner, options, expected", [
    ("intel_server", INTEL, "", "-e loads.miss,Inst_Retired.Any:u", [("cpu", 0x08D1, 0), ("cpu", 0xC0, 0)]),
    ("intel_server", INTEL, "", "-e stalls.starts", [("cpu", 0x0C8404A3, 0)]),
    ("intel_server", INTEL, "", "-e ocr.reads,offcore_response.read.any", [("cpu", 0x12A, 0x3FBFC00001), ("cpu", 0x1B7, 0x10001)]),
    ("intel_server", INTEL, "", "-e loads.slow,loads.slow:ldlat=4", [("cpu", 0x1CD, 0x80), ("cpu", 0x1CD, 4)]),
    ("intel_server", INTEL, "", "-e loads.miss:c=2:e,loads.miss:u:i:c=1:pp", [("cpu", 0x020408D1, 0), ("cpu", 0x018008D1, 0)]),
    ("intel_server", INTEL, "", "-e cpu/loads.miss,cmask=3/u,loads.miss/inv/", [("cpu", 0x030008D1, 0), ("cpu", 0x008008D1, 0)]),
    ("intel_server", INTEL, "", "-e topdown-retiring,topdown.slots", [("cpu", 0x400, 0), ("cpu", 0x8000, 0)]),
    ("intel_server", INTEL, "", "-a -e unc_upi_ticks,unc_m_reads", [("uncore_upi_0", 1, 0), ("uncore_imc_0", 0xCF05, 0), ("uncore_imc_1", 0xCF05, 0)]),
    ("hybrid_intel", INTEL, "", "-e walks,big_only", [("cpu_atom", 0xE08, 0), ("cpu_core", 0xE12, 0), ("cpu_core", 0xE124, 0)]),
    ("hybrid_intel", INTEL, "", "-e cpu_atom/walks/,cpu/big_only/", [("cpu_atom", 0xE08, 0), ("cpu_core", 0xE124, 0)]),
    ("hybrid_intel", PERF, "", "-e walks", [("cpu_atom", 0xE08, 0), ("cpu_core", 0xE12, 0)]),
    ("amd", PERF, "pmu-events", "-e slots_lost.backend", [("cpu", 0x100001EA0, 0)]),
    ("amd", PERF, "pmu-events/arch/x86", "-e slots_lost.backend", [("cpu", 0x100001EA0, 0)]),
    ("neoverse", PERF, "pmu-events/arch", "-e dtlb_walk", [("armv8_pmuv3_0", 0x34, 0)]),
    ("big_little", PERF, "", "-e own", [("armv8_cortex_a55", 0xC1, 0), ("armv8_cortex_a76", 0xD7, 0)]),
    ("neoverse", ARM, "", "-e dtlb_walk:u", [("armv8_pmuv3_0", 0x34, 0)]),
    ("neoverse", ARM, "pmu", "-e DTLB_WALK", [("armv8_pmuv3_0", 0x34, 0)]),
])  # fmt: skip
def test_what_a_name_opens(count, with_lists, kind, files, inner, options, expected):
    machine = with_lists(kind, files, inner)
    count(*options.split(), "true", env=machine.env)
    used = machine.used()
    assert [(each.pmu, each.config, each.config1) for each in used] == expected and not any(each.exclusive for each in used)


def test_modes_scales_and_absent_units(count, with_lists):
    machine = with_lists("intel_server", INTEL)
    events = count("-a", "-e", "unc_m_reads,unc_cha_lookups,inst_retired.any:u:c=0", "true", env=machine.env)["events"]
    reads = sum(machine.pmus[f"uncore_imc_{n}"].rate("cas_count_read") for n in (0, 1)) * FIRST_US * WITH_KERNEL
    assert (events["unc_m_reads"]["value"], events["unc_m_reads"]["unit"]) == (pytest.approx(64 * reads), "Bytes")
    assert events["unc_cha_lookups"]["reason"] == "this machine has no PMU 'cha'"
    assert events["inst_retired.any:u:c=0"]["value"] == machine.expected("instructions", user_only=True)


@pytest.mark.parametrize("event, complaint", [
    ("needs.wider_mask", "too large"), ("needs.equal", "no term or event 'eq'"), ("needs.register", "unknown register 0x999"),
    ("needs.number", "EventCode is no number"), ("needs.filter", "needs a value in Filter1"),
    ("loads.mis", "did you mean 'loads.miss'"), ("loads.miss:x=1", "unknown event"),
])  # fmt: skip
def test_an_event_that_would_count_something_else_is_refused(misscope, with_lists, event, complaint):
    result = misscope("stat", "-e", event, "true", env=with_lists("intel_server", INTEL).env)
    assert result.returncode == 2 and complaint in result.stderr


def listed(misscope, machine):
    events = json.loads(misscope("list", "--json", "vendor", env=machine.env).stdout)["events"]
    return {each["name"]: each for each in events if each["kind"] == "vendor"}


def test_list(misscope, with_lists):
    events = listed(misscope, with_lists("hybrid_intel", INTEL))
    assert {name: (each["works"], each.get("caveat")) for name, each in events.items()} == {"walks": (True, None), "big_only": (True, "on cpu_core")}
    assert [(name, each["description"]) for name, each in listed(misscope, with_lists("neoverse", PERF)).items()] == [("dtlb_walk", "A walk")]


def test_a_map_that_a_spreadsheet_saved(count, with_lists):
    rows = [";".join(f'"{field}"' for field in row.split(",")) for row in INTEL["mapfile.csv"].splitlines()]
    machine = with_lists("hybrid_intel", INTEL | {"mapfile.csv": "\ufeff" + "\r\n\r\n".join(rows)})
    assert values(count("-e", "walks", "true", env=machine.env))["walks"] == pytest.approx(machine.expected("dTLB-load-misses"))


def test_a_list_for_an_unnamed_kind_of_core_is_used_on_no_other(count, with_lists):
    machine = with_lists("hybrid_intel", INTEL | {"mapfile.csv": INTEL["mapfile.csv"].replace(",Atom", ",")})
    count("-e", "walks", "true", env=machine.env)
    assert [(each.pmu, each.config) for each in machine.used()] == [("cpu_core", 0xE12)]


@pytest.mark.parametrize("files, inner, complaint", [
    (INTEL, "", "has no list for this processor (AuthenticAMD-26-2-1)"),
    (INTEL, "SERVER", "has no mapfile.csv"),
    (INTEL, "mapfile.csv", "is not a folder"),
    (PERF | {"pmu-events/arch/x86/zen/decode.json": "[\n{,"}, "", "zen/decode.json:2: this is not JSON"),
    ({"mapfile.csv": "core,/zen.json,v1,AuthenticAMD-26-2"}, "", "has no rows of the form"),
    ({"mapfile.csv": "AuthenticAMD-26-2,v1,/gone.json,core"}, "", "gone.json"),
])  # fmt: skip
def test_a_folder_that_is_of_no_use(misscope, count, with_lists, files, inner, complaint):
    machine = with_lists("amd", files, inner)
    result = misscope("stat", "-e", "slots_lost.backend", "true", env=machine.env)
    assert result.returncode == 2 and complaint in result.stderr and "MISSCOPE_EVENT_LISTS" in result.stderr
    assert complaint in listed(misscope, machine)["*"]["reason"]
    assert values(count("-e", "cycles", "true", env=machine.env))["cycles"]


@pytest.mark.parametrize("event", ["ex_ret_ops", "cpu/ex_ret_ops/u", "ls_dispatch.ld_dispatch/period=9/", "RETIRED_OPS:ALL"])
def test_a_processor_that_libpfm_does_not_know(misscope, boot, event):
    machine = boot("amd")
    message = misscope("stat", "-e", event, "true", env=machine.env).stderr
    for text in (message, listed(misscope, machine)["*"]["reason"]):
        assert "libpfm4 does not know this processor (AuthenticAMD-26-2-1); set MISSCOPE_EVENT_LISTS" in text


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_fuzz(root, tmp_path):
    seeds = [(each if isinstance(each, str) else json.dumps(each)).encode() for files in (INTEL, PERF, ARM) for each in files.values()]
    fuzz(root, tmp_path, "vendor_lists", seeds, [f"src/collect/pmu/vendor/{name}.c" for name in ("list_entries", "mapfile")])
