#include "engine/thread_group.h"

#include "base/debug.h"

enum {
    // How far an L1 stage may be ahead of the interleaver. It learns that late that a line is
    // contended, but with less it would often have nothing to do.
    LEAD_BATCHES = 3,
    // Threads begin to work together where one starts, and where one waits or wakes another after
    // many batches on its own. A core then doubts all pages until the others must have come as far.
    CAUTIOUS_BATCHES = 4 * LEAD_BATCHES,
    BATCHES_ON_ITS_OWN = 2 * CAUTIOUS_BATCHES,
    // Threads that compete mostly do so from their start. Their first batches are this short, and
    // then double, so that little is missed before the line is known to be contended.
    FIRST_BATCH_BLOCKS = 128,
    // A thread that is neither blocked nor producing may be stopped, or wait for a lock that a
    // thread with a full ring holds. This is many of the kernel's time slices.
    PATIENCE_US = 200000,
    // All of a round's batches are kept until it ends.
    MOST_ROUND_SLICES = 32,
    MOST_ROUND_BATCHES = 1024,
};

#define NO_POSITION UINT64_MAX

struct ThreadGroup {
    BlockTable *blocks;
    SharingMap *map;

    GMutex merge_lock; // for the interleaver
    Interleaver *interleaver;
    _Atomic bool wants_merge;

    // Anyone may read these. An *order* is a batch's place in the outer stages' sequence, from 1.
    _Atomic bool has_slices;
    _Atomic uint64_t next_slice;
    _Atomic unsigned members_awaiting_slices;
    _Atomic uint64_t last_order_released, last_order_finished;

    GMutex lock;            // for the rest
    GQueue members;         // whose L1 stages have not ended
    GArray *cores_in_use;   // bool, by number
    GPtrArray *last_levels; // LastLevel, each for `llc_cores` of those
    GArray *arrivals;       // Arrival: batches that the interleaver has not been given
    uint64_t last_order, round;
    unsigned round_slices;
};

typedef struct {
    InterleavedThread *thread;
    TimedBatch *timed;
} Arrival;

// ---- Members. The caller of the static functions holds the lock, or is the only thread

static unsigned take_core_number(ThreadGroup *group) {
    GArray *in_use = group->cores_in_use;
    guint number = 0;
    while (number < in_use->len && g_array_index(in_use, bool, number)) number++;
    if (number == in_use->len) g_array_set_size(in_use, number + 1);
    g_array_index(in_use, bool, number) = true;
    return number;
}

static void add_member(ThreadGroup *group, GroupMember *member, Core *core,
                       const SlotControl *control) {
    _Static_assert((int)ARENA_SLOTS <= SHARING_MAX_CORES, "every thread can have a core");
    member->interleaved.core = take_core_number(group);
    member->has_core_number = true;
    member->group = group;
    member->core = core;
    member->control = control;
    member->link.data = member;
    member->cautious_batches = CAUTIOUS_BATCHES;
    member->most_blocks = FIRST_BATCH_BLOCKS;
    g_queue_push_tail_link(&group->members, &member->link);
    core_share_memory(core, group->map, member->interleaved.core);
}

ThreadGroup *thread_group_new(BlockTable *blocks, GroupMember *first, Core *core,
                              const SlotControl *control) {
    ThreadGroup *group = g_new0(ThreadGroup, 1);
    g_mutex_init(&group->lock);
    g_mutex_init(&group->merge_lock);
    group->blocks = blocks;
    group->map = sharing_map_new();
    group->next_slice = group->round = 1;
    group->cores_in_use = g_array_new(FALSE, TRUE, sizeof(bool));
    group->last_levels = g_ptr_array_new_with_free_func((GDestroyNotify)last_level_unref);
    group->arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival));
    g_ptr_array_add(group->last_levels, last_level_share(core_last_level(core)));
    add_member(group, first, core, control);
    group->interleaver = interleaver_new(&blocks->model, group->map, &first->interleaved);
    return group;
}

void thread_group_free(ThreadGroup *group) {
    g_assert(!group->members.length && !group->arrivals->len);
    interleaver_free(group->interleaver);
    sharing_map_free(group->map);
    g_array_unref(group->cores_in_use);
    g_ptr_array_unref(group->last_levels);
    g_array_unref(group->arrivals);
    g_mutex_clear(&group->lock);
    g_mutex_clear(&group->merge_lock);
    g_free(group);
}

void thread_group_join(ThreadGroup *group, GroupMember *member, Core *core,
                       const SlotControl *control) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->lock);
    add_member(group, member, core, control);
    const CpuModel *model = &group->blocks->model;
    const guint index = model->llc_cores ? member->interleaved.core / model->llc_cores : 0;
    if (index == group->last_levels->len)
        g_ptr_array_add(group->last_levels, last_level_new(model));
    core_use_last_level(core, last_level_share(group->last_levels->pdata[index]));
}

