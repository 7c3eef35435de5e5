#include "model/cache/lower_levels.h"

#include <glib.h>

void second_level_init(SecondLevel *second, const CpuModel *model, Carver *carver) {
    second->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    second->page_shift = (unsigned)__builtin_ctz(model->page_bytes);
    recency_init(&second->cache, model->l2, USER_ADDRESS_BITS - second->line_shift, carver);
    recency_add_notes(&second->cache, carver);
    prefetchers_init(&second->prefetchers, model);
    recency_init(&second->tlb, model->l2tlb, USER_ADDRESS_BITS - second->page_shift, carver);
}

void last_level_init(LastLevel *last, const CpuModel *model, Carver *carver) {
    last->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    recency_init(&last->cache, model->llc, USER_ADDRESS_BITS - last->line_shift, carver);
    uint32_t share_lines = model->llc_share ? model->llc_share : model->llc.entries;
    last->share_ways = MAX(1, share_lines / last->cache.sets);
}
