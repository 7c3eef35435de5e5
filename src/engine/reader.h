// What the engine keeps for one thread of the program, from its start or an exec to its end or the
// next exec.
//
// Its three stages may run at once on different host threads, so each has fields of its own. The
// scheduler lets only one host thread at a time run each stage.
#pragma once

#include "engine/space.h"
#include "engine/thread_group.h"

// Threads that end together. It is counted by reference.
typedef struct {
    _Atomic bool ended;          // so that nothing more can be written by any of them
    _Atomic bool ended_in_order; // by an exit, an exec or a caught signal, which publish everything
    _Atomic bool was_running;    // a thread ended outside a system call, with its slot open
    _Atomic unsigned reader_count; // of those whose L1 stage has not ended
} TracedProcess;

// The last blocks that a thread has run, the oldest first. They are more than the test of any usual
// loop that busy-waits has.
typedef struct {
    uint32_t count, numbers[6];
} RecentBlocks;

void recent_blocks_add(RecentBlocks *recent, const Batch *batch);

#define NO_HEAD UINT64_MAX

typedef struct ThreadReader {
    // These do not change once it has started.
    SimRun *run;
    ScheduledThread *scheduled;
    Core *core;         // NULL if blocks are not recorded; it has a part for each of two stages
    TracedSpace *space; // NULL before the first program is loaded
    TracedProcess *process;
    uint64_t first_instructions; // the slot's count when it began
    int64_t begun_us;
    bool borrows_memory; // of another process, as the child of a vfork does

    // The L1 stage's.
    RingReader ring;
    uint64_t last_head;   // all that will be read; NO_HEAD while the thread may write more
    QueuedBatch *filling; // or NULL
    uint64_t batches_made;
    uint64_t instructions_taken, syscalls_taken; // the slot's counts, as far as batches have them
    ThreadMode mode;
    bool has_mode;           // that the thread has told of
    GArray *pending_calls;   // SimCall, for its next EVENT_MODE; or NULL
    uint64_t flush_number;   // the last that it has answered; see engine/running_totals.h
    int64_t last_busy_us;    // when the stage last ran; 0 if the thread has been idle since
    bool releases_slot;      // at its end, since nobody can write to it any more
    bool skips_blocks;       // see EVENT_SKIP_BLOCKS
    uint64_t uncharged_spin; // instructions; see engine/spin_count.h
    OrderMember order;
    GroupMember member;
    RecentBlocks recent_blocks;   // before the batch that is being filled; only in a group
    ThreadPoint last_spin;        // if no block has run since; else its `number` is 0
    VirtualMemory *forked_memory; // for the child of the next EVENT_SPAWN; or NULL

    // Its later stages wait until its parent's have come to its start. The parent's observers may
    // have something for it to inherit, and the parent's core may not yet know that it shares.
    _Atomic bool awaits_parent;

    // The observer stage's.
    SimThread thread;
    ObserverStates observer_states;
    bool has_begun;   // for the observers
    uint64_t warming; // see coverage_add()
} ThreadReader;

// Takes over the references to `space`, which may be NULL, and to `process`.
ThreadReader *reader_new(SimRun *run, RingReader ring, TracedSpace *space, TracedProcess *process);
// The reader of the first recorder, before it has loaded a program; or NULL if there is no memory.
ThreadReader *reader_new_first(SimRun *run);

// Hands the reader to the scheduler, which frees it after its last batch.
void reader_start(ThreadReader *reader);
void reader_free(ThreadReader *reader);

bool reader_writer_has_ended(const ThreadReader *reader);
