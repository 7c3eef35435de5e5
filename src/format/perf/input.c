#include "format/perf/input.h"

#include "base/error.h"

bool perf_input_corrupt(const PerfInput *input, const uint8_t *at, const char *problem,
                        GError **error) {
    size_t offset = perf_input_offset(input, at);
    g_assert(offset <= input->size_bytes);
    return error_set(error, ERROR_BAD_INPUT,
                     "%s is corrupt at offset %zu (0x%zx): %s. Copy or record it again",
                     input->name, offset, offset, problem);
}

bool perf_input_ends_before_events(const PerfInput *input, GError **error) {
    return error_set(error, ERROR_BAD_INPUT,
                     "%s is truncated at offset %zu, before its events are described. Copy or "
                     "record it again",
                     input->name, input->size_bytes);
}
