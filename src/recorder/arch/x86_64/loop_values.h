// Follows values through one round of a loop, without running it: which registers and stack slots
// each depends on, as they were when the round began, and whether it was loaded from memory.
#pragma once

#include "recorder/arch/x86_64/instruction.h"

// A *place* holds a value. The general registers come first, by their numbers.
enum {
    PLACE_FLAGS = REGISTER_COUNT,
    PLACE_FIRST_VECTOR,
    VECTOR_PLACES = 8, // the vector registers share these
    PLACE_FIRST_SLOT = PLACE_FIRST_VECTOR + VECTOR_PLACES,
    PLACE_COUNT = 62,
};

// A bit for each place, and these two.
typedef uint64_t Sources;
#define SOURCE_MEMORY (UINT64_C(1) << PLACE_COUNT)           // other than a stack slot
#define SOURCE_ARITHMETIC (UINT64_C(1) << (PLACE_COUNT + 1)) // beyond what a count of rounds needs

typedef struct {
    Sources sources;
    int32_t offset;
    uint8_t base;    // the value is what this place began with, plus `offset`; or PLACE_COUNT
    bool is_kept;    // on some path nothing has written the place
    uint16_t writer; // the instruction that did, counting from 1
} LoopValue;

// The places at one point of the round.
typedef struct {
    LoopValue of[PLACE_COUNT];
} LoopValues;

// What holds for the round as a whole.
typedef struct {
    struct {
        uint8_t base;
        int32_t offset;
    } slots[PLACE_COUNT - PLACE_FIRST_SLOT];
    unsigned slot_count;
    uint16_t instruction_count;
    Sources addresses; // of all its accesses outside the stack
    bool stores;       // outside the stack, and not as a try at a lock
} LoopFacts;

void loop_values_start(LoopValues *values);
// Takes any instruction. Of a call or a return, that is only what it does to the stack pointer.
void loop_values_step(LoopValues *values, LoopFacts *facts, const Instruction *instruction);
// For a call that is not followed, in place of its step. It is taken to keep to the convention.
void loop_values_skip_call(LoopValues *values);
// Joins another path, which a branch with the sources `condition` had parted from this one.
void loop_values_join(LoopValues *values, const LoopValues *other, Sources condition);

Sources loop_values_read(const LoopValues *values, unsigned place);

// These take the values at the round's end, and so speak of any number of rounds.

// The sources, with all that they depend on through earlier rounds.
Sources loop_values_origins(const LoopValues *end, Sources sources);
// The places that a round changes, and those of them whose new values depend on their old ones.
Sources loop_values_changed(const LoopValues *end);
Sources loop_values_carried(const LoopValues *end);
