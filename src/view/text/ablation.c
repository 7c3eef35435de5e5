#include "view/text/ablation.h"

#include "view/text/grid.h"
#include "view/text/search_status.h"

#include "base/distinct_names.h"
#include "base/text.h"

#include <math.h>

enum { MOST_ROWS = 30, SHOWN_PARTS = 3, FLAGS_WIDTH = 60 };
static const double LEAST_SHOWN = 0.0005; // rounds to 0.1%

typedef struct {
    GString *out;
    const SearchStatus *status;
    const Palette *colour;
    DistinctNames *names;
} AblationPrinter;

static void add_change(const AblationPrinter *printer, Grid *grid, double change) {
    const Palette *colour = printer->colour;
    const char *tint = change < 0 ? colour->green : colour->red;
    grid_right(grid, fabs(change) > printer->status->log->threshold ? tint : colour->dim,
               "  %+.1f%%", 100 * change);
}

static void add_effect(const AblationPrinter *printer, Grid *grid, const Effect *effect) {
    g_autofree char *flags = setting_text(effect->setting);
    g_autoptr(GString) parts = g_string_new("");
    for (guint i = 0; i < MIN(effect->parts->len, SHOWN_PARTS); i++) {
        const EffectPart *part = &g_array_index(effect->parts, EffectPart, i);
        g_string_append_printf(parts, "%s%s %+.1f%%", i ? ", " : "",
                               distinct_names_get(printer->names, part->symbol),
                               100 * part->change);
    }
    add_change(printer, grid, effect->change);
    if (effect->setting->count == 2) add_change(printer, grid, effect->together);
    grid_left(grid, "", "%s", flags);
    grid_left(grid, printer->colour->dim, "%s", parts->str);
    grid_end_line(grid);
}

static void print_heading(const AblationPrinter *printer, const char *title,
                          const char *explanation) {
    g_string_append_printf(printer->out, "%s%s%s (%s)\n", printer->colour->bold, title,
                           printer->colour->reset, explanation);
}

static void print_effects(const AblationPrinter *printer, const GArray *effects, bool are_pairs) {
    const char *dim = printer->colour->dim;
    g_autoptr(Grid) grid = grid_new(printer->colour);
    grid_allow_width(grid, FLAGS_WIDTH);
    grid_right(grid, dim, are_pairs ? "  Interaction" : "  Change");
    if (are_pairs) grid_right(grid, dim, "Together");
    grid_left(grid, dim, "Flags");
    grid_left(grid, dim, "%s", printer->status->log->base->functions ? "Where" : "");
    grid_end_line(grid);
    guint large = 0;
    for (; large < effects->len; large++) {
        const Effect *effect = &g_array_index(effects, Effect, large);
        if (fabs(effect->change) < LEAST_SHOWN) break;
        if (large < MOST_ROWS) add_effect(printer, grid, effect);
    }
    if (large) grid_print(grid, printer->out);
    if (large > MOST_ROWS)
        g_string_append_printf(printer->out, "  %u more are in --json and --html\n",
                               large - MOST_ROWS);
    if (large < effects->len)
        g_string_append_printf(printer->out, "  %s%u with less than 0.05%%%s\n", dim,
                               effects->len - large, printer->colour->reset);
    g_string_append(printer->out, effects->len ? "\n" : "  None\n\n");
}

static void print_opportunities(const AblationPrinter *printer, const GArray *opportunities) {
    if (!opportunities->len) return;
    const char *dim = printer->colour->dim;
    print_heading(printer, "Missed opportunities", "functions that cost less in another setting");
    g_autoptr(Grid) grid = grid_new(printer->colour);
    grid_right(grid, dim, "  Of all");
    grid_right(grid, dim, "Of itself");
    grid_left(grid, dim, "Function");
    grid_left(grid, dim, "Setting");
    grid_end_line(grid);
    for (guint i = 0; i < opportunities->len; i++) {
        const Opportunity *each = &g_array_index(opportunities, Opportunity, i);
        g_autofree char *name = setting_name(each->setting);
        add_change(printer, grid, -each->share);
        add_change(printer, grid, each->least / each->in_winner - 1);
        grid_left(grid, "", "%s", distinct_names_get(printer->names, each->symbol));
        grid_left(grid, "", "%s", name);
        grid_end_line(grid);
    }
    grid_print(grid, printer->out);
    g_string_append_c(printer->out, '\n');
}

static DistinctNames *function_names(const Ablation *ablation) {
    DistinctNames *names = distinct_names_new();
    const GArray *const lists[] = {ablation->effects, ablation->interactions};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++) {
            const GArray *parts = g_array_index(lists[list], Effect, i).parts;
            for (guint part = 0; part < parts->len; part++)
                distinct_names_add(names, g_array_index(parts, EffectPart, part).symbol);
        }
    for (guint i = 0; i < ablation->opportunities->len; i++)
        distinct_names_add(names, g_array_index(ablation->opportunities, Opportunity, i).symbol);
    return names;
}

void ablation_text(GString *out, const SearchStatus *status, const Ablation *ablation,
                   const Palette *colour) {
    g_autoptr(DistinctNames) names = function_names(ablation);
    AblationPrinter printer = {out, status, colour, names};
    g_autofree char *base = text_command_line(status->setup->base);
    g_string_append_printf(out, "Changes in %s (%s) against the base (%s), which has %s%s\n\n",
                           status->setup->metric, origin_name(status->origin),
                           *base ? base : "no flags",
                           text_thousands((uint64_t)status->log->base->cost).text,
                           status->setup->cost_kind == COST_TIME ? " ns" : "");
    print_heading(&printer, "Effects", "each flag alone");
    print_effects(&printer, ablation->effects, false);
    print_heading(&printer, "Interactions", "what a pair does beyond its two effects");
    print_effects(&printer, ablation->interactions, true);
    g_autofree char *winner = setting_name(ablation->winner->simplest);
    g_string_append_printf(out, "%sWinner%s: %s (%+.1f%%)\n\n", colour->bold, colour->reset, winner,
                           100 * trial_log_change(status->log, ablation->winner));
    print_opportunities(&printer, ablation->opportunities);
    if (ablation->tried_choice_count < ablation->choice_count ||
        ablation->tried_pair_count < ablation->pair_count)
        g_string_append_printf(
            out, "%sThe budget allowed %zu of %zu flags, and %zu of their %zu pairs.%s\n\n",
            colour->yellow, ablation->tried_choice_count, ablation->choice_count,
            ablation->tried_pair_count, ablation->pair_count, colour->reset);
    search_summary_text(out, status, colour);
}
