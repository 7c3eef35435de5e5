#include "recorder/tools/requests/samples.h"

#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/unwind.h"

#include <stddef.h>

// The gaps grow with the count, so that each doubling of it brings about 180 samples (256 ln 2).
enum { COUNT_PER_GAP = 256 };

const Tool *requests_self;
_Atomic GuestAddress followed_addresses[1 << FOLLOWED_BITS];

// The gap is random, or a loop that makes several requests in turn could keep step with it.
uint64_t sampler_take(Sampler *sampler) {
    const uint64_t mean_gap = ++sampler->count / COUNT_PER_GAP;
    const uint64_t random = scramble(scramble(sampler->count) >> 32) >> 32;
    sampler->due_at = sampler->count + random % (2 * mean_gap + 1);
    return mean_gap + 1;
}

void sample_add_stack(RequestMessage *message, const Thread *thread) {
    Backtrace trace;
    unwind(&thread->context, thread->context.pc - 1, REQUEST_MAX_FRAMES, &trace);
    message->frame_count = trace.count;
    for (unsigned i = 0; i < trace.count; i++) {
        const Module *module = modules_find(trace.frames[i]);
        message->frames[i] = (RequestFrame){trace.frames[i], module ? module->mapping : 0};
        message->stack = scramble((message->stack ^ message->stack >> 32) + trace.frames[i]);
    }
}

void sample_send(Thread *thread, const RequestMessage *message) {
    tool_send(requests_self, thread, message,
              offsetof(RequestMessage, frames) + message->frame_count * sizeof(RequestFrame));
}
