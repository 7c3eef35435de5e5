// Walks the calling thread's stack by the program's unwind tables, or by frame pointers where there
// are none. The rule for each address is worked out once, so a frame costs a few loads. No lock is
// needed.
#pragma once

#include "recorder/arch.h"

enum { BACKTRACE_MAX_FRAMES = 500 };

typedef struct {
    unsigned count;
    uint64_t hash;
    // An address within each instruction, innermost first.
    GuestAddress frames[BACKTRACE_MAX_FRAMES];
} Backtrace;

void unwind_forget_rules(void);

// `address` is within the instruction that the thread is at.
void unwind(const Context *context, GuestAddress address, unsigned max_frames, Backtrace *trace);

// Tells a frame from those that had the same addresses before it, or will have them later.
typedef struct {
    GuestAddress entry_sp, returns_to; // as they were at its function's entry
} FrameIdentity;

// Finds the frame of the calling thread that holds the data. `address` is as for unwind().
bool unwind_find_frame(const Context *context, GuestAddress address, GuestAddress data,
                       FrameIdentity *found);

// For a walk of any depth, a frame at a time.
typedef struct {
    GuestAddress address; // within the instruction that the frame is at
    const uint64_t *sp, *bp;
} StackCursor;

StackCursor unwind_start(const Context *context, GuestAddress address);
// Moves to the caller, and describes the frame that it has left. Returns false if there is none.
bool unwind_leave_frame(StackCursor *cursor, FrameIdentity *left);
// Whether the frame is that of the code to which a signal's handler returns.
bool unwind_is_in_signal_return(const StackCursor *cursor);

// Whether the function keeps a frame pointer at this instruction, as its unwind tables say.
bool unwind_has_frame_pointer(GuestAddress address);
