#include "recorder/tools/heap/blocks.h"

#include "recorder/core/assert.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/shadow.h"
#include "recorder/tools/heap/state.h"

#include <string.h>
#include <sys/mman.h>

// The gap behind a block: without access checks, and the range of an eighth of its size with them.
enum { PLAIN_GAP_BYTES = 8, MIN_GAP_BYTES = 32, MAX_GAP_BYTES = HEAP_MAX_GAP_BYTES };
// A large slot gives its pages back when it leaves the quarantine, unless so few bytes of such
// slots are kept that it is cheaper to save the page faults of its next use.
enum { LARGE_BYTES = 128 << 10, MAX_KEPT_BYTES = 64 << 20 };

#define MAX_BLOCK_BYTES (CLASS_AREA_BYTES / 4)

// Freed blocks, oldest first.
typedef struct {
    GuestAddress *starts;
    uint64_t first, last; // modulo the capacity
} QuarantineQueue;

static struct {
    // Large blocks leave first, so that one of them does not push out all the small ones.
    QuarantineQueue small, large;
    uint64_t capacity, bytes, max_bytes, large_bytes;
} quarantine;

static uint64_t kept_bytes; // in large free slots whose pages were not given back
static uint64_t max_block_bytes;
static uint32_t next_serial;
static bool is_all_open;
static uint64_t live_bytes;

void blocks_init(void) {
    reserve_at(HEAP_BASE, HEAP_BYTES, MAPPING_LENT | MAPPING_READ | MAPPING_WRITE);
    if (heap_checks_accesses()) shadow_close(HEAP_BASE, HEAP_BYTES);
    slots_init();

    // As much as Memcheck holds back. Without checks, only enough that a dangling pointer seldom
    // hides a leak, and little enough to stay in the processor's cache.
    quarantine.max_bytes = heap_checks_accesses() ? 20000000 : 128 << 10;
    enum { LARGE_SHARE = 20 }; // a block is large here if fewer than so many fill the quarantine
    quarantine.large_bytes = quarantine.max_bytes / LARGE_SHARE;
    const MemcheckSettings *chosen = &heap_settings.memcheck;
    if (chosen->quarantine_bytes.is_given) quarantine.max_bytes = chosen->quarantine_bytes.value;
    if (chosen->large_block_bytes.is_given)
        quarantine.large_bytes = chosen->large_block_bytes.value;
    // Enough entries for a quarantine that is full of the smallest blocks.
    quarantine.capacity = 2;
    while (quarantine.capacity < quarantine.max_bytes / MIN_ALIGNMENT + 2) quarantine.capacity *= 2;
    quarantine.small.starts = reserve(2 * quarantine.capacity * sizeof(GuestAddress));
    quarantine.large.starts = quarantine.small.starts + quarantine.capacity;

    // The kernel would refuse the program's own allocator more than there is.
    max_block_bytes = min_u64(MAX_BLOCK_BYTES, heap_settings.memory_bytes);
}

// Even without checks there is a gap, so that a pointer to a block's end is none to the next.
static uint64_t with_gap(uint64_t size_bytes) {
    if (!heap_checks_accesses()) return size_bytes + PLAIN_GAP_BYTES;
    // Memcheck has a red zone on each side of a block, so two of them lie between two blocks.
    uint64_t least_bytes = max_u64(MIN_GAP_BYTES, 2 * (uint64_t)heap_settings.memcheck.gap_bytes);
    return size_bytes + min_u64(max_u64(size_bytes / 8, least_bytes), MAX_GAP_BYTES);
}

static unsigned class_for(uint64_t size_bytes, uint64_t alignment) {
    if (heap_checks_accesses()) alignment = max_u64(alignment, GRANULE_BYTES);
    unsigned number = slots_class_holding(round_up(with_gap(size_bytes), alignment));
    while (size_classes[number].slot_bytes & (alignment - 1)) number++;
    return number;
}

// Page faults are much of the cost of a growing heap, so a busy class gets huge pages.
static void ask_for_huge_pages(unsigned number) {
    const SizeClass *class = &size_classes[number];
    if (class->slot_bytes >= LARGE_BYTES || recorder.filtered) return;
    SYS(SYS_madvise, slot_at(number, 0).start + arch_huge_page_bytes(),
        CLASS_AREA_BYTES - arch_huge_page_bytes(), MADV_HUGEPAGE);
    SYS(SYS_madvise, (uint8_t *)class->blocks + arch_huge_page_bytes(),
        round_down(CLASS_AREA_BYTES / class->slot_bytes * sizeof(HeapBlock), arch_page_bytes()) -
            arch_huge_page_bytes(),
        MADV_HUGEPAGE);
}

void blocks_open_all(void) {
    if (!is_all_open) is_all_open = shadow_open(HEAP_BASE, HEAP_BYTES);
}

