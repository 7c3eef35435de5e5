#include "model/vectors/x86_64/avx2_tables.h"

#include <glib.h>

_Alignas(64) uint32_t avx2_members[AVX2_LANE_SETS][AVX2_LANES];
_Alignas(64) uint32_t avx2_ranks[AVX2_LANE_SETS][AVX2_LANES];

static gpointer fill_tables(gpointer unused) {
    for (unsigned set = 0; set < AVX2_LANE_SETS; set++) {
        unsigned rank = 0;
        for (unsigned lane = 0; lane < AVX2_LANES; lane++) {
            avx2_ranks[set][lane] = rank;
            if (set >> lane & 1) avx2_members[set][rank++] = lane;
        }
    }
    return unused;
}

void avx2_tables_init(void) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, fill_tables, NULL);
}
