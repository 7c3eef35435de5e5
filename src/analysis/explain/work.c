#include "analysis/explain/work.h"

#include "analysis/explain/chains.h"
#include "analysis/explain/compiler.h"
#include "analysis/explain/forwarding.h"
#include "analysis/explain/slow_instructions.h"
#include "analysis/explain/vectorising.h"

static double cycles_blamed_on_layout(const Suspects *suspects, const LoopBody *body) {
    const Spot *first = step_spot_in_loop(body->steps);
    const Spot *last = step_spot_in_loop(&body->steps[body->count - 1]);
    double cycles = 0;
    for (guint i = 0; i < suspects->suspects->len; i++) {
        const Suspect *suspect = suspects->suspects->pdata[i];
        if (suspect->cause->kind != FINDING_BRANCH_LAYOUT) continue;
        for (guint each = 0; each < suspect->blames->len; each++) {
            const Blame *blame = &g_array_index(suspect->blames, Blame, each);
            if (blame->spot >= first && blame->spot <= last) cycles += blame->cycles;
        }
    }
    return cycles;
}

// One cause is one finding. A loop that waits for a division also has a chain and is scalar, and a
// scalar sum is also a chain, so only the first of those that applies is named.
static void judge_loop(Suspects *suspects, const LoopBody *body) {
    const double work = body->sum.cycles[COST_WORK];
    if (body->losses.forwarding + body->losses.slow > work / 4) return;
    if (cycles_blamed_on_layout(suspects, body) > work / 4) return; // which is easier to cure
    // In unoptimised code, every loop is scalar and waits for its variables in memory.
    if (compiler_of_spot(suspects->spots, step_spot_in_loop(body->steps)).is_unoptimised) return;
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
        const bool holds_judged = judged && step->target && step->target <= judged &&
                                  !is_rare_in_loop(spot_runs(judged->spot), spot_runs(step->spot));
        if (!step->target || holds_judged) continue;
        g_auto(LoopBody) body;
        if (!loop_body_init(&body, spots, flow, step)) continue;
        judged = step;
        judge_loop(suspects, &body);
    }
}
