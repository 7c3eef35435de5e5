// Numbers and sends the events of protocol.h.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/common/allocator_calls.h"
#include "recorder/tools/objects/protocol.h"

// The tool's own record, which tool.c sets before anything else.
extern const Tool *objects_self;

typedef struct {
    AllocatorCall allocator_call;
    uint64_t chunk_number; // taken for the event that will begin its next chunk
} ObjectsThread;

static inline ObjectsThread *objects_thread(const Thread *thread) {
    return tool_thread_state(objects_self, thread);
}

// Events from now on belong to this address space, and are numbered from 1.
void events_enter_space(uint32_t number);
uint32_t events_space(void);

// For an event that happens now, but can only be sent later.
uint64_t events_take_number(const Thread *thread);

// The event's space is filled in, and its number unless it has one. The thread must hold its
// cursor.
void events_send(Thread *thread, ObjectEvent event, const GuestAddress *frames);
// The same, with the callers of the function that the thread is in, at `address`.
void events_send_with_callers(Thread *thread, ObjectEvent event, GuestAddress address);
