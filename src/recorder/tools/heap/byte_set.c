#include "recorder/tools/heap/byte_set.h"

#include "recorder/core/recorder.h"
#include "recorder/tools/common/reserve.h"

#include <string.h>

// Enough for marks all through 512 GiB of memory.
enum { MAX_BITMAPS = 1 << 23 };

void byte_set_init(ByteSet *set) {
    uint64_t chunk_count = (USER_ADDRESS_LIMIT >> BYTE_CHUNK_SHIFT) + 1;
    *set = (ByteSet){reserve(chunk_count * sizeof *set->chunks),
                     reserve(MAX_BITMAPS * sizeof(ByteBitmap)), FIRST_OWN_BITMAP,
                     .hull = {UINT64_MAX, 0}};
}

static uint32_t new_bitmap(ByteSet *set, bool is_full) {
    uint32_t number = set->free_bitmap;
    if (number)
        set->free_bitmap = (uint32_t)set->bitmaps[number][0];
    else if ((number = set->bitmap_count++) == MAX_BITMAPS)
        recorder_fail(STATUS_FAILED, "the program has marked parts of more than 512 GiB of memory "
                                     "as inaccessible, which is the most that misscope can follow");
    memset(set->bitmaps[number], is_full ? 0xff : 0, sizeof(ByteBitmap));
    return number;
}

static void assign_bits(uint64_t *words, uint64_t from, uint64_t to, bool value) {
    while (from < to) {
        uint64_t count = min_u64(64 - from % 64, to - from);
        uint64_t mask = UINT64_MAX >> (64 - count) << from % 64;
        words[from / 64] = value ? words[from / 64] | mask : words[from / 64] & ~mask;
        from += count;
    }
}

static void assign_in_chunk(ByteSet *set, GuestAddress start, uint64_t size_bytes, bool is_member) {
    _Atomic uint32_t *chunk = &set->chunks[start >> BYTE_CHUNK_SHIFT];
    uint32_t number = *chunk, uniform = is_member ? BITMAP_FULL : BITMAP_EMPTY;
    if (number == uniform) return;
    if (size_bytes == BYTE_CHUNK_BYTES) {
        *chunk = uniform;
        if (number < FIRST_OWN_BITMAP) return;
        set->bitmaps[number][0] = set->free_bitmap;
        set->free_bitmap = number;
        return;
    }
    if (number < FIRST_OWN_BITMAP) *chunk = number = new_bitmap(set, number == BITMAP_FULL);
    uint64_t offset = start % BYTE_CHUNK_BYTES;
    assign_bits(set->bitmaps[number], offset, offset + size_bytes, is_member);
}

void byte_set_assign(ByteSet *set, AddressRange range, bool is_member) {
    if (is_member && range.start < range.end) {
        set->hull.start = min_u64(set->hull.start, range.start);
        set->hull.end = max_u64(set->hull.end, range.end);
    }
    GuestAddress end = min_u64(range.end, set->hull.end);
    for (GuestAddress at = max_u64(range.start, set->hull.start), next; at < end; at = next) {
        next = min_u64(round_down(at, BYTE_CHUNK_BYTES) + BYTE_CHUNK_BYTES, end);
        assign_in_chunk(set, at, next - at, is_member);
    }
}
