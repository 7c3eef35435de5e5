#include "collect/pmu/sampling/sampler.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "collect/pmu/event_groups.h"
#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/processor.h"
#include "collect/pmu/refusal.h"
#include "collect/pmu/sampling/ring.h"
#include "collect/pmu/sampling/running.h"
#include "profile/builder.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RING_BYTES = 512 << 10,     // what perf_event_mlock_kb allows anyone by default
    LARGE_RING_BYTES = 4 << 20, // for SPE, and for samples with a copy of the stack
    LEAST_RING_BYTES = 32 << 10,
};

struct Sampler {
    const GPtrArray *events; // HardwareEvent, with the same indexes as the stream's events
    const SampleSettings *settings;
    const TargetOptions *options;
    Target *target;
    PerfStream *stream;
    const PerfEvent *side_band; // the dummy event that brings the records of mappings and threads
    GArray *opened;             // OpenedEvent, tagged with those indexes
    GPtrArray *rings;
    bool may_lack_threads;
    bool is_enabled;     // as the window is open
    uint64_t *window_ns; // by descriptor: its time at each closing, less that at each opening
    uint64_t wanted_hz, allowed_hz; // if the rate was lowered
};

static bool has_spe(const Sampler *sampler) {
    return perf_stream_has_spe(sampler->stream);
}

static const OpenedEvent *opened_at(const Sampler *sampler, guint index) {
    return &g_array_index(sampler->opened, OpenedEvent, index);
}

// A ring must hold a whole sample, which is large if it has a copy of the stack.
static RingSizes ring_sizes(const Sampler *sampler) {
    const SampleSettings *settings = sampler->settings;
    unsigned page = (unsigned)sysconf(_SC_PAGESIZE), chosen = settings->ring_pages;
    if (chosen) return (RingSizes){chosen, has_spe(sampler) ? chosen : 0, 0};
    bool copies_stacks = settings->call_paths == CALL_PATHS_DWARF;
    unsigned least_bytes = MAX(LEAST_RING_BYTES, copies_stacks ? 2 * settings->stack_bytes : 0);
    unsigned least_pages = 1;
    while (least_pages * page < least_bytes) least_pages *= 2;
    return (RingSizes){(copies_stacks ? LARGE_RING_BYTES : RING_BYTES) / page,
                       has_spe(sampler) ? LARGE_RING_BYTES / page : 0, least_pages};
}

// Each CPU has one ring for all events, and one more for SPE.
static bool make_rings(Sampler *sampler, GError **error) {
    g_autoptr(GHashTable) by_cpu_and_kind = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sampler->opened->len; i++) {
        const OpenedEvent *opened = opened_at(sampler, i);
        if (opened->tag == OPENED_AS_LEADER) continue;
        uint64_t id = 0;
        ioctl(opened->descriptor, PERF_EVENT_IOC_ID, &id);
        PerfEvents *events = perf_stream_events(sampler->stream);
        perf_events_add_id(events, events->list->pdata[opened->tag], id);
        bool is_spe = pmu_is(opened->pmu, PMU_SPE);
        void *key = GINT_TO_POINTER(2 * opened->scope.cpu + is_spe);
        SampleRing *ring = g_hash_table_lookup(by_cpu_and_kind, key);
        if (!ring) {
            g_hash_table_insert(by_cpu_and_kind, key, ring = ring_new(opened->scope.cpu, is_spe));
            g_ptr_array_add(sampler->rings, ring);
        }
        g_array_append_val(ring->writers, opened->descriptor);
    }
    return rings_map(sampler->rings, ring_sizes(sampler), error);
}

static PerfEvent *add_to_stream(Sampler *sampler, const struct perf_event_attr *attr) {
    return perf_events_add(perf_stream_events(sampler->stream),
                           cursor_over((const void *)attr, sizeof *attr));
}

static bool limit_rate(Sampler *sampler, struct perf_event_attr *attr, GError **error) {
    uint64_t allowed = sampling_max_frequency_hz();
    if (!attr->freq || attr->sample_freq <= allowed) return true;
    if (sampler->settings->strict_frequency)
        return error_set(
            error, ERROR_FAILED,
            "cannot sample at %s Hz: kernel.perf_event_max_sample_rate is %s; raise it "
            "with sysctl, lower -F, or leave out --strict-freq",
            text_thousands(attr->sample_freq).text, text_thousands(allowed).text);
    sampler->wanted_hz = attr->sample_freq;
    attr->sample_freq = sampler->allowed_hz = allowed;
    return true;
}

