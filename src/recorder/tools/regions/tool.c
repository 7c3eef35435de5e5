// Reports the regions of misscope.h. A program that was written for Cachegrind or Callgrind gets
// regions too: what Valgrind would collect is valgrind-1 until a dump or a zero, then valgrind-2,
// and so on.
#include "recorder/tool.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/valgrind_requests.h"
#include "recorder/tools/regions/protocol.h"

#include <string.h>
#include <sys/wait.h>

typedef struct {
    bool collects;
    unsigned parts_done;
} ValgrindRegion;

extern Tool regions_tool;

static ValgrindRegion *valgrind_region(const Thread *thread) {
    return tool_thread_state(&regions_tool, thread);
}

static void send(Thread *thread, bool begins, const char name[REGION_NAME_BYTES]) {
    RegionMessage message = {.kind = begins ? REGION_BEGINS : REGION_ENDS};
    memcpy(message.name, name, sizeof message.name);
    tool_send(&regions_tool, thread, &message, sizeof message);
}

static void region_request(Thread *thread, bool begins, GuestAddress address) {
    char name[REGION_NAME_BYTES + 1] = "";
    guest_read_string(name, address, sizeof name);
    send(thread, begins, name);
}

static void collect(Thread *thread, bool on) {
    ValgrindRegion *region = valgrind_region(thread);
    if (on == region->collects) return;
    region->collects = on;
    char name[REGION_NAME_BYTES] = "";
    format_text(name, sizeof name, "valgrind-%u", region->parts_done + 1);
    send(thread, on, name);
}

static void begin_next_part(Thread *thread, bool on) {
    ValgrindRegion *region = valgrind_region(thread);
    bool was_on = region->collects;
    collect(thread, false);
    region->parts_done += was_on;
    collect(thread, on);
}

// No result is set, so the program is told that it is not running under Valgrind.
static void client_request(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                           uint64_t *result) {
    (void)result;
    bool collects = valgrind_region(thread)->collects;
    switch (words[0]) {
    case CALLGRIND_START:
    case CACHEGRIND_START:
        return collect(thread, true);
    case CALLGRIND_STOP:
    case CACHEGRIND_STOP:
        return collect(thread, false);
    case CALLGRIND_TOGGLE:
        return collect(thread, !collects);
    case CALLGRIND_ZERO:
        return begin_next_part(thread, true);
    case CALLGRIND_DUMP:
    case CALLGRIND_DUMP_AT:
        return begin_next_part(thread, collects);
    default:
        return;
    }
}

// For the host, the child of a fork is a new thread, in which no region is open.
static void after_fork(Thread *thread, bool is_child) {
    if (is_child) valgrind_region(thread)->collects = false;
}

static bool has_found_failed_child(const Syscall *call, long result) {
    int status;
    siginfo_t info;
    if (call->number == SYS_wait4)
        return result > 0 && guest_read(&status, call->arguments[1], sizeof status) &&
               (WIFSIGNALED(status) || (WIFEXITED(status) && WEXITSTATUS(status)));
    return call->number == SYS_waitid && result == 0 && !(call->arguments[3] & WNOWAIT) &&
           guest_read(&info, call->arguments[2], sizeof info) && info.si_pid &&
           (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED ||
            (info.si_code == CLD_EXITED && info.si_status));
}

static long watch_children(Syscall *call) {
    long result = tool_continue_syscall(call);
    if (has_found_failed_child(call, result))
        tool_send(&regions_tool, call->thread, &(RegionMessage){.kind = REGION_CHILD_FAILED},
                  sizeof(RegionMessage));
    return result;
}

static void configure(const void *settings, ToolNeeds *needs) {
    (void)needs;
    if (((const RegionSettings *)settings)->reports_failed_children)
        regions_tool.wrap_syscall = watch_children;
}

Tool regions_tool = {
    .name = REGIONS_TOOL_NAME,
    .thread_state_bytes = sizeof(ValgrindRegion),
    .configure = configure,
    .after_fork = after_fork,
    .region_request = region_request,
    .client_request = client_request,
};
