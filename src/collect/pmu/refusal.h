// Turns the few error numbers of perf_event_open into a cause and a remedy. misscope never changes
// a setting of the kernel: it only says which one is in the way.
#pragma once

#include "collect/pmu/event_open.h"

#include <errno.h>

static inline bool errno_is_denial(int cause) {
    return cause == EACCES || cause == EPERM;
}

// The caller frees both.
typedef struct {
    char *reason, *remedy;
} EventRefusal;

// Why opening this encoding failed with the error `cause`, and what to do.
EventRefusal refusal_explain(const EventEncoding *encoding, EventScope scope, int cause);

// Sets the error for an event that is unavailable, with its remedy, and returns false.
bool hardware_event_refuse(const HardwareEvent *event, GError **error);

// "kernel.perf_event_paranoid is 2", and how to get it down to `needed`. The caller frees them.
char *paranoid_setting(void);
char *paranoid_remedy(int needed);
