// A call into a library jumps through a slot of the global offset table. Most distributions link
// their programs so that the loader fills those slots at the start, and then makes them read-only.
// Such a branch has a *fixed target*, and is translated as a direct one. That translation then
// depends on the slot as well as on its own code, which this module keeps track of.
//
// Callers hold the recorder's lock.
#pragma once

#include "recorder/core/guest_code.h"
#include "trace/record.h"

// For the branch at `pc`, within `code`, that takes its target from this slot. Returns false if the
// slot could change unannounced.
bool fixed_targets_read(const GuestCode *code, GuestAddress pc, GuestAddress slot,
                        GuestAddress *target);

// Gives a range of code with branches whose slots may lie in `changed`, and forgets those. Returns
// false once there are no more.
bool fixed_targets_take_branches(AddressRange changed, AddressRange *branches);

// For a program that uses protection keys, with which a slot can become unreadable unannounced. No
// target is fixed from now on.
void fixed_targets_give_up(void);
