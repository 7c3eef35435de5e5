// Which code belongs to the C library's string routines. They read whole vectors, also past the
// ends of blocks, so their instructions are not checked. string_checks.h checks each call instead.
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/record.h"

// Adds the function that the address is in.
void string_routines_add(GuestAddress pc);
// If a routine holds `from`, then from now on one holds the function that `to` is in.
void string_routines_extend(GuestAddress from, GuestAddress to);
// The code is being unmapped. The caller holds the recorder's lock.
void string_routines_remove(AddressRange range);

bool string_routines_hold(GuestAddress pc);