// Forbids a slot before its first use, with a margin before it and the rest of its last span.
static bool forbid_new_slot(HeapSlot slot) {
    SizeClass *class = slot_class(slot);
    GuestAddress area = round_down(slot.start, CLASS_AREA_BYTES);
    GuestAddress start = area + (uint64_t) class->open_spans * SHADOW_PAGE_SPAN;
    GuestAddress end = round_up(slot.start + class->slot_bytes, SHADOW_PAGE_SPAN);
    if (end <= start) return true;
    start = max_u64(start, round_down(slot.start - MAX_GAP_BYTES, SHADOW_PAGE_SPAN));
    if (!is_all_open && !shadow_open(start, end - start)) return false;
    shadow_forbid(start, end - start);
    class->open_spans = (uint32_t)((end - area) / SHADOW_PAGE_SPAN);
    return true;
}

// Returns 0 if the class is full.
static uint32_t take_new_slot(unsigned number) {
    SizeClass *class = &size_classes[number];
    uint64_t end_bytes = (class->used + UINT64_C(1)) * class->slot_bytes;
    if (end_bytes + class->slot_bytes > CLASS_AREA_BYTES || class->used > INT32_MAX ||
        (heap_checks_accesses() && !forbid_new_slot(slot_at(number, class->used))))
        return 0;
    if (end_bytes - arch_huge_page_bytes() < class->slot_bytes) ask_for_huge_pages(number);
    return class->used++;
}

// shadow_forbid() skips the middle of a huge slot, so the gap behind a large block is forbidden
// here.
static void allow_block(HeapSlot slot, uint64_t from_bytes, uint64_t size_bytes) {
    shadow_allow(slot.start + from_bytes, size_bytes - from_bytes);
    if (slot_class(slot)->slot_bytes >= LARGE_BYTES)
        shadow_forbid(slot.start + round_up(size_bytes, GRANULE_BYTES),
                      MAX_GAP_BYTES - GRANULE_BYTES);
}

static bool take_slot(uint64_t size_bytes, uint64_t alignment, HeapSlot *slot) {
    if (size_bytes > max_block_bytes || alignment > max_block_bytes) return false;
    unsigned number = class_for(size_bytes, alignment);
    SizeClass *class = &size_classes[number];
    uint32_t index =
        class->free_count ? class->free_slots[--class->free_count] : take_new_slot(number);
    if (!index) return false;
    *slot = slot_at(number, index);
    recorder_assert(slot->block->state != BLOCK_LIVE);
    if (slot->block->is_dirty && class->slot_bytes >= LARGE_BYTES) kept_bytes -= class->slot_bytes;
    if (heap_checks_accesses()) allow_block(*slot, 0, size_bytes);
    return true;
}

static void begin_block(HeapSlot slot, uint64_t size_bytes, AllocatorFamily family, StackId stack) {
    *slot.block = (HeapBlock){.size_bytes = size_bytes % (UINT64_C(1) << BLOCK_SIZE_BITS),
                              .state = BLOCK_LIVE,
                              .family = family,
                              .allocated_at = stack,
                              .serial = next_serial++};
    live_bytes += size_bytes;
    totals_add(&block_totals, stack, size_bytes);
}

static void end_block(HeapSlot slot) {
    recorder_assert(slot.block->state == BLOCK_LIVE);
    live_bytes -= slot.block->size_bytes;
    totals_remove(&block_totals, slot.block->allocated_at, (HeapAmount){slot.block->size_bytes, 1});
    if (!marks.exist) return;
    marks_reset_slot(slot);
    client_blocks_forget_freed(slot.start, slot.block->size_bytes);
}

GuestAddress blocks_allocate(uint64_t size_bytes, uint64_t alignment, AllocatorFamily family,
                             StackId stack, bool *is_dirty) {
    HeapSlot slot;
    if (!take_slot(size_bytes, alignment, &slot)) return 0;
    *is_dirty = slot.block->is_dirty;
    begin_block(slot, size_bytes, family, stack);
    return slot.start;
}

static uint64_t quarantine_bytes(const HeapBlock *block) {
    return max_u64(block->size_bytes, MIN_ALIGNMENT);
}

static GuestAddress *queue_entry(const QuarantineQueue *queue, uint64_t position) {
    return &queue->starts[position & (quarantine.capacity - 1)];
}

static void release_oldest(QuarantineQueue *queue) {
    enum { PREFETCH_DISTANCE = 8 };
    HeapSlot slot = slot_of(*queue_entry(queue, queue->first++));
    if (queue->last - queue->first > PREFETCH_DISTANCE) {
        GuestAddress coming = *queue_entry(queue, queue->first + PREFETCH_DISTANCE);
        __builtin_prefetch((void *)coming, 1);
        __builtin_prefetch(slot_of(coming).block, 1);
    }
    SizeClass *class = slot_class(slot);
    quarantine.bytes -= quarantine_bytes(slot.block);
    class->free_slots[class->free_count++] = (uint32_t)slot_index(slot);
    if (class->slot_bytes < LARGE_BYTES) return;
    slot.block->is_dirty = kept_bytes + class->slot_bytes <= MAX_KEPT_BYTES;
    if (slot.block->is_dirty)
        kept_bytes += class->slot_bytes;
    else
        reserve_clear((void *)slot.start, class->slot_bytes);
}

