// Tells loops that wait for another thread from loops that work, by reading their code.
//
// A loop *works* if it walks through memory, or carries from round to round anything but a count.
// It *waits* if it does not work, stores only to the stack, and has an exit that depends on memory
// and on no count. Many loops are neither, such as those that call a library.
//
// Where a loop waits without a bound, its exits are entered in core/spin_sites.h. So what
// follows one wait is never taken for a round of the next, even if it stores only to the stack.
//
// The caller holds the recorder's lock, and is between arch_enter_library() and
// arch_leave_library().
#pragma once

#include "recorder/arch/x86_64/instruction.h"

typedef enum {
    LOOP_IS_OTHER,            // or there is no loop
    LOOP_ONLY_REREADS,        // it waits, and has no pause
    LOOP_WORKS_BETWEEN_WAITS, // it works with no store to show for it, and pauses or calls
} LoopKind;

// The kind of the loop to whose head the direct branch leads back.
LoopKind wait_loops_kind(const Instruction *branch);
// Whether the innermost loop around the pause works.
bool wait_loops_pause_is_amid_work(const Instruction *pause);
