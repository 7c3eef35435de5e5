// What a check of a program's heap found, over all its processes.
#pragma once

#include "base/warnings.h"
#include "recorder/tools/heap/protocol.h"
#include "symbols/call_stack.h"

#include <sys/types.h>

// An error, with the details of its first occurrence.
typedef struct {
    HeapFault fault;
    CallStack *stack;
    CallStack *allocated, *freed, *origin; // each may be NULL
    pid_t pid;
    uint64_t count;
    const struct Suppression *suppression; // that leaves it out, or NULL
    const char *text;                      // of its message, or NULL; the findings own it
    unsigned thread;                       // from 1 in each program, in the order of their messages
    unsigned number;                       // from 0 in each program
} HeapError;

// Where processes died of a fault or of abort(), with the details of the first.
typedef struct {
    HeapDeath death;
    CallStack *stack;
    pid_t pid;
    uint64_t count;
    unsigned thread; // as in a HeapError
} HeapCrash;

// Memory that was allocated from one call stack.
typedef struct {
    HeapHolding holding;
    CallStack *stack;
} HeapHolder;

// How much was allocated: either of the heap's blocks, or of anonymous mappings.
typedef struct {
    HeapUsage usage;         // sums, but for the peak, which is that of the largest process
    GPtrArray *peak_holders; // HeapHolders of that peak, largest first
} HeapTotals;

typedef enum {
    LEAKS_SOUGHT,
    LEAKS_NOT_SOUGHT,   // the process was killed outright, say, or went on in a native program
    LEAKS_NOT_FOLLOWED, // it had no malloc that could be found
} LeakSearch;

typedef struct {
    char **argv;
    HeapMode mode;
    bool checks_definedness;
    int exit_status, signal; // as in SimResult
    // They are incomplete if some process or some allocator's blocks were not checked. The grave
    // warnings come first, and say what was left out.
    Warnings warnings;
    guint grave_warning_count;
    LeakSearch search; // in the first process
    uint32_t process_count, searched_count;

    GPtrArray *errors;  // HeapError, in the order found
    GPtrArray *crashes; // HeapCrash, in the order found
    GPtrArray *leaks;   // HeapHolder, worst class first, then largest first
    HeapTotals heap, mapped;

    // What is left out of `errors` and `leaks`.
    uint64_t suppressed_errors; // with their repeats
    HeapAmount suppressed_leaks;

    // These own the stacks, the texts and the files.
    GHashTable *stacks;
    GStringChunk *texts;
    struct CodeMap *code;
} HeapFindings;

static inline void heap_amount_add(HeapAmount *sum, HeapAmount amount) {
    sum->bytes += amount.bytes;
    sum->blocks += amount.blocks;
}

static inline void heap_holding_add(HeapHolding *sum, const HeapHolding *holding) {
    heap_amount_add(&sum->amount, holding->amount);
    sum->indirect_bytes += holding->indirect_bytes;
}

// A set for HeapHolders, in which those of one kind and one stack are one. It does not own them.
GHashTable *heap_holders_new(void);

// Empty ones. `argv` must outlive them.
HeapFindings *heap_findings_new(char **argv, HeapMode mode);
void heap_findings_free(HeapFindings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapFindings, heap_findings_free)
