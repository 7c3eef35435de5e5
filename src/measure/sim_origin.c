#include "measure/sim_origin.h"

static bool depends_on_interleaving(const SimResult *result, SimEvent event) {
    switch (event) {
    // A thread finds in the last level what the others have left there.
    case SIM_LLC_LOAD_MISSES:
    case SIM_LLC_STORE_MISSES:
    case SIM_LLC_FETCH_MISSES:
    case SIM_CACHE_MISSES:
        return result->thread_count > result->process_count;
    // A coherence miss is also a miss of the first and the second level.
    case SIM_L1_LOAD_MISSES:
    case SIM_L1_STORE_MISSES:
    case SIM_L2_ACCESSES:
    case SIM_L2_MISSES:
    case SIM_LLC_LOADS:
    case SIM_LLC_STORES:
    case SIM_CACHE_REFERENCES:
        return result->counts.of[SIM_COHERENCE_MISSES] > 0;
    default:
        return false;
    }
}

Origin sim_origin(const CpuModel *model, const SimResult *result, SimEvent event) {
    if (result->coverage.is_partial && event != SIM_INSTRUCTIONS) return ORIGIN_SCALED;
    bool cores_share = !sim_event_unavailable(model, SIM_COHERENCE_MISSES);
    return sim_event_is_estimate(event) || (cores_share && depends_on_interleaving(result, event))
               ? ORIGIN_ESTIMATED
               : ORIGIN_SIMULATED;
}
