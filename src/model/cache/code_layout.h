// Where one core's instructions lie under the neutral layout.
//
// An instruction gets its place when it is first fetched. If the instruction before it in memory
// has a place and can run on into it, it follows that one. Otherwise it starts a line of its own.
// Lines are numbered in the order of their first use:
//
//     in the binary    | ..f f f f f f ret . . . g g g g | g g g ret . . . h h ret |
//
//     here, if h runs  | h h ret          | f f f f f f ret  | g g g g g g g ret |
//     first            line 0             line 1             line 2
//
// So a place depends on what has run, and not on the linker, on names, or on code that never runs.
// An edit changes only the lines of the straight run of code that it is in. The later lines get
// other numbers, but the instruction cache does not choose by number: see first_level.h.
#pragma once

#include "model/block.h"

// The lines have addresses from here on, for the levels that hold data too. No data of a program
// is likely to be there, and if some is, it only shares those lines.
#define CODE_LAYOUT_START UINT64_C(0x7ff000000000)
enum { CODE_LAYOUT_MAX_LINES = 1 << 24 }; // after these, the numbers begin again

typedef struct CodeLayout CodeLayout;

CodeLayout *code_layout_new(uint32_t line_bytes);
void code_layout_free(CodeLayout *layout); // which may be NULL

// The number of each instruction's line, valid until the next call. Blocks must first be asked for
// in the order in which they first run.
const uint32_t *code_layout_lines(CodeLayout *layout, const Block *block);

static inline uint64_t code_layout_address(uint32_t line, uint64_t line_bytes) {
    return CODE_LAYOUT_START + line * line_bytes;
}
