// What the parts of the tool share.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/allocations/protocol.h"
#include "recorder/tools/common/allocator_calls.h"

typedef uint32_t SiteId; // from 1

// In the start of a block that the program has announced. That may be where the block of malloc
// starts that it is carved from, and this keeps the two apart.
#define ANNOUNCED_BLOCK (UINT64_C(1) << 63)

typedef struct {
    GuestAddress start; // 0 for none
    uint64_t size_bytes;
    uint64_t extra_bytes; // what Massif's allocator would add
    uint64_t born_at;     // in its own thread's instructions
    SiteId site;
    uint32_t thread; // AllocatingThread.number
} Block;

typedef struct {
    AllocatorCall awaited;
    Block resized;        // by the awaited call
    uint32_t number;      // from 1, in the order in which the program's threads began
    bool owns_counters;   // and so gives them back when it ends
    uint64_t clocked;     // its instructions that the program's clock has taken in
    uint64_t *counters;   // see access_map.h
    GuestAddress scratch; // for translated code
    // See stack_sizes.h.
    struct {
        GuestAddress bottom, top; // the second is where it began
        uint64_t counted_bytes;
        GuestAddress look_below; // a stack pointer that needs a closer look
        uint64_t look_at;        // and likewise a count of its instructions
    } stack;
} AllocatingThread;

extern const Tool *allocations_self;
extern AllocationSettings allocation_settings;

static inline AllocatingThread *allocating_thread(const Thread *thread) {
    return tool_thread_state(allocations_self, thread);
}

static inline bool follows_rules(HeapRules rules) {
    return allocation_settings.rules == rules;
}

static inline bool counts_accesses(void) {
    return follows_rules(HEAP_RULES_DHAT) && allocation_settings.subject == SUBJECT_BLOCKS;
}

// Guards all of the tool's tables. Whoever needs the recorder's lock too takes that first.
void accounts_lock(void);
void accounts_unlock(void);
