#include "analysis/explain/enclosing_loop.h"

#include "analysis/explain/flow.h"

SpotRange enclosing_loop(const Spots *spots, const Spot *spot) {
    const uint32_t function = spot_instruction(spots, spot)->function;
    const Spot *first = spot, *end = spot;
    while (first > spots->spots && spot_instruction(spots, first - 1)->function == function)
        first--;
    while (end < spots->spots + spots->count && spot_instruction(spots, end)->function == function)
        end++;
    g_auto(Flow) flow;
    flow_init(&flow, spots, first, (uint32_t)(end - first));
    const FlowStep *step = &flow.steps[spot - first];
    return (SpotRange){step->loop_first->spot, step->loop_last->spot, step->is_in_loop};
}
