// This is as slow as a stage of the models if done block by block, because the host mispredicts
// each test of what a block does. So a batch is taken in slices, and each slice in passes:
//
//     blocks     a  b  c  call | d  e  return | f  g  jump to another function | h ...
//     segments   \----- 0 ----/ \---- 1 -----/ \-------------- 2 --------------/
//
// The first pass has no branch that depends on the program. It counts how each block was left,
// keeps running sums of the blocks' static counts, and splits the slice into segments. A segment
// ends where the thread calls, returns, jumps indirectly or enters another function, so all of it
// is on one call path. The later passes then work once for each segment, and once for each
// attributed event.
//
// A batch that a PathSample leaves out has no segments. It gets only the first pass's counts, and
// open_calls.h keeps the shadow stack in step.
#include "collect/attribution/thread_counter.h"

#include "base/pages.h"
#include "collect/attribution/open_calls.h"
#include "collect/attribution/path_sample.h"
#include "collect/attribution/thread_store.h"
#include "model/batch.h"

enum {
    // A block's static counts are packed in 64 bits, so that one addition sums them. No field
    // overflows within a slice.
    SLICE_BLOCKS = 255,
    PACKED_INSTRUCTIONS = 0,
    PACKED_LOADS = 16,
    PACKED_STORES = 32,
    PACKED_BRANCHES = 48,
    PACKED_CONDITIONALS = 56,
    MAX_PACKED_ACCESSES = UINT16_MAX / SLICE_BLOCKS,

    PATH_RUN = 16,          // blocks whose path is written at once: a cache line of them
    FLUSH_BLOCKS = 1 << 30, // before an exit's count can overflow
    MIN_PATHS = 1024,       // for each thread, however many there are
    MAX_AWAITED = 16,       // one for each signal handler that runs within another
    PREFETCH_EVENTS = 16,   // how far ahead a path's costs are fetched
};

// With `only_costs`, these are kept apart from a block's state, and so take less of the cache.
typedef struct {
    uint32_t runs, mispredictions;
} BlockTally;

typedef struct {
    uint32_t from, count; // blocks of the batch
    uint32_t segment_count;
    uint8_t last[SLICE_BLOCKS]; // by segment
    // By block.
    uint64_t packed_before[SLICE_BLOCKS + 1], work_before[SLICE_BLOCKS + 1];
    uint32_t *path; // in the batch's; PATH_ROOT where nothing is counted
} BatchSlice;

// An indirect branch that ended a batch, until the block at its target shows up.
typedef struct {
    uint32_t block, weight;
    uint64_t address;
} AwaitedTarget;

struct ThreadCounter {
    CounterSetup *setup;
    CountedBlock
        *states; // by block; large ones come from mmap, so only what is touched takes memory
    BlockTally *tallies; // likewise
    uint32_t state_count;
    GArray *seen; // the numbers of the blocks with a state
    uint32_t unflushed_blocks, paths_after_pruning;
    bool is_on;
    uint32_t weight;        // which the blocks' states are multiplied by when they are flushed
    PathSample *sample;     // or NULL
    uint32_t sample_weight; // of the batch, for paths and targets on top of `weight`; 0 if left out
    bool has_just_resumed;  // so its next block is in a function that was entered long ago
    bool *counted_flags;    // or NULL
    ThreadCosts costs;
    BranchCounts branches;
    ShadowStack stack;
    AwaitedTarget awaited[MAX_AWAITED];
    unsigned awaited_count;
    const Block *const *table;
    // Within the current batch.
    const uint64_t *next_slot;
};

static void grow_states(ThreadCounter *counter, uint32_t number) {
    g_autofree CountedBlock *old = counter->states;
    g_autofree BlockTally *old_tallies = counter->tallies;
    counter->state_count = MAX(2 * counter->state_count, number + 4096);
    counter->states = g_new0(CountedBlock, counter->state_count);
    if (counter->setup->only_costs) counter->tallies = g_new0(BlockTally, counter->state_count);
    if (counter->seen->len > counter->state_count / 8)
        pages_want_huge_allocation(counter->states, counter->state_count * sizeof(CountedBlock));
    for (guint i = 0; i < counter->seen->len; i++) {
        uint32_t seen = g_array_index(counter->seen, uint32_t, i);
        counter->states[seen] = old[seen];
        if (old_tallies) counter->tallies[seen] = old_tallies[seen];
    }
}

