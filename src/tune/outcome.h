// What is known of one binary. Settings that build the same binary share their Outcome.
#pragma once

#include "tune/flag_space.h"

typedef enum {
    VERDICT_GOOD,
    VERDICT_BUILD_FAILED,
    VERDICT_RUN_FAILED,
    VERDICT_HUNG,
    VERDICT_WRONG_OUTPUT,
    VERDICT_INCOMPLETE,
    VERDICT_COUNT,
} Verdict;

extern const char *const verdict_names[VERDICT_COUNT];

typedef struct {
    char *digest;
    const Setting *simplest; // of those that build it; NULL while only the journal knows it
    Verdict verdict;
    char *reason; // of a rejection: a clause such as "it exited with status 1"
    double cost;  // in the metric; INFINITY if it is rejected, NAN if it was not simulated
    double code_bytes;
    double run_s;          // the least of its trial's runs, beside whatever else ran
    GHashTable *functions; // see analysis/function_counts.h; or NULL
    char *folder;          // that holds the binary; NULL if it was not kept
} Outcome;

// It takes the reason.
void outcome_reject(Outcome *outcome, Verdict verdict, char *reason);

// Digest -> Outcome, and the one with this digest, which is added if it is new.
GHashTable *outcomes_new(void);
Outcome *outcomes_get(GHashTable *outcomes, const char *digest);
