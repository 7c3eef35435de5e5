// A set of bytes of the address space. Each chunk of 64 KiB has a bitmap, but chunks that are
// wholly in the set or wholly outside it share two, so a large range costs four bytes for each
// chunk.
//
// Changes need the heap's lock. Reading needs none, and uses no vector register.
#pragma once

#include "recorder/core/guest_memory.h"
#include "recorder/linux/sys.h"
#include "trace/record.h"

enum { BYTE_CHUNK_SHIFT = 16, BYTE_CHUNK_BYTES = 1 << BYTE_CHUNK_SHIFT };
enum { BITMAP_EMPTY, BITMAP_FULL, FIRST_OWN_BITMAP };

typedef uint64_t ByteBitmap[BYTE_CHUNK_BYTES / 64];

typedef struct {
    _Atomic uint32_t *chunks; // the number of each one's bitmap
    ByteBitmap *bitmaps;
    uint32_t bitmap_count, free_bitmap; // free ones are linked through their first words
    AddressRange hull;                  // holds all that was ever added
} ByteSet;

// The caller holds the recorder's lock.
void byte_set_init(ByteSet *set);

// Adds the bytes, or takes them out. The range ends within the address space.
void byte_set_assign(ByteSet *set, AddressRange range, bool is_member);

// How many bytes in a row, from `start` on and at most `limit`, are members, or are not.
static inline uint64_t byte_set_run(const ByteSet *set, GuestAddress start, uint64_t limit,
                                    bool are_members) {
    for (uint64_t done = 0; done < limit;) {
        GuestAddress at = start + done;
        if (at >= set->hull.end) return are_members ? done : limit;
        uint32_t number = set->chunks[at >> BYTE_CHUNK_SHIFT];
        if (number < FIRST_OWN_BITMAP) {
            if ((number == BITMAP_FULL) != are_members) return done;
            done += BYTE_CHUNK_BYTES - at % BYTE_CHUNK_BYTES;
            continue;
        }
        uint64_t word = set->bitmaps[number][at % BYTE_CHUNK_BYTES / 64];
        uint64_t others = (are_members ? ~word : word) >> at % 64;
        if (others) return min_u64(done + (uint64_t)__builtin_ctzll(others), limit);
        done += 64 - at % 64;
    }
    return limit;
}
