#include "collect/pmu/topdown.h"

#include "base/error.h"
#include "collect/pmu/processor.h"

#include <string.h>

enum { MOST_INPUTS = 7 };        // Arm's formula takes so many counts
enum { IMPLEMENTER_ARM = 0x41 }; // the top byte of a MIDR

// Arm's events attribute the cycles after a mispredicted branch to the front or the back end. Arm
// publishes for each design how many of them to move to bad speculation.
typedef struct {
    uint32_t design; // see midr_design()
    unsigned slots;  // in each cycle
    unsigned frontend_flush_cycles, backend_flush_cycles;
    bool counts_flush_cycles; // it has an event for them, which takes the place of br_mis_pred
    uint32_t sound_from; // earlier versions count one stalled front-end slot too many each cycle
} ArmCore;

static const ArmCore arm_cores[] = {
    // Neoverse V1, N2, V2, V3 and N3
    {0x41d40, .slots = 8, .frontend_flush_cycles = 4},
    {0x41d49, .slots = 5, .frontend_flush_cycles = 1, .backend_flush_cycles = 3, .sound_from = 3},
    {0x41d4f, .slots = 8, .frontend_flush_cycles = 1, .backend_flush_cycles = 3},
    {0x41d84, .slots = 10, .frontend_flush_cycles = 1, .counts_flush_cycles = true},
    {0x41d8e, .slots = 5, .frontend_flush_cycles = 1, .counts_flush_cycles = true},
};

typedef struct CoreKind CoreKind;

// Turns the counts of a method's events, in their order, into slots.
typedef void TopdownFormula(const CoreKind *kind, const double *counts,
                            double parts[TOPDOWN_PART_COUNT]);

struct CoreKind {
    const Pmu *pmu;
    TopdownFormula *formula;
    GPtrArray *inputs; // the names of its Counts
    ArmCore arm;
    bool overcounts_frontend;
};

struct Topdown {
    GArray *kinds; // CoreKind
    GString *events;
};

// Intel from Ice Lake and Tremont on: an event for each part.
static void four_events(G_GNUC_UNUSED const CoreKind *kind, const double *counts, double *parts) {
    memcpy(parts, counts, TOPDOWN_PART_COUNT * sizeof *parts);
}

// Older Intel cores. The back end is what remains.
static void issued_and_retired(const CoreKind *kind, const double *counts, double *parts) {
    double total = counts[0], issued = counts[1], retired = counts[2], fetch_bubbles = counts[3];
    double recovery_bubbles = kind->inputs->len > 4 ? counts[4] : 0;
    parts[TOPDOWN_RETIRING] = retired;
    parts[TOPDOWN_BAD_SPECULATION] = issued - retired + recovery_bubbles;
    parts[TOPDOWN_FRONTEND_BOUND] = fetch_bubbles;
    parts[TOPDOWN_BACKEND_BOUND] = total - issued - recovery_bubbles - fetch_bubbles;
}

// Zen has a fifth kind of slot, those that the core's other thread took. Leaving them out gives
// shares of the slots that this thread had, as on Intel.
static void zen(G_GNUC_UNUSED const CoreKind *kind, const double *counts, double *parts) {
    double dispatched = counts[0], retired = counts[1];
    parts[TOPDOWN_RETIRING] = retired;
    parts[TOPDOWN_BAD_SPECULATION] = dispatched - retired;
    parts[TOPDOWN_FRONTEND_BOUND] = counts[2];
    parts[TOPDOWN_BACKEND_BOUND] = counts[3];
}

static void arm(const CoreKind *kind, const double *counts, double *parts) {
    const ArmCore *core = &kind->arm;
    double cycles = counts[0], excess = kind->overcounts_frontend ? cycles : 0;
    double stalled = counts[1] - excess, frontend = counts[2] - excess, backend = counts[3];
    double retired = counts[4], speculated = counts[5], flushes = counts[6];
    double retired_share = speculated > 0 ? retired / speculated : 1;
    double used = cycles * core->slots - stalled, flush_slots = flushes * core->slots;
    double from_frontend = flush_slots * core->frontend_flush_cycles;
    double from_backend = flush_slots * core->backend_flush_cycles;
    parts[TOPDOWN_RETIRING] = used * retired_share;
    parts[TOPDOWN_BAD_SPECULATION] = used * (1 - retired_share) + from_frontend + from_backend;
    parts[TOPDOWN_FRONTEND_BOUND] = frontend - from_frontend;
    parts[TOPDOWN_BACKEND_BOUND] = backend - from_backend;
}

