#include "analysis/explain/suspects.h"

static void suspect_free(void *data) {
    Suspect *suspect = data;
    g_array_unref(suspect->blames);
    g_free(suspect);
}

void suspects_init(Suspects *suspects, const Spots *spots) {
    *suspects = (Suspects){
        .spots = spots,
        .suspects = g_ptr_array_new_with_free_func(suspect_free),
        .by_loop =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
    };
}

void suspects_clear(Suspects *suspects) {
    if (suspects->suspects) g_ptr_array_unref(suspects->suspects);
    if (suspects->by_loop) g_hash_table_unref(suspects->by_loop);
}

Suspect *suspects_get(Suspects *suspects, const SlowCause *cause, const Spot *loop) {
    const void *pair[] = {cause, loop};
    g_autoptr(GBytes) key = g_bytes_new(pair, sizeof pair);
    Suspect *suspect = g_hash_table_lookup(suspects->by_loop, key);
    if (suspect) return suspect;
    suspect = g_new0(Suspect, 1);
    suspect->cause = cause;
    suspect->blames = g_array_new(FALSE, FALSE, sizeof(Blame));
    g_ptr_array_add(suspects->suspects, suspect);
    g_hash_table_insert(suspects->by_loop, g_steal_pointer(&key), suspect);
    return suspect;
}

void suspect_blame(Suspect *suspect, const Spot *spot, double cycles) {
    g_array_append_vals(suspect->blames, &(Blame){spot, cycles}, 1);
    suspect->cycles += cycles;
    spot_add(&suspect->sum, spot);
}
