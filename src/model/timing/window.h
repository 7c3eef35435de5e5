// What one window of the pipeline has seen, until it becomes prices.
//
// The pipeline knows how long all of a window's misses delayed it, but overlapping misses have no
// delay of their own. So each gets a share of the whole, by its weight; mispredictions likewise.
#pragma once

#include "model/timing/pipeline.h"

typedef struct {
    uint32_t site_key;
    uint8_t kind; // PriceKind
    bool is_chained;
    bool is_known; // its block was decoded, so its price is worth learning
    float weight;
} Delay;

typedef struct {
    uint32_t block;
    float cycles;
} BlockRun;

// A window's last block may go past its end.
enum { WINDOW_MAX_DELAYS = WINDOW_STEPS + 2 * BATCH_MAX_MISSES };

typedef struct {
    uint32_t number; // from 1
    uint32_t run_count, delay_count;
    BlockRun runs[WINDOW_STEPS];
    Delay delays[WINDOW_MAX_DELAYS];
} Window;

void window_set_prices(const Window *window, float branch_cycles, float miss_cycles,
                       Prices *prices);
