// What the events that were accepted count and sample.
#include "kernel.h"

#include <string.h>
#include <unistd.h>

enum { KERNEL_SHARE = 10 }; // the kernel adds one event for every so many in user mode

static bool is_started(const Event *event) {
    return event->leader->is_started && (event == event->leader || !event->attr.disabled ||
                                         event->attr.enable_on_exec || event->is_started);
}

static bool may_run_on(const Event *event, int cpu) {
    if (!is_started(event) || (event->cpu >= 0 && event->cpu != cpu)) return false;
    FOR_EACH_EVENT(other) {
        if (other->leader == event->leader && !pmu_has_cpu(other->pmu, cpu)) return false;
    }
    return true;
}

// Where a PMU has too few counters, its groups take equal turns. One that needs more than the NMI
// watchdog leaves is accepted, but never runs.
static uint64_t running_ns_on(const Event *event, int cpu) {
    if (!machine.ran_ns[cpu] || !may_run_on(event, cpu)) return 0;
    uint64_t available = (uint64_t)(event->pmu->counters - machine.watchdog_counters);
    uint64_t in_group = 0, in_all = 0;
    FOR_EACH_EVENT(other) {
        if (other->pmu != event->pmu || !other->takes_counter || !may_run_on(other, cpu)) continue;
        in_all++;
        in_group += other->leader == event->leader;
    }
    if (!in_group || in_all <= available) return machine.ran_ns[cpu];
    return in_group > available ? 0 : machine.ran_ns[cpu] * available / in_all;
}

static uint64_t events_in(const Event *event, uint64_t time_ns) {
    // Intel's top-down events are counted in the modes of `slots`.
    bool follows_slots = event->leader->code == 0x400 && event->code >= 0x8000;
    const struct perf_event_attr *modes = follows_slots ? &event->leader->attr : &event->attr;
    uint64_t weight = !modes->exclude_user * KERNEL_SHARE + !modes->exclude_kernel;
    if (event->attr.type == PERF_TYPE_SOFTWARE && event->code <= PERF_COUNT_SW_TASK_CLOCK)
        return time_ns;
    for (int i = 0; i < event->pmu->code_count; i++)
        if (event->pmu->codes[i].code == event->code)
            return event->pmu->codes[i].per_microsecond * time_ns * weight / KERNEL_SHARE / 1000;
    return 0;
}

// A thread's event is enabled wherever the thread runs, even where the event cannot.
Count count_of(const Event *event) {
    Count count = {0};
    for (int cpu = 0; cpu < machine.cpus; cpu++) {
        if (is_started(event) && (event->pid >= 0 || event->cpu == cpu))
            count.enabled_ns += machine.ran_ns[cpu];
        count.running_ns += running_ns_on(event, cpu);
    }
    count.value = events_in(event, count.running_ns);
    return count;
}

// The fields are in the order of perf_output_sample. Addresses, chains and stacks are all empty.
static void write_sample(const Event *event, uint64_t period) {
    static uint64_t time;
    uint64_t thread = event->pid > 0 ? (uint64_t)event->pid : 1;
    const uint64_t fields[][2] = {
        {PERF_SAMPLE_IDENTIFIER, (uint64_t)event->id},
        {PERF_SAMPLE_IP, 0x1000},
        {PERF_SAMPLE_TID, thread << 32 | thread},
        {PERF_SAMPLE_TIME, ++time},
        {PERF_SAMPLE_ADDR, 0},
        {PERF_SAMPLE_CPU, (uint64_t)event->cpu},
        {PERF_SAMPLE_PERIOD, period},
        {PERF_SAMPLE_CALLCHAIN, 0},
        {PERF_SAMPLE_REGS_USER, 0},
        {PERF_SAMPLE_STACK_USER, 0},
        {PERF_SAMPLE_WEIGHT, 0},
    };
    uint64_t words[16];
    size_t count = 1;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (event->attr.sample_type & fields[i][0]) words[count++] = fields[i][1];
    struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                       (uint16_t)(count * 8)};
    memcpy(words, &header, sizeof header);
    struct perf_event_mmap_page *ring = event->output->ring;
    if (ring->data_head + header.size > ring->data_size) return;
    memcpy((char *)ring + getpagesize() + ring->data_head, words, header.size);
    ring->data_head += header.size;
}

void write_samples(Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    if (event->has_sampled || !event->output || !event->output->ring || !attr->sample_period)
        return;
    Count count = count_of(event);
    uint64_t samples = attr->freq ? attr->sample_freq * count.running_ns / 1000000000
                                  : count.value / attr->sample_period;
    for (uint64_t i = 0; i < samples; i++)
        write_sample(event, attr->freq ? count.value / samples : attr->sample_period);
    event->has_sampled = samples > 0;
}
