// Why a simulated figure changed between two runs that were counted by function.
//
// A change in estimated time is split into parts that add up to it. Each part names the functions
// that carry it, and cites a count only if that count's change can explain at least half of it.
#pragma once

#include "analysis/function_counts.h"
#include "regress/revision.h"

typedef enum {
    REASON_UNKNOWN,
    REASON_WORK,   // the number of instructions accounts for half of the change or more
    REASON_LAYOUT, // the same code ran the same number of instructions
    REASON_COST,   // the code changed, and its instructions cost more or less
    REASON_HEAP,   // the metric is one of the heap
} ChangeReason;

enum { MAX_TIME_PARTS = 6, MAX_PART_FUNCTIONS = 3 };

typedef struct {
    const char *name; // of what was counted; NULL if there is no evidence
    double old, new;
} CountChange;

typedef struct {
    const char *name;  // for programs: "caches"
    const char *cause; // for people: "cache misses"
    SimEvent event;    // that holds its cycles, and for system calls those of page faults too
    double old, new;
    CountChange evidence;

    // The few functions that carry most of it. If there are none such, the count is 0.
    const char *functions[MAX_PART_FUNCTIONS];
    guint function_count;
    bool is_spread; // over more functions than that
} TimePart;

// Its names belong to the outcomes. All zero explains nothing.
typedef struct {
    ChangeReason reason;
    GArray *functions; // FunctionChange; or NULL

    // Only of an estimated time. The part that moved furthest in its direction comes first.
    TimePart parts[MAX_TIME_PARTS];
    guint part_count;
} ChangeExplanation;

// Both outcomes must have functions, and the event must differ between them.
ChangeExplanation explain_change(const BenchmarkOutcome *old, const BenchmarkOutcome *new,
                                 SimEvent event, const CpuModel *model);
// The same for a metric of the heap, which is only divided among functions.
ChangeExplanation explain_heap_change(const BenchmarkOutcome *old, const BenchmarkOutcome *new,
                                      const Metric *metric);
void change_explanation_clear(ChangeExplanation *explanation);

// Whether `part` goes the same way as the change `whole`, and is at least half as large.
static inline bool is_most_of(double part, double whole) {
    return whole != 0 && part / whole >= 0.5;
}
