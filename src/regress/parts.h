// One run may give several benchmarks' results: those of the whole, and of each part, NAME/PART.
// Which parts there are is known only afterwards, and may differ between revisions. This module
// lists and pairs the outcomes, so that its callers need not tell a part from a whole.
#pragma once

#include "base/warnings.h"
#include "regress/revision.h"

// The part's outcome within the whole's, or NULL.
BenchmarkOutcome *outcome_find_part(const BenchmarkOutcome *whole, const Benchmark *part);

// Adds an outcome for the part, with no results yet. The whole owns it.
BenchmarkOutcome *outcome_add_part(BenchmarkOutcome *whole, const Benchmark *part);

// The BenchmarkOutcomes that there are to show, in the suite's order, with each whole before its
// parts. It leaves out those that the user has not chosen, and wholes that have no total.
GPtrArray *revision_list_outcomes(const Revision *revision);

// Both have results for each of the benchmark's metrics, and last as long as their revisions.
typedef struct {
    const Benchmark *benchmark;
    const BenchmarkOutcome *old, *new;
} OutcomePair;

// OutcomePair, for what is to be compared, in the same order.
//
// What only one revision has is paired with a failed outcome. That `is_missing`, unless there is
// reason to think that the program ended early. If a whole run has failed, its one pair stands for
// all of its parts: see benchmark_covers().
GArray *revisions_pair_outcomes(const Revision *old, const Revision *new);

// Adds a sentence for each part that may have been renamed, since a new one stands in its place.
void revisions_note_renames(const Revision *old, const Revision *new, Warnings *warnings);

// Adds one sentence that names the parts which only one of them has, if there are any.
void revisions_note_other_parts(const Revision *old, const Revision *new, Warnings *warnings);

// It is an error if the user has named a part that none of the Revisions has, unless its benchmark
// has failed in one of them.
bool revisions_check_chosen_parts(const Revision *const *revisions, size_t count, GError **error);

// Warns of each region whose change is not the ratio of its two figures, because it has another
// number of entries (figures_match_entries()).
void revisions_note_other_entries(const Revision *old, const Revision *new, Warnings *warnings);
