// The observer behind misscope-valgrind. It divides a run's costs as Cachegrind and Callgrind do:
// by process, then by dump and by thread, and hands over each part as a profile once it is
// complete.
//
// A child of fork starts with the calls and the costs of the thread that forked. A program that
// ends in an exec has no last part.
#pragma once

#include "engine/observer.h"
#include "profile/profile.h"

// One program in one process.
typedef struct {
    pid_t pid, parent_pid; // the first process goes by this process's own, as under Valgrind
    char *folder;          // where the program started
    GStrv command;
    bool is_forked;   // and so runs its parent's program
    int64_t begun_us; // later for each program that one process runs
    SimCounts counts; // of its parts so far
    GStrv variables; // those of ValgrindSettings that it started with, or NULL in the first program
    void *data;      // the reader's own
} LedgerProcess;

typedef struct {
    unsigned number;   // from 1; the last parts of a process share theirs
    unsigned thread;   // from 1, or 0 for all together
    bool is_last;      // else the program asked for a dump
    const char *label; // of that dump, or NULL
    Profile *profile;
} LedgerPart;

// The calls never overlap, but come on any thread. The first process's end comes last.
typedef struct {
    void *self;
    void (*begin)(void *self, LedgerProcess *process);
    void (*part)(void *self, LedgerProcess *process, const LedgerPart *part);
    void (*end)(void *self, LedgerProcess *process, bool in_exec);
} LedgerReader;

// What these point to must outlive the Ledger.
typedef struct {
    char **argv;
    const CpuModel *model;
    const SimEvent *events; // of each profile, ending with SIM_NONE
    bool keeps_addresses;   // else the profiles have only lines
    bool follows_calls;     // the rest needs this
    bool separate_threads, collects_at_start;
    char *const *toggles; // see code_map_set_toggles; or NULL
    LedgerReader reader;
} LedgerOptions;

typedef struct Ledger Ledger;

// The first process begins here, before it runs.
Ledger *ledger_new(const LedgerOptions *options);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

const SimObserver *ledger_observer(const Ledger *ledger);

// Ends what is left. Call it after a run that succeeded, while its SimResult lives.
void ledger_finish(Ledger *ledger);
