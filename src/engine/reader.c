// One thread of the program, as the scheduler sees it.
#include "engine/run.h"

Reader *reader_new(Run *run, RingReader ring, Space *space, Process *process) {
    Reader *reader = g_new0(Reader, 1);
    reader->run = run;
    reader->ring = ring;
    reader->space = space;
    reader->process = process;
    process->reader_count++;
    reader->last_head = NO_HEAD;
    reader->begun_us = g_get_monotonic_time();
    if (space && run->settings.record_blocks) reader->core = core_new(&run->core_settings);
    return reader;
}

Reader *reader_new_first(Run *run) {
    RingReader ring;
    if (!ring_open(&ring, run->arena, 0)) return NULL;
    return reader_new(run, ring, NULL, g_atomic_rc_box_new0(Process));
}

void reader_free(Reader *reader) {
    core_free(reader->core);
    space_unref(reader->space);
    g_atomic_rc_box_release(reader->process);
    g_free(reader);
}

bool reader_writer_has_ended(const Reader *reader) {
    return reader->process->ended || atomic_load(&reader->ring.control->closed);
}

static bool is_urgent(const void *data) {
    const Reader *reader = data;
    return reader->run->failed ||
           atomic_load(&reader->ring.control->urgent) > reader->ring.position ||
           (reader->space && space_has_backlog(reader->space));
}

static bool has_input(const void *data) {
    const Reader *reader = data;
    bool has_whole_chunk = atomic_load(&reader->ring.control->head) / CHUNK_BYTES !=
                           reader->ring.position / CHUNK_BYTES;
    return reader->run->ending || reader_writer_has_ended(reader) || has_whole_chunk ||
           is_urgent(reader);
}

static void close_input(void *data) {
    Reader *reader = data;
    if (reader->releases_slot) ring_release(&reader->ring, reader->run->arena);
}

static void recycle(void *reader, void *queued) {
    batch_pool_give_back(((Reader *)reader)->run->batches, queued);
}

static bool run_l1_stage(void *reader) {
    return reader_run_l1_stage(reader);
}

static void run_outer_stage(void *reader, void *queued, void *scratch, bool runs_ahead) {
    reader_run_outer_stage(reader, queued, scratch, runs_ahead);
}

static void run_observer_stage(void *reader, void *queued) {
    reader_run_observer_stage(reader, queued);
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
    .close_input = close_input,
    .recycle = recycle,
    .run_l1_stage = run_l1_stage,
    .run_outer_stage = run_outer_stage,
    .run_observer_stage = run_observer_stage,
    .retire = retire,
    .scratch_new = new_scratch,
    .scratch_free = free_scratch,
};

void reader_start(Reader *reader) {
    reader->thread.order = reader->run->readers_started++;
    scheduler_add_thread(reader->run->scheduler, reader,
                         (ThreadWriter){reader->ring.control, &reader->process->ended},
                         &reader->scheduled);
}
