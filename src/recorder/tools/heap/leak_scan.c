// The scan is the marking phase of a conservative garbage collector: any aligned word that points
// into a live block counts as a pointer to it. It has three steps:
//
// 1. All blocks start as definitely lost. Those that the roots lead to rise to a higher class.
// 2. Each block that is still lost, oldest first, becomes a leader. The lost blocks that it leads
//    to become indirect, and their bytes are reported with it.
// 3. The blocks are summed by call stack and class.
#include "recorder/tools/heap/leak_scan.h"

#include "recorder/core/assert.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/recorder.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/common/sort.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/filter.h"
#include "recorder/tools/heap/interior_pointers.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/messages.h"
#include "recorder/tools/heap/stack_marks.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/trust.h"

_Static_assert(HELD_DEFINITE == 0, "a block starts in this class, and it only rises");

// The class of a block that is not judged: a superblock, whose inner blocks are judged in its
// place, or a block of an allocator that is not trusted.
enum { NOT_JUDGED = LEAK_CLASS_COUNT };

// Room for the tables of the most blocks and stacks. It is mapped at the start, because a seccomp
// filter may forbid that later.
#define WORKSPACE_BYTES (UINT64_C(256) << 30)

// A live block of the heap, or a client block.
typedef struct {
    GuestAddress start;
    uint64_t size_bytes;
    uint64_t number;
    uint8_t *leak_class; // a HeldKind, or NOT_JUDGED
    bool is_carved;
} ScannedBlock;

static uint8_t *workspace;

static struct LeakScan {
    size_t workspace_bytes;
    // All slots are numbered, class after class, and then the client blocks, kind after kind.
    uint64_t first_numbers[CLASS_COUNT + 1], first_clients[CLIENT_KIND_COUNT + 1];
    TreeBlock **clients; // each kind by address
    AddressRange hull;   // of the client blocks
    uint64_t *pending;   // blocks whose contents are still to be scanned
    size_t pending_count;
    HeldKind referrer_class; // of the memory that is being scanned; the roots are reachable
    bool is_in_roots;
    // While lost blocks are scanned: the one that they are lost with, and their size so far.
    const uint8_t *leader;
    uint64_t led_bytes;
    uint64_t *indirect_bytes; // of each leader, by its number
} scan;

void leak_scan_init(void) {
    workspace = reserve(WORKSPACE_BYTES);
}

bool leak_scan_stop_threads(void) {
    if (!filter_allows(NEEDS_EVICTION))
        for (const Thread *thread = thread_first(); thread; thread = thread->next)
            if (thread->in_cache) return false;
    cache_evict_threads();
    return true;
}

// Gives zeroed memory that lasts for this scan.
static void *take_workspace(size_t size_bytes) {
    void *memory = workspace + scan.workspace_bytes;
    scan.workspace_bytes += round_up(size_bytes, sizeof(uint64_t));
    recorder_assert(scan.workspace_bytes <= WORKSPACE_BYTES);
    return memory;
}

static uint64_t slot_count(void) {
    return scan.first_numbers[CLASS_COUNT];
}

static uint64_t client_count(void) {
    return scan.first_clients[CLIENT_KIND_COUNT];
}

static ScannedBlock block_in_slot(HeapSlot slot) {
    return (ScannedBlock){slot.start, slot.block->size_bytes,
                          scan.first_numbers[class_number_of(slot.start)] + slot_index(slot),
                          &slot.block->leak_class, slot.block->family == FAMILY_CARVED};
}

static ScannedBlock client_block_at(uint64_t index) {
    TreeBlock *block = scan.clients[index];
    return (ScannedBlock){block->start, block->size_bytes, slot_count() + index, &block->leak_class,
                          false};
}

static ScannedBlock block_numbered(uint64_t number) {
    if (number >= slot_count()) return client_block_at(number - slot_count());
    unsigned class_number = 0;
    for (unsigned step = CLASS_COUNT / 2; step; step /= 2)
        class_number += scan.first_numbers[class_number + step] <= number ? step : 0;
    return block_in_slot(slot_at(class_number, number - scan.first_numbers[class_number]));
}

