#include "recorder/core/code_cache.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/address_map.h"
#include "recorder/core/assert.h"
#include "recorder/core/fixed_targets.h"
#include "recorder/core/log.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <sys/mman.h>

// An address of the program at which a block has been translated since the last flush. Fragments
// and block starts are named by their index, from 1, so that 0 means none.
typedef struct {
    GuestAddress pc;
    uint32_t next;     // in its bucket
    uint32_t fragment; // the live translation
    // The first translation. Once dead it jumps to the live one, and the other dead ones jump to
    // it, so that chains stay short however often the code changes.
    uint32_t first_fragment;
    bool in_lookup_table;
} BlockStart;

// The hash of an address is its middle bits. So the blocks of a range are in a run of buckets, and
// invalidating a page need not look at the others. Few blocks are shorter than a bucket's 4 bytes.
// Each 4 MiB starts at another bucket, so that blocks that begin pages do not crowd into a few.
enum { BUCKET_SHIFT = 2, BUCKET_BYTES = 1 << BUCKET_SHIFT, BUCKETS = 1 << 20, WINDOW_STEP = 40503 };

// The host chooses the room for code, and the other tables are sized from that. Whichever fills
// first causes the flush. A block of a compiler takes about 40 bytes of code, 40 bytes of stubs and
// 6 recovery points, so the default of 96 MiB holds over a million blocks, of which g++ needs a
// quarter. All is touched lazily, so room that is never used costs only address space.
enum { CODE_BYTES_PER_STUB_BYTE = 2, CODE_BYTES_PER_FRAGMENT = 64, CODE_BYTES_PER_POINT = 8 };

typedef struct {
    CodeSpace space;
    RecoveryPoint *points;
    Fragment *fragments; // by rising address
    _Atomic uint32_t fragment_count;
    uint32_t *buckets;
    BlockStart *starts;
    uint32_t start_count;
    uint32_t capacity; // of `fragments`, and so of `starts`, of which there are never more
} CodeCache;

// One for code that counts, and one for code that traces. One that the run does not need is all
// zeros.
static CodeCache caches[2];
static CodeCache *cache; // the one that the holder of the lock is working on
static Translator *translator;
static uint32_t generation;

#define FOR_EACH_CACHE                                                                             \
    for (cache = caches; cache < caches + COUNT_OF(caches); cache++)                               \
        if (cache->capacity)

// Lets signal handlers find the fragment, and returns its index.
static uint32_t publish(const Fragment *fragment) {
    uint32_t index = cache->fragment_count + 1;
    recorder_assert(index < cache->capacity &&
                    fragment->start >= cache->fragments[index - 1].start);
    cache->fragments[index] = *fragment;
    atomic_store_explicit(&cache->fragment_count, index, memory_order_release);
    return index;
}

static void start_empty(void) {
    cache->start_count = 0;
    cache->fragment_count = 0;
    cache->space.code.next = cache->space.code.start;
    cache->space.stubs.next = cache->space.stubs.start;
    cache->space.next_point = cache->points;
    cache->space.tail = (BranchTail){0};
    Fragment chains_end;
    arch_reset_lookup_table(&cache->space, &chains_end);
    publish(&chains_end);
}

// One mapping holds all that must be within reach of a direct branch:
//     padding | code | padding | look-up table | stubs
// It asks for huge pages, since a large program's translation is far beyond the reach of the TLB.
static void map_code(size_t code_bytes) {
    size_t alignment = max_u64(arch_huge_page_bytes(), ARCH_LOOKUP_TABLE_BYTES);
    size_t padded_code_bytes = round_up(code_bytes, alignment);
    size_t stub_bytes =
        code_bytes / (tool_needs.instruments_densely ? 1 : CODE_BYTES_PER_STUB_BYTE);
    size_t total_bytes = alignment + padded_code_bytes + ARCH_LOOKUP_TABLE_BYTES + stub_bytes;
    uint8_t *memory = recorder_map(total_bytes, PROT_READ | PROT_WRITE | PROT_EXEC);
    SYS(SYS_madvise, memory, total_bytes, MADV_HUGEPAGE);
    uint8_t *code = (uint8_t *)round_up((uint64_t)memory, alignment);
    uint8_t *table = code + padded_code_bytes, *stubs = table + ARCH_LOOKUP_TABLE_BYTES;
    cache->space.code = (CodeArea){.start = code, .end = code + code_bytes};
    cache->space.lookup_table = (const uint8_t **)table;
    cache->space.stubs = (CodeArea){.start = stubs, .end = stubs + stub_bytes};
}