void blocks_free(HeapSlot slot, StackId stack) {
    end_block(slot);
    if (heap_checks_accesses()) shadow_forbid(slot.start, slot.block->size_bytes);
    if (heap_watcher) heap_watcher->bytes_are_taken(slot.start, slot.block->size_bytes);
    slot.block->state = BLOCK_FREED;
    slot.block->is_dirty = true;
    slot.block->freed_at = stack;
    const HeapChoice fill = heap_settings.memcheck.freed_fill;
    if (fill.is_given) memset((void *)slot.start, (int)fill.value, slot.block->size_bytes);
    bool is_large = slot.block->size_bytes > quarantine.large_bytes;
    QuarantineQueue *queue = is_large ? &quarantine.large : &quarantine.small;
    recorder_assert(queue->last - queue->first < quarantine.capacity);
    *queue_entry(queue, queue->last++) = slot.start;
    quarantine.bytes += quarantine_bytes(slot.block);
    while (quarantine.bytes > quarantine.max_bytes)
        release_oldest(quarantine.large.first != quarantine.large.last ? &quarantine.large
                                                                       : &quarantine.small);
}

// Moving a block exposes stale pointers to it, but moving a large one at each step of its growth
// would take quadratic time.
static bool stays_in_place(HeapSlot slot, uint64_t size_bytes, uint64_t alignment) {
    return size_bytes <= max_block_bytes && alignment <= max_block_bytes &&
           (!heap_checks_accesses() || size_bytes >= LARGE_BYTES / 2) &&
           &size_classes[class_for(size_bytes, alignment)] == slot_class(slot);
}

static void move_shadow_end(HeapSlot slot, uint64_t old_bytes, uint64_t new_bytes) {
    uint64_t same_bytes = round_down(min_u64(old_bytes, new_bytes), GRANULE_BYTES);
    same_bytes -= min_u64(same_bytes, SHADOW_REACH);
    shadow_forbid(slot.start + same_bytes, old_bytes - same_bytes);
    allow_block(slot, same_bytes, new_bytes);
    if (heap_watcher && new_bytes < old_bytes)
        heap_watcher->bytes_are_taken(slot.start + new_bytes, old_bytes - new_bytes);
}

bool blocks_set_size(HeapSlot slot, uint64_t size_bytes) {
    uint64_t old_bytes = slot.block->size_bytes;
    if (size_bytes > max_block_bytes || with_gap(size_bytes) > slot_class(slot)->slot_bytes)
        return false;
    slot.block->size_bytes = size_bytes % (UINT64_C(1) << BLOCK_SIZE_BITS);
    if (heap_checks_accesses()) move_shadow_end(slot, old_bytes, size_bytes);
    live_bytes += size_bytes - old_bytes;
    totals_change(slot.block->allocated_at, (HeapAmount){old_bytes, 1},
                  (HeapAmount){size_bytes, 1});
    return true;
}

GuestAddress blocks_resize(HeapSlot old, uint64_t size_bytes, uint64_t alignment,
                           AllocatorFamily family, StackId stack) {
    uint64_t old_bytes = old.block->size_bytes;
    HeapSlot slot = old;
    bool is_dirty = true, stays = stays_in_place(old, size_bytes, alignment);
    if (!stays && !take_slot(size_bytes, alignment, &slot)) return 0;
    uint64_t kept_bytes = min_u64(old_bytes, size_bytes);
    marks_pick_up(old.start, kept_bytes);
    if (stays) {
        if (heap_checks_accesses()) move_shadow_end(old, old_bytes, size_bytes);
        end_block(old);
    } else {
        is_dirty = slot.block->is_dirty;
        memcpy((void *)slot.start, (void *)old.start, kept_bytes);
        if (heap_watcher) heap_watcher->bytes_are_copied(slot.start, old.start, kept_bytes);
        blocks_free(old, stack);
    }
    if (is_dirty && size_bytes > old_bytes)
        memset((void *)(slot.start + old_bytes), 0, size_bytes - old_bytes);
    begin_block(slot, size_bytes, family, stack);
    marks_put_down(old.start, slot.start, kept_bytes);
    return slot.start;
}

uint64_t blocks_live_bytes(void) {
    return live_bytes;
}

bool blocks_nearest(GuestAddress address, HeapSlot *nearest) {
    if (!in_heap(address)) return false;
    HeapSlot slot = slot_of(address),
             next = {slot.start + slot_class(slot)->slot_bytes, slot.block + 1};
    uint64_t distance = address - min_u64(address, slot.start + slot.block->size_bytes);
    bool prefers_next = slot.block->state == BLOCK_UNUSED ||
                        (next.block->state == BLOCK_LIVE && next.start - address < distance);
    *nearest = prefers_next && next.block->state != BLOCK_UNUSED ? next : slot;
    if (nearest->block->state == BLOCK_UNUSED && slot_index(slot) == slot_class(slot)->used &&
        slot_index(slot) > 1)
        *nearest = slot_of(slot.start - 1);
    return nearest->block->state != BLOCK_UNUSED;
}