// A block of the heap is pending by its address, which is quicker to look up than its number.
static void add_pending(const ScannedBlock *block) {
    scan.pending[scan.pending_count++] =
        block->number < slot_count() ? block->start : block->number;
}

static ScannedBlock pending_block(uint64_t entry) {
    return in_heap(entry) ? block_in_slot(slot_of(entry)) : block_numbered(entry);
}

static inline __attribute__((always_inline)) bool find_in_heap(GuestAddress address,
                                                               ScannedBlock *found) {
    if (!in_heap(address)) return false;
    HeapSlot slot = slot_of(address);
    if (slot.block->state != BLOCK_LIVE ||
        address - slot.start >= max_u64(slot.block->size_bytes, 1))
        return false;
    *found = block_in_slot(slot);
    return true;
}

static bool find_client(ClientKind kind, GuestAddress address, ScannedBlock *found) {
    uint64_t low = scan.first_clients[kind], high = scan.first_clients[kind + 1];
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (scan.clients[middle]->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == scan.first_clients[kind]) return false;
    *found = client_block_at(low - 1);
    return address - found->start < max_u64(found->size_bytes, 1);
}

static void reach_from_root(const ScannedBlock *block, GuestAddress pointer) {
    if (*block->leak_class >= scan.referrer_class) return;
    bool is_sure = scan.referrer_class == HELD_REACHABLE &&
                   (pointer == block->start || block->is_carved ||
                    interior_pointer_is_usual(block->start, block->size_bytes, pointer));
    HeldKind leak_class = is_sure ? HELD_REACHABLE : HELD_POSSIBLE;
    if (*block->leak_class == leak_class) return;
    *block->leak_class = leak_class;
    add_pending(block);
}

static void reach_from_leak(const ScannedBlock *block) {
    if (*block->leak_class != HELD_DEFINITE || block->leak_class == scan.leader) return;
    *block->leak_class = HELD_INDIRECT;
    scan.led_bytes += block->size_bytes + scan.indirect_bytes[block->number];
    add_pending(block);
}

// A client block in a mapping or a variable lies among the roots, but its words should count only
// once it is reached. Memcheck takes them for roots all the same.
static bool is_in_judged_client(GuestAddress at) {
    ScannedBlock holder;
    for (ClientKind kind = heap_settings.is_memcheck ? CLIENT_OBSERVED : 0;
         kind < CLIENT_KIND_COUNT; kind++)
        if (find_client(kind, at, &holder) && *holder.leak_class != NOT_JUDGED) return true;
    return false;
}

// `at` is where the pointer is.
static inline void reach(const ScannedBlock *block, GuestAddress pointer, GuestAddress at) {
    if (marks.exist && marks_room(at, sizeof pointer) < sizeof pointer) return;
    if (heap_watcher && heap_watcher->count_set_bytes(at, sizeof pointer) < sizeof pointer) return;
    if (scan.is_in_roots && client_count() && is_in_judged_client(at)) return;
    if (scan.leader)
        reach_from_leak(block);
    else
        reach_from_root(block, pointer);
}

// A pointer to an inner block is not one into the middle of the metapool's block around it.
static void reach_clients(GuestAddress pointer, GuestAddress at) {
    bool has_inner = false;
    ScannedBlock block;
    for (ClientKind kind = 0; kind < CLIENT_KIND_COUNT; kind++) {
        if (!find_client(kind, pointer, &block) || (has_inner && pointer != block.start)) continue;
        reach(&block, pointer, at);
        has_inner = true;
    }
}

// Most words are no pointers, so the loops do as little as they can for those.
static void scan_range(AddressRange range) {
    GuestAddress first = round_up(range.start, 8);
    for (GuestAddress at = first; at + 8 <= range.end; at += 8) {
        GuestAddress pointer = *(const GuestAddress *)at;
        ScannedBlock block;
        if (find_in_heap(pointer, &block) && *block.leak_class < HELD_REACHABLE)
            reach(&block, pointer, at);
    }
    for (GuestAddress at = first; client_count() && at + 8 <= range.end; at += 8) {
        GuestAddress pointer = *(const GuestAddress *)at;
        if (pointer >= scan.hull.start && pointer < scan.hull.end) reach_clients(pointer, at);
    }
}

