// -p, -a, -C and --pin: what a command watches, and where its program runs.
#pragma once

#include "collect/pmu/target.h"

extern const GOptionEntry target_options[];

// The option that was given and needs hardware counters, or NULL.
const char *target_options_need_hardware(void);

// Makes -a the default.
void target_options_default_to_all_cpus(void);

// Checks the options and the program's `words`, which must outlive `target`. Clear it afterwards,
// also after an error.
bool target_options_read(char **words, TargetOptions *target, GError **error);
void target_options_clear(TargetOptions *target);

// Such as "process 1234" or "all CPUs"; NULL if a command is watched. The caller frees it.
char *target_options_describe(void);

// The value of a --pin option.
bool target_options_read_pin(const char *text, int *cpu, GError **error);
