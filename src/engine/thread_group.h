// The threads of one address space, once it has a second: the cores that share memory and a last
// level. Between a thread's L1 stage and its outer stage, its batches go through the group's
// interleaver (model/uncore/interleaver.h), which whoever has just sent one runs:
//
//     thread A   L1 stage --+                  +--> outer stage
//     thread B   L1 stage --+--> interleaver --+--> outer stage
//
// An L1 stage is only a few batches ahead of the interleaver, and that waits for every thread that
// is running. So the threads stay in step, and the full ring of one that is early holds it back.
//
// Under --deterministic the trace has slices (trace/thread_event.h), and nothing may depend on the
// host's timing. The L1 stages then take the slices in order, and so do the outer stages. Slices
// of different threads form a *round*, which the interleaver takes as if they ran side by side.
#pragma once

#include "engine/queued_batch.h"
#include "model/core.h"
#include "model/uncore/interleaver.h"
#include "trace/arena.h"

typedef struct ThreadGroup ThreadGroup;

// One thread's part, which is all zeros unless it has joined.
typedef struct {
    InterleavedThread interleaved; // first, so that the member is found by it
    ThreadGroup *group;
    Core *core;
    const SlotControl *control;
    GList link;

    _Atomic uint64_t batches_sent;
    _Atomic uint64_t sent_up_to;      // its position in the ring, if all before that is sent
    _Atomic int64_t awaited_since_us; // by the interleaver; or 0
    _Atomic bool is_late;             // so that nobody waits for it until it sends a batch
    _Atomic uint64_t awaited_slice;   // the one that it has come to too early; or 0

    // Its L1 stage's.
    bool has_core_number;
    unsigned cautious_batches; // that are left with DOUBT_ALL_PAGES
    unsigned quiet_batches;    // since it last waited, or woke another
    uint32_t most_blocks;      // of a batch, while they are kept short; else 0
    uint64_t slice;            // that it is in, or 0
    uint64_t last_round;       // in which it had a slice
} GroupMember;

// The thread that there is so far becomes its first member.
ThreadGroup *thread_group_new(BlockTable *blocks, GroupMember *first, Core *core,
                              const SlotControl *control);
void thread_group_free(ThreadGroup *group);

// ---- For the member's L1 stage ----

// For a new thread, in its parent's stage. The parent's batch must then be sent with it as child.
void thread_group_join(ThreadGroup *group, GroupMember *member, Core *core,
                       const SlotControl *control);

void thread_group_begin_batch(GroupMember *member, QueuedBatch *queued);
void thread_group_add_point(GroupMember *member, QueuedBatch *queued, ThreadPoint point);
// The thread is about to end, so the next new one can have its core.
void thread_group_give_up_core(GroupMember *member);
// Comes before the scheduler is given the batch.
void thread_group_send(GroupMember *member, QueuedBatch *queued);

// Whether the slice may begin. If not, the stage must return, and ask again when it next runs.
bool thread_group_begin_slice(GroupMember *member, uint64_t number);
// Comes after the slice's last batch has been sent.
void thread_group_end_slice(GroupMember *member);

// Whether the interleaver cannot go on without a batch of this thread's, however short.
static inline bool thread_group_awaits(const GroupMember *member) {
    return member->awaited_since_us;
}

// The stage is about to return, at this position in its ring.
void thread_group_pause(GroupMember *member, uint64_t position, bool has_unsent_batch);

// ---- For the scheduler. These also take a thread that has not joined ----

// Whether its L1 stage must wait for another's.
bool thread_group_holds(const GroupMember *member);
// Whether others wait for its L1 stage, which is at this position.
bool thread_group_hurries(const GroupMember *member, uint64_t position);
// Whether that stage may make another batch, with this many in the thread's queue.
bool thread_group_has_room(const GroupMember *member, unsigned queued, unsigned limit);

// Whether the outer stage may take the batch. It must then say when it has.
bool thread_group_has_released(const GroupMember *member, const QueuedBatch *queued);
void thread_group_finish_outer_stage(GroupMember *member, const QueuedBatch *queued);
