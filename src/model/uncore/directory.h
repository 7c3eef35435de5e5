// Knows which cores have a current copy of each shared line, and how long a core waits for one.
//
// It takes the SharedAccesses of all cores in the order of simulated time. It does not know what
// the cores' own caches have evicted, so it only finds an access *stale*: the outer stage decides
// whether that is a coherence miss. docs/internals/threads.md has the rules and the prices.
//
// Of most lines it hears only the first load and store in each of a thread's *epochs*. If another
// core takes such a line before that epoch is over, accesses may be going unheard. The line then
// becomes *contended* in the SharingMap, so that all of them are listed.
#pragma once

#include "model/uncore/sharing_map.h"
#include "model/uncore/timed_batch.h"

typedef struct Directory Directory;

Directory *directory_new(const CpuModel *model, SharingMap *map);
void directory_free(Directory *directory);

// A new thread has been given the core, or the core's thread has ended an epoch.
void directory_end_epoch(Directory *directory, unsigned core);

// The core's thread has gone on from a point.
void directory_pass_point(Directory *directory, unsigned core, const ThreadPoint *point);

// One access on its way through the directory. Times are in ticks.
typedef struct {
    SharedAccess *shared;
    unsigned core;
    bool leads_to_write; // it is a load, and the core's next access stores to the same line
    uint64_t issued;     // when the core came to it
} LineRequest;

// Has the host fetch what an access that is soon to come will need.
void directory_prefetch(const Directory *directory, MemoryAccess access);

// Returns when the access takes effect. That is later than it was issued if another core is keeping
// the line, which then goes on using it meanwhile.
uint64_t directory_reserve(Directory *directory, const LineRequest *request);

// Call this when simulated time has reached `start`, as reserved. It fills in the SharedAccess, and
// returns when the core can go on.
uint64_t directory_take(Directory *directory, const LineRequest *request, uint64_t start);

// Whether another core has written the line since this one last used it.
bool directory_is_stale(const Directory *directory, unsigned core, uint64_t line);

// Makes a line contended, because a thread waits for a write to it.
void directory_watch(Directory *directory, uint64_t line);
