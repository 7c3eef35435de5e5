#include "model/target_buffer.h"

void target_buffer_init(Core *core, Carver *carver) {
    TargetBuffer *buffer = &core->buffer;
    if (core_is_tagged(core)) {
        lru_init(&buffer->ways, core->model->predictor.target_buffer, NULL, NULL, carver);
        buffer->no_slot = core->model->predictor.target_buffer.entries;
        buffer->now = buffer->step = buffer->ways.way_mask + 1;
        buffer->first_blocks = carve(carver, BLOCK_TABLE_MAX_BLOCKS + 256, sizeof(uint32_t));
        buffer->next_blocks = carve(carver, BLOCK_TABLE_MAX_BLOCKS + 256, sizeof(uint32_t));
    }
    buffer->flows = carve(carver, BLOCK_TABLE_MAX_BLOCKS, sizeof(CoreFlow));
}

static void join_branch(TargetBuffer *buffer, uint32_t block, uint32_t branch_number) {
    CoreFlow *flow = &buffer->flows[block];
    if (!buffer->first_blocks[branch_number]) {
        buffer->first_blocks[branch_number] = block + 1;
        flow->distance = 0;
        return;
    }
    uint32_t first = buffer->first_blocks[branch_number] - 1;
    CoreFlow *known = &buffer->flows[first];
    buffer->next_blocks[block] =
        known->facts & FLOW_SHARES_BRANCH ? buffer->next_blocks[first] : first;
    buffer->next_blocks[first] = block;
    flow->facts = known->facts |= FLOW_SHARES_BRANCH;
    flow->distance = known->distance;
    if (flow->distance)
        buffer->ways.tags[flow->facts >> PLACE_SLOT_SHIFT] = branch_handle(buffer, block);
}

static uint32_t cachegrind_slot(const Block *block) {
    if (block->branch == BRANCH_NONE) return 0;
    uint64_t end = block->address + block->size_bytes;
    return (end - block->instructions[block->instruction_count - 1].size_bytes) %
           CACHEGRIND_TARGETS;
}

void target_buffer_meet_block(Core *core, uint32_t block) {
    const BlockTable *table = core->settings.blocks;
    const BlockFlow *shared = &table->flows[block];
    CoreFlow *flow = &core->buffer.flows[block];
    *flow = (CoreFlow){
        .start = shared->start,
        .distance = DISTANCE_VARIES, // so that returns, and blocks with no branch, never surprise
        .instructions = shared->instructions,
        .loads = shared->loads,
        .stores = shared->stores,
        .size_bytes = (uint8_t)(shared->end - shared->start),
    };
    bool is_tagged = core_is_tagged(core);
    uint32_t slot = is_tagged ? core->buffer.no_slot : cachegrind_slot(table->blocks[block]);
    flow->facts = FLOW_KNOWN | shared->kind | (shared->kind & FLOW_RETURNS ? PLACE_RETURNS : 0U) |
                  slot << PLACE_SLOT_SHIFT;
    for (size_t i = 0; !is_tagged && i < sizeof flow->kinds; i++)
        flow->kinds[i] = shared->kind >> i & 1;
    if (is_tagged && shared->branch_number)
        join_branch(&core->buffer, block, shared->branch_number);
}
