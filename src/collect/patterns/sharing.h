// Finds lines that threads use at about the same time for different bytes, which one of them
// writes.
//
// The threads' traces have no common clock. An epoch here is one sampled batch of any thread, in
// the order that they are simulated, and two threads contend if their lives overlap and their
// epochs are close. So what this finds is an estimate, and varies from run to run.
#pragma once

#include "engine/observer.h"

typedef struct Sharing Sharing;
typedef struct SharingThread SharingThread;

Sharing *sharing_new(void);
void sharing_free(Sharing *sharing);

SharingThread *sharing_thread_begin(Sharing *sharing, const SimThread *identity);
void sharing_thread_end(SharingThread *thread);

// Whether its process has another thread.
bool sharing_has_company(SharingThread *thread);

// Returns false if the thread is alone in its process. Else other threads wait here until it calls
// sharing_epoch_end().
bool sharing_epoch_begin(SharingThread *thread);
void sharing_epoch_end(SharingThread *thread);

// `parts` has a bit for each part of the line that is accessed. Returns those that another thread
// uses if the access contends with it, else 0.
uint64_t sharing_access(SharingThread *thread, uint64_t line_number, uint64_t parts, bool writes);
