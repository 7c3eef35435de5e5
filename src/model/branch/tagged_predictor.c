#include "model/branch/tagged_predictor.h"

#include <glib.h>

void tagged_predictor_init(TaggedPredictor *predictor, const CpuPredictor *shape,
                           DisabledSet disabled, Carver *carver) {
    predictor->shape = shape;
    predictor->may_skip_sure = optimisation_on(disabled, OPTIMISATION_SURE_BRANCHES);
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        g_assert(shape->history[table] <= CPU_MAX_HISTORY);
        predictor->counters[table] = carve(carver, shape->tagged_entries, sizeof(uint16_t));
        predictor->indirect[table] = carve(carver, shape->indirect_entries, sizeof(IndirectEntry));
        predictor->history_weights[table] = 1;
        for (uint32_t i = 0; i < shape->history[table]; i++)
            predictor->history_weights[table] *= PATH_MULTIPLIER;
    }
    predictor->path = carve(carver, PATH_KEPT, sizeof(uint32_t));
    predictor->return_stack = carve(carver, shape->return_stack + 1, sizeof(uint32_t));
    predictor->last_targets = carve(carver, shape->target_buffer.entries, sizeof(uint32_t));
    predictor->own_counters = carve(carver, shape->target_buffer.entries + 1, sizeof(uint16_t));
}
