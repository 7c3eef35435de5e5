#include "recorder/tools/heap/blocks.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/shadow.h"
#include "recorder/tools/heap/state.h"

#include <string.h>
#include <sys/mman.h>

// Slots grow by 16 bytes up to 256, and then by four steps to each power of two.
enum { LINEAR_CLASSES = 16, LINEAR_SHIFT = 8, STEPS = 4 };
enum { PLAIN_GAP_BYTES = 8, MIN_GAP_BYTES = 32, MAX_GAP_BYTES = 4096 };
enum { LARGE_BYTES = 128 << 10, MAX_KEPT_BYTES = 64 << 20 };

#define CLASS_AREA_BYTES (UINT64_C(1) << CLASS_AREA_SHIFT)
#define HEAP_BYTES (CLASS_COUNT * CLASS_AREA_BYTES)
#define MAX_BLOCK_BYTES (CLASS_AREA_BYTES / 4)

// Freed blocks, oldest first.
typedef struct {
    GuestAddress *starts;
    uint64_t first, last; // modulo the capacity
} Queue;

SizeClass size_classes[CLASS_COUNT];

static struct {
    // Large blocks leave first, so that one of them does not push out all the small ones.
    Queue small, large;
    uint64_t capacity, bytes, max_bytes;
} quarantine;

static uint64_t kept_bytes; // in large free slots whose pages were not given back
static uint64_t max_block_bytes;
static uint32_t next_serial;
static bool is_all_open;
static uint64_t live_bytes;

// Large slots get an extra line, or their starts would all compete for a few sets of the
// processor's caches. Powers of two stay as they are, for blocks that must be aligned.
static uint64_t class_slot_bytes(unsigned number) {
    enum { LINE_BYTES = 64, SKEWED_BYTES = 1024 };
    if (number < LINEAR_CLASSES) return (number + UINT64_C(1)) * MIN_ALIGNMENT;
    uint64_t base = UINT64_C(1) << (LINEAR_SHIFT + (number - LINEAR_CLASSES) / STEPS);
    unsigned steps = (number - LINEAR_CLASSES) % STEPS + 1;
    return base + base / STEPS * steps + (base >= SKEWED_BYTES && steps < STEPS ? LINE_BYTES : 0);
}

static unsigned class_holding(uint64_t size_bytes) {
    if (size_bytes <= 1 << LINEAR_SHIFT) return (unsigned)(size_bytes - 1) / MIN_ALIGNMENT;
    unsigned shift = 63 - (unsigned)__builtin_clzll(size_bytes - 1);
    return LINEAR_CLASSES + (shift - LINEAR_SHIFT) * STEPS +
           (unsigned)((size_bytes - 1) >> (shift - 2)) % STEPS;
}

static void init_class(SizeClass *class, uint64_t slot_bytes, uint8_t **tables) {
    uint64_t slot_count = CLASS_AREA_BYTES / slot_bytes + 2;
    // What is left of a size and of an offset has 64 bits at most, so their quotient is exact.
    unsigned shift = (unsigned)__builtin_ctzll(slot_bytes) - 1;
    *class = (SizeClass){slot_bytes, UINT64_MAX / (slot_bytes >> shift) + 1, shift, .used = 1};
    class->blocks = (Block *)*tables;
    class->free_slots = (uint32_t *)(class->blocks + slot_count);
    *tables += round_up(slot_count * (sizeof(Block) + sizeof(uint32_t)), arch_page_bytes());
}

