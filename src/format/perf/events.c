#include "format/perf/events.h"

#include <inttypes.h>

static void free_event(void *event) {
    g_free(((PerfEvent *)event)->name);
    g_free(event);
}

void perf_events_init(PerfEvents *events) {
    *events =
        (PerfEvents){g_ptr_array_new_with_free_func(free_event), g_hash_table_new(NULL, NULL)};
}

void perf_events_clear(PerfEvents *events) {
    g_ptr_array_unref(events->list);
    g_hash_table_unref(events->by_id);
}

PerfEvent *perf_events_add(PerfEvents *events, ByteCursor attr) {
    PerfEvent *event = g_new0(PerfEvent, 1);
    memcpy(&event->attr, attr.at, MIN(cursor_left(&attr), sizeof event->attr));
    event->index = events->list->len;
    g_ptr_array_add(events->list, event);
    return event;
}

void perf_events_add_id(PerfEvents *events, PerfEvent *event, uint64_t id) {
    g_hash_table_insert(events->by_id, GSIZE_TO_POINTER(id), event);
}

void perf_events_add_ids(PerfEvents *events, PerfEvent *event, ByteCursor ids) {
    while (cursor_left(&ids) >= sizeof(uint64_t))
        perf_events_add_id(events, event, cursor_u64(&ids));
}

// All events of a recording have their id at the same position: counted from the start of a sample,
// and from the end of any other record. PERF_SAMPLE_IDENTIFIER is the very first or last field.
static uint64_t id_in_record(uint64_t fields, bool is_sample, ByteCursor body) {
    const uint64_t before_id =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const uint64_t after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    if (fields & PERF_SAMPLE_IDENTIFIER) fields = 0;
    if (is_sample)
        cursor_take(&body, perf_field_count(fields & before_id), 8);
    else
        cursor_take(&body, cursor_left(&body) - 8 * (1 + perf_field_count(fields & after_id)), 1);
    return cursor_u64(&body);
}

const PerfEvent *perf_events_of_record(const PerfEvents *events, uint32_t type, ByteCursor body) {
    g_assert(events->list->len);
    const PerfEvent *first = events->list->pdata[0];
    uint64_t fields = first->attr.sample_type;
    bool is_sample = type == PERF_RECORD_SAMPLE;
    if (events->list->len == 1 || (!is_sample && !first->attr.sample_id_all)) return first;
    if (!(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER))) return is_sample ? NULL : first;
    uint64_t id = id_in_record(fields, is_sample, body);
    return id ? perf_events_with_id(events, id) : first; // perf gives 0 to records that it makes
}

bool perf_attr_needs_kernel(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                 attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

// These two lists are in the order of the kernel's numbers.
static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
    "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

// The config has a byte each for the cache, the operation and whether it missed. NULL if unknown.
static char *cache_name(uint64_t config) {
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const operations[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8);
    uint8_t result = (uint8_t)(config >> 16);
    if (cache >= G_N_ELEMENTS(caches) || operation >= G_N_ELEMENTS(operations) || result > 1)
        return NULL;
    return g_strdup_printf("%s-%s", caches[cache], operations[operation][result]);
}

static char *bare_name(const struct perf_event_attr *attr) {
    uint64_t config = attr->config;
    uint32_t generic = (uint32_t)config; // the upper half says which kind of core
    if (attr->type == PERF_TYPE_HARDWARE && generic < G_N_ELEMENTS(hardware_names))
        return g_strdup(hardware_names[generic]);
    if (attr->type == PERF_TYPE_SOFTWARE && config < G_N_ELEMENTS(software_names))
        return g_strdup(software_names[config]);
    if (attr->type == PERF_TYPE_RAW) return g_strdup_printf("r%" PRIx64, config);
    if (attr->type == PERF_TYPE_TRACEPOINT) return g_strdup_printf("tracepoint-%" PRIu64, config);
    char *name = attr->type == PERF_TYPE_HW_CACHE ? cache_name(config) : NULL;
    return name ? name : g_strdup_printf("pmu-%u/config=0x%" PRIx64 "/", attr->type, config);
}

char *perf_event_name(const PerfEvent *event) {
    if (event->name && *event->name) return g_strdup(event->name);
    const struct perf_event_attr *attr = &event->attr;
    g_autofree char *name = bare_name(attr);
    const char *mode = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";
    return g_strdup_printf("%s%s%s%.*s", name, *mode || attr->precise_ip ? ":" : "", mode,
                           (int)attr->precise_ip, "ppp");
}
