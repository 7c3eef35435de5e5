// The fields of the kernel's records, laid out as linux/perf_event.h describes.
#pragma once

#include "format/perf/events.h"
#include "samples/tasks.h"

// Where and when a record was made. A field that the event did not ask for is 0 or empty, here and
// in a PerfSample, except that an id is then SAMPLE_NO_ID.
typedef struct {
    uint32_t pid, tid, cpu;
    uint64_t time;
} PerfStamp;

typedef struct {
    PerfStamp stamp;
    uint64_t ip, data_address, period, weight;
    ByteCursor counts;    // the values of the event's group; see perf_sample_next_count()
    ByteCursor chain;     // addresses and PERF_CONTEXT_ markers, innermost first
    ByteCursor branches;  // newest first; see perf_sample_next_branch()
    ByteCursor registers; // of 64-bit user code
    ByteCursor stack;
} PerfSample;

// False if the body is too short for its fields.
bool perf_sample_parse(const struct perf_event_attr *attr, ByteCursor body, PerfSample *sample);

// Takes one running total from `counts`, with its event's id if that was asked for.
bool perf_sample_next_count(const struct perf_event_attr *attr, ByteCursor *counts, uint64_t *value,
                            uint64_t *id);

typedef struct {
    uint64_t from, to;
    bool was_missed;
} PerfBranch;

// Takes one struct perf_branch_entry, whose lowest flag says that it was mispredicted.
static inline PerfBranch perf_sample_next_branch(ByteCursor *branches) {
    uint64_t from = cursor_u64(branches), to = cursor_u64(branches);
    return (PerfBranch){from, to, cursor_u64(branches) & 1};
}

// A sample's time, without reading the rest.
uint64_t perf_sample_time(const struct perf_event_attr *attr, ByteCursor body);

// The stamp at the end of a record that is no sample.
PerfStamp perf_record_stamp(const struct perf_event_attr *attr, ByteCursor body);
