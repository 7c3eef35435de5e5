#include "regress/parts.h"

#include "analysis/judgement.h"
#include "base/error.h"
#include "base/suggest.h"
#include "base/text.h"

#include <math.h>

BenchmarkOutcome *outcome_find_part(const BenchmarkOutcome *whole, const Benchmark *part) {
    return whole->parts ? g_hash_table_lookup(whole->parts_by_benchmark, part) : NULL;
}

BenchmarkOutcome *outcome_add_part(BenchmarkOutcome *whole, const Benchmark *part) {
    g_assert(part->whole == whole->benchmark && !outcome_find_part(whole, part));
    if (!whole->parts) {
        whole->parts = g_ptr_array_new_with_free_func((GDestroyNotify)outcome_free);
        whole->parts_by_benchmark = g_hash_table_new(NULL, NULL);
    }
    BenchmarkOutcome *outcome = g_new0(BenchmarkOutcome, 1);
    outcome->benchmark = part;
    g_ptr_array_add(whole->parts, outcome);
    g_hash_table_insert(whole->parts_by_benchmark, (void *)part, outcome);
    return outcome;
}

static bool has_chosen_total(const BenchmarkOutcome *whole) {
    return !whole->has_no_total && benchmark_is_chosen(whole->benchmark);
}

GPtrArray *revision_list_outcomes(const Revision *revision) {
    GPtrArray *list = g_ptr_array_new();
    for (guint b = 0; b < revision->outcome_count; b++) {
        BenchmarkOutcome *whole = &revision->outcomes[b];
        if (whole->state == OUTCOME_ABSENT) continue;
        if (!outcome_succeeded(whole) || has_chosen_total(whole)) g_ptr_array_add(list, whole);
        for (guint i = 0; i < outcome_part_count(whole); i++)
            if (benchmark_is_chosen(outcome_part(whole, i)->benchmark))
                g_ptr_array_add(list, outcome_part(whole, i));
    }
    return list;
}

// One benchmark of the suite at two revisions.
typedef struct {
    const Revision *old_revision, *new_revision;
    const BenchmarkOutcome *old, *new;
    GArray *pairs;
} WholePairing;

// An outcome of `revision` that stands in for the one that it lacks, and is labelled like `model`.
static BenchmarkOutcome *stand_in(const Revision *revision, const BenchmarkOutcome *model,
                                  const char *message) {
    guint count = model->benchmark->metrics->len;
    BenchmarkOutcome *outcome = g_new(BenchmarkOutcome, 1);
    *outcome = (BenchmarkOutcome){
        .benchmark = model->benchmark, .state = OUTCOME_FRESH, .results = g_new(Result, count)};
    for (guint i = 0; i < count; i++)
        outcome->results[i] = (Result){.commit = revision->commit,
                                       .series = model->results[i].series,
                                       .status = RESULT_RUN_FAILED,
                                       .message = message,
                                       .value = NAN};
    g_ptr_array_add(revision->stand_ins, outcome);
    return outcome;
}

static BenchmarkOutcome *missing(const Revision *revision, const BenchmarkOutcome *model) {
    BenchmarkOutcome *outcome = stand_in(
        revision, model,
        model->benchmark->whole ? "the run has no such part" : "the run's total cannot be judged");
    outcome->is_missing = true;
    return outcome;
}

static void add_pair(const WholePairing *pairing, const BenchmarkOutcome *old,
                     const BenchmarkOutcome *new) {
    OutcomePair pair = {new->benchmark, old, new};
    g_array_append_val(pairing->pairs, pair);
}

// A shell can hide a crash, as in `./tests | tee log`. The history does not keep the evidence.
static bool knows_endings(const WholePairing *pairing) {
    return pairing->old->state == OUTCOME_FRESH && pairing->new->state == OUTCOME_FRESH;
}

static void add_vanished(const WholePairing *pairing, const BenchmarkOutcome *old) {
    const char *cause = NULL;
    if (knows_endings(pairing) && pairing->new->failed_processes > pairing->old->failed_processes)
        cause = "the run did not reach this part, and one of its processes failed or crashed";
    else if (pairing->old->has_no_total && !outcome_part_count(pairing->new))
        cause = "the run has none of its parts any more";
    add_pair(pairing, old,
             cause ? stand_in(pairing->new_revision, old, cause)
                   : missing(pairing->new_revision, old));
}

