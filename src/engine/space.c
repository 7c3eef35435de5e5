#include "engine/space.h"

#include "base/debug.h"
#include "engine/block_check.h"
#include "engine/mapping_table.h"

#include <string.h>

struct TracedSpace {
    SimRun *run;
    VirtualMemory *memory;
    MemoryOrder *memory_order;
    JitPool *compiled_code;
    ThreadGroup *_Atomic thread_group;
    _Atomic uint64_t chunks_read; // as in `ring`, but for readers without the lock
    GMutex lock;                  // for the rest
    RingReader ring;
    uint32_t *numbers; // Block.number, by block id - 1
    uint32_t count, capacity;
    GPtrArray *old_numbers; // smaller arrays, which other threads may still be reading
    GArray *mappings;       // SimMapping.number, by the space's own number - 1
};

// A thread keeps the BlockIds that it was last given, so an outgrown array cannot be freed.
static void reserve_ids(TracedSpace *space, uint32_t count) {
    if (count <= space->capacity) return;
    space->capacity = MAX(2 * count, 4096);
    uint32_t *larger = g_new(uint32_t, space->capacity);
    if (space->numbers) {
        memcpy(larger, space->numbers, space->count * sizeof *larger);
        g_ptr_array_add(space->old_numbers, space->numbers);
    }
    space->numbers = larger;
}

// Without `memory`, it starts with nothing mapped.
static TracedSpace *open_space(SimRun *run, uint64_t slot, VirtualMemory *memory) {
    RingReader ring;
    if (!ring_open(&ring, run->arena, slot)) {
        run_fail_damaged(run, "it names a buffer that is not free");
        return NULL;
    }
    TracedSpace *space = g_atomic_rc_box_new0(TracedSpace);
    g_mutex_init(&space->lock);
    space->run = run;
    space->ring = ring;
    space->compiled_code = jit_pool_new();
    space->old_numbers = g_ptr_array_new_with_free_func(g_free);
    space->mappings = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!run->settings.reports_kernel) return space;
    space->memory = memory ? virtual_memory_ref(memory)
                           : virtual_memory_new(run->options->model->transparent_pages);
    space->memory_order = memory_order_new();
    return space;
}

TracedSpace *space_new(SimRun *run, uint64_t slot) {
    return open_space(run, slot, NULL);
}

VirtualMemory *space_memory(const TracedSpace *space) {
    return space->memory;
}

MemoryOrder *space_memory_order(const TracedSpace *space) {
    return space->memory_order;
}

JitPool *space_compiled_code(const TracedSpace *space) {
    return space->compiled_code;
}

ThreadGroup *space_thread_group(const TracedSpace *space) {
    return space->thread_group;
}

void space_set_thread_group(TracedSpace *space, ThreadGroup *group) {
    g_assert(!space->thread_group);
    space->thread_group = group;
}

TracedSpace *space_fork(SimRun *run, TracedSpace *parent, const SpawnEvent *event,
                        VirtualMemory *memory) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&parent->lock);
    if (event->block_count > parent->count || event->mapping_count > parent->mappings->len) {
        run_fail_damaged(run, "a child inherits code that its parent never had");
        return NULL;
    }
    TracedSpace *space = open_space(run, event->definitions_slot, memory);
    if (!space) return NULL;
    reserve_ids(space, event->block_count);
    space->count = event->block_count;
    if (space->count) memcpy(space->numbers, parent->numbers, space->count * sizeof(uint32_t));
    g_array_append_vals(space->mappings, parent->mappings->data, event->mapping_count);
    return space;
}

TracedSpace *space_ref(TracedSpace *space) {
    return g_atomic_rc_box_acquire(space);
}

static void clear_space(void *data) {
    TracedSpace *space = data;
    // A process that is not counted, or no longer read, may still be writing there.
    if (!space->run->ending && !space->run->failed && !space->run->settings.no_inherit)
        ring_release(&space->ring, space->run->arena);
    debug_count("engine: address spaces", 1);
    debug_count("engine: blocks in all address spaces", space->count);
    virtual_memory_unref(space->memory);
    g_clear_pointer(&space->memory_order, memory_order_free);
    if (space->thread_group) thread_group_free(space->thread_group);
    jit_pool_free(space->compiled_code);
    g_free(space->numbers);
    g_ptr_array_unref(space->old_numbers);
    g_array_unref(space->mappings);
    g_mutex_clear(&space->lock);
}

