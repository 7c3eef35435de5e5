// The shared memory through which recorders talk to the host: a header, then slots.
//
// A slot is a control page and a ring of chunks, with one writer and one reader. A thread's slot
// carries its records (trace/record.h); an address space's slot carries its definitions
// (trace/definition.h). Writers claim slots, and name them to the host in an event. Only the host
// frees one, once nobody can write to it. The program can overwrite any of this, so the host copies
// a value once and checks it before use.
//
//     | header | slot 0 | slot 1 | ...                     a sparse file in memory
//              | control | chunk 0 | guard | chunk 1 | guard | ... | chunk 15 | guard |
//
// A position counts bytes from the ring's start and never wraps. The reader is at most a whole ring
// behind `head`, and the writer enters a chunk only when `chunks_read` says that it is free again.
//
// Two kinds of lock on the arena's file tell the host about processes, whatever their namespace:
// - Every recorder maps the arena through a descriptor with a shared flock. The mappings keep that
//   lock after the descriptor is closed, so it is free only once no recorder is left.
// - A process that asks ASK_FOR_HOST_PID holds an fcntl lock on the byte with its slot's number.
//   The kernel names the holder of such a lock by its pid in the namespace of whoever asks.
#pragma once

#include "base/debug_topics.h"
#include "trace/address.h"
#include "trace/log.h"
#include "trace/mode.h"
#include "trace/optimisation.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define ARENA_MAGIC UINT64_C(0x316563617274736d)

enum {
    ARENA_PAGE_BYTES = MAX_PAGE_BYTES,
    ARENA_HEADER_BYTES = 4 * ARENA_PAGE_BYTES,
    ARENA_SLOTS = 32768, // Linux's traditional limit on pids
    // A chunk is large enough that the fault at its end costs little, and a ring that a writer runs
    // for milliseconds before it has to sleep.
    RING_CHUNKS = 16,
    CHUNK_BYTES = 512 * 1024,
    // Each chunk is followed by a page that the writer protects, to learn when the chunk is full.
    CHUNK_STRIDE_BYTES = CHUNK_BYTES + ARENA_PAGE_BYTES,
    SLOT_BYTES = ARENA_PAGE_BYTES + RING_CHUNKS * CHUNK_STRIDE_BYTES,
    NO_SLOT = ARENA_SLOTS,
};

enum {
    RUN_MAX_TOOLS = 8,
    TOOL_NAME_BYTES = 16,
    TOOL_SETTINGS_BYTES = 8192, // for all of a run's tools together
};

// A tool that the host turns on (recorder/tool.h). Its index in RecorderSettings.tools is its
// number in this run. Only the tool's own protocol.h knows what its settings and messages mean.
typedef struct {
    char name[TOOL_NAME_BYTES];
    uint32_t settings_offset; // in RecorderSettings.tool_settings; a multiple of 8
} ToolRequest;

// What the host asks of every recorder.
typedef struct {
    bool record_blocks; // else only count instructions
    bool record_addresses;
    // These narrow `record_addresses`. String instructions keep their addresses in any case.
    bool omit_data_addresses, omit_return_slots;
    bool reports_kernel;      // see trace/kernel_event.h
    bool ignores_huge_advice; // MADV_HUGEPAGE gives no huge pages
    bool counts_spinning;     // as work: the rounds of a busy-wait stay in the trace
    bool no_inherit;
    bool opens_code_files; // the host looks for names in the files that are mapped
    // The stack, the heap and anonymous mappings start where no file's size has an effect.
    bool has_neutral_layout;
    bool switches_modes; // see trace/mode.h; blocks are then recorded only in some modes
    SamplePlan sample;
    DisabledSet disabled;
    DebugTopicSet debug_topics;
    uint32_t code_cache_bytes;
    uint32_t tool_count;
    ToolRequest tools[RUN_MAX_TOOLS];
    _Alignas(8) uint8_t tool_settings[TOOL_SETTINGS_BYTES];
} RecorderSettings;

typedef enum { FAILURE_NONE, FAILURE_BEING_WRITTEN, FAILURE_WRITTEN } FailureState;

typedef struct {
    uint64_t magic;
    // A robust futex, so the kernel clears it if the host dies. With no owner, nobody is reading.
    _Atomic uint32_t host_tid;
    _Atomic uint32_t signals_caught; // a bit for each low signal that reached a program's handler
    _Atomic uint32_t doorbell;       // futex: changes when there is work for the host
    _Atomic uint32_t host_sleepers;
    _Atomic uint32_t rseq_was_wanted;
    _Atomic uint32_t tool_serials[RUN_MAX_TOOLS]; // the last of each tool_next_serial()
    _Atomic uint32_t window_state;                // WindowState, which the host sets
    _Atomic uint64_t progress;                    // through the sample: see recorder/core/modes.c
    _Atomic uint32_t failure_state;
    int32_t failure_status; // the exit status that the failure calls for
    char failure[1024];
    RecorderSettings settings;
    _Atomic uint64_t statistics[STATISTIC_COUNT]; // only under DEBUG_STATISTICS
    _Atomic uint64_t claimed[ARENA_SLOTS / 64];
    uint64_t end_magic;
} ArenaHeader;

