#include "measure/heap.h"

#include "base/error.h"
#include "collect/valgrind/valgrind_mode.h"
#include "measure/collected_run.h"

HeapFindings *measure_heap(const HeapPlan *plan, GError **error) {
    g_autoptr(HeapFindings) findings = heap_findings_new(plan->argv, plan->check.settings.mode);
    HeapCheck check = plan->check;
    check.findings = findings;
    ValgrindMode mode = {0};
    Collection collection = {{plan->argv, .no_inherit = plan->no_inherit}, .heap = &check};
    if (plan->valgrind) {
        mode.settings = *plan->valgrind;
        check.settings.variables = plan->valgrind->variables;
        collection.valgrind = &mode;
    }
    g_autoptr(CollectedRun) run = collected_run(&collection, error);
    return run ? g_steal_pointer(&findings) : NULL;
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
