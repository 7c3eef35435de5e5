// What the scheduler (turns.h) knows of one thread.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/deterministic/list.h"

typedef enum {
    MEMBER_OUTSIDE, // it takes no turns: it is alone, not yet started, or has ended
    MEMBER_RUNNING, // it has the turn
    MEMBER_READY,   // it is in the queue for the turn
    MEMBER_PARKED,  // in a wait that the scheduler ends
    MEMBER_AWAY,    // in the kernel, without the turn
} MemberState;

// How long a thread keeps the turn while it is in the kernel.
typedef enum {
    PATIENCE_LONG,  // the call is not expected to wait for anybody
    PATIENCE_SHORT, // it may wait, but mostly does not
    PATIENCE_NONE,  // it will wait
} Patience;

typedef struct Member {
    Thread *thread;
    Link among_members, in_queue;
    _Atomic MemberState state;
    _Atomic uint32_t wakeups; // the futex on which it sleeps
    struct Wait *wait;        // while it is parked
    // While it is in the kernel and may lose the turn, a number that no other stay has had; else 0.
    _Atomic uint64_t kernel_stay;
    int call_number;
    int tid;
    uint32_t ordinal; // the first thread has 0, and each new one the next
    uint8_t patience; // Patience, for its present call
    bool may_lose_turn, has_open_slice, has_run;
    _Atomic bool has_begun;
    bool is_mute;       // strict seccomp mode forbids it any call of the recorder's
    bool has_own_files; // its table of descriptors is not that of the other threads
    bool child_has_own_files;
    struct Member *newborn;      // that its clone is starting
    struct Member *vfork_parent; // which waits for it
    // What the kernel would clear and wake at its end, and at that of its next child; or 0.
    GuestAddress tid_word, child_tid_word;
    SignalSet awaited_signals; // in sigtimedwait
    uint64_t work_at_last_spin, work_between_spins;
} Member;
