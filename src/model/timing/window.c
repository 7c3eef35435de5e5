#include "model/timing/window.h"

enum { CAUSE_MISS, CAUSE_BRANCH, CAUSES };

static int cause_of(const WindowDelay *delay) {
    return delay->kind == DELAY_BRANCH ? CAUSE_BRANCH : CAUSE_MISS;
}

// The cycles for each unit of weight, at which the delays of one cause add up to `cycles`. What a
// delay's limit keeps it from taking goes to the others, which a few rounds settle well enough.
static float cycles_per_weight(const TimedWindow *window, int cause, float cycles) {
    enum { ROUNDS = 3 };
    const WindowDelay *end = window->delays + window->delay_count;
    float rate = 0;
    for (int round = 0; round < ROUNDS; round++) {
        float limited_cycles = 0, other_weights = 0;
        for (const WindowDelay *delay = window->delays; delay < end; delay++) {
            if (cause_of(delay) != cause) continue;
            bool is_limited = rate * delay->weight > delay->most_cycles;
            limited_cycles += is_limited ? delay->most_cycles : 0;
            other_weights += is_limited ? 0 : delay->weight;
        }
        if (other_weights <= 0 || (round && limited_cycles <= 0)) break;
        rate = MAX(cycles - limited_cycles, 0) / other_weights;
    }
    return rate;
}

void window_teach_costs(const TimedWindow *window, float branch_cycles, float miss_cycles,
                        CostTable *costs) {
    for (const TimedBlockRun *run = window->runs; run < window->runs + window->run_count; run++)
        cost_table_learn_work(costs, run->block, run->cycles, window->number);
    if (!window->delay_count) return;
    const float kept =
        (float)window->delay_count / (float)(window->delay_count + window->delays_left_out);
    const float rates[CAUSES] = {
        [CAUSE_MISS] = cycles_per_weight(window, CAUSE_MISS, kept * miss_cycles),
        [CAUSE_BRANCH] = cycles_per_weight(window, CAUSE_BRANCH, kept * branch_cycles),
    };
    const WindowDelay *end = window->delays + window->delay_count;
    for (const WindowDelay *delay = window->delays; delay < end; delay++)
        cost_table_learn_delay(costs, delay->place, delay->kind,
                               MIN(rates[cause_of(delay)] * delay->weight, delay->most_cycles),
                               delay->is_chained, window->number);
}
