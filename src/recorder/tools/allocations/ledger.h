// The accounts of the heap: what each site has allocated and holds, the peak, and the clock. All of
// this needs the accounts' lock. Finding the blocks is left to the callers.
#pragma once

#include "recorder/tools/allocations/state.h"

// Empties the accounts, for a new program.
void ledger_begin(void);

// Adds the instructions that the thread has run since it last called this or any function below.
// So the clock lags behind a thread by its work since its last allocation, free or system call.
void ledger_advance_clock(Thread *thread);

// Completes the block, which has its start, its size and its site.
void ledger_allocate(Thread *thread, Block *block);
void ledger_free(Thread *thread, const Block *block);
// Likewise completes `block`, whose site may change.
void ledger_resize(Thread *thread, const Block *old, Block *block);

// Before the thread's stack shrinks: takes in its size, and sets when to call this again.
void ledger_note_stack(Thread *thread);
void ledger_drop_stack(Thread *thread);        // at its end
void ledger_drop_other_stacks(Thread *thread); // in a child of fork

// Counts something that has a size and no life, such as a copy.
void ledger_count(SiteId site, uint64_t amount);

// For a report. The first sets the times, and the second gives a site's counts as of then.
void ledger_close(Thread *thread, ProgramEnd *end);
SiteCounts ledger_counts_of(SiteId site);
