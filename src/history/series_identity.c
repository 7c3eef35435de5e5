#include "history/series_identity.h"

#include "format/results/spelling.h"

#include <string.h>

// Sets `stem_length` to the length of the metric's name without a unit that agrees with the key's.
static ResultUnit find_unit(const SeriesKey *key, size_t *stem_length) {
    size_t length = 0;
    g_autofree char *ending = unit_ending_name(key->metric, &length);
    ResultUnit own = unit_named(key->unit);
    bool is_unit = ending && (!*key->unit || unit_named(ending).dimension == own.dimension);
    *stem_length = is_unit ? length : strlen(key->metric);
    return is_unit && !*key->unit ? unit_named(ending) : own;
}

ResultUnit series_unit(const SeriesKey *key) {
    size_t stem_length;
    return find_unit(key, &stem_length);
}

// CI services and Docker make up a host name for each job. Each name would begin a series of one
// point, in which no change could ever show.
char *series_machine_identity(const char *machine) {
    static GRegex *made_up;
    if (g_once_init_enter(&made_up))
        g_once_init_leave(&made_up,
                          g_regex_new("^(?:(?<github>fv-az[0-9-]++|(?:runnervm|pkrvm)[a-z0-9]{5,})"
                                      "|(?<gitlab>runner-.+-project-\\d++)-concurrent-[a-z0-9-]++"
                                      "|[0-9a-f]{12})$",
                                      G_REGEX_RAW, 0, NULL));
    g_autofree char *plain = spelling_plain_name(machine);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(made_up, plain, 0, &match)) return g_steal_pointer(&plain);
    g_autofree char *github = g_match_info_fetch_named(match, "github");
    g_autofree char *gitlab = g_match_info_fetch_named(match, "gitlab");
    if (gitlab && *gitlab) return g_steal_pointer(&gitlab);
    return g_strdup(github && *github ? "a GitHub runner" : "a container");
}

// The lengths keep a name with a line break in it from passing for two. A dimension is identified
// by its address.
static char *identity_of(const SeriesKey *key, const char *benchmark, const char *metric) {
    g_autofree char *machine = series_machine_identity(key->machine);
    g_autofree char *cpu_model = spelling_plain_name(key->cpu_model);
    return g_strdup_printf("%d %p %zu %zu %zu\n%s\n%s\n%s\n%s\n%s", comparable_origin(key->origin),
                           (const void *)series_unit(key).dimension, strlen(benchmark),
                           strlen(metric), strlen(machine), benchmark, metric, machine, cpu_model,
                           key->model_revision ? key->model_revision : "");
}

static char *plain_metric(const SeriesKey *key) {
    size_t stem_length;
    find_unit(key, &stem_length);
    g_autofree char *stem = g_strndup(key->metric, stem_length);
    return spelling_plain_name(stem);
}

char *series_exact_identity(const SeriesKey *key) {
    return identity_of(key, key->benchmark, key->metric);
}

char *series_loose_identity(const SeriesKey *key) {
    g_autofree char *benchmark = spelling_plain_name(key->benchmark), *metric = plain_metric(key);
    return identity_of(key, benchmark, metric);
}

char *series_quantity_identity(const SeriesKey *key) {
    g_autofree char *metric = spelling_plain_name(key->metric);
    return identity_of(key, direction_name(key->better), metric);
}