static void scan_block(const ScannedBlock *block) {
    roots_visit_readable((AddressRange){block->start, block->start + block->size_bytes},
                         scan_range);
}

static void scan_pending(void) {
    while (scan.pending_count) {
        ScannedBlock block = pending_block(scan.pending[--scan.pending_count]);
        scan.referrer_class = *block.leak_class;
        scan_block(&block);
    }
}

static void list_clients(void) {
    uint64_t count = 0;
    for (ClientKind kind = 0; kind < CLIENT_KIND_COUNT; kind++) count += client_blocks[kind].count;
    scan.clients = take_workspace(count * sizeof(TreeBlock *));
    AddressRange hull = {UINT64_MAX, 0};
    for (ClientKind kind = 0; kind < CLIENT_KIND_COUNT; kind++) {
        const BlockTree *tree = &client_blocks[kind];
        uint64_t index = scan.first_clients[kind];
        for (TreeBlock *block = block_tree_first_from(tree, 0); block;
             block = block_tree_next(tree, block)) {
            block->leak_class =
                kind == CLIENT_OBSERVED && !trust_holds() ? NOT_JUDGED : HELD_DEFINITE;
            scan.clients[index++] = block;
            hull.start = min_u64(hull.start, block->start);
            hull.end = max_u64(hull.end, block->start + max_u64(block->size_bytes, 1));
        }
        scan.first_clients[kind + 1] = index;
    }
    if (count) scan.hull = hull;
}

// Memcheck does not look into the rest of a superblock, so it calls lost what only an allocator's
// own headers point to. `heap` takes that rest for roots.
static void set_aside(const ScannedBlock *superblock) {
    if (*superblock->leak_class == NOT_JUDGED) return;
    *superblock->leak_class = NOT_JUDGED;
    if (!heap_settings.is_memcheck) add_pending(superblock);
}

static void find_superblocks(void) {
    for (uint64_t index = 0; index < scan.first_clients[CLIENT_OBSERVED]; index++) {
        const TreeBlock *inner = scan.clients[index];
        ScannedBlock outer;
        if (find_in_heap(inner->start, &outer)) set_aside(&outer);
        if (find_client(CLIENT_OBSERVED, inner->start, &outer)) set_aside(&outer);
        if (inner->pool && find_client(CLIENT_MALLOCLIKE, inner->start, &outer) &&
            (inner->kind == CLIENT_IN_POOL || outer.size_bytes > inner->size_bytes))
            set_aside(&outer);
    }
}

// What is pending at the start are superblocks, which count as roots.
static void scan_roots(Thread *thread, ScanOccasion occasion) {
    scan.referrer_class = HELD_REACHABLE;
    scan.is_in_roots = true;
    size_t superblock_count = scan.pending_count;
    for (size_t i = 0; i < superblock_count; i++) {
        ScannedBlock superblock = pending_block(scan.pending[i]);
        scan_block(&superblock);
    }
    roots_visit(thread, occasion, scan_range);
    scan.is_in_roots = false;
    scan.pending += superblock_count;
    scan.pending_count -= superblock_count;
    scan_pending();
}

// Lists the lost blocks by their numbers, in the lower halves of `lost`: the heap's, oldest first,
// and then the client blocks.
static size_t list_lost(uint64_t *lost, uint64_t *spare) {
    size_t count = 0;
    for (unsigned number = 0; number < CLASS_COUNT; number++) {
        const SizeClass *class = &size_classes[number];
        for (uint32_t index = 1; index < class->used; index++)
            if (class->blocks[index].state == BLOCK_LIVE &&
                class->blocks[index].leak_class == HELD_DEFINITE)
                lost[count++] = (uint64_t) class->blocks[index].serial << 32 |
                                (scan.first_numbers[number] + index);
    }
    sort_by_upper_half(lost, spare, count);
    for (uint64_t index = 0; index < client_count(); index++)
        if (scan.clients[index]->leak_class == HELD_DEFINITE) lost[count++] = slot_count() + index;
    return count;
}

