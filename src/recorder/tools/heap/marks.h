// Which bytes the program may access. Left alone, those are all bytes outside the heap, and the
// live blocks within it. A program that has an allocator of its own can mark any byte otherwise.
//
// Most programs mark nothing, and then pay one test of `marks.exist`.
#pragma once

#include "recorder/tools/heap/byte_set.h"
#include "recorder/tools/heap/slots.h"

typedef struct {
    bool exist, exist_outside_heap;
    ByteSet forbidden; // outside the heap, or in live blocks
    ByteSet allowed;   // in the heap, outside live blocks
    ByteSet ignored;   // errors at these bytes are not reported
    ByteSet carried;   // the forbidden bytes of memory that is being moved, at its old address
} Marks;

extern Marks marks;

// How many bytes the program may access from this address on. A result of `wanted` or more means
// only that there is enough. It needs no lock, and uses no vector register.
static inline uint64_t marks_room(GuestAddress address, uint64_t wanted) {
    if (!marks.exist) return slots_room(address);
    // A wild size must not make this walk the whole address space.
    const uint64_t farthest_bytes = UINT64_C(1) << 36;
    uint64_t done = 0, limit = min_u64(wanted, farthest_bytes);
    for (uint64_t step = 1; step && done < limit; done += step) {
        uint64_t live = slots_room(address + done);
        step = live ? byte_set_run(&marks.forbidden, address + done, min_u64(live, limit - done),
                                   false)
                    : byte_set_run(&marks.allowed, address + done, limit - done, true);
    }
    return done == limit ? wanted : done;
}

// The caller holds the recorder's lock.
void marks_init(void);

// The caller holds the heap's lock for the rest. Any range will do.

void marks_forbid(GuestAddress start, uint64_t size_bytes);
void marks_allow(GuestAddress start, uint64_t size_bytes);
void marks_ignore(GuestAddress start, uint64_t size_bytes, bool ignores);

// A block of the slot begins or ends, which overrides its marks. The caller sets the shadow.
void marks_reset_slot(HeapSlot slot);

// Marks move with their bytes, in realloc() and mremap(). The first call comes before the old
// memory ends. The second comes after the new memory has begun, with the same `from` and size; or
// with a `to` of 0 if the move has failed.
void marks_pick_up(GuestAddress from, uint64_t size_bytes);
void marks_put_down(GuestAddress from, GuestAddress to, uint64_t size_bytes);
