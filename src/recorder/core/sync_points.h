// Numbers the points of trace/thread_event.h. It needs no lock.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether the address space has had a second thread, since the last fork or exec.
bool sync_points_are_on(void);
// Called before that thread starts, and in the child of a fork.
void sync_points_turn_on(void);
void sync_points_reset(void);

uint64_t sync_points_take_number(void);
// The number that was taken last, or 0.
uint64_t sync_points_latest(void);
