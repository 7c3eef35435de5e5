#include "view/common/trend_words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

UnitScale unit_scale_for(const char *unit, double value) {
    enum { STEP_COUNT = 4 };
    static const struct {
        double base;
        const char *units[STEP_COUNT];
    } ladders[] = {{1000, {"ns", "us", "ms", "s"}}, {1024, {"B", "KiB", "MiB", "GiB"}}};
    for (size_t i = 0; i < G_N_ELEMENTS(ladders); i++)
        for (int from = 0; from < STEP_COUNT; from++) {
            if (strcmp(unit, ladders[i].units[from]) != 0 || !isnormal(value)) continue;
            int to = from + (int)floor(log(fabs(value)) / log(ladders[i].base));
            to = CLAMP(to, 0, STEP_COUNT - 1);
            return (UnitScale){pow(ladders[i].base, from - to), ladders[i].units[to]};
        }
    return (UnitScale){1, unit};
}

char *trend_value_text(const char *unit, double value) {
    UnitScale scale = unit_scale_for(unit, value);
    double size = fabs(value * scale.factor);
    const char *sign = value < 0 ? "-" : "", *space = *unit ? " " : "";
    if (size >= 1000 && size < 1e18)
        return g_strconcat(sign, text_thousands((uint64_t)llround(size)).text, space, scale.unit,
                           NULL);
    return g_strdup_printf("%s%.4g%s%s", sign, size, space, scale.unit);
}

NumberText trend_change_text(double before, double after) {
    double percent = 100 * change_share(before, after);
    NumberText result = {"from 0"};
    if (fabs(percent) < 1e6)
        snprintf(result.text, sizeof result.text, "%+.*f%%", fabs(percent) < 9.995 ? 2 : 1,
                 percent);
    else if (before != 0)
        snprintf(result.text, sizeof result.text, "%+.2g%%", percent);
    return result;
}

const char *trend_change_word(const TrendChange *change) {
    return change->is_worse                                ? "worse"
           : change->levels.before == change->levels.after ? "same"
                                                           : "better";
}

char *trend_break_text(const Trends *trends, const Trend *trend, const TrendBreak *found) {
    uint32_t commit = trend_point(trend, found->index)->commit;
    g_autofree char *old = commit_short_name(trends_commit(trends, found->previous));
    g_autofree char *new = commit_short_name(trends_commit(trends, commit));
    if (found->previous == commit)
        return g_strdup_printf("Between two runs of %s: %s", new, found->reason);
    return g_strdup_printf("Between %s and %s: %s", old, new, found->reason);
}

char *commit_short_name(const Commit *commit) {
    enum { SHORT_DIGITS = 10, FULL_DIGITS = 40 };
    size_t digits = strspn(commit->hash, "0123456789abcdef");
    return digits >= FULL_DIGITS && !commit->hash[digits] ? g_strndup(commit->hash, SHORT_DIGITS)
                                                          : g_strdup(commit->hash);
}

NumberText commit_day(const Commit *commit) {
    NumberText result = {"?"};
    struct tm parts;
    if (gmtime_r(&(time_t){commit->date_s}, &parts))
        strftime(result.text, sizeof result.text, "%F", &parts);
    return result;
}

char *series_machine_text(const SeriesKey *key) {
    return g_strconcat(key->machine, *key->machine && *key->cpu_model ? ", " : "", key->cpu_model,
                       *key->model_revision ? ", revision " : "", key->model_revision, NULL);
}
