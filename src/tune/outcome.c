#include "tune/outcome.h"

#include <math.h>

const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_GOOD] = "good",
    [VERDICT_BUILD_FAILED] = "build-failed",
    [VERDICT_RUN_FAILED] = "run-failed",
    [VERDICT_HUNG] = "hung",
    [VERDICT_WRONG_OUTPUT] = "wrong-output",
    [VERDICT_INCOMPLETE] = "incomplete",
};

void outcome_reject(Outcome *outcome, Verdict verdict, char *reason) {
    g_free(outcome->reason);
    outcome->verdict = verdict;
    outcome->reason = reason;
    outcome->cost = INFINITY;
}

static void outcome_free(void *data) {
    Outcome *outcome = data;
    if (outcome->functions) g_hash_table_unref(outcome->functions);
    g_free(outcome->digest);
    g_free(outcome->reason);
    g_free(outcome->folder);
    g_free(outcome);
}

GHashTable *outcomes_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, outcome_free);
}

Outcome *outcomes_get(GHashTable *outcomes, const char *digest) {
    Outcome *outcome = g_hash_table_lookup(outcomes, digest);
    if (outcome) return outcome;
    outcome = g_new0(Outcome, 1);
    outcome->digest = g_strdup(digest);
    g_hash_table_insert(outcomes, outcome->digest, outcome);
    return outcome;
}
