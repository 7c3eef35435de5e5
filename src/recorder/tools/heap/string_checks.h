// What each string routine must read and write for a call, as the C standard describes it.
#pragma once

#include "recorder/core/hooks.h"

struct StringCall;

typedef struct {
    const char *name;
    void (*check)(struct StringCall *call); // or NULL
    uint8_t element_bytes;
    uint8_t limit;  // the argument that says how many elements at most, counting from 1; or 0
    uint8_t traits; // known to `check`
} StringRoutine;

enum { STRING_ROUTINE_COUNT = 45 };

extern const StringRoutine string_routines[STRING_ROUTINE_COUNT];

// For the entry of a routine, with its row as the data.
HookHandler string_routine_check;