static G_GNUC_NO_INLINE void add_state(ThreadCounter *counter, const Block *block) {
    if (block->number >= counter->state_count) grow_states(counter, block->number);
    g_array_append_val(counter->seen, block->number);
    LocatedBlock located = code_map_locate_block(counter->setup->code, block);
    SimCounts counts = static_counts(block, 1);
    const uint64_t *of = counts.of;
    bool is_unpacked = MAX(of[SIM_LOADS], of[SIM_STORES]) > MAX_PACKED_ACCESSES;
    bool ends_segment = is_unpacked || block->branch > BRANCH_JUMP;
    if (!counter->setup->follows_calls) {
        located.function = FUNCTION_FIRST;
        ends_segment = branch_is_indirect(block->branch);
    }
    counter->states[block->number] = (CountedBlock){
        .start = (uint32_t)block->address,
        .size_bytes = block->size_bytes,
        .branch = block->branch,
        .has_slot = block->branch == BRANCH_RETURN || block->branch == BRANCH_CALL ||
                    block->branch == BRANCH_INDIRECT_CALL,
        .is_entry = located.is_entry,
        .is_unpacked = is_unpacked,
        .function = located.function,
        .continues_in = ends_segment ? 0 : located.function,
        .packed =
            of[SIM_INSTRUCTIONS] << PACKED_INSTRUCTIONS | of[SIM_BRANCHES] << PACKED_BRANCHES |
            of[SIM_CONDITIONALS] << PACKED_CONDITIONALS |
            (is_unpacked ? 0 : of[SIM_LOADS] << PACKED_LOADS | of[SIM_STORES] << PACKED_STORES),
    };
}

static inline bool has_state(const CountedBlock *states, uint32_t count, uint32_t number) {
    return number < count && states[number].function;
}

static void ensure_state(ThreadCounter *counter, const BatchResult *batch_result, uint32_t number) {
    if (!has_state(counter->states, counter->state_count, number))
        add_state(counter, batch_result->table[number]);
}

static inline void count_exit(CountedBlock *state, uint32_t next_start, uint32_t work) {
    state->work += work;
    state->exits += 1 + ((uint64_t)(next_start != state->start + state->size_bytes) << 32);
}

// Where the block at this position went.
static uint32_t next_start(ThreadCounter *counter, const BatchResult *batch_result,
                           uint32_t position) {
    if (position + 1 == batch_result->block_count) return (uint32_t)batch_result->next_address;
    ensure_state(counter, batch_result, batch_result->blocks[position + 1]);
    return counter->states[batch_result->blocks[position + 1]].start;
}

// Takes the blocks of the slice from `from` to before `to`, at most 64 and each with a successor in
// the batch. Returns a bit for each that ends a segment, from the highest down.
//
// It collects bits, and does not append to a list, so that no store's address depends on a block's
// state. Many virtual machines hold every load back until the addresses of all earlier stores are
// known.
static inline __attribute__((always_inline)) uint64_t
scan_blocks(ThreadCounter *counter, const BatchResult *batch_result, BatchSlice *slice, size_t from,
            size_t to, bool counts_exits, bool follows_calls, bool only_costs) {
    const uint32_t *numbers = batch_result->blocks + slice->from;
    const uint32_t *work = batch_result->work + slice->from;
    CountedBlock *states = counter->states, *state = &states[numbers[from]];
    uint32_t state_count = counter->state_count;
    uint64_t sum = slice->packed_before[from], work_sum = only_costs ? 0 : slice->work_before[from],
             ends = 0;
    for (size_t i = from; i < to; i++) {
        uint32_t number = numbers[i + 1];
        if (G_UNLIKELY(!has_state(states, state_count, number))) {
            add_state(counter, batch_result->table[number]);
            states = counter->states, state_count = counter->state_count;
            state = &states[numbers[i]];
        }
        CountedBlock *next = &states[number];
        ends = 2 * ends + (state->continues_in != next->function);
        if (follows_calls) slice->packed_before[i + 1] = sum += state->packed;
        if (follows_calls && !only_costs) slice->work_before[i + 1] = work_sum += work[i];
        if (counts_exits && only_costs) state->exits++;
        if (counts_exits && !only_costs) count_exit(state, next->start, work[i]);
        state = next;
    }
    return ends << (64 - (to - from));
}