void blocks_init(void) {
    reserve_at(HEAP_BASE, HEAP_BYTES, MAPPING_LENT | MAPPING_READ | MAPPING_WRITE);
    if (heap_checks_accesses()) shadow_close(HEAP_BASE, HEAP_BYTES);
    uint8_t *tables = reserve(8 * CLASS_AREA_BYTES); // the classes need 4.6 areas
    for (unsigned number = 0; number < CLASS_COUNT; number++)
        init_class(&size_classes[number], class_slot_bytes(number), &tables);

    // As much as Memcheck holds back. Without checks, only enough that a dangling pointer seldom
    // hides a leak, and little enough to stay in the processor's cache.
    quarantine.max_bytes = heap_checks_accesses() ? 20000000 : 128 << 10;
    quarantine.capacity = heap_checks_accesses() ? 1 << 21 : 1 << 14;
    quarantine.small.starts = reserve(2 * quarantine.capacity * sizeof(GuestAddress));
    quarantine.large.starts = quarantine.small.starts + quarantine.capacity;

    // The kernel would refuse the program's own allocator more than there is.
    max_block_bytes = min_u64(MAX_BLOCK_BYTES, heap_settings.memory_bytes);
}

// Even without checks there is a gap, so that a pointer to a block's end is none to the next.
static uint64_t with_gap(uint64_t size_bytes) {
    if (!heap_checks_accesses()) return size_bytes + PLAIN_GAP_BYTES;
    return size_bytes + min_u64(max_u64(size_bytes / 8, MIN_GAP_BYTES), MAX_GAP_BYTES);
}

static unsigned class_for(uint64_t size_bytes, uint64_t alignment) {
    if (heap_checks_accesses()) alignment = max_u64(alignment, GRANULE_BYTES);
    unsigned number = class_holding(round_up(with_gap(size_bytes), alignment));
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
        round_down(CLASS_AREA_BYTES / class->slot_bytes * sizeof(Block), arch_page_bytes()) -
            arch_huge_page_bytes(),
        MADV_HUGEPAGE);
}

void blocks_open_all(void) {
    if (!is_all_open) is_all_open = shadow_open(HEAP_BASE, HEAP_BYTES);
}

