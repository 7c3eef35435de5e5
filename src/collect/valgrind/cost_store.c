// The observer behind misscope-valgrind: counts each thread's costs, and files them with the dumps
// of its process. valgrind_mode.h has the rules.
#include "collect/common/collector.h"
#include "collect/valgrind/context_counter.h"
#include "collect/valgrind/dumps.h"
#include "collect/valgrind/triggers.h"
#include "model/batch.h"

#include <unistd.h>

typedef struct CostStore CostStore;

enum { LIVE_PATH_BUDGET = 1 << 15 }; // pruning loses no call, so this only trades memory for time

typedef struct {
    PendingDumps dumps;
    GQueue threads; // that have not ended, with those that have yet to begin
    bool has_begun, in_exec;
} DumpingProcess;

typedef struct {
    GList link; // in DumpingProcess.threads
    CostStore *store;
    DumpingProcess *process;
    const SimThread *thread;
    ThreadCounter *counter;
    uint32_t number, boundaries;
    bool collects, is_instrumented;
    const Block *last_block; // or NULL
    BlockFactsTable facts;
    TriggerWatch watch;
    ContextCounter *contexts; // or NULL
} DumpingThread;

struct CostStore {
    ValgrindMode mode;
    const CpuModel *model;
    SimObserver observer;
    CounterSetup setup;
    ContextTable *contexts; // or NULL
    GMutex lock;            // for the rest, every DumpingProcess, and DumpingThread.boundaries
    GHashTable *processes;  // a set
    DumpingProcess *first;  // the first program, until it ends
    pid_t first_pid;        // the first process's true pid
};

// Files its costs under the boundary.
static void finish_thread(DumpingThread *thread, uint32_t boundary) {
    if (thread->contexts) context_counter_settle(thread->contexts);
    g_clear_pointer(&thread->contexts, context_counter_free);
    trigger_watch_clear(&thread->watch);
    block_facts_clear(&thread->facts);
    dumps_file(&thread->process->dumps, boundary, thread->number, thread->counter);
}

static void free_process(void *data) {
    DumpingProcess *process = data;
    for (GList *link; (link = g_queue_pop_head_link(&process->threads));) {
        g_autofree DumpingThread *thread = link->data; // it never began
        thread_counter_zero(thread->counter);
        finish_thread(thread, BOUNDARY_NEVER);
    }
    dumps_clear(&process->dumps);
    g_free(process);
}

static DumpingProcess *add_process(CostStore *store, uint32_t boundaries) {
    DumpingProcess *process = g_new0(DumpingProcess, 1);
    dumps_init(&process->dumps, &store->mode, store->model, store->setup.code, boundaries);
    process->dumps.contexts = store->contexts;
    g_hash_table_add(store->processes, process);
    return process;
}

static void begin_process(CostStore *store, DumpingProcess *process) {
    process->has_begun = true;
    store->mode.listener.begin(store->mode.listener.self, &process->dumps.program);
}

static void end_process(CostStore *store, DumpingProcess *process) {
    if (process->has_begun) dumps_close(&process->dumps, process->in_exec);
    g_hash_table_remove(store->processes, process);
}

static pid_t shown_pid(const CostStore *store, pid_t pid) {
    return pid == store->first_pid ? getpid() : pid;
}

static void set_collects(DumpingThread *thread, bool collects) {
    const ValgrindMode *mode = &thread->store->mode;
    thread->collects = collects;
    if (thread->store->setup.follows_calls)
        thread_counter_set_scope(thread->counter, collects, mode->toggles ? !collects : collects);
}

