// Opens a list of events for every thread and CPU that is watched, in groups that the kernel
// accepts. Both counting and sampling open theirs here.
//
// The kernel counts the events of a group at the same times. Its groups are not always the user's:
// one holds the events of one PMU, with any software events; only its leader may be stopped, pinned
// or exclusive; and Intel's top-down events must follow `slots`, whether or not the user named or
// grouped it.
#pragma once

#include "collect/pmu/target.h"

// One encoding of an event, with its attr as it would be opened alone.
typedef struct {
    const HardwareEvent *event;
    EventEncoding encoding;
    guint tag; // the caller's own
} OpenRequest;

// The tag of a `slots` event that was added only to lead its group.
#define OPENED_AS_LEADER G_MAXUINT

typedef struct {
    guint tag;
    const Pmu *pmu;
    EventScope scope;
    int descriptor; // closed on exec
    bool leads;     // it is alone or first in its group; the others start and stop with it
} OpenedEvent;

// OpenedEvents, whose descriptors are closed with the array. `each_cpu` is for watched_scopes(). A
// thread that has ended meanwhile is passed over.
GArray *event_groups_open(const GArray *requests, const Watched *watched, bool each_cpu,
                          GError **error);
