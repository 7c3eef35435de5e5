#include "model/cache/lower_levels.h"

#include <glib.h>

void second_level_init(SecondLevel *second, const CpuModel *model, Carver *carver) {
    second->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    second->page_shift = (unsigned)__builtin_ctz(model->page_bytes);
    set_table_init(&second->cache, model->l2, USER_ADDRESS_BITS - second->line_shift, carver);
    prefetchers_init(&second->prefetchers, model);
    set_table_init(&second->tlb, model->l2tlb, USER_ADDRESS_BITS - second->page_shift, carver);
}

void second_level_flush_tlb(const SecondLevel *second, const TlbFlush *flush) {
    if (!second->tlb.sets) return;
    if (!flush->size_bytes) {
        set_table_remove_all(&second->tlb);
        return;
    }
    const uint64_t last = flush->start + flush->size_bytes - 1;
    for (int is_huge = 0; is_huge < 2; is_huge++) {
        unsigned shift = is_huge ? __builtin_ctz(CPU_HUGE_PAGE_BYTES) : second->page_shift;
        for (uint64_t page = flush->start >> shift; page <= last >> shift; page++)
            set_table_remove(&second->tlb, set_table_key(&second->tlb, page, is_huge));
    }
}
