// io_uring's timeouts in a deterministic run.
//
// A timeout is not an argument of a system call but an entry of the submission queue. So the
// recorder notes where each ring lies, reads the entries just before the kernel does, and keeps a
// list of the timeouts among them. It then looks for their completions, at each system call and
// each reading of the clock, and moves the clock for those that expired.
#include "recorder/tools/deterministic/io_uring.h"

#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/clock.h"

#include <linux/io_uring.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

// Newer than the oldest kernel headers that the project builds with.
enum {
    SETUP_NO_MMAP = 1 << 14,
    SETUP_REGISTERED_FD_ONLY = 1 << 15,
    SETUP_NO_SQARRAY = 1 << 16,
    SETUP_KNOWN_FLAGS = (1 << 18) - 1,
    ENTER_ABS_TIMER = 1 << 5,
    TIMEOUT_MULTISHOT = 1 << 6,
    TIMEOUT_IMMEDIATE_ARG = 1 << 7,
    REGISTER_RESIZE_RINGS = 33,
    REGISTER_MEM_REGION = 34,
    USER_ADDRESS_OFFSET = 32, // in the offsets of either queue, with SETUP_NO_MMAP
};

typedef struct {
    bool is_used;
    int fd;         // that it was made with, or -1
    uint64_t inode; // which differs between rings only since Linux 5.16
    int registered_tid;
    uint32_t registered_index;
    struct io_uring_params setup; // as the program sees it
    GuestAddress queues, submissions;
    uint32_t completions_seen;
} Uring;

typedef struct {
    Uring *ring;
    uint64_t user_data;
    uint64_t due_ns, real_due_ns; // by the pinned and by the real monotonic clock
    uint64_t interval_ns;         // if it repeats
    bool counts_completions;      // it also ends, with a result of 0, after so many of them
    bool is_silent;               // it posts no completion when it expires
} UringTimeout;

// All under the recorder's lock. When either list is full, a new entry replaces an old one.
static Uring rings[1024];
static size_t ring_count;
static UringTimeout timeouts[16384];
static _Atomic size_t timeout_count;

static uint32_t read_field(const Uring *ring, uint32_t offset) {
    uint32_t value = 0;
    guest_read(&value, ring->queues + offset, sizeof value);
    return value;
}

static void remove_timeout(UringTimeout *timeout) {
    *timeout = timeouts[--timeout_count];
}

static void forget_ring(Uring *ring) {
    for (size_t i = timeout_count; i-- > 0;)
        if (timeouts[i].ring == ring) remove_timeout(&timeouts[i]);
    ring->is_used = false;
}

static uint64_t inode_of(int fd) {
    struct stat status = {0};
    SYS(SYS_fstat, fd, &status);
    return status.st_ino;
}

static Uring *find_by_fd(int fd) {
    uint64_t inode = inode_of(fd);
    Uring *found = NULL;
    for (Uring *ring = rings; ring < rings + ring_count; ring++)
        if (ring->is_used && ring->fd >= 0 && ring->inode == inode && (!found || ring->fd == fd))
            found = ring;
    return found;
}

static Uring *find_registered(const Thread *thread, uint32_t index) {
    for (Uring *ring = rings; ring < rings + ring_count; ring++)
        if (ring->is_used && ring->registered_tid == thread->tid && ring->registered_index == index)
            return ring;
    return NULL;
}

static void register_ring(const Thread *thread, Uring *ring, uint32_t index) {
    Uring *before = find_registered(thread, index);
    if (before) before->registered_tid = 0;
    if (!ring) return;
    ring->registered_tid = thread->tid;
    ring->registered_index = index;
}

static Uring *add_ring(void) {
    static size_t next_replaced;
    for (Uring *ring = rings; ring < rings + ring_count; ring++)
        if (!ring->is_used) return ring;
    if (ring_count < COUNT_OF(rings)) return &rings[ring_count++];
    Uring *ring = &rings[next_replaced++ % COUNT_OF(rings)];
    forget_ring(ring);
    return ring;
}

// A kernel thread that polled the queue would take entries unseen, and at a moment of its own. So
// the ring is made without one, and the program is told that the thread sleeps and must always be
// woken.
static void set_queues(Uring *ring, GuestAddress queues) {
    ring->queues = queues;
    if (ring->setup.flags & IORING_SETUP_SQPOLL)
        guest_write(queues + ring->setup.sq_off.flags, &(uint32_t){IORING_SQ_NEED_WAKEUP}, 4);
}

