// A commit, and what a suite's benchmarks gave at it.
#pragma once

#include "format/results/result.h"
#include "regress/suite.h"

typedef enum { OUTCOME_ABSENT, OUTCOME_STORED, OUTCOME_FRESH } OutcomeState;

// What one benchmark gave. All of its results have the same status.
typedef struct {
    const Benchmark *benchmark;
    OutcomeState state;
    Result *results;    // one for each metric
    bool is_incomplete; // it ran, but was not counted whole. Its results are failures, never stored
    char *log;          // the last lines of a command that has just failed; or NULL

    // NULL and zeros unless it was simulated by function.
    GHashTable *functions;            // see function_counts.h
    uint8_t columns[SIM_EVENT_COUNT]; // where their counts have each event
    uint8_t first_heap_column; // those of the benchmark's metrics of the heap follow each other
    double totals[SIM_EVENT_COUNT];
    GVariant *lines; // if by line too: see line_counts.h and benchmark_line_column()

    // Of a whole. parts.h lists and pairs outcomes with their parts.
    GPtrArray *parts;               // BenchmarkOutcome; NULL if there is none
    GHashTable *parts_by_benchmark; // the same
    bool has_no_total;              // it succeeded, but only its parts have values
    uint32_t failed_processes;      // if it is fresh: children that were killed or failed

    // Of a part, whose results, functions and totals are those of one entry.
    bool is_left_open; // false unless it is fresh

    bool is_missing; // it only stands in for what the other revision of a pair has
} BenchmarkOutcome;

// Leaves it absent.
void outcome_clear(BenchmarkOutcome *outcome);
void outcome_free(BenchmarkOutcome *outcome);

static inline guint outcome_part_count(const BenchmarkOutcome *whole) {
    return whole->parts ? whole->parts->len : 0;
}

static inline BenchmarkOutcome *outcome_part(const BenchmarkOutcome *whole, guint index) {
    return whole->parts->pdata[index];
}

typedef struct {
    Commit commit;              // its depth is 0 until it has been built
    BenchmarkOutcome *outcomes; // one for each benchmark
    guint outcome_count;
    GStringChunk *texts;
    GPtrArray *stand_ins; // owns the outcomes that pairing has made up
} Revision;

Revision *revision_new(const Commit *commit, const Suite *suite);
void revision_free(Revision *revision);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Revision, revision_free)

// These ask git in the folder `checkout`. The list is of Revision, along first parents, oldest
// first. A range with no commit is an error, and NULL stands for HEAD alone.
Revision *revision_named(const char *checkout, const char *name, const Suite *suite,
                         GError **error);
GPtrArray *revisions_in_range(const char *checkout, const char *range, const Suite *suite,
                              GError **error);

// A line of commits from a child of `oldest` up to `newest` (both full hashes), along first parents
// wherever those descend from `oldest`. It is empty if `newest` does not.
GPtrArray *revisions_descending(const char *checkout, const char *oldest, const char *newest,
                                const Suite *suite, GError **error);

// Whether any of its outcomes is fresh.
bool revision_was_built(const Revision *revision);

// A result of the first chosen benchmark or part that did not succeed, or NULL. All must have an
// outcome.
const Result *revision_first_failure(const Revision *revision);

static inline bool outcome_succeeded(const BenchmarkOutcome *outcome) {
    return outcome->state != OUTCOME_ABSENT && outcome->results[0].status == RESULT_OK;
}
