// The lines of Memcheck's log,
// in Valgrind's layout and without its ==PID== prefix, for the scripts that read them.
#pragma once

#include "analysis/heap_verdict.h"
#include "collect/heap/program.h"

typedef struct {
    MemcheckRules rules;
    unsigned shown_classes; // of the leaks that a full search lists: a bit for each HeldKind
    bool is_quiet;          // leave out the summaries
} MemcheckView;

void memcheck_error(GString *out, const HeapError *error);
void memcheck_crash(GString *out, const HeapCrash *crash);
void memcheck_search(GString *out, const LeakReport *report, const MemcheckView *view);
// The last lines of a program, which need not have ended.
void memcheck_end(GString *out, const CheckedProgram *program, const MemcheckView *view);
