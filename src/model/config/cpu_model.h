// The processor that is simulated: sizes and costs, as read from a CPU model file. The models
// trust these values; whoever builds a CpuModel checks them against the limits given here.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CPU_MIN_LINE_BYTES = 16, // line and page sizes are powers of two
    CPU_MAX_LINE_BYTES = 128,
    CPU_MIN_PAGE_BYTES = 4096,
    CPU_MAX_PAGE_BYTES = 1 << 30,
    CPU_HUGE_PAGE_BYTES = 2 << 20,
    CPU_MAX_WAYS = 4096,
    CPU_MAX_SMALL_ENTRIES = 16384, // each first-level cache and TLB, and the target buffer
    CPU_MAX_ENTRIES = 1 << 25,     // any other table
    CPU_MAX_HISTORY = 512,
    CPU_MAX_RETURN_STACK = 1024,
    CPU_TAGGED_TABLES = 3,
    CPU_MAX_WINDOW = 1024,
    CPU_MAX_SCHEDULER = 512,
    CPU_MAX_STORES = 256,
    CPU_MAX_MISS_BUFFERS = 128,
    CPU_MAX_PREFETCH_STREAMS = 64,
    CPU_MAX_PREFETCH_DISTANCE = 64,
};

// A set-associative table with LRU replacement. `entries` (lines, for a cache) is a multiple of
// `ways`; the number of sets need not be a power of two. A level that is absent has no entries.
typedef struct {
    uint32_t entries;
    uint32_t ways;
} CpuTable;

typedef enum { PREDICTOR_TAGGED, PREDICTOR_CACHEGRIND } PredictorKind;

// All but `kind` apply to the tagged predictor only.
typedef struct {
    PredictorKind kind;
    CpuTable target_buffer;
    uint32_t near_targets;               // its first level, which changes only cycles
    uint32_t tagged_entries;             // in each table; a power of two from 16 to 65536
    uint32_t history[CPU_TAGGED_TABLES]; // taken branches that each table sees; rising, from 1
    uint32_t indirect_entries;           // in each table; a power of two from 16 to 65536
    uint32_t return_stack;               // at least 1
} CpuPredictor;

// In hundredths of a cycle, so that estimates add up exactly. A miss's cost is what it adds to a
// hit at that level, when nothing overlaps it.
typedef struct {
    uint32_t instruction; // in code that has not been timed
    uint32_t l1_miss;
    uint32_t l2_miss;
    uint32_t llc_miss;
    uint32_t l1_tlb_miss;
    uint32_t page_walk;                       // whose page-table entry is in L2
    uint32_t walk_from_llc, walk_from_memory; // what it adds to that if the entry is further away
    uint32_t branch_miss;
    uint32_t btb_miss; // a direct jump or call that is not in the target buffer
} CpuCosts;

// From operands to result, in hundredths of a cycle.
typedef struct {
    uint32_t load, forward, vector_forward; // the last two from a store to a load of its address
    uint32_t failed_forward; // the same, if the load needs bytes that the store does not have
    uint32_t split;          // what a load across two lines adds
    uint32_t masked_fault;   // a masked access whose dead lanes lie in a page that is not mapped
    uint32_t scaled_address; // computing one, as lea does, with a scaled index or three parts
    uint32_t word_multiply;  // of a vector of 32-bit integers
    uint32_t divide, vector, float_add, float_multiply, float_divide;
    uint32_t locked, string, fence, syscall;
} CpuLatencies;

// From one to the next, if they are independent, in hundredths of a cycle.
typedef struct {
    uint32_t instruction, integer, multiply, divide, vector, floating, float_divide, load, store;
    uint32_t word_multiply;
    uint32_t decode; // for instructions that are not in the op cache
    uint32_t taken_branch, call, indirect_branch, string_line;
    uint32_t loop_branch; // a taken jump of a loop that has only a few
    uint32_t far_branch;  // a taken one that is not among the target buffer's near targets
    uint32_t l2_line, llc_line, memory_line, l2_tlb, page_walk, same_set_load, same_set_store;
} CpuIntervals;

