// The distinct call stacks at which the program allocates, each with its counts. All but
// sites_unwind() need the accounts' lock.
#pragma once

#include "recorder/tools/allocations/state.h"
#include "recorder/tools/common/unwind.h"

typedef struct {
    uint64_t hash;
    SiteId next; // with the same bucket
    uint16_t frame_count, thread;
    const char *function; // or NULL
    const SiteFrame *frames;
    bool is_ignored;
    uint64_t peak_number; // see ledger.c
    SiteCounts counts;
    struct {
        uint32_t first_counter, counter_count; // the first is 0 until it has a block
        uint32_t period_bytes;    // without a histogram, bytes this far apart share their counters
        uint32_t histogram_bytes; // the size of all its blocks; 0 if they differ, or are too large
        uint32_t whole_leaf;      // for a chunk that lies within one of its blocks; or 0
    } accesses;                   // see access_map.h
} Site;

extern Site *sites;       // by SiteId
extern SiteId site_limit; // above them all

void sites_init(void);

// Takes the stack of the call that the thread has just returned from, or is about to make.
void sites_unwind(const Thread *thread, Backtrace *trace);
// The same at the entry of a function, which becomes the first frame.
void sites_unwind_at_entry(const Thread *thread, Backtrace *trace);

// The name must last as long as the program. The thread is in a hook, or holds its cursor.
SiteId sites_find(Thread *thread, const char *function, Backtrace *trace);

// Code has been unmapped, so the same addresses are other stacks from now on.
void sites_forget_addresses(void);
void sites_clear(void);

bool sites_have_cut_stacks(void);
