#include "recorder/tools/allocations/ledger.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/allocations/snapshots.h"

#include <time.h>

static struct Ledger {
    uint64_t instructions, moved_bytes, start_ms; // the three clocks
    uint64_t bytes, extra_bytes, stack_bytes;
    uint64_t changed_at, highest_bytes; // the second since the last snapshot
    uint64_t peak_bytes, peak_time, peak_number;
    uint64_t snapshot_peak_bytes; // with the extra ones and the stacks
} heap;

static uint64_t wall_clock_ms(void) {
    struct timespec time;
    SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

static uint64_t now(void) {
    if (allocation_settings.time_unit == HEAP_TIME_INSTRUCTIONS) return heap.instructions;
    return allocation_settings.time_unit == HEAP_TIME_BYTES ? heap.moved_bytes
                                                            : wall_clock_ms() - heap.start_ms;
}

static void take_snapshot(uint64_t time, bool is_peak) {
    snapshots_take((SnapshotFacts){time, heap.bytes, heap.extra_bytes, heap.stack_bytes,
                                   heap.highest_bytes, .is_peak = is_peak});
    heap.highest_bytes = heap.bytes;
}

void ledger_begin(void) {
    heap = (struct Ledger){.start_ms = wall_clock_ms()};
    snapshots_clear();
    if (snapshots_are_due(0)) take_snapshot(0, false);
}

void ledger_advance_clock(Thread *thread) {
    AllocatingThread *own = allocating_thread(thread);
    const uint64_t counted = max_u64(thread_counted(thread), own->clocked);
    heap.instructions += counted - own->clocked;
    own->clocked = counted;
}

// A growing heap has a new peak at each allocation, so visiting every site then would be too slow.
// Peaks are only numbered. A site that has not changed since the last one still holds what it held
// then, and notes that before its next change.
static SiteCounts *counts_to_change(SiteId id) {
    Site *site = &sites[id];
    if (site->peak_number != heap.peak_number) site->counts.at_peak = site->counts.live;
    site->peak_number = heap.peak_number;
    return &site->counts;
}

void ledger_count(SiteId site, uint64_t amount) {
    sites[site].counts.allocated.bytes += amount;
    sites[site].counts.allocated.blocks++;
}

// A site's lifetimes are the sum of its blocks' ends less the sum of their births.
static void enter(Thread *thread, Block *block) {
    SiteCounts *counts = counts_to_change(block->site);
    ledger_count(block->site, block->size_bytes);
    counts->live.bytes += block->size_bytes;
    counts->live.blocks++;
    counts->lifetimes -= heap.instructions;
    if (counts->live.bytes >= counts->most.bytes) counts->most = counts->live;
    block->born_at = allocating_thread(thread)->clocked;
    block->thread = allocating_thread(thread)->number;
    heap.bytes += block->size_bytes;
    heap.extra_bytes += block->extra_bytes;
}

static void leave(Thread *thread, const Block *block) {
    const AllocatingThread *own = allocating_thread(thread);
    SiteCounts *counts = counts_to_change(block->site);
    counts->live.bytes -= block->size_bytes;
    counts->live.blocks--;
    counts->lifetimes += heap.instructions;
    counts->short_lived +=
        block->thread == own->number && own->clocked - block->born_at <= SHORT_LIFE_INSTRUCTIONS;
    heap.bytes -= block->size_bytes;
    heap.extra_bytes -= block->extra_bytes;
}

static void set_stack_bytes(AllocatingThread *own, uint64_t bytes) {
    heap.stack_bytes += bytes - own->stack.counted_bytes;
    own->stack.counted_bytes = bytes;
    own->stack.look_at = 0; // since what it would take to make a new peak may change
}

// On another stack, such as a coroutine's, the thread's own stays as it was.
static void measure_stack(Thread *thread) {
    AllocatingThread *own = allocating_thread(thread);
    const GuestAddress sp = arch_sp(&thread->context);
    const bool is_own = sp >= own->stack.bottom && sp <= own->stack.top;
    set_stack_bytes(own, is_own ? own->stack.top - sp : own->stack.counted_bytes);
}

// Massif sees a peak only when memory falls from it, and only if it is enough above the last.
static uint64_t most_without_new_peak(void) {
    const uint64_t peak = heap.snapshot_peak_bytes;
    return peak + (uint64_t)((double)peak * allocation_settings.peak_inaccuracy / 100);
}

// Returns the heap's size with its extra bytes, for after_change().
static uint64_t before_change(Thread *thread, bool shrinks) {
    const uint64_t total = heap.bytes + heap.extra_bytes;
    ledger_advance_clock(thread);
    if (allocation_settings.counts_stacks) measure_stack(thread);
    // Else a chart would show an older state all through a long stretch without allocations.
    if (follows_rules(HEAP_RULES_OWN) && snapshots_would_miss(heap.changed_at, heap.instructions))
        take_snapshot(heap.changed_at, false);
    if (follows_rules(HEAP_RULES_MASSIF) && shrinks &&
        total + heap.stack_bytes > most_without_new_peak()) {
        heap.snapshot_peak_bytes = total + heap.stack_bytes;
        take_snapshot(now(), true);
    }
    return total;
}

// Of equal peaks, the last counts.
static void after_change(uint64_t total_before) {
    const uint64_t total = heap.bytes + heap.extra_bytes;
    heap.moved_bytes += max_u64(total, total_before) - min_u64(total, total_before);
    heap.changed_at = now();
    heap.highest_bytes = max_u64(heap.highest_bytes, heap.bytes);
    if (heap.bytes >= heap.peak_bytes) {
        heap.peak_bytes = heap.bytes;
        heap.peak_time = heap.changed_at;
        heap.peak_number++;
    }
    if (snapshots_are_due(heap.changed_at)) take_snapshot(heap.changed_at, false);
}

// Other threads go on meanwhile, so a thread looks again after a few microseconds in any case.
void ledger_note_stack(Thread *thread) {
    enum { MOST_INSTRUCTIONS_UNSEEN = 10000 };
    AllocatingThread *own = allocating_thread(thread);
    after_change(before_change(thread, true));
    const uint64_t others =
        heap.bytes + heap.extra_bytes + heap.stack_bytes - own->stack.counted_bytes;
    own->stack.look_below =
        own->stack.top - min_u64(own->stack.top, most_without_new_peak() - others);
    // A short run would else have hardly any snapshots.
    own->stack.look_at =
        own->clocked + min_u64(heap.instructions / MAX_SNAPSHOTS, MOST_INSTRUCTIONS_UNSEEN);
}

void ledger_drop_stack(Thread *thread) {
    set_stack_bytes(allocating_thread(thread), 0);
}

void ledger_drop_other_stacks(Thread *thread) {
    heap.stack_bytes = allocating_thread(thread)->stack.counted_bytes;
}

// What Valgrind's allocator adds to a new block. A huge one gets pages of its own, with headers in
// them. The allocator adds a little more where it does not split a free block, which is not
// modelled.
static uint64_t extra_bytes_for(uint64_t size_bytes) {
    enum { HUGE_BYTES = 4 << 20, HEADER_BYTES = 64 };
    if (!allocation_settings.alignment_bytes) return 0;
    uint64_t room = round_up(size_bytes, allocation_settings.alignment_bytes);
    if (room + HEADER_BYTES > HUGE_BYTES)
        room = round_up(room + HEADER_BYTES, arch_page_bytes()) - HEADER_BYTES;
    return allocation_settings.admin_bytes + room - size_bytes;
}

void ledger_allocate(Thread *thread, Block *block) {
    if (sites[block->site].is_ignored) return;
    const uint64_t total = before_change(thread, false);
    block->extra_bytes = block->start & ANNOUNCED_BLOCK ? allocation_settings.admin_bytes
                                                        : extra_bytes_for(block->size_bytes);
    enter(thread, block);
    after_change(total);
}

void ledger_free(Thread *thread, const Block *block) {
    if (sites[block->site].is_ignored) return;
    const uint64_t total = before_change(thread, true);
    leave(thread, block);
    after_change(total);
}

void ledger_resize(Thread *thread, const Block *old, Block *block) {
    if (follows_rules(HEAP_RULES_DHAT) || sites[old->site].is_ignored) block->site = old->site;
    if (sites[block->site].is_ignored) return ledger_free(thread, old);
    const uint64_t total = before_change(thread, block->size_bytes < old->size_bytes);
    // Valgrind's allocator leaves a block as it is if that has the room.
    const uint64_t room = old->size_bytes + old->extra_bytes;
    const bool stays = allocation_settings.alignment_bytes &&
                       block->size_bytes + allocation_settings.admin_bytes <= room;
    block->extra_bytes = stays ? room - block->size_bytes : extra_bytes_for(block->size_bytes);
    leave(thread, old);
    enter(thread, block);
    // DHAT counts a copy, whether or not the block has moved.
    SiteCounts *counts = &sites[block->site].counts;
    counts->read_bytes += min_u64(old->size_bytes, block->size_bytes);
    counts->written_bytes += min_u64(old->size_bytes, block->size_bytes);
    after_change(total);
}

void ledger_close(Thread *thread, ProgramEnd *end) {
    before_change(thread, false);
    end->time = now();
    end->peak_time = heap.peak_time;
    if (follows_rules(HEAP_RULES_OWN) && snapshot_count) take_snapshot(end->time, false);
}

SiteCounts ledger_counts_of(SiteId site) {
    SiteCounts counts = *counts_to_change(site);
    counts.lifetimes += counts.live.blocks * heap.instructions;
    return counts;
}
