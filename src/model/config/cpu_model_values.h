// How the values of a CPU model are spelled: 48K, full, 0.25, 3.5GHz.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    VALUE_BYTES,
    VALUE_COUNT,
    VALUE_WAYS,        // a count, or WAYS_FULL
    VALUE_CYCLES,      // held in hundredths
    VALUE_CLOCK,       // held in MHz
    VALUE_RULES,       // CountingRules
    VALUE_LAYOUT,      // CpuLayout
    VALUE_PREDICTOR,   // PredictorKind
    VALUE_TRANSPARENT, // TransparentPages
} CpuValueKind;

#define WAYS_FULL UINT32_MAX

bool cpu_value_parse(CpuValueKind kind, const char *text, uint32_t *value);

// Text that parses back to the same value.
char *cpu_value_format(CpuValueKind kind, uint64_t value);

// Completes "must be ...".
const char *cpu_value_expected(CpuValueKind kind);
