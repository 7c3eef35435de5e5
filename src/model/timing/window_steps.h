// How long the pipeline's windows are.
#pragma once

#include "model/block_table.h"

// A window's length is in *steps*: an instruction is one, and so is each line that a string
// instruction moves. A window is several times what a core has in flight. Its first steps only fill
// the pipeline.
enum { WINDOW_STEPS = 2048, WARM_STEPS = WINDOW_STEPS / 4 };

// The steps of one run of a block.
uint32_t window_steps(const Block *block, const uint64_t *record, uint32_t line_bytes);
