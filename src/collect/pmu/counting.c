#include "collect/pmu/counting.h"

#include "collect/pmu/counter_plan.h"
#include "collect/pmu/counters.h"

#include <string.h>

struct Counting {
    CountingOptions options;
    CounterPlan plan;

    // Of the last run.
    OpenCounters *counters;
    TargetResult result;
    GArray *threads; // CountsPart with no values, when processes are watched
    bool may_lack_threads;
};

static void thread_clear(void *part) {
    g_free(((CountsPart *)part)->name);
}

Counting *counting_new(const CountingOptions *options, GError **error) {
    g_autoptr(Counting) counting = g_new0(Counting, 1);
    counting->options = *options;
    counting->threads = g_array_new(FALSE, FALSE, sizeof(CountsPart));
    g_array_set_clear_func(counting->threads, thread_clear);
    if (!counter_plan_init(&counting->plan, &counting->options, error)) return NULL;
    return g_steal_pointer(&counting);
}

void counting_free(Counting *counting) {
    if (counting->counters) counters_free(counting->counters);
    counter_plan_clear(&counting->plan);
    g_array_unref(counting->threads);
    g_free(counting);
}

static CountModes modes_of(const HardwareEvent *event) {
    if (!event->encodings->len || hardware_event_is_clock(event)) return MODES_ALL;
    const struct perf_event_attr *attr = &hardware_event_encoding(event, 0)->attr;
    return attr->exclude_user == attr->exclude_kernel ? MODES_ALL
           : attr->exclude_kernel                     ? MODES_USER
                                                      : MODES_KERNEL;
}

static bool watches_command(const Counting *counting) {
    return !counting->options.target->cpus && !counting->options.target->processes;
}

static const char *reason_for_none(const HardwareEvent *event) {
    if (event->unavailable) return event->unavailable;
    if (event->kind == EVENT_TIME) return "it is known only for a whole command";
    if (hardware_event_on_some_cores(event))
        return "nothing was watched on the kind of core that has it, or it had no counter there";
    const EventEncoding *encoding = hardware_event_encoding(event, 0);
    if (pmu_is(encoding->pmu, PMU_UNCORE))
        return "it had no counter, or the CPU that reads its PMU was not watched";
    if (encoding->attr.pinned) return "it could not keep a counter all the time; leave out :D";
    return event->group ? "its group never had enough counters, of which kernel.nmi_watchdog takes "
                          "one; make the group smaller"
                        : "it never had a counter; count fewer events, or for longer";
}

static Count count_for(const HardwareEvent *event) {
    Count count = {
        .name = event->name,
        .event = event->usual_name,
        .share_of = event->share_of,
        .reason = reason_for_none(event),
        .supported = !event->unavailable,
        .modes = modes_of(event),
        .modes_unasked =
            hardware_event_is_clock(event) ? event->modes_chosen : event->kernel_denied,
        .only_on = hardware_event_core_kinds(event),
        .unit = event->unit,
        .scale = event->scale == 1 ? 0 : event->scale,
    };
    for (guint i = 0; !event->core_kind_chosen && i < event->encodings->len; i++) {
        const Pmu *pmu = hardware_event_encoding(event, i)->pmu;
        if (pmu_is_hybrid(pmu) && i < COUNT_MAX_CORE_KINDS) count.core_kinds[i].name = pmu->name;
    }
    return count;
}

Counts *counting_new_counts(const Counting *counting) {
    Counts *counts = counts_new();
    counts->command = counting->options.target->argv;
    counts->count_source = "hardware";
    counts->events_chosen = counting->options.events_chosen;
    counts->split_kernel = counting->options.split_kernel;
    counts->shown = counting->options.events->len;
    for (guint i = 0; i < counting->plan.rows->len; i++) {
        Count count = count_for(g_array_index(counting->plan.rows, PlannedRow, i).event);
        g_array_append_val(counts->events, count);
    }
    return counts;
}

static CounterReading read_time(const Counting *counting, const PlannedRow *row, CounterSlice slice,
                                uint64_t elapsed_ns) {
    const char *name = row->event->usual_name;
    bool is_duration = strcmp(name, "duration_time") == 0;
    return (CounterReading){
        .value = is_duration                      ? elapsed_ns
                 : strcmp(name, "user_time") == 0 ? counting->result.user_ns
                                                  : counting->result.system_ns,
        .enabled_ns = elapsed_ns,
        .running_ns = elapsed_ns,
        .never_ran = !is_duration && (slice.since_last_read || !watches_command(counting)),
    };
}

