#include "regress/suite_source.h"

#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/event_parser.h"

#include <math.h>

static bool replace_metrics(Suite *suite, const char *list, MetricSource source, GError **error) {
    g_autoptr(GArray) metrics = metrics_parse(list, source, suite->texts, error);
    if (!metrics) {
        g_prefix_error(error, "-e: ");
        return false;
    }
    for (guint i = 0; i < suite->benchmarks->len; i++) {
        g_array_unref(suite_benchmark(suite, i)->metrics);
        suite_benchmark(suite, i)->metrics = g_array_ref(metrics);
    }
    return true;
}

static Suite *read_selected(const char *path, const SuiteChoice *choice, MetricSource source,
                            GError **error) {
    g_autoptr(Suite) suite = suite_read(path, source, error);
    if (!suite || !suite_select(suite, choice->names, error) ||
        (choice->metrics && !replace_metrics(suite, choice->metrics, source, error)))
        return NULL;
    for (guint i = 0; !isnan(choice->threshold) && i < suite->benchmarks->len; i++)
        suite_benchmark(suite, i)->threshold = choice->threshold;
    return g_steal_pointer(&suite);
}

// As a list for -e. The estimated time is left out, since counted cycles would take its place.
static char *simulated_events(const Suite *suite) {
    GString *list = g_string_new("");
    for (guint b = 0; b < suite->benchmarks->len; b++) {
        const Benchmark *benchmark = suite_benchmark(suite, b);
        for (guint m = 0; m < benchmark->metrics->len; m++) {
            const Metric *metric = benchmark_metric(benchmark, m);
            if (metric->simulated != SIM_NONE && metric->role != ROLE_TIME)
                g_string_append_printf(list, "%s%s", list->len ? "," : "", metric->event);
        }
    }
    return g_string_free(list, false);
}

static CountSource choose_source(const char *list, const CpuModel *model, char **reason) {
    g_autoptr(GPtrArray) events = hardware_events_parse(list, NULL);
    if (!events) {
        *reason = g_strdup("counters lack some of the events");
        return SOURCE_SIMULATED;
    }
    for (guint i = 0; i < events->len; i++) hardware_event_negotiate(events->pdata[i], false);
    return count_source_choose(events, model, reason);
}

Suite *suite_read_for_source(const char *path, const SuiteChoice *choice, CountSource source,
                             const CpuModel *model, char **note, GError **error) {
    g_autoptr(Suite) suite =
        read_selected(path, choice, (MetricSource){model, source == SOURCE_HARDWARE}, error);
    if (!suite || source != SOURCE_AUTO) return g_steal_pointer(&suite);
    g_autofree char *events = simulated_events(suite), *reason = NULL;
    if (!*events) return g_steal_pointer(&suite);
    bool uses_counters = choose_source(events, model, &reason) == SOURCE_HARDWARE;
    *note = g_strdup_printf("events are %s, because %s", uses_counters ? "measured" : "simulated",
                            reason);
    if (!uses_counters) return g_steal_pointer(&suite);
    return read_selected(path, choice, (MetricSource){model, .prefers_counters = true}, error);
}