// On a hybrid processor, the samples of all kinds of core go to one event.
static bool request_event(Sampler *sampler, const HardwareEvent *event, GArray *requests,
                          GError **error) {
    if (event->unavailable) return hardware_event_refuse(event, error);
    if (!event->encodings->len)
        return error_set(error, ERROR_BAD_INPUT, "%s cannot be sampled; 'misscope stat' counts it",
                         event->name);
    const Watched *watched = target_watched(sampler->target);
    PerfEvent *in_stream = NULL;
    for (guint i = 0; i < event->encodings->len; i++) {
        EventEncoding encoding = *hardware_event_encoding(event, i);
        encoding.attr = sampling_attr(sampler->settings, &encoding, watched);
        if (!limit_rate(sampler, &encoding.attr, error)) return false;
        hardware_event_fit_sampling(event, &encoding, !watched->threads);
        if (!in_stream) in_stream = add_to_stream(sampler, &encoding.attr);
        OpenRequest request = {event, encoding, in_stream->index};
        g_array_append_val(requests, request);
    }
    bool has_modifiers =
        g_str_has_prefix(event->name, event->bare_name) && event->name[strlen(event->bare_name)];
    const char *mode = !event->kernel_denied ? "" : has_modifiers ? "u" : ":u";
    in_stream->name = g_strconcat(event->name, mode, NULL);
    return true;
}

static bool start_spe(Sampler *sampler, const GPtrArray *events, GError **error) {
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        if (!event->encodings->len || !sampling_is_spe(hardware_event_encoding(event, 0))) continue;
        if (has_spe(sampler) || sampler->settings->frequency_hz || sampler->settings->call_paths)
            return error_set(error, ERROR_BAD_INPUT,
                             "SPE takes one event, with an interval from -c; it has no -F and no "
                             "call paths");
        struct perf_event_attr attr = sampling_attr(
            sampler->settings, hardware_event_encoding(event, 0), target_watched(sampler->target));
        perf_stream_start_spe(sampler->stream, attr.sample_period);
    }
    return true;
}

static void request_side_band(Sampler *sampler, GArray *requests) {
    static const HardwareEvent event = {.name = "mappings and threads"};
    SampleSettings settings = *sampler->settings;
    settings.with_data |= has_spe(sampler);
    struct perf_event_attr attr =
        sampling_side_band_attr(&settings, target_watched(sampler->target), has_spe(sampler));
    sampler->side_band = add_to_stream(sampler, &attr);
    OpenRequest request = {&event, {NULL, attr}, sampler->side_band->index};
    g_array_append_val(requests, request);
}

// An event that is on none of the chosen CPUs would give an empty recording, with no sign of why.
static bool check_cpus(const Sampler *sampler, GError **error) {
    for (guint index = 0; sampler->options->cpus && index < sampler->events->len; index++) {
        guint i = 0;
        while (i < sampler->opened->len && opened_at(sampler, i)->tag != index) i++;
        if (i == sampler->opened->len)
            return error_set(error, ERROR_BAD_INPUT,
                             "cannot sample %s: none of the CPUs that -C names has it",
                             ((HardwareEvent *)sampler->events->pdata[index])->name);
    }
    return true;
}

static bool open_all(Sampler *sampler, GError **error) {
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(OpenRequest));
    if (!start_spe(sampler, sampler->events, error)) return false;
    for (guint i = 0; i < sampler->events->len; i++)
        if (!request_event(sampler, sampler->events->pdata[i], requests, error)) return false;
    request_side_band(sampler, requests);
    sampler->opened = event_groups_open(requests, target_watched(sampler->target), true, error);
    if (!sampler->opened) return false;
    sampler->is_enabled = window_is_open(target_window(sampler->target));
    sampler->window_ns = g_new0(uint64_t, sampler->opened->len);
    sampler->may_lack_threads = target_has_new_threads(sampler->target);
    return check_cpus(sampler, error) && make_rings(sampler, error);
}

static Sampler *sampler_open(const GPtrArray *events, const SampleSettings *settings,
                             const TargetOptions *options, GError **error) {
    g_autoptr(Sampler) sampler = g_new(Sampler, 1);
    *sampler = (Sampler){
        events,
        settings,
        options,
        target_new(options, error),
        perf_stream_new(),
        .rings = g_ptr_array_new_with_free_func((GDestroyNotify)ring_free),
    };
    running_add_machine(perf_stream_system(sampler->stream));
    return sampler->target && open_all(sampler, error) ? g_steal_pointer(&sampler) : NULL;
}

