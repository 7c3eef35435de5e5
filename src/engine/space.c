// Reads and checks an address space's definitions, and numbers them for the whole run.
#include "engine/run.h"

#include <string.h>
#include <sys/stat.h>

struct Space {
    Run *run;
    GMutex lock;
    RingReader ring;
    _Atomic uint64_t chunks_read;
    uint32_t *numbers; // by block id - 1
    uint32_t count, capacity;
    GPtrArray *old_numbers; // smaller arrays, which other threads may still be reading
    GArray *mappings;       // SimMapping.number, by the space's own number - 1
};

static void reserve_ids(Space *space, uint32_t count) {
    if (count <= space->capacity) return;
    space->capacity = MAX(2 * count, 4096);
    uint32_t *larger = g_new(uint32_t, space->capacity);
    if (space->numbers) {
        memcpy(larger, space->numbers, space->count * sizeof *larger);
        g_ptr_array_add(space->old_numbers, space->numbers);
    }
    space->numbers = larger;
}

Space *space_new(Run *run, uint64_t slot) {
    RingReader ring;
    if (!ring_open(&ring, run->arena, slot)) {
        run_fail_damaged(run, "it names a buffer that is not free");
        return NULL;
    }
    Space *space = g_atomic_rc_box_new0(Space);
    g_mutex_init(&space->lock);
    space->run = run;
    space->ring = ring;
    space->old_numbers = g_ptr_array_new_with_free_func(g_free);
    space->mappings = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return space;
}

Space *space_fork(Run *run, Space *parent, const SpawnEvent *event) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&parent->lock);
    if (event->block_count > parent->count || event->mapping_count > parent->mappings->len) {
        run_fail_damaged(run, "a child inherits code that its parent never had");
        return NULL;
    }
    Space *space = space_new(run, event->definitions_slot);
    if (!space) return NULL;
    reserve_ids(space, event->block_count);
    space->count = event->block_count;
    if (space->count) memcpy(space->numbers, parent->numbers, space->count * sizeof(uint32_t));
    g_array_append_vals(space->mappings, parent->mappings->data, event->mapping_count);
    return space;
}

Space *space_ref(Space *space) {
    return g_atomic_rc_box_acquire(space);
}

static void clear_space(void *data) {
    Space *space = data;
    // A process that is not counted, or no longer read, may still be writing there.
    if (!space->run->ending && !space->run->failed && !space->run->settings.no_inherit)
        ring_release(&space->ring, space->run->arena);
    g_free(space->numbers);
    g_ptr_array_unref(space->old_numbers);
    g_array_unref(space->mappings);
    g_mutex_clear(&space->lock);
}

void space_unref(Space *space) {
    if (space) g_atomic_rc_box_release_full(space, clear_space);
}

bool space_has_backlog(const Space *space) {
    return atomic_load(&space->ring.control->head) / CHUNK_BYTES != space->chunks_read;
}

bool space_find_mapping(void *space, uint64_t own_number, uint32_t *number) {
    Space *self = space;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (own_number - 1 >= self->mappings->len) return false;
    *number = g_array_index(self->mappings, uint32_t, own_number - 1);
    return true;
}

static bool leads_to_file(const char *path, const MappingDefinition *definition) {
    struct stat status;
    return path && stat(path, &status) == 0 && status.st_dev == definition->device &&
           status.st_ino == definition->inode;
}

// `held` is NULL, or the link in /proc to a descriptor for the file. Seen from here, that gives the
// whole path of a file in a chroot, and opens a file that has no path here.
static uint32_t number_mapping(Run *run, const MappingDefinition *definition, GBytes *identity,
                               const char *held) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->mapping_lock);
    const SimMapping *known = g_hash_table_lookup(run->known_mappings, identity);
    if (known) return known->number;
    const char *path = (const char *)(definition + 1);
    bool needs_held = held && !leads_to_file(path, definition) && leads_to_file(held, definition);
    g_autofree char *path_here = needs_held ? g_file_read_link(held, NULL) : NULL;
    if (path_here) path = path_here;
    SimMapping *mapping = g_malloc(sizeof *mapping + strlen(path) + 1);
    *mapping = (SimMapping){
        .number = run->result->mappings->len,
        .start = definition->start,
        .end = definition->end,
        .file_offset = definition->file_offset,
        .path = memcpy(mapping + 1, path, strlen(path) + 1),
        .copy = needs_held ? held : NULL,
        .pid = (pid_t)definition->pid,
        .device = definition->device,
        .inode = definition->inode,
        .size_bytes = definition->size_bytes,
        .modified_ns = definition->modified_ns,
    };
    g_ptr_array_add(run->result->mappings, mapping);
    g_hash_table_insert(run->known_mappings, g_bytes_ref(identity), mapping);
    const SimObserver *observer = run->options->observer;
    if (observer && observer->mapping) observer->mapping(observer->self, mapping);
    mapping->copy = NULL;
    return mapping->number;
}