// The flags are constants at each call, which gives each use a loop of its own.
static inline __attribute__((always_inline)) void split_slice(ThreadCounter *counter,
                                                              const BatchResult *batch_result,
                                                              BatchSlice *slice, bool counts_exits,
                                                              bool follows_calls, bool only_costs) {
    const size_t last = slice->count - 1;
    uint32_t segment = 0;
    slice->packed_before[0] = slice->work_before[0] = 0;
    for (size_t from = 0; from < last; from += 64) {
        uint64_t ends = scan_blocks(counter, batch_result, slice, from, MIN(from + 64, last),
                                    counts_exits, follows_calls, only_costs);
        for (int bit; ends; ends ^= 1UL << bit) {
            bit = 63 - __builtin_clzll(ends);
            slice->last[segment++] = (uint8_t)(from + 63 - (size_t)bit);
        }
    }
    uint32_t after_last = next_start(counter, batch_result, slice->from + (uint32_t)last);
    CountedBlock *state = &counter->states[batch_result->blocks[slice->from + last]];
    uint32_t work = only_costs ? 0 : batch_result->work[slice->from + last];
    if (counts_exits) count_exit(state, after_last, work);
    if (follows_calls && !only_costs)
        slice->work_before[last + 1] = slice->work_before[last] + work;
    if (follows_calls) slice->packed_before[last + 1] = slice->packed_before[last] + state->packed;
    slice->last[segment] = (uint8_t)last;
    slice->segment_count = segment + 1;
}

static inline uint32_t path_weight(const ThreadCounter *counter) {
    return counter->weight * counter->sample_weight;
}

static void count_target(ThreadCounter *counter, const BatchResult *batch_result,
                         uint32_t position) {
    uint32_t number = batch_result->blocks[position];
    if (position + 1 < batch_result->block_count) {
        key_counts_add(&counter->branches.targets,
                       target_key(number, batch_result->blocks[position + 1]),
                       path_weight(counter));
        return;
    }
    if (counter->awaited_count == MAX_AWAITED) counter->awaited_count = 0; // those never arrived
    counter->awaited[counter->awaited_count++] =
        (AwaitedTarget){number, path_weight(counter), batch_result->next_address};
}

// Signal handlers can come between a branch and its target.
static void count_awaited_target(ThreadCounter *counter, const Block *first) {
    for (unsigned i = counter->awaited_count; i-- > 0;) {
        if (counter->awaited[i].address != first->address) continue;
        key_counts_add(&counter->branches.targets,
                       target_key(counter->awaited[i].block, first->number),
                       counter->awaited[i].weight);
        counter->awaited_count = i;
        return;
    }
}

static inline void add_segment(SimCounts *counts, uint64_t packed, unsigned branch,
                               uint64_t weight) {
    counts->of[SIM_INSTRUCTIONS] += weight * (uint16_t)(packed >> PACKED_INSTRUCTIONS);
    counts->of[SIM_BRANCHES] += weight * (uint8_t)(packed >> PACKED_BRANCHES);
    counts->of[SIM_CONDITIONALS] += weight * (uint8_t)(packed >> PACKED_CONDITIONALS);
    counts->of[SIM_INDIRECTS] += weight * branch_is_indirect(branch);
    counts->of[SIM_RETURNS] += weight * (branch == BRANCH_RETURN);
    counts->of[SIM_LOADS] += weight * (uint16_t)(packed >> PACKED_LOADS);
    counts->of[SIM_STORES] += weight * (uint16_t)(packed >> PACKED_STORES);
}

static G_GNUC_NO_INLINE void add_unpacked(SimCounts *counts, const Block *block, uint64_t weight) {
    SimCounts whole = static_counts(block, weight);
    counts->of[SIM_LOADS] += whole.of[SIM_LOADS];
    counts->of[SIM_STORES] += whole.of[SIM_STORES];
}

// Most segments fit in one run, so writing past their end spares a mispredicted loop. The next
// segment overwrites the excess.
static inline void set_path(BatchSlice *slice, size_t first, size_t last, uint32_t path) {
    for (uint32_t *run = slice->path + first; run <= slice->path + last; run += PATH_RUN) {
#pragma GCC unroll 16
        for (size_t i = 0; i < PATH_RUN; i++) run[i] = path;
    }
}

