#include "analysis/judgement.h"

#include <math.h>

// The share is provisional. It is the goal for edits that only move code and data.
double estimate_noise(double cycles) {
    return 0.003 * cycles;
}

static ChangeVerdict verdict_of_size(double ratio, double threshold) {
    return ratio > 1 + threshold   ? VERDICT_WORSE
           : ratio < 1 - threshold ? VERDICT_BETTER
                                   : VERDICT_SAME;
}

Judgement judge_repeatable(Origin origin, double old, double new, double threshold) {
    double ratio = new == old ? 1 : new / old;
    double noise = origin == ORIGIN_ESTIMATED && old > 0 ? estimate_noise(old) / old : 0;
    return (Judgement){{ratio, fmax(ratio - noise, 0), ratio + noise},
                       verdict_of_size(ratio, fmax(threshold, noise))};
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