void thread_group_give_up_core(GroupMember *member) {
    if (!member->has_core_number) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->group->lock);
    g_array_index(member->group->cores_in_use, bool, member->interleaved.core) = false;
    member->has_core_number = false;
}

// ---- Running the interleaver

static bool writer_is_blocked(const GroupMember *member) {
    const SlotControl *control = member->control;
    return (control->in_syscall && !control->call_is_brief) || control->is_waiting ||
           control->only_counts;
}

static bool is_absent(InterleavedThread *thread) {
    GroupMember *member = (GroupMember *)thread;
    // A batch that is on its way will bring the interleaver back.
    if (member->batches_sent != thread->batches_done) return false;
    const bool is_away = (member->is_late || writer_is_blocked(member)) &&
                         member->sent_up_to == atomic_load(&member->control->head);
    if (is_away == thread_group_awaits(member))
        member->awaited_since_us = is_away ? 0 : g_get_monotonic_time();
    return is_away;
}

static bool is_not_in_round(InterleavedThread *thread) {
    (void)thread;
    return true;
}

// The caller holds the merge lock.
static void merge(ThreadGroup *group, ThreadIsAbsent *may_go_on_without) {
    const uint64_t began_us = debug_thread_time_us();
    g_mutex_lock(&group->lock);
    for (guint i = 0; i < group->arrivals->len; i++) {
        const Arrival *arrival = &g_array_index(group->arrivals, Arrival, i);
        interleaver_add(group->interleaver, arrival->thread, arrival->timed);
    }
    g_array_set_size(group->arrivals, 0);
    group->last_order_released = group->last_order;
    g_mutex_unlock(&group->lock);
    interleaver_run(group->interleaver, may_go_on_without);
    debug_count("time in the interleaver, us", debug_thread_time_us() - began_us);
}

// If another host thread is at it, that one runs it again, and this one has better things to do.
static void merge_soon(ThreadGroup *group) {
    group->wants_merge = true;
    while (group->wants_merge && g_mutex_trylock(&group->merge_lock)) {
        group->wants_merge = false;
        merge(group, is_absent);
        g_mutex_unlock(&group->merge_lock);
    }
}

static void end_round(ThreadGroup *group) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->merge_lock);
    g_mutex_lock(&group->lock);
    group->round++;
    group->round_slices = 0;
    g_mutex_unlock(&group->lock);
    merge(group, is_not_in_round);
    debug_count("engine: rounds of slices", 1);
}

// ---- Epochs

static Caution caution_of(const GroupMember *member) {
    _Static_assert((int)LEAD_BATCHES < PAGE_IS_NEW_FOR_BATCHES, "no stage is behind for that long");
    if (member->group->has_slices) return DOUBT_NO_PAGES; // the L1 stages run in the real order
    // An L1 stage that others wait for may go further ahead than LEAD_BATCHES.
    const uint64_t unmerged = member->batches_sent - member->interleaved.batches_done;
    if (member->cautious_batches || unmerged > LEAD_BATCHES) return DOUBT_ALL_PAGES;
    return member->quiet_batches <= LEAD_BATCHES ? DOUBT_NEW_PAGES : DOUBT_NO_PAGES;
}

static void begin_epoch(const GroupMember *member) {
    core_begin_epoch(member->core, caution_of(member), (uint32_t)member->batches_sent);
}

// ---- Slices

// With the lock. A slice can be missing from the trace of a process that was killed.
static void skip_missing_slices(ThreadGroup *group) {
    if (!group->members.length || group->members_awaiting_slices < group->members.length) return;
    uint64_t earliest = UINT64_MAX;
    for (const GList *link = group->members.head; link; link = link->next)
        earliest = MIN(earliest, ((const GroupMember *)link->data)->awaited_slice);
    group->next_slice = MAX(group->next_slice, earliest);
}

// With the lock.
static void await_slice(GroupMember *member, uint64_t number) {
    member->group->members_awaiting_slices +=
        (unsigned)((number != 0) - (member->awaited_slice != 0));
    member->awaited_slice = number;
}

bool thread_group_begin_slice(GroupMember *member, uint64_t number) {
    ThreadGroup *group = member->group;
    g_assert(number && !member->slice);
    g_mutex_lock(&group->lock);
    group->has_slices = true;
    member->awaited_since_us = 0;
    await_slice(member, number);
    skip_missing_slices(group);
    const bool is_due = number <= group->next_slice;
    if (is_due) await_slice(member, 0);
    const bool round_is_full =
        member->last_round == group->round || group->round_slices >= MOST_ROUND_SLICES;
    g_mutex_unlock(&group->lock);
    if (!is_due) return false;

    if (round_is_full) end_round(group);
    g_mutex_lock(&group->lock);
    member->last_round = group->round;
    group->round_slices++;
    g_mutex_unlock(&group->lock);
    member->slice = number;
    member->most_blocks = 0;
    begin_epoch(member);
    return true;
}

