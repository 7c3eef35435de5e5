// Events of perf_event_open, from the spellings of -e (docs/counters.md has them).
#pragma once

#include "collect/pmu/pmu.h"

typedef enum {
    EVENT_HARDWARE,
    EVENT_CACHE,
    EVENT_SOFTWARE,
    EVENT_TIME, // duration_time, user_time, system_time: taken from the run, with no counter
    EVENT_TRACEPOINT,
    EVENT_PMU, // a raw code, pmu/terms/, or a name from /sys
    EVENT_VENDOR,
    EVENT_SIMULATED,
} EventKind;

// An event on one PMU. Of `attr`, only what was typed is set: size, type, config*, the modifiers'
// bits, and sample_period and freq for the terms period= and freq=.
typedef struct {
    const Pmu *pmu; // NULL for the kernel's own events, and where it has one core PMU to choose
    struct perf_event_attr attr;
} EventEncoding;

// Its config is the kernel's number for an event such as `cycles`, not a code of the PMU's.
static inline bool event_encoding_is_generic(const EventEncoding *encoding) {
    return encoding->attr.type == PERF_TYPE_HARDWARE || encoding->attr.type == PERF_TYPE_HW_CACHE;
}

static inline bool event_encoding_is_on_core(const EventEncoding *encoding) {
    return event_encoding_is_generic(encoding) || encoding->attr.type == PERF_TYPE_RAW ||
           pmu_is(encoding->pmu, PMU_CORE);
}

// Without what only sampling takes.
static inline EventEncoding event_encoding_for_counting(const EventEncoding *encoding) {
    EventEncoding counted = *encoding;
    counted.attr.sample_period = 0;
    counted.attr.freq = false;
    counted.attr.precise_ip = 0;
    return counted;
}

typedef struct {
    char *name;             // as typed, with its modifiers; results are labelled with it
    char *bare_name;        // without modifiers
    const char *usual_name; // "branches" for "branch-instructions:u"; else the bare name
    const char *share_of;   // for misses: the usual name of what missed; else NULL
    EventKind kind;
    // EventEncoding. Their counts add up: there is one for each kind of core on a hybrid processor.
    GArray *encodings;
    guint group;           // events with the same number are counted together; 0 for none
    bool modes_chosen;     // by :u, :k or :h
    bool guests_chosen;    // by :G or :H
    bool most_precise;     // :P
    bool group_is_weak;    // :W; if its group does not fit, the members are counted apart
    bool core_kind_chosen; // its name says on which kind of core, as cpu_atom/cycles/ does
    double scale;          // a count times this is in `unit`
    char *unit;            // or NULL

    // Set by the parser where it can tell, and by hardware_event_probe().
    char *unavailable;  // a short reason why there will be no value, or NULL
    char *remedy;       // what to do about that, or NULL
    bool refused;       // for want of permission, rather than absent
    bool kernel_denied; // it now leaves out the kernel, which the user may not watch
} HardwareEvent;

enum { HARDWARE_EVENT_LIMIT = 4096 };

// The HardwareEvents of a list such as "cycles:u,{branches,branch-misses},cpu/event=0x3c/k", in
// order and each name once. A name that nothing knows is an error; one that this machine cannot
// count is not.
GPtrArray *hardware_events_parse(const char *list, GError **error);

void hardware_event_free(HardwareEvent *event);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HardwareEvent, hardware_event_free)

// The same event, restricted to user mode or to the kernel.
HardwareEvent *hardware_event_in_mode(const HardwareEvent *event, bool kernel);

static inline EventEncoding *hardware_event_encoding(const HardwareEvent *event, guint index) {
    return &g_array_index(event->encodings, EventEncoding, index);
}

// cpu-clock and task-clock, whose counts take no notice of :u and :k.
bool hardware_event_is_clock(const HardwareEvent *event);

bool hardware_event_is_on(const HardwareEvent *event, const Pmu *pmu);
bool hardware_event_is_on_cpu(const HardwareEvent *event, int cpu);

// On a hybrid processor: it leaves out a kind of core, which lacks the event or was not asked for.
bool hardware_event_on_some_cores(const HardwareEvent *event);

// For such an event, the kinds that it covers, as "cpu_core"; else NULL. The text is never freed.
const char *hardware_event_core_kinds(const HardwareEvent *event);

// For a result that misses what ran on the other kinds. It takes the event's name and those kinds.
#define SOME_CORES_WARNING                                                                         \
    "%s exists only on %s, so what ran on other cores is left out; --pin keeps a program on one "  \
    "CPU"
