// What the collector behind misscope-valgrind is asked to do, in Collection.valgrind.
// measure/valgrind.h runs it.
//
// For Cachegrind and Callgrind it divides a run's costs as they do: by process, then by dump and by
// thread. Each dump is handed over as a profile once it is complete. A child of fork starts with
// the calls and the costs of the thread that forked. A program that ends in an exec has no last
// dump.
#pragma once

#include "base/warnings.h"
#include "collect/common/program_info.h"
#include "format/callgrind/write.h"
#include "model/event.h"
#include "profile/profile.h"
#include "recorder/tools/valgrind/protocol.h"

// The events of --collect-systime. No kernel is simulated here, so they take the places of its
// events.
#define EVENT_SYSTEM_CALLS SIM_PAGE_FAULTS
#define EVENT_SYSTEM_TIME SIM_KERNEL_CYCLES
#define EVENT_SYSTEM_PROCESSOR_TIME SIM_PAGE_FAULT_CYCLES

enum { VALGRIND_MAX_EVENTS = 16 };

// As Valgrind's files and logs name it.
const char *valgrind_mode_event_name(SimEvent event);

typedef struct {
    ProgramInfo info; // the first process goes by this process's own pid, as under Valgrind
    SimCounts counts; // of its dumps so far
    void *data;       // the listener's own
} DumpedProgram;

typedef struct {
    unsigned number;     // from 1; the last dumps of a program's threads share theirs
    unsigned thread;     // from 1, or 0 for all together
    bool is_last;        // else the program asked for it, or it has a trigger
    const char *trigger; // the option that caused it, such as "--dump-after=f"; or NULL
    const char *label;   // that the program gave it, or NULL
    Profile *profile;
    const GArray *jumps; // CallgrindJump; or NULL
} CostDump;

// The calls never overlap, but come on any thread.
typedef struct {
    void *self;
    // Comes for each program but the first, which the caller knows of before the run.
    void (*begin)(void *self, DumpedProgram *program);
    void (*dump)(void *self, DumpedProgram *program, const CostDump *dump);
    // Comes before the last dump and the end of the first process, which are the last of all.
    void (*run_ended)(void *self, const Warnings *warnings, int signal);
    void (*end)(void *self, DumpedProgram *program, bool in_exec);
    void (*print)(void *self, DumpedProgram *program, const char *text); // VALGRIND_PRINTF
} DumpListener;

// Callgrind's options that dump or zero a thread's costs. The arrays hold patterns for functions.
typedef struct {
    GPtrArray *dump_before, *dump_after, *zero_before;
    uint64_t block_period; // or 0
} TriggerOptions;

// Those that need each block counted in its context. The arrays hold patterns too.
typedef struct {
    bool collects_jumps, skips_stubs;
    unsigned callers, recursion_levels; // the second is at least 1
    GPtrArray *skipped_functions, *skipped_files;
} ContextOptions;

typedef struct ValgrindMode {
    ValgrindSettings settings;

    // The rest is not for Memcheck, whose findings are the heap checker's.
    const SimEvent *events;                   // of each profile, ending with SIM_NONE
    bool keeps_addresses;                     // else the profiles have only lines
    bool separate_threads, collects_at_start; // for Callgrind
    char *const *toggles;                     // see code_map_set_toggles; or NULL
    const TriggerOptions *triggers;           // NULL if there are none
    const ContextOptions *contexts;           // likewise
    DumpListener listener;
} ValgrindMode;
