// Each settle_*() decides one thing, and calls the next for each of its choices:
//
//     settle           a generic event, or the PMU's own code for it?
//     settle_modes     with the kernel, or in user mode alone?
//     settle_uses      it must work for sampling, for counting, or both
//     settle_sampling  how precise?
//     settle_guests    can virtual machines be left out?
//
// Each returns 0 or the kernel's error, and leaves in the encoding what it tried last.
#include "collect/pmu/event_negotiation.h"

#include "collect/pmu/generic_events.h"
#include "collect/pmu/kernel_files.h"
#include "collect/pmu/refusal.h"
#include "format/perf/events.h"

enum {
    TRIAL_PERIOD = 1 << 20, // any would do that no PMU finds too short
    // IBS has no room for a period's lowest four bits, and the kernel drops them without a word
    // (perf_ibs_init). Newer kernels refuse a period below the processor's minimum.
    IBS_PERIOD_STEP = 16,
    IBS_LEAST_PERIOD = 144,
};

// Guests are left out by default, which Apple's PMU insists on. Others cannot leave out anything.
static int settle_guests(const HardwareEvent *event, EventEncoding *encoding, EventScope scope) {
    if (event->guests_chosen) return event_try(encoding, scope);
    encoding->attr.exclude_guest = true;
    int cause = event_try(encoding, scope);
    if (cause != EINVAL && cause != EOPNOTSUPP) return cause;
    encoding->attr.exclude_guest = false;
    return event_try(encoding, scope);
}

// IBS samples every mode. Since Linux 6.14 the kernel can drop the unwanted samples, at the cost of
// an interrupt for each; :P takes the ordinary counter instead.
static void adapt_to_ibs(const HardwareEvent *event, const Pmu *ibs, EventEncoding *encoding) {
    struct perf_event_attr *attr = &encoding->attr;
    if (!attr->freq)
        attr->sample_period =
            MAX(attr->sample_period - attr->sample_period % IBS_PERIOD_STEP, IBS_LEAST_PERIOD);
    bool is_asked_for = encoding->pmu == ibs || !event->most_precise;
    if (is_asked_for && (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv))
        pmu_set_term(ibs, "swfilt", 1, attr, NULL);
    encoding->pmu = ibs;
}

static int settle_sampling(const HardwareEvent *event, EventEncoding *encoding, EventScope scope) {
    const EventEncoding asked = *encoding;
    for (unsigned precision = event->most_precise ? 3 : asked.attr.precise_ip;; precision--) {
        *encoding = asked;
        encoding->attr.precise_ip = precision & 3;
        const Pmu *ibs = encoding_ibs_pmu(encoding);
        if (ibs) adapt_to_ibs(event, ibs, encoding);
        int cause = settle_guests(event, encoding, scope);
        if (!cause || !event->most_precise || !precision) return cause;
    }
}

// Precision is a matter of samples: x86 refuses it with no period (x86_pmu_hw_config). So sampling
// and counting are tried apart.
static int settle_uses(const HardwareEvent *event, const EventEncoding *asked, EventScope scope,
                       EventEncoding *tried) {
    bool only_samples = pmu_is(asked->pmu, PMU_IBS) || pmu_is(asked->pmu, PMU_SPE);
    if (only_samples || asked->attr.precise_ip || event->most_precise) {
        *tried = *asked;
        tried->attr.freq = false;
        tried->attr.sample_period = TRIAL_PERIOD;
        int cause = settle_sampling(event, tried, scope);
        if (cause || only_samples) return cause;
    }
    *tried = event_encoding_for_counting(asked);
    return settle_guests(event, tried, scope);
}

