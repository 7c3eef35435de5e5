// The libFuzzer target of the readers of benchmark results, and of the search for changes in what
// they read. tests/cli/test_history_import.py builds and runs it.
#include "analysis/changes/changes.h"
#include "format/results/file.h"
#include "format/results/unit.h"

#include <math.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ResultFile) file =
        result_file_parse((const char *)data, size, "input", &(ResultHints){0}, &error);
    g_assert(!file != !error);
    if (!file) return 0;
    g_autofree double *values = g_new(double, file->results->len);
    size_t count = 0;
    for (guint i = 0; i < file->results->len; i++) {
        const Result *result = &g_array_index(file->results, Result, i);
        size_t stem_length = 0;
        g_autofree char *unit = unit_ending_name(result->series.metric, &stem_length);
        g_assert(stem_length <= strlen(result->series.metric) && unit_named(unit).scale > 0);
        if (result->status != RESULT_OK) continue;
        g_assert(isfinite(result->value) && *result->series.benchmark && *result->series.metric);
        values[count++] = result->value;
    }
    g_array_unref(changes_find(values, count, (ChangeSettings){size % 2, -1, NULL}));
    return 0;
}
