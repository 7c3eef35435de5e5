#include "collect/pmu/generic_events.h"

#include "collect/pmu/event_terms.h"

#include <string.h>

#define HARDWARE(id) EVENT_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) EVENT_SOFTWARE, PERF_COUNT_SW_##id, NULL

static const GenericEvent plain_events[] = {
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), NULL, "Retired instructions"},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), NULL, "Cycles at the core's own speed"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), NULL, "Cycles at a fixed speed"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), NULL, "Cycles of the bus"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), NULL,
     "Cycles with no instruction ready to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), NULL,
     "Cycles in which execution could take no more"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), NULL,
     "Jumps, calls and returns"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branches", "Mispredicted branches"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), NULL,
     "Accesses to a cache; the level depends on the processor"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "cache-references", "Misses in that cache"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time on a CPU"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time, by each CPU's timer"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults that needed no I/O"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Switches to a thread of another cgroup"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses fixed by the kernel"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions emulated by the kernel"},
    {"duration_time", NULL, EVENT_TIME, 0, NULL, "Elapsed time"},
    {"user_time", NULL, EVENT_TIME, 0, NULL, "The command's time in user mode"},
    {"system_time", NULL, EVENT_TIME, 0, NULL, "The command's time in the kernel"},
};

// In the order of the kernel's numbers.
static const struct {
    const char *name, *description;
    const char *operations; // the initials of those that make sense
} caches[] = {
    {"L1-dcache", "the first-level data cache", "lsp"},
    {"L1-icache", "the first-level instruction cache", "lp"},
    {"LLC", "the last-level cache", "lsp"},
    {"dTLB", "the data TLB", "lsp"},
    {"iTLB", "the instruction TLB", "l"},
    {"branch", "the branch predictor", "l"},
    {"node", "the local node's memory", "lsp"},
};

static const struct {
    const char *one, *many, *description;
} operations[] = {{"load", "loads", "Reads"},
                  {"store", "stores", "Writes"},
                  {"prefetch", "prefetches", "Prefetches"}};

G_GNUC_PRINTF(1, 2) static const char *lasting_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_intern_string(text);
}

static void append_cache_events(GArray *events, uint64_t cache, uint64_t operation) {
    const char *name = caches[cache].name, *what = operations[operation].description;
    GenericEvent accesses = {
        .name = lasting_text("%s-%s", name, operations[operation].many),
        .kind = EVENT_CACHE,
        .config = cache | operation << 8, // as linux/perf_event.h describes
        .description = lasting_text("%s that reach %s", what, caches[cache].description),
    };
    GenericEvent misses = {
        .name = lasting_text("%s-%s-misses", name, operations[operation].one),
        .kind = EVENT_CACHE,
        .config = accesses.config | PERF_COUNT_HW_CACHE_RESULT_MISS << 16,
        .share_of = accesses.name,
        .description = lasting_text("%s that miss %s", what, caches[cache].description),
    };
    g_array_append_val(events, accesses);
    g_array_append_val(events, misses);
}

const GenericEvent *generic_events(void) {
    static GArray *events;
    if (events) return (GenericEvent *)events->data;
    events = g_array_new(TRUE, FALSE, sizeof(GenericEvent));
    g_array_append_vals(events, plain_events, G_N_ELEMENTS(plain_events));
    for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++)
        for (size_t operation = 0; operation < G_N_ELEMENTS(operations); operation++)
            if (strchr(caches[cache].operations, operations[operation].one[0]))
                append_cache_events(events, cache, operation);
    return (GenericEvent *)events->data;
}

const GenericEvent *generic_event_find(const char *name) {
    for (const GenericEvent *event = generic_events(); event->name; event++)
        if (g_ascii_strcasecmp(name, event->name) == 0 ||
            (event->alias && g_ascii_strcasecmp(name, event->alias) == 0))
            return event;
    return NULL;
}

