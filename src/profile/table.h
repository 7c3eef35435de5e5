// A table of a profile: fixed-size rows, found again by the key that they begin with, and columns
// of 64-bit numbers beside them. A column takes memory only once it holds something.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t *values;
    uint32_t capacity; // rows from here on hold 0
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

static inline uint64_t profile_table_value(const ProfileTable *table, uint32_t id,
                                           uint32_t column) {
    if (column >= table->column_count || id >= table->columns[column].capacity) return 0;
    return table->columns[column].values[id];
}

// Adds to the row's number in a column.
void profile_table_add(ProfileTable *table, uint32_t id, uint32_t column, uint64_t amount);
