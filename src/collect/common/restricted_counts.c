#include "collect/common/restricted_counts.h"

void restricted_counts_add(RestrictedCounts *restricted, const SimThread *thread,
                           const SimCounts *counts) {
    if (!restricted->by_thread)
        restricted->by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sim_counts_add(&restricted->total, counts);
    g_hash_table_insert(restricted->by_thread, GSIZE_TO_POINTER(thread->order),
                        g_memdup2(counts, sizeof *counts));
}

void restricted_counts_apply(const RestrictedCounts *restricted, SimResult *result) {
    result->counts = restricted->total;
    for (guint i = 0; i < result->threads->len; i++) {
        SimThread *thread = &g_array_index(result->threads, SimThread, i);
        const SimCounts *counts =
            g_hash_table_lookup(restricted->by_thread, GSIZE_TO_POINTER(thread->order));
        g_assert(counts);
        thread->counts = *counts;
    }
}

void restricted_counts_clear(RestrictedCounts *restricted) {
    g_clear_pointer(&restricted->by_thread, g_hash_table_unref);
}
