// Decides how each instruction's accesses are checked. Most get a quick check: a few instructions
// that fault unless the shadow allows the access. An instruction whose quick check has faulted is
// translated again with a call of the exact check, which reports what is really an error. The
// caller holds the recorder's lock.
#pragma once

#include "recorder/tools/heap/shadow.h"

// A quick check reads up to a page below this address if all is well, and else from the page above
// it.
enum { QUICK_CHECK_LIMIT = SHADOW_BASE - MAX_PAGE_BYTES };

typedef enum {
    CHECK_NOTHING,
    CHECK_BUT_VECTOR_LOADS, // the C library may have a routine that string_checks.c does not know
    CHECK_ALL,
} CheckScope;

void accesses_init(void);

CheckScope accesses_scope(GuestAddress pc);

// Ordinary programs need none of these. Each stays on, and has all code translated again.
typedef enum {
    ALSO_GLOBALS = 1 << 0,    // accesses at constant addresses are checked
    ALSO_STACK = 1 << 1,      // and those from the stack pointer
    NO_QUICK_CHECKS = 1 << 2, // every check is exact, because no signal can be survived
} Widening;

// accesses_widen() only notes the wish, so its caller may hold the heap's lock. Applying it waits
// for threads to leave the code cache, so that caller must not.
void accesses_widen(Widening widening);
void accesses_apply_widening(void);
bool accesses_have(Widening widening);

// From now on the instruction gets the exact check. The caller's thread is out of the code cache.
void accesses_check_exactly(GuestAddress pc);
bool accesses_are_checked_exactly(GuestAddress pc);
