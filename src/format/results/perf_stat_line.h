// One count in the output of perf stat, in each of its three layouts.
#pragma once

#include "format/results/reading.h"

typedef struct {
    char *event, *unit;
    char *part;    // the interval, CPU or thread that it is for; "" if it is the whole
    double value;  // NAN if it was not counted
    double time_s; // when its interval ended; or 0
    Origin origin;
    char *model_revision; // of a count that `misscope stat` simulated; or NULL
    bool is_incomplete;   // `misscope stat` left part of the program uncounted
    bool is_in_ns;        // a clock whose unit is "ms", but whose value is still in nanoseconds
} PerfCount;

void perf_count_clear(PerfCount *count);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PerfCount, perf_count_clear)

typedef enum {
    PERF_LINE_COUNT,
    PERF_LINE_OTHER,      // a remark of perf's, or the program's output
    PERF_LINE_UNREADABLE, // it seems to hold a count
} PerfLine;

// `count` begins zeroed, and must be cleared whatever the line is.
PerfLine perf_count_from_table(const char *line, bool has_time, PerfCount *count);
PerfLine perf_count_from_separated(const char *line, bool has_decimal_commas,
                                   PerfCount *count);              // -x
PerfLine perf_count_from_json(const char *line, PerfCount *count); // -j
