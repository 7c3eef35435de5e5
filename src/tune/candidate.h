// A candidate is one binary, with what is known of it. Settings that build the same binary share
// their Candidate. A setting that does not build has one too, to hold its verdict.
#pragma once

#include "tune/flag_space.h"

typedef enum {
    CANDIDATE_GOOD,
    CANDIDATE_BUILD_FAILED,
    CANDIDATE_RUN_FAILED,
    CANDIDATE_HUNG,
    CANDIDATE_WRONG_OUTPUT,
    CANDIDATE_INCOMPLETE,
    CANDIDATE_VERDICT_COUNT,
} CandidateVerdict;

// As the journal and JSON spell them.
extern const char *const candidate_verdict_names[CANDIDATE_VERDICT_COUNT];

typedef struct {
    char *digest;
    const Setting *simplest; // of those that build it; NULL while only the journal knows it
    CandidateVerdict verdict;
    char *reason; // of a rejection: a clause such as "the program exited with status 1"
    double cost;  // in the metric; INFINITY if it is rejected, NAN if it was not simulated
    double code_bytes;
    double run_s;          // the least of its trial's runs, which other jobs may have run beside
    GHashTable *functions; // see analysis/function_counts.h; or NULL
    char *folder;          // that holds the binary; NULL if it was not kept
} Candidate;

// It takes the reason.
void candidate_reject(Candidate *candidate, CandidateVerdict verdict, char *reason);

// A table that owns Candidates by their digests.
GHashTable *candidates_new(void);

// The one with this digest, which is added if it is new.
Candidate *candidates_get(GHashTable *candidates, const char *digest);
