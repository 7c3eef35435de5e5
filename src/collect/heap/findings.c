#include "collect/heap/findings.h"

#include "collect/attribution/code_map.h"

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

void heap_findings_free(HeapFindings *findings) {
    g_ptr_array_unref(findings->warnings);
    g_ptr_array_unref(findings->errors);
    g_ptr_array_unref(findings->crashes);
    g_ptr_array_unref(findings->leaks);
    g_ptr_array_unref(findings->heap.peak_holders);
    g_ptr_array_unref(findings->mapped.peak_holders);
    g_hash_table_unref(findings->stacks);
    code_map_free(findings->code);
    g_free(findings);
}