// With a `forker`, the thread is a copy of that one.
static DumpingThread *add_thread(CostStore *store, DumpingProcess *process, DumpingThread *forker) {
    DumpingThread *thread = g_new0(DumpingThread, 1);
    *thread = (DumpingThread){{.data = thread}, store, process, .is_instrumented = true};
    if (forker && forker->contexts) context_counter_settle(forker->contexts);
    thread->counter =
        forker ? thread_counter_copy(forker->counter) : thread_counter_new(&store->setup);
    thread->last_block = forker ? forker->last_block : NULL;
    thread->facts = block_facts_new(&store->mode, store->setup.code);
    thread->watch = trigger_watch_new(forker ? &forker->watch : NULL);
    if (store->contexts)
        thread->contexts = context_counter_new(store->contexts, &thread->facts,
                                               &thread_counter_costs(thread->counter)->extra,
                                               forker ? forker->contexts : NULL);
    set_collects(thread, forker ? forker->collects : store->mode.collects_at_start);
    g_queue_push_tail_link(&process->threads, &thread->link);
    return thread;
}

static void *on_spawn(void *state, bool same_process) {
    DumpingThread *parent = state;
    CostStore *store = parent->store;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    DumpingProcess *process = parent->process;
    if (!same_process) {
        const ProgramInfo *from = &process->dumps.program.info;
        process = add_process(store, parent->boundaries);
        process->dumps.program.info = program_info_fork(from);
    }
    DumpingThread *child = add_thread(store, process, same_process ? NULL : parent);
    child->boundaries = parent->boundaries;
    child->number = parent->number; // until its own message comes
    return child;
}

static void *on_thread_begin(void *self, const SimThread *identity, void *inheritance) {
    CostStore *store = self;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    if (!store->first_pid) store->first_pid = identity->pid;
    DumpingThread *thread = inheritance;
    if (!thread)
        thread =
            add_thread(store, identity->follows_exec ? add_process(store, 0) : store->first, NULL);
    thread->thread = identity;
    DumpingProcess *process = thread->process;
    if (process->has_begun) return thread;
    process->dumps.program.info.pid = shown_pid(store, identity->pid);
    process->dumps.program.info.begun_us = identity->begun_us;
    if (process->dumps.program.info.is_forked) begin_process(store, process);
    return thread;
}

static void on_mapping(void *self, const SimMapping *mapping) {
    code_map_add_mapping(((CostStore *)self)->setup.code, mapping);
}

static const char *text_of(const ValgrindMessage *message) {
    return (const char *)(message + 1);
}

static MessageFate receive(G_GNUC_UNUSED void *self, SimMessage *received,
                           G_GNUC_UNUSED const SimSender *sender) {
    const ValgrindMessage *message = (const ValgrindMessage *)received->payload;
    bool is_sound = received->size_bytes >= sizeof *message &&
                    message->text_bytes <= received->size_bytes - sizeof *message &&
                    (!message->text_bytes || text_of(message)[message->text_bytes - 1] == 0);
    return is_sound ? MESSAGE_ENDS_BATCH : MESSAGE_IS_DAMAGED;
}

static void take_program(CostStore *store, DumpingProcess *process,
                         const ValgrindMessage *message) {
    ProgramInfo *info = &process->dumps.program.info;
    program_info_read(info, text_of(message), message->text_bytes);
    info->parent_pid = info->pid == getpid() ? getppid() : shown_pid(store, message->parent_pid);
    begin_process(store, process);
}

// A dump of all threads together waits until each of them has heard of it, or has ended.
static void settle(DumpingProcess *process) {
    uint32_t last_boundary = BOUNDARY_NEVER;
    bool is_shared = !process->dumps.mode->separate_threads;
    if (!process->has_begun || !g_tree_nnodes(process->dumps.boundaries)) return;
    for (const GList *link = process->threads.head; link && is_shared; link = link->next)
        last_boundary = MIN(last_boundary, ((const DumpingThread *)link->data)->boundaries);
    dumps_settle(&process->dumps, last_boundary);
}

// Starts the thread's costs afresh at a boundary.
static void cross_boundary(DumpingThread *thread, uint32_t number, bool keeps_costs) {
    if (thread->contexts) context_counter_settle(thread->contexts);
    if (keeps_costs)
        dumps_file(&thread->process->dumps, number, thread->number,
                   thread_counter_copy(thread->counter));
    thread_counter_zero(thread->counter);
}

