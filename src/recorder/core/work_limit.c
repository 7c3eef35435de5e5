#include "recorder/core/work_limit.h"

#include "recorder/core/code_cache.h"

static bool is_on;

void work_limit_turn_on(void) {
    if (is_on) return;
    is_on = true;
    cache_drop_all();
}

bool work_limit_is_on(void) {
    return is_on;
}