static GuestAddress user_address(const void *offsets) {
    GuestAddress address;
    memcpy(&address, (const char *)offsets + USER_ADDRESS_OFFSET, sizeof address);
    return address;
}

long pinned_io_uring_setup(Syscall *call) {
    pinned_set_catch_up(pinned_io_uring_catch_up);
    GuestAddress address = call->arguments[1];
    struct io_uring_params setup;
    if (!guest_read(&setup, address, sizeof setup)) return -EFAULT;
    // As an older kernel would. Newer flags change the layout of the queues.
    if (setup.flags & ~(uint32_t)SETUP_KNOWN_FLAGS) return -EINVAL;
    uint32_t flags = setup.flags;
    if (flags & IORING_SETUP_SQPOLL) {
        // The kernel refuses these beside a polling thread, and programs try them first to find
        // out.
        if (flags &
            (IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_DEFER_TASKRUN))
            return -EINVAL;
        setup.flags &= ~(IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF);
    }
    call->arguments[1] = (uint64_t)&setup;
    long result = tool_continue_syscall(call);
    if (result < 0) return result;
    setup.flags |= flags;
    guest_write(address, &setup, sizeof setup);
    recorder_lock();
    Uring *ring = add_ring();
    *ring = (Uring){.is_used = true, .fd = -1, .setup = setup};
    if (flags & SETUP_REGISTERED_FD_ONLY) {
        register_ring(call->thread, ring, (uint32_t)result);
    } else {
        ring->fd = (int)result;
        ring->inode = inode_of(ring->fd);
    }
    if (flags & SETUP_NO_MMAP) {
        ring->submissions = user_address(&setup.sq_off);
        set_queues(ring, user_address(&setup.cq_off));
    }
    recorder_unlock();
    return result;
}

long pinned_io_uring_register(Syscall *call) {
    const uint64_t *a = call->arguments;
    uint32_t operation = (uint32_t)a[1] & INT32_MAX; // less the flag for a registered ring
    // As an older kernel would. One moves the queues, and the other hides the timeouts of waits.
    if (operation == REGISTER_RESIZE_RINGS || operation == REGISTER_MEM_REGION) return -EINVAL;
    long result = tool_continue_syscall(call);
    if (operation != IORING_REGISTER_RING_FDS) return result;
    recorder_lock();
    struct io_uring_rsrc_update update;
    for (long i = 0; i < result; i++)
        if (guest_read(&update, a[2] + (uint64_t)i * sizeof update, sizeof update))
            register_ring(call->thread, find_by_fd((int)update.data), update.offset);
    recorder_unlock();
    return result;
}

// Both queues are in one piece of memory, which has two offsets, since Linux 5.4.
void pinned_io_uring_mapped(const Syscall *call, GuestAddress address) {
    const uint64_t *a = call->arguments;
    if (!ring_count || (a[3] & MAP_ANONYMOUS)) return;
    recorder_lock();
    Uring *ring = find_by_fd((int)a[4]);
    if (ring && a[5] == IORING_OFF_SQ_RING) set_queues(ring, address);
    if (ring && a[5] == IORING_OFF_SQES) ring->submissions = address;
    recorder_unlock();
}

void pinned_io_uring_unmapped(const Syscall *call) {
    if (!ring_count) return;
    recorder_lock();
    for (Uring *ring = rings; ring < rings + ring_count; ring++)
        if (ring->is_used && ring->queues - call->arguments[0] < call->arguments[1])
            forget_ring(ring);
    recorder_unlock();
}

// Returns whether the timeout is over.
static bool expire(UringTimeout *timeout, bool repeats) {
    pinned_advance_to(timeout->due_ns);
    timeout->due_ns += timeout->interval_ns;
    timeout->real_due_ns += timeout->interval_ns;
    return !repeats;
}