void thread_group_end_slice(GroupMember *member) {
    if (!member->slice) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&member->group->lock);
    member->group->next_slice = MAX(member->group->next_slice, member->slice + 1);
    member->slice = 0;
}

// ---- Batches

void thread_group_begin_batch(GroupMember *member, QueuedBatch *queued) {
    queued->timed.batch = &queued->batch;
    if (!member->group->has_slices) begin_epoch(member);
}

void thread_group_add_point(GroupMember *member, QueuedBatch *queued, ThreadPoint point) {
    timed_batch_add_point(&queued->timed, point);
    if (point.kind == THREAD_PASSES) return;
    if (member->quiet_batches >= BATCHES_ON_ITS_OWN) member->cautious_batches = CAUTIOUS_BATCHES;
    member->quiet_batches = 0;
    begin_epoch(member);
}

static void plan_next_batch(GroupMember *member, const QueuedBatch *sent) {
    member->quiet_batches += member->quiet_batches < BATCHES_ON_ITS_OWN;
    member->cautious_batches -= member->cautious_batches != 0;
    if (sent->timed.child) {
        member->cautious_batches = CAUTIOUS_BATCHES;
        member->most_blocks = FIRST_BATCH_BLOCKS;
    } else if (sent->batch.block_count >= member->most_blocks) {
        member->most_blocks = 2 * member->most_blocks % BATCH_MAX_BLOCKS;
    }
}

// Returns whether it was the last member.
static bool leave(GroupMember *member) {
    ThreadGroup *group = member->group;
    thread_group_give_up_core(member);
    thread_group_end_slice(member);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->lock);
    await_slice(member, 0);
    g_queue_unlink(&group->members, &member->link);
    skip_missing_slices(group);
    return !group->members.length;
}

void thread_group_send(GroupMember *member, QueuedBatch *queued) {
    ThreadGroup *group = member->group;
    TimedBatch *timed = &queued->timed;
    const bool has_slices = group->has_slices;
    timed->ends_thread = queued->sequel == THEN_END;
    timed->ends_epoch |= !has_slices;
    timed_batch_finish(timed, group->blocks);
    debug_count("engine: shared accesses", queued->batch.shared_count);
    if (!has_slices) plan_next_batch(member, queued);
    member->batches_sent++;
    member->awaited_since_us = 0;
    member->is_late = false;

    g_mutex_lock(&group->lock);
    g_array_append_val(group->arrivals, ((Arrival){&member->interleaved, timed}));
    if (has_slices) queued->order = ++group->last_order;
    const bool round_is_full = group->arrivals->len >= MOST_ROUND_BATCHES;
    g_mutex_unlock(&group->lock);
    // A child's later stages wait for this batch, while its parent may wait for the child.
    if (has_slices && (round_is_full || queued->sequel == THEN_SPAWN ||
                       (!member->slice && queued->batch.block_count)))
        end_round(group);
    const bool was_last = timed->ends_thread && leave(member);
    if (!group->has_slices)
        merge_soon(group);
    else if (was_last)
        end_round(group);
}

static bool is_overdue(const GroupMember *member) {
    const int64_t since_us = member->awaited_since_us;
    return since_us && g_get_monotonic_time() - since_us > PATIENCE_US;
}

void thread_group_pause(GroupMember *member, uint64_t position, bool has_unsent_batch) {
    member->sent_up_to = has_unsent_batch ? NO_POSITION : position;
    if (member->group->has_slices) member->awaited_since_us = 0;
    if (!thread_group_awaits(member)) return;
    member->is_late = is_overdue(member);
    debug_count("engine: threads that were not waited for", member->is_late);
    merge_soon(member->group);
}

// ---- Scheduling

bool thread_group_holds(const GroupMember *member) {
    return member->group && member->awaited_slice > member->group->next_slice;
}

bool thread_group_hurries(const GroupMember *member, uint64_t position) {
    if (!member->group) return false;
    if (member->group->has_slices)
        return member->group->members_awaiting_slices &&
               atomic_load(&member->control->head) != position;
    return thread_group_awaits(member) &&
           (member->sent_up_to != atomic_load(&member->control->head) ||
            writer_is_blocked(member) || is_overdue(member));
}

bool thread_group_has_room(const GroupMember *member, unsigned queued, unsigned limit) {
    const ThreadGroup *group = member->group;
    if (!group) return queued < limit;
    const uint64_t unmerged = member->batches_sent - member->interleaved.batches_done;
    if (queued >= limit + unmerged) return false;
    if (!group->has_slices) return unmerged < LEAD_BATCHES;
    return group->last_order_released < group->last_order_finished + limit;
}

bool thread_group_has_released(const GroupMember *member, const QueuedBatch *queued) {
    if (!queued->timed.batch) return true;
    return queued->timed.is_done &&
           (!queued->order || queued->order == member->group->last_order_finished + 1);
}

void thread_group_finish_outer_stage(GroupMember *member, const QueuedBatch *queued) {
    if (queued->order) member->group->last_order_finished = queued->order;
}
