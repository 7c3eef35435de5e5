#include "collect/table.h"

extern const Collector deterministic_collector;
extern const Collector layout_collector;
extern const Collector regions_collector;
extern const Collector attribution_collector;
extern const Collector region_parts_collector;
extern const Collector google_benchmark_collector;
extern const Collector patterns_collector;
extern const Collector limits_collector;
extern const Collector cachelines_collector;
extern const Collector objects_collector;
extern const Collector types_collector;
extern const Collector requests_collector;
extern const Collector intervals_collector;
extern const Collector allocations_collector;
extern const Collector heap_collector;
extern const Collector definedness_collector;
extern const Collector valgrind_collector;

const Collector *const all_collectors[] = {
    &deterministic_collector,    // --deterministic
    &layout_collector,           // the variables that the neutral layout aligns
    &regions_collector,          // the regions of misscope.h; it narrows what the next ones count
    &attribution_collector,      // costs by instruction and call path; the next six extend it
    &patterns_collector,         // how instructions go through memory
    &limits_collector,           // what limits their work
    &cachelines_collector,       // the lines that threads contend for; it must precede the next
    &objects_collector,          // misses by data object
    &types_collector,            // the fields behind the patterns and the lines that those found
    &requests_collector,         // samples of allocations and system calls
    &region_parts_collector,     // regions as benchmarks of their own
    &google_benchmark_collector, // each benchmark of that harness, per iteration
    &intervals_collector,        // stat -I; it follows all that narrow the counts
    &allocations_collector,      // profiles of the heap
    &heap_collector,             // leaks and misuse of the heap
    &definedness_collector,      // uses of uninitialised values
    &valgrind_collector,         // Cachegrind's and Callgrind's dumps
    NULL,
};
