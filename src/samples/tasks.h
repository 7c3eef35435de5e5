// The threads of the recorded machine as they come and go, with their names and address spaces.
//
// A *task* is a thread for as long as it has one name and one program. A new name or an exec starts
// a new task, as does the reuse of a thread's id. Tasks that have ended are kept for a while, since
// samples can come late.
#pragma once

#include "samples/address_space.h"

// For a process, thread or CPU that a sample does not name.
#define SAMPLE_NO_ID UINT32_MAX

typedef struct Task {
    uint32_t pid, tid;
    const char *name;
    AddressSpace *space;
    uint32_t tally_thread; // samples/tally.h keeps its id for the task here; 0 until then

    uint64_t start_time;          // when it took over from `earlier`
    struct Task *earlier, *later; // with the same tid; or NULL
    bool has_ended;
} Task;

typedef struct TaskTable TaskTable;

TaskTable *tasks_new(void);
void tasks_free(TaskTable *tasks);

// The thread's current task, which is made up if the thread is not known. `pid` may be
// SAMPLE_NO_ID. The result is valid until the next tasks_start(), tasks_name() or tasks_end().
Task *tasks_find(TaskTable *tasks, uint32_t pid, uint32_t tid);

// The same, as the thread was at an earlier time.
Task *tasks_find_at(TaskTable *tasks, uint32_t pid, uint32_t tid, uint64_t time);

// A new thread of its parent's process, or a new process with a copy of the parent's mappings. With
// no `parent`, the thread has what is already known of its process.
void tasks_start(TaskTable *tasks, uint32_t pid, uint32_t tid, const Task *parent, uint64_t time);

// The thread has a new name. After an exec it also has nothing mapped.
void tasks_name(TaskTable *tasks, uint32_t pid, uint32_t tid, const char *name, bool is_exec,
                uint64_t time);
void tasks_end(TaskTable *tasks, uint32_t tid);
