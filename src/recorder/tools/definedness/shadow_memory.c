#include "recorder/tools/definedness/shadow_memory.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/definedness/long_fill.h"
#include "recorder/tools/definedness/shared_fill.h"
#include "recorder/tools/heap/blocks.h"

#include <sys/mman.h>

#define UNITS(count) ((uint64_t)(count) << UNIT_SHIFT)

// All shadow is one mapping above the program's stack, and the origins mirror it below the
// program's mappings. It must end this early: with vm.mmap_rnd_bits = 32, as on Ubuntu, the kernel
// may put the recorder at unit 0x70, and the heap's tables in the 1.7 units below.
enum { FIRST_SHADOW_UNIT = 0x56, SHADOW_UNITS = 24, ORIGINS_BELOW_UNITS = 0x23, MAPPED_UNITS = 4 };

// Addresses that agree in their low bits get in each other's way in the first-level cache: in the
// low 28 on AMD's processors, and in the low 12 on Intel's. So a byte and its shadow must not.
enum { SKEW_BYTES = 0x15800 };

// Less is always written out. It takes about as long as the system calls that would spare that.
enum { LARGE_BYTES = 1 << 20 };

static const uint64_t ALL_UNDEFINED = UINT64_MAX;

// Gives the units from `first` on their shadow at `*next`. The unit before them is their margin.
static void follow_units(uint64_t first, uint64_t count, uint64_t *next) {
    const uint64_t distance = UNITS(*next) + SKEW_BYTES - UNITS(first);
    if (first) UNIT_TABLE->distances[first - 1] = distance;
    for (uint64_t unit = first; unit < first + count; unit++) {
        UNIT_TABLE->distances[unit] = UNIT_TABLE->distances_to_read[unit] = distance;
        UNIT_TABLE->is_followed[unit] = true;
    }
    *next += count;
}

// The shadow's units are: zeros; the fixed image's; the shared one, which is also the heap's
// margin; the heap's; another margin; and the mappings'.
void memory_init(void) {
    const uint64_t size_bytes = UNITS(SHADOW_UNITS) + LARGE_BYTES; // with room for the skew
    reserve_at(UNIT_TABLE_ADDRESS, sizeof(UnitTable), MAPPING_RECORDER);
    reserve_at(UNITS(FIRST_SHADOW_UNIT), size_bytes, MAPPING_RECORDER);
    if (definedness_settings.tracks_origins)
        reserve_at(UNITS(FIRST_SHADOW_UNIT - ORIGINS_BELOW_UNITS), size_bytes, MAPPING_RECORDER);
    // The upper half of the table is for the kernel's addresses, which are negative.
    for (unsigned unit = 0; unit < UNIT_COUNT; unit++) {
        const uint64_t start = UNITS((int8_t)unit);
        UNIT_TABLE->distances_to_read[unit] = UNITS(FIRST_SHADOW_UNIT) - start;
        UNIT_TABLE->distances[unit] = UNITS(FIRST_SHADOW_UNIT + 2) + SKEW_BYTES - start;
    }
    uint64_t next = FIRST_SHADOW_UNIT + 1;
    follow_units(0, 1, &next);
    next++;
    follow_units(HEAP_BASE >> UNIT_SHIFT, HEAP_BYTES >> UNIT_SHIFT, &next);
    next++;
    follow_units((ARCH_WINDOW_TOP >> UNIT_SHIFT) + 1 - MAPPED_UNITS, MAPPED_UNITS, &next);
    recorder_assert(next == FIRST_SHADOW_UNIT + SHADOW_UNITS);
    shared_fill_init();
}

// The range's shadow, as far as that is in one piece. It is empty if the start is not followed.
typedef struct {
    uint8_t *bytes;
    uint64_t size_bytes;
} ShadowRange;

static ShadowRange shadow_range(GuestAddress start, uint64_t size_bytes) {
    uint8_t *bytes = memory_shadow(start);
    if (!bytes) return (ShadowRange){0};
    uint64_t room_bytes = UNITS(1) - start % UNITS(1);
    while (room_bytes < size_bytes && memory_shadow(start + room_bytes)) room_bytes += UNITS(1);
    return (ShadowRange){bytes, min_u64(size_bytes, room_bytes)};
}

static AddressRange whole_pages(ShadowRange range) {
    return (AddressRange){round_up((uint64_t)range.bytes, arch_page_bytes()),
                          round_down((uint64_t)range.bytes + range.size_bytes, arch_page_bytes())};
}

enum { WORD_BYTES = sizeof(ShadowWord), STRIDE_BYTES = 4 * WORD_BYTES };

static void fill(uint8_t *at, const uint8_t *end, uint64_t word) {
    if (end - at >= LONG_FILL_BYTES) {
        const uint64_t count = (uint64_t)(end - at) / WORD_BYTES;
        long_fill(at, word, count);
        at += count * WORD_BYTES;
    }
    for (; end - at >= STRIDE_BYTES; at += STRIDE_BYTES) {
        ShadowWord *words = (ShadowWord *)at;
        words[0] = words[1] = words[2] = words[3] = word;
    }
    for (; end - at >= WORD_BYTES; at += WORD_BYTES) *(ShadowWord *)at = word;
    for (; at < end; at++) *at = (uint8_t)word;
}

// Fills what lies before and after the pages.
static void fill_around(ShadowRange range, AddressRange pages, uint64_t word) {
    fill(range.bytes, (uint8_t *)pages.start, word);
    fill((uint8_t *)pages.end, range.bytes + range.size_bytes, word);
}

