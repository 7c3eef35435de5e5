// The libFuzzer target of misscope.ini. tests/cli/test_bench.py builds and runs it.
#include "regress/suite.h"
#include "model/config/cpu_model_file.h"
#include "regress/shell_command.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static CpuModel model;
    static bool has_model;
    if (!has_model) has_model = cpu_model_load("generic", NULL, &model, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Suite) suite =
        suite_parse((const char *)data, size, "input", (MetricSource){&model, false}, &error);
    g_assert(!suite != !error);
    for (guint i = 0; suite && i < suite->benchmarks->len; i++) {
        const Benchmark *benchmark = suite_benchmark(suite, i);
        g_auto(GStrv) words = shell_command_words(benchmark->run);
        g_assert(words[0] && *benchmark->name && benchmark->metrics->len);
        g_assert(benchmark->threshold >= 0 && benchmark->time_limit_s >= 0);
    }
    return 0;
}
