// What experience has shown about an address of code: which registers were tainted when a block
// began there, and whether the instruction there has loaded undefined bits. instrumentation.h says
// what that is for. The caller holds the recorder's lock.
#pragma once

#include "recorder/core/guest_memory.h"

typedef struct {
    uint64_t registers; // a set, whose meaning is the architecture's
    bool memory;
} Suspicion;

void suspicions_init(void);

Suspicion suspicions_at(GuestAddress pc);
void suspicions_add(GuestAddress pc, Suspicion more);
