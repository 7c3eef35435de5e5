// For each counter the kernel gives the time for which it was enabled, and the part of that for
// which it had hardware. The rest was lost to multiplexing, and is made up for by scaling.
//
// On a hybrid processor that is not enough. A thread's counter on one kind of core also waits while
// the thread is on another kind, and then has nothing to make up for. The kernel does not tell the
// two waits apart, so each thread also gets a *CPU clock* on every CPU: a software event that
// counts nothing, but runs just while the thread is there.
#include "collect/pmu/counters.h"

#include "base/error.h"
#include "collect/pmu/event_groups.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

// What read() gives for a counter.
typedef struct {
    uint64_t value, enabled_ns, running_ns;
} KernelCount;

typedef struct {
    OpenedEvent opened;
    KernelCount latest, previous;
    bool is_lost; // it was pinned, and the kernel could not keep it on a counter
} Counter;

struct OpenCounters {
    const GPtrArray *events;
    GArray *opened, *opened_clocks; // OpenedEvent; they own the descriptors
    GArray *all;                    // Counter, for both of those
    GPtrArray *of_event;            // for each event, a GPtrArray of its Counters
    GHashTable *clocks_of_thread;   // likewise its CPU clocks, each with the PMU of its CPU
};

static void add_request(GArray *requests, const HardwareEvent *event, EventEncoding encoding,
                        guint tag, const Watched *watched) {
    encoding.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    watched_follow(watched, &encoding.attr);
    OpenRequest request = {event, encoding, tag};
    g_array_append_val(requests, request);
}

static bool open_events(OpenCounters *counters, const Watched *watched, GError **error) {
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(OpenRequest));
    for (guint i = 0; i < counters->events->len; i++) {
        const HardwareEvent *event = counters->events->pdata[i];
        for (guint e = 0; e < event->encodings->len && !event->unavailable; e++)
            add_request(requests, event,
                        event_encoding_for_counting(hardware_event_encoding(event, e)), i, watched);
    }
    counters->opened = event_groups_open(requests, watched, false, error);
    return counters->opened != NULL;
}

static bool needs_cpu_clocks(const OpenedEvent *opened) {
    return opened->scope.thread >= 0 && pmu_is_hybrid(opened->pmu);
}

static bool open_cpu_clocks(OpenCounters *counters, const Watched *watched, GError **error) {
    static const HardwareEvent clock = {.name = "the time on each kind of core"};
    bool is_needed = false;
    for (guint i = 0; i < counters->opened->len; i++)
        is_needed |= needs_cpu_clocks(&g_array_index(counters->opened, OpenedEvent, i));
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(OpenRequest));
    for (guint i = 0; is_needed && i < pmus_all()->len; i++) {
        const Pmu *pmu = pmus_all()->pdata[i];
        if (pmu->kind == PMU_CORE)
            add_request(requests, &clock, (EventEncoding){pmu, dummy_event_attr()}, 0, watched);
    }
    counters->opened_clocks = event_groups_open(requests, watched, true, error);
    return counters->opened_clocks != NULL;
}

static Counter *counter_at(const OpenCounters *counters, guint index) {
    return &g_array_index(counters->all, Counter, index);
}

static GPtrArray *clocks_of(const OpenCounters *counters, pid_t thread) {
    return g_hash_table_lookup(counters->clocks_of_thread, GINT_TO_POINTER(thread));
}

static void index_counters(OpenCounters *counters) {
    guint count = counters->opened->len;
    g_array_set_size(counters->all, count + counters->opened_clocks->len);
    for (guint i = 0; i < counters->events->len; i++)
        g_ptr_array_add(counters->of_event, g_ptr_array_new());
    for (guint i = 0; i < count; i++) {
        Counter *counter = counter_at(counters, i);
        counter->opened = g_array_index(counters->opened, OpenedEvent, i);
        if (counter->opened.tag != OPENED_AS_LEADER)
            g_ptr_array_add(counters->of_event->pdata[counter->opened.tag], counter);
    }
    for (guint i = 0; i < counters->opened_clocks->len; i++) {
        Counter *clock = counter_at(counters, count + i);
        clock->opened = g_array_index(counters->opened_clocks, OpenedEvent, i);
        pid_t thread = clock->opened.scope.thread;
        if (!clocks_of(counters, thread))
            g_hash_table_insert(counters->clocks_of_thread, GINT_TO_POINTER(thread),
                                g_ptr_array_new());
        g_ptr_array_add(clocks_of(counters, thread), clock);
    }
}

OpenCounters *counters_open(const GPtrArray *events, const Watched *watched, GError **error) {
    GDestroyNotify unref = (GDestroyNotify)g_ptr_array_unref;
    g_autoptr(OpenCounters) counters = g_new(OpenCounters, 1);
    *counters = (OpenCounters){events, .all = g_array_new(FALSE, TRUE, sizeof(Counter)),
                               .of_event = g_ptr_array_new_with_free_func(unref),
                               .clocks_of_thread = g_hash_table_new_full(NULL, NULL, NULL, unref)};
    if (!open_events(counters, watched, error) || !open_cpu_clocks(counters, watched, error))
        return NULL;
    index_counters(counters);
    return g_steal_pointer(&counters);
}

void counters_free(OpenCounters *counters) {
    g_clear_pointer(&counters->opened, g_array_unref);
    g_clear_pointer(&counters->opened_clocks, g_array_unref);
    g_array_unref(counters->all);
    g_ptr_array_unref(counters->of_event);
    g_hash_table_unref(counters->clocks_of_thread);
    g_free(counters);
}

