// The C library's string routines read whole vectors, also past the ends of blocks. So their
// instructions are not checked; instead each call is, by what the routine has to touch.
#pragma once

#include "recorder/tools/common/modules.h"

// These two need the recorder's lock.
void string_routines_hook(const Module *module);
void string_routines_remove(AddressRange range);

bool string_routines_hold(GuestAddress pc);
// If a routine holds `from`, then from now on one holds the function that `to` is in.
void string_routines_extend(GuestAddress from, GuestAddress to);
