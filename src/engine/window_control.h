// Opens and closes the window of a simulated run (trace/mode.h), as its delay and its commands say
// (base/window.h), and lets the models warm up before it opens:
//
// - Before the delay ends, they start a moment early.
// - After `enable`, they start at once. The window opens, and the command is answered, when they
//   have had enough, or when the program stands still, as one does that waits for this answer.
// - At the program's start and after `disable`, they go on for a while. So a window that opens soon
//   finds them just as a full simulation would have left them, and opens at once.
//
// It is for the thread that watches the program.
#pragma once

#include "base/window.h"
#include "trace/arena.h"

typedef struct WindowControl WindowControl;

// This comes before the program starts, and fails if the control channel cannot be opened.
WindowControl *window_control_new(const WindowOptions *options, ArenaHeader *arena, GError **error);
void window_control_free(WindowControl *control);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WindowControl, window_control_free)

// That on which a command may be waited for now, or -1.
int window_control_descriptor(const WindowControl *control);

// What the watcher has just seen of the program.
typedef struct {
    uint64_t elapsed_ns;
    uint64_t simulated_instructions, syscalls; // so far
    bool all_in_syscalls;
} ProgramActivity;

// Acts on all that is due. Returns true at a `snapshot` command, after which it takes no further
// one until window_control_end_snapshot() has answered that.
bool window_control_step(WindowControl *control, const ProgramActivity *activity);
void window_control_end_snapshot(WindowControl *control);

bool window_control_is_open(const WindowControl *control);
uint32_t window_control_openings(const WindowControl *control); // so far
