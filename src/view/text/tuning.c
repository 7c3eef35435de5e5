#include "view/text/tuning.h"

#include "view/text/grid.h"
#include "view/text/search_status.h"

#include "base/text.h"

#include <math.h>

static void add_speedup(Grid *grid, const SearchStatus *status, const char *input,
                        const Speedup *speedup, const Palette *colour) {
    const TuneSetup *setup = status->setup;
    if (speedup->runs) {
        Ratio timed = speedup->timed;
        grid_left(grid, "", "  %stime", input);
        grid_right(grid, timed.low > 1 ? colour->green : colour->dim, "%.3fx", timed.value);
        grid_left(grid, "", "measured");
        grid_left(grid, colour->dim,
                  "%.3fx to %.3fx with 95%% confidence; %s → %s in %u pairs of runs", timed.low,
                  timed.high, text_duration(speedup->base_s).text,
                  text_duration(speedup->candidate_s).text, speedup->runs);
        grid_end_line(grid);
    }
    if (isnan(speedup->screened) || (setup->cost_kind == COST_TIME && speedup->runs)) return;
    grid_left(grid, "", "  %s%s", input, setup->metric);
    grid_right(grid, "", "%.3fx", speedup->screened);
    grid_left(grid, "", "%s", origin_name(status->origin));
    if (setup->cost_kind == COST_EVENT)
        grid_left(grid, colour->dim, "on the CPU model %s", setup->model->name);
    grid_end_line(grid);
}

static void print_candidate(GString *out, const SearchStatus *status, const Tuning *tuning,
                            const Palette *colour) {
    g_autofree char *flags = setting_text(tuning->candidate->simplest);
    g_string_append_printf(out, "\n  %s%s%s\n\nThe base's figure divided by theirs:\n",
                           tuning->wins ? colour->bold : "", flags, colour->reset);
    g_autoptr(Grid) grid = grid_new(colour);
    add_speedup(grid, status, "", &tuning->speedups[INPUT_MAIN], colour);
    add_speedup(grid, status, "held-out ", &tuning->speedups[INPUT_HELD_OUT], colour);
    grid_print(grid, out);
    if (tuning->overfits)
        g_string_append_printf(out,
                               "\n%sLess than half of the gain carries over to the held-out input: "
                               "these flags overfit.%s\n",
                               colour->yellow, colour->reset);
    if (!tuning->wins && tuning->clock_decides &&
        trial_log_beats_base(status->log, tuning->candidate))
        g_string_append(out,
                        "\nThe clock did not confirm the metric's gain. A longer input or more "
                        "--runs would narrow the interval,\nand with -r0 the metric decides.\n");
    if (tuning->wins && !tuning->is_reduced)
        g_string_append(out,
                        "\nThe budget ended before each of these flags was shown to matter.\n");
}

void space_text(GString *out, const FlagSpace *space) {
    for (guint i = 0; i < space->knobs->len; i++) {
        g_autofree char *line = text_printable(flag_space_knob(space, i)->text);
        g_string_append_printf(out, "%s\n", line);
    }
}

void tuning_text(GString *out, const SearchStatus *status, const Tuning *tuning,
                 const Palette *colour) {
    g_autofree char *base = text_command_line(status->setup->base);
    const char *name = *base ? base : "no flags";
    if (tuning->wins)
        g_string_append_printf(out, "The best flags to add to the base (%s):\n", name);
    else
        g_string_append_printf(out, "%sNothing beats the base (%s).%s%s\n", colour->bold, name,
                               colour->reset,
                               tuning->candidate ? " These came closest, with no clear gain:" : "");
    if (tuning->candidate) print_candidate(out, status, tuning, colour);
    g_string_append_c(out, '\n');
    search_summary_text(out, status, colour);
}
