// Writes the machine code of a CompiledFront. It knows nothing of which blocks are hot.
//
// A *body* takes one record, but for the fetch of its first line. An *edge* checks that the next
// record is a given block's, makes that fetch unless the block before ended in the same line, and
// leads to the body. Calls of kernels, and exits, lie apart in the rare area.
#pragma once

#include "model/core_state.h"

#include <glib.h>

// What the code is given and leaves behind.
typedef struct {
    const uint64_t *record;
    const uint64_t *limit; // a check of the limit leaves if `record` has reached it
    uint32_t *block;       // in Batch.blocks
    uint64_t *return_slot;
    uint64_t id_count;
    const uint8_t *exit_stub; // where an unlinked Branch left, if one did
} FrontFrame;

// Where code goes on when the next record is not the one it expected.
typedef struct {
    uint32_t jump;  // the offset of its displacement
    uint32_t block; // the number of the block that has just been taken
    uint32_t edges; // that were tried before it
} Branch;

typedef struct {
    Core *core;
    FrontFrame *frame;
    const uint32_t *entries; // by block id: the offset of an edge from anywhere, or 0
    uint32_t *cells;
    GHashTable *cell_numbers; // by line or page
    uint8_t *memory, *hot, *rare;
    const uint8_t *leave, *leave_unlinked, *take_data, *take_code_line, *take_code_page;
    void (*enter)(const uint8_t *edge);
} FrontCode;

// The most that one block and one edge add to either area.
enum { FRONT_STEP_BYTES = 8192 };

// Starts afresh, at `hot`, which must be `memory`. Offset 0 leaves.
void front_code_begin(FrontCode *code);

void front_code_check_limit(FrontCode *code);
// From the block numbered `from->block`; or, if `from` is NULL, from anywhere.
void front_code_edge(FrontCode *code, const Branch *from, uint32_t header, const Block *to);
// `sample` is one of its records. Returns how many touches the body makes at most.
unsigned front_code_body(FrontCode *code, const Block *block, const uint64_t *sample);
void front_code_jump(FrontCode *code, uint32_t offset);
// Ends a body with no edge yet.
void front_code_open_end(FrontCode *code, const Block *block);
// Goes on through `entries`.
void front_code_dispatch(FrontCode *code);

Branch front_code_branch_at(const uint8_t *exit_stub);
// Makes the branch lead to whatever is written next.
void front_code_link(FrontCode *code, Branch branch);