static bool add_mapping(Run *run, Space *space, void *words, size_t size_bytes) {
    if (size_bytes <= sizeof(MappingDefinition) || ((const char *)words)[size_bytes - 1] != 0)
        return false;
    MappingDefinition *definition = words;
    g_autofree char *held =
        definition->holder_pid
            ? g_strdup_printf("/proc/%d/fd/%d", definition->holder_pid, definition->holder_fd)
            : NULL;
    // Processes share a mapping, and so its blocks, whichever of them holds the file.
    definition->holder_pid = definition->holder_fd = 0;
    definition->header.checksum = 0;
    g_autoptr(GBytes) identity = g_bytes_new(words, size_bytes);
    uint32_t number = number_mapping(run, definition, identity, held);
    g_array_append_val(space->mappings, number);
    return true;
}

static bool fits_record(const BlockDefinition *block, unsigned word, unsigned size_bytes) {
    return word >= 1 && 8 * word + size_bytes <= 8U * block->record_words;
}

static bool is_one_of(unsigned value, unsigned powers_of_two) {
    return (value & powers_of_two) && !(value & (value - 1));
}

static bool access_is_valid(const BlockDefinition *block, const AccessDefinition *access) {
    if (access->instruction >= block->instruction_count || access->kind > ACCESS_MODIFY ||
        access->word >= block->record_words || !access->size_bytes ||
        access->size_bytes > ACCESS_MAX_BYTES || access->form >= FORM_COUNT)
        return false;
    if (access->form == FORM_PLAIN) return !access->lanes;
    if (block->instruction_count != 1 || block->access_count > 2) return false;
    if (access->form == FORM_STRING || access->form == FORM_BIT_STRING)
        return !access->lanes && is_one_of(access->size_bytes, 1 | 2 | 4 | 8) &&
               fits_record(block, access->second_word, 8);
    if (access->form == FORM_GATHER &&
        (!is_one_of(access->index_bytes, 4 | 8) ||
         !fits_record(block, access->second_word, (unsigned)access->lanes * access->index_bytes)))
        return false;
    return access->lanes <= ACCESS_MAX_LANES && access->lanes * access->size_bytes <= 128 &&
           fits_record(block, access->mask_word,
                       MAX(1U, (unsigned)access->lanes * access->mask_bytes));
}

static bool block_is_valid(const ParsedBlock *source) {
    const BlockDefinition *block = &source->block;
    if (!block->instruction_count || block->instruction_count > BLOCK_MAX_INSTRUCTIONS ||
        block->access_count > BLOCK_MAX_ACCESSES || block->branch >= BRANCH_KIND_COUNT ||
        !block->record_words || block->record_words > RECORD_MAX_WORDS ||
        block->request_prefix_count >= block->instruction_count ||
        block->size_bytes > BLOCK_MAX_BYTES || block->address > ACCESS_ADDRESS_MASK)
        return false;
    unsigned size_bytes = 0;
    for (unsigned i = 0; i < block->instruction_count; i++)
        size_bytes += source->instruction_bytes[i];
    for (unsigned i = 0; i < block->access_count; i++) {
        const AccessDefinition *access = &source->accesses[i];
        if (!access_is_valid(block, access) ||
            (i && access->instruction < access[-1].instruction) ||
            (access->form == FORM_STRING) != (source->accesses[0].form == FORM_STRING))
            return false;
    }
    return size_bytes == block->size_bytes;
}

static bool add_block(Run *run, Space *space, const void *words, size_t size_bytes) {
    if (size_bytes < sizeof(BlockDefinition)) return false;
    const BlockDefinition *block = words;
    size_t access_bytes = block->access_count * sizeof(AccessDefinition);
    if (sizeof *block + access_bytes + block->instruction_count + block->size_bytes > size_bytes ||
        block->mapping - 1 >= space->mappings->len || space->count == RECORD_MAX_BLOCK_ID)
        return false;
    ParsedBlock source = {.block = *block, .accesses = (const AccessDefinition *)(block + 1)};
    source.block.mapping = g_array_index(space->mappings, uint32_t, block->mapping - 1);
    source.instruction_bytes = (const uint8_t *)source.accesses + access_bytes;
    source.code = source.instruction_bytes + block->instruction_count;
    if (!block_is_valid(&source)) return false;
    const Block *added = block_table_add(run->result->blocks, &source);
    if (!added) {
        run_fail_full(run);
        return false;
    }
    reserve_ids(space, space->count + 1);
    space->numbers[space->count++] = added->number;
    return true;
}

// Returns the end of the definition at `start`, or NULL if it is damaged.
static const uint64_t *read_definition(Run *run, Space *space, const uint64_t *start,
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

static bool read_definitions(Run *run, Space *space) {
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

BlockIds space_catch_up(Space *space) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&space->lock);
    Run *run = space->run;
    if (!run->failed && !read_definitions(run, space))
        run_fail_damaged(run, "a description of code makes no sense");
    return (BlockIds){space->numbers, space->count};
}