typedef struct {
    uint64_t magic;

    // Written by the writer. Positions are CHUNK_BYTES * chunks finished + the offset in the chunk.
    _Atomic uint64_t head;   // everything before it may be read
    _Atomic uint64_t urgent; // the host should read up to here without waiting for a full chunk
    struct {
        uint64_t size_bytes;
        uint64_t next_address; // where the chunk's last block went
    } finished[RING_CHUNKS];
    _Atomic uint32_t closed; // the writer's last act
    // The pid is 0 until the thread runs. It is `host_pid` if that is known, and else the one in
    // the process's own namespace. The main thread's tid equals it.
    _Atomic int32_t pid, host_pid;
    int32_t tid;
    uint8_t ends_process; // the other threads have published all that they ran
    uint8_t execs_natively;
    char name[16];
    char native_exec[512]; // if the thread execs a program that is not followed: which, and why
    uint64_t carried[64];  // the recorder's own state across an exec

    // Both cover the whole life of the slot, across execs.
    _Alignas(64) _Atomic uint64_t instructions; // those that were counted, and not traced
    _Atomic uint64_t syscalls;
    _Atomic uint32_t in_syscall;
    // The writer waits for another thread, outside any system call of the program's. Until it has
    // finished waiting, the host goes on with the other threads' traces.
    _Atomic uint32_t is_waiting;
    // Its system call starts or wakes a thread. That may take its processor, but it is not blocked.
    _Atomic uint32_t call_is_brief;
    _Atomic uint32_t only_counts; // in a run that switches modes
    uint32_t processor;           // where the writer last went to sleep

    // Written by the host.
    _Alignas(64) _Atomic uint32_t chunks_read;
    _Atomic uint32_t writer_sleeps; // futex; the writer sets it
    _Atomic uint32_t awaits_answer; // futex; the writer sets it before an EVENT_QUESTION
    _Atomic uint32_t being_read; // the host is at this ring, so a finished chunk needs no doorbell
    uint64_t end_magic;
} SlotControl;

_Static_assert(sizeof(ArenaHeader) <= ARENA_HEADER_BYTES, "the header fits its pages");
_Static_assert(sizeof(SlotControl) <= ARENA_PAGE_BYTES, "the control block fits its page");

static inline uint64_t slot_offset_bytes(uint32_t slot) {
    return ARENA_HEADER_BYTES + (uint64_t)slot * SLOT_BYTES;
}

// `sequence` counts the chunks finished before this one.
static inline uint64_t *slot_chunk(SlotControl *slot, uint64_t sequence) {
    return (uint64_t *)((char *)slot + ARENA_PAGE_BYTES +
                        sequence % RING_CHUNKS * CHUNK_STRIDE_BYTES);
}

#define RECORDER_NAME "misscope-recorder"

// What recorders open through /proc/PID/fd.
typedef struct {
    int pid, arena_fd, recorder_fd;
} HostDescriptors;

// A recorder is started as: PATH LAUNCH FILE ARGUMENT... ENVIRONMENT...
// The program's environment travels as arguments so that it does not act on the recorder.
typedef struct {
    int arena_fd;
    int recorder_fd; // -1, unless this and the arena's descriptor are to stay open
    int program_fd;  // or -1 to open FILE
    unsigned slot, argument_count;
    HostDescriptors host;
} RecorderLaunch;

// LAUNCH, for printf with the fields of a RecorderLaunch, or for scanf with their addresses.
#define RECORDER_LAUNCH_FORMAT "%d,%d,%d,%u,%u,%d,%d,%d"
#define RECORDER_LAUNCH_FIELDS(launch)                                                             \
    launch.arena_fd, launch.recorder_fd, launch.program_fd, launch.slot, launch.argument_count,    \
        launch.host.pid, launch.host.arena_fd, launch.host.recorder_fd
enum { RECORDER_LAUNCH_FIELD_COUNT = 8, RECORDER_LAUNCH_BYTES = 12 * RECORDER_LAUNCH_FIELD_COUNT };

// The program gets no restartable sequences, so the kernel must not keep the recorder's either.
#define RECORDER_ENVIRONMENT "GLIBC_TUNABLES=glibc.pthread.rseq=0"
