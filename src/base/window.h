// The part of a run that is counted: perf's -D, --control and --timeout. This module only keeps the
// times and reads the commands. Its user starts and stops the counting, and ends the program.
//
//     g_autoptr(Window) window = window_new(&options, error);   // before the program starts
//     for (;;) {
//         ... wait for window_descriptor(window), at most window_wait_ms(window, elapsed_ns) ...
//         while (window_step(window, elapsed_ns)) {
//             ... count or not, as window_is_open(window) says ...
//             window_acknowledge(window);
//         }
//     }
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { WINDOW_WAITS_FOR_COMMAND = -1 };

// All zero is the whole run.
typedef struct {
    int delay_ms;        // or WINDOW_WAITS_FOR_COMMAND
    const char *control; // "fifo:COMMANDS[,ANSWERS]" or "fd:COMMANDS[,ANSWERS]"; or NULL
    int timeout_ms;      // from the program's start; 0 for none
} WindowOptions;

typedef struct Window Window;

// Fails if the control channel cannot be opened.
Window *window_new(const WindowOptions *options, GError **error);
void window_free(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_free)

// That on which commands come, or -1.
int window_descriptor(const Window *window);

// Until the delay or the timeout is next due; -1 if neither will be.
int window_wait_ms(const Window *window, uint64_t elapsed_ns);

// Whether the delay has yet to end, and will within this time.
bool window_opens_within(const Window *window, uint64_t elapsed_ns, uint64_t lead_ns);

// Takes the end of the delay or one command, if there is any. It never blocks.
bool window_step(Window *window, uint64_t elapsed_ns);

// Whether that command was `snapshot`, which asks for a profile of the window so far.
bool window_wants_snapshot(const Window *window);

// Answers the command that was last taken, once it has taken effect.
void window_acknowledge(Window *window);

bool window_is_open(const Window *window);
bool window_has_opened(const Window *window);
uint64_t window_open_ns(const Window *window, uint64_t elapsed_ns); // in all, so far

// True once, when the timeout has passed.
bool window_take_timeout(Window *window, uint64_t elapsed_ns);
