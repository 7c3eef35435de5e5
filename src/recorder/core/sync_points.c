#include "recorder/core/sync_points.h"

#include <stdatomic.h>

static _Atomic bool is_on;
// Every thread writes this, so it has a cache line to itself.
static struct { _Alignas(64) _Atomic uint64_t number; } latest;

bool sync_points_are_on(void) {
    return atomic_load_explicit(&is_on, memory_order_relaxed);
}

void sync_points_turn_on(void) {
    is_on = true;
}

void sync_points_reset(void) {
    is_on = false;
    latest.number = 0;
}

uint64_t sync_points_take_number(void) {
    return ++latest.number;
}

uint64_t sync_points_latest(void) {
    return latest.number;
}
