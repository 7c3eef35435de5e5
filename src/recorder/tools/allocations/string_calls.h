// Counts what the C library's string routines read, write and copy, call by call.
//
// Their own instructions read whole vectors, so how much depends on where a block happens to lie.
// DHAT replaces them by loops over bytes. Here they run as they are, without being counted, and
// each call counts as such a loop would.
#pragma once

#include "recorder/tools/common/modules.h"

// The caller holds the recorder's lock.
void string_calls_hook(const Module *module);
