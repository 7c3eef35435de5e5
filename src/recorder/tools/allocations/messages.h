// Sends the messages of protocol.h. The thread must hold its cursor.
#pragma once

#include "recorder/tools/allocations/state.h"

// These two begin a program. The first has to be followed by messages_announce().
void messages_describe_program(const ProgramLaunch *launch);
void messages_announce(Thread *thread, bool is_forked);

// Sends the message, `facts` and then `count` items. Either may have no bytes.
typedef struct {
    const void *facts;
    size_t facts_bytes;
    const void *items;
    size_t count, item_bytes;
} MessageBody;

void messages_send_body(Thread *thread, AllocationMessageKind kind, MessageBody body);

// Waits for the host to say whether blocks from this stack are to be ignored.
bool messages_ask_if_ignored(Thread *thread, const SiteFrame *frames, size_t count);
