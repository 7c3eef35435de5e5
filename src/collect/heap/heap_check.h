// Runs a program with its heap checked. It keeps this process's streams, as in simulation.h.
#pragma once

#include "collect/heap/program.h"
#include "recorder/tools/valgrind/protocol.h"

enum { HEAP_DEFAULT_FRAMES = 12 };

// Hears of each program as it runs. The calls never overlap, but come on any thread. By Memcheck's
// rules, the process waits for `search` and `end`.
typedef struct {
    void *self;
    void (*start)(void *self, const CheckedProgram *program);
    // The first occurrence of an error that is not suppressed.
    void (*error)(void *self, const CheckedProgram *program, const HeapError *error);
    void (*crash)(void *self, const CheckedProgram *program, const HeapCrash *crash);
    void (*search)(void *self, const CheckedProgram *program); // one that the program asked for
    // Also after the run, for a program that has not ended. An exec has no end.
    void (*end)(void *self, const CheckedProgram *program);
} HeapListener;

typedef struct {
    char **argv; // must outlive the findings
    HeapSettings settings;
    bool no_inherit;
    ValgrindSettings valgrind;
    const GPtrArray *suppressions;
    MemcheckRules rules;
    const HeapListener *listener; // or NULL
} HeapCheckOptions;

// Errors are those of simulation_run.
HeapFindings *heap_check_run(const HeapCheckOptions *options, GError **error);

// Fails if the first process had no allocator that could be followed.
bool heap_check_followed(const HeapFindings *findings, GError **error);
