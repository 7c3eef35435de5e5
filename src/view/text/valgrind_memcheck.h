// The lines of Memcheck's log,
// in Valgrind's layout and without its ==PID== prefix, for the scripts that read them.
#pragma once

#include "analysis/heap_verdict.h"
#include "view/common/memcheck_report.h"

typedef struct {
    MemcheckRules rules;
    unsigned shown_classes; // of the leaks that a full search lists: a bit for each HeldKind
    bool is_quiet;          // leave out the summaries
    MemcheckStackStyle stacks;
    const char *markers; // "BEGIN,END" for the lines around each error, or NULL
} MemcheckView;

void memcheck_stack(GString *out, CallStack *stack, const MemcheckView *view);
void memcheck_report(GString *out, const MemcheckReport *report, const MemcheckView *view);
void memcheck_crash(GString *out, const HeapCrash *crash, const MemcheckView *view);

// Whether the search lists this one of its records.
bool memcheck_lists_record(const LeakReport *search, guint index, const MemcheckView *view);
// Whether the report at the program's end is that of a search.
bool memcheck_has_last_search(const CheckedProgram *program, const MemcheckView *view);

// The summaries, in their order. The program need not have ended.
void memcheck_heap_summary(GString *out, const CheckedProgram *program);
void memcheck_leak_summary(GString *out, const LeakReport *search);
void memcheck_error_summary(GString *out, const CheckedProgram *program);
void memcheck_used_suppressions(GString *out, const CheckedProgram *program);
