#include "format/results/jmh_score.h"

#include "format/results/unit.h"

#include <math.h>
#include <string.h>

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// Every parameter is part of the name, since the next file may have other values of it.
static char *name_of(const JmhScore *score) {
    g_autoptr(GString) list = g_string_new(NULL);
    g_ptr_array_sort(score->parameters, compare_texts);
    for (guint i = 0; i < score->parameters->len; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (char *)score->parameters->pdata[i]);
    if (score->threads > 1)
        g_string_append_printf(list, "%s%u threads", list->len ? ", " : "", score->threads);
    return list->len && *score->benchmark ? g_strdup_printf("%s (%s)", score->benchmark, list->str)
                                          : g_strdup(score->benchmark);
}

// Older versions put a middle dot, and sometimes the method's name, before a profiler's label.
static const char *plain_label(const char *label) {
    const char *dot = g_strrstr(label, "·");
    return dot ? dot + strlen("·") : label;
}

// JMH runs for a fixed time, so faster code allocates more in each second and is collected more
// often. Only the collector's figures for one operation can be judged.
static bool is_misleading(const char *label) {
    return g_str_has_prefix(label, "gc.") && !g_str_has_suffix(label, ".norm");
}

bool jmh_score_add(ResultReading *reading, JmhScore score, GError **error) {
    const char *label = score.secondary ? plain_label(score.secondary) : NULL;
    // Profilers that only print text have the score NaN.
    if (label && (is_misleading(label) || !isfinite(score.result.value))) return true;
    g_autofree char *name = name_of(&score), *metric = g_strjoin(":", score.mode, label, NULL);
    SeriesKey *key = &score.result.series;
    key->benchmark = name;
    key->metric = metric;
    if (!label && isnan(score.result.value)) {
        reading_warn_not_a_number(reading, name, metric);
        return true;
    }
    bool is_higher = label ? unit_is_rate(key->unit) || g_str_equal(label, "IPC")
                           : g_str_equal(score.mode, "thrpt");
    key->better = is_higher ? HIGHER_IS_BETTER : LOWER_IS_BETTER;
    return reading_add(reading, score.result, true, error);
}
