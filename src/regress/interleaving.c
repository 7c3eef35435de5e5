#include "regress/interleaving.h"

#include "base/numbers.h"

enum { NOT_SHELVED = -1 };

typedef struct {
    DeferredRuns runs;
    int shelf;
    uint32_t done;     // runs
    JobResult *result; // of those; NULL before the first, and after the last
    bool is_finished;
} Contender;

struct Interleaving {
    Workspace *workspace;
    GArray *contenders; // Contender
    int shelf_count;
};

static void contender_clear(void *contender) {
    g_clear_pointer(&((Contender *)contender)->result, job_result_free);
}

Interleaving *interleaving_new(Workspace *workspace) {
    Interleaving *interleaving = g_new(Interleaving, 1);
    *interleaving = (Interleaving){workspace, g_array_new(false, false, sizeof(Contender)), 0};
    g_array_set_clear_func(interleaving->contenders, contender_clear);
    return interleaving;
}

void interleaving_free(Interleaving *interleaving) {
    for (int shelf = 0; shelf < interleaving->shelf_count; shelf++)
        workspace_clear_shelf(interleaving->workspace, shelf);
    g_array_unref(interleaving->contenders);
    g_free(interleaving);
}

void interleaving_defer(Interleaving *interleaving, DeferredRuns runs) {
    g_array_append_val(interleaving->contenders, ((Contender){runs, .shelf = NOT_SHELVED}));
}

void interleaving_withdraw(Interleaving *interleaving, guint benchmark) {
    for (guint i = interleaving->contenders->len; i-- > 0;)
        if (g_array_index(interleaving->contenders, Contender, i).runs.benchmark == benchmark)
            g_array_remove_index(interleaving->contenders, i);
}

bool interleaving_release_slot(Interleaving *interleaving, unsigned slot, GError **error) {
    bool is_needed = false;
    for (guint i = 0; i < interleaving->contenders->len; i++) {
        Contender *contender = &g_array_index(interleaving->contenders, Contender, i);
        if (contender->runs.slot != slot || contender->shelf != NOT_SHELVED) continue;
        contender->shelf = interleaving->shelf_count;
        is_needed = true;
    }
    return !is_needed ||
           workspace_shelve(interleaving->workspace, slot, interleaving->shelf_count++, error);
}

// It takes `run`.
static void add_run(Contender *contender, JobResult *run) {
    for (size_t i = 0;
         contender->result && run->status == JOB_SUCCEEDED && i < job_result_series_count(run);
         i++) {
        JobSeries *all = job_result_series(run, i);
        const JobSeries *earlier = job_result_series(contender->result, i);
        g_array_prepend_vals(all->values, earlier->values->data, earlier->values->len);
        if (earlier->origin == ORIGIN_SCALED) all->origin = ORIGIN_SCALED;
    }
    contender_clear(contender);
    contender->result = run;
    contender->is_finished =
        ++contender->done >= contender->runs.repeats || run->status != JOB_SUCCEEDED;
}

static bool take_turn(Interleaving *interleaving, Contender *contender,
                      const InterleavingSteps *steps, GError **error) {
    const DeferredRuns *runs = &contender->runs;
    g_assert(contender->shelf != NOT_SHELVED);
    if (!workspace_unshelve(interleaving->workspace, contender->shelf, runs->slot, error))
        return false;
    JobResult *run =
        steps->run_once(runs, contender->done + 1 >= runs->repeats, steps->data, error);
    if (!run) return false;
    add_run(contender, run);
    if (contender->is_finished) {
        if (!steps->finish(runs, contender->result, steps->data, error)) return false;
        contender_clear(contender);
    }
    return workspace_shelve(interleaving->workspace, runs->slot, contender->shelf, error);
}

// The order is reversed after each round, so that neither always runs just after the other.
static bool run_benchmark(Interleaving *interleaving, Contender *contenders, guint count,
                          const InterleavingSteps *steps, GError **error) {
    for (uint32_t round = 0; round < MAX(contenders->runs.repeats, 1); round++)
        for (guint i = 0; i < count; i++) {
            Contender *contender = &contenders[round % 2 ? count - 1 - i : i];
            if (!contender->is_finished && !take_turn(interleaving, contender, steps, error))
                return false;
        }
    return true;
}

static int compare_benchmarks(const void *a, const void *b) {
    return COMPARE(((const Contender *)a)->runs.benchmark, ((const Contender *)b)->runs.benchmark);
}

bool interleaving_run(Interleaving *interleaving, const InterleavingSteps *steps, GError **error) {
    g_array_sort(interleaving->contenders, compare_benchmarks);
    Contender *all = (Contender *)interleaving->contenders->data;
    for (guint first = 0, end = 0; first < interleaving->contenders->len; first = end) {
        while (end < interleaving->contenders->len &&
               compare_benchmarks(all + first, all + end) == 0)
            end++;
        if (!run_benchmark(interleaving, all + first, end - first, steps, error)) return false;
    }
    return true;
}
