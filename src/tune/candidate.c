#include "tune/candidate.h"

#include <math.h>

const char *const candidate_verdict_names[CANDIDATE_VERDICT_COUNT] = {
    [CANDIDATE_GOOD] = "good",
    [CANDIDATE_BUILD_FAILED] = "build-failed",
    [CANDIDATE_RUN_FAILED] = "run-failed",
    [CANDIDATE_HUNG] = "hung",
    [CANDIDATE_WRONG_OUTPUT] = "wrong-output",
    [CANDIDATE_INCOMPLETE] = "incomplete",
};

void candidate_reject(Candidate *candidate, CandidateVerdict verdict, char *reason) {
    g_free(candidate->reason);
    candidate->verdict = verdict;
    candidate->reason = reason;
    candidate->cost = INFINITY;
}

static void candidate_free(void *data) {
    Candidate *candidate = data;
    if (candidate->functions) g_hash_table_unref(candidate->functions);
    g_free(candidate->digest);
    g_free(candidate->reason);
    g_free(candidate->folder);
    g_free(candidate);
}

GHashTable *candidates_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, candidate_free);
}

Candidate *candidates_get(GHashTable *candidates, const char *digest) {
    Candidate *candidate = g_hash_table_lookup(candidates, digest);
    if (candidate) return candidate;
    candidate = g_new0(Candidate, 1);
    candidate->digest = g_strdup(digest);
    g_hash_table_insert(candidates, candidate->digest, candidate);
    return candidate;
}