static void *map_table(size_t count, size_t element_bytes) {
    return recorder_map(count * element_bytes, PROT_READ | PROT_WRITE);
}

static void init_cache(bool traces) {
    cache = &caches[traces];
    size_t code_bytes = round_up(recorder.settings.code_cache_bytes, arch_page_bytes());
    // Such a block is five times as large. All must stay within 2 GiB, the reach of a branch.
    if (tool_needs.instruments_densely) code_bytes = min_u64(4 * code_bytes, 768 << 20);
    size_t point_capacity = code_bytes / CODE_BYTES_PER_POINT;
    map_code(code_bytes);
    cache->capacity = (uint32_t)(code_bytes / CODE_BYTES_PER_FRAGMENT);
    cache->buckets = map_table(BUCKETS, sizeof *cache->buckets);
    cache->starts = map_table(cache->capacity, sizeof *cache->starts);
    cache->fragments = map_table(cache->capacity, sizeof *cache->fragments);
    cache->points = map_table(point_capacity, sizeof *cache->points);
    cache->space.points_end = cache->points + point_capacity;
    start_empty();
}

void cache_init(void) {
    const RecorderSettings *settings = &recorder.settings;
    init_cache(settings->record_blocks);
    if (settings->switches_modes && settings->record_blocks) init_cache(false);
    translator = arch_new_translator();
}

uint32_t cache_generation(void) {
    return generation;
}

const uint8_t *const *cache_lookup_table(void) {
    return caches[thread_current()->traces].space.lookup_table;
}

bool cache_holds(const uint8_t *code) {
    return code_area_holds(&caches[false].space.code, code) ||
           code_area_holds(&caches[true].space.code, code);
}

const Fragment *cache_fragment_at(const uint8_t *code) {
    const CodeCache *holder = &caches[code_area_holds(&caches[true].space.code, code)];
    uint32_t low = 1, high = atomic_load_explicit(&holder->fragment_count, memory_order_acquire);
    recorder_assert(cache_holds(code) && high >= low);
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (holder->fragments[middle].start <= code)
            low = middle;
        else
            high = middle - 1;
    }
    return &holder->fragments[low];
}

static bool any_thread_in_cache(void) {
    for (Thread *thread = thread_first(); thread; thread = thread->next)
        if (atomic_load(&thread->in_cache)) return true;
    return false;
}

static void protect_code(int protection) {
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const CodeArea *code = &caches[i].space.code;
        if (code->start) SYS(SYS_mprotect, code->start, code->end - code->start, protection);
    }
}

// While the code is not executable, a thread faults at its next instruction, and its signal handler
// takes it out. None comes back in, since that needs the lock.
void cache_evict_threads(void) {
    recorder_assert(recorder_is_locked());
    if (!any_thread_in_cache()) return;
    protect_code(PROT_READ | PROT_WRITE);
    while (any_thread_in_cache()) SYS(SYS_sched_yield);
    protect_code(PROT_READ | PROT_WRITE | PROT_EXEC);
}

// Whether there is room to kill one block, and to add another with its look-up entry.
static bool has_room(void) {
    enum { MOST_NEW_FRAGMENTS = 2, UNUSED_FRAGMENTS = 1 }; // index 0 is never used
    const CodeSpace *space = &cache->space;
    return space->code.end - space->code.next >= FRAGMENT_MAX_BYTES &&
           space->stubs.end - space->stubs.next >= FRAGMENT_MAX_STUB_BYTES &&
           space->points_end - space->next_point >= FRAGMENT_MAX_POINTS &&
           cache->fragment_count + MOST_NEW_FRAGMENTS + UNUSED_FRAGMENTS < cache->capacity;
}

