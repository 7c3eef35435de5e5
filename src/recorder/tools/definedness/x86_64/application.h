// One application of a Step, as its rule sees it: the operands' shadow and values before the
// instruction, and the shadow that it leaves. A rule reads all its inputs before it writes.
//
// This runs between two instructions of the program, so none of it may use a vector register.
#pragma once

#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/definedness/x86_64/words.h"

typedef struct {
    Thread *thread;
    ShadowRegisters *shadow;
    const Step *step;
    GuestAddress addresses[STEP_MAX_ADDRESSES];
    RegisterSet
        unwritten; // those of the step's writes that are defined unless the rule writes them
    Origin origin; // of the first undefined input that was read; the outputs get it
    bool has_saved_vectors; // in the thread's Context
} Application;

static inline void note_memory_origin(Application *app, GuestAddress address) {
    if (definedness_settings.tracks_origins && !app->origin) app->origin = memory_origin(address);
}

static inline void note_register_origin(Application *app, unsigned index) {
    if (!app->origin) app->origin = app->shadow->origins[index];
}

// These are for memory of 1, 2, 4 or 8 bytes.
uint64_t read_memory_undefined(Application *app, GuestAddress address, unsigned size_bytes);
void write_memory(const Application *app, GuestAddress address, unsigned size_bytes,
                  uint64_t undefined);

// These three are for places of such a size, and for the low end of a vector.
uint64_t read_undefined(Application *app, Place place);
Word read_word(Application *app, Place place);
void write_word(Application *app, Place place, uint64_t undefined);

// These are for any place but x87's. Past its size, what is read is zero, unless the step
// broadcasts.
void read_vector_undefined(Application *app, Place place, Vector *undefined);
void read_vector_value(Application *app, Place place, Vector *value);
void write_vector(Application *app, Place place, const Vector *undefined);

// Whether the step's condition is undefined, and whether it holds.
bool read_condition_undefined(Application *app);
bool condition_holds(FlagCondition condition, uint64_t flags);
// Of these, it keeps the ones that the step may leave undefined.
void write_conditions(Application *app, unsigned undefined);

// Makes every output defined, or every one undefined.
void write_all(Application *app, bool is_undefined);

// Reports an error with the origin that has been noted.
void report_use(Application *app, UndefinedUse use);

// A lane has at most 8 bytes.
static inline uint64_t lane_of(const Vector *vector, unsigned lane, unsigned lane_bytes) {
    const unsigned offset = lane * lane_bytes;
    return vector->words[offset / 8 % VECTOR_WORDS] >> 8 * (offset % 8) & low_bits(8 * lane_bytes);
}

static inline void set_lane(Vector *vector, unsigned lane, unsigned lane_bytes, uint64_t value) {
    const unsigned offset = lane * lane_bytes, shift = 8 * (offset % 8);
    uint64_t *word = &vector->words[offset / 8 % VECTOR_WORDS], mask = low_bits(8 * lane_bytes)
                                                                       << shift;
    *word = (*word & ~mask) | (value << shift & mask);
}

// It is a loop of words, since an assignment might become a call of memset.
static inline void clear_vector(Vector *vector) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < VECTOR_WORDS; i++) vector->words[i] = 0;
}
