// A collector is the host's side of one thing that a simulated run can find out, such as regions or
// leaks: a folder in collect/ that defines one Collector, and has a row in collect/table.c.
//
// Before each run, every collector looks at what the run is for. If it has a part in that, it gives
// an observer for the run's list (engine/observer.h), which may turn on a tool in the recorder.
// docs/internals/adding-a-tool.md shows how to add one.
#pragma once

#include "engine/simulation.h"
#include "recorder/tools/deterministic/protocol.h"

// How closely patterns of memory access are looked at. They are `explain`'s evidence.
typedef enum { PATTERNS_NONE, PATTERNS_SPARSE, PATTERNS_DENSE } PatternDetail;

// Is given the counts so far every `length_ms` by the clock, and last the run's totals. No count
// ever falls.
typedef struct {
    uint32_t length_ms; // 0 for never
    void (*take)(const SimProgress *so_far, void *data);
    void *data;
} IntervalWatcher;

// What a run is for, and where its collectors leave what they find. All that it points to must
// outlive them.
typedef struct {
    SimOptions simulation; // without its observers
    bool deterministic;
    ClockRate clock_rate;
    uint32_t cpu_count; // as in DeterministicSettings

    bool lists_regions;
    bool wants_parts; // see measure/parts.h. They are within `functions`, and need no `regions`
    // Count only within any of these regions, and within any of these functions; NULL for all.
    char *const *regions, *const *functions;

    bool for_profile, with_paths, with_objects;
    bool with_timeline; // the profile keeps its costs by interval
    PatternDetail patterns;
    IntervalWatcher intervals;

    const struct HeapCheck *heap;              // or NULL
    const struct ValgrindMode *valgrind;       // or NULL
    const struct AllocationsPlan *allocations; // or NULL

    // Collectors set these in `start`, for those after them and for whoever asked for the run.
    struct Attribution *attribution;
    const struct SharedDataWatcher *shared_data_watcher; // see collect/objects/timeline.h; or NULL
    struct Inventory *inventory;                         // of the data objects, with `with_objects`
    const GPtrArray *found_regions;                      // ProgramRegion; complete after `finish`

    // Collectors set these in `finish`.
    struct {
        // With `deterministic`.
        bool measures_time;        // it read a clock twice, or set a timer
        uint64_t all_instructions; // also those outside `regions` and `functions`
        // With `wants_parts`.
        const GPtrArray *benchmarks; // ProgramRegion, of a harness
        bool has_too_many_parts;
        uint32_t failed_processes; // children that were killed, or exited with a status but 0
    } found;
} Collection;

// The last two may be NULL. They get the observer's `self`.
typedef struct {
    // Returns NULL if it has no part in this run. The observer must last until `free`.
    const SimObserver *(*start)(Collection *collection);
    // After a run that has not failed. It may add warnings to the result, or change its counts.
    bool (*finish)(void *self, SimResult *result, GError **error);
    void (*free)(void *self);
} Collector;
