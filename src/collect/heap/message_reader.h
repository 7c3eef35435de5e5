// Checks and unpacks one message of recorder/tools/heap/protocol.h, which the program may have
// overwritten.
#pragma once

#include "collect/heap/findings.h"
#include "engine/observer.h"

typedef struct {
    HeapMessage message;
    CallStack *stacks[FAULT_STACK_COUNT]; // NULL for an empty one
    const char *text;   // in the SimMessage, or NULL; a start's describes its program
    HeapAnswer *answer; // in the ring, if this is a question that is waited for
} UnpackedMessage;

// The stacks are kept in the findings. Returns false if the message makes no sense.
bool message_unpack(const SimMessage *packed, const SimSender *sender, HeapFindings *findings,
                    UnpackedMessage *unpacked);
