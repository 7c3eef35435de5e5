#include "model/branch/target_buffer.h"
#include "model/block_capacity.h"

#include <glib.h>

void target_buffer_init(TargetBuffer *buffer, const BlockTable *blocks, CoreFlow *flows,
                        Carver *carver) {
    const CpuTable shape = blocks->model.predictor.target_buffer;
    g_assert(shape.entries <= CPU_MAX_SMALL_ENTRIES);
    buffer->blocks = blocks;
    buffer->flows = flows;
    lru_init(&buffer->ways, shape, carver);
    buffer->no_slot = shape.entries; // the first way of the padding
    buffer->now = buffer->step = buffer->ways.way_mask + 1;
    // Branches are numbered from 1.
    buffer->first_blocks = carve(carver, block_capacity() + 1, sizeof(uint32_t));
    buffer->next_blocks = carve(carver, block_capacity(), sizeof(uint32_t));
    if (blocks->model.layout != LAYOUT_NEUTRAL) return;
    if (!carver_only_measures(carver)) buffer->aliases = g_hash_table_new(NULL, NULL);
}

void target_buffer_clear(TargetBuffer *buffer) {
    g_clear_pointer(&buffer->aliases, g_hash_table_unref);
}

uint32_t target_buffer_alias(TargetBuffer *buffer, uint32_t address) {
    gpointer alias = g_hash_table_lookup(buffer->aliases, GUINT_TO_POINTER(address));
    if (!alias) {
        alias = GUINT_TO_POINTER(g_hash_table_size(buffer->aliases) + 1);
        g_hash_table_insert(buffer->aliases, GUINT_TO_POINTER(address), alias);
    }
    return GPOINTER_TO_UINT(alias);
}

static void join_ring(TargetBuffer *buffer, uint32_t block, uint32_t branch_number) {
    CoreFlow *flow = &buffer->flows[block];
    if (!buffer->first_blocks[branch_number]) {
        buffer->first_blocks[branch_number] = block + 1;
        flow->facts |= FLOW_EXPECTS;
        flow->expected = flow->end;
        return;
    }
    uint32_t first = buffer->first_blocks[branch_number] - 1;
    CoreFlow *known = &buffer->flows[first];
    buffer->next_blocks[block] =
        known->facts & FLOW_SHARES_BRANCH ? buffer->next_blocks[first] : first;
    buffer->next_blocks[first] = block;
    flow->facts = known->facts |= FLOW_SHARES_BRANCH;
    flow->expected = known->expected;
    // If the branch is in the buffer, its handle there must get FLOW_SHARES_BRANCH too.
    const uint32_t slot = flow->facts >> RUN_SLOT_SHIFT;
    if (slot != buffer->no_slot) buffer->ways.tags[slot] = branch_handle(buffer, block);
}

void target_buffer_meet_block(TargetBuffer *buffer, uint32_t block) {
    const BlockFlow *shared = &buffer->blocks->flows[block];
    CoreFlow *flow = &buffer->flows[block];
    g_assert(!flow->facts);
    *flow = core_flow_new(buffer->blocks, block, buffer->no_slot);
    if (buffer->aliases) {
        flow->start = target_buffer_alias(buffer, shared->start);
        flow->end = shared->kind & FLOW_BRANCHES ? target_buffer_alias(buffer, shared->end) : 0;
    }
    if (shared->branch_number) join_ring(buffer, block, shared->branch_number);
}