static void follow_segments(ThreadCounter *counter, const BatchResult *batch_result,
                            BatchSlice *slice) {
    const bool only_costs = counter->setup->only_costs;
    ShadowStack *stack = &counter->stack;
    const uint32_t *numbers = batch_result->blocks + slice->from;
    const CountedBlock *states = counter->states;
    for (uint32_t segment = 0, first = 0; segment < slice->segment_count; segment++) {
        const CountedBlock *entered = &states[numbers[first]];
        shadow_stack_arrive(stack, entered->function, entered->is_entry);
        uint32_t last = slice->last[segment], number = numbers[last];
        unsigned branch = states[number].branch;
        bool is_counted = shadow_stack_counts(stack, stack->path);
        set_path(slice, first, last, is_counted ? stack->path : PATH_ROOT);
        const uint64_t *costs = stack->tree->costs[stack->path].self.of;
        __builtin_prefetch(costs);
        __builtin_prefetch(costs + SIM_STATIC_COUNT - 1);
        if (!only_costs) {
            __builtin_prefetch(costs + SIM_WORK_CYCLES);
            if (branch_is_indirect(branch) && is_counted)
                count_target(counter, batch_result, slice->from + last);
        }
        if (branch == BRANCH_RETURN)
            shadow_stack_return(stack, *counter->next_slot++);
        else if (branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL)
            shadow_stack_call(stack, *counter->next_slot++, number);
        else
            shadow_stack_jump(stack, branch == BRANCH_INDIRECT_JUMP, number);
        first = last + 1;
    }
}

// Adds each segment's static counts to its path. This is a pass of its own, so that the costs which
// follow_segments() has prefetched have had time to arrive.
static inline __attribute__((always_inline)) void add_segments(ThreadCounter *counter,
                                                               const BatchResult *batch_result,
                                                               const BatchSlice *slice,
                                                               uint64_t weight) {
    const uint32_t *numbers = batch_result->blocks + slice->from;
    PathCosts *costs = counter->costs.paths->costs;
    const bool only_costs = counter->setup->only_costs;
    for (size_t segment = 0, first = 0, last; segment < slice->segment_count;
         segment++, first = last + 1) {
        last = slice->last[segment];
        if (slice->path[last] == PATH_ROOT) continue;
        const CountedBlock *state = &counter->states[numbers[last]];
        SimCounts *counts = &costs[slice->path[last]].self;
        add_segment(counts, slice->packed_before[last + 1] - slice->packed_before[first],
                    state->branch, weight);
        if (!only_costs)
            counts->of[SIM_WORK_CYCLES] +=
                weight * (slice->work_before[last + 1] - slice->work_before[first]);
        if (G_UNLIKELY(state->is_unpacked))
            add_unpacked(counts, batch_result->table[numbers[last]], weight);
    }
}

static void count_exits_of_counted_segments(ThreadCounter *counter, const BatchResult *batch_result,
                                            const BatchSlice *slice) {
    for (uint32_t segment = 0, i = 0; segment < slice->segment_count; segment++) {
        for (; i <= slice->last[segment] && slice->path[i] != PATH_ROOT; i++) {
            uint32_t next = next_start(counter, batch_result, slice->from + i);
            if (counter->counted_flags) counter->counted_flags[slice->from + i] = true;
            count_exit(&counter->states[batch_result->blocks[slice->from + i]], next,
                       batch_result->work[slice->from + i]);
        }
        i = slice->last[segment] + 1U;
    }
}

static inline bool is_misprediction(unsigned event) {
    return event == SIM_CONDITIONAL_MISSES || event == SIM_INDIRECT_MISSES;
}

