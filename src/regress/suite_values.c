#include "regress/suite_values.h"

#include "base/error.h"
#include "base/suggest.h"
#include "collect/pmu/event.h"
#include "measure/event_request.h"

#include <math.h>
#include <string.h>

#define COUNTER_PREFIX "hardware:"

enum { MAX_METRICS = 100, MAX_REPEATS = 10000, MAX_SECONDS = 1000 * 24 * 3600 };

static const Metric native_metrics[] = {
    {METRIC_WALL_TIME, "wall-time", NULL, "s", SIM_NONE},
    {METRIC_PEAK_MEMORY, "peak-memory", NULL, "B", SIM_NONE},
};

static bool refuse_metric(const char *typed, GError **error) {
    const char *names[SIM_EVENT_COUNT + G_N_ELEMENTS(native_metrics) + 1] = {0};
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(names); i++)
        names[i] =
            i < SIM_EVENT_COUNT ? sim_events[i].name : native_metrics[i - SIM_EVENT_COUNT].name;
    g_autofree char *hint = suggest_names(typed, names);
    return error_set(error, ERROR_BAD_INPUT, "unknown metric '%s'%s", typed,
                     *hint ? hint : "; use wall-time, peak-memory or an event of 'misscope list'");
}

static bool parse_counter(const char *typed, GStringChunk *texts, Metric *metric, GError **error) {
    g_autoptr(GPtrArray) events = hardware_events_parse(typed, NULL);
    if (!events || events->len != 1) return refuse_metric(typed, error);
    const HardwareEvent *event = events->pdata[0];
    g_autofree char *name = g_strconcat(COUNTER_PREFIX, event->name, NULL);
    const char *kept = g_string_chunk_insert_const(texts, name);
    bool is_time = event->kind == EVENT_TIME || hardware_event_is_clock(event);
    *metric = (Metric){METRIC_COUNTER, kept, kept + strlen(COUNTER_PREFIX), is_time ? "ns" : "",
                       SIM_NONE};
    return true;
}

static bool parse_metric(const char *typed, SuiteSource source, GStringChunk *texts, Metric *metric,
                         GError **error) {
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(typed, -1), "_", '-');
    for (size_t i = 0; i < G_N_ELEMENTS(native_metrics); i++) {
        *metric = native_metrics[i];
        if (strcmp(plain, metric->name) == 0) return true;
    }
    if (g_str_has_prefix(plain, COUNTER_PREFIX))
        return parse_counter(typed + strlen(COUNTER_PREFIX), texts, metric, error);
    g_autoptr(GArray) requests = event_requests_parse(typed, source.model, NULL);
    const EventRequest *request =
        requests && requests->len == 1 ? &g_array_index(requests, EventRequest, 0) : NULL;
    if (source.prefers_counters || !request || request->event == SIM_NONE)
        return parse_counter(typed, texts, metric, error);
    const char *name = sim_events[request->event].name;
    *metric = (Metric){METRIC_SIMULATED, name, name, "", request->event};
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

GArray *suite_parse_metrics(const char *list, SuiteSource source, GStringChunk *texts,
                            GError **error) {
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

// A number from 0 up, with a point or a comma, and the lower-case rest. NULL if there is no number,
// or if its comma could part thousands.
static char *split_number(const char *text, double *number) {
    size_t whole = strspn(text, "0123456789");
    if (text[whole] == ',' && text[0] != '0' && strspn(text + whole + 1, "0123456789") == 3)
        return NULL;
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(text, -1), ",", '.');
    char *rest;
    *number = g_ascii_strtod(plain, &rest);
    return rest > plain && isfinite(*number) && *number >= 0 ? g_strchug(g_strdup(rest)) : NULL;
}

bool suite_parse_share(const char *text, double *share, GError **error) {
    g_autofree char *unit = split_number(text, share);
    if (!unit || (strcmp(unit, "%") != 0 && (*unit || *share != 0)))
        return error_set(error, ERROR_BAD_INPUT,
                         "expected a percentage with its sign, such as 1%% or 0.5%%, not '%s'",
                         text);
    *share /= 100;
    return true;
}

bool suite_parse_duration(const char *text, double *seconds, GError **error) {
    static const struct {
        const char *names[6];
        double seconds;
    } units[] = {{{"ms"}, 0.001},
                 {{"", "s", "sec", "second", "seconds"}, 1},
                 {{"m", "min", "minute", "minutes"}, 60},
                 {{"h", "hour", "hours"}, 3600}};
    g_autofree char *unit = split_number(text, seconds);
    for (size_t i = 0; unit && i < G_N_ELEMENTS(units); i++)
        if (g_strv_contains(units[i].names, unit) && (*seconds *= units[i].seconds) <= MAX_SECONDS)
            return true;
    return error_set(error, ERROR_BAD_INPUT,
                     "expected a time such as 90s, 10min or 2h, or 0 for no limit, not '%s'", text);
}

bool suite_parse_repeats(const char *text, uint32_t *repeats, GError **error) {
    double number;
    g_autofree char *rest = split_number(text, &number);
    if (!rest || *rest || number != floor(number) || number < 2 || number > MAX_REPEATS)
        return error_set(error, ERROR_BAD_INPUT,
                         "expected from 2 to %d runs, which show how large the noise is, not '%s'",
                         MAX_REPEATS, text);
    *repeats = (uint32_t)number;
    return true;
}

char **suite_parse_environment(const char *text, GError **error) {
    g_auto(GStrv) words = NULL;
    bool is_valid = g_shell_parse_argv(text, NULL, &words, NULL);
    for (char **word = words; is_valid && *word; word++)
        is_valid = g_regex_match_simple("^[A-Za-z_]\\w*(=|$)", *word, G_REGEX_RAW, 0) &&
                   !g_str_has_suffix(*word, ",");
    if (is_valid) return g_steal_pointer(&words);
    error_set(error, ERROR_BAD_INPUT,
              "expected words between spaces, each NAME=VALUE or a NAME to pass on, such as "
              "CC=clang CFLAGS='-O2 -g' CCACHE_DIR");
    return NULL;
}
