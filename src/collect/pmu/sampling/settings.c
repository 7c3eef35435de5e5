#include "collect/pmu/sampling/settings.h"

#include "collect/pmu/kernel_files.h"
#include "symbols/unwind.h"

#include <sys/utsname.h>
#include <unistd.h>

enum {
    DEFAULT_FREQUENCY_HZ = 4000,    // as in perf
    SPE_INTERVAL_STEP = 256,        // the hardware ignores the lower bits of its interval
    DEFAULT_SPE_INTERVAL = 1 << 16, // some tens of thousands of records a second
};

uint64_t sampling_max_frequency_hz(void) {
    g_autofree char *text = kernel_file_read("/proc/sys/kernel/perf_event_max_sample_rate");
    return text ? g_ascii_strtoull(text, NULL, 10) : UINT64_MAX;
}

bool sampling_is_spe(const EventEncoding *encoding) {
    return pmu_is(encoding->pmu, PMU_SPE);
}

// The kernel tells of lost records only with the next record that fits, so a loss at the very end
// would go unnoticed. Since Linux 6.0, reading the event gives their number too.
static uint64_t read_format(void) {
    struct perf_event_attr attr = dummy_event_attr();
    attr.read_format = PERF_FORMAT_LOST;
    return PERF_FORMAT_TOTAL_TIME_RUNNING | (kernel_accepts(attr) ? PERF_FORMAT_LOST : 0);
}

static void set_common(struct perf_event_attr *attr, const Watched *watched) {
    attr->sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr->read_format = read_format();
    attr->sample_id_all = true;
    watched_follow(watched, attr);
}

// Samples carry their period only where it varies. If a software event with a fixed period were
// asked for that field, the kernel would sample its every occurrence instead.
static void set_rate(struct perf_event_attr *attr, const SampleSettings *settings) {
    if (!attr->sample_period && settings->period) attr->sample_period = settings->period;
    bool takes_all = !attr->sample_period && !settings->frequency_hz &&
                     (attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT);
    if (takes_all) attr->sample_period = 1;
    if (!attr->sample_period) {
        attr->freq = true;
        attr->sample_freq = settings->frequency_hz ? settings->frequency_hz : DEFAULT_FREQUENCY_HZ;
    }
    if (attr->freq || takes_all) attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void set_call_paths(struct perf_event_attr *attr, const SampleSettings *settings) {
    if (settings->call_paths != CALL_PATHS_NONE) attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    // To newer kernels, asking for the kernel's part of a call chain counts as watching the kernel,
    // which this user may not be allowed to do.
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    struct utsname here;
    uname(&here);
    const UnwindMachine *machine = unwind_machine(here.machine);
    if (settings->call_paths != CALL_PATHS_DWARF || !machine) return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = unwind_register_mask(machine);
    attr->sample_stack_user = settings->stack_bytes;
    attr->exclude_callchain_user = true;
}

// Times are what ties SPE's records to threads and mappings.
static void set_spe(struct perf_event_attr *attr, const SampleSettings *settings, const Pmu *pmu) {
    if (attr->freq || !attr->sample_period)
        attr->sample_period = settings->period ? settings->period : DEFAULT_SPE_INTERVAL;
    g_autofree char *least = pmu_capability(pmu, "min_interval");
    uint64_t interval =
        MIN(attr->sample_period, UINT32_MAX) / SPE_INTERVAL_STEP * SPE_INTERVAL_STEP;
    attr->sample_period =
        MAX(interval, least ? g_ascii_strtoull(least, NULL, 10) : SPE_INTERVAL_STEP);
    attr->freq = false;
    attr->sample_type |= PERF_SAMPLE_CPU;
    pmu_set_term(pmu, "ts_enable", 1, attr, NULL);
}

struct perf_event_attr sampling_attr(const SampleSettings *settings, const EventEncoding *encoding,
                                     const Watched *watched) {
    struct perf_event_attr attr = encoding->attr;
    set_common(&attr, watched);
    if (sampling_is_spe(encoding)) {
        set_spe(&attr, settings, encoding->pmu);
        return attr;
    }
    set_rate(&attr, settings);
    set_call_paths(&attr, settings);
    // An event that has no address or latency gives 0, which is left out of the profile.
    if (settings->with_data) attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT;
    return attr;
}

struct perf_event_attr sampling_side_band_attr(const SampleSettings *settings,
                                               const Watched *watched, bool with_switches) {
    struct perf_event_attr attr = dummy_event_attr();
    attr.build_id = true; // since 5.12
    attr.build_id = kernel_accepts(attr);
    set_common(&attr, watched);
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.ksymbol = true;
    attr.mmap_data = settings->with_data;
    attr.context_switch = with_switches;
    if (with_switches) attr.sample_type |= PERF_SAMPLE_CPU;
    return attr;
}
