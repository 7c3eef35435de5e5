// The L1 stage of a thread: reads its ring, runs its records through the first-level caches and
// TLBs, and queues the batches that result.
#pragma once

#include "engine/reader.h"

// Reads what is published, or until the queue is full. Returns false once it has queued the
// thread's last batch.
bool l1_stage_run(ThreadReader *reader);

// Whether the thread has been waiting for so long that the stage should run, to give back its ring
// and its batch.
bool l1_stage_finds_idle(const ThreadReader *reader);

// Whether a flush has been asked for, and the thread has something that is not yet in a sent batch.
bool l1_stage_must_flush(const ThreadReader *reader);
