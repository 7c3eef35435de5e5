#include "analysis/explain/enclosing_loop.h"

#include "analysis/explain/flow.h"

SpotRange enclosing_loop(const Spots *spots, const Spot *spot) {
    g_auto(Flow) flow;
    const FlowStep *step = flow_init_around(&flow, spots, spot);
    return (SpotRange){step->loop_first->spot, step->loop_last->spot, step->is_in_loop};
}
