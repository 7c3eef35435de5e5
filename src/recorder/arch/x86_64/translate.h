// Translates one block. Its code is:
//     a check of its source, if that can change unannounced
//     a call of its hook, if it has one
//     the record's header and a step of the cursor, or only a step of the count
//     each instruction, after the stores of its addresses
//     its branch
// The caller holds the recorder's lock.
#pragma once

#include "recorder/arch/x86_64/fragment.h"
#include "trace/definition.h"

// A snapshot of the program's code, which holds at least one whole instruction that can be run.
typedef struct {
    GuestAddress pc;
    GuestAddress mapping_end; // no instruction of the block starts beyond it
    uint32_t mapping;
    bool can_change; // by a plain store, through this mapping or another
    size_t size_bytes;
    uint8_t bytes[BLOCK_MAX_BYTES];
} Source;

// Returns false, with the fault, if the program cannot run the instruction at `pc`. Ends the run if
// only the recorder cannot.
bool source_fetch(Source *source, GuestAddress pc, FetchFault *fault);

// Translates what source_fetch has just fetched.
Fragment translate_block(CodeSpace *space, const Source *source);
