#include "collect/heap/suppressor.h"

#include "format/suppression_match.h"

struct Suppressor {
    const GPtrArray *suppressions;
    // By stack, a bit for each class of leak that is suppressed. Each child of a test runner has
    // the same stacks.
    GHashTable *leak_classes;
};

Suppressor *suppressor_new(const GPtrArray *suppressions) {
    return g_memdup2(&(Suppressor){suppressions, g_hash_table_new(NULL, NULL)}, sizeof(Suppressor));
}

void suppressor_free(Suppressor *suppressor) {
    g_hash_table_unref(suppressor->leak_classes);
    g_free(suppressor);
}

static guint suppression_count(const Suppressor *suppressor) {
    return suppressor->suppressions ? suppressor->suppressions->len : 0;
}

// A string routine may use a value in either way, as a table's index or in a comparison.
static bool is_of_use(const Suppression *suppression, const HeapFault *fault) {
    if (fault->actor == BY_KERNEL) return suppression->kind == SUPPRESS_SYSTEM_CALL;
    if (fault->actor == BY_REQUEST) return suppression->kind == SUPPRESS_CHECK;
    bool is_either = fault->actor == BY_ROUTINE;
    if (suppression->kind == SUPPRESS_CONDITION) return is_either || fault->use == USE_IN_BRANCH;
    return suppression->kind == SUPPRESS_VALUE && suppression->access_bytes == sizeof(void *) &&
           (is_either || fault->use == USE_IN_ADDRESS);
}

// Valgrind sees a string routine's accesses one by one, in sizes of its own choice.
static bool is_of_kind(const Suppression *suppression, const HeapFault *fault) {
    if (fault->kind == FAULT_UNINITIALISED) return is_of_use(suppression, fault);
    if (fault->kind == FAULT_UNKNOWN_POOL) return suppression->kind == SUPPRESS_POOL;
    if (fault->kind == FAULT_NEGATIVE_SIZE) return suppression->kind == SUPPRESS_SIZE;
    if (fault->kind == FAULT_BAD_JUMP) return suppression->kind == SUPPRESS_JUMP;
    if (!fault->size_bytes) return suppression->kind == SUPPRESS_FREE;
    if (fault->actor == BY_KERNEL) return suppression->kind == SUPPRESS_SYSTEM_CALL;
    if (fault->actor == BY_REQUEST) return suppression->kind == SUPPRESS_CHECK;
    return suppression->kind == SUPPRESS_ACCESS &&
           (fault->actor == BY_ROUTINE || suppression->access_bytes == fault->size_bytes);
}

bool suppressor_takes_error(Suppressor *suppressor, const HeapError *error) {
    for (guint i = 0; i < suppression_count(suppressor); i++) {
        const Suppression *suppression = suppressor->suppressions->pdata[i];
        if (is_of_kind(suppression, &error->fault) &&
            suppression_fits_stack(suppression, error->stack))
            return true;
    }
    return false;
}

static unsigned classes_suppressed(const Suppressor *suppressor, CallStack *stack) {
    unsigned classes = 0;
    for (guint i = 0; i < suppression_count(suppressor); i++) {
        const Suppression *suppression = suppressor->suppressions->pdata[i];
        if (suppression->kind == SUPPRESS_LEAK && (suppression->leak_classes & ~classes) &&
            suppression_fits_stack(suppression, stack))
            classes |= suppression->leak_classes;
    }
    return classes;
}

bool suppressor_takes_leak(Suppressor *suppressor, const HeapHolder *leak) {
    void *classes;
    if (!suppression_count(suppressor)) return false;
    if (!g_hash_table_lookup_extended(suppressor->leak_classes, leak->stack, NULL, &classes)) {
        classes = GUINT_TO_POINTER(classes_suppressed(suppressor, leak->stack));
        g_hash_table_insert(suppressor->leak_classes, leak->stack, classes);
    }
    return GPOINTER_TO_UINT(classes) >> leak->holding.kind & 1;
}
