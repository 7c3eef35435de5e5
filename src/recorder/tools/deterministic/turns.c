#include "recorder/tools/deterministic/turns.h"

#include "recorder/core/lock.h"
#include "recorder/core/work_limit.h"
#include "recorder/linux/kernel_report.h"
#include "trace/thread_event.h"

#include <sys/uio.h>

// The host takes neighbouring slices as concurrent, so they must be short. But passing the turn
// takes as long as simulating some thousands of instructions.
enum { SLICE_INSTRUCTIONS = 100000 };

enum {
    WATCH_PERIOD_NS = 50000000,
    QUICK_WATCH_PERIOD_NS = 1000000, // where the watcher is needed for more than emergencies
    LONG_PATIENCE_NS = NS_PER_S,
};

// The lock guards the states of the members, the queues, and who has the turn.
static struct {
    Lock lock;
    List members, ready;
    Member *holder; // of the turn; NULL while no thread can run
    // One of the sleeping threads wakes now and then. It takes the turn from a thread that is stuck
    // in the kernel, and reviews the waits while no thread can run.
    Member *watcher;
    bool watcher_is_idle; // it went to sleep while nobody had the turn, perhaps for long
    _Atomic uint32_t *owed_wakeups[2]; // made once the lock is free
    unsigned other_process_count;
    bool has_mute_member, has_own_files, has_blocking_faults;
    uint32_t last_ordinal;
    uint64_t last_kernel_stay;
    _Atomic uint64_t last_slice;
    struct {
        uint64_t kernel_stay, slice, since_ns;
    } watched;
    // The kernel clears this at the end of a member, in place of the program's own word.
    _Atomic uint32_t thread_is_dying;
    unsigned idle_turns, idle_rounds; // see turns_busy_wait()
    _Atomic bool call_has_blocked[SYSCALL_TABLE_SIZE];
} turns;

static const char nudge_mark; // its address marks the signal that ends a blocking page fault

const List *turns_members(void) {
    return &turns.members;
}

// ---- Sleeping and waking

static void lock(void) {
    lock_take(&turns.lock);
}

static void unlock(void) {
    _Atomic uint32_t *owed[] = {turns.owed_wakeups[0], turns.owed_wakeups[1]};
    turns.owed_wakeups[0] = turns.owed_wakeups[1] = NULL;
    lock_release(&turns.lock);
    for (size_t i = 0; i < COUNT_OF(owed) && !member_of(thread_current())->is_mute; i++)
        if (owed[i]) SYS(SYS_futex, owed[i], FUTEX_WAKE_PRIVATE, 1);
}

static void wake(Member *member) {
    const Member *caller = member_of(thread_current());
    if (member == caller) return;
    member->wakeups++;
    if (!turns.owed_wakeups[1])
        turns.owed_wakeups[turns.owed_wakeups[0] != NULL] = &member->wakeups;
    else if (!caller->is_mute)
        SYS(SYS_futex, &member->wakeups, FUTEX_WAKE_PRIVATE, 1);
}

static void sleep_while(const Member *own, _Atomic uint32_t *word, uint32_t value, int operation,
                        uint64_t limit_ns) {
    const struct timespec limit = time_from_ns(limit_ns, TIMESPEC);
    if (own->is_mute)
        arch_pause();
    else
        SYS(SYS_futex, word, operation, value, limit_ns == NO_TIME_LIMIT ? NULL : &limit);
}

static bool is_asleep(const Member *member) {
    return member->has_begun && (member->state == MEMBER_READY || member->state == MEMBER_PARKED);
}

// One watcher is too few if it may be killed alone, miss a wake-up, or see other descriptors.
static bool all_must_watch(void) {
    return turns.other_process_count || turns.has_mute_member || turns.has_own_files;
}

static void wake_all(void) {
    FOR_EACH_LINK(link, &turns.members) wake(LIST_ITEM(link, Member, among_members));
}

// For a thread that does not go to sleep itself.
static void leave_a_watcher(const Member *own) {
    if (turns.watcher && turns.watcher != own) {
        if (!turns.holder || turns.watcher_is_idle) wake(turns.watcher);
        return;
    }
    turns.watcher = NULL;
    FOR_EACH_LINK(link, &turns.members) {
        Member *other = LIST_ITEM(link, Member, among_members);
        if (other == own || !is_asleep(other)) continue;
        turns.watcher = other;
        wake(other);
        return;
    }
}

