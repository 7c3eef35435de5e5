// The options of `tune`, checked and turned into what a search needs.
#pragma once

#include "tune/tuning.h"

extern const GOptionEntry tune_command_options[], tune_space_options[], tune_search_options[];

typedef struct {
    TuneSetup setup;
    TuningOptions tuning;
    CpuModel model;
    FlagSpace *space;
    char **space_files; // from which it was read; or NULL
} TunePlan;

// The first reads only what the search space depends on, and the second the rest.
bool tune_plan_read_space(TunePlan *plan, GError **error);
bool tune_plan_read_rest(TunePlan *plan, bool by_function, GError **error);

void tune_plan_clear(TunePlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TunePlan, tune_plan_clear)
