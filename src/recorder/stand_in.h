// The recorder's part in standing in for Valgrind; see trace/valgrind.h. The functions may be
// called in any run, and do nothing where there is no tool to stand in for.
#pragma once

#include "recorder/linux/loader.h"
#include "recorder/thread.h"

void stand_in_announce_program(Thread *thread, const Launch *launch);

// The words of NEWS_PROGRAM, for the heap checker, which announces programs in its own messages.
const char *stand_in_program_words(const Launch *launch, uint32_t *size_bytes);

// Whether a program that is executed by this path must run natively.
bool stand_in_skips(const char *path);

// The caller holds the lock for the rest.

void stand_in_number_thread(Thread *thread);

// Tells the host of changes that other threads have made. Call it before each entry to the cache.
void stand_in_catch_up(Thread *thread);

void stand_in_instrument(bool on);
void stand_in_toggle(Thread *thread);
void stand_in_zero(Thread *thread);
void stand_in_dump(Thread *thread, GuestAddress label); // or 0 for none