// Several requests may have the same user_data. The real clock tells which can have expired.
static void take_completion(const Uring *ring, const struct io_uring_cqe *completion) {
    // A linked timeout gives EALREADY if it expired when its request could no longer be stopped.
    bool has_expired = completion->res == -ETIME || completion->res == -EALREADY;
    if (!has_expired && completion->res != -ECANCELED && completion->res != 0) return;
    uint64_t real_now_ns = 0;
    UringTimeout *found = NULL;
    for (UringTimeout *timeout = timeouts; timeout < timeouts + timeout_count; timeout++) {
        if (timeout->ring != ring || timeout->user_data != completion->user_data) continue;
        if (completion->res == 0 && !timeout->counts_completions) continue;
        if (has_expired) {
            if (!real_now_ns) real_now_ns = real_clock_ns(CLOCK_MONOTONIC);
            if (timeout->real_due_ns > real_now_ns) continue;
        }
        if (!found || timeout->due_ns < found->due_ns) found = timeout;
    }
    if (found && (!has_expired || expire(found, completion->flags & IORING_CQE_F_MORE)))
        remove_timeout(found);
}

// A completion stays readable after the program has taken it, until the queue comes round again.
static void read_completions(Uring *ring) {
    const struct io_uring_params *setup = &ring->setup;
    size_t entry_bytes = sizeof(struct io_uring_cqe) << !!(setup->flags & IORING_SETUP_CQE32);
    uint32_t tail = read_field(ring, setup->cq_off.tail);
    uint32_t count = (uint32_t)min_u64(tail - ring->completions_seen, setup->cq_entries);
    struct io_uring_cqe completion;
    for (uint32_t at = tail - count; at != tail && timeout_count; at++)
        if (guest_read(&completion,
                       ring->queues + setup->cq_off.cqes + at % setup->cq_entries * entry_bytes,
                       sizeof completion))
            take_completion(ring, &completion);
    ring->completions_seen = tail;
}

void pinned_io_uring_catch_up(void) {
    if (!timeout_count) return;
    recorder_lock();
    for (Uring *ring = rings; ring < rings + ring_count; ring++)
        if (ring->is_used && ring->queues) read_completions(ring);
    for (size_t i = timeout_count; i-- > 0;) {
        UringTimeout *timeout = &timeouts[i];
        if (timeout->is_silent && timeout->real_due_ns <= real_clock_ns(CLOCK_MONOTONIC) &&
            expire(timeout, false))
            remove_timeout(timeout);
    }
    recorder_unlock();
}

// An entry of the submission queue whose deadline is replaced while the kernel reads it.
typedef struct {
    GuestAddress field;
    uint64_t old_value, new_value;
    struct timespec real_deadline;
} DeadlinePatch;

// What one call submits at a time.
typedef struct {
    Thread *thread;
    Uring *ring;
    uint32_t count;
    DeadlinePatch patches[256];
    size_t patch_count;
    uint64_t link_delay_ns; // for which the timeouts before it in its chain hold an entry back
} Submission;

static bool is_timeout(const struct io_uring_sqe *entry) {
    return entry->opcode == IORING_OP_TIMEOUT || entry->opcode == IORING_OP_LINK_TIMEOUT;
}

static bool is_update(const struct io_uring_sqe *entry) {
    return entry->opcode == IORING_OP_TIMEOUT_REMOVE &&
           (entry->timeout_flags & IORING_TIMEOUT_UPDATE_MASK);
}

// `value` is the entry's field for its time.
static bool read_time(const struct io_uring_sqe *entry, uint64_t value, uint64_t *time_ns) {
    struct timespec time = time_from_ns(value, TIMESPEC);
    if (!(entry->timeout_flags & TIMEOUT_IMMEDIATE_ARG) && !guest_read(&time, value, sizeof time))
        return false;
    *time_ns = time_to_ns(time, TIMESPEC);
    return time.tv_sec >= 0 && time.tv_nsec >= 0;
}

// Returns how long it is until the deadline.
static uint64_t convert_deadline(Submission *submission, const struct io_uring_sqe *entry,
                                 DeadlinePatch patch, uint64_t deadline_ns) {
    int clock = pinned_clock_of(deadline_ns);
    uint64_t length_ns = pinned_time_until(submission->thread, clock, deadline_ns);
    if (entry->timeout_flags & IORING_TIMEOUT_BOOTTIME) clock = CLOCK_BOOTTIME;
    uint64_t real_deadline_ns = min_u64(real_clock_ns(clock) + length_ns, INT64_MAX);
    DeadlinePatch *kept = &submission->patches[submission->patch_count++];
    *kept = patch;
    kept->real_deadline = time_from_ns(real_deadline_ns, TIMESPEC);
    kept->new_value = entry->timeout_flags & TIMEOUT_IMMEDIATE_ARG ? real_deadline_ns
                                                                   : (uint64_t)&kept->real_deadline;
    guest_write(kept->field, &kept->new_value, sizeof kept->new_value);
    return length_ns;
}