Sampler *sampler_new(const GPtrArray *events, const SampleSettings *settings,
                     const TargetOptions *options, GError **error) {
    for (int attempt = 1;; attempt++) {
        g_autoptr(Sampler) sampler = sampler_open(events, settings, options, error);
        if (!sampler || !sampler->may_lack_threads || attempt == TARGET_ATTACH_ATTEMPTS)
            return g_steal_pointer(&sampler);
    }
}

void sampler_free(Sampler *sampler) {
    g_ptr_array_unref(sampler->rings);
    g_clear_pointer(&sampler->opened, g_array_unref);
    perf_stream_free(sampler->stream);
    g_clear_pointer(&sampler->target, target_free);
    g_free(sampler->window_ns);
    g_free(sampler);
}

// Sends an ioctl to the side-band event, or else to all the others.
static void control(const Sampler *sampler, unsigned long request, bool of_side_band) {
    for (guint i = 0; i < sampler->opened->len; i++) {
        const OpenedEvent *opened = opened_at(sampler, i);
        if (opened->leads && (opened->tag == sampler->side_band->index) == of_side_band)
            ioctl(opened->descriptor, request, 0);
    }
}

// The side-band event starts before /proc is read, so that every mapping is in one or the other.
bool sampler_start(Sampler *sampler, GError **error) {
    if (!target_watched(sampler->target)->from_exec) {
        control(sampler, PERF_EVENT_IOC_ENABLE, true);
        if (sampler->options->processes || sampler->options->cpus)
            running_add_processes(perf_stream_system(sampler->stream), sampler->options->processes,
                                  sampler->side_band->attr.mmap_data);
        if (sampler->is_enabled) control(sampler, PERF_EVENT_IOC_ENABLE, false);
    } else {
        perf_stream_system(sampler->stream)->facts.processes_began_s = time(NULL);
    }
    return target_release(sampler->target, error);
}

// Returns how long each descriptor ran, and tells the stream how many records were lost in all.
static uint64_t *read_counters(Sampler *sampler) {
    uint64_t *running_ns = g_new0(uint64_t, sampler->opened->len);
    uint64_t lost_records = 0;
    for (guint i = 0; i < sampler->opened->len; i++) {
        struct {
            uint64_t count, running_ns, lost;
        } values = {0};
        if (read(opened_at(sampler, i)->descriptor, &values, sizeof values) < 0) continue;
        running_ns[i] = values.running_ns;
        lost_records += values.lost;
    }
    perf_stream_set_lost_records(sampler->stream, lost_records);
    return running_ns;
}

// The same for the time within the window. The side-band event also runs outside it.
static uint64_t *read_time_in_window(Sampler *sampler) {
    uint64_t *running_ns = read_counters(sampler);
    for (guint i = 0; i < sampler->opened->len; i++)
        running_ns[i] = sampler->window_ns[i] + (sampler->is_enabled ? running_ns[i] : 0);
    return running_ns;
}

static void set_enabled(Sampler *sampler, bool is_enabled) {
    if (is_enabled == sampler->is_enabled) return;
    control(sampler, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, false);
    g_autofree uint64_t *running_ns = read_counters(sampler);
    for (guint i = 0; i < sampler->opened->len; i++)
        sampler->window_ns[i] += is_enabled ? -running_ns[i] : running_ns[i];
    sampler->is_enabled = is_enabled;
}

static void follow_window(Sampler *sampler) {
    Window *window = target_window(sampler->target);
    while (!window_wants_snapshot(window) &&
           window_step(window, target_elapsed_ns(sampler->target))) {
        set_enabled(sampler, window_is_open(window));
        if (!window_wants_snapshot(window)) window_acknowledge(window);
    }
}

static bool wait_for_records(Sampler *sampler, int timeout_ms) {
    guint count = sampler->rings->len;
    g_autofree struct pollfd *descriptors = g_new(struct pollfd, count);
    for (guint i = 0; i < count; i++)
        descriptors[i] = (struct pollfd){ring_descriptor(sampler->rings->pdata[i]), POLLIN, 0};
    bool has_ended = target_wait(sampler->target, descriptors, count, timeout_ms);
    for (guint i = 0; i < count; i++)
        ((SampleRing *)sampler->rings->pdata[i])->hung_up +=
            (descriptors[i].revents & POLLHUP) != 0;
    return has_ended;
}

