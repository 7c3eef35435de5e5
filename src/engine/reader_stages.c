#include "engine/reader_stages.h"

#include "engine/l1_stage.h"
#include "engine/later_stages.h"

static bool is_ready(const void *data, const void *queued) {
    const ThreadReader *reader = data;
    return !reader->awaits_parent && thread_group_has_released(&reader->member, queued);
}

// Another L1 stage, or the program, cannot go on until this one has.
static bool is_blocking(const ThreadReader *reader) {
    return reader->run->failed || reader->order.demand == ORDER_HURRIED ||
           atomic_load(&reader->ring.control->urgent) > reader->ring.position ||
           (reader->space && space_has_backlog(reader->space));
}

static bool is_urgent(const void *data) {
    const ThreadReader *reader = data;
    return is_blocking(reader) || thread_group_hurries(&reader->member, reader->ring.position);
}

static bool has_input(const void *data) {
    const ThreadReader *reader = data;
    bool is_held = reader->order.demand == ORDER_HELD || thread_group_holds(&reader->member);
    if (is_held && !reader->run->failed) return false;
    bool has_whole_chunk = atomic_load(&reader->ring.control->head) / CHUNK_BYTES !=
                           reader->ring.position / CHUNK_BYTES;
    return reader->run->ending || reader_writer_has_ended(reader) || has_whole_chunk ||
           is_urgent(reader) || l1_stage_finds_idle(reader) || l1_stage_must_flush(reader);
}

// Batches that wait for other threads may be waiting for the very one that this stage blocks.
static bool has_room(const void *data, const void *oldest_waiting, unsigned queued,
                     unsigned limit) {
    const ThreadReader *reader = data;
    return thread_group_has_room(&reader->member, queued, limit) ||
           (oldest_waiting && !is_ready(reader, oldest_waiting) && is_blocking(reader));
}

static void close_input(void *data) {
    ThreadReader *reader = data;
    if (reader->releases_slot) ring_release(&reader->ring, reader->run->arena);
}

static void recycle(void *reader, void *queued) {
    batch_pool_give_back(((ThreadReader *)reader)->run->batches, queued);
}

static bool run_l1_stage(void *reader) {
    return l1_stage_run(reader);
}

static void run_outer_stage(void *reader, void *queued, void *scratch, bool runs_ahead) {
    outer_stage_run(reader, queued, scratch, runs_ahead);
    thread_group_finish_outer_stage(&((ThreadReader *)reader)->member, queued);
}

static void run_observer_stage(void *reader, void *queued) {
    observer_stage_run(reader, queued);
    batch_pool_trim(((ThreadReader *)reader)->run->batches);
}

static void retire(void *reader) {
    reader_free(reader);
}

static void *new_scratch(void) {
    return core_scratch_new();
}

static void free_scratch(void *scratch) {
    core_scratch_free(scratch);
}

const SchedulerStages reader_stages = {
    .has_input = has_input,
    .is_urgent = is_urgent,
    .has_room = has_room,
    .is_ready = is_ready,
    .close_input = close_input,
    .recycle = recycle,
    .run_l1_stage = run_l1_stage,
    .run_outer_stage = run_outer_stage,
    .run_observer_stage = run_observer_stage,
    .retire = retire,
    .scratch_new = new_scratch,
    .scratch_free = free_scratch,
};