// A row that is the sum of user mode and the kernel is only as trustworthy as the one that was
// scaled more, so it takes that one's times.
static CounterReading read_row(const Counting *counting, const PlannedRow *row, CounterSlice slice,
                               uint64_t elapsed_ns) {
    if (row->event->kind == EVENT_TIME) return read_time(counting, row, slice, elapsed_ns);
    CounterReading sum = counters_value(counting->counters, row->first, slice);
    if (row->count == 1) return sum;
    CounterReading other = counters_value(counting->counters, row->first + 1, slice);
    CounterReading worse =
        other.scaled && (!sum.scaled || other.running_ns < sum.running_ns) ? other : sum;
    worse.value = sum.value + other.value;
    worse.never_ran = sum.never_ran || other.never_ran;
    return worse;
}

static void add_events(const Counting *counting, Counts *counts, CounterSlice slice,
                       uint64_t elapsed_ns) {
    tally_add(&counts->elapsed_ns, elapsed_ns);
    for (guint i = 0; i < counting->plan.rows->len; i++) {
        const PlannedRow *row = &g_array_index(counting->plan.rows, PlannedRow, i);
        Count *count = counts_event(counts, i);
        CounterReading reading = read_row(counting, row, slice, elapsed_ns);
        bool never_enabled = !slice.since_last_read && !counting->result.was_counted;
        if (never_enabled && count->supported) count->reason = "counting was never enabled";
        if (reading.never_ran || never_enabled) continue;
        if (count->origin != ORIGIN_SCALED)
            count->origin = reading.scaled ? ORIGIN_SCALED : ORIGIN_MEASURED;
        tally_add(&count->tally, reading.value);
        tally_add(&count->enabled_ns, reading.enabled_ns);
        tally_add(&count->running_ns, reading.running_ns);
        for (guint k = 0; k < COUNT_MAX_CORE_KINDS && count->core_kinds[k].name; k++) {
            CounterSlice on_kind = {slice.since_last_read,
                                    hardware_event_encoding(row->event, k)->pmu, 0};
            tally_add(&count->core_kinds[k].tally, read_row(counting, row, on_kind, 0).value);
        }
    }
}

static void add_threads(const Counting *counting, Counts *counts) {
    for (guint t = 0; t < counting->threads->len; t++) {
        const CountsPart *thread = &g_array_index(counting->threads, CountsPart, t);
        CountsPart *part = counts_add_part(counts, PART_THREAD, thread->name);
        part->pid = thread->pid;
        part->tid = thread->tid;
        for (guint i = 0; i < counting->plan.rows->len; i++)
            part->values[i] =
                read_row(counting, &g_array_index(counting->plan.rows, PlannedRow, i),
                         (CounterSlice){.thread = (pid_t)part->tid}, counting->result.elapsed_ns)
                    .value;
    }
}

void counting_add(const Counting *counting, Counts *counts) {
    add_events(counting, counts, (CounterSlice){0}, counting->result.elapsed_ns);
    counts->exit_status = counting->result.exit_status;
    if (counts->parts[PART_THREAD]) add_threads(counting, counts);
    if (!watches_command(counting)) return;
    tally_add(&counts->user_ns, counting->result.user_ns);
    tally_add(&counts->system_ns, counting->result.system_ns);
}

// Threads are named before the run, since they may be gone by its end.
static void name_threads(Counting *counting, const GArray *threads) {
    g_array_set_size(counting->threads, 0);
    for (guint i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);
        g_autofree char *path = g_strdup_printf("/proc/%d/status", tid), *status = NULL;
        const char *group =
            g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nTgid:") : NULL;
        if (!group) continue;
        const char *name = status + strlen("Name:\t");
        CountsPart part = {.name = g_strndup(name, strcspn(name, "\n")),
                           .pid = (uint32_t)g_ascii_strtoull(group + strlen("\nTgid:"), NULL, 10),
                           .tid = (uint32_t)tid};
        g_array_append_val(counting->threads, part);
    }
}

static void report_interval(const Counting *counting, uint64_t start_ns, uint64_t end_ns) {
    Counts *interval = counting_new_counts(counting);
    add_events(counting, interval, (CounterSlice){.since_last_read = true}, end_ns - start_ns);
    interval->interval_end_ns = end_ns;
    counting->options.on_interval(interval, counting->options.data);
}

