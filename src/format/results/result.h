// What one benchmark gave for one metric at one commit: the unit of the history. These structures
// own none of their text, and NULL text means "".
#pragma once

#include "profile/counts.h"
#include "profile/judging_terms.h"

typedef struct {
    const char *hash;    // or any other name that an imported file gave it
    const char *subject; // the first line of its message
    int64_t date_s;      // since 1970, in UTC
    // How many commits it descends from, itself included: more than any ancestor's, whatever the
    // dates say. 0 if that is not known, and then its date decides its position.
    int64_t depth;
} Commit;

typedef enum { LOWER_IS_BETTER, HIGHER_IS_BETTER } Direction;

// Results form one series, and are compared with each other, if all of this is the same. The
// history also joins keys that only spell it differently.
typedef struct {
    const char *benchmark, *metric;
    const char *unit; // "s", "ms", "ns" and "B" are scaled for display; none for a count
    Direction better;
    Origin origin;
    const char *machine, *cpu_model;
    const char *model_revision; // see model/revision.h; none if no model affects the metric
} SeriesKey;

typedef enum { RESULT_OK, RESULT_BUILD_FAILED, RESULT_RUN_FAILED } ResultStatus;

typedef struct {
    Commit commit;
    SeriesKey series;
    // Stands for all else that decides the value (commands, options, versions), such as a digest.
    const char *configuration;
    // The compilers and libraries behind it, as history/toolchain.h writes them; none if unknown.
    const char *toolchain;
    ResultStatus status;
    const char *message; // why it failed
    double value;        // the median of the repeats. A failure has none
    double spread;       // their standard deviation; 0 if there is none or it is not known
    uint32_t repeats;
    const char *source; // a digest of the imported file, if that named no commit itself
    bool off_trend;     // kept for reuse but part of no trend, as for the commits of a side branch
    bool has_default_direction; // neither the imported file nor the names said which is better
    JudgingTerms terms;
} Result;

// Whether perf had to scale a count depends on what else used the counters at the time, and a
// simulated count of misses becomes an estimate once the program has threads. Neither ends a
// series: scaled results are compared with measured ones, and estimated with simulated.
static inline Origin comparable_origin(Origin origin) {
    return origin == ORIGIN_SCALED      ? ORIGIN_MEASURED
           : origin == ORIGIN_ESTIMATED ? ORIGIN_SIMULATED
                                        : origin;
}

// Of two comparable origins, the one that describes both results together.
static inline Origin less_exact_origin(Origin a, Origin b) {
    return comparable_origin(a) == b ? a : b;
}

// The words that the history's file and JSON use.
const char *direction_name(Direction direction);
const char *result_status_name(ResultStatus status);

// The opposite of origin_name(), in any letter case. ORIGIN_NONE for another word.
Origin origin_named(const char *name);
