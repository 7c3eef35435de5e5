#include "collect/regions/span_counter.h"

#include "collect/attribution/thread_store.h"

// What one block has done in the current batch.
typedef struct {
    uint64_t runs, work;
} BlockRuns;

struct SpanCounter {
    SpanDetail detail;
    const SimCounts *now; // the thread's counts, or `restricted`
    SimCounts restricted; // of the counted blocks, in the batches that had a span open
    GPtrArray *open;      // Span
    GArray *by_block;     // BlockRuns; all zero between batches
    GArray *in_batch;     // the numbers of the blocks that are not zero there
};

SpanDetail span_detail_of_parts(const Collection *collection) {
    return (SpanDetail){collection->for_profile, collection->functions != NULL};
}

SpanCounter *span_counter_new(const SimThread *thread, SpanDetail detail) {
    SpanCounter *counter = g_new(SpanCounter, 1);
    *counter = (SpanCounter){
        .detail = detail,
        .now = detail.is_restricted ? &counter->restricted : &thread->counts,
        .open = g_ptr_array_new(),
        .by_block = g_array_new(false, true, sizeof(BlockRuns)),
        .in_batch = g_array_new(false, false, sizeof(uint32_t)),
    };
    return counter;
}

void span_counter_free(SpanCounter *counter) {
    for (guint i = 0; i < counter->open->len; i++) {
        Span *span = counter->open->pdata[i];
        sim_counts_add(&span->costs.thread.counts, counter->now);
    }
    g_ptr_array_unref(counter->open);
    g_array_unref(counter->by_block);
    g_array_unref(counter->in_batch);
    g_free(counter);
}

void span_open(SpanCounter *counter, Span *span) {
    if (span->depth++) return;
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
        span->costs.thread.counts.of[event] -= counter->now->of[event];
    g_ptr_array_add(counter->open, span);
}

void span_close(SpanCounter *counter, Span *span) {
    g_assert(span->depth);
    if (--span->depth) return;
    sim_counts_add(&span->costs.thread.counts, counter->now);
    g_ptr_array_remove_fast(counter->open, span);
}

uint64_t span_counter_instructions(const SpanCounter *counter) {
    return counter->now->of[SIM_INSTRUCTIONS];
}

// A batch runs few blocks many times, so they are added up here before the spans' tables see them.
static void gather_runs(SpanCounter *counter, const SimBatch *batch) {
    const BatchResult *result = batch->result;
    for (uint32_t position = 0; position < result->block_count; position++) {
        if (batch->is_counted && !batch->is_counted[position]) continue;
        uint32_t number = result->blocks[position];
        if (number >= counter->by_block->len) g_array_set_size(counter->by_block, number + 1);
        BlockRuns *block = &g_array_index(counter->by_block, BlockRuns, number);
        if (!block->runs++) g_array_append_val(counter->in_batch, number);
        block->work += result->work[position];
    }
}

static void add_block(SpanCounter *counter, const Block *block, BlockRuns ran) {
    if (counter->detail.is_restricted) {
        counter->restricted.of[SIM_WORK_CYCLES] += ran.work;
        for (unsigned i = 0; i < block->instruction_count; i++)
            block_instruction_counts(block, i, ran.runs, &counter->restricted);
    }
    for (guint i = 0; counter->detail.by_block && i < counter->open->len; i++) {
        Span *span = counter->open->pdata[i];
        key_counts_add(&span->costs.runs, block->number, ran.runs);
        key_counts_add(&span->costs.work, block->number, ran.work);
    }
}

static void add_event(SpanCounter *counter, uint32_t block, const AttributedEvent *attributed) {
    counter->restricted.of[attributed->event] += attributed->count;
    uint64_t key = event_key(block, attributed->instruction, attributed->event);
    for (guint i = 0; counter->detail.by_block && i < counter->open->len; i++)
        key_counts_add(&((Span *)counter->open->pdata[i])->costs.events, key, attributed->count);
}

void span_counter_batch(SpanCounter *counter, const SimBatch *batch) {
    if (!counter->open->len || !span_detail_needs_batches(counter->detail)) return;
    const BatchResult *result = batch->result;
    gather_runs(counter, batch);
    for (guint i = 0; i < counter->in_batch->len; i++) {
        uint32_t number = g_array_index(counter->in_batch, uint32_t, i);
        BlockRuns *ran = &g_array_index(counter->by_block, BlockRuns, number);
        add_block(counter, result->table[number], *ran);
        *ran = (BlockRuns){0};
    }
    g_array_set_size(counter->in_batch, 0);
    for (uint32_t i = 0; i < result->event_count; i++) {
        const AttributedEvent *attributed = &result->events[i];
        if (!batch->is_counted || batch->is_counted[attributed->position])
            add_event(counter, result->blocks[attributed->position], attributed);
    }
}

void span_move_costs(Span *span, ThreadCosts *sum) {
    sim_counts_add(&sum->thread.counts, &span->costs.thread.counts);
    thread_costs_merge_blocks(sum, &span->costs);
    thread_costs_clear(&span->costs);
    *span = (Span){0};
}
