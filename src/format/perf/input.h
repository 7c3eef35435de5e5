// A perf.data file in memory, and the errors that name a byte of it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *bytes;
    size_t size_bytes;
    const char *name; // for messages
} PerfInput;

// `at` must be within the file.
static inline size_t perf_input_offset(const PerfInput *input, const uint8_t *at) {
    return (size_t)(at - input->bytes);
}

// Each sets the error, and returns false.
bool perf_input_corrupt(const PerfInput *input, const uint8_t *at, const char *problem,
                        GError **error);
bool perf_input_ends_before_events(const PerfInput *input, GError **error);