// `paths` is NULL, or has the path of each block, which is PATH_ROOT where nothing is counted.
static inline __attribute__((always_inline)) void
attribute_to_instructions(ThreadCounter *counter, const BatchResult *batch_result,
                          const uint32_t *paths) {
    const uint32_t *blocks = batch_result->blocks;
    BlockTally *tallies = counter->tallies;
    const uint64_t weight = counter->weight;
    for (size_t from = 0; from < batch_result->event_count; from += KEY_COUNTS_GROUP) {
        KeyCount group[KEY_COUNTS_GROUP];
        size_t count = 0;
        const AttributedEvent *end =
            batch_result->events + MIN(from + KEY_COUNTS_GROUP, batch_result->event_count);
        for (const AttributedEvent *attributed = batch_result->events + from; attributed < end;
             attributed++) {
            if (paths && paths[attributed->position] == PATH_ROOT) continue;
            uint32_t block = blocks[attributed->position];
            if (tallies && is_misprediction(attributed->event))
                tallies[block].mispredictions++;
            else
                group[count++] =
                    (KeyCount){event_key(block, attributed->instruction, attributed->event),
                               weight * attributed->count};
        }
        key_counts_add_group(&counter->costs.events, group, count);
    }
}

static void attribute_to_paths(ThreadCounter *counter, const BatchResult *batch_result,
                               const uint32_t *paths) {
    PathCosts *costs = counter->costs.paths->costs;
    const AttributedEvent *end = batch_result->events + batch_result->event_count;
    const uint64_t weight = path_weight(counter);
    for (const AttributedEvent *attributed = batch_result->events; attributed != end;
         attributed++) {
        if (end - attributed > PREFETCH_EVENTS) {
            const AttributedEvent *ahead = attributed + PREFETCH_EVENTS;
            __builtin_prefetch(&costs[paths[ahead->position]].self.of[ahead->event]);
        }
        uint32_t path = paths[attributed->position];
        if (path != PATH_ROOT) costs[path].self.of[attributed->event] += weight * attributed->count;
    }
}

static void count_slice(ThreadCounter *counter, const BatchResult *batch_result,
                        BatchSlice *slice) {
    if (!counter->setup->follows_calls) {
        split_slice(counter, batch_result, slice, true, false, false);
        for (uint32_t segment = 0; segment < slice->segment_count; segment++) {
            uint32_t position = slice->from + slice->last[segment];
            if (branch_is_indirect(counter->states[batch_result->blocks[position]].branch))
                count_target(counter, batch_result, position);
        }
        return;
    }
    const bool *where = counter->stack.counts_where;
    bool counts_all = counter->is_on && where[false] && where[true];
    if (!counts_all)
        split_slice(counter, batch_result, slice, false, true, false);
    else if (counter->setup->only_costs)
        split_slice(counter, batch_result, slice, true, true, true);
    else
        split_slice(counter, batch_result, slice, true, true, false);
    follow_segments(counter, batch_result, slice);
    if (!counts_all) count_exits_of_counted_segments(counter, batch_result, slice);
    if (path_weight(counter) == 1) // which spares the usual case its multiplications
        add_segments(counter, batch_result, slice, 1);
    else
        add_segments(counter, batch_result, slice, path_weight(counter));
}

static void count_slices(ThreadCounter *counter, const BatchResult *batch_result, uint32_t *paths) {
    BatchSlice slice;
    for (slice.from = 0; slice.from < batch_result->block_count; slice.from += slice.count) {
        slice.count = MIN(SLICE_BLOCKS, batch_result->block_count - slice.from);
        slice.path = paths + slice.from;
        count_slice(counter, batch_result, &slice);
    }
}

// Counts the exits of the blocks from `from` to before `to`, at most 64 and each with a successor
// in the batch. Returns a bit for each that has a slot, the last one lowest.
static inline uint64_t count_exits(ThreadCounter *counter, const BatchResult *batch_result,
                                   size_t from, size_t to) {
    const uint32_t *numbers = batch_result->blocks, *work = batch_result->work;
    CountedBlock *states = counter->states, *state = &states[numbers[from]];
    uint32_t state_count = counter->state_count;
    uint64_t slots = 0;
    for (size_t i = from; i < to; i++) {
        const uint32_t number = numbers[i + 1];
        if (G_UNLIKELY(!has_state(states, state_count, number))) {
            add_state(counter, batch_result->table[number]);
            states = counter->states, state_count = counter->state_count;
            state = &states[numbers[i]];
        }
        slots = 2 * slots + state->has_slot;
        count_exit(state, states[number].start, work[i]);
        state = &states[number];
    }
    return slots;
}

