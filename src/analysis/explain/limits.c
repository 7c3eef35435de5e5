#include "analysis/explain/limits.h"

void work_losses_add(WorkLosses *sum, const Spots *spots, const Spot *spot) {
    const ProfileLimit *limit = spot->limit ? spot->limit : profile_limit(spots->profile, 0);
    const double scale = ratio(spot_runs(spot) / 100, (double)limit->runs);
    sum->forwarding += scale * (double)limit->forwarding_cost;
    sum->slow += scale * (double)limit->slow_cost;
    sum->chain += scale * (double)limit->chain_cost;
}

double work_losses_fit(WorkLosses *losses, const Spots *spots, const Spot *sum) {
    // However little they wait, instructions have to enter. A branch may share its slot.
    const double entering =
        (spot_runs(sum) - sum->facts[FACT_BRANCHES]) * spots->model.intervals.instruction / 100;
    const double room = MAX(0, sum->cycles[COST_WORK] - entering);
    const double factor = MIN(1, ratio(room, losses->forwarding + losses->slow + losses->chain));
    *losses =
        (WorkLosses){losses->forwarding * factor, losses->slow * factor, losses->chain * factor};
    return factor;
}