static void add_present(const WholePairing *pairing, const BenchmarkOutcome *new) {
    const BenchmarkOutcome *old = outcome_find_part(pairing->old, new->benchmark);
    if (old && knows_endings(pairing) && new->is_left_open && !old->is_left_open)
        new = stand_in(pairing->new_revision, new,
                       "the run began this region and did not end it, as after a crash");
    add_pair(pairing, old ? old : missing(pairing->old_revision, new), new);
}

// Adds the old parts from `*next` on that have vanished, up to the first that has not.
static void add_vanished_run(const WholePairing *pairing, guint *next) {
    for (; *next < outcome_part_count(pairing->old); ++*next) {
        const BenchmarkOutcome *old = outcome_part(pairing->old, *next);
        if (outcome_find_part(pairing->new, old->benchmark)) return;
        if (benchmark_is_chosen(old->benchmark)) add_vanished(pairing, old);
    }
}

// As in a diff, a part that has vanished stands where it was, before any that took its place.
static void pair_parts(const WholePairing *pairing) {
    guint next_old = 0;
    add_vanished_run(pairing, &next_old);
    for (guint i = 0; i < outcome_part_count(pairing->new); i++) {
        const BenchmarkOutcome *new = outcome_part(pairing->new, i);
        if (benchmark_is_chosen(new->benchmark)) add_present(pairing, new);
        if (!outcome_find_part(pairing->old, new->benchmark)) continue;
        next_old++;
        add_vanished_run(pairing, &next_old);
    }
}

static void pair_whole(const WholePairing *pairing) {
    const BenchmarkOutcome *old = pairing->old, *new = pairing->new;
    bool both_ran = outcome_succeeded(old) && outcome_succeeded(new);
    if (!both_ran || has_chosen_total(old) || has_chosen_total(new))
        add_pair(pairing, both_ran && old->has_no_total ? missing(pairing->old_revision, new) : old,
                 both_ran && new->has_no_total ? missing(pairing->new_revision, old) : new);
    if (both_ran) return pair_parts(pairing);
    // With no base to compare with, a part that fails is still a failure.
    for (guint i = 0; i < outcome_part_count(new); i++) {
        const BenchmarkOutcome *part = outcome_part(new, i);
        if (!outcome_succeeded(part) && benchmark_is_chosen(part->benchmark))
            add_present(pairing, part);
    }
}

GArray *revisions_pair_outcomes(const Revision *old, const Revision *new) {
    GArray *pairs = g_array_new(false, false, sizeof(OutcomePair));
    for (guint b = 0; b < new->outcome_count; b++)
        if (old->outcomes[b].state != OUTCOME_ABSENT && new->outcomes[b].state != OUTCOME_ABSENT)
            pair_whole(&(WholePairing){old, new, &old->outcomes[b], &new->outcomes[b], pairs});
    return pairs;
}

static bool is_vanished_part(const OutcomePair *pair) {
    return pair->benchmark->whole && pair->new->is_missing;
}

static bool is_added_part(const OutcomePair *pair) {
    return pair->benchmark->whole && pair->old->is_missing;
}

static void note_rename(const BenchmarkOutcome *old, const BenchmarkOutcome *new,
                        Warnings *warnings) {
    guint last = new->benchmark->metrics->len - 1; // by default, the time
    double change = new->results[last].value / old->results[last].value - 1;
    g_autofree char *size =
        isfinite(change)
            ? g_strdup_printf(" (%s: %+.1f%%)", new->results[last].series.metric, 100 * change)
            : g_strdup("");
    warnings_add(warnings, "'%s' may have been renamed '%s'%s; the two are not compared",
                 old->benchmark->name, new->benchmark->name, size);
}

// Only as many new parts as have vanished can be matched with those, by their order.
void revisions_note_renames(const Revision *old, const Revision *new, Warnings *warnings) {
    g_autoptr(GArray) list = revisions_pair_outcomes(old, new);
    const OutcomePair *pairs = (const OutcomePair *)list->data;
    for (guint first = 0, middle, end; first < list->len; first = MAX(end, first + 1)) {
        const Benchmark *whole = pairs[first].benchmark->whole;
        for (middle = first; middle < list->len && pairs[middle].benchmark->whole == whole &&
                             is_vanished_part(&pairs[middle]);)
            middle++;
        for (end = middle;
             end < list->len && pairs[end].benchmark->whole == whole && is_added_part(&pairs[end]);)
            end++;
        for (guint i = first; end - middle == middle - first && i < middle; i++)
            note_rename(pairs[i].old, pairs[middle + i - first].new, warnings);
    }
}

