// The parts of one simulated run, each of which is a benchmark of its own: the regions that the
// program marks, and the benchmarks of a harness.
#pragma once

#include "collect/common/collector.h"
#include "profile/profile.h"

enum { MEASURE_MAX_PARTS = 10000 };

typedef struct {
    char *name;        // printable UTF-8, and no other part's
    char *failure;     // NULL, or the rest of a sentence that begins "the run". It has no counts
    bool is_left_open; // a region that its thread did not end
    uint64_t entries;  // or iterations. The rest is the sum over all of them
    SimCounts counts;
    bool is_of_harness;     // else it is a region
    uint64_t first_entries; // of a region: one for each thread that entered it
    SimCounts in_first_entries;
    uint64_t own_instructions; // of a region: those that are in no region within it
    Profile *profile;          // finished; NULL unless the plan asks for one
} MeasuredPart;

// Private to measure/. `new_profile` gives one that has its events, of which `events` says what
// they are; it is NULL if no profile is wanted.
typedef struct {
    Profile *(*new_profile)(const void *data);
    const void *data;
    const SimEvent *events;
} PartProfiles;

// MeasuredPart, in the order of their first use. Too many of them make the run incomplete.
GPtrArray *parts_of_run(const Collection *collection, PartProfiles profiles, Warnings *warnings);

// The event's count for one entry.
double part_value(const MeasuredPart *part, const CpuModel *model, SimEvent event);
// The same for one of the first entries alone; 0 if it has none.
double part_first_value(const MeasuredPart *part, const CpuModel *model, SimEvent event);
