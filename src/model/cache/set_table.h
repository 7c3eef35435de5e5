// A set-associative table with exact LRU replacement, for a second level: it is searched at every
// look-up, and most look-ups hit.
//
// A tag stays in its way, which also has the time of its last use. So a hit is one comparison of
// vectors and one store, and only a miss looks for the oldest way. Unlike an Lru, it has tags of 32
// bits, and keeps a set's times right behind its tags, so that a set is one or two lines of the
// host's cache. The table starts as zeros: no tag is 0, and the time 0 is the oldest.
#pragma once

#include "model/carver.h"
#include "model/config/cpu_model.h"

// The low bits of a way's time are a *note*, which belongs to the table's user.
enum { SET_TABLE_NOTE_MASK = 7, SET_TABLE_TIME_STEP = SET_TABLE_NOTE_MASK + 1 };

// Once the clock has passed this, call set_table_rewind() before it runs out.
#define SET_TABLE_LATE (UINT32_C(1) << 31)

// A *way* is known by the index of its tag in `words`. Its time is `ways` words further on.
typedef struct {
    uint32_t *words;
    uint32_t *high_words; // the upper half of each tag, if 32 bits are too few; else NULL
    uint32_t ways, sets;
    unsigned tag_shift;
    bool sets_are_power_of_two;
    uint32_t now; // the time of the last use
} SetTable;

// Its line or page numbers will have at most `number_bits`. An absent level gets no sets.
void set_table_init(SetTable *table, CpuTable shape, unsigned number_bits, Carver *carver);

// Renumbers the times in the same order, from the start of the clock. The notes stay.
void set_table_rewind(SetTable *table);

// Where a line or page would be: the first way of its set, and its tag.
typedef struct {
    size_t set;
    uint64_t tag;
} SetKey;

// Numbers of one set lie at least `sets` apart, so their low bits can be left out of the tag. A
// huge page's tag is negative, so that it equals no small page's.
static inline SetKey set_table_key(const SetTable *table, uint64_t number, bool is_huge_page) {
    const uint64_t set =
        table->sets_are_power_of_two ? number & (table->sets - 1) : number % table->sets;
    const uint64_t tag = (number >> table->tag_shift) + 1;
    return (SetKey){set * 2 * table->ways, is_huge_page ? -tag : tag};
}

static inline uint32_t *set_table_time(const SetTable *table, size_t way) {
    return &table->words[way + table->ways];
}

static inline unsigned set_table_note(const SetTable *table, size_t way) {
    return *set_table_time(table, way) & SET_TABLE_NOTE_MASK;
}

// Makes the way the most recent of its set, with this note.
static inline void set_table_use(SetTable *table, size_t way, unsigned note) {
    table->now += SET_TABLE_TIME_STEP;
    *set_table_time(table, way) = table->now | note;
}

#define NOT_IN_SET SIZE_MAX

// The way that has the key, or NOT_IN_SET. set_table_search.h has a faster form for the inner
// loops.
size_t set_table_find(const SetTable *table, SetKey key);

void set_table_remove(const SetTable *table, SetKey key);
void set_table_remove_all(const SetTable *table);
