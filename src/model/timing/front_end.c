#include "model/timing/front_end.h"

#include <string.h>

enum {
    QUEUED_OPS = 64,   // between the decoders and the rest of the pipeline, on most recent cores
    DECODE_CYCLES = 4, // the stages that a hit in the op cache skips
};

// The op cache delivers faster than instructions can enter, so that the queue fills again.
#define OP_CACHE_INTERVAL_FACTOR 0.7F

void front_end_init(FrontEnd *front_end, const CpuModel *model, FrontEndBlock *blocks) {
    // The clocks start late enough for a stamp of 0 to be old.
    *front_end = (FrontEnd){
        .model = model,
        .blocks = blocks,
        .clocks = {model->core.op_cache, model->predictor.near_targets},
    };
}

void front_end_restart(FrontEnd *front_end) {
    front_end->predicted = front_end->fetched = (Times){0};
    memset(front_end->targets, 0, sizeof front_end->targets);
    front_end->last = NULL;
}

// Returns whether it was there. If not, it enters and takes this much room.
static inline bool look_up(uint32_t *stamp, uint32_t *clock, uint32_t capacity, uint32_t room) {
    bool is_there = *clock - *stamp < capacity;
    *clock += is_there ? 0 : room;
    *stamp = is_there ? *stamp : *clock;
    return is_there;
}

// The op cache's lines end at branches, so a block wastes about one place.
static inline bool is_in_op_cache(FrontEnd *front_end, const CoreFlow *flow, uint32_t block) {
    return look_up(&front_end->blocks[block].entered.op_cache, &front_end->clocks.op_cache,
                   front_end->model->core.op_cache, flow->instructions + 1U);
}

static inline bool last_target_is_near(FrontEnd *front_end) {
    return look_up(&front_end->blocks[front_end->last_number].entered.near_targets,
                   &front_end->clocks.near_targets, front_end->model->predictor.near_targets, 1);
}

static inline bool last_target_varies(FrontEnd *front_end, const CoreFlow *target) {
    if (!(front_end->last->facts & FLOW_INDIRECT)) return false;
    FrontEndBlock *last = &front_end->blocks[front_end->last_number];
    if (!last->first_target) last->first_target = target->start;
    return last->varies |= last->first_target != target->start;
}

static inline bool follows_taken_branch(const FrontEnd *front_end, const CoreFlow *flow) {
    const CoreFlow *last = front_end->last;
    return last && last->facts & FLOW_BRANCHES && flow->start != core_flow_end(last);
}

void front_end_warm(FrontEnd *front_end, const CoreFlow *flows, uint32_t block) {
    if (follows_taken_branch(front_end, &flows[block])) {
        last_target_is_near(front_end);
        last_target_varies(front_end, &flows[block]);
    }
    is_in_op_cache(front_end, &flows[block], block);
    front_end->last = &flows[block];
    front_end->last_number = block;
}

static float branch_interval(FrontEnd *front_end, const CoreFlow *target) {
    const CpuIntervals *intervals = &front_end->model->intervals;
    const uint32_t facts = front_end->last->facts;
    uint32_t interval = facts & FLOW_MOVES_STACK ? intervals->call : intervals->taken_branch;
    if (last_target_varies(front_end, target) && intervals->indirect_branch > interval)
        interval = intervals->indirect_branch;
    if (!last_target_is_near(front_end) && intervals->far_branch > interval)
        interval = intervals->far_branch;
    return in_cycles(interval);
}

void front_end_begin_block(FrontEnd *front_end, const CoreFlow *flows, uint32_t block,
                           Times entered) {
    const CpuModel *model = front_end->model;
    const CoreFlow *flow = &flows[block];
    const float entry = in_cycles(model->intervals.instruction);
    front_end->fetched = later(front_end->fetched, entered - QUEUED_OPS * entry);
    // A long run of straight code takes places in the queue too, about one for each block.
    Times *oldest = &front_end->targets[front_end->target_count++ % FETCH_QUEUE_TARGETS];
    if (follows_taken_branch(front_end, flow))
        front_end->predicted += branch_interval(front_end, flow);
    front_end->predicted = later(front_end->predicted, *oldest);

    const bool is_cached = !model->core.op_cache || is_in_op_cache(front_end, flow, block);
    front_end->interval =
        is_cached ? OP_CACHE_INTERVAL_FACTOR * entry : in_cycles(model->intervals.decode);
    const float latency = (is_cached ? 0 : DECODE_CYCLES) - front_end->interval;
    *oldest = front_end->fetched = later(front_end->fetched, front_end->predicted + latency);
    front_end->last = flow;
    front_end->last_number = block;
}

void front_end_redirect(FrontEnd *front_end, Times resumed) {
    // The refill includes going to the target, which the next block would else add.
    const float taken = in_cycles(front_end->model->intervals.taken_branch);
    front_end->predicted = later(front_end->predicted, resumed - taken);
    front_end->fetched = later(front_end->fetched, resumed);
}