static void count_blocks(void *state, const BatchResult *batch) {
    DumpingThread *thread = state;
    thread->last_block = batch->table[batch->blocks[batch->block_count - 1]];
    if (!thread->contexts) return thread_counter_batch(thread->counter, batch);
    bool is_counted[BATCH_MAX_BLOCKS] = {0};
    thread_counter_flag_counted(thread->counter, is_counted);
    thread_counter_batch(thread->counter, batch);
    thread_counter_flag_counted(thread->counter, NULL);
    const bool counts_all = thread->collects && !thread->store->mode.toggles;
    context_counter_batch(thread->contexts, batch, counts_all ? NULL : is_counted);
}

static void on_trigger(void *state, const char *reason) {
    DumpingThread *thread = state;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->store->lock);
    cross_boundary(thread, thread->boundaries + 1, reason);
    dumps_trigger(&thread->process->dumps, thread->boundaries + 1, thread->number, reason);
}

static void on_batch(void *state, SimBatch *batch) {
    DumpingThread *thread = state;
    if (!batch->result->block_count) return;
    if (!thread->store->mode.triggers) return count_blocks(thread, batch->result);
    triggers_divide(&thread->watch, &thread->facts, batch->result,
                    &(TriggerListener){thread, count_blocks, on_trigger});
}

static void take_system_call(DumpingThread *thread, const ValgrindMessage *message) {
    const SimEvent events[] = {EVENT_SYSTEM_CALLS, EVENT_SYSTEM_TIME, EVENT_SYSTEM_PROCESSOR_TIME};
    const uint64_t counts[] = {1, message->elapsed, message->processor_ns};
    if (!thread->last_block || !thread->store->mode.settings.system_time_unit_ns) return;
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (thread_counter_add_to_last(thread->counter, thread->last_block, events[i], counts[i]) &&
            thread->contexts)
            context_counter_add_to_last(thread->contexts, events[i], counts[i]);
}

static void forget_calls(DumpingThread *thread) {
    thread_counter_forget_calls(thread->counter);
    if (thread->contexts) context_counter_forget_calls(thread->contexts);
    trigger_watch_clear(&thread->watch);
    thread->watch = trigger_watch_new(NULL);
    thread->last_block = NULL;
}

static void take_boundaries(DumpingThread *thread, const ValgrindMessage *message) {
    bool is_own = message->kind == VALGRIND_SAYS_ZERO || message->kind == VALGRIND_SAYS_DUMP;
    // Another thread's boundary has come between this message and the thread's last.
    if (message->boundaries - is_own != thread->boundaries && !thread->store->mode.separate_threads)
        cross_boundary(thread, thread->boundaries + 1, true);
    if (is_own) {
        cross_boundary(thread, message->boundaries, message->kind == VALGRIND_SAYS_DUMP);
        dumps_add_boundary(&thread->process->dumps, message,
                           message->text_bytes ? text_of(message) : NULL);
    }
    thread->boundaries = message->boundaries;
    settle(thread->process);
}

static void on_message(void *state, const SimMessage *received) {
    DumpingThread *thread = state;
    const ValgrindMessage *message = (const ValgrindMessage *)received->payload;
    CostStore *store = thread->store;
    thread->number = message->thread_number;
    if (message->kind == VALGRIND_SAYS_SYSTEM_CALL) take_system_call(thread, message);
    if (thread->is_instrumented && !message->instrumented) forget_calls(thread);
    thread->is_instrumented = message->instrumented;
    if (message->kind == VALGRIND_SAYS_TOGGLE) set_collects(thread, !thread->collects);
    if (message->kind == VALGRIND_SAYS_PRINT && message->text_bytes) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
        store->mode.listener.print(store->mode.listener.self, &thread->process->dumps.program,
                                   text_of(message));
    }
    if (message->kind != VALGRIND_SAYS_PROGRAM && message->boundaries == thread->boundaries) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    if (message->kind != VALGRIND_SAYS_PROGRAM)
        take_boundaries(thread, message);
    else if (!thread->process->has_begun)
        take_program(store, thread->process, message);
}

