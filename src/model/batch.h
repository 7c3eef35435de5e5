// A run of one thread's blocks with their first-level misses, on its way from the L1 stage of a
// core to the outer stage. Hits leave no trace in it.
#pragma once

#include "model/batch_result.h"
#include "model/memory_access.h"
#include "model/vectors/form.h"
#include "trace/record.h"

enum {
    // Enough to repay each pass's start, and few enough for the lists to stay in the host's L2.
    BATCH_MAX_BLOCKS = 8192,
    BATCH_FULL_MISSES = 4096,
    // Compiled code checks for room only now and then, and no block is taken in halves. So a batch
    // counts as full while it has this much room left. The most misses come from a block of 64
    // accesses that each miss 65 short lines. interpreter.c and jit.c assert that these suffice.
    BATCH_SPARE_BLOCKS = 128,
    BATCH_SPARE_MISSES = 4608,
    BATCH_MAX_MISSES = BATCH_FULL_MISSES + BATCH_SPARE_MISSES,
    BATCH_MAX_WINDOWS = BATCH_MAX_BLOCKS / 8 + 1, // window_chooser.c asserts that this suffices
};

// An *owner* names one run of one instruction: its block's position in the batch, above a byte with
// its index in the block. Owners rise in the order of the program.
enum { OWNER_POSITION_SHIFT = 8 };

static inline uint32_t owner_make(uint32_t position, unsigned instruction) {
    return position << OWNER_POSITION_SHIFT | instruction;
}

static inline uint32_t owner_position(uint32_t owner) {
    return owner >> OWNER_POSITION_SHIFT;
}

static inline uint8_t owner_instruction(uint32_t owner) {
    return (uint8_t)owner;
}

static inline AttributedEvent event_of_owner(uint32_t owner, unsigned event, uint64_t count) {
    return (AttributedEvent){(uint16_t)owner_position(owner), owner_instruction(owner),
                             (uint8_t)event, (uint32_t)count};
}

typedef enum {
    MISS_CACHE = 1 << 0,
    MISS_TLB = 1 << 1,
    MISS_HUGE_PAGE = 1 << 2,
    // The second line of an access across two, under rules that count it as another access. It is
    // passed on even if it hit, so that it is counted.
    MISS_SECOND_LINE = 1 << 3,
    // The second line under rules that count one access, if the first missed too: that is the Miss
    // before. What both lines missed counts once.
    MISS_SAME_ACCESS = 1 << 4,
    // No access at all, but a count that only the L1 stage knows: see miss_that_only_counts().
    MISS_ONLY_COUNTS = 1 << 5,
    // One line of an access that is not regular, such as a string or a gather. It has no stride.
    MISS_IRREGULAR = 1 << 6,
    // A prefetch instruction. Its other flags say which lower levels it goes on to, but it counts
    // as no miss.
    MISS_IS_PREFETCH = 1 << 7,
    // It fills no lower level. A store with this flag has no MISS_CACHE: it stands for a line that
    // leaves every cache, and is written to memory.
    MISS_NON_TEMPORAL = 1 << 8,
} MissFlags;

// Something that the L1 stage passes on: mostly an access that missed a first-level cache or TLB.
typedef struct {
    MemoryAccess access;
    uint32_t owner;
    uint32_t flags; // MissFlags
} Miss;

enum { MISS_EVENT_SHIFT = 24 };

// For the accesses and iterations of a string or gather instruction. `access` holds the count.
static inline Miss miss_that_only_counts(uint32_t owner, SimEvent event, uint64_t count) {
    return (Miss){count, owner, MISS_ONLY_COUNTS | (uint32_t)event << MISS_EVENT_SHIFT};
}

static inline SimEvent miss_counted_event(const Miss *miss) {
    return miss->flags >> MISS_EVENT_SHIFT;
}

// Whether a load or store missed the first level's MISS_CACHE or MISS_TLB.
static inline bool miss_is_of_data(const Miss *miss, MissFlags table) {
    return (miss->flags & (table | MISS_ONLY_COUNTS | MISS_IS_PREFETCH)) == table &&
           !(miss->access & ACCESS_IS_FETCH);
}