// `terms` is NULL for an event that the PMU names itself.
static void add_input(CoreKind *kind, GString *list, const char *name, const char *terms) {
    const char *pmu = kind->pmu->name;
    char *label = !terms                  ? g_strdup_printf("%s/%s/", pmu, name)
                  : pmus_core_count() > 1 ? g_strdup_printf("%s.%s", pmu, name)
                                          : g_strdup(name);
    if (list->len && list->str[list->len - 1] != '{') g_string_append_c(list, ',');
    if (terms)
        g_string_append_printf(list, "%s/%s,name=%s/", pmu, terms, label);
    else
        g_string_append(list, label);
    g_ptr_array_add(kind->inputs, label);
}

// Each plan_*() adds the events of one method, or else returns why the core has none. Only four
// counters are sure to be free together, so longer lists are no group: one that does not fit would
// never be counted.

static const char *plan_intel_metrics(CoreKind *kind, GString *list) {
    static const char *const names[TOPDOWN_PART_COUNT] = {"topdown-retiring", "topdown-bad-spec",
                                                          "topdown-fe-bound", "topdown-be-bound"};
    kind->formula = four_events;
    g_string_append_c(list, '{');
    if (pmu_has_event(kind->pmu, "slots"))
        g_string_append_printf(list, "%s/slots/", kind->pmu->name);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) add_input(kind, list, names[i], NULL);
    g_string_append_c(list, '}');
    return NULL;
}

static const char *plan_older_intel(CoreKind *kind, GString *list, bool all_cpus) {
    static const char *const names[] = {"topdown-total-slots", "topdown-slots-issued",
                                        "topdown-slots-retired", "topdown-fetch-bubbles",
                                        "topdown-recovery-bubbles"};
    g_autofree char *total = pmu_event_property(kind->pmu, names[0], "");
    if (strstr(total, "any=1") && !all_cpus)
        return "with SMT on, this processor counts the slots of a core's two threads together; "
               "watch every CPU with -a";
    kind->formula = issued_and_retired;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (i < 4 || pmu_has_event(kind->pmu, names[i])) add_input(kind, list, names[i], NULL);
    return NULL;
}

// Family 0x19 is shared with Zen 3, and 0x1a with Zen 6. AMD gives out models in series of sixteen.
static bool is_zen_4_or_5(const Processor *processor) {
    unsigned series = processor->model >> 4;
    if (processor->family == 0x19) return series == 1 || series == 3 || series >= 6;
    return processor->family == 0x1a && (series <= 2 || series == 4 || series == 6 || series == 7);
}

static const char *plan_amd(CoreKind *kind, GString *list, const Processor *processor) {
    if (!is_zen_4_or_5(processor))
        return "of AMD's processors, only Zen 4 and Zen 5 have known top-down events";
    kind->formula = zen;
    g_string_append_c(list, '{');
    add_input(kind, list, "de_src_op_disp.all", "event=0xaa,umask=0x07");
    add_input(kind, list, "ex_ret_ops", "event=0xc1");
    add_input(kind, list, "de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x01");
    add_input(kind, list, "de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e");
    g_string_append_c(list, '}');
    return NULL;
}

// The kernel lists an architected event in /sys only if the core has it. A raw code that the core
// lacks would open, and count nothing.
static const char *plan_arm(CoreKind *kind, GString *list, const Processor *processor) {
    g_autofree char *slots_text = pmu_capability(kind->pmu, "slots");
    unsigned slots = slots_text ? (unsigned)g_ascii_strtoull(slots_text, NULL, 0) : 0;
    bool has_slot_events = pmu_has_event(kind->pmu, "stall_slot_frontend");
    kind->arm = (ArmCore){.slots = slots};
    for (size_t i = 0; i < G_N_ELEMENTS(arm_cores); i++)
        if (arm_cores[i].design == midr_design(processor->midr)) kind->arm = arm_cores[i];
    if (!has_slot_events || !kind->arm.slots)
        return "this core, or the virtual machine around it, does not count stalled slots";
    if (processor->midr >> 24 != IMPLEMENTER_ARM)
        return "the top-down formulas are known only for cores that Arm designed";
    kind->formula = arm;
    kind->overcounts_frontend = midr_version(processor->midr) < kind->arm.sound_from;
    add_input(kind, list, "cpu_cycles", "event=0x11");
    add_input(kind, list, "stall_slot", "event=0x3f");
    add_input(kind, list, "stall_slot_frontend", "event=0x3e");
    add_input(kind, list, "stall_slot_backend", "event=0x3d");
    add_input(kind, list, "op_retired", "event=0x3a");
    add_input(kind, list, "op_spec", "event=0x3b");
    if (kind->arm.counts_flush_cycles)
        add_input(kind, list, "stall_frontend_flush", "event=0x8162");
    else if (kind->arm.frontend_flush_cycles)
        add_input(kind, list, "br_mis_pred", "event=0x10");
    return NULL;
}

