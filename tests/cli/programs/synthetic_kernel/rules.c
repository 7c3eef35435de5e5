// What the kernel and its drivers refuse.
#include "kernel.h"

#include <errno.h>
#include <string.h>

enum {
    INTEL_SLOTS = 0x0400,
    INTEL_ANY_THREAD = 1 << 21,
    INTEL_FILTERS = 0xffa40000, // edge, any, inv and cmask
    IBS_COUNT_OPERATIONS = 1 << 19,
};

static bool has_driver(const Pmu *pmu, const char *driver) {
    return strcmp(pmu->driver, driver) == 0;
}

const Pmu *pmu_with_driver(const char *driver) {
    for (int i = 0; i < machine.pmu_count; i++)
        if (has_driver(&machine.pmus[i], driver)) return &machine.pmus[i];
    return NULL;
}

bool pmu_has_cpu(const Pmu *pmu, int cpu) {
    return cpu >= pmu->first_cpu && cpu <= pmu->last_cpu;
}

// It runs in the kernel's software context, which SPE and msr share.
bool is_software(const Event *event) {
    return has_driver(event->pmu, "software") || has_driver(event->pmu, "spe") ||
           has_driver(event->pmu, "msr");
}

static bool is_generic(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

// perf_allow_kernel with 1, and perf_allow_cpu with 0.
static int allow_up_to(int level) {
    return machine.paranoid > level && !machine.cap_perfmon && !machine.cap_sys_admin ? EACCES : 0;
}

// perf_try_init_event, for a PMU with PERF_PMU_CAP_NO_EXCLUDE.
static bool excludes_anything(const struct perf_event_attr *attr) {
    return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle ||
           attr->exclude_guest || attr->exclude_host;
}

// x86_setup_perfctr and armpmu_map_event. Neither reads the upper half of a cache event's config.
static int map_code(Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    event->code = attr->config;
    if (!is_generic(attr)) return 0;
    if (attr->type == PERF_TYPE_HARDWARE && attr->config >= PERF_COUNT_HW_MAX) return EINVAL;
    for (const Code *code = event->pmu->codes; code < event->pmu->codes + event->pmu->code_count;
         code++)
        if (code->generic_type == (int)attr->type &&
            code->generic_config == (attr->config & 0xffffff)) {
            event->code = code->code;
            return 0;
        }
    return ENOENT;
}

// validate_group, of x86 and of Arm. Members that are stopped are passed over (collect_events).
static int check_group_fits(const Event *event) {
    int needed = event->takes_counter;
    FOR_EACH_EVENT(other) {
        if (other->leader != event->leader || is_software(other)) continue;
        if (other->pmu != event->pmu) return EINVAL;
        if (other != event->leader && other->attr.disabled) continue;
        needed += other->takes_counter;
        // `slots` and each of its parts have one place in the hardware.
        bool is_intel_topdown = has_driver(event->pmu, "intel") && !(event->code & 0xff);
        if (is_intel_topdown && other->code == event->code) return EINVAL;
    }
    return needed > event->pmu->counters ? EINVAL : 0;
}

// x86_pmu_event_init and x86_pmu_hw_config.
static int init_x86(Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    if (event->cpu >= 0 && !pmu_has_cpu(event->pmu, event->cpu)) return ENOENT;
    if (attr->precise_ip > machine.max_precise) return EOPNOTSUPP;
    if (attr->precise_ip && !attr->sample_period) return EINVAL;
    return map_code(event);
}

// intel_pmu_hw_config.
static int init_intel(Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    int cause = init_x86(event);
    if (cause) return cause;
    if (attr->precise_ip == 3 && !attr->freq && attr->sample_period < 128)
        return EINVAL; // glc_limit_period
    bool is_topdown = has_driver(event->pmu, "intel") && !is_generic(attr) && !(event->code & 0xff);
    if (is_topdown && event->code & INTEL_FILTERS) return EINVAL;
    if (is_topdown && event->code >= 0x8000 && event->code <= 0x8700 &&
        (attr->sample_period || event->leader->code != INTEL_SLOTS ||
         event->leader->attr.sample_period))
        return EINVAL;
    if (event->code & INTEL_ANY_THREAD && allow_up_to(0)) return EACCES;
    event->takes_counter = !is_topdown && event->code != 0xc0; // those have fixed counters
    return check_group_fits(event);
}

// amd_pmu_hw_config and forward_event_to_ibs: a precise event changes its type, and is tried again.
static int init_amd(Event *event) {
    struct perf_event_attr *attr = &event->attr;
    if (attr->precise_ip > 2) return EOPNOTSUPP;
    if (attr->precise_ip) {
        bool is_raw = attr->type == PERF_TYPE_RAW;
        bool is_cycles =
            is_raw ? attr->config == 0x76 : attr->type == PERF_TYPE_HARDWARE && attr->config == 0;
        if (!is_cycles && !(is_raw && attr->config == 0xc1)) return ENOENT;
        attr->type = pmu_with_driver("ibs")->type;
        attr->config = is_cycles ? 0 : IBS_COUNT_OPERATIONS;
        return ENOENT;
    }
    event->takes_counter = true;
    int cause = init_x86(event);
    return cause ? cause : check_group_fits(event);
}

// perf_ibs_init. Linux 6.14 brought the software filter, and 6.15 the least period.
static int init_ibs(Event *event) {
    struct perf_event_attr *attr = &event->attr, unfiltered = *attr;
    if (machine.version >= 614 && attr->config2 & 1)
        unfiltered.exclude_user = unfiltered.exclude_kernel = unfiltered.exclude_hv = false;
    if (excludes_anything(&unfiltered) || !attr->sample_period) return EINVAL;
    if (machine.version < 602 && event->pid >= 0) return EINVAL; // it had no context for a task
    FOR_EACH_EVENT(other)
    if (other->leader == event->leader && other->pmu == event->pmu) return EINVAL;
    event->code = attr->config;
    if (attr->freq) return 0;
    attr->sample_period &= ~15ULL;
    if (machine.version >= 615 && attr->sample_period < 0x90) return EINVAL;
    if (!attr->sample_period) attr->sample_period = 16;
    return 0;
}

// armpmu_event_init and armv8pmu_set_event_filter. It takes any precision, and has none.
static int init_arm(Event *event) {
    if (event->cpu >= 0 && !pmu_has_cpu(event->pmu, event->cpu)) return ENOENT;
    int cause = map_code(event);
    if (cause) return cause;
    if (event->attr.exclude_idle) return EOPNOTSUPP;
    event->takes_counter = event->code != 0x11; // cycles have a counter of their own
    return check_group_fits(event);
}

// arm_spe_pmu_event_init. Bits 1 and 2 ask for physical addresses and times.
static int init_spe(const Event *event) {
    if (event->attr.exclude_idle) return EOPNOTSUPP;
    if (event->attr.freq) return EINVAL;
    return event->attr.config & 6 ? allow_up_to(1) : 0;
}

// dsu_pmu_event_init, uncore_pmu_event_init and msr_event_init.
static int init_counting_only(Event *event) {
    event->code = event->attr.config;
    if (event->attr.sample_period) return has_driver(event->pmu, "dsu") ? EOPNOTSUPP : EINVAL;
    if (event->pid >= 0 && !has_driver(event->pmu, "msr")) return EINVAL;
    return excludes_anything(&event->attr) ? EINVAL : 0;
}

static int init_on(const Pmu *pmu, Event *event) {
    unsigned type = event->attr.type;
    bool may_be_generic = is_generic(&event->attr) || type == PERF_TYPE_RAW;
    event->pmu = pmu;
    if (has_driver(pmu, "arm"))
        return type == pmu->type || may_be_generic ? init_arm(event) : ENOENT;
    if (type != pmu->type && !is_generic(&event->attr)) return ENOENT;
    if (has_driver(pmu, "intel") || has_driver(pmu, "atom")) return init_intel(event);
    if (has_driver(pmu, "amd")) return init_amd(event);
    if (type != pmu->type) return ENOENT;
    if (has_driver(pmu, "ibs")) return init_ibs(event);
    if (has_driver(pmu, "spe")) return init_spe(event);
    event->code = event->attr.config;
    return has_driver(pmu, "software") ? 0 : init_counting_only(event);
}

static const Pmu *pmu_of_type(unsigned type) {
    for (int i = 0; i < machine.pmu_count; i++)
        if (machine.pmus[i].type == type) return &machine.pmus[i];
    return NULL;
}

// PERF_PMU_CAP_EXTENDED_HW_TYPE, which Arm's driver has had since Linux 6.6.
static bool takes_extended_type(const Pmu *pmu) {
    return has_driver(pmu, "atom") || (has_driver(pmu, "arm") && machine.version >= 606);
}

// perf_init_event. Since Linux 5.13, the upper half of a generic event's config may name its PMU.
static int choose_pmu(Event *event) {
    struct perf_event_attr *attr = &event->attr;
    unsigned named =
        is_generic(attr) && machine.version >= 513 ? (unsigned)(attr->config >> 32) : 0;
    unsigned type = named ? named : is_generic(attr) ? PERF_TYPE_RAW : attr->type;
    if (named) attr->config &= UINT32_MAX;
    const Pmu *pmu = pmu_of_type(type);
    if (pmu && attr->type != type && type != PERF_TYPE_RAW && !takes_extended_type(pmu))
        return ENOENT;
    int cause = pmu ? init_on(pmu, event) : ENOENT;
    if (pmu && cause == ENOENT && !named && attr->type != type && pmu_of_type(attr->type))
        return init_on(pmu_of_type(attr->type), event);
    for (int i = 0; !pmu && cause == ENOENT && i < machine.pmu_count; i++)
        cause = init_on(&machine.pmus[i], event);
    return cause;
}

// The end of perf_event_open.
static int check_member(const Event *event) {
    const Event *leader = event->leader;
    if (leader->leader != leader || leader->cpu != event->cpu || leader->pid != event->pid ||
        leader->attr.inherit != event->attr.inherit || event->attr.pinned || event->attr.exclusive)
        return EINVAL;
    FOR_EACH_EVENT(other) {
        if (other->leader == leader && !is_software(other) && !is_software(event) &&
            other->pmu != event->pmu)
            return EINVAL;
    }
    return 0;
}

// perf_copy_attr and perf_event_open. Levels above 2 are Debian's patch, perf_paranoid_any.
int check_open(Event *event) {
    const struct perf_event_attr *attr = &event->attr;
    if (attr->inherit_thread && (!attr->inherit || machine.version < 513)) return EINVAL;
    if (machine.paranoid > 2 && !machine.cap_sys_admin) return EACCES;
    bool has_kernel_chain =
        attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_kernel;
    if ((!attr->exclude_kernel || has_kernel_chain) && allow_up_to(1)) return EACCES;
    if (attr->freq && attr->sample_freq > (unsigned)machine.max_sample_rate) return EINVAL;
    if (event->cpu >= machine.cpus || (event->cpu < 0 && event->pid < 0)) return EINVAL;
    int cause = choose_pmu(event);
    if (!cause && event->pid < 0) cause = allow_up_to(0); // find_get_context
    return cause || event->leader == event ? cause : check_member(event);
}

static uint64_t locked_pages;

// perf_mmap: a user has perf_event_mlock_kb for each CPU in all, and a process its own limit more.
int check_map(Event *event, uint64_t pages, bool is_aux) {
    uint64_t data_pages = is_aux ? pages : pages - 1;
    if ((event->cpu < 0 && event->attr.inherit) || data_pages & (data_pages - 1)) return EINVAL;
    if (is_aux ? !event->ring || event->aux : event->ring != NULL) return EINVAL;
    int allowed = machine.mlock_pages * machine.cpus - machine.pages_of_other_recordings +
                  machine.memlock_pages;
    if (locked_pages + pages > (uint64_t)allowed && machine.paranoid >= 0 && !machine.cap_ipc_lock)
        return EPERM;
    if (is_aux && pages < 2) return ENOMEM; // arm_spe_pmu_setup_aux
    locked_pages += pages;
    return 0;
}

void release_pages(uint64_t pages) {
    locked_pages -= pages;
}

// perf_event_set_output.
int check_set_output(const Event *event, const Event *output) {
    return event == output || event->cpu != output->cpu || event->ring || !output->ring ? EINVAL
                                                                                        : 0;
}
