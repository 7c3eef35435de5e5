// The selftest's results. A check is one event in one trial, from one count source.
#pragma once

#include "selftest/trials.h"

typedef enum {
    CHECK_EXACT,
    CHECK_CLOSE, // within the bounds
    CHECK_WRONG,
    CHECK_ABSENT, // the source lacks the event, which is no failure
} CheckVerdict;

const char *check_verdict_name(CheckVerdict verdict);

typedef struct {
    const SelftestTrial *trial;
    const char *source; // "hardware" or "simulated"
    const char *event;
    char *counter; // what was counted instead of the event; or NULL
    CheckVerdict verdict;
    char *reason;                            // for CHECK_ABSENT
    uint64_t expected, least, most, counted; // in user mode
    bool has_kernel;
    uint64_t kernel; // counted in the kernel meanwhile
} CounterCheck;

typedef struct {
    GArray *checks;   // CounterCheck, by source and then by trial
    GPtrArray *notes; // sentences
    int cpu;
} CheckList;

CheckList *check_list_new(int cpu);
void check_list_free(CheckList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CheckList, check_list_free)

guint check_list_count(const CheckList *list, CheckVerdict verdict);

// Adds a check with its bounds, and then its count or the reason for having none.
CounterCheck *check_list_add(CheckList *list, const char *source, const SelftestTrial *trial,
                             const Expectation *expectation, uint64_t iterations);
void check_judge(CounterCheck *check, uint64_t counted);
void check_set_absent(CounterCheck *check, const char *reason);