static bool follow_window(Counting *counting, Target *target, GError **error) {
    Window *window = target_window(target);
    while (window_step(window, target_elapsed_ns(target))) {
        if (!(window_is_open(window) ? counters_start : counters_stop)(counting->counters, error))
            return false;
        window_acknowledge(window);
    }
    return true;
}

// Intervals end at multiples of their length, so that they do not drift.
static bool watch(Counting *counting, Target *target, GError **error) {
    uint64_t length_ns = counting->options.interval_ms * UINT64_C(1000000), start_ns = 0;
    for (bool ended = false; !ended;) {
        uint64_t due_ns = length_ns ? (start_ns / length_ns + 1) * length_ns : UINT64_MAX;
        uint64_t left_ns = due_ns - MIN(due_ns, target_elapsed_ns(target));
        ended = target_wait(target, NULL, 0, length_ns ? (int)((left_ns + 999999) / 1000000) : -1);
        if (!ended && !follow_window(counting, target, error)) return false;
        uint64_t now_ns = target_elapsed_ns(target);
        if (!ended && now_ns < due_ns) continue;
        if ((ended && !counters_stop(counting->counters, error)) ||
            !counters_read(counting->counters, error))
            return false;
        if (length_ns) report_interval(counting, start_ns, now_ns);
        start_ns = now_ns;
    }
    return true;
}

static Target *open_target(Counting *counting, GError **error) {
    for (int attempt = 1;; attempt++) {
        g_clear_pointer(&counting->counters, counters_free);
        g_autoptr(Target) target = counting->plan.counted->len
                                       ? target_new(counting->options.target, error)
                                       : target_new_without_events(counting->options.target, error);
        if (!target) return NULL;
        counting->counters = counters_open(counting->plan.counted, target_watched(target), error);
        if (!counting->counters) return NULL;
        counting->may_lack_threads = target_has_new_threads(target);
        if (!counting->may_lack_threads || attempt == TARGET_ATTACH_ATTEMPTS)
            return g_steal_pointer(&target);
    }
}

bool counting_run(Counting *counting, TargetResult *result, GError **error) {
    g_autoptr(Target) target = open_target(counting, error);
    if (!target) return false;
    const Watched *watched = target_watched(target);
    if (counting->options.target->processes) name_threads(counting, watched->threads);
    if ((!watched->from_exec && window_is_open(target_window(target)) &&
         !counters_start(counting->counters, error)) ||
        !target_release(target, error) || !watch(counting, target, error))
        return false;
    counting->result = *target_result(target);
    counting->result.elapsed_ns =
        window_open_ns(target_window(target), counting->result.elapsed_ns);
    *result = counting->result;
    return true;
}

// Whether the kernel stopped counting part of the command, as it does for a set-user-ID program.
static bool lost_sight(const Counting *counting) {
    uint64_t seen_ns = 0;
    for (guint i = 0; i < counting->plan.counted->len; i++)
        seen_ns = MAX(seen_ns, counters_value(counting->counters, i, (CounterSlice){0}).enabled_ns);
    return target_escaped_events(counting->options.target, &counting->result, seen_ns);
}

static bool missed_some_cores(const Counting *counting, guint index) {
    const HardwareEvent *event = counting->plan.counted->pdata[index];
    const GArray *cpus = counting->options.target->cpus;
    if (event->unavailable || event->core_kind_chosen || !hardware_event_on_some_cores(event))
        return false;
    for (guint i = 0; cpus && i < cpus->len; i++)
        if (!hardware_event_is_on_cpu(event, g_array_index(cpus, int, i))) return true;
    return counters_value(counting->counters, index, (CounterSlice){0}).elsewhere_ns > 0;
}

// An event that a kind of core lacks makes the result incomplete only if the user asked for it.
// Among the default events it is just marked in its row, since the others are whole.
void counting_add_warnings(const Counting *counting, Warnings *warnings) {
    if (lost_sight(counting)) warnings_add_incomplete(warnings, TARGET_ESCAPED_WARNING);
    if (counting->may_lack_threads) warnings_add_incomplete(warnings, TARGET_NEW_THREADS_WARNING);
    for (guint i = 0; counting->options.events_chosen && i < counting->plan.counted->len; i++) {
        const HardwareEvent *event = counting->plan.counted->pdata[i];
        if (missed_some_cores(counting, i))
            warnings_add_incomplete(warnings, SOME_CORES_WARNING, event->name,
                                    hardware_event_core_kinds(event));
    }
}
