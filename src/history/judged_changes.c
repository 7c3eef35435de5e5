#include "history/judged_changes.h"

#include "analysis/changes/exact_drift.h"
#include "base/numbers.h"

// The figures as they would be with only the moves that may add up to a drift: with no step, no
// break, and nothing that is due to another number of entries.
typedef struct {
    double *values, *instructions;
} SmallMoves;

static double ratio_of(double old, double new) {
    return old > 0 && new > 0 ? new / old : 1;
}

static void find_steps(Origin origin, const Figure *figures, size_t count, const bool *is_break,
                       SmallMoves moves, GArray *changes) {
    moves.values[0] = moves.instructions[0] = 1;
    for (size_t i = 1; i < count; i++) {
        Figure old = figures[i - 1], new = figures[i];
        figures_match_entries(&old, &new);
        bool is_step = judge_figures(origin, old, new).verdict != VERDICT_SAME;
        Change step = {i, old.value, new.value,
                       .kind = is_break[i] ? CHANGE_AT_BREAK : CHANGE_STEP};
        if (is_step) g_array_append_val(changes, step);
        moves.values[i] = moves.values[i - 1];
        moves.instructions[i] = moves.instructions[i - 1];
        if (is_step || is_break[i]) continue;
        moves.values[i] *= ratio_of(old.value, new.value);
        moves.instructions[i] *= ratio_of(old.terms.instructions, new.terms.instructions);
    }
}

// A drift counts if the same move would count as one step.
static void find_drifts(Origin origin, const Figure *figures, size_t count, double least_share,
                        SmallMoves moves, GArray *changes) {
    g_autofree bool *is_left_out = g_new0(bool, count);
    g_autoptr(GArray) drifts = g_array_new(false, false, sizeof(Change));
    drift_find_exact(moves.values, count, is_left_out, least_share, drifts);
    for (guint i = 0; i < drifts->len; i++) {
        Change drift = g_array_index(drifts, Change, i);
        size_t start = drift.drift_start, end = drift.index;
        Figure new = figures[end], old = new;
        old.value *= moves.values[start] / moves.values[end];
        old.terms.instructions *= moves.instructions[start] / moves.instructions[end];
        const double rounding = 1e-9;
        if (fabs(change_share(figures[start].value, old.value)) < rounding)
            old.value = figures[start].value;
        drift.before = old.value;
        drift.after = new.value;
        if (judge_figures(origin, old, new).verdict != VERDICT_SAME)
            g_array_append_val(changes, drift);
    }
}

static int compare_indices(const void *a, const void *b) {
    return COMPARE(((const Change *)a)->index, ((const Change *)b)->index);
}

GArray *judged_changes_find(Origin origin, const Figure *figures, size_t count,
                            ChangeSettings settings) {
    GArray *changes = g_array_new(false, false, sizeof(Change));
    if (count < 2) return changes;
    g_autofree double *values = g_new(double, count), *instructions = g_new(double, count);
    SmallMoves moves = {values, instructions};
    find_steps(origin, figures, count, settings.is_break, moves, changes);
    if (settings.least_share > 0)
        find_drifts(origin, figures, count, settings.least_share, moves, changes);
    g_array_sort(changes, compare_indices);
    return changes;
}
