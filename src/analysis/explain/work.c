#include "analysis/explain/work.h"

#include "analysis/explain/chains.h"
#include "analysis/explain/compiler.h"
#include "analysis/explain/forwarding.h"
#include "analysis/explain/slow_instructions.h"
#include "analysis/explain/vectorising.h"

// One cause is one finding. A loop that waits for a division also has a chain and is scalar, and a
// scalar sum is also a chain, so only the first of those that applies is named.
static void judge_loop(Suspects *suspects, const LoopBody *body) {
    const double work = body->sum.cycles[COST_WORK];
    if (body->losses.forwarding + body->losses.slow > work / 4) return;
    // In unoptimised code, every loop is scalar and waits for its variables in memory.
    if (compiler_of_spot(suspects->spots, body->steps->step->spot).is_unoptimised) return;
    if (!blame_scalar_loop(suspects, body)) blame_dependence_chain(suspects, body);
}

void find_work_suspects(Suspects *suspects, const Flow *flow) {
    const Spots *spots = suspects->spots;
    if (spots->basis != BASIS_MODEL || !profile_has_limits(spots->profile)) return;
    const FlowStep *end = flow->steps + flow->count;
    Spot sum = {0};
    WorkLosses losses = {0};
    for (const FlowStep *step = flow->steps; step < end; step++) {
        spot_add(&sum, step->spot);
        work_losses_add(&losses, spots, step->spot);
    }
    const double fit = work_losses_fit(&losses, spots, &sum);
    const FlowStep *judged = NULL; // the last loop's latch
    for (const FlowStep *step = flow->steps; step < end; step++) {
        if (!step->spot->limit) continue;
        blame_failed_forwarding(suspects, step, fit);
        blame_slow_instruction(suspects, step, fit);
        if (!step->target || (judged && step->target <= judged)) continue;
        g_auto(LoopBody) body;
        if (!loop_body_init(&body, spots, flow, step)) continue;
        judged = step;
        judge_loop(suspects, &body);
    }
}
