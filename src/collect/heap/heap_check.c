#include "collect/heap/heap_check.h"

#include "base/error.h"
#include "collect/heap/collector.h"
#include "engine/simulation.h"
#include "model/config/cpu_model_file.h"

#include <sys/sysinfo.h>

static uint64_t machine_memory_bytes(void) {
    struct sysinfo machine = {0};
    sysinfo(&machine);
    return ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
}

HeapFindings *heap_check_run(const HeapCheckOptions *options, GError **error) {
    CpuModel model; // nothing is simulated, but a run has one
    if (!cpu_model_load("generic", NULL, &model, error)) return NULL;
    g_autoptr(HeapFindings) findings = g_new0(HeapFindings, 1);
    findings->argv = options->argv;
    findings->mode = options->settings.mode;
    SimObserver observer;
    g_autoptr(Collector) collector = collector_new(options, findings, &observer);
    HeapSettings settings = options->settings;
    settings.memory_bytes = machine_memory_bytes();
    settings.variables = options->valgrind.variables;
    SimOptions simulation = {
        .argv = options->argv,
        .model = &model,
        .heap = &settings,
        .no_inherit = options->no_inherit,
        .valgrind = options->valgrind,
        .observer = &observer,
    };
    g_autoptr(SimResult) result = simulation_run(&simulation, error);
    if (!result) return NULL;
    findings->exit_status = result->exit_status;
    findings->signal = result->signal;
    findings->is_incomplete |= result->incomplete;
    for (guint i = 0; i < result->warnings->len; i++)
        g_ptr_array_add(findings->warnings, g_strdup(result->warnings->pdata[i]));
    collector_finish(collector);
    return g_steal_pointer(&findings);
}

bool heap_check_followed(const HeapFindings *findings, GError **error) {
    if (findings->search == LEAKS_NOT_FOLLOWED)
        return error_set(
            error, ERROR_FAILED,
            "cannot follow the allocator of %s, so its heap was not checked: none of its "
            "files has a symbol for malloc. If it is static, do not strip it, or link "
            "it dynamically",
            findings->argv[0]);
    return true;
}
