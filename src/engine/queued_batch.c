#include "engine/queued_batch.h"

#include "base/pages.h"

struct BatchPool {
    GMutex lock;
    GQueue free; // the most recently used first, since it is the likeliest to be in a cache
    unsigned most_kept;
    bool claims_lines;
};

BatchPool *batch_pool_new(unsigned most_kept, bool claims_lines) {
    return g_memdup2(&(BatchPool){.most_kept = most_kept, .claims_lines = claims_lines},
                     sizeof(BatchPool));
}

void batch_pool_free(BatchPool *pool) {
    for (GList *link; (link = g_queue_pop_head_link(&pool->free));)
        pages_free(link->data, sizeof(QueuedBatch));
    g_free(pool);
}

// Takes the cache lines that the batch last used back from the processor that read them. With one
// store to each line, many are on their way at once, where the L1 stage would wait for each in
// turn.
static void claim_lines(volatile Batch *batch) {
    enum { LINE_BYTES = 64 };
    const size_t block_count = batch->block_count, miss_count = batch->miss_count;
    for (size_t i = 0; i < block_count; i += LINE_BYTES / sizeof(uint32_t)) batch->blocks[i] = 0;
    for (size_t i = 0; i < miss_count; i += LINE_BYTES / sizeof(Miss)) batch->misses[i].flags = 0;
}

QueuedBatch *batch_pool_take(BatchPool *pool) {
    g_mutex_lock(&pool->lock);
    GList *link = g_queue_pop_head_link(&pool->free);
    g_mutex_unlock(&pool->lock);
    QueuedBatch *queued = link ? link->data : pages_new(sizeof *queued);
    queued->link = (GList){.data = queued};
    if (pool->claims_lines) claim_lines(&queued->batch);
    batch_clear(&queued->batch);
    return queued;
}

void batch_pool_give_back(BatchPool *pool, QueuedBatch *queued) {
    g_assert(!queued->cargo.records && !queued->cargo.outcomes);
    timed_batch_clear(&queued->timed);
    queued->order = queued->counted_instructions = queued->syscalls = queued->uncharged_spin = 0;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    g_queue_push_head_link(&pool->free, &queued->link);
}

void batch_pool_trim(BatchPool *pool) {
    for (;;) {
        g_mutex_lock(&pool->lock);
        GList *link =
            pool->free.length > pool->most_kept ? g_queue_pop_tail_link(&pool->free) : NULL;
        g_mutex_unlock(&pool->lock);
        if (!link) return;
        pages_free(link->data, sizeof(QueuedBatch));
    }
}
