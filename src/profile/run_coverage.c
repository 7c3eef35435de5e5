#include "profile/run_coverage.h"

#include "base/text.h"
#include <glib.h>

char *run_coverage_describe_window(const RunCoverage *coverage) {
    if (!coverage->has_window || !coverage->openings) return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the window had %s of the run's %s instructions",
                    text_thousands(coverage->window_instructions).text,
                    text_thousands(coverage->run_instructions).text);
    if (coverage->openings > 1)
        g_string_append_printf(text, ", in %s parts", text_thousands(coverage->openings).text);
    if (coverage->has_models && coverage->window_instructions < coverage->run_instructions)
        g_string_append_printf(text, "; the models warmed up on %s before it opened",
                               text_thousands(coverage->warm_up_instructions).text);
    return g_string_free(text, false);
}

char *run_coverage_describe_sample(const RunCoverage *coverage) {
    if (!coverage->is_sampled) return NULL;
    return g_strdup_printf("counts are scaled from a sample: %.1f%% was simulated, at the start "
                           "and in %u part%s, each "
                           "with a warm-up of %s instructions",
                           100 * (double)coverage->simulated_instructions /
                               (double)coverage->window_instructions,
                           coverage->units, coverage->units == 1 ? "" : "s",
                           text_thousands(coverage->unit_warm_up_instructions).text);
}
