#include "model/uncore/timed_batch.h"

// With these limits, the time of the longest batch fits in 32 bits.
enum { MOST_INSTRUCTION_TICKS = 256, MOST_MISS_TICKS = 16384 };

void timed_batch_add_point(TimedBatch *timed, ThreadPoint point) {
    if (!timed->points) timed->points = g_array_new(FALSE, FALSE, sizeof point);
    point.blocks_before = timed->batch->block_count;
    point.misses_before = timed->batch->miss_count;
    point.shared_before = timed->batch->shared_count;
    // A busy-wait is reported again each time that its thread backs off. The last report will do.
    const guint count = timed->points->len;
    const ThreadPoint *last = count ? &g_array_index(timed->points, ThreadPoint, count - 1) : NULL;
    if (last && last->kind == THREAD_SPUN && point.kind == THREAD_SPUN &&
        last->blocks_before == point.blocks_before)
        g_array_set_size(timed->points, count - 1);
    g_array_append_val(timed->points, point);
}

static bool is_locked(BlockTable *table, const Batch *batch, const SharedAccess *shared) {
    if (!(shared->access & ACCESS_IS_MODIFY)) return false;
    const Block *block = table->blocks[batch->blocks[owner_position(shared->owner)]];
    return block_table_ops(table, block)[owner_instruction(shared->owner)].kind == OP_LOCKED;
}

void timed_batch_finish(TimedBatch *timed, BlockTable *table) {
    Batch *batch = timed->batch;
    const CpuCosts *costs = &table->model.costs;
    const uint32_t per_instruction =
        CLAMP(ticks_of_centicycles(costs->instruction), 1, MOST_INSTRUCTION_TICKS);
    const uint32_t per_miss = MIN(ticks_of_centicycles(costs->l1_miss), MOST_MISS_TICKS);

    uint32_t instructions_before[BATCH_MAX_BLOCKS + 1], sum = 0;
    const BlockFlow *flows = table->flows;
    for (uint32_t i = 0, count = batch->block_count; i < count; i++) {
        instructions_before[i] = sum;
        sum += flows[batch->blocks[i]].instructions;
    }
    instructions_before[batch->block_count] = sum;
    timed->ticks = sum * per_instruction + batch->miss_count * per_miss;

    // A block's accesses all have the time of its start, since some blocks count no instruction.
    for (SharedAccess *shared = batch->shared; shared < batch->shared + batch->shared_count;
         shared++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): its block is in the
        // batch
        shared->time = instructions_before[owner_position(shared->owner)] * per_instruction +
                       shared->misses_before * per_miss;
        if (is_locked(table, batch, shared)) shared->flags |= SHARED_IS_LOCKED;
    }
    for (guint i = 0; timed->points && i < timed->points->len; i++) {
        ThreadPoint *point = &g_array_index(timed->points, ThreadPoint, i);
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): likewise
        point->time = instructions_before[point->blocks_before] * per_instruction +
                      point->misses_before * per_miss;
    }
}

void timed_batch_clear(TimedBatch *timed) {
    if (timed->points) g_array_unref(timed->points);
    *timed = (TimedBatch){0};
}
