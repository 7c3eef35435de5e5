// A loop is the range from a backward jump's target to the jump. Ranges that overlap without
// nesting are one loop, as are those with one start: compilers move parts of a body out of line.
#include "analysis/explain/flow.h"

#include "base/numbers.h"

#include <stdlib.h>

static void decode(FlowStep *step, const GArray *code, guint *run_index,
                   Disassembler *disassemble) {
    for (; code && disassemble && *run_index < code->len; ++*run_index) {
        const ProfileCode *run = &g_array_index(code, ProfileCode, *run_index);
        if (step->address < run->address) return;
        uint64_t offset = step->address - run->address;
        if (offset >= run->bytes->len) continue;
        disassemble(run->bytes->data + offset, run->bytes->len - offset, step->address,
                    SYNTAX_DEFAULT, &step->decoded);
        return;
    }
}

static int compare_address(const void *address, const void *step) {
    uint64_t a = *(const uint64_t *)address, b = ((const FlowStep *)step)->address;
    return COMPARE(a, b);
}

static void find_targets(Flow *flow) {
    for (FlowStep *step = flow->steps; step < flow->steps + flow->count; step++)
        if (step->decoded.branch == BRANCH_CONDITIONAL || step->decoded.branch == BRANCH_JUMP)
            step->target = bsearch(&step->decoded.target, flow->steps, flow->count,
                                   sizeof(FlowStep), compare_address);
}

typedef struct {
    FlowStep *first, *last;
} LoopRange;

// Inner loops come before those that hold them. A range that was merged into a later one is left
// with no `first`.
static GArray *find_ranges(Flow *flow) {
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(LoopRange));
    g_autoptr(GArray) outermost = g_array_new(FALSE, FALSE, sizeof(guint));
    for (FlowStep *step = flow->steps; step < flow->steps + flow->count; step++) {
        if (!step->target || step->target > step) continue;
        LoopRange range = {flow->steps + (step->target - flow->steps), step};
        for (; outermost->len; g_array_set_size(outermost, outermost->len - 1)) {
            LoopRange *other = &g_array_index(ranges, LoopRange,
                                              g_array_index(outermost, guint, outermost->len - 1));
            if (other->last < range.first) break;
            if (other->first > range.first) continue;
            range.first = other->first;
            other->first = NULL;
        }
        g_array_append_val(outermost, ranges->len);
        g_array_append_val(ranges, range);
    }
    return ranges;
}

static void find_loops(Flow *flow) {
    g_autoptr(GArray) ranges = find_ranges(flow);
    for (guint i = 0; i < ranges->len; i++) {
        const LoopRange *range = &g_array_index(ranges, LoopRange, i);
        for (FlowStep *step = range->first; step && step <= range->last; step++) {
            if (step->is_in_loop) {
                step += step->loop_last - step;
                continue;
            }
            step->is_in_loop = true;
            step->loop_first = range->first;
            step->loop_last = range->last;
        }
    }
}

void flow_init(Flow *flow, const Spots *spots, const Spot *first, uint32_t count) {
    Profile *profile = spots->profile;
    uint32_t function = spot_instruction(spots, first)->function;
    const GArray *code = profile_code(profile, function, NULL);
    Disassembler *disassemble = disassembler_for(
        profile_binary(profile, profile_function(profile, function)->binary)->architecture);
    *flow = (Flow){g_new0(FlowStep, count), count};
    guint run_index = 0;
    for (uint32_t i = 0; i < count; i++) {
        FlowStep *step = &flow->steps[i];
        step->spot = &first[i];
        step->address = spot_instruction(spots, step->spot)->address;
        step->loop_first = flow->steps;
        step->loop_last = flow->steps + count - 1;
        decode(step, code, &run_index, disassemble);
        for (uint32_t branch = 0; branch < step->spot->branch_count; branch++) {
            step->taken += (double)step->spot->branches[branch]->taken;
            step->not_taken += (double)step->spot->branches[branch]->not_taken;
        }
    }
    find_targets(flow);
    find_loops(flow);
}

void flow_clear(Flow *flow) {
    g_clear_pointer(&flow->steps, g_free);
}

const FlowStep *flow_next(const Flow *flow, const FlowStep *step) {
    bool follows = step + 1 < flow->steps + flow->count &&
                   step[1].address == step->address + step->decoded.size_bytes;
    return follows ? step + 1 : NULL;
}

bool step_exits_loop(const FlowStep *step) {
    return step->is_in_loop && step->decoded.branch == BRANCH_CONDITIONAL &&
           (step == step->loop_last || !step->target || step->target < step->loop_first ||
            step->target > step->loop_last);
}

const FlowStep *flow_init_around(Flow *flow, const Spots *spots, const Spot *spot) {
    const uint32_t function = spot_instruction(spots, spot)->function;
    const Spot *first = spot, *end = spot;
    while (first > spots->spots && spot_instruction(spots, first - 1)->function == function)
        first--;
    while (end < spots->spots + spots->count && spot_instruction(spots, end)->function == function)
        end++;
    flow_init(flow, spots, first, (uint32_t)(end - first));
    return &flow->steps[spot - first];
}
