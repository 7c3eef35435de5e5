// Lets the native runs of two revisions take turns, in the order A B B A A B and so on. A machine
// whose speed drifts then slows both alike, where it would otherwise look like a regression.
//
// The runner defers those runs until both revisions are built. A build that is waiting is moved
// from its slot to a shelf, and back for each run. So it runs at the path at which it was built,
// and the two need neither two slots nor a mount namespace.
#pragma once

#include "jobs/job.h"
#include "regress/workspace.h"

// The native runs of one benchmark at one revision.
typedef struct {
    guint benchmark;
    uint32_t repeats;
    unsigned slot;
    void *task; // the caller's
} DeferredRuns;

typedef struct Interleaving Interleaving;

Interleaving *interleaving_new(Workspace *workspace);
void interleaving_free(Interleaving *interleaving);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interleaving, interleaving_free)

void interleaving_defer(Interleaving *interleaving, DeferredRuns runs);

// Forgets the deferred runs of this benchmark.
void interleaving_withdraw(Interleaving *interleaving, guint benchmark);

// Call it when a slot has nothing more to do. It shelves the build if any runs wait for it.
bool interleaving_release_slot(Interleaving *interleaving, unsigned slot, GError **error);

// The build is in its slot during both calls.
typedef struct {
    JobResult *(*run_once)(const DeferredRuns *runs, bool is_last, void *data, GError **error);
    // `result` has the values of all the runs, or is that of the first one that failed.
    bool (*finish)(const DeferredRuns *runs, JobResult *result, void *data, GError **error);
    void *data;
} InterleavingSteps;

// Does all the deferred runs, one benchmark after another. Every slot must have been released.
bool interleaving_run(Interleaving *interleaving, const InterleavingSteps *steps, GError **error);
