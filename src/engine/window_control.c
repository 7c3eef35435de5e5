#include "engine/window_control.h"

enum {
    // Where the last level's misses matter at all, this many instructions refill it.
    WARM_UP_INSTRUCTIONS = 50 * 1000 * 1000,
    NS_PER_MS = 1000 * 1000,
    // A busy program takes about this long for them. The window waits no longer for a slow one.
    WARM_UP_NS = 250 * NS_PER_MS,
    // A program stands still if all its threads have stayed in the same system calls for this long.
    STILL_NS = 5 * NS_PER_MS,
};

struct WindowControl {
    Window *window;
    ArenaHeader *arena;
    WindowState state; // the arena has a copy, which the program could overwrite
    uint32_t openings;
    bool takes_snapshot;

    // While it is warming.
    bool is_warm;
    ProgramActivity warming_since, last_moved;
};

static void set_state(WindowControl *control, WindowState state) {
    control->openings += state == WINDOW_OPEN;
    control->arena->window_state = control->state = state;
}

static void start_warming(WindowControl *control, const ProgramActivity *now, bool is_warm) {
    control->is_warm = is_warm;
    control->warming_since = control->last_moved = *now;
    set_state(control, WINDOW_WARMING);
}

WindowControl *window_control_new(const WindowOptions *options, ArenaHeader *arena,
                                  GError **error) {
    Window *window = window_new(options, error);
    if (!window) return NULL;
    WindowControl *control = g_new0(WindowControl, 1);
    control->window = window;
    control->arena = arena;
    if (window_is_open(window))
        set_state(control, WINDOW_OPEN);
    else
        start_warming(control, &(ProgramActivity){0}, true);
    return control;
}

void window_control_free(WindowControl *control) {
    window_free(control->window);
    g_free(control);
}

static bool waits_to_open(const WindowControl *control) {
    return window_is_open(control->window) && control->state != WINDOW_OPEN;
}

int window_control_descriptor(const WindowControl *control) {
    return waits_to_open(control) || control->takes_snapshot ? -1
                                                             : window_descriptor(control->window);
}

static bool has_had_enough(const WindowControl *control, const ProgramActivity *now) {
    return now->simulated_instructions - control->warming_since.simulated_instructions >=
           WARM_UP_INSTRUCTIONS;
}

static bool stands_still(WindowControl *control, const ProgramActivity *now) {
    if (!now->all_in_syscalls || now->syscalls != control->last_moved.syscalls)
        control->last_moved = *now;
    return now->elapsed_ns - control->last_moved.elapsed_ns >= STILL_NS;
}

// Returns whether the window is open now.
static bool try_to_open(WindowControl *control, const ProgramActivity *now) {
    const bool has_models = control->arena->settings.record_blocks;
    if (control->state == WINDOW_CLOSED) start_warming(control, now, !has_models);
    if (!control->is_warm && !has_had_enough(control, now) && !stands_still(control, now) &&
        now->elapsed_ns - control->warming_since.elapsed_ns < WARM_UP_NS)
        return false;
    set_state(control, WINDOW_OPEN);
    return true;
}

static void follow_while_closed(WindowControl *control, const ProgramActivity *now) {
    if (window_opens_within(control->window, now->elapsed_ns, WARM_UP_NS))
        start_warming(control, now, true);
    else if (control->state == WINDOW_WARMING && has_had_enough(control, now))
        set_state(control, WINDOW_CLOSED);
}

bool window_control_step(WindowControl *control, const ProgramActivity *activity) {
    Window *window = control->window;
    if (control->takes_snapshot) return false;
    do {
        if (waits_to_open(control) && !try_to_open(control, activity)) return false;
        if (!window_is_open(window) && control->state == WINDOW_OPEN)
            start_warming(control, activity, true);
        control->takes_snapshot = window_wants_snapshot(window);
        if (control->takes_snapshot) return true;
        window_acknowledge(window);
    } while (window_step(window, activity->elapsed_ns));
    if (!window_is_open(window)) follow_while_closed(control, activity);
    return false;
}

void window_control_end_snapshot(WindowControl *control) {
    control->takes_snapshot = false;
    window_acknowledge(control->window);
}

bool window_control_is_open(const WindowControl *control) {
    return control->state == WINDOW_OPEN;
}

uint32_t window_control_openings(const WindowControl *control) {
    return control->openings;
}
