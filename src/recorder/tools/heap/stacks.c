#include "recorder/tools/heap/stacks.h"

#include "recorder/core/recorder.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/heap/state.h"

enum { MAX_STACKS = 1 << 25, FIRST_BUCKETS = 1 << 10 };

UsageTotals block_totals, mapping_totals;

static uint8_t *stacks;
static size_t stack_bytes;
static StackId first_own = 1, first_findable = 1, end = 1;
static StackId *buckets;
static size_t bucket_count = FIRST_BUCKETS;

void stacks_init(void) {
    stack_bytes = sizeof(HeapStack) + heap_settings.max_frames * sizeof(HeapFrame);
    stacks = reserve(MAX_STACKS * stack_bytes);
    buckets = reserve(sizeof *buckets * 4 * MAX_STACKS);
}

HeapStack *stacks_get(StackId id) {
    return (HeapStack *)(stacks + id * stack_bytes);
}

StackId stacks_first_own(void) {
    return first_own;
}

StackId stacks_end(void) {
    return end;
}

static StackId *bucket_of(uint64_t hash) {
    return &buckets[(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (bucket_count - 1)];
}

static void link_stack(StackId id) {
    HeapStack *stack = stacks_get(id);
    stack->next = *bucket_of(stack->hash);
    *bucket_of(stack->hash) = id;
}

static void rebuild_buckets(size_t new_count) {
    reserve_clear(buckets, bucket_count * sizeof *buckets);
    bucket_count = new_count;
    for (StackId id = first_findable; id < end; id++) link_stack(id);
}

static HeapFrame frame_at(GuestAddress address) {
    const Module *module = modules_find(address);
    uint64_t mapping = module ? module->mapping : 0;
    if (mapping >> (64 - HEAP_FRAME_ADDRESS_BITS)) mapping = 0;
    return mapping << HEAP_FRAME_ADDRESS_BITS | heap_frame_address(address);
}

static StackId add_stack(const Backtrace *trace, const char *function) {
    if (end == MAX_STACKS)
        recorder_fail(STATUS_FAILED,
                      "the program allocates from more than %d different call stacks, which is the "
                      "most that misscope can follow; lower --num-callers",
                      MAX_STACKS);
    if (end - first_findable > bucket_count / 2) rebuild_buckets(4 * bucket_count);
    HeapStack *stack = stacks_get(end);
    *stack = (HeapStack){.frame_count = (uint16_t)trace->count, .hash = trace->hash, function};
    for (unsigned i = 0; i < trace->count; i++) stack->frames[i] = frame_at(trace->frames[i]);
    link_stack(end);
    return end++;
}

static bool is_same(const HeapStack *stack, const Backtrace *trace) {
    if (stack->hash != trace->hash || stack->frame_count != trace->count) return false;
    uint64_t difference = 0;
    for (unsigned i = 0; i < trace->count; i++) difference |= stack->frames[i] ^ trace->frames[i];
    return !heap_frame_address(difference);
}

StackId stacks_intern(const Backtrace *trace, const char *function) {
    for (StackId id = *bucket_of(trace->hash); id; id = stacks_get(id)->next)
        if (is_same(stacks_get(id), trace)) return id;
    return add_stack(trace, function);
}

void stacks_forget_addresses(void) {
    first_findable = end;
    rebuild_buckets(FIRST_BUCKETS);
}

void stacks_disown(void) {
    stacks_forget_addresses();
    first_own = end;
    block_totals = mapping_totals = (UsageTotals){0};
}

// Copying every stack's share at each new peak would be slow, so a stack does that for itself,
// before its first change after one.
static HeapStack *before_change(const UsageTotals *totals, StackId id) {
    HeapStack *stack = stacks_get(id);
    if (stack->peak_number != totals->peak_number) stack->at_peak = stack->held;
    stack->peak_number = totals->peak_number;
    return stack;
}

static void add_to(HeapAmount *amount, uint64_t size_bytes) {
    amount->bytes += size_bytes;
    amount->blocks++;
}

static void take_from(HeapAmount *amount, HeapAmount taken) {
    amount->bytes -= taken.bytes;
    amount->blocks -= taken.blocks;
}

static void note_peak(UsageTotals *totals) {
    if (totals->usage.at_end.bytes <= totals->usage.peak.bytes) return;
    totals->usage.peak = totals->usage.at_end;
    totals->peak_number++;
}

void totals_add(UsageTotals *totals, StackId id, uint64_t size_bytes) {
    HeapUsage *usage = &totals->usage;
    HeapStack *stack = before_change(totals, id);
    stack->is_mapping = totals == &mapping_totals;
    add_to(&stack->held, size_bytes);
    add_to(&usage->allocated, size_bytes);
    add_to(&usage->at_end, size_bytes);
    note_peak(totals);
}

void totals_change(StackId id, HeapAmount before, HeapAmount after) {
    if (id < first_own) return;
    HeapAmount loss = {before.bytes - after.bytes, before.blocks - after.blocks}; // may wrap
    take_from(&before_change(&block_totals, id)->held, loss);
    take_from(&block_totals.usage.at_end, loss);
    note_peak(&block_totals);
}

void totals_remove(UsageTotals *totals, StackId id, HeapAmount amount) {
    if (id < first_own) return;
    take_from(&before_change(totals, id)->held, amount);
    take_from(&totals->usage.at_end, amount);
    totals->usage.free_count += amount.blocks;
}

HeapAmount totals_held_at_peak(const HeapStack *stack) {
    const UsageTotals *totals = stack->is_mapping ? &mapping_totals : &block_totals;
    return stack->peak_number == totals->peak_number ? stack->at_peak : stack->held;
}