static void make_empty(void) {
    cache_evict_threads();
    SYS(SYS_madvise, cache->buckets, BUCKETS * sizeof *cache->buckets,
        MADV_DONTNEED); // zeroes them
    generation++;
    start_empty();
}

void cache_drop_all(void) {
    FOR_EACH_CACHE make_empty();
}

static void flush(void) {
    recorder_log(DEBUG_TRANSLATOR, "the code cache is full, and is flushed of %u fragments",
                 cache->fragment_count);
    recorder_count(STATISTIC_FLUSHES, 1);
    make_empty();
}

static uint32_t *bucket_of(GuestAddress pc) {
    uint64_t index = pc >> BUCKET_SHIFT;
    return &cache->buckets[(index + index / BUCKETS * WINDOW_STEP) % BUCKETS];
}

static BlockStart *find_start(GuestAddress pc) {
    for (uint32_t index = *bucket_of(pc); index; index = cache->starts[index].next)
        if (cache->starts[index].pc == pc) return &cache->starts[index];
    return NULL;
}

static BlockStart *add_start(GuestAddress pc) {
    BlockStart *start = &cache->starts[++cache->start_count];
    *start = (BlockStart){.pc = pc, .next = *bucket_of(pc)};
    *bucket_of(pc) = cache->start_count;
    return start;
}

static uint8_t *live_entry(const BlockStart *start) {
    return start && start->fragment ? cache->fragments[start->fragment].entry : NULL;
}

static uint8_t *find_entry(GuestAddress pc) {
    return live_entry(find_start(pc));
}

static void kill_block(BlockStart *start, const char *reason) {
    recorder_log(DEBUG_TRANSLATOR, "block 0x%lx is dropped: %s", start->pc, reason);
    recorder_count(STATISTIC_DEAD_BLOCKS, 1);
    CodeSpace *space = &cache->space;
    uint8_t *first = cache->fragments[start->first_fragment].entry, *entry = live_entry(start);
    space->tail = (BranchTail){0}; // it may be this block's
    arch_divert_entry(space, first, arch_emit_forwarding_stub(space, start->pc));
    if (entry != first) arch_divert_entry(space, entry, first);
    start->fragment = 0;
}

// Returns false if it had to flush, which leaves nothing to invalidate.
static bool kill_if_overlapping(BlockStart *start, AddressRange range) {
    if (!start->fragment || start->pc >= range.end ||
        start->pc + cache->fragments[start->fragment].size_bytes <= range.start)
        return true;
    if (!has_room()) {
        flush();
        return false;
    }
    kill_block(start, "its range is invalidated");
    return true;
}

// It looks through all blocks or through the range's buckets, whichever are fewer.
static void invalidate(GuestAddress start, GuestAddress end) {
    AddressRange range = {start, end};
    GuestAddress lowest =
        start - min_u64(start, BLOCK_MAX_BYTES); // from which a block can reach in
    if ((end - lowest) / BUCKET_BYTES > cache->start_count) {
        for (uint32_t index = 1; index <= cache->start_count; index++)
            if (!kill_if_overlapping(&cache->starts[index], range)) return;
        return;
    }
    for (GuestAddress pc = round_down(lowest, BUCKET_BYTES); pc < end; pc += BUCKET_BYTES)
        for (uint32_t index = *bucket_of(pc); index; index = cache->starts[index].next)
            if (!kill_if_overlapping(&cache->starts[index], range)) return;
}

void cache_invalidate(GuestAddress start, GuestAddress end) {
    recorder_assert(recorder_is_locked());
    for (AddressRange branches; fixed_targets_take_branches((AddressRange){start, end}, &branches);)
        FOR_EACH_CACHE invalidate(branches.start, branches.end);
    if (!(address_map_flags(start, end) & MAPPING_EXECUTE)) return;
    FOR_EACH_CACHE invalidate(start, end);
}

