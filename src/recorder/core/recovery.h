// Recovery stops a thread at whatever point of translated code a signal has found it.
//
// Translated code never polls, since a test in every loop would cost more than all the signals of a
// run. But between two of its instructions, the program's state may be scattered: a register is
// lent to the translator, the flags are set aside, and the block's record already claims that all
// of its instructions have run. So each fragment has *recovery points*. One says where everything
// is, from its address up to the next point:
//
//     the program      its translation                recovery points
//                      write the record's header      0 instructions done
//                      move the cursor past it        .
//     instruction 1    record its address             0 done, record begun
//                      instruction 1                  .
//     instruction 2    set a register aside           1 done, record begun
//                      load an address into it        1 done, record begun, register borrowed
//       a signal --->  instruction 2, rewritten       .
//                      put the register back          2 done, record begun, register borrowed
//     branch           jump to the next block         block done
//
// The signal handler finds the point, and edits the interrupted context: it puts the register back,
// takes the record out of the trace, sends an EVENT_PARTIAL for instruction 1 in its place, and
// makes the thread leave the cache with the address of instruction 2. That works because an
// instruction's translation changes nothing that the program can see until the step that completes
// it.
//
// The same mechanism serves faults, asynchronous signals, evictions (core/code_cache.h) and counts
// at a crash. It also spares each record a test for the end of its chunk: the record just runs into
// the protected page there, and is moved.
//
// Recovery points and registers are the architecture's part: see arch_leave_cache(). This module is
// the trace's part. It needs no lock, and the thread's cursor is in its Context.
#pragma once

#include "recorder/core/fragment.h"
#include "recorder/core/thread.h"

// Takes back all but the first `completed` instructions of the block that the cursor has just moved
// past. If blocks are recorded, the whole record leaves the trace, and is returned in the event
// that recovery_send_partial() can put in its place.
PartialEvent recovery_cut_block(Thread *thread, const Fragment *fragment, unsigned completed);
void recovery_send_partial(Thread *thread, const Fragment *fragment, const PartialEvent *partial);

// Does both for the last instruction of the block that the thread has just left the cache from.
void recovery_uncount_last(Thread *thread, const Fragment *fragment);

// Whether a fault at this address is in the protected page after the thread's chunk.
bool recovery_is_chunk_guard(const Thread *thread, GuestAddress address);
// Moves the part of a record that fitted into the chunk to the next one, and returns its new start.
// This waits for the host if the ring is full.
uint64_t *recovery_move_record(Thread *thread, const Fragment *fragment, uint64_t *record);
