#include "tune/setup.h"

#include "base/text.h"
#include "model/config/cpu_model_file.h"
#include "model/revision.h"
#include "tune/template.h"

#include <math.h>

// A simulated count has no noise, but it moves a little whenever code lands elsewhere.
#define SIMULATED_THRESHOLD 0.005

// Where time is the metric, the least of a few runs is taken, since noise can only add to it.
enum { RUNS_FOR_TIME = 3 };

double tune_setup_threshold(const TuneSetup *setup) {
    if (!isnan(setup->threshold)) return setup->threshold;
    return setup->cost_kind == COST_TIME    ? TIMED_THRESHOLD
           : setup->cost_kind == COST_EVENT ? SIMULATED_THRESHOLD
                                            : 0;
}

uint32_t tune_setup_trial_runs(const TuneSetup *setup) {
    return setup->cost_kind == COST_TIME ? RUNS_FOR_TIME : 1;
}

bool tune_setup_builds_in_place(const TuneSetup *setup) {
    for (guint i = 0; i < setup->build->len; i++)
        if (!template_has(setup->build->pdata[i], TEMPLATE_OUT)) return true;
    return false;
}

static bool can_take_flags(char *const *template, char *const *flags, GError **error) {
    for (; *flags; flags++)
        if (!template_can_take(template, TEMPLATE_FLAGS, *flags, error)) return false;
    return true;
}

static bool check_template(const TuneSetup *setup, char *const *template, const FlagSpace *space,
                           const char *builds_folder, GError **error) {
    for (guint knob = 0; knob < space->knobs->len; knob++) {
        const GPtrArray *values = flag_space_knob(space, knob)->values;
        for (guint value = 0; value < values->len; value++)
            if (!can_take_flags(template, values->pdata[value], error)) return false;
    }
    return can_take_flags(template, setup->base, error) &&
           template_can_take(template, TEMPLATE_OUT, builds_folder, error);
}

bool tune_setup_check_templates(const TuneSetup *setup, const FlagSpace *space,
                                const char *builds_folder, GError **error) {
    for (guint i = 0; i < setup->build->len; i++)
        if (!check_template(setup, setup->build->pdata[i], space, builds_folder, error))
            return false;
    for (TuneInput input = 0; input < INPUT_COUNT && setup->run[input]; input++)
        if (!check_template(setup, setup->run[input], space, builds_folder, error)) return false;
    return true;
}

static void describe_words(GString *text, char *const *words) {
    g_autofree char *line = words ? text_command_line(words) : NULL;
    g_string_append_printf(text, "%s\n", line ? line : "");
}

char *tune_setup_digest(const TuneSetup *setup) {
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < setup->build->len; i++) describe_words(text, setup->build->pdata[i]);
    for (TuneInput input = 0; input < INPUT_COUNT; input++) describe_words(text, setup->run[input]);
    g_autofree char *model = cpu_model_to_text(setup->model);
    describe_words(text, setup->base);
    g_string_append_printf(text, MODEL_CODE_REVISION " %s %s %d %g %s", setup->metric, model,
                           setup->by_function, setup->time_limit_s,
                           setup->ignored ? g_regex_get_pattern(setup->ignored) : "");
    if (setup->part) g_string_append_printf(text, "\n%s", setup->part);
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, text->str, -1);
}