static G_GNUC_NO_INLINE void count_without_paths(ThreadCounter *counter,
                                                 const BatchResult *batch_result) {
    const uint32_t last = batch_result->block_count - 1, last_from = last / 64 * 64;
    SlotBlocks slot_blocks;
    for (uint32_t from = 0; from < last_from; from += 64)
        slot_blocks.words[from / 64] = count_exits(counter, batch_result, from, from + 64);
    const uint64_t slots = count_exits(counter, batch_result, last_from, last);
    CountedBlock *state = &counter->states[batch_result->blocks[last]];
    count_exit(state, (uint32_t)batch_result->next_address, batch_result->work[last]);
    slot_blocks.words[last / 64] = (2 * slots + state->has_slot) << (63 - last % 64);
    open_calls_follow(&counter->stack, batch_result, counter->states, &slot_blocks);
}

// Returns where it stopped: at `end`, or at a block that has not run since the last flush.
static const uint32_t *count_known_runs(BlockTally *tallies, size_t tally_count,
                                        const uint32_t *number, const uint32_t *end) {
#pragma GCC unroll 8
    for (; number < end; number++) {
        size_t own = *number;
        if (G_UNLIKELY(own >= tally_count || !tallies[own].runs)) break;
        tallies[own].runs++;
    }
    return number;
}

// Cachegrind's files have no calls, branches or work, so the runs of each block are enough.
static void count_runs(ThreadCounter *counter, const BatchResult *batch_result) {
    const uint32_t *number = batch_result->blocks, *end = number + batch_result->block_count;
    while ((number = count_known_runs(counter->tallies, counter->state_count, number, end)) < end) {
        ensure_state(counter, batch_result, *number);
        counter->tallies[*number++].runs++;
    }
}

static void flush_tally(ThreadCounter *counter, uint32_t number) {
    const Block *block = counter->table[number];
    BlockTally *tally = &counter->tallies[number];
    SimEvent event =
        branch_is_indirect(block->branch) ? SIM_INDIRECT_MISSES : SIM_CONDITIONAL_MISSES;
    key_counts_add(&counter->costs.runs, number, tally->runs);
    key_counts_add(&counter->costs.events,
                   event_key(number, (uint8_t)(block->instruction_count - 1), (uint8_t)event),
                   tally->mispredictions);
    *tally = (BlockTally){0};
}

static void flush_exits(ThreadCounter *counter) {
    const uint64_t weight = counter->weight;
    for (guint i = 0; i < counter->seen->len; i++) {
        uint32_t number = g_array_index(counter->seen, uint32_t, i);
        CountedBlock *state = &counter->states[number];
        uint64_t runs = weight * (uint32_t)state->exits;
        key_counts_add(&counter->costs.runs, number, runs);
        if (counter->tallies) {
            flush_tally(counter, number);
        } else {
            key_counts_add(&counter->costs.work, number, weight * state->work);
            if (state->branch == BRANCH_CONDITIONAL)
                key_counts_add(&counter->branches.taken, number, weight * (state->exits >> 32));
            else if (state->branch == BRANCH_JUMP || state->branch == BRANCH_CALL)
                key_counts_add(&counter->branches.taken, number, runs);
        }
        state->exits = state->work = 0;
    }
    counter->unflushed_blocks = 0;
}

static void prune_if_over_budget(ThreadCounter *counter) {
    PathTree *tree = counter->costs.paths;
    uint32_t share =
        counter->setup->path_budget / (uint32_t)g_atomic_int_get(&counter->setup->running);
    uint32_t limit = MAX(share, MIN(MIN_PATHS, counter->setup->path_budget));
    if (tree->link_count < MAX(limit, 2 * counter->paths_after_pruning)) return;
    g_autoptr(GPtrArray) held = shadow_stack_held_paths(&counter->stack);
    const uint32_t keep = limit / 8; // far below the limit, so that pruning stays rare
    if (counter->sample)
        path_sample_prune(counter->sample, tree, keep, held);
    else
        path_tree_prune(tree, keep, held);
    counter->paths_after_pruning = tree->count;
}

static void arrive_uncounted(ThreadCounter *counter, uint32_t block) {
    ShadowStack *stack = &counter->stack;
    const uint32_t weight = stack->weight;
    stack->weight = 0;
    shadow_stack_arrive(stack, counter->states[block].function, false);
    shadow_stack_jump(stack, false, SITE_NONE);
    stack->weight = weight;
    counter->has_just_resumed = false;
}

