// The PMUs (sources of events) that the kernel lists in /sys/bus/event_source/devices.
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *name;
    uint32_t type;   // for perf_event_attr
    GArray *cpus;    // on which to open its events; NULL for all
    bool is_core;    // the processor's own counters; a hybrid one has a PMU for each kind of core
    bool needs_cpus; // it counts for a socket or a device, and cannot follow a thread
} Pmu;

// Every Pmu, sorted by name. They are read once, and never freed.
const GPtrArray *pmus_all(void);
guint pmus_core_count(void);

// The names of its events. Never NULL.
GStrv pmu_event_names(const Pmu *pmu);

// A named event's terms, such as "event=0x3c,umask=1", for the suffix ""; else its ".scale" or
// ".unit". NULL if there is none.
char *pmu_event_property(const Pmu *pmu, const char *event, const char *suffix);

// The text of its file caps/NAME, or NULL.
char *pmu_capability(const Pmu *pmu, const char *name);

// Puts the value into the bits that the PMU's format gives for the term.
bool pmu_set_term(const Pmu *pmu, const char *term, uint64_t value, struct perf_event_attr *attr,
                  GError **error);
