// The top-down events of made-up machines, and the shares that follow from counts by arithmetic.
#include "base/folder.h"
#include "collect/pmu/event_parser.h"
#include "collect/pmu/topdown.h"
#include "support/kernel_root.h"

#include <string.h>

// clang-format off
#define X86(pmu, type) {PMUS pmu "/type", type}, {PMUS pmu "/format/event", "config:0-7,32-35"}, \
    {PMUS pmu "/format/umask", "config:8-15"}, {PMUS pmu "/format/any", "config:21"}
#define INTEL_METRICS(pmu) {PMUS pmu "/events/slots", "event=0,umask=4"}, \
    {PMUS pmu "/events/topdown-retiring", "event=0,umask=0x80"}, \
    {PMUS pmu "/events/topdown-bad-spec", "event=0,umask=0x81"}, \
    {PMUS pmu "/events/topdown-fe-bound", "event=0,umask=0x82"}, \
    {PMUS pmu "/events/topdown-be-bound", "event=0,umask=0x83"}
#define SKYLAKE(any, scale) X86("cpu", "4"), \
    {PMUS "cpu/events/topdown-total-slots", "event=0x3c" any}, \
    {PMUS "cpu/events/topdown-total-slots.scale", scale}, \
    {PMUS "cpu/events/topdown-slots-issued", "event=0xe,umask=1"}, \
    {PMUS "cpu/events/topdown-slots-retired", "event=0xc2,umask=2"}, \
    {PMUS "cpu/events/topdown-fetch-bubbles", "event=0x9c,umask=1"}, \
    {PMUS "cpu/events/topdown-recovery-bubbles", "event=0xd,umask=1" any}, \
    {PMUS "cpu/events/topdown-recovery-bubbles.scale", scale}
#define AMD(family, model) X86("cpu", "4"), {"proc/cpuinfo", \
    "vendor_id\t: AuthenticAMD\ncpu family\t: " family "\nmodel\t\t: " model "\nmodel name\t: Z"}
#define ARM(midr, slots) {PMUS "armv8/type", "8"}, {PMUS "armv8/cpus", "0"}, \
    {PMUS "armv8/format/event", "config:0-15"}, {PMUS "armv8/caps/slots", slots}, \
    {PMUS "armv8/events/stall_slot_frontend", "event=0x3e"}, \
    {"sys/devices/system/cpu/cpu0/regs/identification/midr_el1", midr}
// clang-format on

enum { MOST_FILES = 24, MOST_EVENTS = 9 };

typedef struct {
    const char *name;
    const char *files[MOST_FILES][2];
    uint64_t counts[MOST_EVENTS][2]; // the config of each event that it must ask for, and its count
    double percent[2][TOPDOWN_PART_COUNT]; // for each kind of core
    const char *obstacle;                  // a part of the reason, if there is no breakdown
    bool all_cpus;
} Machine;

static const Machine machines[] = {
    {"ice-lake",
     {X86("cpu", "4"), INTEL_METRICS("cpu")},
     {{0x400, 1003}, {0x8000, 400}, {0x8100, 100}, {0x8200, 200}, {0x8300, 300}},
     .percent = {{40, 10, 20, 30}}},
    {"hybrid",
     {X86("cpu_core", "4"),
      INTEL_METRICS("cpu_core"),
      {PMUS "cpu_core/cpus", "0"},
      X86("cpu_atom", "10"),
      {PMUS "cpu_atom/cpus", "1"},
      {PMUS "cpu_atom/events/topdown-retiring", "event=0xc2"},
      {PMUS "cpu_atom/events/topdown-bad-spec", "event=0x73"},
      {PMUS "cpu_atom/events/topdown-fe-bound", "event=0x71"},
      {PMUS "cpu_atom/events/topdown-be-bound", "event=0x74"}},
     {{0xc2, 5},
      {0x73, 10},
      {0x71, 15},
      {0x74, 20},
      {0x400, 1000},
      {0x8000, 400},
      {0x8100, 100},
      {0x8200, 200},
      {0x8300, 300}},
     .percent = {{10, 20, 30, 40}, {40, 10, 20, 30}}},
    // 250 cycles are 1,000 slots, and 10 cycles of recovery are 40.
    {"skylake",
     {SKYLAKE("", "4")},
     {{0x3c, 250}, {0x10e, 560}, {0x2c2, 500}, {0x19c, 150}, {0x10d, 10}},
     .percent = {{50, 10, 15, 25}}},
    {"skylake-smt", {SKYLAKE(",any=1", "2")}, .obstacle = "with -a"},
    {"skylake-smt-all-cpus",
     {SKYLAKE(",any=1", "2")},
     {{0x20003c, 500}, {0x10e, 560}, {0x2c2, 500}, {0x19c, 150}, {0x20010d, 20}},
     .percent = {{50, 10, 15, 25}},
     .all_cpus = true},
    {"zen-4",
     {AMD("25", "17")},
     {{0x7aa, 350}, {0xc1, 300}, {0x1000001a0, 250}, {0x100001ea0, 400}},
     .percent = {{30, 5, 25, 40}}},
    {"zen-5-retiring-more-than-was-dispatched",
     {AMD("26", "2")},
     {{0x7aa, 499}, {0xc1, 500}, {0x1000001a0, 250}, {0x100001ea0, 250}},
     .percent = {{50, 0, 25, 25}}},
    {"zen-3", {AMD("25", "33")}, .obstacle = "only Zen 4 and Zen 5"},
    // 800 slots, of which 400 are used and 320 retire. Each of 5 mispredictions moves 8 slots from
    // the front end and 24 from the back end.
    {"neoverse-v2",
     {ARM("0x00000000410fd4f1", "0x00000008")},
     {{0x11, 100}, {0x3f, 400}, {0x3e, 120}, {0x3d, 280}, {0x3a, 80}, {0x3b, 100}, {0x10, 5}},
     .percent = {{40, 30, 10, 20}}},
    // 1,000 slots. The first two stalls are each 200 too high.
    {"neoverse-n2-r0p0",
     {ARM("0x00000000410fd490", "0x00000005")},
     {{0x11, 200}, {0x3f, 700}, {0x3e, 400}, {0x3d, 300}, {0x3a, 90}, {0x3b, 100}, {0x10, 10}},
     .percent = {{45, 25, 15, 15}}},
    {"neoverse-v3",
     {ARM("0x00000000410fd841", "0x0000000a")},
     {{0x11, 100}, {0x3f, 500}, {0x3e, 200}, {0x3d, 300}, {0x3a, 90}, {0x3b, 100}, {0x8162, 5}},
     .percent = {{45, 10, 15, 30}}},
    {"another-arm-core",
     {ARM("0x00000000410fd470", "0x00000005")},
     {{0x11, 200}, {0x3f, 500}, {0x3e, 200}, {0x3d, 300}, {0x3a, 90}, {0x3b, 100}},
     .percent = {{45, 5, 20, 30}}},
    {"arm-with-no-slots", {ARM("0x00000000410fd0c1", "0x00000000")}, .obstacle = "stalled slots"},
    {"intel-guest", {X86("cpu", "4")}, .obstacle = "virtual machines"},
    {"no-pmu", {{PMUS "software/type", "1"}}, .obstacle = "no hardware counters"},
};

