// How much of a run was simulated, where that was a window or a sample.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zero is the whole run. Instructions are counted exactly throughout.
typedef struct {
    bool has_window, is_sampled;
    uint64_t run_instructions, window_instructions;
    uint32_t openings;             // of the window
    bool has_models;               // so that there was something to warm up
    uint64_t warm_up_instructions; // that were simulated just before the openings, in all
    // Of a sample.
    uint32_t units;
    uint64_t unit_instructions, unit_warm_up_instructions; // as planned, for each
    uint64_t simulated_instructions;                       // in the window, with the warm-ups
    uint64_t missed_faults; // that are known to lack in its total, if they are many
} RunCoverage;

// Each gives a sentence with no capital and no full stop, or NULL. The caller frees it.
char *run_coverage_describe_window(const RunCoverage *coverage);
char *run_coverage_describe_sample(const RunCoverage *coverage);

// The interval of a scaled total, as "+- 2.5%" or "-30.0% to +2.5%". The caller frees it.
char *sample_interval_text(uint64_t value, uint64_t low, uint64_t high);