static void add_timeout(UringTimeout timeout) {
    static size_t next_replaced;
    timeouts[timeout_count < COUNT_OF(timeouts) ? timeout_count++
                                                : next_replaced++ % COUNT_OF(timeouts)] = timeout;
}

static void update_timeout(const UringTimeout *update) {
    for (UringTimeout *timeout = timeouts; timeout < timeouts + timeout_count; timeout++) {
        if (timeout->ring != update->ring || timeout->user_data != update->user_data) continue;
        timeout->due_ns = update->due_ns;
        timeout->real_due_ns = update->real_due_ns;
        if (timeout->interval_ns) timeout->interval_ns = update->interval_ns;
        return;
    }
}

static void take_timeout(Submission *submission, const struct io_uring_sqe *entry,
                         GuestAddress address) {
    size_t offset = is_update(entry) ? offsetof(struct io_uring_sqe, addr2)
                                     : offsetof(struct io_uring_sqe, addr);
    DeadlinePatch patch = {address + offset,
                           .old_value = is_update(entry) ? entry->addr2 : entry->addr};
    uint64_t time_ns, real_now_ns = real_clock_ns(CLOCK_MONOTONIC);
    if (!read_time(entry, patch.old_value, &time_ns)) return;
    uint32_t flags = entry->timeout_flags;
    uint64_t length_ns = flags & IORING_TIMEOUT_ABS
                             ? convert_deadline(submission, entry, patch, time_ns)
                             : submission->link_delay_ns + time_ns;
    if (entry->opcode == IORING_OP_TIMEOUT)
        submission->link_delay_ns = min_u64(length_ns, INT64_MAX / 2);
    UringTimeout timeout = {
        .ring = submission->ring,
        .user_data = is_update(entry) ? entry->addr : entry->user_data,
        .due_ns = pinned_now(submission->thread) + length_ns,
        .real_due_ns = real_now_ns + length_ns,
        .interval_ns = (flags & TIMEOUT_MULTISHOT) || is_update(entry) ? time_ns : 0,
        .counts_completions = entry->off && !(flags & TIMEOUT_MULTISHOT),
        .is_silent =
            (entry->flags & IOSQE_CQE_SKIP_SUCCESS) && (flags & IORING_TIMEOUT_ETIME_SUCCESS),
    };
    recorder_lock();
    if (!timeout_count) read_completions(submission->ring); // all of them are older
    is_update(entry) ? update_timeout(&timeout) : add_timeout(timeout);
    recorder_unlock();
}

static GuestAddress address_of_entry(const Uring *ring, uint32_t position) {
    const struct io_uring_params *setup = &ring->setup;
    uint32_t index = position % setup->sq_entries;
    if (!(setup->flags & SETUP_NO_SQARRAY))
        index = read_field(ring, setup->sq_off.array + 4 * index);
    size_t entry_bytes = sizeof(struct io_uring_sqe) << !!(setup->flags & IORING_SETUP_SQE128);
    return index < setup->sq_entries ? ring->submissions + index * entry_bytes : 0;
}

// Takes up to `most` entries. When room for patches runs short, it stops at the end of a chain.
static void read_submissions(Submission *submission, uint32_t most) {
    const Uring *ring = submission->ring;
    uint32_t head = read_field(ring, ring->setup.sq_off.head);
    uint32_t waiting = read_field(ring, ring->setup.sq_off.tail) - head;
    most = (uint32_t)min_u64(most, min_u64(waiting, ring->setup.sq_entries));
    submission->patch_count = 0;
    for (submission->count = 0;
         submission->count < most && submission->patch_count < COUNT_OF(submission->patches);) {
        struct io_uring_sqe entry;
        GuestAddress address = address_of_entry(ring, head + submission->count++);
        if (!address || !guest_read(&entry, address, sizeof entry)) continue;
        if (is_timeout(&entry) || is_update(&entry)) take_timeout(submission, &entry, address);
        if (entry.flags & (IOSQE_IO_LINK | IOSQE_IO_HARDLINK)) continue;
        submission->link_delay_ns = 0;
        if (submission->patch_count >= COUNT_OF(submission->patches) / 2) break;
    }
}