void space_unref(TracedSpace *space) {
    if (space) g_atomic_rc_box_release_full(space, clear_space);
}

bool space_has_backlog(const TracedSpace *space) {
    return atomic_load(&space->ring.control->head) / CHUNK_BYTES != space->chunks_read;
}

bool space_find_mapping(void *space, uint64_t own_number, uint32_t *number) {
    TracedSpace *self = space;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (own_number - 1 >= self->mappings->len) return false;
    *number = g_array_index(self->mappings, uint32_t, own_number - 1);
    return true;
}

static bool add_mapping(SimRun *run, TracedSpace *space, void *words, size_t size_bytes) {
    if (size_bytes <= sizeof(MappingDefinition) || ((const char *)words)[size_bytes - 1] != 0)
        return false;
    uint32_t number = mapping_table_add(run->mappings, words, size_bytes);
    g_array_append_val(space->mappings, number);
    return true;
}

static bool add_block(SimRun *run, TracedSpace *space, const void *words, size_t size_bytes) {
    if (!run->settings.record_blocks || size_bytes < sizeof(BlockDefinition)) return false;
    const BlockDefinition *block = words;
    size_t access_bytes = block->access_count * sizeof(AccessDefinition);
    if (sizeof *block + access_bytes + block->instruction_count + block->size_bytes > size_bytes ||
        block->mapping - 1 >= space->mappings->len || space->count == RECORD_MAX_BLOCK_ID)
        return false;
    ParsedBlock parsed = {.block = *block, .accesses = (const AccessDefinition *)(block + 1)};
    parsed.block.mapping = g_array_index(space->mappings, uint32_t, block->mapping - 1);
    parsed.instruction_bytes = (const uint8_t *)parsed.accesses + access_bytes;
    parsed.code = parsed.instruction_bytes + block->instruction_count;
    if (!block_is_valid(&parsed)) return false;
    const Block *added = block_table_add(run->result->blocks, &parsed);
    if (!added) {
        run_fail_full(run);
        return false;
    }
    reserve_ids(space, space->count + 1);
    space->numbers[space->count++] = added->number;
    return true;
}

// Returns the end of the definition at `start`, or NULL if it is damaged.
static const uint64_t *read_definition(SimRun *run, TracedSpace *space, const uint64_t *start,
                                       const uint64_t *end) {
    union {
        DefinitionHeader header;
        MappingDefinition mapping;
        uint64_t words[DEFINITION_MAX_WORDS];
    } copy;
    copy.words[0] = *(const volatile uint64_t *)start;
    unsigned words = copy.header.words;
    if (!words || words > DEFINITION_MAX_WORDS || words > end - start) return NULL;
    memcpy(copy.words + 1, start + 1, 8 * (size_t)(words - 1));
    if (copy.header.checksum != definition_checksum(copy.words + 1, words - 1)) return NULL;
    bool added = copy.header.kind == DEFINE_BLOCK
                     ? add_block(run, space, &copy, 8 * (size_t)words)
                     : copy.header.kind == DEFINE_MAPPING &&
                           add_mapping(run, space, &copy, 8 * (size_t)words);
    return added ? start + words : NULL;
}

static bool read_definitions(SimRun *run, TracedSpace *space) {
    uint64_t head = atomic_load(&space->ring.control->head);
    do {
        RingSpan span;
        if (!ring_peek(&space->ring, head, &span)) return false;
        for (const uint64_t *at = span.start; at < span.end;)
            if (!(at = read_definition(run, space, at, span.end))) return false;
        ring_advance(&space->ring, &span, span.end);
        space->chunks_read = space->ring.position / CHUNK_BYTES;
        if (slot_writer_state(space->ring.control) >= WRITER_HAS_ROOM)
            slot_wake_writer(space->ring.control);
    } while (space->ring.position != head);
    return true;
}

BlockIds space_catch_up(TracedSpace *space) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&space->lock);
    SimRun *run = space->run;
    if (!run->failed && !read_definitions(run, space))
        run_fail_damaged(run, "a description of code makes no sense");
    return (BlockIds){space->numbers, space->count};
}