void thread_counter_batch(ThreadCounter *counter, const BatchResult *batch_result) {
    bool follows_calls = counter->setup->follows_calls;
    if (!batch_result->block_count) return;
    count_awaited_target(counter, batch_result->table[batch_result->blocks[0]]);
    if (!counter->is_on && !follows_calls) return;
    ensure_state(counter, batch_result, batch_result->blocks[0]);
    if (counter->has_just_resumed) arrive_uncounted(counter, batch_result->blocks[0]);
    counter->table = batch_result->table;
    counter->next_slot = batch_result->return_slots;
    uint32_t paths[BATCH_MAX_BLOCKS + PATH_RUN];
    if (counter->setup->only_costs && !follows_calls)
        count_runs(counter, batch_result);
    else if (!counter->sample_weight)
        count_without_paths(counter, batch_result);
    else
        count_slices(counter, batch_result, paths);
    if (follows_calls && counter->sample_weight) {
        attribute_to_instructions(counter, batch_result, paths);
        attribute_to_paths(counter, batch_result, paths);
    } else {
        attribute_to_instructions(counter, batch_result, NULL);
    }
    if (follows_calls) prune_if_over_budget(counter);
    counter->unflushed_blocks += batch_result->block_count;
    if (counter->unflushed_blocks > FLUSH_BLOCKS) flush_exits(counter);
}

// Enters the pending calls as if they had just been made, but counts none of them.
static void resume(ThreadCounter *counter, const SimCall *calls, size_t count) {
    ShadowStack *stack = &counter->stack;
    thread_counter_forget_calls(counter);
    const uint32_t weight = stack->weight;
    stack->weight = 0;
    while (count--) {
        const Block *block = calls[count].block;
        if (!block) {
            shadow_stack_signal_enter(stack, calls[count].slot);
            continue;
        }
        const LocatedBlock located = code_map_locate_block(counter->setup->code, block);
        shadow_stack_arrive(stack, located.function, located.is_entry);
        shadow_stack_call(stack, calls[count].slot, block->number);
    }
    stack->weight = weight;
    counter->has_just_resumed = true;
}

void thread_counter_event(ThreadCounter *counter, const ThreadEvent *event) {
    if (event->kind == THREAD_RESUMES) counter->awaited_count = 0;
    if (!counter->setup->follows_calls) return;
    if (event->kind == THREAD_RESUMES)
        resume(counter, event->calls, event->call_count);
    else if (event->kind == THREAD_ENTERS_HANDLER)
        shadow_stack_signal_enter(&counter->stack, event->address);
    else
        shadow_stack_signal_return(&counter->stack);
}

bool thread_counter_add_to_last(ThreadCounter *counter, const Block *last, SimEvent event,
                                uint64_t count) {
    const uint32_t path = counter->stack.path;
    if (path == PATH_ROOT || !shadow_stack_counts(&counter->stack, path)) return false;
    key_counts_add(&counter->costs.events,
                   event_key(last->number, (uint8_t)(last->instruction_count - 1), (uint8_t)event),
                   count);
    counter->costs.paths->costs[path].self.of[event] += count;
    return true;
}

void thread_counter_set_on(ThreadCounter *counter, bool on) {
    counter->is_on = on;
    counter->stack.weight = on ? path_weight(counter) : 0;
}

void thread_counter_sample_batch(ThreadCounter *counter, const Batch *batch,
                                 const SimCounts *so_far) {
    if (!counter->sample || !batch->block_count) return;
    const bool is_needed =
        !counter->is_on ||
        !open_calls_suffice(&counter->stack, batch->return_slots, batch->return_slot_count);
    counter->sample_weight = path_sample_weigh(counter->sample, so_far,
                                               counter->is_on ? batch->block_count : 0, is_needed);
    thread_counter_set_on(counter, counter->is_on);
}

void thread_counter_set_weight(ThreadCounter *counter, uint32_t weight) {
    g_assert(weight && (weight == 1 || !counter->tallies));
    if (weight == counter->weight) return;
    flush_exits(counter);
    counter->weight = weight;
    thread_counter_set_on(counter, counter->is_on);
}

void thread_counter_set_scope(ThreadCounter *counter, bool outside, bool inside) {
    counter->stack.counts_where[false] = outside;
    counter->stack.counts_where[true] = inside;
}

