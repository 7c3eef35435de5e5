#include "analysis/judgement.h"

#include <math.h>

// This covers the harmless edits of `make bench-gate` under the neutral layout. Most programs need
// half of it, and the rest is for one whose own work depends on its addresses, as Lua's does.
double estimate_noise(double cycles) {
    return 0.0045 * cycles;
}

static ChangeVerdict verdict_of_size(double ratio, double threshold) {
    return ratio > 1 + threshold   ? VERDICT_WORSE
           : ratio < 1 - threshold ? VERDICT_BETTER
                                   : VERDICT_SAME;
}

// `noise` is in the figures' own unit.
static Judgement judge_with_noise(double old, double new, double noise, double threshold) {
    double ratio = new == old ? 1 : new / old, share = old > 0 ? noise / old : 0;
    return (Judgement){{ratio, fmax(ratio - share, 0), ratio + share},
                       verdict_of_size(ratio, fmax(threshold, share))};
}

Judgement judge_repeatable(Origin origin, double old, double new, double threshold) {
    return judge_with_noise(old, new, origin == ORIGIN_ESTIMATED ? estimate_noise(old) : 0,
                            threshold);
}

Judgement judge_time_of_run(double old, double new, double threshold) {
    // Three page faults, at the built-in models' cost. An unused variable can move that many of a
    // program's other variables and its relocations onto pages of their own.
    const double least_noise = 20000;
    return judge_with_noise(old, new, fmax(estimate_noise(old), least_noise), threshold);
}

double least_counted_share(Judgement unchanged, double threshold) {
    return fmax(threshold, unchanged.ratio.high - 1);
}

Judgement judge_measured(Ratio ratio, double threshold) {
    ChangeVerdict verdict = verdict_of_size(ratio.value, threshold);
    double nearest = verdict == VERDICT_WORSE ? ratio.low : ratio.high;
    if (verdict != VERDICT_SAME && verdict_of_size(nearest, threshold) != verdict)
        verdict = VERDICT_UNCLEAR;
    return (Judgement){ratio, verdict};
}

ChangeVerdict verdict_beside_time(ChangeVerdict own, ChangeVerdict of_time) {
    bool has_moved = own == VERDICT_WORSE || own == VERDICT_BETTER;
    return has_moved && own != of_time ? VERDICT_OUTWEIGHED : own;
}

bool time_is_inconclusive(Judgement time, double threshold) {
    return (time.verdict == VERDICT_SAME || time.verdict == VERDICT_UNCLEAR) &&
           time.ratio.high > 1 + threshold;
}
