// What the heap's collector is asked to do, in Collection.heap. measure/heap.h runs it.
#pragma once

#include "collect/heap/program.h"
#include "recorder/tools/definedness/protocol.h"

enum { HEAP_DEFAULT_FRAMES = 12 };

// Hears of each program as it runs. The calls never overlap, but come on any thread. By Memcheck's
// rules, the process waits for `error`, `search`, `print` and `end`.
typedef struct {
    void *self;
    void (*start)(void *self, const CheckedProgram *program);
    // The first occurrence of an error that is not suppressed.
    void (*error)(void *self, const CheckedProgram *program, const HeapError *error);
    void (*crash)(void *self, const CheckedProgram *program, const HeapCrash *crash);
    void (*search)(void *self, const CheckedProgram *program); // one that the program asked for
    // VALGRIND_PRINTF. The stack is NULL unless the program has asked for it.
    void (*print)(void *self, const CheckedProgram *program, unsigned thread, const char *text,
                  CallStack *stack);
    void (*descriptors)(void *self, const CheckedProgram *program, HeapDescriptorCounts counts);
    // Also after the run, for a program that has not ended. An exec has no end.
    void (*end)(void *self, const CheckedProgram *program);
} HeapListener;

typedef struct HeapCheck {
    HeapSettings settings;   // the collector fills in `memory_bytes`
    bool checks_definedness; // which needs HEAP_ALL_CHECKS
    DefinednessSettings definedness;
    const GPtrArray *suppressions;
    MemcheckRules rules;
    const HeapListener *listener; // or NULL
    HeapFindings *findings;       // empty ones, for the collector to fill
} HeapCheck;
