#include "collect/heap/findings.h"

#include "collect/common/code_map.h"

static guint hash_holder(const void *holder) {
    return g_direct_hash(((const HeapHolder *)holder)->stack);
}

static gboolean holders_equal(const void *left, const void *right) {
    const HeapHolder *a = left, *b = right;
    return a->stack == b->stack && a->holding.kind == b->holding.kind;
}

GHashTable *heap_holders_new(void) {
    return g_hash_table_new(hash_holder, holders_equal);
}

static guint hash_stack(const void *stack) {
    return call_stack_hash(stack, HEAP_MAX_FRAMES);
}

static gboolean stacks_equal(const void *left, const void *right) {
    return call_stack_equal(left, right, HEAP_MAX_FRAMES);
}

HeapFindings *heap_findings_new(char **argv, HeapMode mode) {
    HeapFindings findings = {
        .argv = argv,
        .mode = mode,
        .search = LEAKS_NOT_SOUGHT,
        .errors = g_ptr_array_new_with_free_func(g_free),
        .crashes = g_ptr_array_new_with_free_func(g_free),
        .leaks = g_ptr_array_new_with_free_func(g_free),
        .heap.peak_holders = g_ptr_array_new_with_free_func(g_free),
        .mapped.peak_holders = g_ptr_array_new_with_free_func(g_free),
        .stacks =
            g_hash_table_new_full(hash_stack, stacks_equal, (GDestroyNotify)call_stack_free, NULL),
        .texts = g_string_chunk_new(0),
        .code = code_map_new(NULL),
    };
    return g_memdup2(&findings, sizeof findings);
}

void heap_findings_free(HeapFindings *findings) {
    warnings_clear(&findings->warnings);
    g_ptr_array_unref(findings->errors);
    g_ptr_array_unref(findings->crashes);
    g_ptr_array_unref(findings->leaks);
    g_ptr_array_unref(findings->heap.peak_holders);
    g_ptr_array_unref(findings->mapped.peak_holders);
    g_hash_table_unref(findings->stacks);
    g_string_chunk_free(findings->texts);
    code_map_free(findings->code);
    g_free(findings);
}
