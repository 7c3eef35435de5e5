// An event of perf_event_open: what the user called it, and how to ask the kernel for it.
//
//     text --event_parser.h--> event --event_negotiation.h--> event --event_groups.h--> descriptors
//
// For the meaning of a name, the parser asks *resolvers*, one for each family of names. A resolver
// returns whether it knew the name. If so, it has set the event's kind, and either its encodings or
// why it is unavailable. One that knows the name but cannot use it returns false with an error.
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
} HardwareEventKind;

// An event on one PMU. Of `attr`, only what was typed is set: size, type, config*, the modifiers'
// bits, and sample_period and freq for the terms period= and freq=.
typedef struct {
    const Pmu *pmu; // NULL for the kernel's own events, and where it has one core PMU to choose
    struct perf_event_attr attr;
} EventEncoding;

// Whether its config is the kernel's number for an event such as `cycles`, not a code of the PMU's.
static inline bool event_encoding_is_generic(const EventEncoding *encoding) {
    return encoding->attr.type == PERF_TYPE_HARDWARE || encoding->attr.type == PERF_TYPE_HW_CACHE;
}

static inline bool event_encoding_is_on_core(const EventEncoding *encoding) {
    return event_encoding_is_generic(encoding) || encoding->attr.type == PERF_TYPE_RAW ||
           pmu_is(encoding->pmu, PMU_CORE);
}

// A copy without the settings that only sampling takes.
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
    HardwareEventKind kind;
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

    // These are set by the parser where it can tell, and else by hardware_event_negotiate().
    char *unavailable;  // a short reason why there will be no value, or NULL
    char *remedy;       // what to do about that, or NULL
    bool refused;       // for want of permission, rather than absent
    bool kernel_denied; // it now leaves out the kernel, which the user may not watch
} HardwareEvent;

enum { HARDWARE_EVENT_LIMIT = 4096 }; // in one list

// For listing the names that a resolver knows. `description` may be NULL.
typedef void EventNameVisitor(const char *name, const char *description, void *data);

// With no encodings yet.
HardwareEvent *hardware_event_new(const char *name, const char *bare_name);
void hardware_event_free(HardwareEvent *event);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HardwareEvent, hardware_event_free)

// The result is valid until the next is added.
EventEncoding *hardware_event_add_encoding(HardwareEvent *event, const Pmu *pmu, uint32_t type,
                                           uint64_t config);

// Applies modifiers such as "upp" to all of its encodings, on top of those that it has.
void hardware_event_apply_modifiers(HardwareEvent *event, const char *modifiers);

// A copy of the event that is restricted to user mode or to the kernel.
HardwareEvent *hardware_event_in_mode(const HardwareEvent *event, bool kernel);

static inline EventEncoding *hardware_event_encoding(const HardwareEvent *event, guint index) {
    return &g_array_index(event->encodings, EventEncoding, index);
}

// The PMU of its first encoding. NULL if it has none, or if the kernel chooses.
const Pmu *hardware_event_pmu(const HardwareEvent *event);

// Whether it is cpu-clock or task-clock, whose counts take no notice of :u and :k.
bool hardware_event_is_clock(const HardwareEvent *event);

bool hardware_event_is_on(const HardwareEvent *event, const Pmu *pmu);
bool hardware_event_is_on_cpu(const HardwareEvent *event, int cpu);

// Whether it leaves out one of a hybrid processor's kinds of core, because that kind lacks the
// event or was not asked for.
bool hardware_event_on_some_cores(const HardwareEvent *event);

// For such an event, the kinds that it covers, as "cpu_core"; else NULL. The text is never freed.
const char *hardware_event_core_kinds(const HardwareEvent *event);

// The warning for a result that misses what ran on the other kinds. Its arguments are the event's
// name and hardware_event_core_kinds().
#define SOME_CORES_WARNING                                                                         \
    "%s exists only on %s, so what ran on other cores is left out; --pin keeps a program on one "  \
    "CPU"
