// Checks each call of a string routine by what it must read and write, as the C standard describes
// that. string_routines.h says why their instructions cannot be checked.
#pragma once

#include "recorder/tools/common/modules.h"

typedef enum {
    ROUTINE_MOVES,
    ROUTINE_FILLS,
    ROUTINE_MEASURES, // or otherwise reads one whole string
    ROUTINE_SEARCHES,
    ROUTINE_SEARCHES_BACK,
    ROUTINE_COMPARES,
    ROUTINE_COPIES,
    ROUTINE_SPANS,
    ROUTINE_FINDS_STRING,
    ROUTINE_IS_PART, // of another, which is checked in its place
} RoutineAction;

enum {
    STOPS_AT_ZERO = 1 << 0,
    FOLDS_CASE = 1 << 2,
    APPENDS = 1 << 3,
    SPANS_SET = 1 << 4,           // goes on while in the set, rather than until in it
    RETURNS_END_OF_MOVE = 1 << 7, // so it shares no entry with memmove, which allows an overlap
};

typedef struct StringRoutine {
    const char *name;
    RoutineAction action;
    uint8_t element_bytes;
    uint8_t limit;  // the argument that says how many elements at most, counting from 1; or 0
    uint8_t traits; // from the list above
} StringRoutine;

// The letter as the routine compares it.
static inline uint32_t routine_folded(const StringRoutine *routine, uint32_t letter) {
    return (routine->traits & FOLDS_CASE) && letter - 'A' < 26 ? letter - 'A' + 'a' : letter;
}

// Hooks the module's string routines. The caller holds the recorder's lock.
void string_checks_hook(const Module *module);
