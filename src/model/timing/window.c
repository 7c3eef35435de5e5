#include "model/timing/window.h"

#include <glib.h>

enum { CAUSE_MISS, CAUSE_BRANCH, CAUSES };

static int cause_of(const WindowDelay *delay) {
    return delay->kind == DELAY_BRANCH ? CAUSE_BRANCH : CAUSE_MISS;
}

void window_teach_costs(const TimedWindow *window, float branch_cycles, float miss_cycles,
                        CostTable *costs) {
    for (const TimedBlockRun *run = window->runs; run < window->runs + window->run_count; run++)
        cost_table_learn_work(costs, run->block, run->cycles, window->number);
    const WindowDelay *end = window->delays + window->delay_count;
    const float cycles[CAUSES] = {
        [CAUSE_MISS] = MAX(miss_cycles, 0), [CAUSE_BRANCH] = MAX(branch_cycles, 0)};
    float weights[CAUSES] = {0};
    for (const WindowDelay *delay = window->delays; delay < end; delay++)
        weights[cause_of(delay)] += delay->weight;
    for (const WindowDelay *delay = window->delays; delay < end; delay++) {
        int cause = cause_of(delay);
        float share = weights[cause] > 0 ? delay->weight / weights[cause] : 0;
        if (delay->is_decoded)
            cost_table_learn(costs, delay->site_key, delay->kind, share * cycles[cause],
                             delay->is_chained, window->number);
    }
}