typedef enum {
    // Threads compete for the line, so every access to it is listed.
    SHARED_IS_CONTENDED = 1 << 0,
    SHARED_IS_LOCKED = 1 << 1,
    // Another thread has written the line since this one last used it.
    SHARED_IS_STALE = 1 << 2,
    // Of a stale access: it uses bytes that were written. Without this, the sharing is false.
    SHARED_IS_TRUE = 1 << 3,
    // It is stale, and the core's own caches still had the line. It counts as a coherence miss.
    SHARED_IS_MISS = 1 << 4,
    // A prefetch or a non-temporal store. It moves the line, but is never stale and never stalls.
    SHARED_NEVER_WAITS = 1 << 5,
    // Its page has just been mapped, at an address that other threads have used before.
    SHARED_PAGE_IS_NEW = 1 << 6,
} SharedFlags;

// An access to one line of memory that other threads of the process may use too. Of a line that is
// not contended, only the first load and the first store in a while are listed. The L1 stage lists
// them, and model/uncore/ and the outer stage fill in what became of them.
typedef struct {
    MemoryAccess access; // within its line: its size is the line's, less its slack
    uint32_t owner;
    uint32_t time;          // since the start of the batch; see uncore/timed_batch.h
    uint32_t stall_cycles;  // that it waited for other cores; a part of `cache-cycles`
    uint16_t misses_before; // in the batch; if it missed the first level, that is its Miss's index
    uint16_t flags;         // SharedFlags
} SharedAccess;

// What the kernel did for one run of one instruction; see kernel/kernel_share.h.
typedef struct {
    uint32_t owner, faults;
    uint64_t cycles, fault_cycles; // the second is a part of the first
} KernelCost;

// Nearly every KernelCost comes with a miss or a block of its own, so a batch is full long before
// it has this many. Any more would be added to the last.
enum { BATCH_MAX_KERNEL_COSTS = 2 * BATCH_MAX_BLOCKS };

// The kernel drops the TLBs' entries for some addresses, before the Miss with the index
// `misses_before`. A system call makes at most two.
typedef struct {
    uint64_t start;
    uint32_t size_bytes; // 0 for all addresses
    uint32_t misses_before;
} TlbFlush;

enum { BATCH_MAX_FLUSHES = 2 * BATCH_MAX_BLOCKS };

typedef struct {
    uint32_t block_count, miss_count, return_slot_count;
    uint32_t shared_count; // 0 for a process with one thread
    uint32_t window_count, window_word_count, kernel_cost_count, flush_count;
    uint64_t next_address; // where the last block went; whoever reads the trace sets this
    bool starts_afresh;    // see core_start_afresh()
    // Block.number of each block run. A whole vector can be read from any position. What lies past
    // `block_count` is zeros, or is left from earlier batches.
    uint32_t blocks[BATCH_MAX_BLOCKS + VECTOR_MAX_LANES];
    uint64_t return_slots[BATCH_MAX_BLOCKS]; // as in BatchResult
    Miss misses[BATCH_MAX_MISSES];           // in the order of the program
    // For the cycle estimate: the position at which each of its windows starts, and the records of
    // all the blocks in windows. Few batches have any.
    uint16_t window_starts[BATCH_MAX_WINDOWS];
    uint32_t window_first_words[BATCH_MAX_WINDOWS]; // where each one's records start
    uint64_t window_words[BATCH_MAX_BLOCKS * RECORD_MAX_WORDS];
    KernelCost kernel_costs[BATCH_MAX_KERNEL_COSTS];
    TlbFlush flushes[BATCH_MAX_FLUSHES];
    SharedAccess shared[BATCH_MAX_MISSES]; // in the order of the program
} Batch;

static inline void batch_clear(Batch *batch) {
    batch->block_count = batch->miss_count = batch->return_slot_count = batch->shared_count = 0;
    batch->window_count = batch->window_word_count = batch->kernel_cost_count = batch->flush_count =
        0;
    batch->starts_afresh = false;
}

static inline bool batch_is_full(const Batch *batch) {
    return batch->block_count >= BATCH_MAX_BLOCKS - BATCH_SPARE_BLOCKS ||
           batch->miss_count + batch->shared_count >= BATCH_FULL_MISSES;
}
