#include "samples/tasks.h"
#include "symbols/jit_leftovers.h"

// A late sample needs a task that ended moments ago. The limit keeps a long watch of a busy machine
// from growing without end.
enum { MAX_ENDED_TASKS = 1 << 14 };

struct TaskTable {
    GHashTable *by_tid; // each thread's latest task; it owns those that have not ended
    GQueue ended;       // owns the others, oldest first
    Task *last_found;   // samples come in long runs of one thread
    GStringChunk *names;
};

TaskTable *tasks_new(void) {
    TaskTable *tasks = g_new(TaskTable, 1);
    *tasks = (TaskTable){g_hash_table_new(NULL, NULL), .names = g_string_chunk_new(4096)};
    return tasks;
}

static Task *current(const TaskTable *tasks, uint32_t tid) {
    return g_hash_table_lookup(tasks->by_tid, GUINT_TO_POINTER(tid));
}

static void free_task(void *task) {
    address_space_unref(((Task *)task)->space);
    g_free(task);
}

void tasks_free(TaskTable *tasks) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tasks->by_tid);
    for (void *task; g_hash_table_iter_next(&iterator, NULL, &task);)
        if (!((Task *)task)->has_ended) free_task(task);
    g_queue_clear_full(&tasks->ended, free_task);
    g_hash_table_unref(tasks->by_tid);
    g_string_chunk_free(tasks->names);
    g_free(tasks);
}

static void retire(TaskTable *tasks, Task *task) {
    if (!task || task->has_ended) return;
    task->has_ended = true;
    g_queue_push_tail(&tasks->ended, task);
}

static void forget_oldest(TaskTable *tasks) {
    while (tasks->ended.length > MAX_ENDED_TASKS) {
        Task *task = g_queue_pop_head(&tasks->ended);
        g_assert(!task->earlier); // a thread's tasks end in their order
        if (task->later)
            task->later->earlier = NULL;
        else
            g_hash_table_remove(tasks->by_tid, GUINT_TO_POINTER(task->tid));
        free_task(task);
    }
    tasks->last_found = NULL;
}

// Starts the thread's next task, which takes over `space`. As in perf, one whose name is not known
// is called ":TID", and the idle thread "swapper".
static Task *add(TaskTable *tasks, uint32_t pid, uint32_t tid, const char *name,
                 AddressSpace *space, uint64_t time) {
    char number[16];
    g_snprintf(number, sizeof number, ":%d", (int)tid);
    if (!name) name = !tid ? "swapper" : tid == SAMPLE_NO_ID ? "[unknown]" : number;
    Task *task = g_new(Task, 1);
    *task = (Task){pid,
                   tid,
                   g_string_chunk_insert_const(tasks->names, name),
                   space,
                   .start_time = time,
                   .earlier = current(tasks, tid)};
    space->pid = pid;
    jit_leftovers_add_process((int)pid);
    if (task->earlier) task->earlier->later = task;
    retire(tasks, task->earlier);
    g_hash_table_insert(tasks->by_tid, GUINT_TO_POINTER(tid), task);
    return tasks->last_found = task;
}

static AddressSpace *space_of_process(TaskTable *tasks, uint32_t pid, uint32_t tid) {
    if (pid == tid) return address_space_new(NULL);
    return address_space_ref(tasks_find(tasks, pid, pid)->space);
}

Task *tasks_find(TaskTable *tasks, uint32_t pid, uint32_t tid) {
    Task *task = tasks->last_found;
    if (!task || task->tid != tid) task = current(tasks, tid);
    if (task && (task->pid == pid || pid == SAMPLE_NO_ID)) return tasks->last_found = task;
    if (pid == SAMPLE_NO_ID) pid = tid;
    return add(tasks, pid, tid, NULL, space_of_process(tasks, pid, tid), 0);
}

Task *tasks_find_at(TaskTable *tasks, uint32_t pid, uint32_t tid, uint64_t time) {
    Task *task = current(tasks, tid) ? current(tasks, tid) : tasks_find(tasks, pid, tid);
    while (task->earlier && task->start_time > time) task = task->earlier;
    return task;
}

void tasks_start(TaskTable *tasks, uint32_t pid, uint32_t tid, const Task *parent, uint64_t time) {
    AddressSpace *space = !parent              ? space_of_process(tasks, pid, tid)
                          : parent->pid == pid ? address_space_ref(parent->space)
                                               : address_space_new(parent->space);
    bool inherits_name = parent && *parent->name != ':'; // not the made-up ":TID"
    add(tasks, pid, tid, inherits_name ? parent->name : NULL, space, time);
    forget_oldest(tasks);
}

void tasks_name(TaskTable *tasks, uint32_t pid, uint32_t tid, const char *name, bool is_exec,
                uint64_t time) {
    AddressSpace *space =
        is_exec ? address_space_new(NULL) : address_space_ref(tasks_find(tasks, pid, tid)->space);
    add(tasks, pid, tid, name, space, time);
    forget_oldest(tasks);
}

void tasks_end(TaskTable *tasks, uint32_t tid) {
    retire(tasks, current(tasks, tid));
    forget_oldest(tasks);
}
