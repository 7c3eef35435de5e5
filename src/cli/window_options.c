#include "cli/window_options.h"

#include "base/error.h"
#include "measure/sample_plan.h"

static WindowOptions window;
static double sample_percent;

static gboolean parse_sample(G_GNUC_UNUSED const char *name, const char *value,
                             G_GNUC_UNUSED void *data, GError **error) {
    sample_percent = SAMPLE_DEFAULT_PERCENT;
    if (!value || sample_percent_parse(value, &sample_percent, error)) return true;
    g_prefix_error(error, "--sample: ");
    return false;
}

const GOptionEntry window_options[] = {
    {"delay", 'D', 0, G_OPTION_ARG_INT, &window.delay_ms,
     "Start counting after MS milliseconds; -1 waits for --control", "MS"},
    {"control", 0, 0, G_OPTION_ARG_FILENAME, &window.control,
     "Take commands such as enable and disable from CTL, and answer on ACK",
     "fifo:CTL[,ACK]|fd:CTL[,ACK]"},
    {"timeout", 0, 0, G_OPTION_ARG_INT, &window.timeout_ms,
     "End the program after MS milliseconds, and report", "MS"},
    {"sample", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, (void *)parse_sample,
     "Simulate about this share of a long run (default 5), and scale up", "PERCENT"},
    {0},
};

bool window_options_were_given(void) {
    return window.delay_ms || window.control || window.timeout_ms || window_options_sample();
}

bool window_options_sample(void) {
    return sample_percent > 0;
}

bool window_options_read(MeasurePlan *plan, GError **error) {
    if (window.delay_ms < WINDOW_WAITS_FOR_COMMAND)
        return error_set(error, ERROR_BAD_INPUT, "-D needs a number of milliseconds, or -1");
    if (window.timeout_ms < 0)
        return error_set(error, ERROR_BAD_INPUT, "--timeout needs a number of milliseconds");
    plan->target.window = window;
    plan->sample_percent = sample_percent;
    return true;
}
