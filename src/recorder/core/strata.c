#include "recorder/core/strata.h"

#include "recorder/core/numbers.h"

// Until the strata reach their full length, each is this part of all that came before it. So a run
// of any length has several units, and no single one stands for most of it.
enum { PAST_PER_STRATUM = 4 };

// The bits of the result show no pattern in the numbers, so no loop keeps step with the units.
static uint64_t scramble(uint64_t number) {
    for (int round = 0; round < 3; round++) {
        number = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
        number ^= number >> 32;
    }
    return number;
}

static Stratum stratum_after(const SamplePlan *plan, const Stratum *last) {
    const uint64_t traced = plan->warm_up + plan->unit, start = last->end;
    const uint64_t least_weight = round_up(traced, plan->unit) / plan->unit;
    const uint64_t weight =
        max_u64(least_weight, min_u64(start / PAST_PER_STRATUM / plan->unit, plan->max_weight));
    const uint64_t length = weight * plan->unit;
    return (Stratum){
        .number = last->number + 1,
        .weight = (uint32_t)weight,
        .end = start + length,
        .unit_start = start + plan->warm_up + scramble(last->number) % (length - traced + 1),
    };
}

ThreadMode strata_mode_at(const SamplePlan *plan, Stratum *stratum, uint64_t progress) {
    if (!stratum->end) *stratum = (Stratum){.weight = 1, .end = plan->first_stratum};
    while (progress >= stratum->end) *stratum = stratum_after(plan, stratum);
    if (!stratum->number || progress - stratum->unit_start < plan->unit)
        return (ThreadMode){true, true, stratum->weight, stratum->number};
    const uint64_t warmed = progress - (stratum->unit_start - plan->warm_up);
    const bool probes = warmed >= sample_probe_start(plan) && warmed < sample_probe_end(plan);
    return (ThreadMode){.traces = warmed < plan->warm_up,
                        .in_window = true,
                        .stratum = probes ? stratum->number : 0};
}
