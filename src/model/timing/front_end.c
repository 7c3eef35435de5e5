#include "model/timing/front_end.h"

#include <glib.h>
#include <string.h>

enum {
    QUEUED_OPS = 64,   // between the decoders and the rest of the pipeline, on most recent cores
    DECODE_CYCLES = 4, // the stages that a hit in the op cache skips
    // A line of the op cache has eight places, and ends at a taken branch or at the end of a line
    // of code. About every second block has such an end, which leaves half of the places empty.
    WASTED_OPS = 2,
    LOOP_TARGETS = 6, // what the smallest and quickest level of a target buffer holds
};

// The op cache delivers faster than instructions can enter, so that the queue fills again.
#define OP_CACHE_INTERVAL_FACTOR 0.7F
// Recent cores of both vendors run code from L2 at about 16 bytes a cycle.
#define CODE_LINE_CYCLES 4.0F
// A taken branch ends a cycle's fetch, on average half way through.
#define WASTED_FETCH_CYCLES 0.5F

void front_end_init(FrontEnd *front_end, const CpuModel *model, FrontEndBlock *blocks) {
    *front_end = (FrontEnd){.model = model, .blocks = blocks};
}

void front_end_restart(FrontEnd *front_end) {
    front_end->predicted = front_end->fetched = front_end->line_arrived = (Times){0};
    memset(front_end->queued, 0, sizeof front_end->queued);
    front_end->last = NULL;
}

void front_end_skip(FrontEnd *front_end) {
    front_end->last = NULL;
}

static inline bool follows_taken_branch(const FrontEnd *front_end, const CoreFlow *flow) {
    const CoreFlow *last = front_end->last;
    return last && last->facts & FLOW_BRANCHES && flow->start != last->end;
}

static void note_indirect_target(FrontEndBlock *branch, uint32_t target) {
    const bool changes = (branch->last_target != 0) & (branch->last_target != target);
    branch->varies |= changes & branch->has_changed;
    branch->has_changed |= changes;
    branch->last_target = target;
}

// The host could not predict which branches are taken, so those are listed with no branch first.
void front_end_warm(FrontEnd *front_end, const CoreFlow *flows, const uint32_t *blocks,
                    size_t count) {
    enum { SLICE_BLOCKS = 256 };
    static const CoreFlow no_branch;
    FrontEndBlock *states = front_end->blocks;
    const CoreFlow *last = front_end->last ? front_end->last : &no_branch;
    uint32_t last_number = front_end->last_number;
    for (size_t first = 0; first < count; first += SLICE_BLOCKS) {
        struct {
            uint32_t block, target;
        } taken[SLICE_BLOCKS];
        size_t taken_count = 0;
        for (size_t i = first; i < MIN(first + SLICE_BLOCKS, count); i++) {
            const CoreFlow *flow = &flows[blocks[i]];
            taken[taken_count].block = last_number;
            taken[taken_count].target = flow->start;
            taken_count += last->counts.branches & (flow->start != last->end);
            last_number = blocks[i];
            last = flow;
            footprint_add_run(&front_end->ops, &states[last_number].op_epoch,
                              flow->counts.instructions + WASTED_OPS);
        }
        for (size_t i = 0; i < taken_count; i++) {
            FrontEndBlock *branch = &states[taken[i].block];
            footprint_add_run(&front_end->targets, &branch->target_epoch, 1);
            if (flows[taken[i].block].facts & FLOW_INDIRECT)
                note_indirect_target(branch, taken[i].target);
        }
        front_end->last = last;
        front_end->last_number = last_number;
    }
}

static float blend(float usual, float other, float chance_of_other) {
    return usual + chance_of_other * (other - usual);
}

// The time from the taken branch before the last one to that.
static float branch_interval(const FrontEnd *front_end) {
    const CpuIntervals *intervals = &front_end->model->intervals;
    const FrontEndBlock *last = &front_end->blocks[front_end->last_number];
    const Footprint *targets = &front_end->targets;
    float near = in_cycles(intervals->call);
    if (!(front_end->last->facts & FLOW_MOVES_STACK))
        near = blend(in_cycles(MIN(intervals->loop_branch, intervals->taken_branch)),
                     in_cycles(intervals->taken_branch),
                     footprint_chance_of_loss(targets, last->target_epoch, LOOP_TARGETS));
    if (last->varies) near = MAX(near, in_cycles(intervals->indirect_branch));
    return blend(near, MAX(near, in_cycles(intervals->far_branch)),
                 footprint_chance_of_loss(targets, last->target_epoch,
                                          front_end->model->predictor.near_targets));
}

static float chance_of_decoding(const FrontEnd *front_end, uint32_t block) {
    const uint32_t capacity = front_end->model->core.op_cache;
    if (!capacity) return 0;
    return footprint_chance_of_loss(&front_end->ops, front_end->blocks[block].op_epoch, capacity);
}

void front_end_begin_block(FrontEnd *front_end, const CoreFlow *flows, uint32_t block,
                           uint32_t size_bytes, Times entered) {
    const CpuIntervals *intervals = &front_end->model->intervals;
    const float entry = in_cycles(intervals->instruction);
    front_end->fetched = later(front_end->fetched, entered - QUEUED_OPS * entry);
    const float decoding = chance_of_decoding(front_end, block);
    if (follows_taken_branch(front_end, &flows[block])) {
        front_end->predicted += branch_interval(front_end);
        front_end->fetched += WASTED_FETCH_CYCLES;
    }
    Times *oldest = &front_end->queued[front_end->queued_count++ % FETCH_QUEUE_BLOCKS];
    front_end->predicted = later(front_end->predicted, *oldest);

    front_end->interval =
        blend(OP_CACHE_INTERVAL_FACTOR * entry, in_cycles(intervals->decode), decoding);
    const float latency = decoding * DECODE_CYCLES - front_end->interval;
    *oldest = front_end->fetched = later(front_end->fetched, front_end->predicted + latency);
    // The predictor takes a step for each line too. Where the block lies is chance, so it is
    // charged the number of line ends that it crosses on average.
    const float lines = (float)size_bytes / (float)front_end->model->line_bytes;
    front_end->predicted += lines * MIN(in_cycles(intervals->taken_branch), 1);
    front_end_warm(front_end, flows, &block, 1);
}

void front_end_miss(FrontEnd *front_end, float tlb_cycles, float cache_cycles) {
    front_end->predicted += if_missing(tlb_cycles);
    if (cache_cycles <= 0) {
        front_end->fetched = later(front_end->fetched, front_end->predicted);
        return;
    }
    const float interval = MAX(in_cycles(front_end->model->intervals.l2_line), CODE_LINE_CYCLES);
    Times arrived = later(front_end->predicted + cache_cycles, front_end->line_arrived + interval);
    arrived[IDEAL] = arrived[MISPREDICTS] = 0;
    front_end->line_arrived = arrived;
    front_end->fetched = later(front_end->fetched, arrived);
}

void front_end_redirect(FrontEnd *front_end, Times resumed) {
    // The refill includes going to the target, which the next block would else add.
    const float taken = in_cycles(front_end->model->intervals.taken_branch);
    front_end->predicted = later(front_end->predicted, resumed - taken);
    front_end->fetched = later(front_end->fetched, resumed - WASTED_FETCH_CYCLES);
}
