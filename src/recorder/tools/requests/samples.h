// Takes a sample, and sends it.
#pragma once

#include "recorder/tools/requests/protocol.h"
#include "recorder/tools/requests/state.h"

// Counts a request that sampler_skips() has refused. Returns how many it stands for.
uint64_t sampler_take(Sampler *sampler);

// Adds the calls that have led to the instruction before the thread's current one.
void sample_add_stack(RequestMessage *message, const Thread *thread);

// The thread must hold its cursor.
void sample_send(Thread *thread, const RequestMessage *message);
