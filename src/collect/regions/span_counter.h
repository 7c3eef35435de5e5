// Adds up what one thread does during spans of its run, such as a region or a benchmark's loop.
// Spans open and close between batches, and any number of them may be open at once.
#pragma once

#include "collect/attribution/thread_costs.h"
#include "collect/common/collector.h"

// Beside its totals, a span may need its costs by block, from which a profile is made.
typedef struct {
    bool by_block;
    bool is_restricted; // only the blocks of SimBatch.is_counted count
} SpanDetail;

// What the parts of this run need. Such an observer must come after the attribution.
SpanDetail span_detail_of_parts(const Collection *collection);

static inline bool span_detail_needs_batches(SpanDetail detail) {
    return detail.by_block || detail.is_restricted;
}

// It may be opened again while it is open, and nothing then counts twice. All zero at first.
typedef struct {
    uint64_t depth;
    ThreadCosts costs; // with no paths. Its totals, in `thread.counts`, are right only at depth 0
} Span;

typedef struct SpanCounter SpanCounter;

SpanCounter *span_counter_new(const SimThread *thread, SpanDetail detail);
// Closes every span that is still open.
void span_counter_free(SpanCounter *counter);

// The span must stay at its address while it is open.
void span_open(SpanCounter *counter, Span *span);
void span_close(SpanCounter *counter, Span *span);

// A count of instructions whose growth, while a span is open, is what that span gains.
uint64_t span_counter_instructions(const SpanCounter *counter);

// Must be given each of the thread's batches, if span_detail_needs_batches().
void span_counter_batch(SpanCounter *counter, const SimBatch *batch);

// Adds the costs of a closed span to `sum`, and frees them.
void span_move_costs(Span *span, ThreadCosts *sum);
