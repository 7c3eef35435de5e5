// The lines that lead from jumps to their targets, in a margin beside a listing's code.
#pragma once

#include "analysis/listing.h"

// A text for each row of `code`, all of one width, ending with NULL. Where there are too many
// jumps, the most frequent ones are drawn.
char **jump_lanes_draw(const GArray *code, bool is_unicode);
