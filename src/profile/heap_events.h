// The events of a profile of the heap, which are also metrics of benchmarks.
#pragma once

#include "profile/profile.h"

#define HEAP_COUNT_SOURCE "heap"

typedef enum {
    HEAP_ALLOCATIONS,
    HEAP_ALLOCATED_BYTES,
    HEAP_PEAK_BYTES,
    HEAP_SHORT_LIVED,
    HEAP_EVENT_COUNT, // also stands for none
} HeapEvent;

typedef struct {
    const char *name, *unit, *description;
} HeapEventInfo;

extern const HeapEventInfo heap_events[HEAP_EVENT_COUNT];

HeapEvent heap_event_named(const char *name);

bool profile_is_of_heap(const Profile *profile);