static bool for_each_counter(OpenCounters *counters, bool (*action)(Counter *), const char *verb,
                             GError **error) {
    for (guint i = 0; i < counters->all->len; i++)
        if (!action(counter_at(counters, i)))
            return error_set(error, ERROR_FAILED, "cannot %s a counter: %s", verb,
                             g_strerror(errno));
    return true;
}

static bool start_counter(Counter *counter) {
    return !counter->opened.leads ||
           ioctl(counter->opened.descriptor, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static bool stop_counter(Counter *counter) {
    return !counter->opened.leads ||
           ioctl(counter->opened.descriptor, PERF_EVENT_IOC_DISABLE, 0) == 0;
}

// A pinned event that lost its counter reads as an empty file (__perf_read).
static bool read_counter(Counter *counter) {
    counter->previous = counter->latest;
    ssize_t size = read(counter->opened.descriptor, &counter->latest, sizeof counter->latest);
    counter->is_lost |= size == 0;
    return size >= 0;
}

bool counters_start(OpenCounters *counters, GError **error) {
    return for_each_counter(counters, start_counter, "start", error);
}

bool counters_stop(OpenCounters *counters, GError **error) {
    return for_each_counter(counters, stop_counter, "stop", error);
}

bool counters_read(OpenCounters *counters, GError **error) {
    return for_each_counter(counters, read_counter, "read", error);
}

static KernelCount count_in(const Counter *counter, CounterSlice slice) {
    KernelCount base = slice.since_last_read ? counter->previous : (KernelCount){0};
    return (KernelCount){counter->latest.value - base.value,
                         counter->latest.enabled_ns - base.enabled_ns,
                         counter->latest.running_ns - base.running_ns};
}

static uint64_t scale(uint64_t value, uint64_t whole_ns, uint64_t part_ns) {
    unsigned __int128 scaled = ((unsigned __int128)value * whole_ns + part_ns / 2) / part_ns;
    return (uint64_t)MIN(scaled, UINT64_MAX);
}

// How long the counter's thread ran on this kind of core.
static uint64_t time_on(const OpenCounters *counters, const Counter *counter, const Pmu *kind,
                        CounterSlice slice) {
    const GPtrArray *clocks = clocks_of(counters, counter->opened.scope.thread);
    uint64_t time_ns = 0;
    for (guint i = 0; clocks && i < clocks->len; i++) {
        const Counter *clock = clocks->pdata[i];
        if (clock->opened.pmu == kind) time_ns += count_in(clock, slice).running_ns;
    }
    return time_ns;
}

// The time for which the counter would have run, had there been counters enough. The clocks start
// and stop a little apart from it, so a tiny difference is no sign of multiplexing.
static uint64_t wanted_ns(const OpenCounters *counters, const Counter *counter,
                          CounterSlice slice) {
    KernelCount raw = count_in(counter, slice);
    if (!needs_cpu_clocks(&counter->opened)) return MAX(raw.enabled_ns, raw.running_ns);
    uint64_t on_kind_ns =
        MIN(time_on(counters, counter, counter->opened.pmu, slice), raw.enabled_ns);
    uint64_t tolerance_ns = raw.enabled_ns / 1000;
    return on_kind_ns > raw.running_ns + tolerance_ns ? on_kind_ns : raw.running_ns;
}

// How long the counter's thread ran on kinds of core that the event leaves out. Only one of a
// thread's counters answers, so that the time is not added twice.
static uint64_t time_elsewhere(const OpenCounters *counters, const HardwareEvent *event,
                               const Counter *counter, CounterSlice slice) {
    if (slice.pmu || !needs_cpu_clocks(&counter->opened) ||
        counter->opened.pmu != hardware_event_encoding(event, 0)->pmu)
        return 0;
    uint64_t time_ns = 0;
    for (guint i = 0; i < pmus_all()->len; i++) {
        const Pmu *kind = pmus_all()->pdata[i];
        if (kind->kind == PMU_CORE && !hardware_event_is_on(event, kind))
            time_ns += time_on(counters, counter, kind, slice);
    }
    return time_ns;
}

CounterReading counters_value(const OpenCounters *counters, guint event_index, CounterSlice slice) {
    g_assert(event_index < counters->of_event->len);
    const GPtrArray *own = counters->of_event->pdata[event_index];
    CounterReading reading = {.never_ran = !own->len};
    uint64_t covered_ns = 0; // the part of the wanted time whose counters ran at all
    for (guint i = 0; i < own->len; i++) {
        const Counter *counter = own->pdata[i];
        if ((slice.pmu && counter->opened.pmu != slice.pmu) ||
            (slice.thread && counter->opened.scope.thread != slice.thread))
            continue;
        KernelCount raw = count_in(counter, slice);
        uint64_t wanted = wanted_ns(counters, counter, slice);
        reading.elsewhere_ns +=
            time_elsewhere(counters, counters->events->pdata[event_index], counter, slice);
        reading.never_ran |= counter->is_lost;
        reading.enabled_ns += wanted;
        reading.running_ns += raw.running_ns;
        if (raw.running_ns) covered_ns += wanted;
        reading.value += raw.running_ns ? scale(raw.value, wanted, raw.running_ns) : raw.value;
    }
    reading.scaled = reading.running_ns < reading.enabled_ns;
    // A counter that never ran has no value of its own to scale. The others stand in for it.
    if (reading.scaled && covered_ns)
        reading.value = scale(reading.value, reading.enabled_ns, covered_ns);
    reading.enabled_ns += reading.elsewhere_ns;
    reading.never_ran |= reading.enabled_ns && !reading.running_ns;
    return reading;
}