// Stopping the events at the end also makes SPE hand over what it has. Before the end, the kernel
// stops SPE by itself whenever its buffer is full, so it is started again after each read.
bool sampler_step(Sampler *sampler, int timeout_ms) {
    bool has_ended = wait_for_records(sampler, timeout_ms);
    if (has_ended) {
        control(sampler, PERF_EVENT_IOC_DISABLE, false);
        control(sampler, PERF_EVENT_IOC_DISABLE, true);
    } else {
        follow_window(sampler);
    }
    const Window *window = target_window(sampler->target);
    for (guint i = 0; i < sampler->rings->len; i++) {
        SampleRing *ring = sampler->rings->pdata[i];
        if (!ring_read(ring, sampler->stream) || has_ended || !sampler->is_enabled) continue;
        for (guint writer = 0; writer < ring->writers->len; writer++)
            ioctl(g_array_index(ring->writers, int, writer), PERF_EVENT_IOC_ENABLE, 0);
    }
    (has_ended || window_wants_snapshot(window) ? perf_stream_drain
                                                : perf_stream_end_round)(sampler->stream);
    return has_ended;
}

// How much of the watched time an event was sampled for. The side-band event needs no counter, so
// the time for which it ran on a CPU is all the time that was watched there.
typedef struct {
    uint64_t running_ns;     // the event had a counter
    uint64_t on_its_cpus_ns; // watched on the CPUs that have the event
    uint64_t anywhere_ns;    // watched on any CPU
} SamplingCoverage;

static SamplingCoverage coverage_of(const Sampler *sampler, guint index,
                                    const uint64_t *running_ns) {
    SamplingCoverage coverage = {0};
    for (guint i = 0; i < sampler->opened->len; i++) {
        const OpenedEvent *opened = opened_at(sampler, i);
        if (opened->tag == index) coverage.running_ns += running_ns[i];
        if (opened->tag != sampler->side_band->index) continue;
        coverage.anywhere_ns += running_ns[i];
        if (hardware_event_is_on_cpu(sampler->events->pdata[index], opened->scope.cpu))
            coverage.on_its_cpus_ns += running_ns[i];
    }
    return coverage;
}

static void warn_of_gaps(const Sampler *sampler, guint index, SamplingCoverage coverage,
                         Warnings *warnings) {
    const uint64_t slack_ns = 50000000; // the side-band event starts earlier
    const double least_percent = 90;
    const HardwareEvent *event = sampler->events->pdata[index];
    if (event->kind == EVENT_SOFTWARE || event->kind == EVENT_TRACEPOINT) return;
    double percent = percent_of(coverage.running_ns, coverage.on_its_cpus_ns);
    if (percent < least_percent && coverage.on_its_cpus_ns - coverage.running_ns > slack_ns)
        warnings_add_incomplete(warnings,
                                "%s had a counter for only %.0f%% of the time, so its total is too "
                                "low; record fewer events at once",
                                event->name, percent);
    if (hardware_event_on_some_cores(event) && !event->core_kind_chosen &&
        coverage.on_its_cpus_ns < coverage.anywhere_ns)
        warnings_add_incomplete(warnings, SOME_CORES_WARNING, event->name,
                                hardware_event_core_kinds(event));
}

static void add_warnings(const Sampler *sampler, const uint64_t *running_ns, Warnings *warnings) {
    SamplingCoverage coverage = {0};
    for (guint i = 0; i < sampler->events->len; i++) {
        coverage = coverage_of(sampler, i, running_ns);
        warn_of_gaps(sampler, i, coverage, warnings);
    }
    if (target_escaped_events(sampler->options, target_result(sampler->target),
                              coverage.anywhere_ns))
        warnings_add_incomplete(warnings, TARGET_ESCAPED_WARNING);
    if (sampler->may_lack_threads) warnings_add_incomplete(warnings, TARGET_NEW_THREADS_WARNING);
}

void sampler_fill(Sampler *sampler, Profile *profile) {
    g_autofree uint64_t *running_ns = read_time_in_window(sampler);
    profile_forget_costs(profile);
    perf_stream_fill(sampler->stream, profile);
    if (!*profile->count_source) {
        g_autofree char *processor = processor_name();
        profile->cpu_model = profile_text(profile, processor);
        profile->count_source = profile_text(profile, "hardware");
    }
    if (sampler->wanted_hz)
        profile_add_note(profile,
                         "the rate was lowered from %s Hz to %s Hz, which is "
                         "kernel.perf_event_max_sample_rate; --strict-freq refuses instead",
                         text_thousands(sampler->wanted_hz).text,
                         text_thousands(sampler->allowed_hz).text);
    add_warnings(sampler, running_ns, &profile->warnings);
}

void sampler_end_interval(Sampler *sampler, unsigned intervals_kept) {
    sample_tally_end_interval(&perf_stream_system(sampler->stream)->tally, intervals_kept);
}

const Target *sampler_target(const Sampler *sampler) {
    return sampler->target;
}
