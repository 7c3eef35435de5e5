// The costs of one program that have not been handed over yet. For one caller at a time.
//
// Each zero and each dump that the program asks for is a boundary, and the recorder numbers those
// from 1. Threads reach the host at different times, so each files its costs under the boundary
// that ends them, and they wait there for the other threads'. What no boundary ends goes into the
// last dump.
//
//     thread 1   ---- costs ----|-------- costs --------|--- costs --->
//     thread 2        -- costs -|------ costs ----->
//                          1: a zero               2: a dump          the end
//                         (thrown away)           (dump 1)           (dump 2)
#pragma once

#include "collect/attribution/thread_counter.h"
#include "collect/valgrind/contexts.h"
#include "collect/valgrind/valgrind_mode.h"

#define BOUNDARY_NEVER UINT32_MAX

typedef struct {
    DumpedProgram program;
    const ValgrindMode *mode;
    const CpuModel *model;
    CodeMap *code;
    ContextTable *contexts; // with the mode's; the caller sets it
    GTree *boundaries;      // DumpBoundary, by number
    GTree *filed;           // ThreadStore, by boundary and thread
    uint32_t boundaries_done;
    unsigned dump_count;
} PendingDumps;

// `boundaries_done` are those of its parent.
void dumps_init(PendingDumps *dumps, const ValgrindMode *mode, const CpuModel *model, CodeMap *code,
                uint32_t boundaries_done);
void dumps_clear(PendingDumps *dumps);

// Frees the counter.
void dumps_file(PendingDumps *dumps, uint32_t boundary, uint32_t thread, ThreadCounter *counter);

// `label` is copied, and may be NULL.
void dumps_add_boundary(PendingDumps *dumps, const ValgrindMessage *message, const char *label);

// For a trigger, which is no boundary: hands over at once what has been filed under the thread's
// next boundary, or throws that away if `reason` is NULL. Running threads keep their costs.
void dumps_trigger(PendingDumps *dumps, uint32_t boundary, uint32_t thread, const char *reason);

// Hands over the dumps up to this boundary, for which nothing more will be filed.
void dumps_settle(PendingDumps *dumps, uint32_t last_boundary);

// Hands over all the rest, and ends the program.
void dumps_close(PendingDumps *dumps, bool in_exec);
