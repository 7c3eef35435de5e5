// The state of one simulated run, shared by the files of the engine:
//     simulation.c     sets it up, and gathers its result
//     launch.c         starts the program, and watches it from the calling thread
//     workers.c        host threads that take whichever half of whichever thread has work
//     seats.c          the processor on which a front half should run
//     reader.c         the front half of a thread: its records
//     reader_events.c  the events among those
//     reader_questions.c  those that a recorder waits for an answer to
//     reader_back.c    the back half, and delivery of its results to the observer
//     space.c          an address space's definitions
#pragma once

#include "base/error.h"
#include "engine/arena.h"
#include "engine/recorder_file.h"
#include "engine/simulation.h"
#include "model/core.h"

// Threads that end together. It is counted by reference.
typedef struct {
    _Atomic bool ended;          // so that nothing more can be written by any of them
    _Atomic bool ended_in_order; // by an exit, an exec or a caught signal, which publish everything
    _Atomic bool was_running;    // a thread ended outside a system call, with its slot open
    _Atomic unsigned reader_count; // of those whose front half has not ended
} Process;

// What follows a batch.
typedef enum { THEN_NOTHING, THEN_MARK, THEN_SPAWN, THEN_END } Sequel;

// A batch, waiting for the back half of its core.
typedef struct Parcel {
    struct Parcel *next;
    Sequel sequel;
    SimMark mark;
    struct Reader *child; // for THEN_SPAWN: not yet started
    char mark_name[REGION_NAME_BYTES];
    uint64_t instructions; // so far, where blocks are not recorded
    SimThread identity;    // as last known
    GArray *records;       // the words of the batch, if the observer wants them; else NULL
    SimCounts counts;      // these two once the back half has run
    BatchResult batch_result;
    bool owns_batch;        // its charges and work, which else are in a Scratch
    SimObjectNews *objects; // if the observer wants them; else NULL
    Batch batch;
} Parcel;

typedef struct Space Space;

enum { PROCESSOR_SLOTS = 1024 };

#define NO_HEAD UINT64_MAX

// One thread, from its start or an exec to its end or the next exec.
typedef struct Reader {
    GList link; // in Run.readers
    Core *core;

    // The front half.
    RingReader ring;
    Space *space; // NULL before the first program is loaded
    Process *process;
    uint64_t first_instructions, first_syscalls; // the slot's counts when it began
    uint64_t last_head; // all that will be read; NO_HEAD while the thread may write more
    Parcel *filling;
    uint64_t parcels_made;
    int64_t begun_us, alive_us;
    bool follows_exec;
    bool skips_blocks; // as Valgrind does while instrumentation is off

    // Delivery.
    SimThread thread;
    void *observer_state;
    bool begun;

    // Under Run.lock.
    bool front_busy, back_busy, delivery_busy, front_done;
    unsigned lead;                           // parcels whose back half has run, and that wait
    int64_t recent_front_us, recent_back_us; // that each half has taken
    Parcel *first_parcel, *last_parcel;
    Parcel *back_parcel; // the first that the back half has not finished, or NULL
    unsigned parcel_count;
} Reader;

typedef struct {
    const SimOptions *options;
    RecorderSettings settings;
    CoreSettings core_settings;
    RecorderFile *recorder_file;
    Arena *arena;
    SimResult *result;
    _Atomic uint64_t instructions_simulated;
    _Atomic bool ending; // the first process has ended: read what there is, and wait for no more
    _Atomic bool was_outlived; // final before `ending` is set
    _Atomic bool failed;

    GMutex mapping_lock; // for these, and result->mappings
    GHashTable *known_mappings;

    GMutex lock; // for the rest, and the rest of `result`
    GError *error;
    GQueue readers;
    size_t readers_made;
    Parcel *free_parcels;
    unsigned free_parcel_count;
    GPtrArray *workers;
    unsigned max_workers, idle_workers;
    uint8_t busy_workers_on[PROCESSOR_SLOTS]; // by processor, as each worker last saw it
} Run;

// In simulation.c. The first failure is the run's error; the program goes on unwatched.
G_GNUC_PRINTF(3, 4) void run_fail(Run *run, ErrorCode code, const char *format, ...);
void run_fail_full(Run *run);
// Adds the warning, unless it is there already.
G_GNUC_PRINTF(2, 3) void run_warn(Run *run, const char *format, ...);
// A warning that some of the program was not counted, which makes the result incomplete.
G_GNUC_PRINTF(2, 3) void run_warn_incomplete(Run *run, const char *format, ...);
void run_fail_damaged(Run *run, const char *what);

// In launch.c.
typedef struct Launch Launch;
Launch *launch_start(Run *run, GError **error);
// Returns when the first process has ended, with its status in the result. Frees the Launch.
void launch_watch(Launch *launch, Run *run);

// In workers.c. The run starts with one reader, of slot 0.
void workers_start(Run *run);
// Returns once every reader is done.
void workers_finish(Run *run);
// These three take the lock.
void workers_add_reader(Run *run, Reader *reader);
Parcel *workers_new_parcel(Run *run);
// Queues the parcel that the reader is filling. Returns whether the front half may go on.
bool workers_send_parcel(Run *run, Reader *reader);

// In reader.c.
Reader *reader_new_first(Run *run);
void reader_free(Reader *reader);
// Whether the front half has enough to do, or must end. Called under the lock.
bool reader_is_ready(const Run *run, const Reader *reader);
bool reader_is_urgent(const Reader *reader); // it has work that cannot wait for a full chunk
typedef enum { FRONT_GOES_ON, FRONT_ENDED, FRONT_ENDED_AND_SLOT_FREE } FrontOutcome;
// Reads for a while.
FrontOutcome reader_run_front(Run *run, Reader *reader);

// In seats.c. Where the front half should run, as seen from a processor.
typedef enum { SEAT_ANY, SEAT_HERE, SEAT_THERE, SEAT_LATER } Seat;
Seat seat_of_front(const Run *run, const Reader *reader, unsigned processor);
unsigned seat_processor(const Reader *reader); // where its thread last went to sleep
void seat_move(unsigned processor);            // the calling worker, which stays free to leave
void seat_note_time(Reader *reader, int64_t front_us, int64_t back_us);

// In reader_back.c.
// Unless `is_kept`, the parcel must be delivered before `scratch` is next used.
void reader_run_back(Run *run, Reader *reader, Scratch *scratch, Parcel *parcel, bool is_kept);
// Adds its counts to the thread's, shows it to the observer, and empties it.
void reader_deliver(Run *run, Reader *reader, Parcel *parcel);

// In space.c. A Space is counted by reference. These return NULL after failing the run.
Space *space_new(Run *run, uint64_t slot);
Space *space_fork(Run *run, Space *parent, const SpawnEvent *event);
Space *space_ref(Space *space);
void space_unref(Space *space);
// As SimHeapMessage.find_mapping.
bool space_find_mapping(void *space, uint64_t own_number, uint32_t *number);
// Whether its writer may soon have to wait.
bool space_has_backlog(const Space *space);
// Reads all the definitions that are published. The ids stay valid for the life of the Space.
BlockIds space_catch_up(Space *space);