// Returns false, with the fault, if the program cannot run the instruction at `pc`.
static bool decode_block(GuestCode *code, GuestAddress pc, FetchFault *fault) {
    guest_code_fetch(code, pc);
    BlockDecoding decoding = arch_decode_block(translator, code);
    if (decoding == BLOCK_TRUNCATED) *fault = guest_code_fault_at_end(code);
    if (decoding == BLOCK_INVALID) *fault = (FetchFault){SIGILL, ILL_ILLOPN, pc};
    return decoding == BLOCK_DECODED;
}

static void report_block(const Fragment *fragment, const uint8_t *first_stub) {
    size_t code_bytes = (size_t)(cache->space.code.next - fragment->start);
    recorder_slow_assert(code_bytes < FRAGMENT_MAX_BYTES &&
                         fragment->point_count < FRAGMENT_MAX_POINTS);
    recorder_log(DEBUG_TRANSLATOR,
                 "block 0x%lx is translated: %u instructions in %u bytes become %zu bytes at %p",
                 fragment->pc, fragment->instruction_count, fragment->size_bytes, code_bytes,
                 (void *)fragment->start);
    recorder_count(STATISTIC_BLOCKS, 1);
    recorder_count(STATISTIC_CODE_BYTES, code_bytes);
    recorder_count(STATISTIC_STUB_BYTES, (size_t)(cache->space.stubs.next - first_stub));
    recorder_count(STATISTIC_RECOVERY_POINTS, fragment->point_count);
}

// Translates the block that has just been decoded, and returns its entry.
static uint8_t *add_decoded_block(BlockStart *start) {
    Fragment fragment;
    const uint8_t *first_stub = cache->space.stubs.next;
    arch_translate_block(translator, &cache->space, find_entry, &fragment);
    report_block(&fragment, first_stub);
    start->fragment = publish(&fragment);
    if (start->first_fragment)
        arch_divert_entry(&cache->space, cache->fragments[start->first_fragment].entry,
                          fragment.entry);
    else
        start->first_fragment = start->fragment;
    return fragment.entry;
}

// Whether the thread arrived in this way, from code that is still there.
static bool arrived_from_site(const Arrival *arrival, ArrivalKind kind) {
    return arrival->kind == kind && arrival->generation == generation;
}

const uint8_t *cache_entry(GuestAddress pc, const Arrival *arrival, FetchFault *fault) {
    recorder_assert(recorder_is_locked());
    cache = &caches[thread_current()->traces];
    if (!has_room()) flush();
    BlockStart *start = find_start(pc);
    // Another thread may have replaced the stale block already.
    if (arrived_from_site(arrival, ARRIVED_STALE) &&
        cache_fragment_at(arrival->site)->entry == live_entry(start))
        kill_block(start, "its code has changed");

    uint8_t *entry = live_entry(start);
    GuestCode code;
    if (!entry && !decode_block(&code, pc, fault)) return NULL;
    if (!start) start = add_start(pc);

    // A new block is laid straight after the branch or the look-up entry that leads to it, so those
    // are dealt with before it is translated.
    bool needs_link =
        arrived_from_site(arrival, ARRIVED_BY_LINK) && recorder_uses(OPTIMISATION_LINKING);
    if (needs_link && !entry && thread_is_alone() && recorder_uses(OPTIMISATION_FALL_THROUGH))
        needs_link = !arch_fall_through(&cache->space, arrival->site);
    bool needs_lookup = arrival->kind == ARRIVED_BY_LOOKUP && !start->in_lookup_table &&
                        recorder_uses(OPTIMISATION_INLINE_LOOKUP);
    Fragment lookup_entry;
    if (needs_lookup) {
        arch_emit_lookup_entry(&cache->space, pc, entry, &lookup_entry);
        publish(&lookup_entry);
    }
    if (!entry) entry = add_decoded_block(start);
    if (needs_lookup) {
        arch_add_to_lookup_table(&cache->space, &lookup_entry);
        start->in_lookup_table = true;
    }
    if (needs_link) arch_link(&cache->space, arrival->site, entry);
    return entry;
}
