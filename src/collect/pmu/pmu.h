// The PMUs that the kernel lists in /sys/bus/event_source/devices. A PMU (performance monitoring
// unit) is anything that provides events: the counters of the cores, a memory controller, or the
// kernel itself.
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PMU_OTHER,  // software events, tracepoints, msr
    PMU_CORE,   // the processor's own counters; a hybrid one has a PMU for each kind of core
    PMU_UNCORE, // counts for a socket, a cluster or a device, and cannot follow a thread
    PMU_IBS,    // AMD's Instruction-Based Sampling, which takes samples and cannot count
    PMU_SPE,    // Arm's Statistical Profiling Extension, likewise
    PMU_TRACE,  // writes a trace of every branch, such as Intel PT
} PmuKind;

typedef struct {
    char *name;
    uint32_t type; // for perf_event_attr
    PmuKind kind;
    GArray *cpus;   // the online CPUs on which to open its events, at least one; NULL for all
    bool has_slots; // Intel's counter of pipeline slots, which must lead the top-down events
} Pmu;

// Every Pmu that has an online CPU, sorted by name. They are read once, and never freed.
const GPtrArray *pmus_all(void);
guint pmus_core_count(void);

// Each is NULL if there is none.
const Pmu *pmu_named(const char *name);
const Pmu *pmu_of_type(uint32_t type);

// NULL, which stands for the kernel's choice of PMU, is of no kind.
static inline bool pmu_is(const Pmu *pmu, PmuKind kind) {
    return pmu && pmu->kind == kind;
}

// Whether it belongs to one of the kinds of core of a hybrid processor.
static inline bool pmu_is_hybrid(const Pmu *pmu) {
    return pmu_is(pmu, PMU_CORE) && pmus_core_count() > 1;
}

// Whether the text before an event's first slash means this PMU. It may be its name, with or
// without "uncore_" and the number of its instance; a glob pattern; or "cpu" for any core's PMU.
bool pmu_matches(const Pmu *pmu, const char *typed);

// Whether it makes sense to add up their counts: they are instances of one unit, such as
// uncore_imc_0 and uncore_imc_1, or both are kinds of core.
bool pmus_are_alike(const Pmu *a, const Pmu *b);

// The names of its events. Never NULL.
GStrv pmu_event_names(const Pmu *pmu);

// A named event's terms, such as "event=0x3c,umask=1", for the suffix ""; else its ".scale" or
// ".unit". NULL if there is none. A name in capitals also finds one in small letters.
char *pmu_event_property(const Pmu *pmu, const char *event, const char *suffix);
bool pmu_has_event(const Pmu *pmu, const char *event);

// The text of its file caps/NAME, or NULL.
char *pmu_capability(const Pmu *pmu, const char *name);

bool pmu_has_term(const Pmu *pmu, const char *term);

// Puts the value into the bits that the PMU's format gives for the term.
bool pmu_set_term(const Pmu *pmu, const char *term, uint64_t value, struct perf_event_attr *attr,
                  GError **error);