// ---- States. The caller holds the lock

static void set_state(Member *member, MemberState state) {
    const MemberState old = member->state;
    if (old == MEMBER_READY) list_remove(&turns.ready, &member->in_queue);
    if (old == MEMBER_PARKED) parked_remove(member->wait);
    if (old == MEMBER_RUNNING) turns.holder = NULL;
    if (state == MEMBER_READY) list_append(&turns.ready, &member->in_queue);
    if (state == MEMBER_PARKED) parked_add(member->wait);
    if (state == MEMBER_RUNNING) turns.holder = member;
    if (turns.watcher == member && state != MEMBER_READY) turns.watcher = NULL;
    member->state = state;
}

static void add_member(Member *member, MemberState state) {
    list_append(&turns.members, &member->among_members);
    set_state(member, state);
    if (member->thread->own_process) turns.other_process_count++;
    turns.has_own_files |= member->has_own_files && !member->thread->own_process;
}

static void remove_member(Member *member) {
    if (member->state == MEMBER_OUTSIDE) return;
    set_state(member, MEMBER_OUTSIDE);
    list_remove(&turns.members, &member->among_members);
    if (member->thread->own_process) turns.other_process_count--;
}

static void remove_process(int pid) {
    FOR_EACH_LINK(link, &turns.members) {
        Member *member = LIST_ITEM(link, Member, among_members);
        if (member->thread->pid == pid && member->has_begun) remove_member(member);
    }
}

static void end_wait(Wait *wait, WaitEnd end) {
    wait->end = end;
    if (wait->member->state == MEMBER_PARKED) set_state(wait->member, MEMBER_READY);
}

static bool may_test(const Member *own) {
    return !own->has_own_files && !own->thread->own_process;
}

static void review_waits(const Member *own) {
    if (!own->is_mute) parked_review(end_wait, may_test(own), turns.ready.length);
}

// If nobody has the turn, the first in the queue gets it.
static void offer_turn(const Member *own) {
    if (turns.holder || !turns.ready.first) return;
    Member *next = LIST_ITEM(turns.ready.first, Member, in_queue);
    if (!own->is_mute) parked_note_activity();
    set_state(next, MEMBER_RUNNING);
    wake(next);
}

// ---- Slices

static void send_slice(Thread *thread, uint64_t number) {
    thread_send_event(thread, EVENT_SLICE, &(SliceEvent){number}, sizeof(SliceEvent));
}

// The kernel still uses the memory of a thread that has passed on the turn, for its robust mutexes.
static void await_dying_thread(Member *own) {
    enum { MOST_SLEEPS = 100 };
    for (unsigned sleeps = 0; turns.thread_is_dying && sleeps < MOST_SLEEPS;
         sleeps += !own->is_mute)
        sleep_while(own, &turns.thread_is_dying, 1, FUTEX_WAIT, WATCH_PERIOD_NS);
    turns.thread_is_dying = 0;
}

static void begin_slice(Member *own) {
    if (turns.thread_is_dying) await_dying_thread(own);
    own->has_open_slice = own->has_run = true;
    send_slice(own->thread, ++turns.last_slice);
    // Later, this event would count as progress in a busy-wait, but only in runs that report it.
    kernel_report_changes_seen(own->thread);
    work_limit_allow(own->thread, SLICE_INSTRUCTIONS);
    turns.idle_rounds = 0;
}

static void end_slice(Member *member) {
    if (!member->has_open_slice) return;
    member->has_open_slice = false;
    pinned_count_work(member->thread);
    send_slice(member->thread, 0);
    ring_publish(&member->thread->ring);
}

// ---- The watcher. The caller holds the lock

// Whether the holder belongs to another process, which has been killed or has made an exec. The
// parent of a vfork finds that out by itself.
static bool has_vanished(const Member *holder, const Member *own) {
    const Thread *thread = holder->thread;
    if (!holder->has_begun || thread->pid == own->thread->pid || thread->vforked ||
        thread->foreign_pid || own->thread->foreign_pid)
        return false;
    char byte;
    const struct iovec to = {&byte, 1}, from = {&turns, 1};
    const long result = SYS(SYS_process_vm_readv, thread->tid, &to, 1, &from, 1, 0);
    return result == -ESRCH || result == -EFAULT;
}

static void nudge(const Thread *thread) {
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SI_QUEUE};
    info.si_ptr = (void *)&nudge_mark;
    SYS(SYS_rt_tgsigqueueinfo, thread->pid, thread->tid, SIGSEGV, &info);
}

