// An observer watches a simulated run for more than its totals. A run has a list of them, and the
// engine knows none by name: each says what it needs, and is called back.
//
// An observer may have a tool in the recorder (recorder/tool.h), whose messages only it gets. A
// message is seen twice. `receive` gets it at once, in the L1 stage, to check it and perhaps answer
// it. If it asks for that, the message then travels on with the batch that is being filled:
//
//     ring --> L1 stage ------> outer stage ------> observer stage
//              receive                              thread_begin, batch, message, thread_event,
//                                                   spawn, thread_end
//
// The observer stage's calls for one thread come in the thread's order, and never overlap. Each
// goes to the observers in the order of their list. Calls for different threads come from several
// host threads at once, and so do all calls of `receive`.
#pragma once

#include "model/batch.h"
#include "trace/record.h"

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
    char name[16]; // as in /proc/PID/comm; final when the thread ends
    SimCounts
        counts; // up to the end of the last batch that the observers were given, by its weight
    uint64_t instructions_in_window; // likewise, but exact; only in a run that switches modes
    bool is_outside_window;          // in the last batch
    uint64_t syscalls;
    bool follows_exec;
    bool ends_in_exec; // final when the thread ends
    int64_t begun_us;  // by the host's clock, the thread had begun by then
} SimThread;

// A call that has yet to return.
typedef struct {
    const Block *block; // with only that call; or NULL for the entry of a signal's handler
    uint64_t slot;      // of its return address
} SimCall;

// Something that happens to a thread between two batches.
typedef struct {
    enum {
        THREAD_ENTERS_HANDLER, // of a signal; `address` is the slot of its return address
        THREAD_LEAVES_HANDLER, // `address` is the restored stack pointer
        THREAD_RESUMES,        // after a gap in its batches (trace/mode.h)
    } kind;
    uint64_t address;
    // Where it resumes, the innermost first. There are none without the tool `pending_calls`.
    const SimCall *calls;
    size_t call_count;
} ThreadEvent;

// The host's copy of a tool's message. The program could overwrite it while it was in the ring, so
// nothing in it can be trusted before `receive` has checked it.
typedef struct {
    // How many of its batch's L1 misses came before it, and how many of its SharedAccesses.
    uint16_t misses_before, shared_before;
    uint32_t size_bytes; // as sent, but padded with any bytes to a multiple of 8
    uint64_t payload[];
} SimMessage;

// Messages lie one after another.
static inline SimMessage *sim_message_next(const SimMessage *message) {
    return (SimMessage *)(message->payload + message->size_bytes / 8);
}

// Where a message came from. It is valid only during `receive`.
typedef struct {
    pid_t pid;
    void *in_ring; // the message itself, for an answer that the sender waits for there
    // Turns the sender's number for a mapping into SimMapping.number. False if it has none such.
    bool (*find_mapping)(void *space, uint64_t own_number, uint32_t *number);
    void *space;
    // A short stretch of a run that is judged by itself has too few of the pipeline's windows. So
    // an observer may set this to the number of instructions to time from here on, without a gap. 0
    // ends that.
    uint32_t *instructions_to_time;
    // With MESSAGE_ENDS_BATCH, an observer may set this to have core_start_afresh() called.
    bool *starts_afresh;
} SimSender;

// What becomes of a message after `receive`.
typedef enum {
    MESSAGE_IS_DAMAGED, // the run fails
    MESSAGE_IS_DONE,
    MESSAGE_JOINS_BATCH,
    // The batch ends here, so the message follows exactly the blocks that ran before it. A batch
    // costs far more than a message.
    MESSAGE_ENDS_BATCH,
} MessageFate;

// A run of one thread's blocks, with what they missed.
typedef struct {
    const BatchResult *result;
    const Batch *l1; // with the accesses that missed the first level
    // NULL, unless SimObserver.wants_records chose this batch. Then the record of each block that
    // is not `unfinished`.
    const uint64_t *records;
    const uint8_t *outcomes; // with ObserverNeeds.outcomes: see core_data_outcomes()
    const SimMessage *messages, *messages_end; // of the observer's own tool
    // How many times its counts count. That is 1, except under a sample, and 0 for a batch that
    // only warms the models up, which is also excluded.
    uint32_t weight;

    // An observer may set these to narrow what is counted, for the observers after it.
    bool is_excluded;       // none of the batch counts
    const bool *is_counted; // NULL, or a flag for each of its blocks
} SimBatch;

// How far a run has come. The counts are behind the program by the trace that is still to be
// simulated: at most a ring for each thread, or a few milliseconds' work.
typedef struct {
    uint64_t elapsed_ns;
    SimCounts counts;
    uint32_t thread_count, process_count;
    bool is_before_window;
} SimProgress;

// Each of these makes a run slower.
typedef struct {
    bool blocks;       // without this, `batch` may not be called, or may get empty results
    bool return_slots; // in each BatchResult
    bool outcomes;     // in each SimBatch
    // With `blocks`: of the events of accesses, more than the misses of L1 and the last level.
    bool all_memory_events;
    bool program_ends_with_host; // the program is killed if this process dies
} ObserverNeeds;

// The tool that an observer turns on in the recorder.
typedef struct {
    const char *name;     // NULL for none
    const void *settings; // which are copied to it
    size_t settings_bytes;
} SimTool;

// Any function may be NULL. Those that take a `state` get what `thread_begin` returned for the
// thread, or `self` if there is no `thread_begin`.
typedef struct {
    void *self;
    ObserverNeeds needs;

    SimTool tool;
    // It may change the message. Without this function, every message counts as damage.
    MessageFate (*receive)(void *self, SimMessage *message, const SimSender *sender);

    // Comes before any batch or message that refers to the mapping; never two at once.
    void (*mapping)(void *self, const SimMapping *mapping);
    // For the neutral layout, from the L1 stage: see VariableFinder. At most one observer has it.
    AddressRange (*find_variable)(void *self, const Block *block, uint64_t address);

    // The SimThread stays valid until thread_end returns. `inheritance` is NULL, or what `spawn`
    // gave for this thread.
    void *(*thread_begin)(void *self, const SimThread *thread, void *inheritance);
    // Comes for each batch that has blocks, or messages for this observer.
    void (*batch)(void *state, SimBatch *batch);
    // Whether a thread's Nth batch is to keep its records. The answer depends on the number alone.
    bool (*wants_records)(uint64_t batch_number);
    // Comes for each of its messages that travelled with a batch, after all have seen the batch.
    void (*message)(void *state, const SimMessage *message);
    void (*thread_event)(void *state, const ThreadEvent *event);
    // Comes between two batches where the thread starts another or forks. The child begins only
    // afterwards, or never if it could not be started.
    void *(*spawn)(void *state, bool same_process);
    void (*thread_end)(void *state);

    // Comes every `tick_ms` by the clock until the program ends, in the thread that started the
    // run. At most one observer has it.
    void (*tick)(void *self, const SimProgress *progress);
    uint32_t tick_ms;
} SimObserver;

enum { SIM_MAX_OBSERVERS = 16 };
