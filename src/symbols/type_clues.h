// What the debug information and the code of one function say about the types of its values.
#pragma once

#include "symbols/data_types.h"
#include "symbols/dwarf_info.h"
#include "symbols/value_flow.h"

typedef enum {
    CLUE_POINTER,     // a variable or a call's result has the value, and points to the type
    CLUE_OBJECT,      // a variable of the type lies at the value, as on the stack
    CLUE_TRANSFERRED, // instruction `first` loads or stores the value, so its place there tells
} ClueKind;

typedef struct {
    ClueKind kind;
    Value value;
    DataType type;
    const char *name;    // of the variable, or NULL
    uint32_t first, end; // the instructions, by index, that work with the value under this type
} TypeClue;

// A GArray of TypeClues for each ValueRoot that has any. `starts_function` is false for a part that
// the compiler has moved away, whose frame is not known.
GHashTable *type_clues_find(const ValueFlow *flow, DebugInfo *info, Dwarf_Die *function,
                            bool starts_function);