// The next call of that kind does not hold up the others again.
static void take_turn_from(Member *holder, uint64_t kernel_stay) {
    if (!atomic_compare_exchange_strong(&holder->kernel_stay, &kernel_stay, 0)) return;
    if ((unsigned)holder->call_number < SYSCALL_TABLE_SIZE)
        turns.call_has_blocked[holder->call_number] = true;
    end_slice(holder);
    set_state(holder, MEMBER_AWAY);
}

static void watch_holder(const Member *own) {
    Member *holder = turns.holder;
    const uint64_t now_ns = real_clock_ns(CLOCK_MONOTONIC), kernel_stay = holder->kernel_stay;
    if (kernel_stay != turns.watched.kernel_stay || turns.last_slice != turns.watched.slice)
        turns.watched = (__typeof__(turns.watched)){kernel_stay, turns.last_slice, now_ns};
    const uint64_t stuck_ns = now_ns - turns.watched.since_ns;
    if (stuck_ns < QUICK_WATCH_PERIOD_NS) return;
    const bool is_expected = holder->patience != PATIENCE_LONG || turns.has_blocking_faults;
    if (kernel_stay && stuck_ns >= (is_expected ? WATCH_PERIOD_NS : LONG_PATIENCE_NS))
        take_turn_from(holder, kernel_stay);
    else if (has_vanished(holder, own))
        remove_process(holder->thread->pid);
    else if (turns.has_blocking_faults && holder->thread->in_cache)
        nudge(holder->thread);
}

// Returns for how long the thread may sleep.
static uint64_t watch(Member *own, bool has_slept) {
    if (own->is_mute) return 0;
    if (!turns.watcher || (!turns.holder && !has_slept)) turns.watcher = own;
    if (turns.watcher != own && !all_must_watch()) return NO_TIME_LIMIT;
    const bool is_quick = turns.has_mute_member || turns.has_blocking_faults;
    const uint64_t period_ns = is_quick ? QUICK_WATCH_PERIOD_NS : WATCH_PERIOD_NS;
    if (turns.holder && turns.holder != own && has_slept) watch_holder(own);
    turns.watcher_is_idle = false;
    if (turns.holder || turns.ready.first) return period_ns;
    const uint64_t pause_ns = parked_review_idle(end_wait, may_test(own));
    if (turns.ready.first) return period_ns;
    turns.watcher_is_idle = pause_ns > period_ns;
    return all_must_watch() ? min_u64(pause_ns, period_ns) : pause_ns;
}

// ---- Passing the turn

// The caller holds the lock, which this releases.
static void await_turn(Member *own) {
    _Atomic uint32_t *is_waiting = &own->thread->ring.control->is_waiting;
    for (bool has_slept = false; turns.holder != own; has_slept = true) {
        const uint32_t wakeups = own->wakeups;
        if (own->state == MEMBER_PARKED && own->thread->context.signal_waiting)
            end_wait(own->wait, WAIT_INTERRUPTED);
        offer_turn(own);
        if (turns.holder == own) break;
        uint64_t limit_ns = watch(own, has_slept);
        offer_turn(own);
        if (turns.holder == own) break;
        if (!turns.watcher) limit_ns = watch(own, false); // the watcher has just got the turn
        unlock();
        *is_waiting = 1;
        sleep_while(own, &own->wakeups, wakeups, FUTEX_WAIT_PRIVATE, limit_ns);
        lock();
    }
    leave_a_watcher(own);
    unlock();
    *is_waiting = 0;
    begin_slice(own);
}

// Threads whose waits have ended come before this one.
static void yield(Member *own) {
    end_slice(own);
    lock();
    review_waits(own);
    set_state(own, MEMBER_READY);
    await_turn(own);
}

// For a thread that does not wait here for its next turn. The caller holds the lock.
static void pass_turn_on(const Member *own) {
    turns.idle_turns = 0;
    review_waits(own);
    offer_turn(own);
    leave_a_watcher(own);
}

// Work may move the pinned clock faster than the real one, but another process expects a wait to
// take its time.
static void sleep_until_really_due(Member *own, const Wait *wait) {
    for (;;) {
        const uint32_t wakeups = own->wakeups;
        const uint64_t now_ns = real_clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= wait->real_due_ns || own->thread->context.signal_waiting ||
            (wait->is_over && wait->is_over(wait)))
            return;
        sleep_while(own, &own->wakeups, wakeups, FUTEX_WAIT_PRIVATE,
                    min_u64(wait->real_due_ns - now_ns, WATCH_PERIOD_NS));
    }
}