static const char *plan(CoreKind *kind, GString *list, bool all_cpus) {
    Processor processor = processor_of(kind->pmu);
    if (pmu_has_event(kind->pmu, "topdown-retiring")) return plan_intel_metrics(kind, list);
    if (pmu_has_event(kind->pmu, "topdown-total-slots"))
        return plan_older_intel(kind, list, all_cpus);
    if (g_str_equal(processor.vendor, "AuthenticAMD")) return plan_amd(kind, list, &processor);
    if (processor.midr) return plan_arm(kind, list, &processor);
    return "the kernel names no top-down events for this processor; virtual machines often hide "
           "them";
}

static void core_kind_clear(void *kind) {
    g_ptr_array_unref(((CoreKind *)kind)->inputs);
}

Topdown *topdown_new(bool all_cpus, GError **error) {
    g_autoptr(Topdown) topdown = g_new(Topdown, 1);
    *topdown = (Topdown){g_array_new(FALSE, FALSE, sizeof(CoreKind)), g_string_new("")};
    g_array_set_clear_func(topdown->kinds, core_kind_clear);
    const char *obstacle = "this machine has no hardware counters";
    for (guint i = 0; i < pmus_all()->len; i++) {
        const Pmu *pmu = pmus_all()->pdata[i];
        if (pmu->kind != PMU_CORE) continue;
        CoreKind kind = {pmu, .inputs = g_ptr_array_new_with_free_func(g_free)};
        g_autoptr(GString) list = g_string_new("");
        const char *reason = plan(&kind, list, all_cpus);
        if (reason) {
            obstacle = reason;
            core_kind_clear(&kind);
            continue;
        }
        g_string_append_printf(topdown->events, "%s%s", topdown->kinds->len ? "," : "", list->str);
        g_array_append_val(topdown->kinds, kind);
    }
    if (topdown->kinds->len) return g_steal_pointer(&topdown);
    error_set(error, ERROR_FAILED, "%s", obstacle);
    return NULL;
}

void topdown_free(Topdown *topdown) {
    g_array_unref(topdown->kinds);
    g_string_free(topdown->events, TRUE);
    g_free(topdown);
}

const char *topdown_events(const Topdown *topdown) {
    return topdown->events->str;
}

static const Count *count_with_value(const Counts *counts, const char *name) {
    for (guint i = 0; i < counts->events->len; i++) {
        const Count *count = counts_event(counts, i);
        if (g_str_equal(count->name, name) && count->origin != ORIGIN_NONE) return count;
    }
    return NULL;
}

// Counts that were scaled, or corrected by a rule of thumb, can leave a part below zero.
static bool break_down(const CoreKind *kind, const Counts *counts, TopdownBreakdown *breakdown) {
    *breakdown = (TopdownBreakdown){pmus_core_count() > 1 ? kind->pmu->name : NULL,
                                    .origin = ORIGIN_MEASURED};
    double values[MOST_INPUTS] = {0}, *parts = breakdown->shares;
    g_assert(kind->inputs->len <= MOST_INPUTS);
    for (guint i = 0; i < kind->inputs->len; i++) {
        const Count *count = count_with_value(counts, kind->inputs->pdata[i]);
        if (!count) return false;
        values[i] = (double)tally_mean(&count->tally) * (count->scale ? count->scale : 1);
        if (count->origin == ORIGIN_SCALED) breakdown->origin = ORIGIN_SCALED;
    }
    kind->formula(kind, values, parts);
    for (TopdownPart part = 0; part < TOPDOWN_PART_COUNT; part++)
        breakdown->slots += parts[part] = MAX(parts[part], 0);
    if (breakdown->slots == 0) return false;
    for (TopdownPart part = 0; part < TOPDOWN_PART_COUNT; part++) parts[part] /= breakdown->slots;
    return true;
}

GArray *topdown_breakdowns(const Topdown *topdown, const Counts *counts) {
    GArray *breakdowns = g_array_new(FALSE, FALSE, sizeof(TopdownBreakdown));
    for (guint i = 0; i < topdown->kinds->len; i++) {
        TopdownBreakdown breakdown;
        if (break_down(&g_array_index(topdown->kinds, CoreKind, i), counts, &breakdown))
            g_array_append_val(breakdowns, breakdown);
    }
    return breakdowns;
}
