// Runs a program with its heap checked. Nothing is simulated or counted. The program keeps this
// process's streams, as in measure.h.
#pragma once

#include "collect/heap/heap_check.h"
#include "recorder/tools/valgrind/protocol.h"

typedef struct {
    char **argv; // must outlive the findings
    bool no_inherit;
    HeapCheck check;                  // without its `findings`
    const ValgrindSettings *valgrind; // in place of Memcheck; else NULL
} HeapPlan;

HeapFindings *measure_heap(const HeapPlan *plan, GError **error);

// Fails if the first process had no allocator that could be followed.
bool heap_check_followed(const HeapFindings *findings, GError **error);
