// Checks a block's definition, which the program may have overwritten. The models read a block that
// has passed with no further check of bounds.
#pragma once

#include "model/block_table.h"

// The caller has made sure that the arrays are as long as the definition says.
bool block_is_valid(const ParsedBlock *parsed);
