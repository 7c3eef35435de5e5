// Adds up what all programs of a run have found, and says what was not checked.
#pragma once

#include "collect/heap/program.h"

typedef struct HeapSummary HeapSummary;

// The calls below fill the findings.
HeapSummary *summary_new(HeapFindings *findings);
void summary_free(HeapSummary *summary);

void summary_add_error(HeapSummary *summary, const HeapError *occurrence, bool is_suppressed);
void summary_add_crash(HeapSummary *summary, HeapCrash crash);
// For each program that was not replaced by another, when it has ended or the run has.
void summary_add_program(HeapSummary *summary, const CheckedProgram *program, bool is_first);

// Puts the lists in order, and adds the warnings.
void summary_finish(HeapSummary *summary);
