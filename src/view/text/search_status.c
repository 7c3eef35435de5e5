
#include "view/text/search_status.h"

#include "base/text.h"
#include "view/text/grid.h"

#include <math.h>

enum { MOST_REJECTIONS = 20, FLAGS_WIDTH = 60 };

char *setting_name(const Setting *setting) {
    return setting->count ? setting_text(setting) : g_strdup("the base");
}

char *search_progress_text(const SearchStatus *status) {
    GString *text = g_string_new("");
    g_string_printf(text, "%s: %.0f s", status->phase, status->spent_s);
    if (!status->log->tried->len) return g_string_free(text, false);
    bool by_clock = status->judges_by_clock;
    const Candidate *best = by_clock ? status->log->fastest : status->log->best;
    double change =
        by_clock ? best->run_s / status->log->base->run_s - 1 : trial_log_change(status->log, best);
    g_autofree char *name = setting_name(best->simplest);
    g_string_append_printf(text, ", %u trials; best %s %+.1f%% (%s) with %s",
                           status->log->tried->len - 1, by_clock ? "time" : status->setup->metric,
                           100 * change, origin_name(by_clock ? ORIGIN_MEASURED : status->origin),
                           name);
    return g_string_free(text, false);
}

static void print_rejections(GString *out, const SearchStatus *status, const Palette *colour) {
    g_autoptr(GPtrArray) rejections = trial_log_rejections(status->log);
    if (!rejections->len) return;
    g_autoptr(Grid) grid = grid_new(colour);
    grid_allow_width(grid, FLAGS_WIDTH);
    bool ran_any = false;
    for (guint i = 0; i < MIN(rejections->len, MOST_REJECTIONS); i++) {
        const Candidate *candidate = rejections->pdata[i];
        g_autofree char *flags = setting_text(candidate->simplest);
        grid_left(grid, colour->yellow, "  %s", flags);
        grid_left(grid, "", "%s", candidate->reason);
        grid_end_line(grid);
        ran_any |= candidate->verdict != CANDIDATE_BUILD_FAILED;
    }
    g_string_append_printf(out, "%sRejected%s%s\n", colour->bold, colour->reset,
                           ran_any ? " (a wrong run can be a compiler bug, or undefined behaviour)"
                                   : "");
    grid_print(grid, out);
    if (rejections->len > MOST_REJECTIONS)
        g_string_append_printf(out, "  and %u more, which --json lists\n",
                               rejections->len - MOST_REJECTIONS);
    g_string_append_c(out, '\n');
}

void search_summary_text(GString *out, const SearchStatus *status, const Palette *colour) {
    const TuneSeconds *seconds = &status->seconds;
    double percent =
        (seconds->building + seconds->running + seconds->simulating + seconds->own) / 100;
    print_rejections(out, status, colour);
    g_string_append_printf(out, "%s%u trial%s in %s; %u gave a binary already seen.", colour->dim,
                           status->log->tried->len - 1, status->log->tried->len == 2 ? "" : "s",
                           text_duration(status->spent_s).text,
                           status->log->tried->len - status->log->distinct->len);
    g_string_append_printf(
        out,
        "\nMeasured: %.0f%% building, %.0f%% running, %.0f%% simulating, %.1f%% the tuner.%s\n",
        seconds->building / percent, seconds->running / percent, seconds->simulating / percent,
        seconds->own / percent, colour->reset);
}
