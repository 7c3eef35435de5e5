// What the translator and core/spin.h tell each other about the program's code: the addresses that
// have a part in busy-waiting, and the length of each block.
//
// The functions that change something need the recorder's lock, and the others none.
#pragma once

#include "recorder/core/guest_memory.h"

typedef enum {
    SITE_CHECKED_STORE = 1 << 0, // it is progress only if it changes memory outside the stack
    // These describe the loop that goes on here after its waiting point.
    SITE_IS_BOUNDED = 1 << 1,   // it ends by itself after some number of rounds
    SITE_ONLY_REREADS = 1 << 2, // it is bounded, and neither pauses nor yields
    SITE_YIELD_RETURN = 1 << 3, // it yields, and has been examined
    SITE_WORKS = 1 << 4,        // it yields, and does more than wait
} SiteFlags;

// A loop whose exits are known has a number, which is not 0. Few loops share one.
typedef struct {
    _Alignas(4) uint8_t flags; // SiteFlags
    uint8_t loop;              // that goes on here after its waiting point
    uint8_t ended_loop;        // that goes here when its wait is over
    uint8_t unused;
} SpinSite;

// Adds the flags, and those of the numbers that the site lacks. Once the table is full, further
// addresses are ignored.
void spin_sites_add(GuestAddress pc, SpinSite added);
SpinSite spin_sites_find(GuestAddress pc);
uint8_t spin_sites_new_loop(void);
// The code in the range has changed, or is gone.
void spin_sites_forget(GuestAddress start, GuestAddress end);

// The addresses whose translations lack a check or the end of a loop. The second gives 0 at the
// end.
bool spin_sites_any_outdated(void);
GuestAddress spin_sites_take_outdated(void);

// By the id in a block's records.
void spin_sites_note_block(uint32_t id, uint8_t instruction_count);
unsigned spin_sites_block_instructions(uint64_t id);
