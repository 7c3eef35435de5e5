// Runs of a target on real counters, as Counts.
//
//     g_autoptr(Counting) counting = counting_new(&options, error);
//     g_autoptr(Counts) counts = counting_new_counts(counting);
//     for each run: counting_run(counting, &result, error), then counting_add(counting, counts)
#pragma once

#include "collect/pmu/target.h"
#include "profile/counts.h"

// What these point to must outlive the Counting, which must outlive its Counts.
typedef struct {
    const GPtrArray *events; // HardwareEvent, negotiated
    bool events_chosen;
    const TargetOptions *target;
    bool split_kernel;
    // Every `interval_ms`, unless that is 0, `on_interval` is given the counts since the last time,
    // and frees them.
    uint32_t interval_ms;
    void (*on_interval)(Counts *interval, void *data);
    void *data;
} CountingOptions;

typedef struct Counting Counting;

// Fails if the kernel's refusals leave nothing to count.
Counting *counting_new(const CountingOptions *options, GError **error);
void counting_free(Counting *counting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counting, counting_free)

Counts *counting_new_counts(const Counting *counting);

bool counting_run(Counting *counting, TargetResult *result, GError **error);

// Adds the last run, and its threads if that list of parts has been started.
void counting_add(const Counting *counting, Counts *counts);

// Says what the last run's counters missed.
void counting_add_warnings(const Counting *counting, Warnings *warnings);
