#include "recorder/tools/heap/mappings.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/state.h"

#include <string.h>

enum { MAX_MAPPINGS = 1 << 26 };

typedef struct {
    GuestAddress start, end;
    GuestAddress dead_end; // from `start`; or 0
    StackId made_at;
    bool is_stack;
    bool is_counted; // of the pieces of one mapping, only one is
} TrackedMapping;

// By falling address, since new ones mostly go below the others.
static TrackedMapping *mappings;
static size_t count;
static AddressRange first_stack_dead;
static GuestAddress highest_break;
static uint64_t taken_bytes;

void mappings_init(void) {
    mappings = reserve(MAX_MAPPINGS * sizeof *mappings);
}

// How many mappings end above the address.
static size_t count_above(GuestAddress address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings[middle].end > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static TrackedMapping *find(GuestAddress address) {
    size_t above = count_above(address);
    return above && mappings[above - 1].start <= address ? &mappings[above - 1] : NULL;
}

bool mappings_hold(GuestAddress address) {
    return find(address);
}

bool mappings_is_stack(GuestAddress address) {
    const TrackedMapping *mapping = find(address);
    return (mapping && mapping->is_stack) ||
           (address_map_flags(address, address + 1) & MAPPING_STACK);
}

uint64_t mappings_room(GuestAddress start, uint64_t wanted) {
    GuestAddress at = start;
    for (const Mapping *mapping; at - start < wanted && (mapping = address_map_find(at)) &&
                                 !(mapping->flags & MAPPING_RECORDER);)
        at = mapping->end;
    return at - start;
}

static void insert(TrackedMapping mapping) {
    if (count == MAX_MAPPINGS)
        recorder_fail(STATUS_FAILED,
                      "the program has more than %d anonymous mappings, which is the most that "
                      "misscope can follow",
                      MAX_MAPPINGS);
    size_t index = count_above(mapping.end);
    memmove(mappings + index + 1, mappings + index, (count++ - index) * sizeof mapping);
    mappings[index] = mapping;
}

void mappings_add(Thread *thread, AddressRange range, bool is_stack) {
    Backtrace trace;
    unwind(&thread->context, thread->context.pc - 1, heap_settings.max_frames, &trace);
    mappings_remove(range);
    heap_lock();
    StackId stack = stacks_intern(&trace, NULL);
    totals_add(&mapping_totals, stack, range.end - range.start);
    heap_unlock();
    insert((TrackedMapping){range.start, range.end, 0, stack, is_stack, true});
    if (!is_stack && !allocators_made_call(trace.frames, trace.count))
        taken_bytes += range.end - range.start;
}

void mappings_note_break(Thread *thread, GuestAddress address) {
    Backtrace trace;
    unwind(&thread->context, thread->context.pc - 1, heap_settings.max_frames, &trace);
    if (highest_break && address > highest_break &&
        !allocators_made_call(trace.frames, trace.count))
        taken_bytes += address - highest_break;
    highest_break = max_u64(highest_break, address);
}

uint64_t mappings_taken_bytes(void) {
    return taken_bytes;
}

// Takes the range out of one mapping, which it overlaps.
static void cut(size_t index, AddressRange range) {
    TrackedMapping whole = mappings[index], below = whole, above = whole;
    memmove(mappings + index, mappings + index + 1, (--count - index) * sizeof whole);
    below.end = max_u64(range.start, whole.start);
    above.start = min_u64(range.end, whole.end);
    below.dead_end = above.dead_end = 0;
    bool keeps_below = below.start < below.end, keeps_above = above.start < above.end;
    above.is_counted &= !keeps_below;
    if (keeps_below) insert(below);
    if (keeps_above) insert(above);
    heap_lock();
    totals_remove(
        &mapping_totals, whole.made_at,
        (HeapAmount){above.start - below.end, whole.is_counted && !keeps_below && !keeps_above});
    heap_unlock();
}

void mappings_remove(AddressRange range) {
    for (size_t above; (above = count_above(range.start)) && mappings[above - 1].start < range.end;)
        cut(above - 1, range);
}

void mappings_set_stack_end(const Thread *thread, GuestAddress lowest) {
    GuestAddress sp = arch_sp(&thread->context);
    bool is_nested = on_alternate_stack(&thread->signals, sp);
    TrackedMapping *own = find(arch_thread_pointer(&thread->context));
    if (own && own->is_stack) own->dead_end = own == find(sp) && !is_nested ? lowest : 0;
    if (is_nested) return;
    GuestAddress start = sp; // the program may have changed the protection of parts
    for (const Mapping *part;
         (part = address_map_find(start - 1)) && (part->flags & MAPPING_STACK);)
        start = part->start;
    if (start != sp) first_stack_dead = (AddressRange){start, lowest};
}

void mappings_clear_stack_end(const Thread *thread) {
    TrackedMapping *own = find(arch_thread_pointer(&thread->context));
    if (own) own->dead_end = 0;
    if (address_map_flags(arch_sp(&thread->context), arch_sp(&thread->context) + 1) & MAPPING_STACK)
        first_stack_dead = (AddressRange){0};
}

bool mappings_next_dead(GuestAddress address, AddressRange *dead) {
    for (size_t above = count_above(address); above; above--) {
        *dead = (AddressRange){mappings[above - 1].start, mappings[above - 1].dead_end};
        if (dead->end > max_u64(address, dead->start)) return true;
    }
    *dead = first_stack_dead; // nothing is mapped above it
    return dead->end > address;
}
