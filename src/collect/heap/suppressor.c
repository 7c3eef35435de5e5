#include "collect/heap/suppressor.h"

#include "format/suppression_match.h"

struct Suppressor {
    const GPtrArray *suppressions;
    // By stack, the suppression of each class of leak. Each child of a test runner has the same
    // stacks.
    GHashTable *of_leaks;
};

Suppressor *suppressor_new(const GPtrArray *suppressions) {
    return g_memdup2(&(Suppressor){suppressions, g_hash_table_new_full(NULL, NULL, NULL, g_free)},
                     sizeof(Suppressor));
}

void suppressor_free(Suppressor *suppressor) {
    g_hash_table_unref(suppressor->of_leaks);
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
    static const SuppressedKind plain_kinds[FAULT_KIND_COUNT] = {
        [FAULT_UNKNOWN_POOL] = SUPPRESS_POOL,
        [FAULT_NEGATIVE_SIZE] = SUPPRESS_SIZE,
        [FAULT_BAD_JUMP] = SUPPRESS_JUMP,
        [FAULT_OVERLAP] = SUPPRESS_OVERLAP,
        [FAULT_EMPTY_REALLOC] = SUPPRESS_EMPTY_REALLOC,
        [FAULT_BAD_DESCRIPTOR] = SUPPRESS_BAD_DESCRIPTOR,
        [FAULT_DOUBLE_CLOSE] = SUPPRESS_DOUBLE_CLOSE,
        [FAULT_OPEN_DESCRIPTOR] = SUPPRESS_OPEN_DESCRIPTOR,
    };
    G_STATIC_ASSERT(SUPPRESS_LEAK == 0); // which the other faults have in that table
    if (plain_kinds[fault->kind]) return suppression->kind == plain_kinds[fault->kind];
    if (!fault->size_bytes) return suppression->kind == SUPPRESS_FREE;
    if (fault->actor == BY_KERNEL) return suppression->kind == SUPPRESS_SYSTEM_CALL;
    if (fault->actor == BY_REQUEST) return suppression->kind == SUPPRESS_CHECK;
    return suppression->kind == SUPPRESS_ACCESS &&
           (fault->actor == BY_ROUTINE || suppression->access_bytes == fault->size_bytes);
}

const Suppression *suppressor_takes_error(Suppressor *suppressor, const HeapError *error) {
    for (guint i = suppression_count(suppressor); i--;) {
        const Suppression *suppression = suppressor->suppressions->pdata[i];
        if (is_of_kind(suppression, &error->fault) &&
            suppression_fits_stack(suppression, error->stack))
            return suppression;
    }
    return NULL;
}

static const Suppression **find_for_leaks(const Suppressor *suppressor, CallStack *stack) {
    const Suppression **found = g_new0(const Suppression *, LEAK_CLASS_COUNT);
    unsigned classes_left = (1U << LEAK_CLASS_COUNT) - 1;
    for (guint i = suppression_count(suppressor); i--;) {
        const Suppression *suppression = suppressor->suppressions->pdata[i];
        unsigned classes = suppression->leak_classes & classes_left;
        if (suppression->kind != SUPPRESS_LEAK || !classes ||
            !suppression_fits_stack(suppression, stack))
            continue;
        for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++)
            if (classes >> kind & 1) found[kind] = suppression;
        classes_left &= ~classes;
    }
    return found;
}

const Suppression *suppressor_takes_leak(Suppressor *suppressor, const HeapHolder *leak) {
    if (!suppression_count(suppressor)) return NULL;
    const Suppression **found = g_hash_table_lookup(suppressor->of_leaks, leak->stack);
    if (!found)
        g_hash_table_insert(suppressor->of_leaks, leak->stack,
                            found = find_for_leaks(suppressor, leak->stack));
    return found[leak->holding.kind];
}
