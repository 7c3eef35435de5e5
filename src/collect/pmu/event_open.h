// Opens events, and explains the kernel's refusals. misscope never changes a setting of the kernel.
#pragma once

#include "collect/pmu/event.h"

#include <sys/types.h>

// Where an event counts, as perf_event_open takes it.
typedef struct {
    pid_t thread; // 0 for the caller, -1 for whatever runs on `cpu`
    int cpu;      // -1 for any
} Place;

// Finds out whether the event can be counted, for a thread or else for whole CPUs, by opening it.
// One that asks for precision, or whose PMU only samples, must also be fit for sampling.
//
// It adjusts the encodings to what works: whether guests can be left out, user mode alone where no
// mode was chosen and the kernel may not be watched (`kernel_denied`), and only those kinds of core
// that have the event. Otherwise it sets `unavailable` and returns false. Probe an event before
// opening it.
bool hardware_event_probe(HardwareEvent *event, bool whole_cpus);

// Adjusts a probed event's encoding, whose `attr` now says how to sample it, to what the kernel
// takes: the precision of :P, and what AMD's IBS needs. The PMU becomes the one that will take the
// samples. If nothing works, opening it will give the error.
void hardware_event_fit_sampling(const HardwareEvent *event, EventEncoding *encoding,
                                 bool whole_cpus);

// The error for an event that is unavailable, with its remedy. Returns false.
bool hardware_event_refuse(const HardwareEvent *event, GError **error);

// An event that counts nothing, needs no counter, and may be opened by anyone who may open any.
struct perf_event_attr dummy_event_attr(void);

// Whether this kernel knows all that the attr asks for, for the calling thread.
bool kernel_accepts(struct perf_event_attr attr);

// The limit on open files is raised as events need it. This puts it back, in a child that is about
// to run the user's program.
void hardware_event_restore_file_limit(void);

// "kernel.perf_event_paranoid is 2", and how to get it down to `needed`.
char *paranoid_setting(void);
char *paranoid_remedy(int needed);