void revisions_note_other_entries(const Revision *old, const Revision *new, Warnings *warnings) {
    g_autoptr(GArray) pairs = revisions_pair_outcomes(old, new);
    for (guint i = 0; i < pairs->len; i++) {
        const OutcomePair *pair = &g_array_index(pairs, OutcomePair, i);
        if (!outcome_succeeded(pair->old) || !outcome_succeeded(pair->new)) continue;
        guint last = pair->benchmark->metrics->len - 1; // by default, the time
        const Result *before = &pair->old->results[last], *after = &pair->new->results[last];
        Figure a = {before->value, .terms = before->terms},
               b = {after->value, .terms = after->terms};
        figures_match_entries(&a, &b);
        const double least_visible = 0.001;
        if (fabs(a.value - before->value) + fabs(b.value - after->value) > least_visible * a.value)
            warnings_add(warnings,
                         "the entries of '%s' went from %s to %s, and a first entry costs more or "
                         "less than the rest; its change is that for %s at both revisions",
                         pair->benchmark->name, text_thousands(before->terms.entries).text,
                         text_thousands(after->terms.entries).text,
                         text_thousands(a.terms.entries).text);
    }
}

void revisions_note_other_parts(const Revision *old, const Revision *new, Warnings *warnings) {
    enum { MOST_NAMED = 5, HASH_DIGITS = 10 };
    g_autoptr(GArray) pairs = revisions_pair_outcomes(old, new);
    g_autoptr(GString) names = g_string_new("");
    guint count = 0;
    for (guint i = 0; i < pairs->len; i++) {
        const OutcomePair *pair = &g_array_index(pairs, OutcomePair, i);
        bool is_added = is_added_part(pair);
        bool is_gone =
            pair->benchmark->whole &&
            !outcome_find_part(&new->outcomes[pair->benchmark->whole - new->outcomes[0].benchmark],
                               pair->benchmark);
        if ((is_added || is_gone) && count++ < MOST_NAMED)
            g_string_append_printf(names, "%s'%s' %s", names->len ? ", " : "",
                                   pair->benchmark->name, is_added ? "appeared" : "vanished");
    }
    if (count > MOST_NAMED)
        g_string_append_printf(names, ", and %u more came or went", count - MOST_NAMED);
    if (count) warnings_add(warnings, "at %.*s, %s", HASH_DIGITS, new->commit.hash, names->str);
}

static bool check_chosen_part(const Revision *const *revisions, size_t count, guint benchmark,
                              const char *chosen, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (size_t r = 0; r < count; r++) {
        const BenchmarkOutcome *whole = &revisions[r]->outcomes[benchmark];
        if (!outcome_succeeded(whole)) return true;
        for (guint i = 0; i < outcome_part_count(whole); i++) {
            const char *name = outcome_part(whole, i)->benchmark->name;
            if (benchmark_name_covers(chosen, name)) return true;
            g_ptr_array_add(names, (char *)name);
        }
    }
    const char *whole_name = revisions[0]->outcomes[benchmark].benchmark->name;
    g_autofree char *hint = suggest_names(chosen, (const char *const *)names->pdata);
    return error_set(error, ERROR_BAD_INPUT, "the benchmark '%s' has no part '%s'%s", whole_name,
                     chosen,
                     *hint        ? hint
                     : names->len ? "; name the benchmark alone to see its parts"
                                  : "; parts are simulated regions, or a harness's benchmarks");
}

bool revisions_check_chosen_parts(const Revision *const *revisions, size_t count, GError **error) {
    for (guint b = 0; b < revisions[0]->outcome_count; b++) {
        const GPtrArray *chosen = revisions[0]->outcomes[b].benchmark->chosen_parts;
        for (guint i = 0; chosen && i < chosen->len; i++)
            if (!check_chosen_part(revisions, count, b, chosen->pdata[i], error)) return false;
    }
    return true;
}
