// The events of a recording, and which of them a record belongs to. A record has only the fields
// that its event's perf_event_attr asks for, so it cannot be read without knowing that.
#pragma once

#include "base/cursor.h"

#include <glib.h>
#include <linux/perf_event.h>

enum { PERF_BUILD_ID_BYTES = 20 }; // the most that a record has room for

// How many fields a mask of PERF_SAMPLE_ or PERF_FORMAT_ bits, or of registers, stands for. Each
// takes 8 bytes.
static inline size_t perf_field_count(uint64_t mask) {
    return (size_t)__builtin_popcountll(mask);
}

// Whether a record with this `misc` in its header is about the recorded machine itself, and not
// about a hypervisor or a guest.
static inline bool perf_misc_is_of_host(uint16_t misc) {
    return (misc & PERF_RECORD_MISC_CPUMODE_MASK) <= PERF_RECORD_MISC_USER;
}

// Whether the event happens only in the kernel, as a context switch does.
bool perf_attr_needs_kernel(const struct perf_event_attr *attr);

typedef struct {
    struct perf_event_attr attr;
    char *name;     // NULL until one is given
    uint32_t index; // in PerfEvents.list
} PerfEvent;

typedef struct {
    GPtrArray *list;   // PerfEvent
    GHashTable *by_id; // an event has one id for each descriptor that was opened for it
} PerfEvents;

void perf_events_init(PerfEvents *events);
void perf_events_clear(PerfEvents *events);

// `attr` may be of any version: fields that are newer than ours are left out.
PerfEvent *perf_events_add(PerfEvents *events, ByteCursor attr);
void perf_events_add_id(PerfEvents *events, PerfEvent *event, uint64_t id);

// The same for each 64-bit id in `ids`.
void perf_events_add_ids(PerfEvents *events, PerfEvent *event, ByteCursor ids);

static inline PerfEvent *perf_events_with_id(const PerfEvents *events, uint64_t id) {
    return g_hash_table_lookup(events->by_id, GSIZE_TO_POINTER(id));
}

// The event of a kernel record with this body, or NULL. There must be at least one event.
const PerfEvent *perf_events_of_record(const PerfEvents *events, uint32_t type, ByteCursor body);

// The given name, or else one made from its numbers, such as "cycles:u". The caller frees it.
char *perf_event_name(const PerfEvent *event);
