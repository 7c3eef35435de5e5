#include "model/timing/window.h"

#include "model/timing/times.h"

#include <math.h>

enum { CAUSE_MISS, CAUSE_BRANCH, CAUSE_WORK, CAUSES };

// Each window that sees a block or site leaves this much of the weight of those before. A mean thus
// rests on about the last seven windows.
#define KEPT_WEIGHT 0.85F
// But if the costs of one cause are off by this share of the window's time, the code now behaves in
// another way, and next to nothing is kept.
#define SURPRISING_SHARE 0.35F
#define KEPT_WEIGHT_AFTER_SURPRISE 0.005F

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

// `observed` has the cycles of the delays, and gets those of the work.
static void choose_lessons(const TimedWindow *window, const CostTable *costs,
                           float observed[CAUSES], Lesson lessons[CAUSES]) {
    float expected[CAUSES] = {0};
    for (const TimedBlockRun *run = window->runs; run < window->runs + window->run_count; run++) {
        expected[CAUSE_WORK] += in_cycles(cost_table_work(costs, run->block));
        observed[CAUSE_WORK] += run->cycles;
    }
    const WindowDelay *end = window->delays + window->delay_count;
    for (const WindowDelay *delay = window->delays; delay < end; delay++)
        expected[cause_of(delay)] += in_cycles(cost_table_delay(costs, delay->place, delay->kind));
    float all_expected = 0, all_observed = 0;
    for (int cause = 0; cause < CAUSES; cause++) {
        all_expected += expected[cause];
        all_observed += observed[cause];
    }
    for (int cause = 0; cause < CAUSES; cause++) {
        const bool surprises = fabsf(observed[cause] - expected[cause]) >
                               SURPRISING_SHARE * MAX(all_expected, all_observed);
        lessons[cause] =
            (Lesson){window->number, surprises ? KEPT_WEIGHT_AFTER_SURPRISE : KEPT_WEIGHT};
    }
}

void window_teach_costs(const TimedWindow *window, float branch_cycles, float miss_cycles,
                        CostTable *costs) {
    const uint32_t all_delays = window->delay_count + window->delays_left_out;
    const float noted = all_delays ? (float)window->delay_count / (float)all_delays : 0;
    float cycles[CAUSES] = {
        [CAUSE_MISS] = noted * miss_cycles, [CAUSE_BRANCH] = noted * branch_cycles};
    Lesson lessons[CAUSES];
    choose_lessons(window, costs, cycles, lessons);

    for (const TimedBlockRun *run = window->runs; run < window->runs + window->run_count; run++)
        cost_table_learn_work(costs, run->block, run->cycles, lessons[CAUSE_WORK]);
    const float rates[CAUSES] = {
        [CAUSE_MISS] = cycles_per_weight(window, CAUSE_MISS, cycles[CAUSE_MISS]),
        [CAUSE_BRANCH] = cycles_per_weight(window, CAUSE_BRANCH, cycles[CAUSE_BRANCH]),
    };
    const WindowDelay *end = window->delays + window->delay_count;
    for (const WindowDelay *delay = window->delays; delay < end; delay++) {
        const int cause = cause_of(delay);
        cost_table_learn_delay(costs, delay->place, delay->kind,
                               MIN(rates[cause] * delay->weight, delay->most_cycles),
                               delay->is_chained, lessons[cause]);
    }
}
