#include "profile/table.h"

#include "base/numbers.h"
#include "base/pages.h"

#include <string.h>

void profile_table_init(ProfileTable *table, size_t row_size, size_t key_size) {
    g_assert(key_size % sizeof(uint32_t) == 0 && key_size <= row_size);
    *table = (ProfileTable){.row_size = (uint32_t)row_size, .key_size = (uint32_t)key_size};
}

void profile_table_clear(ProfileTable *table) {
    for (uint32_t column = 0; column < table->column_count; column++) {
        for (uint32_t chunk = 0; chunk < table->columns[column].chunk_count; chunk++)
            g_free(table->columns[column].chunks[chunk].bytes);
        g_free(table->columns[column].chunks);
    }
    g_free(table->columns);
    g_free(table->slots);
    g_free(table->rows);
    profile_table_init(table, table->row_size, table->key_size);
}

uint32_t profile_table_append(ProfileTable *table, const void *row) {
    if (table->count == table->capacity) {
        table->capacity = MAX(16, table->capacity * 2);
        table->rows = g_realloc_n(table->rows, table->capacity, table->row_size);
        pages_want_huge_allocation(table->rows, (size_t)table->capacity * table->row_size);
    }
    memcpy(profile_table_row(table, table->count), row, table->row_size);
    return table->count++;
}

// Keys that differ only in their lowest four bits, such as the addresses of neighbouring
// instructions, get slots in one cache line. Those bits also go to the top, to tell them apart
// there.
static uint32_t hash_key(const char *key, uint32_t size) {
    enum { NEAR = 15 };
    uint32_t first;
    memcpy(&first, key, sizeof first);
    uint64_t hash = (first & ~(uint32_t)NEAR) * HASH_MULTIPLIER;
    for (uint32_t at = sizeof first; at < size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, key + at, sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * HASH_MULTIPLIER;
    }
    return (uint32_t)(hash >> 32) ^ (first & NEAR) ^ first << 28;
}

// The index is a hash table with open addressing, and is never more than half full. A slot is 0, or
//
//     | the upper bits of the key's hash | the row's id + 1 |
//                                        <-- slot_count - 1 is the mask of these bits
//
// With the hash's bits at hand, a search hardly ever reads a row that is not the one it seeks.

// The slot that holds this key, or the free one where it belongs.
static uint32_t *find_slot(const ProfileTable *table, const void *key, uint32_t hash) {
    uint32_t mask = table->slot_count - 1;
    for (uint32_t at = hash;; at++) {
        uint32_t *slot = &table->slots[at & mask];
        if (!*slot) return slot;
        if ((*slot ^ hash) & ~mask) continue;
        if (memcmp(profile_table_row(table, (*slot & mask) - 1), key, table->key_size) == 0)
            return slot;
    }
}

static uint32_t slot_for(const ProfileTable *table, uint32_t id, uint32_t hash) {
    return (hash & ~(table->slot_count - 1)) | (id + 1);
}

// The index is built on demand, since a profile that is only read never needs it.
static void update_index(ProfileTable *table) {
    if (table->slot_count <= table->count * 2) {
        table->slot_count = 1U << g_bit_storage(MAX(table->count, 8) * 2UL);
        g_free(table->slots);
        table->slots = g_new0(uint32_t, table->slot_count);
        pages_want_huge_allocation(table->slots, table->slot_count * sizeof *table->slots);
        table->indexed_count = 0;
    }
    for (; table->indexed_count < table->count; table->indexed_count++) {
        const void *row = profile_table_row(table, table->indexed_count);
        uint32_t hash = hash_key(row, table->key_size), *slot = find_slot(table, row, hash);
        if (!*slot) *slot = slot_for(table, table->indexed_count, hash);
    }
}

uint32_t profile_table_intern(ProfileTable *table, const void *row) {
    update_index(table);
    uint32_t hash = hash_key(row, table->key_size), *slot = find_slot(table, row, hash);
    if (!*slot) {
        *slot = slot_for(table, profile_table_append(table, row), hash);
        table->indexed_count++;
    }
    return (*slot & (table->slot_count - 1)) - 1;
}

static G_GNUC_NO_INLINE void make_room_for_chunks(ProfileTable *table, uint32_t column) {
    if (column >= table->column_count) {
        table->columns = g_renew(ProfileColumn, table->columns, column + 1);
        while (table->column_count <= column)
            table->columns[table->column_count++] = (ProfileColumn){0};
    }
    ProfileColumn *numbers = &table->columns[column];
    uint32_t count = table->capacity / PROFILE_CHUNK_ROWS + 1;
    numbers->chunks = g_renew(ProfileChunk, numbers->chunks, count);
    while (numbers->chunk_count < count)
        numbers->chunks[numbers->chunk_count++] = (ProfileChunk){0};
}

// Each width has a store of its own size, since a wider one would make the next load wait.
static inline void store(ProfileChunk *chunk, size_t index, uint64_t value) {
    uint8_t *to = chunk->bytes + index * chunk->width_bytes;
    uint64_t word = GUINT64_TO_LE(value);
    if (chunk->width_bytes == 1)
        memcpy(to, &word, 1);
    else if (chunk->width_bytes == 2)
        memcpy(to, &word, 2);
    else if (chunk->width_bytes == 4)
        memcpy(to, &word, 4);
    else
        memcpy(to, &word, 8);
}

static G_GNUC_NO_INLINE void widen(ProfileChunk *chunk, uint64_t value) {
    size_t width_bytes = value <= UINT8_MAX    ? 1
                         : value <= UINT16_MAX ? 2
                         : value <= UINT32_MAX ? 4
                                               : 8;
    ProfileChunk wider = {g_malloc0(PROFILE_CHUNK_ROWS * width_bytes + sizeof value),
                          UINT64_MAX >> (64 - 8 * width_bytes), width_bytes};
    for (size_t index = 0; chunk->bytes && index < PROFILE_CHUNK_ROWS; index++)
        store(&wider, index, profile_chunk_value(chunk, index));
    g_free(chunk->bytes);
    *chunk = wider;
}

void profile_table_add(ProfileTable *table, uint32_t id, uint32_t column, uint64_t amount) {
    if (!amount) return;
    g_assert(id < table->count);
    if (column >= table->column_count ||
        id / PROFILE_CHUNK_ROWS >= table->columns[column].chunk_count)
        make_room_for_chunks(table, column);
    ProfileChunk *chunk = &table->columns[column].chunks[id / PROFILE_CHUNK_ROWS];
    uint64_t sum = profile_chunk_value(chunk, id % PROFILE_CHUNK_ROWS) + amount;
    if (!chunk->bytes || sum > chunk->largest) widen(chunk, sum);
    store(chunk, id % PROFILE_CHUNK_ROWS, sum);
}
