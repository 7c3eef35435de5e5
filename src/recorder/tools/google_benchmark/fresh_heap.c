#include "recorder/tools/google_benchmark/fresh_heap.h"

#include <stdatomic.h>
#include <string.h>

// Sizes are those of glibc's *chunks*, each of which is a block and a word before it.
enum {
    CHUNK_OVERHEAD_BYTES = 8,
    CHUNK_STEP_BYTES = 16,
    LEAST_CHUNK_BYTES = 32,
    // Up to this size, a thread keeps a list of free chunks for each size, which serves no other.
    LARGEST_CACHED_CHUNK_BYTES = 1040,
    // This is too small to get a mapping of its own. It is also the span of the sets of a usual
    // second-level cache, so a heap that moves by a multiple of it meets the same sets.
    LARGE_CHUNK_BYTES = 64 << 10,
    FIRST_BLOCK_OFFSET = 16, // in a new heap
};

// The start of glibc's `struct malloc_par`, which has no symbol but is known by its first values.
typedef struct {
    uint64_t trim_threshold, top_pad, mmap_threshold, arena_test;
} MallocParameters;

static const MallocParameters initial_parameters = {128 << 10, 128 << 10, 128 << 10, 8};

typedef enum {
    RENEWAL_TRIMS,       // so that the holes take no memory once they are lost
    RENEWAL_FILLS_LARGE, // until the heap grows, which tells where its top is
    RENEWAL_FILLS_SMALL, // with each size, until one comes from the top
    RENEWAL_ALIGNS,      // until the heap grows again, which leaves it the usual room
} RenewalStep;

static struct {
    GuestAddress malloc, trim, parameters; // all 0 until the allocator is found
    MallocParameters at_first_benchmark;
} allocator;

static _Atomic GuestAddress heap_start, heap_end;

// The rest belongs to the thread that has set `renewing`.
static Thread *_Atomic renewing;
static struct {
    uint64_t identity;
    GuestAddress hook_pc, hook_sp;
    uint64_t registers[ARCH_REGISTER_COUNT];
    RenewalStep step;
    uint64_t chunk_bytes;    // of the call that is under way
    GuestAddress end_before; // of the heap, when that call began
    GuestAddress top;        // the next block that comes from there
} renewal;

void fresh_heap_find_allocator(const ElfView *view, uint64_t bias) {
    static const char *const names[] = {"__libc_malloc", "malloc_trim"};
    if (allocator.malloc) return;
    ElfSymbol found[COUNT_OF(names)];
    elf_view_find(view, NAME_TABLE(names), found);
    if (!found[0].address || !found[1].address) return;
    const ElfSection data = elf_view_section(view, ".data");
    for (size_t at = 0; at + sizeof initial_parameters <= data.size_bytes; at += sizeof(uint64_t)) {
        if (memcmp(data.bytes + at, &initial_parameters, sizeof initial_parameters) != 0) continue;
        allocator.malloc = bias + found[0].address;
        allocator.trim = bias + found[1].address;
        allocator.parameters = bias + data.address + at;
        return;
    }
}

void fresh_heap_note_break(GuestAddress end) {
    if (!heap_start) heap_start = end;
    heap_end = end;
}

// When glibc raises the thresholds itself, it makes one twice the other. Any other values are the
// program's choice, and stay.
static void restore_thresholds(void) {
    MallocParameters now;
    if (!guest_read(&now, allocator.parameters, sizeof now)) return;
    if (!allocator.at_first_benchmark.arena_test) allocator.at_first_benchmark = now;
    if (now.trim_threshold != 2 * now.mmap_threshold) return;
    now.trim_threshold = allocator.at_first_benchmark.trim_threshold;
    now.mmap_threshold = allocator.at_first_benchmark.mmap_threshold;
    guest_write(allocator.parameters, &now, sizeof now);
}

static bool end_renewal(Thread *thread) {
    memcpy(thread->context.registers, renewal.registers, sizeof renewal.registers);
    arch_set_sp(&thread->context, renewal.hook_sp);
    renewing = NULL;
    return false;
}

static bool call(Thread *thread, GuestAddress function, uint64_t argument) {
    if (!arch_call_function(&thread->context, function, renewal.hook_sp - ARCH_RED_ZONE_BYTES,
                            renewal.hook_pc))
        return end_renewal(thread);
    *hook_argument(thread, 1) = argument;
    arch_hook_leave_cache(&thread->context);
    return true;
}

static bool allocate(Thread *thread, RenewalStep step, uint64_t chunk_bytes) {
    renewal.step = step;
    renewal.chunk_bytes = chunk_bytes;
    renewal.end_before = heap_end;
    return call(thread, allocator.malloc, chunk_bytes - CHUNK_OVERHEAD_BYTES);
}

bool fresh_heap_begin(Thread *thread, uint64_t identity) {
    Thread *nobody = NULL;
    if (!allocator.malloc || !atomic_compare_exchange_strong(&renewing, &nobody, thread))
        return false;
    if (identity == renewal.identity) {
        renewing = NULL;
        return false;
    }
    renewal.identity = identity;
    renewal.hook_pc = thread->context.pc;
    renewal.hook_sp = arch_sp(&thread->context);
    memcpy(renewal.registers, thread->context.registers, sizeof renewal.registers);
    restore_thresholds();
    renewal.step = RENEWAL_TRIMS;
    return call(thread, allocator.trim, 0);
}

static bool align_top(Thread *thread) {
    const GuestAddress least = renewal.top + LEAST_CHUNK_BYTES - FIRST_BLOCK_OFFSET;
    return allocate(thread, RENEWAL_ALIGNS,
                    round_up(least, LARGE_CHUNK_BYTES) + FIRST_BLOCK_OFFSET - renewal.top);
}

bool fresh_heap_continue(Thread *thread) {
    if (renewing != thread) return false;
    if (renewal.step == RENEWAL_TRIMS)
        return allocate(thread, RENEWAL_FILLS_LARGE, LARGE_CHUNK_BYTES);
    // A block from elsewhere is of another arena or a mapping of its own, or else memory has run
    // out. No number of calls would then reach the top.
    const GuestAddress block = arch_result(&thread->context);
    if (block < heap_start || block >= heap_end) return end_renewal(thread);
    const bool has_grown = heap_end != renewal.end_before;
    const bool is_from_top = renewal.step == RENEWAL_FILLS_LARGE ? has_grown : block >= renewal.top;
    if (!is_from_top) return allocate(thread, renewal.step, renewal.chunk_bytes);
    renewal.top = block + renewal.chunk_bytes;
    if (renewal.step == RENEWAL_FILLS_LARGE)
        return allocate(thread, RENEWAL_FILLS_SMALL, LARGEST_CACHED_CHUNK_BYTES);
    if (renewal.step == RENEWAL_FILLS_SMALL && renewal.chunk_bytes > LEAST_CHUNK_BYTES)
        return allocate(thread, RENEWAL_FILLS_SMALL, renewal.chunk_bytes - CHUNK_STEP_BYTES);
    return renewal.step == RENEWAL_ALIGNS && has_grown ? end_renewal(thread) : align_top(thread);
}
