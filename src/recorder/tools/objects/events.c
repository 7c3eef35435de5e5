#include "recorder/tools/objects/events.h"

#include "recorder/core/assert.h"
#include "recorder/tools/common/unwind.h"

#include <string.h>

const Tool *objects_self;

static uint32_t space;
static _Atomic uint64_t last_number;

void events_enter_space(uint32_t number) {
    space = number;
    last_number = 0;
}

uint32_t events_space(void) {
    return space;
}

// The host never hears from a thread without a slot, so its events would leave gaps in the numbers.
static bool is_followed(const Thread *thread) {
    return thread->ring.slot != NO_SLOT;
}

uint64_t events_take_number(const Thread *thread) {
    return is_followed(thread) ? atomic_fetch_add(&last_number, 1) + 1 : 0;
}

void events_send(Thread *thread, ObjectEvent event, const GuestAddress *frames) {
    recorder_assert(event.frame_count <= OBJECT_MAX_FRAMES);
    if (!is_followed(thread)) return;
    event.space = space;
    if (!event.number) event.number = events_take_number(thread);
    uint8_t payload[sizeof event + OBJECT_MAX_FRAMES * sizeof *frames];
    size_t frame_bytes = event.frame_count * sizeof *frames;
    memcpy(payload, &event, sizeof event);
    if (frames) memcpy(payload + sizeof event, frames, frame_bytes);
    tool_send(objects_self, thread, payload, sizeof event + frame_bytes);
    if (event.is_urgent) ring_publish_now(&thread->ring);
}

void events_send_with_callers(Thread *thread, ObjectEvent event, GuestAddress address) {
    Backtrace trace;
    unwind(&thread->context, address, OBJECT_MAX_FRAMES, &trace);
    event.frame_count = (uint16_t)trace.count;
    events_send(thread, event, trace.frames);
}
