#include "analysis/heap_verdict.h"

const char *const heap_fault_names[FAULT_KIND_COUNT] = {
    [FAULT_INVALID_FREE] = "invalid-free",       [FAULT_DOUBLE_FREE] = "double-free",
    [FAULT_MISMATCHED_FREE] = "mismatched-free", [FAULT_USE_AFTER_FREE] = "use-after-free",
    [FAULT_OUT_OF_BOUNDS] = "out-of-bounds",     [FAULT_UNKNOWN_POOL] = "unknown-pool",
    [FAULT_NEGATIVE_SIZE] = "negative-size",     [FAULT_BAD_JUMP] = "bad-jump",
    [FAULT_UNINITIALISED] = "uninitialised",     [FAULT_OVERLAP] = "overlap",
    [FAULT_EMPTY_REALLOC] = "empty-realloc",     [FAULT_BAD_DESCRIPTOR] = "bad-descriptor",
    [FAULT_DOUBLE_CLOSE] = "double-close",       [FAULT_OPEN_DESCRIPTOR] = "open-descriptor",
};

HeapAmount heap_leak_total(const HeapFindings *findings, HeldKind leak_class) {
    HeapAmount total = {0};
    for (guint i = 0; i < findings->leaks->len; i++) {
        const HeapHolder *leak = findings->leaks->pdata[i];
        if (leak->holding.kind == leak_class) heap_amount_add(&total, leak->holding.amount);
    }
    return total;
}

uint64_t heap_error_total(const HeapFindings *findings) {
    uint64_t total = 0;
    for (guint i = 0; i < findings->errors->len; i++)
        total += ((const HeapError *)findings->errors->pdata[i])->count;
    return total;
}

bool heap_has_faults(const HeapFindings *findings, unsigned leak_classes) {
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++)
        if (leak_classes >> kind & 1 && heap_leak_total(findings, kind).blocks) return true;
    return findings->errors->len > 0;
}