static const uint8_t *skip_defined(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= STRIDE_BYTES; at += STRIDE_BYTES) {
        const ShadowWord *words = (const ShadowWord *)at;
        if (words[0] | words[1] | words[2] | words[3]) break;
    }
    while (end - at >= WORD_BYTES && !*(const ShadowWord *)at) at += WORD_BYTES;
    while (at < end && !*at) at++;
    return at;
}

// It writes only to pages that need it, so that untouched shadow stays without memory.
static void clear(ShadowRange range) {
    uint8_t *at = range.bytes, *end = at + range.size_bytes;
    while ((at += skip_defined(at, end) - at) < end) {
        uint8_t *page_end =
            (uint8_t *)min_u64(round_up((uint64_t)at + 1, arch_page_bytes()), (uint64_t)end);
        fill(at, page_end, 0);
        at = page_end;
    }
}

// A new mapping also takes the place of any shared fill. Under a seccomp filter none is made.
static bool replace_pages(ShadowRange range) {
    AddressRange pages = whole_pages(range);
    uint64_t size_bytes = pages.end - pages.start;
    if (pages.start >= pages.end || recorder.filtered ||
        sys_failed(SYS(SYS_mmap, pages.start, size_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0)))
        return false;
    SYS(SYS_madvise, pages.start, size_bytes, MADV_DONTDUMP);
    fill_around(range, pages, 0);
    return true;
}

// Blocks are often barely used. So once the heap is this large, the shadow of a large block takes
// memory only where the program touches the block. That costs a page fault each time.
static bool should_spare_memory(ShadowRange range) {
    enum { LARGE_HEAP_BYTES = 256 << 20 };
    return range.size_bytes >= LARGE_BYTES &&
           max_u64(range.size_bytes, blocks_live_bytes()) >= LARGE_HEAP_BYTES;
}

void memory_define(GuestAddress start, uint64_t size_bytes) {
    ShadowRange range = shadow_range(start, size_bytes);
    if (!should_spare_memory(range) || !replace_pages(range)) clear(range);
}

void memory_discard(GuestAddress start, uint64_t size_bytes) {
    ShadowRange range = shadow_range(start, size_bytes);
    if (!replace_pages(range)) clear(range);
}

static Origin *origin_place(const uint8_t *shadow) {
    return (Origin *)(round_down((uint64_t)shadow, sizeof(Origin)) - UNITS(ORIGINS_BELOW_UNITS) +
                      SKEW_BYTES);
}

void memory_undefine(GuestAddress start, uint64_t size_bytes, Origin origin) {
    ShadowRange range = shadow_range(start, size_bytes);
    if (should_spare_memory(range) && shared_fill_map(whole_pages(range))) {
        fill_around(range, whole_pages(range), ALL_UNDEFINED);
        size_bytes = LARGE_BYTES; // memory_origin() finds the rest
    } else {
        fill(range.bytes, range.bytes + range.size_bytes, ALL_UNDEFINED);
    }
    memory_set_origin(start, size_bytes, origin);
}

static void copy_origins(GuestAddress to, GuestAddress from, uint64_t size_bytes) {
    for (uint64_t done = 0;
         (done += memory_defined_bytes(to + done, size_bytes - done)) < size_bytes;) {
        memory_set_origin(to + done, 1, memory_origin(from + done));
        done = min_u64(round_up(to + done + 1, sizeof(Origin)) - to, size_bytes);
    }
}

void memory_copy(GuestAddress to, GuestAddress from, uint64_t size_bytes) {
    ShadowRange target = shadow_range(to, size_bytes), source = shadow_range(from, size_bytes);
    uint64_t done = 0, end = min_u64(target.size_bytes, source.size_bytes);
    // Shadow that is right already is not written, for the same reason as in clear().
    for (; to - from >= WORD_BYTES && end - done >= WORD_BYTES; done += WORD_BYTES) {
        uint64_t word = *(ShadowWord *)(source.bytes + done);
        if (*(ShadowWord *)(target.bytes + done) != word)
            *(ShadowWord *)(target.bytes + done) = word;
    }
    for (; done < end; done++) target.bytes[done] = source.bytes[done];
    if (end < size_bytes) memory_define(to + end, size_bytes - end);
    if (definedness_settings.tracks_origins) copy_origins(to, from, end);
}

uint64_t memory_defined_bytes(GuestAddress start, uint64_t size_bytes) {
    const uint8_t *shadow = memory_shadow(start);
    if (shadow && size_bytes <= UNIT_MARGIN_BYTES)
        return (uint64_t)(skip_defined(shadow, shadow + size_bytes) - shadow);
    ShadowRange range = shadow_range(start, size_bytes);
    if (!range.bytes) return size_bytes;
    uint64_t count =
        (uint64_t)(skip_defined(range.bytes, range.bytes + range.size_bytes) - range.bytes);
    return count < range.size_bytes ? count : size_bytes;
}

Origin memory_origin(GuestAddress address) {
    const uint8_t *shadow = memory_shadow(address);
    if (!definedness_settings.tracks_origins || !shadow) return 0;
    Origin origin = *origin_place(shadow);
    return origin || !in_heap(address)
               ? origin
               : origin_of(ORIGIN_HEAP, slot_of(address).block->allocated_at);
}

void memory_set_origin(GuestAddress start, uint64_t size_bytes, Origin origin) {
    if (!definedness_settings.tracks_origins) return;
    ShadowRange range = shadow_range(start, size_bytes);
    if (!range.size_bytes) return;
    Origin *last = origin_place(range.bytes + range.size_bytes - 1);
    fill((uint8_t *)origin_place(range.bytes), (uint8_t *)(last + 1), origin);
}
