#include "recorder/tools/heap/shadow.h"

#include "recorder/core/assert.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"

#include <string.h>
#include <sys/mman.h>

// Huge blocks are often barely used, and their shadow should not be either.
enum { HUGE_GRANULES = (256 << 20) / GRANULE_BYTES, END_GRANULES = 2 * MAX_PAGE_BYTES };

static uint8_t *shadow_of(GuestAddress address) {
    return (uint8_t *)(SHADOW_BASE + (address >> GRANULE_SHIFT));
}

void shadow_close(GuestAddress start, uint64_t size_bytes) {
    SYS(SYS_mprotect, shadow_of(start), size_bytes / GRANULE_BYTES, PROT_NONE);
}

bool shadow_open(GuestAddress start, uint64_t size_bytes) {
    return !SYS(SYS_mprotect, shadow_of(start), size_bytes / GRANULE_BYTES, PROT_READ | PROT_WRITE);
}

void shadow_set(GuestAddress granule, uint64_t room_bytes) {
    recorder_assert(room_bytes <= SHADOW_REACH);
    *shadow_of(granule) = (uint8_t)(SHADOW_REACH - room_bytes);
}

void shadow_allow(GuestAddress start, uint64_t size_bytes) {
    recorder_assert(start % GRANULE_BYTES == 0);
    uint8_t *shadow = shadow_of(start);
    uint64_t index = 0;
    if (size_bytes >= SHADOW_REACH) {
        index = (size_bytes - SHADOW_REACH) / GRANULE_BYTES + 1;
        if (index < HUGE_GRANULES)
            memset(shadow, 0, index);
        else
            reserve_clear(shadow, index);
    }
    for (; index * GRANULE_BYTES < size_bytes; index++)
        shadow[index] = (uint8_t)(SHADOW_REACH - (size_bytes - index * GRANULE_BYTES));
}

void shadow_forbid(GuestAddress start, uint64_t size_bytes) {
    uint8_t *shadow = shadow_of(start);
    uint64_t count = (size_bytes + GRANULE_BYTES - 1) / GRANULE_BYTES;
    memset(shadow, SHADOW_REACH, min_u64(count, HUGE_GRANULES));
    if (count > HUGE_GRANULES) memset(shadow + count - END_GRANULES, SHADOW_REACH, END_GRANULES);
}
