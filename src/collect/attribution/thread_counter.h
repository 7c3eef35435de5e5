// The hot loop of attribution: counts one thread's batches by block, instruction and call path.
#pragma once

#include "collect/attribution/thread_costs.h"

typedef struct {
    CodeMap *code;
    bool follows_calls;   // batches then need their return slots
    bool only_in_chosen;  // count only within a FUNCTION_IS_CHOSEN; needs follows_calls
    bool only_costs;      // leave out BranchCounts and the cycles of work
    bool samples_paths;   // see path_sample.h; needs follows_calls, and neither of the last two
    uint32_t path_budget; // the nodes that all running threads may have between them
    int running;          // threads; atomic
} CounterSetup;

typedef struct ThreadCounter ThreadCounter;

ThreadCounter *thread_counter_new(CounterSetup *setup);

// While it is off, calls are followed but nothing is counted.
void thread_counter_set_on(ThreadCounter *counter, bool on);

// From now on, everything that it counts counts this many times. That is 1 at first.
void thread_counter_set_weight(ThreadCounter *counter, uint32_t weight);

// Whether it counts, while it is on, on the paths without and with PathNode.is_inside. It needs
// follows_calls.
void thread_counter_set_scope(ThreadCounter *counter, bool outside, bool inside);

// For after a gap in the batches: goes on as if in no call.
void thread_counter_forget_calls(ThreadCounter *counter);

// A new counter that is in the same calls and has the same costs so far, but no BranchCounts.
ThreadCounter *thread_counter_copy(ThreadCounter *counter);

// Takes away all costs so far.
void thread_counter_zero(ThreadCounter *counter);

// Where only some paths are counted, each batch then sets the flag at the position of every block
// that counts. The caller clears them.
void thread_counter_flag_counted(ThreadCounter *counter, bool *flags);

// With `samples_paths`, this comes before each batch, and decides whether its paths are charged.
// `so_far` are the thread's counts with that batch.
void thread_counter_sample_batch(ThreadCounter *counter, const Batch *batch,
                                 const SimCounts *so_far);

void thread_counter_batch(ThreadCounter *counter, const BatchResult *batch_result);
// Adds an event to the last instruction of the block that ran last, if that counts. It needs
// follows_calls. Returns whether it does count.
bool thread_counter_add_to_last(ThreadCounter *counter, const Block *last, SimEvent event,
                                uint64_t count);
void thread_counter_event(ThreadCounter *counter, const ThreadEvent *event);

// What it has counted so far. The tables of runs and work are incomplete: the next two give those.
ThreadCosts *thread_counter_costs(ThreadCounter *counter);

typedef struct {
    uint32_t number;
    uint64_t runs, work;
} BlockTotals;

// The blocks that it has seen, in the order in which it first did. Not with `only_costs`.
uint32_t thread_counter_block_count(const ThreadCounter *counter);
BlockTotals thread_counter_block(const ThreadCounter *counter, uint32_t index);

// Frees the counter. The caller takes over all that is put in `costs` and `branches`.
void thread_counter_finish(ThreadCounter *counter, ThreadCosts *costs, BranchCounts *branches);
