// What is known of one checked program, as recorder/tools/heap/protocol.h defines that: its errors,
// its searches for leaks, and how many of those count against it once suppressions are applied.
#pragma once

#include "collect/common/program_info.h"
#include "collect/heap/suppressor.h"

typedef enum { LEAK_CHECK_NO, LEAK_CHECK_SUMMARY, LEAK_CHECK_FULL } LeakCheck;

// When leaks are errors, and what errors do to a process's status.
typedef struct {
    LeakCheck leak_check;   // at the end of a process; only a full one makes errors of leaks
    unsigned error_classes; // a bit for each HeldKind
    unsigned error_exitcode;
    bool exits_on_first_error;
    unsigned leak_frames; // leaks are one record if they agree in so many frames; 0 for all
} MemcheckRules;

// The leaks of one class from one stack.
typedef struct {
    HeapHolder now;
    HeapHolding before;             // in the search before this one
    const Suppression *suppression; // that leaves it out, or NULL
    bool is_in_scope;               // the search is a full one, and about this record
} LeakRecord;

typedef struct {
    HeapAmount classes[LEAK_CLASS_COUNT], suppressed;
} LeakTotals;

typedef struct {
    HeapSearchScope scope;
    GArray *records; // LeakRecord, smallest first
    LeakTotals totals, totals_before;
} LeakReport;

// Errors are counted with their repeats; a context is an error without them.
typedef struct {
    uint64_t errors, contexts, suppressed_errors, suppressed_contexts;
} ErrorCounts;

typedef struct {
    const Suppression *suppression;
    uint64_t count;    // of errors with their repeats, and of records of leaks
    HeapAmount leaked; // in the last search
} SuppressionUse;

typedef struct {
    ProgramInfo info; // its pid is 0 until it starts

    GHashTable *errors; // a set of HeapErrors, which are kept for their first occurrence only
    ErrorCounts counts;
    uint64_t faults_read;
    GArray *uses;               // SuppressionUse, in the order of their first use
    GHashTable *thread_numbers; // by HeapMessage.tid

    GArray *holders; // HeapHolder, of the search or the peaks that are being sent
    LeakReport report;

    bool is_in_exec, has_crashed, has_ended;
    bool has_exited_at_error; // and so has no `end`
    HeapEnd end;
} CheckedProgram;

// The text is that of HEAP_SAYS_START.
CheckedProgram *program_new(const char *text, size_t text_bytes);
// The child inherits its parent's errors and its last search.
CheckedProgram *program_fork(const CheckedProgram *parent);
// Frees what is not needed once it has ended, since a run may have many thousands.
void program_drop_lists(CheckedProgram *program);
void program_free(CheckedProgram *program);

// A set for HeapErrors, in which those of one kind that agree in their first frames are one.
GHashTable *heap_errors_new(GDestroyNotify free_error);

// Counts an occurrence. Returns the error's first occurrence, whose count is 1 if this is it.
const HeapError *program_add_error(CheckedProgram *program, const HeapError *found,
                                   Suppressor *suppressor);

// Its HeapErrors, in the order found. The caller frees only the array.
GPtrArray *program_errors(const CheckedProgram *program);

// The number for HeapError.thread.
unsigned program_thread_number(CheckedProgram *program, int32_t tid);

// Turns the holders of leak classes into the report, and counts its errors.
void program_finish_search(CheckedProgram *program, HeapSearch search, const MemcheckRules *rules,
                           Suppressor *suppressor);
