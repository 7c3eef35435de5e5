// A set-associative table with exact LRU replacement, for a level that searches at every look-up.
//
// A set is a list of tags from the most recent to the oldest, so a look-up is one vector comparison
// and one shift, and needs no times. The first level cannot afford even that for its hits: see
// lru.h. The table starts as zeros, and no tag is 0.
#pragma once

#include "model/carver.h"
#include "model/config/cpu_model.h"

enum { RECENCY_LANES = 16 }; // tags that a look-up takes at once: one line of the host's cache

// A table may keep a *note* of a few bits with each tag. A set's notes are packed into words, in
// the order of its tags, from the lowest bits up.
enum {
    RECENCY_NOTE_BITS = 4,
    RECENCY_NOTE_MASK = (1 << RECENCY_NOTE_BITS) - 1,
    RECENCY_NOTES_PER_WORD = 64 / RECENCY_NOTE_BITS,
};

typedef struct {
    uint32_t *tags;      // each set is padded to `stride`
    uint64_t *wide_tags; // in place of those, where they would not fit or be mostly padding
    uint64_t *notes;     // or NULL
    uint32_t ways, sets, stride, note_words;
    unsigned tag_shift;
    bool sets_are_power_of_two;
} Recency;

// Its line or page numbers will have at most `number_bits`. An absent level gets no sets.
void recency_init(Recency *table, CpuTable shape, unsigned number_bits, Carver *carver);
void recency_add_notes(Recency *table, Carver *carver);

static inline size_t recency_set_number(const Recency *table, uint64_t number) {
    return table->sets_are_power_of_two ? number & (table->sets - 1) : number % table->sets;
}

// The index of the first tag of the set for a line or page number.
static inline size_t recency_set(const Recency *table, uint64_t number) {
    return table->stride * recency_set_number(table, number);
}

// The first word of that set's notes, whose lowest bits are the note of its most recent tag.
static inline uint64_t *recency_notes(const Recency *table, uint64_t number) {
    return table->notes + table->note_words * recency_set_number(table, number);
}

// Numbers of one set lie at least `sets` apart, so their low bits can be left out. A huge page's
// tag is negative, so that it equals no small page's.
static inline uint64_t recency_tag(const Recency *table, uint64_t number, bool is_huge_page) {
    uint64_t tag = (number >> table->tag_shift) + 1;
    return is_huge_page ? -tag : tag;
}

// How many tags of its set are more recent than this one: `ways` if it is not there.
uint32_t recency_find(const Recency *table, uint64_t number, bool is_huge_page);

// Takes a tag out, with its note, if it is there. The set's oldest way is then empty.
void recency_remove(const Recency *table, uint64_t number, bool is_huge_page);

// For a table with wide tags. Makes the tag the most recent of its set, and returns its old index
// in the set: `ways` if it was not there.
uint32_t recency_use_wide(const Recency *table, size_t set, uint64_t tag);

// For a table without notes.
void recency_remove_all(const Recency *table);
