// The one way to count or profile a program; heap.h and valgrind.h have the other kinds of run.
// A plan goes in; counts or a profile come out, with their
// warnings and whether they are complete. The plan says which count source is demanded, if any, and
// this module chooses and sets up the simulator or the counters.
//
//     MeasurePlan plan = {.target.argv = words, .source = SOURCE_AUTO, .model = &model};
//     g_autoptr(Measurement) result = measure(&plan, error);
//     if (result && result->warnings.incomplete) ...
//
// The program keeps this process's standard streams, environment and terminal. One that fails or
// crashes is a result, not an error. A caller that judges or stores a count must first look at
// `warnings.incomplete`.
#pragma once

#include "collect/common/collector.h"
#include "collect/pmu/sampling/settings.h"
#include "measure/count_source.h"
#include "profile/counts.h"
#include "profile/profile.h"

typedef struct {
    unsigned runs; // 0 means 1. A run that ends otherwise than the first ends the series
    bool split[PART_KIND_COUNT];
    unsigned detail; // how often perf's -d was given; each time adds events
    bool topdown;
    bool split_kernel; // needs counters

    // Every `interval_ms`, unless that is 0, `on_interval` is given the counts since the last time.
    // It returns whether to keep them in Counts.intervals.
    uint32_t interval_ms;
    bool (*on_interval)(const Counts *interval, void *data);
    void *data;
} CountsPlan;

typedef struct {
    bool with_objects;       // needs the simulator
    bool with_timeline;      // for the simulator; samples always have one
    PatternDetail patterns;  // for the simulator
    SampleSettings sampling; // for counters, but any `call_paths` asks the simulator for paths too
    // For the code that runtimes compile (symbols/runtimes.h): whether to ask for its names, and
    // whether to warn where they are lacking. Asking changes this process's environment for good.
    bool asks_runtimes, advises_on_runtimes;
} ProfilePlan;

// What it points to must outlive the Measurement.
typedef struct {
    TargetOptions target;
    const char *watched; // describes the target's processes or CPUs, if it has any
    CountSource source;
    const char *events;     // as for -e; NULL for the source's usual ones
    bool counts_no_events;  // of a native run, only the time and memory are measured
    bool needs_every_event; // one that the source lacks is an error, where it would get a reason

    // For the simulator. The model may be NULL if counters are demanded.
    const CpuModel *model;
    bool deterministic;
    ClockRate clock_rate;  // with `deterministic`
    uint32_t cpu_count;    // likewise: the CPUs that the program sees; 0 means 1
    double sample_percent; // simulate about this share of the run, and scale up; 0 for all
    // At the control command `snapshot`, measure() also returns in a fork of this process, with a
    // profile of the run so far. The caller must then save that, and exit.
    bool takes_snapshots;
    uint64_t instruction_limit; // soon after which the program is killed; 0 for none
    // Count only within any of these regions, and within any of these functions; NULL for all.
    char *const *regions, *const *functions;
    bool wants_parts; // in Measurement.parts; only for one run, with no `regions`

    CountsPlan counts;
    const ProfilePlan *profile; // NULL for counts alone

    // Either may be NULL. The first is called about five times a second during a simulation, and
    // the second when a run has ended.
    void (*show_progress)(uint64_t instructions, double elapsed_s);
    void (*clear_progress)(void);
    // Called once sampling has begun; or NULL.
    void (*on_sampling)(void);
} MeasurePlan;

typedef struct {
    CountSource source;  // never SOURCE_AUTO
    char *source_reason; // why `auto` chose it; NULL if the plan demanded it
    int exit_status;     // the program's own, or 128 + signal
    int signal;          // that killed the program, or 0
    uint64_t peak_bytes; // of a native command: the resident size of its largest process

    Warnings warnings; // the counts and the profile have copies
    GPtrArray *notes;  // sentences about the run that cast no doubt on its counts

    Counts *counts;   // NULL for a sampled profile
    Profile *profile; // finished, without source text; NULL unless the plan asks for one

    // Of a simulated run.
    bool was_ended; // by its timeout or its limit of instructions
    bool reached_instruction_limit;
    bool is_snapshot;
    // With `deterministic`.
    bool measures_time;        // it read a clock twice, or set a timer
    uint64_t all_instructions; // also those outside the plan's regions and functions
    // With `wants_parts`.
    GPtrArray *parts;          // MeasuredPart (parts.h); else NULL
    bool has_harness;          // it ran a harness's benchmarks, so its total means nothing
    uint32_t failed_processes; // children that were killed, or exited with a status but 0

    // Private: what the counts' text belongs to.
    GArray *simulated_events;
    GPtrArray *hardware_events;
    struct Counting *counting;
    struct Topdown *topdown;
    char *scope;
} Measurement;

Measurement *measure(const MeasurePlan *plan, GError **error);

void measurement_free(Measurement *measurement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Measurement, measurement_free)
