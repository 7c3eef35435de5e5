// Turns on the recorder's check for uninitialised values. Its errors come through the heap checker.
#include "collect/common/collector.h"
#include "collect/heap/heap_check.h"

static const SimObserver *start(Collection *collection) {
    const HeapCheck *check = collection->heap;
    if (!check || !check->checks_definedness) return NULL;
    g_assert(check->settings.mode == HEAP_ALL_CHECKS);
    check->findings->checks_definedness = true;
    SimObserver *observer = g_new(SimObserver, 1);
    *observer = (SimObserver){
        .self = observer,
        .tool = {DEFINEDNESS_TOOL_NAME, &check->definedness, sizeof check->definedness},
    };
    return observer;
}

const Collector definedness_collector = {start, .free = g_free};