// Where the user may not watch the kernel, the event is tried in user mode alone. That is not done
// for one that happens only in the kernel, since it would read as a false 0.
static int settle_modes(HardwareEvent *event, EventEncoding *encoding, EventScope scope,
                        EventEncoding *tried) {
    int cause = settle_uses(event, encoding, scope, tried);
    if (errno_is_denial(cause) && !event->modes_chosen && scope.thread >= 0 &&
        !perf_attr_needs_kernel(&encoding->attr)) {
        EventEncoding user = *encoding, user_tried;
        user.attr.exclude_kernel = user.attr.exclude_hv = true;
        int user_cause = settle_uses(event, &user, scope, &user_tried);
        // A PMU that cannot leave out the kernel was refused for the first reason.
        if (user_cause == EINVAL && user_tried.pmu && user_tried.pmu->kind != PMU_CORE)
            return cause;
        *encoding = user;
        *tried = user_tried;
        cause = user_cause;
        event->kernel_denied |= cause == 0;
    }
    encoding->attr.exclude_guest = tried->attr.exclude_guest;
    return cause;
}

// Arm's PMUs take a generic event that names one of them only since Linux 6.6 (perf_init_event).
// Much older kernels ignore that name in a cache event, so only `cycles` tells.
static bool takes_generic_events(const Pmu *pmu) {
    EventEncoding cycles = {pmu, dummy_event_attr()};
    cycles.attr.type = PERF_TYPE_HARDWARE;
    cycles.attr.config = PERF_COUNT_HW_CPU_CYCLES | (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    cycles.attr.exclude_guest = true;
    int cause = event_try(&cycles, (EventScope){0, -1});
    return cause != ENOENT && cause != EINVAL;
}

static int settle(HardwareEvent *event, EventEncoding *encoding, EventScope scope,
                  EventEncoding *tried) {
    *tried = *encoding;
    if (pmu_is_hybrid(encoding->pmu) && event_encoding_is_generic(encoding) &&
        !takes_generic_events(encoding->pmu) && !generic_event_to_architected(event, encoding))
        return ENOENT;
    return settle_modes(event, encoding, scope, tried);
}

static EventScope trial_scope(const Pmu *pmu, bool whole_cpus) {
    if (!whole_cpus) return (EventScope){0, -1};
    g_autoptr(GArray) cpus = pmu && pmu->cpus ? g_array_ref(pmu->cpus) : cpu_list_online();
    return (EventScope){-1, g_array_index(cpus, int, 0)};
}

static const char *obstacle_of(const Pmu *pmu, bool whole_cpus) {
    if (pmu_is(pmu, PMU_UNCORE) && !whole_cpus)
        return "it counts for the whole machine, so it needs -a or -C";
    return pmu_is(pmu, PMU_TRACE) ? "it writes a trace, which only perf can record" : NULL;
}

static void set_refused(HardwareEvent *event, const EventEncoding *tried, EventScope scope,
                        int cause) {
    EventRefusal refusal = refusal_explain(tried, scope, cause);
    event->unavailable = refusal.reason;
    event->remedy = refusal.remedy;
    event->refused = errno_is_denial(cause) || cause == ENOSYS;
}

bool hardware_event_negotiate(HardwareEvent *event, bool whole_cpus) {
    for (guint i = 0; i < event->encodings->len && !event->unavailable;) {
        EventEncoding *encoding = hardware_event_encoding(event, i), tried;
        event->unavailable = g_strdup(obstacle_of(encoding->pmu, whole_cpus));
        if (event->unavailable) break;
        EventScope scope = trial_scope(encoding->pmu, whole_cpus);
        int cause = settle(event, encoding, scope, &tried);
        bool is_absent = cause == ENOENT || cause == EINVAL || cause == EOPNOTSUPP;
        if (!cause)
            i++;
        else if (is_absent && pmu_is_hybrid(encoding->pmu) && event->encodings->len > 1)
            g_array_remove_index(event->encodings, i);
        else
            set_refused(event, &tried, scope, cause);
    }
    return !event->unavailable;
}

void hardware_event_fit_sampling(const HardwareEvent *event, EventEncoding *encoding,
                                 bool whole_cpus) {
    settle_sampling(event, encoding, trial_scope(encoding->pmu, whole_cpus));
}
