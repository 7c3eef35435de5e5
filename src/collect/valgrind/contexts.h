// Callgrind's contexts, and the rows in which costs are counted by them. A context is a function
// with its nearest callers and its depth of recursion, and has a name such as leaf'2'parse'main.
// One table serves all threads of a run, and is safe to use from several.
//
// The counts are in a KeyCounts, by context_key(), and so are filed and merged as other costs are.
#pragma once

#include "collect/attribution/key_counts.h"
#include "collect/common/code_map.h"
#include "collect/valgrind/valgrind_mode.h"

typedef enum { ROW_OF_BLOCK, ROW_OF_CALL, ROW_OF_JUMP } ContextRowKind;

typedef struct {
    uint32_t kind; // ContextRowKind
    uint32_t context, block;
    uint32_t target; // the callee's context, or the block that is jumped to
} ContextRow;

// In place of an event: how often the block ran, or the call or the jump was made.
enum { CONTEXT_COUNT = UINT8_MAX };

static inline uint64_t context_key(uint32_t row, unsigned instruction, unsigned event) {
    return (uint64_t)row << 16 | instruction << 8 | event;
}

typedef struct ContextTable ContextTable;

ContextTable *contexts_new(const ValgrindMode *mode, CodeMap *code);
void contexts_free(ContextTable *table);

// The numbers of contexts and of rows are from 1. `caller` is 0 for none, and `level` counts
// from 1.
uint32_t contexts_enter(ContextTable *table, uint32_t caller, FunctionId function, unsigned level);
uint32_t contexts_row(ContextTable *table, ContextRow row);

// Adds sites and calls to a profile that has the mode's events, and CallgrindJumps to `jumps`.
void contexts_fill(ContextTable *table, const KeyCounts *counts, Profile *profile, GArray *jumps);