static void undo_patches(const Submission *submission) {
    for (const DeadlinePatch *patch = submission->patches;
         patch < submission->patches + submission->patch_count; patch++) {
        uint64_t value; // another thread may have filled the entry anew
        if (guest_read(&value, patch->field, sizeof value) && value == patch->new_value)
            guest_write(patch->field, &patch->old_value, sizeof value);
    }
}

// Returns how many entries the kernel took, or its error. It does not wait, so no signal cuts it
// short.
static long submit(const Syscall *call, Uring *ring, uint32_t most) {
    Submission submission = {.thread = call->thread, .ring = ring};
    uint64_t flags = call->arguments[3] & IORING_ENTER_REGISTERED_RING;
    long submitted = 0;
    while (submitted < most) {
        read_submissions(&submission, most - (uint32_t)submitted);
        if (!submission.count) break;
        long result =
            SYS_FOR_PROGRAM(SYS_io_uring_enter, call->arguments[0], submission.count, 0, flags);
        undo_patches(&submission);
        if (result < 0) return submitted ? submitted : result;
        submitted += result;
        if (result < submission.count) break;
    }
    return submitted;
}

static uint32_t completions_ready(const Uring *ring) {
    if (!ring) return 0;
    return read_field(ring, ring->setup.cq_off.tail) - read_field(ring, ring->setup.cq_off.head);
}

// The call's own time limit. It returns no error for that if it has got some completions.
static long wait_for_completions(Syscall *call, const Uring *ring) {
    uint64_t *a = call->arguments;
    struct {
        uint64_t mask;
        uint32_t mask_bytes, least_wait_us;
        GuestAddress time;
    } extra;
    struct timespec time = {INT64_MAX, 0};
    if (!(a[3] & IORING_ENTER_GETEVENTS) || !(a[3] & IORING_ENTER_EXT_ARG) ||
        a[5] != sizeof extra || !guest_read(&extra, a[4], sizeof extra) ||
        (extra.time && !guest_read(&time, extra.time, sizeof time)) || time.tv_sec < 0)
        return tool_continue_syscall(call);
    uint64_t length_ns = time_to_ns(time, TIMESPEC);
    if (extra.time && (a[3] & ENTER_ABS_TIMER)) {
        length_ns = pinned_time_until(call->thread, CLOCK_MONOTONIC, length_ns);
        time = time_from_ns(length_ns, TIMESPEC);
        extra.time = (GuestAddress)&time;
        a[3] &= ~(uint64_t)ENTER_ABS_TIMER;
        a[4] = (uint64_t)&extra;
    }
    uint64_t start_ns = pinned_now(call->thread), real_start_ns = real_clock_ns(CLOCK_MONOTONIC);
    long result = tool_continue_syscall(call);
    uint64_t waited_ns = real_clock_ns(CLOCK_MONOTONIC) - real_start_ns;
    if (result != -ETIME && (result < 0 || completions_ready(ring) >= (uint32_t)a[2]))
        return result;
    // With a least wait, any completion at all ends the call once that has passed.
    uint64_t least_ns = 1000 * (uint64_t)extra.least_wait_us;
    if (waited_ns >= length_ns)
        pinned_advance_to(start_ns + length_ns);
    else if (waited_ns >= least_ns)
        pinned_advance_to(start_ns + least_ns);
    return result;
}

// Submitting and waiting are two calls here, so that the queue is as the program left it during the
// wait. The result is put together as the kernel does it.
long pinned_io_uring_enter(Syscall *call) {
    uint64_t *a = call->arguments;
    recorder_lock();
    Uring *ring = a[3] & IORING_ENTER_REGISTERED_RING
                      ? find_registered(call->thread, (uint32_t)a[0])
                      : find_by_fd((int)a[0]);
    recorder_unlock();
    if (!ring || !ring->queues || !ring->submissions) return wait_for_completions(call, NULL);
    bool is_polled = ring->setup.flags & IORING_SETUP_SQPOLL;
    long wanted = (uint32_t)a[1];
    long submitted = submit(call, ring, is_polled ? UINT32_MAX : (uint32_t)wanted);
    if (is_polled && submitted >= 0) submitted = wanted;
    if (submitted != wanted) return submitted;
    a[1] = 0;
    long result = wait_for_completions(call, ring);
    return submitted ? submitted : result;
}
