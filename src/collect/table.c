#include "collect/table.h"

extern const Collector deterministic_collector, regions_collector, attribution_collector,
    patterns_collector, objects_collector, heap_collector, valgrind_collector;

const Collector *const all_collectors[] = {
    &deterministic_collector, // --deterministic
    &regions_collector,       // the regions of misscope.h; it narrows what the next ones count
    &attribution_collector,   // costs by instruction and call path; the next two extend it
    &patterns_collector,      // how instructions go through memory
    &objects_collector,       // misses by data object
    &heap_collector,          // leaks and misuse of the heap
    &valgrind_collector,      // Cachegrind's and Callgrind's dumps
    NULL,
};