// A leader that a later one reaches becomes indirect itself, and brings its followers along.
static void group_lost(const uint64_t *lost, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ScannedBlock block = block_numbered((uint32_t)lost[i]);
        if (*block.leak_class != HELD_DEFINITE) continue;
        scan.leader = block.leak_class;
        scan.led_bytes = 0;
        add_pending(&block);
        scan_pending();
        if (scan.led_bytes) scan.indirect_bytes[block.number] = scan.led_bytes;
    }
}

typedef HeapHolding StackSums[LEAK_CLASS_COUNT];

// It also resets the block's class, for the next scan.
static void add_to_sums(StackSums sums, ScannedBlock block) {
    HeldKind kind = *block.leak_class;
    if (kind != HELD_DEFINITE) *block.leak_class = HELD_DEFINITE;
    if (kind >= LEAK_CLASS_COUNT) return;
    sums[kind].kind = kind;
    sums[kind].amount.bytes += block.size_bytes;
    sums[kind].amount.blocks++;
    if (kind == HELD_DEFINITE) sums[kind].indirect_bytes += scan.indirect_bytes[block.number];
}

// A replaced allocator's own code may lose blocks, which the program could not free.
static void excuse_allocator(StackId id, StackSums sums) {
    const HeapStack *stack = stacks_get(id);
    for (HeldKind kind = 0; kind < HELD_REACHABLE; kind++) {
        if (!sums[kind].amount.blocks ||
            !allocators_made_call(stack->frames + 1, stack->frame_count - 1U))
            continue;
        sums[HELD_REACHABLE].kind = HELD_REACHABLE;
        sums[HELD_REACHABLE].amount.bytes += sums[kind].amount.bytes;
        sums[HELD_REACHABLE].amount.blocks += sums[kind].amount.blocks;
        sums[kind] = (HeapHolding){0};
    }
}

static void report_sums(Thread *thread) {
    StackSums *sums = take_workspace(stacks_end() * sizeof *sums);
    for (unsigned number = 0; number < CLASS_COUNT; number++) {
        for (uint32_t index = 1; index < size_classes[number].used; index++) {
            HeapSlot slot = slot_at(number, index);
            if (slot.block->state == BLOCK_LIVE)
                add_to_sums(sums[slot.block->allocated_at], block_in_slot(slot));
        }
    }
    for (uint64_t index = 0; index < client_count(); index++)
        add_to_sums(sums[scan.clients[index]->allocated_at], client_block_at(index));
    for (StackId id = stacks_first_own(); id < stacks_end(); id++) {
        excuse_allocator(id, sums[id]);
        for (unsigned kind = 0; kind < LEAK_CLASS_COUNT; kind++)
            if (sums[id][kind].amount.blocks) messages_holding(thread, id, sums[id][kind]);
    }
}

void leak_scan(Thread *thread, ScanOccasion occasion) {
    if (!block_totals.usage.at_end.blocks && !client_blocks_exist()) return;
    stack_marks_lift_stale(thread, thread->context.pc, 0);
    scan = (struct LeakScan){0};
    for (unsigned number = 0; number < CLASS_COUNT; number++)
        scan.first_numbers[number + 1] = scan.first_numbers[number] + size_classes[number].used;
    list_clients();
    uint64_t count = slot_count() + client_count();
    if (count > UINT32_MAX)
        recorder_fail(STATUS_FAILED,
                      "the heap has held more than %u blocks at once, which is the most "
                      "that misscope can search for leaks",
                      UINT32_MAX);
    // A block is pending at most twice: as possible, and as reachable. Once none is, the same room
    // serves for sorting.
    uint64_t *spare = take_workspace(2 * count * sizeof *spare);
    scan.pending = spare;
    scan.indirect_bytes = take_workspace(count * sizeof *scan.indirect_bytes);
    uint64_t *lost = take_workspace(count * sizeof *lost);

    find_superblocks();
    scan_roots(thread, occasion);
    group_lost(lost, list_lost(lost, spare));
    report_sums(thread);
    if (occasion == SCAN_AT_REQUEST) reserve_clear(workspace, scan.workspace_bytes);
}
