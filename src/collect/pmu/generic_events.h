// The event names that are the same on every machine, such as "cycles" and "LLC-load-misses", and
// raw codes. The kernel turns a generic event into whatever code the processor has for it.
#pragma once

#include "collect/pmu/event.h"

typedef struct {
    const char *name;
    const char *alias; // or NULL
    HardwareEventKind kind;
    uint64_t config;
    const char *share_of; // for misses: the name of what missed; else NULL
    const char *description;
} GenericEvent;

// All of them, ending with a NULL name.
const GenericEvent *generic_events(void);

// By its name or alias, in any letter case; or NULL.
const GenericEvent *generic_event_find(const char *name);

// Fills in the event: on the given core PMU, or for NULL on all.
void generic_event_resolve(const GenericEvent *generic, const Pmu *pmu, HardwareEvent *event);

// Changes a generic event's encoding on an Arm PMU into the code of the same event, as the PMU's
// driver would. False if the PMU lists no such event.
bool generic_event_to_architected(HardwareEvent *event, EventEncoding *encoding);

// The resolver (event.h) for a raw code such as "r01c2".
bool raw_event_resolve(const char *name, HardwareEvent *event);
