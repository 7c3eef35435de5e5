// One thing that is slow, with the evidence and the advice.
#pragma once

#include "profile/profile.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// X(identifier, name)
#define FINDING_KINDS(X)                                                                           \
    X(STRIDED_ACCESS, "strided-access")                                                            \
    X(CACHE_CONFLICT, "cache-conflict")                                                            \
    X(WORKING_SET, "working-set")                                                                  \
    X(LOW_LINE_USE, "low-line-use")                                                                \
    X(POINTER_CHASING, "pointer-chasing")                                                          \
    X(FALSE_SHARING, "false-sharing")                                                              \
    X(TLB_THRASHING, "tlb-thrashing")                                                              \
    X(UNPREDICTABLE_BRANCH, "unpredictable-branch")                                                \
    X(UNPREDICTABLE_INDIRECT, "unpredictable-indirect")                                            \
    X(BRANCH_LAYOUT, "branch-layout")                                                              \
    X(CODE_FOOTPRINT, "code-footprint")                                                            \
    X(ALLOCATION, "allocation")                                                                    \
    X(LIBRARY_CALL, "library-call")                                                                \
    X(SYSTEM_CALLS, "system-calls")                                                                \
    X(PAGE_FAULTS, "page-faults")                                                                  \
    X(STORE_FORWARDING, "store-forwarding")                                                        \
    X(SLOW_INSTRUCTION, "slow-instruction")                                                        \
    X(DEPENDENCE_CHAIN, "dependence-chain")                                                        \
    X(NOT_VECTORISED, "not-vectorised")                                                            \
    X(LOCK_CONTENTION, "lock-contention")                                                          \
    X(TRUE_SHARING, "true-sharing")                                                                \
    X(SPIN_WAIT, "spin-wait")

typedef enum {
#define X(id, name) FINDING_##id,
    FINDING_KINDS(X)
#undef X
} FindingKind;

const char *finding_kind_name(FindingKind kind);

enum { FINDING_MAX_NUMBERS = 10, FINDING_MAX_OTHER_LINES = 4 };

// A source line, as near to the user's own code as inlining allows.
typedef struct {
    uint32_t function; // whose code it is part of
    uint32_t file, line;
    uint64_t address;
} FindingLocation;

typedef struct {
    const char *name; // NULL after the last
    double value;
} FindingNumber;

enum { FINDING_MAX_FIELDS = 32 };

// A change that was tried in the simulator (tried_changes.h).
typedef struct {
    TrialChange change;
    uint64_t amount; // as in a ProfileTrial
    double speedup;
} FindingTrial;

static inline int finding_speedup_decimals(double speedup) {
    return speedup < 1.95 ? 2 : speedup < 9.95;
}

typedef struct {
    FindingKind kind;
    double share;        // of all cycles, from 0 to 1. Other ways to the same gain overlap
    double kernel_share; // of the program's whole time. `share` is a share of the rest
    // The cause takes time in the kernel, or beside the cycles. `share` is then of the whole time,
    // and `kernel_share` is 0.
    bool is_of_whole_time;
    FindingLocation location; // its costliest line
    FindingLocation other_lines[FINDING_MAX_OTHER_LINES];
    uint32_t other_line_count;
    FindingLocation
        caller;    // for a location in a library: the user's line that leads there; else all 0
    char *callee;  // the library function that the line calls, or NULL
    uint32_t data; // the object that is accessed, or 0
    // Sentences. They can hold names from the program, so they are untrusted.
    GString *evidence, *advice;
    FindingNumber numbers[FINDING_MAX_NUMBERS + 1]; // those of the evidence

    uint32_t type, fields[FINDING_MAX_FIELDS], field_count; // of the data, or 0
    FindingTrial trials[TRIAL_PREFETCH];
    uint32_t trial_count;
    double predicted_speedup; // by the trial of the change that is advised first; or 0
} Finding;

// Its share of the program's whole time, by which findings are ranked.
static inline double finding_time_share(const Finding *finding) {
    return finding->share * (1 - finding->kernel_share);
}

// How many times faster the program would be if the finding's cycles were gone.
double finding_max_speedup(const Finding *finding);

// One with no location and no sentences yet.
Finding *finding_new(FindingKind kind, double share);
void finding_free(Finding *finding);

// Notes a number of the evidence, for JSON. Returns the value, so that a sentence can use it.
double finding_number(Finding *finding, const char *name, double value);

// For the evidence, the advice and other paragraphs. Sentences are joined with spaces.
G_GNUC_PRINTF(2, 3) void add_sentence(GString *text, const char *format, ...);
