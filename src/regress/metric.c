#include "regress/metric.h"

#include "base/error.h"
#include "base/suggest.h"
#include "collect/pmu/event_parser.h"
#include "measure/event_request.h"
#include "profile/heap_events.h"

#include <string.h>

#define COUNTER_PREFIX "hardware:"
// Plain `page-faults` is the kernel's own count, which every machine has.
#define SIMULATED_FAULTS "simulated:page-faults"

enum { MAX_METRICS = 100 };

static const Metric native_metrics[] = {
    {METRIC_WALL_TIME, "wall-time", NULL, "s", SIM_NONE, ROLE_LISTED},
    {METRIC_PEAK_MEMORY, "peak-memory", NULL, "B", SIM_NONE, ROLE_LISTED},
};

static bool refuse_metric(const char *typed, GError **error) {
    const char *names[SIM_EVENT_COUNT + G_N_ELEMENTS(native_metrics) + HEAP_EVENT_COUNT + 1] = {0};
    const char **next = names;
    for (size_t i = 0; i < SIM_EVENT_COUNT; i++) *next++ = sim_events[i].name;
    for (size_t i = 0; i < G_N_ELEMENTS(native_metrics); i++) *next++ = native_metrics[i].name;
    for (size_t i = 0; i < HEAP_EVENT_COUNT; i++) *next++ = heap_events[i].name;
    g_autofree char *hint = suggest_names(typed, names);
    return error_set(
        error, ERROR_BAD_INPUT, "unknown metric '%s'%s", typed,
        *hint ? hint : "; use wall-time, peak-memory, allocations or an event of 'misscope list'");
}

static bool parse_counter(const char *typed, GStringChunk *texts, Metric *metric, GError **error) {
    g_autoptr(GPtrArray) events = hardware_events_parse(typed, NULL);
    if (!events || events->len != 1) return refuse_metric(typed, error);
    const HardwareEvent *event = events->pdata[0];
    g_autofree char *name = g_strconcat(COUNTER_PREFIX, event->name, NULL);
    const char *kept = g_string_chunk_insert_const(texts, name);
    bool is_time = event->kind == EVENT_TIME || hardware_event_is_clock(event);
    *metric = (Metric){METRIC_COUNTER,      kept,     kept + strlen(COUNTER_PREFIX),
                       is_time ? "ns" : "", SIM_NONE, ROLE_LISTED};
    return true;
}

static bool parse_metric(const char *typed, MetricSource source, GStringChunk *texts,
                         Metric *metric, GError **error) {
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(typed, -1), "_", '-');
    for (size_t i = 0; i < G_N_ELEMENTS(native_metrics); i++) {
        *metric = native_metrics[i];
        if (strcmp(plain, metric->name) == 0) return true;
    }
    if (heap_event_named(plain) != HEAP_EVENT_COUNT) {
        const HeapEventInfo *info = &heap_events[heap_event_named(plain)];
        *metric =
            (Metric){METRIC_SIMULATED, info->name, info->name, info->unit, SIM_NONE, ROLE_LISTED};
        return true;
    }
    *metric = (Metric){METRIC_SIMULATED, SIMULATED_FAULTS, "page-faults", "",
                       SIM_PAGE_FAULTS,  ROLE_LISTED};
    if (strcmp(plain, SIMULATED_FAULTS) == 0) return true;
    if (g_str_has_prefix(plain, COUNTER_PREFIX))
        return parse_counter(typed + strlen(COUNTER_PREFIX), texts, metric, error);
    g_autoptr(GArray) requests = event_requests_parse(typed, source.model, NULL);
    const EventRequest *request =
        requests && requests->len == 1 ? &g_array_index(requests, EventRequest, 0) : NULL;
    if (source.prefers_counters || !request || request->event == SIM_NONE ||
        request->event == SIM_PAGE_FAULTS)
        return parse_counter(typed, texts, metric, error);
    const char *name = sim_events[request->event].name;
    *metric = (Metric){METRIC_SIMULATED, name, name, "", request->event, ROLE_LISTED};
    return !request->unavailable ||
           error_set(error, ERROR_BAD_INPUT, "cannot simulate %s: %s", name, request->unavailable);
}

static bool has_metric(const GArray *metrics, const char *name) {
    for (guint i = 0; i < metrics->len; i++)
        if (strcmp(g_array_index(metrics, Metric, i).name, name) == 0) return true;
    return false;
}

// Commas part the names, except within pmu/a,b/. So do spaces and semicolons.
static size_t name_length(const char *text) {
    size_t length = 0;
    for (bool in_terms = false; text[length] && (in_terms || !strchr(",; \t\"'", text[length]));)
        in_terms ^= text[length++] == '/';
    return length;
}

GArray *metrics_parse(const char *list, MetricSource source, GStringChunk *texts, GError **error) {
    g_autoptr(GArray) metrics = g_array_new(false, false, sizeof(Metric));
    size_t count = 0;
    for (const char *at = list; *at; at += MAX(name_length(at), 1)) {
        g_autofree char *typed = g_strndup(at, name_length(at));
        if (!*typed) continue;
        if (++count > MAX_METRICS) break;
        Metric metric;
        if (!parse_metric(typed, source, texts, &metric, error)) return NULL;
        if (!has_metric(metrics, metric.name)) g_array_append_val(metrics, metric);
    }
    if (count >= 1 && count <= MAX_METRICS) return g_steal_pointer(&metrics);
    error_set(error, ERROR_BAD_INPUT, "expected from 1 to %d metrics", MAX_METRICS);
    return NULL;
}

GArray *metrics_default(MetricSource source, GStringChunk *texts, GError **error) {
    // A counter's cycles have the kernel's share in them, where the user may see that.
    const char *list =
        source.prefers_counters ? "instructions, cycles" : "instructions, cycles, total-cycles";
    GArray *metrics = metrics_parse(list, source, texts, error);
    for (guint i = 0; metrics && i < metrics->len; i++)
        g_array_index(metrics, Metric, i).role =
            i + 1 == metrics->len ? ROLE_TIME : ROLE_BESIDE_TIME;
    return metrics;
}