// On a hybrid processor a generic event names its PMU in the upper half of its config, and a raw
// code takes the PMU's type.
static void add_on_cores(HardwareEvent *event, const Pmu *only, uint32_t type, uint64_t config) {
    if (pmus_core_count() < 2) {
        hardware_event_add_encoding(event, type == PERF_TYPE_RAW ? pmu_of_type(type) : NULL, type,
                                    config);
        return;
    }
    for (guint i = 0; i < pmus_all()->len; i++) {
        const Pmu *pmu = pmus_all()->pdata[i];
        if (pmu->kind != PMU_CORE || (only && pmu != only)) continue;
        if (type == PERF_TYPE_RAW)
            hardware_event_add_encoding(event, pmu, pmu->type, config);
        else
            hardware_event_add_encoding(event, pmu, type,
                                        config | (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT);
    }
}

void generic_event_resolve(const GenericEvent *generic, const Pmu *pmu, HardwareEvent *event) {
    event->kind = generic->kind;
    if (!pmu) {
        event->usual_name = generic->name;
        event->share_of = generic->share_of;
    }
    if (generic->kind == EVENT_SOFTWARE)
        hardware_event_add_encoding(event, NULL, PERF_TYPE_SOFTWARE, generic->config);
    else if (generic->kind != EVENT_TIME)
        add_on_cores(event, pmu,
                     generic->kind == EVENT_CACHE ? PERF_TYPE_HW_CACHE : PERF_TYPE_HARDWARE,
                     generic->config);
    if (generic->kind == EVENT_TIME || hardware_event_is_clock(event)) event->unit = g_strdup("ns");
}

// From armv8_pmuv3_perf_map and armv8_pmuv3_perf_cache_map in the kernel, in its order of choice.
static const char *const architected_events[][2] = {
    {"cycles", "cpu_cycles"},
    {"instructions", "inst_retired"},
    {"branches", "br_retired"},
    {"branches", "pc_write_retired"},
    {"branch-misses", "br_mis_pred"},
    {"cache-references", "l1d_cache"},
    {"cache-misses", "l1d_cache_refill"},
    {"bus-cycles", "bus_cycles"},
    {"stalled-cycles-frontend", "stall_frontend"},
    {"stalled-cycles-backend", "stall_backend"},
    {"L1-dcache-loads", "l1d_cache"},
    {"L1-dcache-load-misses", "l1d_cache_refill"},
    {"L1-icache-loads", "l1i_cache"},
    {"L1-icache-load-misses", "l1i_cache_refill"},
    {"LLC-loads", "ll_cache_rd"},
    {"LLC-load-misses", "ll_cache_miss_rd"},
    {"dTLB-loads", "l1d_tlb"},
    {"dTLB-load-misses", "l1d_tlb_refill"},
    {"iTLB-loads", "l1i_tlb"},
    {"iTLB-load-misses", "l1i_tlb_refill"},
    {"branch-loads", "br_pred"},
    {"branch-load-misses", "br_mis_pred"},
};

bool generic_event_to_architected(HardwareEvent *event, EventEncoding *encoding) {
    struct perf_event_attr *attr = &encoding->attr;
    HardwareEventKind kind = attr->type == PERF_TYPE_HW_CACHE ? EVENT_CACHE : EVENT_HARDWARE;
    for (size_t i = 0; i < G_N_ELEMENTS(architected_events); i++) {
        const GenericEvent *generic = generic_event_find(architected_events[i][0]);
        if (generic->kind != kind || generic->config != (attr->config & PERF_HW_EVENT_MASK) ||
            !pmu_has_event(encoding->pmu, architected_events[i][1]))
            continue;
        attr->type = encoding->pmu->type;
        attr->config = 0;
        return event_terms_apply(architected_events[i][1], event, encoding, NULL);
    }
    return false;
}

bool raw_event_resolve(const char *name, HardwareEvent *event) {
    uint64_t config;
    if (!raw_code_read(name, &config)) return false;
    event->kind = EVENT_PMU;
    add_on_cores(event, NULL, PERF_TYPE_RAW, config);
    return true;
}