WaitEnd turns_wait(Thread *thread, Wait *wait) {
    Member *own = member_of(thread);
    end_slice(own);
    lock();
    turns.idle_turns = 0;
    review_waits(own);
    wait->member = own;
    own->wait = wait;
    set_state(own, MEMBER_PARKED);
    await_turn(own);
    if (wait->end == WAIT_TIMED_OUT && pinned_rate == CLOCK_RATE_USUAL)
        sleep_until_really_due(own, wait);
    return wait->end;
}

void turns_end_wait(Wait *wait) {
    lock();
    end_wait(wait, WAIT_OVER);
    unlock();
}

void turns_ask_to_look(Member *member) {
    lock();
    if (member->state == MEMBER_PARKED && member->wait->is_over) end_wait(member->wait, WAIT_OVER);
    unlock();
}

void turns_reach_work_limit(Thread *thread) {
    if (!turns_are_taken_by(thread)) {
        work_limit_allow(thread, WORK_WITHOUT_LIMIT);
        return;
    }
    turns.idle_turns = 0;
    yield(member_of(thread));
}

// When all threads only spin, what they wait for is a deadline, a time that they watch the clock
// for, another process, or the end of a count of rounds. This serves all but the last.
static void let_time_pass(const Member *own, bool clock_is_watched) {
    enum { STEP_NS = 100000 };
    if (own->is_mute) return;
    if (!parked_have_deadlines() && !clock_is_watched) {
        SYS(SYS_sched_yield);
        return;
    }
    SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = STEP_NS}, NULL);
    pinned_advance_to(pinned_elapsed_ns() + STEP_NS);
}

// A thread that spins gives up its turn at once. But while no thread does anything else, each gets
// more and more rounds in a turn, since many programs go to sleep only after a million.
bool turns_busy_wait(Thread *thread) {
    enum { MOST_ROUNDS = 1024, SHORT_WAIT_ROUNDS = 16, MOST_ROUND_INSTRUCTIONS = 1000 };
    Member *own = member_of(thread);
    if (own->state == MEMBER_OUTSIDE) return false;
    const uint64_t work = thread_work(thread) - own->work_at_last_spin;
    if (work != own->work_between_spins || work > MOST_ROUND_INSTRUCTIONS) turns.idle_turns = 0;
    own->work_at_last_spin += work;
    own->work_between_spins = work;
    const unsigned rounds = turns.idle_turns / turns.members.length;
    if (turns.idle_rounds++ < min_u64(rounds, MOST_ROUNDS)) return true;
    // More rounds would not end a wait for the clock any sooner.
    const bool is_long = rounds > SHORT_WAIT_ROUNDS;
    const bool clock_is_watched = is_long && pinned_clock_was_read();
    if (is_long) let_time_pass(own, clock_is_watched);
    turns.idle_turns =
        clock_is_watched ? (SHORT_WAIT_ROUNDS + 1) * turns.members.length : turns.idle_turns + 1;
    yield(own);
    return true;
}

// ---- Stays in the kernel

static bool is_exec(long number) {
    return number == SYS_execve || number == SYS_execveat;
}

// A vfork and its child's exec or exit are one step of the parent, whichever thread the kernel runs
// first. So these two hand each other the turn, past the queue. The caller holds the lock.
static void hand_turn_to(Member *to, const Member *own) {
    set_state(to, MEMBER_RUNNING);
    wake(to);
    leave_a_watcher(own);
}

static void start_vfork(Member *own) {
    end_slice(own);
    lock();
    set_state(own, MEMBER_AWAY);
    own->newborn->vfork_parent = own;
    add_member(own->newborn, MEMBER_RUNNING);
    leave_a_watcher(own);
    unlock();
}

void turns_enter_kernel(Thread *thread, long number) {
    Member *own = member_of(thread);
    if (own->state == MEMBER_OUTSIDE) return;
    own->call_number = (int)number;
    if (own->newborn) {
        if (own->newborn->thread->vforked) start_vfork(own);
        return;
    }
    if (turns.members.length == 1 || (is_exec(number) && !thread->own_process)) return;
    own->may_lose_turn = true;
    if (own->patience != PATIENCE_NONE && !is_exec(number) &&
        ((unsigned long)number >= SYSCALL_TABLE_SIZE || !turns.call_has_blocked[number])) {
        own->kernel_stay = ++turns.last_kernel_stay;
        return;
    }
    end_slice(own);
    lock();
    set_state(own, MEMBER_AWAY);
    if (is_exec(number) && own->vfork_parent)
        hand_turn_to(own->vfork_parent, own);
    else
        pass_turn_on(own);
    unlock();
}

