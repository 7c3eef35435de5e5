// The settings and messages of the tool that profiles the heap.
//
// A *program* is one executable in one process. A *site* is a call stack at which it allocates. The
// tool keeps all accounts itself, and sends a *report* when the program ends:
//
//     BEGIN    SITE, and its HISTOGRAM if it has one ...    SNAPSHOT, and its HOLDINGS ...    END
//
// One thread sends a whole report. After an exec that has failed there is another, which replaces
// it.
#pragma once

#include "recorder/tools/common/protocol.h"

#include <stdbool.h>
#include <stdint.h>

#define ALLOCATIONS_TOOL_NAME "allocations"

// Whose rules apply where they differ.
typedef enum {
    // A child of fork starts with empty accounts, and a program that makes an exec reports first.
    HEAP_RULES_OWN,
    // Under these two a child inherits the accounts, an exec loses them, and the libraries free
    // their
    // own buffers at the end.
    HEAP_RULES_MASSIF,
    HEAP_RULES_DHAT, // a block keeps its site when it is resized, and has one byte at least
} HeapRules;

typedef enum {
    SUBJECT_BLOCKS,
    SUBJECT_PAGES,  // mappings, in place of blocks
    SUBJECT_COPIES, // the bytes that memcpy and its like copy
    SUBJECT_AD_HOC, // DHAT_AD_HOC_EVENT
} HeapSubject;

typedef enum { HEAP_TIME_INSTRUCTIONS, HEAP_TIME_MILLISECONDS, HEAP_TIME_BYTES } HeapTimeUnit;

enum {
    SITE_MAX_FRAMES = 500,
    MAX_SITES = 1 << 22,
    MAX_SNAPSHOTS = 1000,
    MAX_NAMED_THREADS = 64,
    HISTOGRAM_MAX_BYTES = 1024,
    HOLDINGS_PER_MESSAGE = 1024,
    // A block is short-lived if its own thread frees it within this many instructions. That is
    // about a microsecond: the block was scratch space for one small task.
    SHORT_LIFE_INSTRUCTIONS = 10000,
    FRAME_ADDRESS_BITS = 47,
};

typedef struct {
    HeapRules rules;
    HeapSubject subject;
    uint32_t max_frames; // from 0 to SITE_MAX_FRAMES
    WantedVariables variables;

    uint32_t max_snapshots; // 0 for none; else from 10 to MAX_SNAPSHOTS
    uint32_t detailed_every;
    HeapTimeUnit time_unit;

    // For Massif's rules.
    uint32_t admin_bytes, alignment_bytes;
    double peak_inaccuracy; // in percent
    bool counts_stacks;     // only with a time in instructions or milliseconds
    bool asks_about_sites;  // see ALLOCATIONS_ASK
} AllocationSettings;

typedef struct {
    uint64_t bytes, blocks;
} BlockSum;

typedef struct {
    BlockSum allocated, live;
    BlockSum at_peak; // of the whole heap
    BlockSum most;    // that this site has held at once
    uint64_t short_lived;
    // Under DHAT's rules.
    uint64_t lifetimes, read_bytes, written_bytes;
} SiteCounts;

// An address within a call, and above FRAME_ADDRESS_BITS the sender's number for its mapping, or 0.
typedef uint64_t SiteFrame;

typedef struct {
    uint32_t number; // from 1
    uint32_t thread; // an index of ProgramEnd.threads; 0 if threads are not told apart
    SiteCounts counts;
    char function[48]; // the linker's name of the allocation function; or empty
} SiteFacts;

typedef struct {
    uint64_t time;
    uint64_t bytes, extra_bytes, stack_bytes;
    uint64_t highest_bytes; // since the snapshot before
    uint32_t is_detailed, is_peak;
} SnapshotFacts;

typedef struct {
    uint64_t site, bytes;
} SiteHolding;

typedef struct {
    uint32_t tid;
    char name[16];
} NamedThread;

typedef struct {
    uint64_t time, peak_time;
    uint32_t signal;         // that ends it, or 0
    uint32_t is_exec;        // it may go on, if the exec fails
    uint32_t has_allocator;  // one of its files defines malloc
    uint32_t has_cut_stacks; // since there were too many
    NamedThread threads[MAX_NAMED_THREADS];
} ProgramEnd;

typedef enum { SITE_ANSWER_AWAITED, SITE_COUNTS, SITE_IS_IGNORED } SiteAnswer;

// What follows each, and what its `count` counts.
typedef enum {
    ALLOCATIONS_START,     // the program's description, in bytes; it comes before all else
    ALLOCATIONS_BEGIN,     // nothing
    ALLOCATIONS_SITE,      // SiteFacts, and then SiteFrames, innermost first
    ALLOCATIONS_HISTOGRAM, // for each byte of the last site's blocks, a uint16_t of accesses
    ALLOCATIONS_SNAPSHOT,  // SnapshotFacts
    ALLOCATIONS_HOLDINGS,  // SiteHoldings of the last snapshot
    ALLOCATIONS_END,       // ProgramEnd
    ALLOCATIONS_ASK,       // the SiteFrames of a new site; the sender waits for `answer`
    ALLOCATIONS_KIND_COUNT,
} AllocationMessageKind;

typedef struct {
    uint32_t kind;    // AllocationMessageKind
    uint32_t program; // from 1, which is the run's first
    uint32_t count;
    _Atomic uint32_t answer; // SiteAnswer; the host writes it in the ring
    // For ALLOCATIONS_START.
    int32_t parent_pid;
    uint32_t is_forked;
} AllocationMessage;
