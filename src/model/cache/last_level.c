#include "model/cache/last_level.h"

#include "base/pages.h"
#include "trace/address.h"

static void carve_tables(LastLevel *last, const CpuModel *model, Carver *carver) {
    carve(carver, 1, sizeof *last);
    last->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    recency_init(&last->cache, model->llc, USER_ADDRESS_BITS - last->line_shift, carver);
}

LastLevel *last_level_new(const CpuModel *model) {
    Carver measure = {0};
    carve_tables(&(LastLevel){0}, model, &measure);
    LastLevel *last = pages_new(measure.used_bytes);
    carve_tables(last, model, &(Carver){.memory = (char *)last});
    last->size_bytes = measure.used_bytes;
    last->references = 1;
    uint32_t share_lines = model->llc_share ? model->llc_share : model->llc.entries;
    last->share_ways = CLAMP(share_lines / last->cache.sets, 1, last->cache.ways);
    return last;
}

LastLevel *last_level_share(LastLevel *last) {
    last->is_shared = true;
    last->references++;
    return last;
}

void last_level_unref(LastLevel *last) {
    if (last && !--last->references) pages_free(last, last->size_bytes);
}
