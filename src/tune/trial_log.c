#include "tune/trial_log.h"

TrialLog *trial_log_new(double threshold) {
    TrialLog *log = g_new(TrialLog, 1);
    *log = (TrialLog){g_ptr_array_new(), g_ptr_array_new(), g_hash_table_new(NULL, NULL),
                      .threshold = threshold};
    return log;
}

void trial_log_free(TrialLog *log) {
    g_ptr_array_unref(log->tried);
    g_ptr_array_unref(log->distinct);
    g_hash_table_unref(log->by_setting);
    g_free(log);
}

static void rank(TrialLog *log, Candidate *candidate) {
    if (candidate->verdict != CANDIDATE_GOOD) return;
    if (candidate->cost < log->best->cost) log->best = candidate;
    if (candidate->run_s < log->fastest->run_s) log->fastest = candidate;
}

void trial_log_add(TrialLog *log, const Setting *setting, Candidate *candidate) {
    g_assert(!trial_log_candidate(log, setting));
    if (!log->base) log->base = log->best = log->fastest = candidate;
    g_hash_table_insert(log->by_setting, (void *)setting, candidate);
    g_ptr_array_add(log->tried, (void *)setting);
    if (!candidate->simplest) g_ptr_array_add(log->distinct, candidate);
    if (!candidate->simplest || setting->count < candidate->simplest->count)
        candidate->simplest = setting;
    rank(log, candidate);
}

void trial_log_rank_afresh(TrialLog *log) {
    log->best = log->fastest = log->base;
    for (guint i = 0; i < log->distinct->len; i++) rank(log, log->distinct->pdata[i]);
}

Candidate *trial_log_candidate(const TrialLog *log, const Setting *setting) {
    return g_hash_table_lookup(log->by_setting, setting);
}

// The base's cost is 0 if the event never happens there.
double trial_log_change(const TrialLog *log, const Candidate *candidate) {
    return (candidate->cost - log->base->cost) / MAX(log->base->cost, 1);
}

bool trial_log_beats_base(const TrialLog *log, const Candidate *candidate) {
    return candidate->cost < log->base->cost * (1 - log->threshold);
}

static int compare_sizes(const void *first, const void *second) {
    const Candidate *a = *(Candidate *const *)first, *b = *(Candidate *const *)second;
    return (int)a->simplest->count - (int)b->simplest->count;
}

static bool is_explained(const Candidate *candidate, const GPtrArray *causes) {
    for (guint i = 0; i < causes->len; i++) {
        const Candidate *cause = causes->pdata[i];
        if (cause->verdict == candidate->verdict &&
            setting_includes(candidate->simplest, cause->simplest))
            return true;
    }
    return false;
}

GPtrArray *trial_log_rejections(const TrialLog *log) {
    g_autoptr(GPtrArray) all = g_ptr_array_copy(log->distinct, NULL, NULL);
    g_ptr_array_sort(all, compare_sizes);
    GPtrArray *causes = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        Candidate *candidate = all->pdata[i];
        if (candidate->verdict != CANDIDATE_GOOD && !is_explained(candidate, causes))
            g_ptr_array_add(causes, candidate);
    }
    return causes;
}