typedef struct {
    uint32_t window;    // instructions in flight; if 0, cycles are the plain sum of the costs
    uint32_t scheduler; // of those, the ones that can wait for their operands
    uint32_t op_cache;  // decoded instructions; 0 if all come as fast as from an op cache
    uint32_t stores;    // those in flight, and those that wait to be written to the first level
    uint32_t miss_buffers, vector_bytes;
    uint32_t prefetch_bytes;    // the longest stride that is prefetched; 0 for no prefetching
    uint32_t prefetch_streams;  // that are followed at once, and as many instructions' strides
    uint32_t prefetch_distance; // the most lines by which a stream is fetched ahead
    uint32_t timed_one_in;      // one instruction in this many goes through the pipeline
} CpuCore;

// The kernel's time, in hundredths of a cycle. Each comment names the loop that measures the key,
// in processor time for one round. model/kernel/costs.h derives all other costs from these.
typedef struct {
    // A write of one byte to /dev/null, less latency.syscall, which is all of a getppid.
    uint32_t call;
    // A pread of one byte of a file in the page cache, less that write to /dev/null.
    uint32_t file_call;
    // A stat of an existing file by a path of three names, less that write to /dev/null.
    uint32_t path;
    // Half of an mmap and munmap of 64 KiB of anonymous memory that is never touched.
    uint32_t mapping;
    // A vfork, an exec of a static program that exits at once, and a wait, in parent and child.
    uint32_t process;
    // For each KiB, of preads of 64 KiB that go through a file of 16 MiB in the page cache.
    uint32_t copy;
    // For each page, of reading one byte in every page of a new anonymous mapping of 16 MiB with
    // MADV_NOHUGEPAGE. That maps the zero page, so it is a fault with next to nothing to do.
    uint32_t fault;
    // The same with writes, and with the munmap afterwards, less `fault`.
    uint32_t new_page;
    // For each page, of an mmap with MAP_POPULATE and a munmap of that file, read-only. It should
    // have been written 4 KiB at a time.
    uint32_t file_page;
} CpuKernel;

// How a line moves between cores, in hundredths of a cycle. model/uncore/directory.h uses these.
typedef struct {
    uint32_t transfer; // until a core has a line that another has written
    // How long a core then keeps a line that others are waiting for: after a plain access, whose
    // stores go on into the store buffer, and after a locked instruction.
    uint32_t hold, locked_hold;
} CpuCoherence;

// Which anonymous memory gets huge pages: none, what the program asks them for, or all.
typedef enum { TRANSPARENT_NEVER, TRANSPARENT_MADVISE, TRANSPARENT_ALWAYS } TransparentPages;

typedef enum {
    RULES_HARDWARE,   // REP is one instruction; an access counts once for each line that it uses
    RULES_CACHEGRIND, // each REP iteration counts; one access across lines; a modify is one read
    RULES_CALLGRIND,  // the same, but a modify is one write
} CountingRules;

typedef enum {
    LAYOUT_REAL,    // code and data meet in the tables as their addresses say
    LAYOUT_NEUTRAL, // where they happen to lie is of no account; see docs/internals/models.md
} CpuLayout;

typedef struct {
    char name[256];
    CountingRules rules;
    CpuLayout layout;
    uint32_t line_bytes;
    uint32_t page_bytes; // where the program has not asked for huge pages
    TransparentPages transparent_pages;
    CpuTable l1i, l1d, llc;
    CpuTable l2;                // may be absent
    CpuTable itlb, dtlb, l2tlb; // all present, or all absent; l2tlb serves code and data
    CpuPredictor predictor;
    CpuCosts costs;
    CpuLatencies latencies;
    CpuIntervals intervals;
    CpuCore core;
    CpuKernel kernel;
    CpuCoherence coherence;
    uint32_t llc_cores;     // that share one last level; 0 for all
    uint32_t llc_share;     // the lines that one core can count on keeping; 0 for all
    uint32_t llc_half_life; // the cycles in which other cores evict half of the unused lines, or 0
    uint32_t clock_mhz;     // turns the cycle estimate into time
} CpuModel;

// The part of latency.syscall that passes in user mode, where the instruction waits for all others
// as a fence does. The rest of entering and leaving the kernel is the kernel's time.
static inline uint32_t cpu_syscall_user_latency(const CpuModel *model) {
    const CpuLatencies *latencies = &model->latencies;
    return latencies->syscall < latencies->fence ? latencies->syscall : latencies->fence;
}
