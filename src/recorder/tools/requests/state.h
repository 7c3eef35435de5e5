// What the parts of the tool share.
#pragma once

#include "recorder/core/recorder.h"
#include "recorder/tool.h"
#include "recorder/tools/common/allocator_calls.h"

// Chooses among one thread's requests of one kind. All zero at first.
typedef struct {
    uint64_t count;  // of the requests so far
    uint64_t due_at; // the request that finds this count is the next sample
} Sampler;

typedef struct {
    Sampler system_calls, blocks;
    AllocatorCall awaited; // a sampled one
    uint64_t awaited_weight;
} RequestsThread;

// Sampled blocks that have not been freed, each at the index that its address gives. 0 is free.
enum { FOLLOWED_BITS = 13 };
extern _Atomic GuestAddress followed_addresses[1 << FOLLOWED_BITS];

extern const Tool *requests_self;

static inline RequestsThread *requests_thread(const Thread *thread) {
    return tool_thread_state(requests_self, thread);
}

static inline uint64_t scramble(uint64_t number) {
    return number * UINT64_C(0x9e3779b97f4a7c15); // Fibonacci hashing: the high bits are the best
}

static inline size_t followed_index(GuestAddress block) {
    return scramble(block) >> (64 - FOLLOWED_BITS);
}

// Counts the request and returns true, unless it is to be sampled. Outside the window it is
// ignored.
static inline bool sampler_skips(const Thread *thread, Sampler *sampler) {
    if (recorder.settings.switches_modes && !thread->modes.mode.in_window) return true;
    if (sampler->count >= sampler->due_at) return false;
    sampler->count++;
    return true;
}
