#include "model/branch/tagged_predictor.h"

#include <glib.h>

void tagged_predictor_init(TaggedPredictor *predictor, const CpuModel *model, DisabledSet disabled,
                           Carver *carver) {
    const CpuPredictor *shape = predictor->shape = &model->predictor;
    predictor->is_neutral = model->layout == LAYOUT_NEUTRAL;
    predictor->may_skip_sure = optimisation_on(disabled, OPTIMISATION_SURE_BRANCHES);
    uint32_t entries = shape->target_buffer.entries;
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        g_assert(shape->history[table] <= CPU_MAX_HISTORY);
        predictor->first_entries[table] = entries;
        entries += shape->tagged_entries;
        predictor->indirect[table] = carve(carver, shape->indirect_entries, sizeof(IndirectEntry));
        if (predictor->is_neutral) {
            key_index_init(&predictor->counter_keys[table], shape->tagged_entries, carver);
            key_index_init(&predictor->indirect_keys[table], shape->indirect_entries, carver);
        }
        predictor->history_weights[table] = 1;
        for (uint32_t i = 0; i < shape->history[table]; i++)
            predictor->history_weights[table] *= PATH_MULTIPLIER;
    }
    predictor->path = carve(carver, PATH_KEPT, sizeof(uint32_t));
    predictor->return_stack = carve(carver, shape->return_stack + 1, sizeof(uint32_t));
    predictor->last_targets = carve(carver, shape->target_buffer.entries, sizeof(uint32_t));
    predictor->counters = carve(carver, entries, sizeof *predictor->counters);
    predictor->tags = carve(carver, entries, sizeof *predictor->tags);
}
