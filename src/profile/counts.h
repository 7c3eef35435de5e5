// The totals of one or more runs of a program, whatever counted them. Each value has an origin, or
// else a reason for being absent.
#pragma once

#include "base/warnings.h"
#include "profile/run_coverage.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ORIGIN_NONE,
    ORIGIN_MEASURED,
    ORIGIN_SCALED,
    ORIGIN_SIMULATED,
    ORIGIN_ESTIMATED,
    ORIGIN_IMPORTED, // only in a profile: another tool's file does not say how it counted
} Origin;

// NULL for ORIGIN_NONE.
const char *origin_name(Origin origin);

// One count over repeated runs.
typedef struct {
    unsigned __int128 sum;
    double squares; // the sum of squared distances from the mean
    uint64_t min, max;
    uint32_t runs;
} Tally;

void tally_add(Tally *tally, uint64_t value);
uint64_t tally_mean(const Tally *tally); // rounded; exact when all runs agree
// The standard error of the mean as a share of the mean, which is perf's "+-".
double tally_spread(const Tally *tally);

// The privilege levels that a count covers. Simulated ones are MODES_ALL: all that was simulated.
typedef enum { MODES_ALL, MODES_USER, MODES_KERNEL } CountModes;

enum { COUNT_MAX_CORE_KINDS = 4 };

// Its text outlives the Counts.
typedef struct {
    const char *name;     // as the user typed it
    const char *event;    // its usual name
    const char *share_of; // for misses: the usual name of what missed; else NULL
    Origin origin;
    const char *reason; // for ORIGIN_NONE
    Tally tally;
    Tally low, high; // the 95% interval of a count that is scaled from a simulated sample

    // From counters only.
    bool supported; // with ORIGIN_NONE: it was opened, but never counted
    CountModes modes;
    bool modes_unasked;           // its name does not show these modes, which the kernel forced
    const char *only_on;          // the kinds of core that it covers, if not all; else NULL
    const char *unit;             // or NULL
    double scale;                 // turns the tally into that unit; 0 if it is in it already
    Tally enabled_ns, running_ns; // how long it was wanted, and how long it was counted
    struct {
        const char *name; // NULL after the last
        Tally tally;
    } core_kinds[COUNT_MAX_CORE_KINDS]; // its parts, on a hybrid processor
} Count;

// The share of the time for which it had a counter, from 0 to 1.
double count_time_share(const Count *count);

typedef enum { PART_PROCESS, PART_THREAD, PART_KIND_COUNT } PartKind;

// What one process or thread counted, in a single run.
typedef struct {
    char *name;
    uint32_t pid, tid;
    uint64_t syscalls;
    uint64_t *values; // one for each of Counts.events
} CountsPart;

// What the estimated cycles are made of.
typedef enum {
    CAUSE_INSTRUCTIONS,
    CAUSE_BRANCHES,
    CAUSE_CACHES,
    CAUSE_TLBS,
    CAUSE_COUNT
} CycleCause;

extern const char *const cycle_cause_events[CAUSE_COUNT];

// What became of the slots in which a core could have started an operation.
typedef enum {
    TOPDOWN_RETIRING,
    TOPDOWN_BAD_SPECULATION,
    TOPDOWN_FRONTEND_BOUND,
    TOPDOWN_BACKEND_BOUND,
    TOPDOWN_PART_COUNT
} TopdownPart;

extern const char *const topdown_part_names[TOPDOWN_PART_COUNT]; // as perf has them

typedef struct {
    const char *core_kind; // the PMU's name on a hybrid processor, else NULL; never freed
    Origin origin;         // scaled if any of its events was; estimated in a simulation
    double slots;
    double shares[TOPDOWN_PART_COUNT]; // of those slots: each from 0 to 1, and together 1
} TopdownBreakdown;

typedef struct {
    // These outlive the Counts.
    char *const *command;       // or NULL
    const char *watched;        // the processes or CPUs, if the command is not what was counted
    const char *count_source;   // "simulated" or "hardware"
    const char *source_reason;  // why it was chosen; or NULL
    const char *cpu_model;      // or NULL
    const char *model_revision; // of a simulation; else NULL
    const char *cpuid;          // the processor that a simulated program saw; or NULL
    const char *scope;          // what counting was restricted to; or NULL
    uint32_t clock_mhz;         // that turns estimated cycles into time; or 0

    RunCoverage coverage; // of the last run
    int exit_status;
    Warnings warnings;
    // Count. The first `shown` were asked for; the others are only inputs to rates.
    GArray *events;
    guint shown;
    bool events_chosen;                 // by the user, so their order is kept
    GArray *parts[PART_KIND_COUNT];     // CountsPart; NULL unless asked for
    GPtrArray *regions;                 // CountsRegion
    Tally elapsed_ns, outside_ns;       // measured; outside is in the kernel or asleep
    Tally syscalls, threads, processes; // of a simulated run
    Tally user_ns, system_ns;           // of a native command
    bool split_kernel;                  // show user mode and the kernel apart
    GArray *topdown;          // TopdownBreakdown, for each kind of core; NULL unless asked for
    GPtrArray *intervals;     // Counts, in order
    uint64_t interval_end_ns; // in each of those: since counting began
} Counts;

// A region that the program named. A run that did not enter it is not among its runs.
typedef struct {
    char *name;
    Tally entries;
    Counts *counts; // only its events
} CountsRegion;

Counts *counts_new(void);
void counts_free(Counts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counts, counts_free)

static inline Count *counts_event(const Counts *counts, guint index) {
    return &g_array_index(counts->events, Count, index);
}

// Starts a list of parts, and adds one whose values are 0.
void counts_split(Counts *counts, PartKind kind);
CountsPart *counts_add_part(Counts *counts, PartKind kind, const char *name);

// Adds a region of no runs yet, with the events of `counts`.
CountsRegion *counts_add_region(Counts *counts, const char *name);

// The mean of the event with this usual name, in all modes; NAN if it has no value.
double counts_value(const Counts *counts, const char *event);

// The region with this name, or NULL.
const CountsRegion *counts_region(const Counts *counts, const char *name);

// The same event in other modes, if that has a value; else NULL.
const Count *counts_in_modes(const Counts *counts, const Count *count, CountModes modes);

// A sentence for when most misses of some kind are the kernel's, or NULL. The caller frees it.
char *counts_kernel_hint(const Counts *counts);

// Figures derived from the means. Each is NAN where an input is absent or a divisor is 0.
double counts_ipc(const Counts *counts, CountModes modes);
double counts_miss_rate(const Counts *counts, const Count *misses); // from 0 to 1
double counts_per_thousand_instructions(const Counts *counts, const Count *count);
double counts_cpus_used(const Counts *counts, const Count *clock);
double counts_cause_share(const Counts *counts, CycleCause cause);
uint64_t counts_cause_cycles(const Counts *counts, CycleCause cause); // if it has a share
double counts_native_s(const Counts *counts); // all threads' estimated cycles, as time
double counts_kernel_s(const Counts *counts); // the same for their kernel-cycles
