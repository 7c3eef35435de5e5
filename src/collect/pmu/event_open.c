#include "collect/pmu/event_open.h"
#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// Codes that stand for Intel's fixed counter of slots, and for the eight parts of its count.
enum { SLOTS_CODE = 0x0400, FIRST_PART_CODE = 0x8000, PART_CODE_MASK = 0xf8ff };

static struct rlimit original_file_limit; // zero until it is raised

static bool raise_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return false;
    original_file_limit = limit;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

void hardware_event_restore_file_limit(void) {
    if (original_file_limit.rlim_max) setrlimit(RLIMIT_NOFILE, &original_file_limit);
}

int event_open(struct perf_event_attr attr, EventScope scope, int leader) {
    for (;;) {
        long descriptor = syscall(SYS_perf_event_open, &attr, scope.thread, scope.cpu, leader,
                                  PERF_FLAG_FD_CLOEXEC);
        int cause = errno;
        if (descriptor >= 0) return (int)descriptor;
        if (cause != EMFILE || !raise_file_limit()) return -cause;
    }
}

static bool is_code_beside_slots(const EventEncoding *encoding) {
    return encoding->pmu && encoding->pmu->has_slots && !event_encoding_is_generic(encoding);
}

bool encoding_is_slots(const EventEncoding *encoding) {
    return is_code_beside_slots(encoding) && (encoding->attr.config & 0xffff) == SLOTS_CODE;
}

bool encoding_needs_slots(const EventEncoding *encoding) {
    return is_code_beside_slots(encoding) &&
           (encoding->attr.config & PART_CODE_MASK) == FIRST_PART_CODE;
}

struct perf_event_attr slots_leader_for(const EventEncoding *encoding) {
    struct perf_event_attr attr = encoding->attr;
    attr.config = SLOTS_CODE;
    return attr;
}

const Pmu *encoding_ibs_pmu(const EventEncoding *encoding) {
    if (pmu_is(encoding->pmu, PMU_IBS)) return encoding->pmu;
    return encoding->attr.precise_ip && event_encoding_is_on_core(encoding) ? pmu_named("ibs_op")
                                                                            : NULL;
}

int event_try(const EventEncoding *encoding, EventScope scope) {
    EventEncoding stopped = *encoding;
    stopped.attr.disabled = true;
    stopped.attr.enable_on_exec = false;
    int leader = -1;
    if (encoding_needs_slots(encoding)) {
        leader = event_open(slots_leader_for(&stopped), scope, -1);
        if (leader < 0) return -leader;
        stopped.attr.pinned = stopped.attr.exclusive = false;
    }
    int descriptor = event_open(stopped.attr, scope, leader);
    if (descriptor >= 0) close(descriptor);
    if (leader >= 0) close(leader);
    return descriptor < 0 ? -descriptor : 0;
}

struct perf_event_attr dummy_event_attr(void) {
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = true,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
}

bool kernel_accepts(struct perf_event_attr attr) {
    return event_try(&(EventEncoding){NULL, attr}, (EventScope){0, -1}) == 0;
}