static void on_thread_event(void *state, const ThreadEvent *event) {
    DumpingThread *thread = state;
    if (!thread->is_instrumented) return;
    thread_counter_event(thread->counter, event);
    if (thread->contexts) context_counter_event(thread->contexts, event);
}

static void on_thread_end(void *state) {
    g_autofree DumpingThread *thread = state;
    CostStore *store = thread->store;
    DumpingProcess *process = thread->process;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    finish_thread(thread, store->mode.separate_threads ? BOUNDARY_NEVER : thread->boundaries + 1);
    g_queue_unlink(&process->threads, &thread->link);
    process->in_exec |= thread->thread->ends_in_exec;
    settle(process);
    // The first process ends last, so that its file is the one that stays where they share a name.
    bool waits = process->dumps.program.info.pid == getpid() && !process->in_exec;
    if (!process->threads.length && !waits) end_process(store, process);
}

static void start_counting(CostStore *store, char **argv) {
    bool follows_calls = store->mode.settings.tool == VALGRIND_CALLGRIND;
    store->setup = (CounterSetup){.code = code_map_new(NULL),
                                  .follows_calls = follows_calls,
                                  .only_costs = true,
                                  .path_budget = LIVE_PATH_BUDGET};
    code_map_set_toggles(store->setup.code, store->mode.toggles);
    if (store->mode.contexts) store->contexts = contexts_new(&store->mode, store->setup.code);
    store->observer = (SimObserver){.needs = {.blocks = true, .return_slots = follows_calls},
                                    .receive = receive,
                                    .mapping = on_mapping,
                                    .thread_begin = on_thread_begin,
                                    .batch = on_batch,
                                    .message = on_message,
                                    .thread_event = on_thread_event,
                                    .spawn = on_spawn,
                                    .thread_end = on_thread_end};
    store->first = add_process(store, 0);
    store->first->has_begun = true;
    store->first->dumps.program.info = (ProgramInfo){.pid = getpid(),
                                                     .parent_pid = getppid(),
                                                     .folder = g_get_current_dir(),
                                                     .command = g_strdupv(argv)};
}

static const SimObserver *start(Collection *collection) {
    if (!collection->valgrind) return NULL;
    CostStore *store = g_new0(CostStore, 1);
    store->mode = *collection->valgrind;
    store->model = collection->simulation.model;
    g_mutex_init(&store->lock);
    store->processes = g_hash_table_new_full(NULL, NULL, free_process, NULL);
    if (store->mode.settings.tool != VALGRIND_MEMCHECK)
        start_counting(store, collection->simulation.argv);
    SimObserver *observer = &store->observer;
    observer->self = store;
    observer->tool =
        (SimTool){VALGRIND_TOOL_NAME, &store->mode.settings, sizeof store->mode.settings};
    // A harness that kills Valgrind on a timeout thereby kills the program.
    observer->needs.program_ends_with_host = true;
    return observer;
}

// Ends the processes that are left, and the first one last.
static bool finish(void *self, SimResult *result, G_GNUC_UNUSED GError **error) {
    CostStore *store = self;
    const DumpListener *listener = &store->mode.listener;
    if (listener->run_ended) listener->run_ended(listener->self, &result->warnings, result->signal);
    g_autoptr(GList) left = g_hash_table_get_keys(store->processes);
    for (int is_first = 0; is_first <= 1; is_first++) {
        for (GList *link = left; link; link = link->next) {
            DumpingProcess *process = link->data;
            if (process && (process->dumps.program.info.pid == getpid()) == is_first)
                end_process(store, g_steal_pointer(&link->data));
        }
    }
    return true;
}

static void free_store(void *self) {
    g_autofree CostStore *store = self;
    g_hash_table_unref(store->processes);
    g_clear_pointer(&store->contexts, contexts_free);
    g_clear_pointer(&store->setup.code, code_map_free);
    g_mutex_clear(&store->lock);
}

const Collector valgrind_collector = {start, finish, free_store};
