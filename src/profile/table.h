// A table of a profile: fixed-size rows, found again by the key that they begin with, and columns
// of 64-bit numbers beside them. Most of those are 0 or small, so a column is kept in chunks,
// each with as few bytes to a number as its largest needs.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum { PROFILE_CHUNK_ROWS = 1024 };

typedef struct {
    uint8_t
        *bytes; // little-endian numbers, with room to read 8 bytes at each; NULL while all are 0
    uint64_t largest; // that fits: a mask of `width_bytes` bytes
    size_t width_bytes;
} ProfileChunk;

typedef struct {
    ProfileChunk *chunks;
    uint32_t chunk_count; // rows past these hold 0
} ProfileColumn;

typedef struct {
    char *rows;
    uint32_t count, capacity;
    uint32_t row_size, key_size; // keys are compared as bytes, so they have no padding
    uint32_t *slots;             // the index by key; table.c describes it
    uint32_t slot_count, indexed_count;
    ProfileColumn *columns;
    uint32_t column_count;
} ProfileTable;

void profile_table_init(ProfileTable *table, size_t row_size, size_t key_size);

// Frees all that it holds. It is then an empty table again.
void profile_table_clear(ProfileTable *table);

// Valid until the next row is added.
static inline void *profile_table_row(const ProfileTable *table, uint32_t id) {
    return table->rows + (size_t)id * table->row_size;
}

// Adds a row whether or not its key is there.
uint32_t profile_table_append(ProfileTable *table, const void *row);

// The id of the row with this row's key. If there is none, the row is added.
uint32_t profile_table_intern(ProfileTable *table, const void *row);

static inline uint64_t profile_chunk_value(const ProfileChunk *chunk, size_t index) {
    uint64_t word = 0;
    if (chunk->bytes) memcpy(&word, chunk->bytes + index * chunk->width_bytes, sizeof word);
    return GUINT64_FROM_LE(word) & chunk->largest;
}

static inline uint64_t profile_table_value(const ProfileTable *table, uint32_t id,
                                           uint32_t column) {
    uint32_t chunk = id / PROFILE_CHUNK_ROWS;
    if (column >= table->column_count || chunk >= table->columns[column].chunk_count) return 0;
    return profile_chunk_value(&table->columns[column].chunks[chunk], id % PROFILE_CHUNK_ROWS);
}

// Adds to the row's number in a column.
void profile_table_add(ProfileTable *table, uint32_t id, uint32_t column, uint64_t amount);