void thread_counter_forget_calls(ThreadCounter *counter) {
    if (!counter->setup->follows_calls) return;
    ShadowStack old = counter->stack;
    shadow_stack_init(&counter->stack, old.tree);
    thread_counter_set_on(counter, counter->is_on);
    thread_counter_set_scope(counter, old.counts_where[false], old.counts_where[true]);
    shadow_stack_clear(&old);
}

ThreadCounter *thread_counter_copy(ThreadCounter *counter) {
    g_assert(!counter->sample);
    flush_exits(counter);
    ThreadCounter *copy = g_new(ThreadCounter, 1);
    *copy = (ThreadCounter){
        counter->setup,          .seen = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .is_on = counter->is_on, .weight = counter->weight,
        .sample_weight = 1,      .table = counter->table};
    thread_costs_merge_blocks(&copy->costs, &counter->costs);
    if (counter->setup->follows_calls) {
        copy->costs.paths = path_tree_copy(counter->costs.paths);
        shadow_stack_copy(&copy->stack, &counter->stack, copy->costs.paths);
    }
    g_atomic_int_inc(&counter->setup->running);
    return copy;
}

void thread_counter_zero(ThreadCounter *counter) {
    flush_exits(counter);
    PathTree *paths = g_steal_pointer(&counter->costs.paths);
    thread_costs_clear(&counter->costs);
    branch_counts_clear(&counter->branches);
    counter->costs.paths = paths;
    if (paths) path_tree_zero(paths);
}

void thread_counter_flag_counted(ThreadCounter *counter, bool *flags) {
    counter->counted_flags = flags;
}

ThreadCosts *thread_counter_costs(ThreadCounter *counter) {
    return &counter->costs;
}

uint32_t thread_counter_block_count(const ThreadCounter *counter) {
    return counter->seen->len;
}

BlockTotals thread_counter_block(const ThreadCounter *counter, uint32_t index) {
    const uint32_t number = g_array_index(counter->seen, uint32_t, index);
    const CountedBlock *state = &counter->states[number];
    const uint64_t weight = counter->weight;
    return (BlockTotals){
        number, weight * (uint32_t)state->exits + key_counts_get(&counter->costs.runs, number),
        weight * state->work + key_counts_get(&counter->costs.work, number)};
}

ThreadCounter *thread_counter_new(CounterSetup *setup) {
    ThreadCounter *counter = g_new0(ThreadCounter, 1);
    counter->setup = setup;
    counter->weight = counter->sample_weight = 1;
    g_assert(!setup->samples_paths ||
             (setup->follows_calls && !setup->only_in_chosen && !setup->only_costs));
    if (setup->samples_paths) counter->sample = path_sample_new();
    counter->seen = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (setup->follows_calls) {
        counter->costs.paths = path_tree_new();
        shadow_stack_init(&counter->stack, counter->costs.paths);
        thread_counter_set_scope(counter, !setup->only_in_chosen, true);
    }
    thread_counter_set_on(counter, true);
    g_atomic_int_inc(&setup->running);
    return counter;
}

void thread_counter_finish(ThreadCounter *counter, ThreadCosts *costs, BranchCounts *branches) {
    key_counts_reserve(&counter->costs.runs, counter->seen->len);
    if (!counter->tallies) key_counts_reserve(&counter->costs.work, counter->seen->len);
    flush_exits(counter);
    *costs = counter->costs;
    *branches = counter->branches;
    if (counter->sample) {
        path_sample_scale(counter->sample, costs, branches, counter->states, counter->table);
        path_sample_free(counter->sample);
    }
    SimCounts *sum = &costs->thread.counts;
    KEY_COUNTS_FOREACH(entry, &costs->events) sum->of[(uint8_t)entry->key] += entry->count;
    KEY_COUNTS_FOREACH(entry, &costs->work) sum->of[SIM_WORK_CYCLES] += entry->count;
    KEY_COUNTS_FOREACH(entry, &costs->runs) {
        SimCounts counts = static_counts(counter->table[entry->key], entry->count);
        sim_counts_add(sum, &counts);
    }
    g_atomic_int_add(&counter->setup->running, -1);
    if (counter->setup->follows_calls) shadow_stack_clear(&counter->stack);
    g_array_unref(counter->seen);
    g_free(counter->states);
    g_free(counter->tallies);
    g_free(counter);
}
