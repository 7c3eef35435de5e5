#include "measure/sample_plan.h"

#include "base/error.h"

#include <math.h>

// docs/internals/sample-method.md says how these were chosen. They are in instructions.
enum { UNIT = 4 * 1000 * 1000, WARM_UP_UNITS = 2, FIRST_STRATUM_UNITS = 128 };

#define LEAST_PERCENT 0.01

bool sample_percent_parse(const char *text, double *percent, GError **error) {
    g_autofree char *number = g_strdelimit(g_strstrip(g_strdup(text)), ",", '.');
    char *end;
    *percent = g_ascii_strtod(number, &end);
    end = g_strchug(end);
    if (end != number && (!*end || g_str_equal(end, "%")) && *percent >= LEAST_PERCENT &&
        *percent <= 100)
        return true;
    return error_set(error, ERROR_BAD_INPUT,
                     "'%s' is no share of a run; give a percentage from %g to 100, such as %g",
                     text, LEAST_PERCENT, SAMPLE_DEFAULT_PERCENT);
}

// Tests need samples of short runs.
static bool read_unit(uint64_t *unit, GError **error) {
    const guint64 least = 100 * 1000, most = 1000 * 1000 * 1000;
    const char *text = g_getenv("MISSCOPE_SAMPLE_UNIT");
    *unit = UNIT;
    return !text || g_ascii_string_to_unsigned(text, 10, least, most, unit, NULL) ||
           error_set(error, ERROR_BAD_INPUT,
                     "MISSCOPE_SAMPLE_UNIT is '%s'; give a number of instructions from %lu to %lu",
                     text, least, most);
}

bool sample_plan_for(double percent, SamplePlan *plan, GError **error) {
    *plan = (SamplePlan){0};
    if (percent <= 0 || percent >= 100) return true;
    if (!read_unit(&plan->unit, error)) return false;
    plan->warm_up = plan->unit * WARM_UP_UNITS;
    plan->first_stratum = plan->unit * FIRST_STRATUM_UNITS;
    const double traced_units = (double)(plan->warm_up + plan->unit) / (double)plan->unit;
    plan->max_weight = (uint32_t)ceil(traced_units * 100 / percent);
    return true;
}
