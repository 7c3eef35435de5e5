#include "analysis/explain/habit.h"

#include <math.h>

// With fewer samples than these, a share would be mostly chance.
enum { MIN_SAMPLED_MISSES = 8, MIN_RETURNS = 4 };

static const double MOST = 0.5;

// Lines are wasted if clearly less than half of their bytes are used.
static const double WASTEFUL_LINE_USE = 0.45;

AccessHabit habit_of(const Spots *spots, const Spot *spot) {
    const ProfilePattern *pattern = spot->pattern;
    if (!pattern || pattern->misses < MIN_SAMPLED_MISSES) return (AccessHabit){0};
    double misses = (double)pattern->misses;
    return (AccessHabit){
        .is_known = true,
        .has_stride = (double)pattern->strided > MOST * misses,
        .stride_bytes = fabs((double)(int64_t)pattern->stride),
        .line_use = (double)pattern->used_bytes / (misses * spots->model.line_bytes),
        .conflicts = (double)pattern->conflicts / misses,
        .chained = (double)pattern->chained / misses,
        .nearby = (double)pattern->nearby / misses,
        .repeats = ratio((double)pattern->repeats, (double)pattern->followed),
        .knows_returns = pattern->own_reuses >= MIN_RETURNS,
        .returns_for_more = pattern->own_reuses >= MIN_RETURNS &&
                            (double)pattern->moved > MOST * (double)pattern->own_reuses,
        .reuse_bytes = (double)pattern->reuse_bytes,
    };
}

bool wastes_lines(const AccessHabit *habit) {
    return habit->is_known && habit->line_use < WASTEFUL_LINE_USE;
}
