#include "profile/heap_events.h"

#include <string.h>

const HeapEventInfo heap_events[HEAP_EVENT_COUNT] = {
    [HEAP_ALLOCATIONS] = {"allocations", "",
                          "Calls of malloc, realloc, new and their relatives that gave a block"},
    [HEAP_ALLOCATED_BYTES] = {"allocated-bytes", "B", "The bytes that those calls asked for"},
    [HEAP_PEAK_BYTES] = {"peak-bytes", "B",
                         "Bytes in blocks when the heap of the largest process was at its peak"},
    [HEAP_SHORT_LIVED] =
        {"short-lived-blocks", "",
         "Blocks that their own thread freed or resized within 10,000 instructions"},
};

HeapEvent heap_event_named(const char *name) {
    HeapEvent event = 0;
    while (event < HEAP_EVENT_COUNT && strcmp(heap_events[event].name, name) != 0) event++;
    return event;
}

bool profile_is_of_heap(const Profile *profile) {
    return strcmp(profile->count_source, HEAP_COUNT_SOURCE) == 0;
}
