// Call stacks, each kept once, and how much memory is held from each: now, and at the peak.
// The caller holds the heap's lock.
#pragma once

#include "recorder/tools/common/unwind.h"
#include "recorder/tools/heap/protocol.h"

_Static_assert((int)HEAP_MAX_FRAMES <= BACKTRACE_MAX_FRAMES, "a Backtrace holds any stack");

typedef uint32_t StackId; // from 1

typedef struct {
    StackId next; // in its bucket
    uint16_t frame_count;
    bool is_mapping; // whether it counts in mapping_totals, as against block_totals
    uint64_t hash;
    const char *function; // or NULL
    HeapAmount held;
    // What it held at the peak with this number. If there has been a later peak, the stack has not
    // changed since, so `held` is its share of that one.
    HeapAmount at_peak;
    uint64_t peak_number;
    HeapFrame frames[];
} HeapStack;

void stacks_init(void);

// `function` names the first frame, or is NULL. It must last.
StackId stacks_intern(const Backtrace *trace, const char *function);
HeapStack *stacks_get(StackId id);

// The stacks of this process, as against those it inherited.
StackId stacks_first_own(void);
StackId stacks_end(void);

// Code has gone, so the same addresses may come to mean another stack.
void stacks_forget_addresses(void);
// In the child of a fork: what there is so far is its parent's to report.
void stacks_disown(void);

// The sums over all stacks, for blocks or for mappings.
typedef struct {
    HeapUsage usage;      // `at_end` is what is held now
    uint64_t peak_number; // how many times `usage` has reached a new peak
} UsageTotals;

extern UsageTotals block_totals, mapping_totals;

void totals_add(UsageTotals *totals, StackId id, uint64_t size_bytes);
void totals_remove(UsageTotals *totals, StackId id, HeapAmount amount);
// For a block in block_totals that changes without being allocated or freed.
void totals_change(StackId id, HeapAmount before, HeapAmount after);
HeapAmount totals_held_at_peak(const HeapStack *stack);
