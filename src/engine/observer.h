// A further reader of a simulated run, such as attribution or regions.
//
// Calls for one thread come in the thread's order and never overlap. Calls for different threads
// come from several host threads at once.
#pragma once

#include "model/batch.h"
#include "recorder/tools/objects/protocol.h"
#include "recorder/tools/regions/protocol.h"
#include "recorder/tools/valgrind/protocol.h"

#include <glib.h>
#include <sys/types.h>

// Executable memory of the program. Equal mappings of all processes are one SimMapping, which
// lives as long as the SimResult.
typedef struct {
    uint32_t number; // dense, from 0
    uint64_t start, end;
    uint64_t file_offset;
    const char *path; // a file, "[vdso]", or "" for anonymous memory
    // Only during SimObserver.mapping: NULL, or where to open a file that `path` does not lead to.
    const char *copy;
    pid_t pid; // for anonymous memory: the process that mapped it
    // The file's identity when it was mapped, to tell whether `path` still names it.
    uint64_t device, inode, size_bytes;
    int64_t modified_ns;
} SimMapping;

// One thread, from its start or an exec to its end or the next exec.
typedef struct {
    size_t order; // in which it began: after its parent, and after its elder siblings
    pid_t pid, tid;
    char name[16];    // as in /proc/PID/comm; final when the thread ends
    SimCounts counts; // final when the thread ends
    uint64_t syscalls;
    bool follows_exec;
    bool ends_in_exec; // final when the thread ends
    void *inheritance; // what SimObserver.spawn gave for it; or NULL
    // By the host's clock. It had begun by the first, and not ended by the second, which rises as
    // its batches come. So two threads surely overlap if each one's `alive_us` is after both
    // beginnings.
    int64_t begun_us, alive_us;
} SimThread;

typedef enum {
    MARK_SIGNAL_ENTER,  // the next block starts a handler; `address` is its return-address slot
    MARK_SIGNAL_RETURN, // the next block resumes; `address` is the restored stack pointer
    MARK_REGION_BEGIN,  // from misscope.h, with a `name`
    MARK_REGION_END,
    MARK_VALGRIND, // with `news`, whose words follow it
} SimMarkKind;

typedef struct {
    SimMarkKind kind;
    uint64_t address;
    const char *name;
    ValgrindNews *news;
    const SimCounts *counts; // the thread's, so far
} SimMark;

// The payload of an EVENT_HEAP, in memory that the program can still write, and where it may wait
// for an answer.
typedef struct {
    const uint8_t *bytes;
    size_t size_bytes;
    pid_t pid;
    // Turns the sender's number for a mapping into SimMapping.number. False if it has none such.
    bool (*find_mapping)(void *space, uint64_t own_number, uint32_t *number);
    void *space;
} SimHeapMessage;

// An EVENT_OBJECT that has been checked. In an OBJECT_IMAGE, `other` is a SimMapping.number.
typedef struct {
    uint64_t misses_before; // in its batch
    ObjectEvent event;
    uint64_t frames[];
} SimObjectEvent;

static inline size_t sim_object_event_words(const SimObjectEvent *event) {
    return sizeof *event / 8 + event->event.frame_count;
}

typedef struct {
    GArray *events;                     // words, which hold one SimObjectEvent after another
    uint8_t outcomes[BATCH_MAX_MISSES]; // from core_data_outcomes()
} SimObjectNews;

typedef struct {
    void *self;
    bool wants_return_slots;
    bool wants_only_cache_misses; // of memory's charges, any but L1 and LLC misses may be left out
    // Comes before any batch with a block of this mapping; never two at once.
    void (*mapping)(void *self, const SimMapping *mapping);
    // Returns the `state` of the calls below. The SimThread stays valid until thread_end returns.
    void *(*thread_begin)(void *self, const SimThread *thread);
    void (*batch_result)(void *state, const BatchResult *batch_result);
    // NULL, or follows `batch` with the first level's misses. `records` is NULL, or has the record
    // of each block that is not `unfinished`, if `wants_records` chose the thread's Nth batch.
    void (*accesses)(void *state, const BatchResult *batch_result, const Batch *batch,
                     const uint64_t *records);
    bool (*wants_records)(uint64_t batch_number);
    // NULL, or has the recorder follow data objects. It comes for every batch, after any `batch`.
    void (*objects)(void *state, const Batch *batch, const SimObjectNews *news);
    void (*mark)(void *state, const SimMark *mark); // between two batches
    // NULL, or comes between two batches where the thread starts another or forks. The child begins
    // only afterwards, or never if it could not be started.
    void *(*spawn)(void *state, bool same_process);
    void (*thread_end)(void *state);
    // Comes at any time, in order for one thread. Returns false if the message is damaged.
    bool (*heap_message)(void *self, const SimHeapMessage *message);
} SimObserver;