static Counts *counts_of(const Machine *machine, const GPtrArray *events) {
    Counts *counts = counts_new();
    g_assert_true(events->len == MOST_EVENTS || !machine->counts[events->len][0]);
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        g_assert_cmpuint(event->encodings->len, ==, 1);
        g_assert_cmphex(hardware_event_encoding(event, 0)->attr.config, ==, machine->counts[i][0]);
        Count count = {event->name, .origin = ORIGIN_MEASURED, .scale = event->scale};
        tally_add(&count.tally, machine->counts[i][1]);
        g_array_append_val(counts->events, count);
    }
    return counts;
}

static void check_breakdowns(const Machine *machine, const Topdown *topdown) {
    g_autoptr(GPtrArray) events = hardware_events_parse(topdown_events(topdown), NULL);
    g_autoptr(Counts) counts = counts_of(machine, events);
    g_autoptr(GArray) breakdowns = topdown_breakdowns(topdown, counts);
    guint kinds = machine->percent[1][0] ? 2 : 1;
    g_assert_cmpuint(breakdowns->len, ==, kinds);
    for (guint kind = 0; kind < kinds; kind++) {
        const TopdownBreakdown *breakdown = &g_array_index(breakdowns, TopdownBreakdown, kind);
        g_assert_cmpstr(breakdown->core_kind, ==,
                        kinds < 2 ? NULL
                        : kind    ? "cpu_core"
                                  : "cpu_atom");
        g_assert_cmpint(breakdown->origin, ==, ORIGIN_MEASURED);
        for (TopdownPart part = 0; part < TOPDOWN_PART_COUNT; part++)
            g_assert_cmpfloat_with_epsilon(100 * breakdown->shares[part],
                                           machine->percent[kind][part], 1e-9);
    }
    Count *last = counts_event(counts, events->len - 1);
    last->origin = ORIGIN_SCALED;
    g_autoptr(GArray) scaled = topdown_breakdowns(topdown, counts);
    g_assert_cmpint(g_array_index(scaled, TopdownBreakdown, kinds - 1).origin, ==, ORIGIN_SCALED);
    last->origin = ORIGIN_NONE;
    g_autoptr(GArray) fewer = topdown_breakdowns(topdown, counts);
    g_assert_cmpuint(fewer->len, ==, kinds - 1);
}

static void test_machine(const void *data) {
    if (!g_test_subprocess()) {
        g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
        g_test_trap_assert_passed();
        return;
    }
    const Machine *machine = data;
    size_t file_count = 0;
    while (file_count < MOST_FILES && machine->files[file_count][0]) file_count++;
    g_autofree char *root = kernel_root_new(machine->files, file_count);
    g_autoptr(GError) error = NULL;
    g_autoptr(Topdown) topdown = topdown_new(machine->all_cpus, &error);
    if (machine->obstacle) {
        g_assert_nonnull(strstr(error->message, machine->obstacle));
    } else {
        g_assert_no_error(error);
        check_breakdowns(machine, topdown);
    }
    folder_remove(root, NULL);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        g_autofree char *path = g_strconcat("/topdown/", machines[i].name, NULL);
        g_test_add_data_func(path, &machines[i], test_machine);
    }
    return g_test_run();
}
