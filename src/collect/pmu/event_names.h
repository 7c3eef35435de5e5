// What an event's bare name means. Each of the resolvers returns whether it knew the name, and
// then has filled in the event's kind and its encodings, or why it is unavailable. One that knows
// the name but cannot use it returns false with an error.
#pragma once

#include "collect/pmu/event.h"

typedef struct {
    const char *name, *alias;
    EventKind kind;
    uint64_t config;
    const char *share_of, *description;
} GenericEvent;

// The names that are the same on every machine, ending with a NULL name.
const GenericEvent *generic_events(void);
const GenericEvent *generic_event_find(const char *name);

// On the given core PMU, or else on all.
void generic_event_resolve(const GenericEvent *generic, const Pmu *pmu, HardwareEvent *event);

// Changes a generic event's encoding on an Arm PMU into the code of the same event, as the PMU's
// driver would. False if the PMU lists no such event.
bool generic_event_to_architected(HardwareEvent *event, EventEncoding *encoding);

// A raw code such as "r01c2".
bool raw_code_read(const char *name, uint64_t *config);
bool raw_event_resolve(const char *name, HardwareEvent *event);

// The names "subsystem:event" that match a glob pattern. Where there can be none, `unavailable` and
// `remedy` get the reason.
GStrv tracepoints_matching(const char *pattern, const char **unavailable, const char **remedy);
bool tracepoint_resolve(const char *name, HardwareEvent *event);

// The vendor's names for this processor, from the lists that MISSCOPE_EVENT_LISTS names or else
// from libpfm4. With `only`, on that PMU alone.
bool vendor_event_resolve(const char *name, const Pmu *only, HardwareEvent *event, GError **error);
typedef void VendorEventVisitor(const char *name, const char *description, void *data);
void vendor_events_visit(VendorEventVisitor *visit, void *data);

// Why the vendor's names are not known here, with the remedy; or NULL. The caller frees it.
char *vendor_events_obstacle(void);
#define VENDOR_OBSTACLE_LEAD "\nIf it is a name of the processor's vendor: "

// The result lasts until the next is added.
EventEncoding *event_add_encoding(HardwareEvent *event, const Pmu *pmu, uint32_t type,
                                  uint64_t config);

// Applies modifiers such as "upp" to all of its encodings, on top of those that it has.
void event_apply_modifiers(HardwareEvent *event, const char *modifiers);