// Forbids a slot before its first use, with a margin before it and the rest of its last span.
static bool forbid_new_slot(Slot slot) {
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

// A huge slot was not forbidden all through, so its block needs a margin.
static void allow_block(Slot slot, uint64_t from_bytes, uint64_t size_bytes) {
    shadow_allow(slot.start + from_bytes, size_bytes - from_bytes);
    if (slot_class(slot)->slot_bytes >= LARGE_BYTES)
        shadow_forbid(slot.start + round_up(size_bytes, GRANULE_BYTES),
                      MAX_GAP_BYTES - GRANULE_BYTES);
}

static bool take_slot(uint64_t size_bytes, uint64_t alignment, Slot *slot) {
    if (size_bytes > max_block_bytes || alignment > max_block_bytes) return false;
    unsigned number = class_for(size_bytes, alignment);
    SizeClass *class = &size_classes[number];
    uint32_t index =
        class->free_count ? class->free_slots[--class->free_count] : take_new_slot(number);
    if (!index) return false;
    *slot = slot_at(number, index);
    if (slot->block->is_dirty && class->slot_bytes >= LARGE_BYTES) kept_bytes -= class->slot_bytes;
    if (heap_checks_accesses()) allow_block(*slot, 0, size_bytes);
    return true;
}

static void begin_block(Slot slot, uint64_t size_bytes, AllocatorFamily family, StackId stack) {
    *slot.block = (Block){.size_bytes = size_bytes % (UINT64_C(1) << BLOCK_SIZE_BITS),
                          .state = BLOCK_LIVE,
                          .family = family,
                          .allocated_at = stack,
                          .serial = next_serial++};
    live_bytes += size_bytes;
    ledger_add(&heap_ledger, stack, size_bytes);
}

static void end_block(Slot slot) {
    live_bytes -= slot.block->size_bytes;
    ledger_remove(&heap_ledger, slot.block->allocated_at, (HeapAmount){slot.block->size_bytes, 1});
    if (!marks.exist) return;
    marks_reset_slot(slot);
    client_blocks_forget_freed(slot.start, slot.block->size_bytes);
}

GuestAddress blocks_allocate(uint64_t size_bytes, uint64_t alignment, AllocatorFamily family,
                             StackId stack, bool *is_dirty) {
    Slot slot;
    if (!take_slot(size_bytes, alignment, &slot)) return 0;
    *is_dirty = slot.block->is_dirty;
    begin_block(slot, size_bytes, family, stack);
    return slot.start;
}

static uint64_t quarantine_bytes(const Block *block) {
    return max_u64(block->size_bytes, MIN_ALIGNMENT);
}

static GuestAddress *queue_entry(const Queue *queue, uint64_t position) {
    return &queue->starts[position & (quarantine.capacity - 1)];
}

static void release_oldest(Queue *queue) {
    enum { PREFETCH_DISTANCE = 8 };
    Slot slot = slot_of(*queue_entry(queue, queue->first++));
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

void blocks_free(Slot slot, StackId stack) {
    end_block(slot);
    if (heap_checks_accesses()) shadow_forbid(slot.start, slot.block->size_bytes);
    slot.block->state = BLOCK_FREED;
    slot.block->is_dirty = true;
    slot.block->freed_at = stack;
    bool is_large = slot.block->size_bytes > quarantine.max_bytes / 20;
    Queue *queue = is_large ? &quarantine.large : &quarantine.small;
    *queue_entry(queue, queue->last++) = slot.start;
    quarantine.bytes += quarantine_bytes(slot.block);
    while (quarantine.bytes > quarantine.max_bytes)
        release_oldest(quarantine.large.first != quarantine.large.last ? &quarantine.large
                                                                       : &quarantine.small);
}

// Moving a block exposes stale pointers to it, but moving a large one at each step of its growth
// would take quadratic time.
static bool stays_in_place(Slot slot, uint64_t size_bytes, uint64_t alignment) {
    return size_bytes <= max_block_bytes && alignment <= max_block_bytes &&
           (!heap_checks_accesses() || size_bytes >= LARGE_BYTES / 2) &&
           &size_classes[class_for(size_bytes, alignment)] == slot_class(slot);
}

static void move_shadow_end(Slot slot, uint64_t old_bytes, uint64_t new_bytes) {
    uint64_t same_bytes = round_down(min_u64(old_bytes, new_bytes), GRANULE_BYTES);
    same_bytes -= min_u64(same_bytes, SHADOW_REACH);
    shadow_forbid(slot.start + same_bytes, old_bytes - same_bytes);
    allow_block(slot, same_bytes, new_bytes);
}

bool blocks_set_size(Slot slot, uint64_t size_bytes) {
    uint64_t old_bytes = slot.block->size_bytes;
    if (size_bytes > max_block_bytes || with_gap(size_bytes) > slot_class(slot)->slot_bytes)
        return false;
    slot.block->size_bytes = size_bytes % (UINT64_C(1) << BLOCK_SIZE_BITS);
    if (heap_checks_accesses()) move_shadow_end(slot, old_bytes, size_bytes);
    live_bytes += size_bytes - old_bytes;
    ledger_change(slot.block->allocated_at, (HeapAmount){old_bytes, 1},
                  (HeapAmount){size_bytes, 1});
    return true;
}

GuestAddress blocks_resize(Slot old, uint64_t size_bytes, uint64_t alignment,
                           AllocatorFamily family, StackId stack) {
    uint64_t old_bytes = old.block->size_bytes;
    Slot slot = old;
    bool is_dirty = true;
    if (stays_in_place(old, size_bytes, alignment)) {
        if (heap_checks_accesses()) move_shadow_end(old, old_bytes, size_bytes);
        end_block(old);
    } else {
        if (!take_slot(size_bytes, alignment, &slot)) return 0;
        is_dirty = slot.block->is_dirty;
        memcpy((void *)slot.start, (void *)old.start, min_u64(old_bytes, size_bytes));
        blocks_free(old, stack);
    }
    if (is_dirty && size_bytes > old_bytes)
        memset((void *)(slot.start + old_bytes), 0, size_bytes - old_bytes);
    begin_block(slot, size_bytes, family, stack);
    return slot.start;
}

uint64_t blocks_live_bytes(void) {
    return live_bytes;
}

bool blocks_nearest(GuestAddress address, Slot *nearest) {
    if (!in_heap(address)) return false;
    Slot slot = slot_of(address),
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
