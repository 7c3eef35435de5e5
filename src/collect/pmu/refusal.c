#include "collect/pmu/refusal.h"

#include "base/error.h"
#include "collect/pmu/kernel_files.h"

#include <stdlib.h>
#include <sys/resource.h>

// The highest perf_event_paranoid that lets an ordinary user watch each of these.
enum { PARANOID_USER = 2, PARANOID_KERNEL = 1, PARANOID_CPUS = 0 };

#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"

// -1, which allows everything, if it cannot be read.
static long paranoid_level(void) {
    g_autofree char *value = kernel_file_read(PARANOID_PATH);
    return value ? strtol(value, NULL, 10) : -1;
}

char *paranoid_setting(void) {
    g_autofree char *value = kernel_file_read(PARANOID_PATH);
    return g_strdup_printf("kernel.perf_event_paranoid is %s", value ? value : "unreadable");
}

// Levels above 2 come from a patch of Debian's and Ubuntu's, which asks for the older, wider
// capability before the kernel looks at CAP_PERFMON.
static const char *needed_capability(void) {
    return paranoid_level() > PARANOID_USER ? "SYS_ADMIN" : "PERFMON";
}

char *paranoid_remedy(int needed) {
    return g_strdup_printf("run 'sudo sysctl kernel.perf_event_paranoid=%d', or run misscope with "
                           "CAP_%s, as root has outside a container",
                           needed, needed_capability());
}

static EventRefusal refusal(const char *reason, const char *remedy) {
    return (EventRefusal){g_strdup(reason), g_strdup(remedy)};
}

// Intel's term `any` also counts the core's other thread, which takes the right to watch CPUs.
static bool counts_both_threads(const EventEncoding *encoding) {
    struct perf_event_attr any = {0};
    return encoding->pmu && !event_encoding_is_generic(encoding) &&
           pmu_set_term(encoding->pmu, "any", 1, &any, NULL) && encoding->attr.config & any.config;
}

static EventRefusal explain_denial(const EventEncoding *encoding, EventScope scope, int cause) {
    g_autofree char *setting = paranoid_setting();
    bool watches_cpus = scope.thread < 0 || counts_both_threads(encoding);
    bool watches_kernel = !encoding->attr.exclude_kernel;
    int needed = watches_cpus ? PARANOID_CPUS : watches_kernel ? PARANOID_KERNEL : PARANOID_USER;
    const char *what = watches_cpus ? "whole CPUs" : watches_kernel ? "the kernel" : "anything";
    // perf_event_paranoid gives EACCES; containers' filters give EPERM.
    if (cause == EACCES && paranoid_level() > needed)
        return (EventRefusal){g_strdup_printf("%s, so this user may not watch %s", setting, what),
                              paranoid_remedy(needed)};
    if (cause == EACCES && scope.thread > 0)
        return (EventRefusal){g_strdup_printf("this user may not trace process %d", scope.thread),
                              g_strdup("run misscope as that process's user, or as root")};
    return (EventRefusal){
        g_strdup_printf("permission was denied (%s, but a container's seccomp filter or a security "
                        "module may forbid perf_event_open)",
                        setting),
        g_strdup_printf("run as root or with CAP_%s; in Docker, add --cap-add %s",
                        needed_capability(), needed_capability())};
}

static EventRefusal explain_absence(const EventEncoding *encoding, int cause) {
    const struct perf_event_attr *attr = &encoding->attr;
    bool on_core = event_encoding_is_on_core(encoding);
    if (on_core && !pmus_core_count())
        return refusal("this machine has no hardware counters",
                       "a virtual machine needs its PMU turned on; --source simulated needs none");
    if (encoding_ibs_pmu(encoding))
        return refusal("AMD takes precise samples with IBS, which cannot do this",
                       "IBS takes cycles:p, cycles:pp, ibs_op// and ibs_fetch//; it needs Linux "
                       "6.14 for :u and :k, and 6.2 to follow a program without -a");
    if (attr->precise_ip)
        return refusal("this processor lacks the event, or that precision for it at this period",
                       "try it without :p, or with :P");
    if (attr->sample_period && (encoding_needs_slots(encoding) || !on_core))
        return refusal("the kernel cannot take samples of it", "'misscope stat' counts it");
    if (attr->sample_period && cause != ENOENT)
        return refusal("this processor's counters cannot take samples of it, or not at this period",
                       "try a larger -c, or sample cpu-clock");
    if (attr->exclude_idle && on_core && cause == EOPNOTSUPP)
        return refusal("this processor cannot leave out idle time", "try it without :I");
    if (cause == ENOENT || event_encoding_is_generic(encoding))
        return refusal(on_core ? "this processor lacks the event" : "this kernel lacks the event",
                       "'misscope list' shows what works here");
    return (EventRefusal){g_strdup_printf("the kernel rejected it (%s)", g_strerror(cause)),
                          g_strdup("check its terms; some PMUs take no :u or :k")};
}

static EventRefusal explain_file_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (EventRefusal){
        g_strdup_printf("each event needs a descriptor for each thread or CPU, and "
                        "the limit on open files (ulimit -Hn) is %ju",
                        (uintmax_t)limit.rlim_max),
        g_strdup("raise it, or name fewer events")};
}

EventRefusal refusal_explain(const EventEncoding *encoding, EventScope scope, int cause) {
    if (errno_is_denial(cause)) return explain_denial(encoding, scope, cause);
    if (cause == ENOSYS)
        return refusal("this kernel, or the sandbox around misscope, has no perf_event_open",
                       "use --source simulated");
    if (cause == EMFILE) return explain_file_limit();
    if (cause == EBUSY)
        return refusal("another program has the counters to itself",
                       "try again when it has finished");
    struct perf_event_attr threads_only = dummy_event_attr();
    threads_only.inherit = threads_only.inherit_thread = true;
    if (encoding->attr.inherit_thread && !kernel_accepts(threads_only))
        return refusal("this kernel cannot follow threads without following children too",
                       "--no-inherit needs Linux 5.13");
    return explain_absence(encoding, cause);
}

bool hardware_event_refuse(const HardwareEvent *event, GError **error) {
    return error_set(error, ERROR_FAILED, "cannot count %s: %s%s%s", event->name,
                     event->unavailable, event->remedy ? "; " : "",
                     event->remedy ? event->remedy : "");
}