// The caller holds the lock, which this releases.
static void come_back(Member *own) {
    if (own->state == MEMBER_AWAY) set_state(own, MEMBER_READY);
    await_turn(own);
}

static void finish_clone(Member *own, long result) {
    Member *child = own->newborn;
    own->newborn = NULL;
    lock();
    if (child->thread->vforked) {
        const bool had_turn = turns.holder == child; // it has been killed, or never started
        remove_member(child);
        if (had_turn) set_state(own, MEMBER_RUNNING);
        come_back(own);
        return;
    }
    if (!sys_failed(result)) {
        child->tid = (int)result;
        add_member(child, MEMBER_READY);
        if (all_must_watch()) wake_all();
    }
    unlock();
}

void turns_leave_kernel(Thread *thread, long result) {
    Member *own = member_of(thread);
    if (own->newborn) {
        finish_clone(own, result);
        return;
    }
    if (!own->may_lose_turn) return;
    own->may_lose_turn = false;
    if (atomic_exchange(&own->kernel_stay, 0)) return;
    lock();
    if (own->vfork_parent && turns.holder == own->vfork_parent) { // its exec has failed
        set_state(own->vfork_parent, MEMBER_AWAY);
        set_state(own, MEMBER_RUNNING);
    }
    come_back(own);
}

bool turns_absorb_signal(Thread *thread, const siginfo_t *info) {
    member_of(thread)->wakeups++; // it may be just about to sleep
    if (info->si_signo != SIGSEGV || info->si_code != SI_QUEUE || info->si_ptr != &nudge_mark)
        return false;
    work_limit_withdraw(thread);
    return true;
}

void turns_mute(Thread *thread) {
    if (!turns_are_taken_by(thread)) return;
    lock();
    turns.has_mute_member = true;
    turns.lock.spins = true;
    wake_all();
    unlock();
    member_of(thread)->is_mute = true;
}

void turns_note_own_files(Thread *thread) {
    if (!turns_are_taken_by(thread) || thread->own_process) return;
    lock();
    member_of(thread)->has_own_files = turns.has_own_files = true;
    wake_all();
    unlock();
}

void turns_expect_blocking_faults(void) {
    turns.has_blocking_faults = true;
}

// ---- The beginning and the end of a thread

void turns_inherit(Thread *child, Thread *parent, const Spawn *spawn) {
    Member *own = member_of(parent), *newborn = member_of(child);
    if (own->state == MEMBER_OUTSIDE) {
        if (spawn->is_vfork) return;
        own->thread = parent;
        own->tid = parent->tid;
        own->has_begun = true;
        add_member(own, MEMBER_RUNNING);
        begin_slice(own);
    }
    newborn->thread = child;
    newborn->ordinal = ++turns.last_ordinal;
    newborn->tid_word = own->child_tid_word;
    newborn->has_own_files = own->has_own_files || own->child_has_own_files;
    own->newborn = newborn;
}

void turns_begin_child(Thread *child) {
    Member *own = member_of(child);
    if (!own->thread) return;
    own->has_begun = true;
    ring_publish(&child->ring);
    lock();
    await_turn(own);
}

void turns_reset_after_fork(void) {
    turns = (__typeof__(turns)){0};
    parked_reset();
}

void turns_end_thread(Thread *thread) {
    Member *own = member_of(thread);
    if (own->state == MEMBER_OUTSIDE) return;
    const bool ends_process = thread->ring.control->ends_process;
    end_slice(own);
    if (ends_process && !turns.other_process_count) return; // no other thread may run any more
    if (turns_clear_tid_word_of(thread)) {
        turns.thread_is_dying = 1;
        SYS(SYS_set_tid_address, &turns.thread_is_dying);
    }
    lock();
    if (ends_process && !thread->vforked) remove_process(thread->pid);
    remove_member(own);
    if (own->vfork_parent && own->vfork_parent->state == MEMBER_AWAY)
        hand_turn_to(own->vfork_parent, own);
    else
        pass_turn_on(own);
    unlock();
}
