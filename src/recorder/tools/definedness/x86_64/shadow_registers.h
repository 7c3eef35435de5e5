// Which bits of a thread's registers are undefined.
#pragma once

#include "recorder/tools/definedness/instrumentation.h"

// A register's index. The general ones come first, by their numbers. The flags count as one, and so
// does the whole x87 stack. MMX and all other registers are always defined, as is rsp.
enum {
    FLAGS_INDEX = REGISTER_COUNT,
    X87_INDEX,
    FIRST_MASK_INDEX = 24,
    FIRST_VECTOR_INDEX = 32,
    INDEX_COUNT = 64,
};

typedef uint64_t RegisterSet; // a bit for each index

static inline RegisterSet set_of(unsigned index) {
    return UINT64_C(1) << index;
}

// What is kept of the flags is which conditions are undefined, since "less" can be known where the
// sign and the overflow are not. A condition and its opposite have one bit.
enum {
    CONDITION_OVERFLOW = 1 << 0,
    CONDITION_BELOW = 1 << 1, // the carry
    CONDITION_ZERO = 1 << 2,
    CONDITION_NOT_ABOVE = 1 << 3,
    CONDITION_SIGN = 1 << 4,
    CONDITION_PARITY = 1 << 5,
    CONDITION_LESS = 1 << 6,
    CONDITION_NOT_GREATER = 1 << 7,
    ALL_CONDITIONS = 0xff,
};

static inline uint8_t condition_bit(unsigned flag_condition) {
    return (uint8_t)(1 << flag_condition / 2);
}

enum { VECTOR_BYTES = 64, VECTOR_WORDS = VECTOR_BYTES / 8 };

typedef union {
    uint64_t words[VECTOR_WORDS];
    uint8_t bytes[VECTOR_BYTES];
} Vector;

// A number, and its bits that are undefined.
typedef struct {
    uint64_t value, undefined;
} Word;

// See merged_bits() in integer_rules.c.
typedef struct {
    Word left, right; // of the last xor
    uint64_t mask;    // of the and that followed it
} BitMerge;

typedef struct {
    // The registers that have an undefined bit. For any other, what follows means nothing.
    RegisterSet tainted;
    uint64_t words[FIRST_VECTOR_INDEX]; // for x87, a bit for each physical register
    Vector vectors[INDEX_COUNT - FIRST_VECTOR_INDEX];
    Origin origins[INDEX_COUNT];
    BitMerge merge;
    GuestAddress applied_pc; // of the last instruction whose rule was applied
} ShadowRegisters;

static inline ShadowRegisters *shadow_registers(const Thread *thread) {
    return tool_thread_state(definedness_self, thread);
}

static inline uint64_t shadow_word(const ShadowRegisters *shadow, unsigned index) {
    return shadow->tainted & set_of(index) ? shadow->words[index] : 0;
}

static inline void shadow_set_taint(ShadowRegisters *shadow, unsigned index, bool is_tainted,
                                    Origin origin) {
    shadow->tainted = (shadow->tainted & ~set_of(index)) | (RegisterSet)is_tainted << index;
    shadow->origins[index] = origin;
}

static inline void shadow_set_word(ShadowRegisters *shadow, unsigned index, uint64_t undefined,
                                   Origin origin) {
    shadow->words[index] = undefined;
    shadow_set_taint(shadow, index, undefined, origin);
}
