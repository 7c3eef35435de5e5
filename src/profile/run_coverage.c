#include "profile/run_coverage.h"

#include "base/text.h"
#include <glib.h>
#include <math.h>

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
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "counts are scaled from a sample: %.1f%% was simulated, at the start and in %u "
                    "part%s, each with a warm-up of %s instructions",
                    100 * (double)coverage->simulated_instructions /
                        (double)coverage->window_instructions,
                    coverage->units, coverage->units == 1 ? "" : "s",
                    text_thousands(coverage->unit_warm_up_instructions).text);
    if (coverage->missed_faults)
        g_string_append_printf(
            text,
            "; at least %s page faults fell between the parts, so page-faults and "
            "kernel-cycles are too low, and only a full simulation shows where those arise",
            text_thousands(coverage->missed_faults).text);
    return g_string_free(text, false);
}

char *sample_interval_text(uint64_t value, uint64_t low, uint64_t high) {
    if (!value) return g_strdup_printf("up to %s", text_thousands(high).text);
    const double below = 100 * (1 - (double)low / (double)value);
    const double above = 100 * ((double)high / (double)value - 1);
    if (fabs(above - below) < 0.1) return g_strdup_printf("+- %.1f%%", above);
    return g_strdup_printf("-%.1f%% to +%.1f%%", below, above);
}
