#include "measure/collected_run.h"

#include "collect/table.h"

CollectedRun *collected_run(const Collection *collection, GError **error) {
    g_autoptr(CollectedRun) run = g_new0(CollectedRun, 1);
    run->collection = *collection;
    for (const Collector *const *collector = all_collectors; *collector; collector++) {
        const SimObserver *observer = (*collector)->start(&run->collection);
        if (!observer) continue;
        g_assert(run->count < SIM_MAX_OBSERVERS);
        run->collectors[run->count] = *collector;
        run->observers[run->count++] = observer;
    }
    run->collection.simulation.observers = run->observers;
    run->result = simulation_run(&run->collection.simulation, error);
    if (!run->result) return NULL;
    for (size_t i = 0; i < run->count; i++) {
        const Collector *collector = run->collectors[i];
        if (collector->finish && !collector->finish(run->observers[i]->self, run->result, error))
            return NULL;
    }
    return g_steal_pointer(&run);
}

void collected_run_free(CollectedRun *run) {
    for (size_t i = run->count; i-- > 0;)
        if (run->collectors[i]->free) run->collectors[i]->free(run->observers[i]->self);
    sim_result_free(run->result);
    g_free(run);
}
