// Does in the recorder what Valgrind would: see protocol.h.
//
// Instrumentation, zeros and dumps are about the whole process, but each thread has a trace of its
// own. So a change makes every thread leave the code cache, and each sends the new state before it
// goes back in. The recorder's lock guards that state.
#include "recorder/tool.h"
#include "recorder/core/code_cache.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/printing.h"
#include "recorder/tools/common/program_description.h"
#include "recorder/tools/common/valgrind_requests.h"
#include "recorder/tools/common/wildcards.h"
#include "recorder/tools/valgrind/protocol.h"

#include <limits.h>
#include <string.h>
#include <time.h>

typedef struct {
    uint32_t number;       // as Valgrind would number the thread
    uint32_t sent_version; // of the process's state
    bool skips_blocks;     // as its trace last said
} ValgrindThread;

extern Tool valgrind_tool;

static const ValgrindSettings *settings;

// The state of the whole process, and the next message.
static struct {
    ValgrindMessage header;
    char text[PROGRAM_DESCRIPTION_BYTES];
} message;
static uint32_t version; // of the state; 0 for Memcheck, where nothing is sent

static ValgrindThread *state_of(const Thread *thread) {
    return tool_thread_state(&valgrind_tool, thread);
}

static void send(Thread *thread, ValgrindMessageKind kind) {
    ValgrindThread *own = state_of(thread);
    if (own->skips_blocks != !message.header.instrumented) {
        own->skips_blocks = !own->skips_blocks;
        thread_send_event(thread, EVENT_SKIP_BLOCKS, &(uint64_t){own->skips_blocks}, 8);
    }
    message.header.kind = kind;
    message.header.thread_number = own->number;
    tool_send(&valgrind_tool, thread, &message, sizeof message.header + message.header.text_bytes);
    message.header.text_bytes = 0;
    own->sent_version = version;
}

// A filter might kill the process for a call that the program does not make.
static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    if (!recorder.filtered) SYS(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// Both readings are rounded down to the unit, so short calls still add up to their time. The child
// of a fork returns here too, with a new clock of processor time.
static long time_system_call(Syscall *call) {
    if (state_of(call->thread)->skips_blocks) return tool_continue_syscall(call);
    const uint64_t unit_ns = settings->system_time_unit_ns;
    const uint64_t start = read_clock_ns(CLOCK_MONOTONIC) / unit_ns;
    const uint64_t processor_start_ns = unit_ns == 1 ? read_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    long result = tool_continue_syscall(call);
    if (result == SYSCALL_NOT_STARTED) return result;
    const uint64_t processor_end_ns = unit_ns == 1 ? read_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    const uint64_t end = read_clock_ns(CLOCK_MONOTONIC) / unit_ns;
    recorder_lock();
    message.header.elapsed = end - min_u64(start, end);
    message.header.processor_ns = processor_end_ns - min_u64(processor_start_ns, processor_end_ns);
    send(call->thread, VALGRIND_SAYS_SYSTEM_CALL);
    recorder_unlock();
    return result;
}

static void before_exec(Thread *thread, ToolCarried *carried) {
    (void)thread;
    carried->words[0] = message.header.instrumented;
}

static void before_load(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried) {
    (void)thread, (void)launch;
    message.header.instrumented = settings->inherits_instrumentation
                                      ? carried->words[0] != 0
                                      : !settings->starts_uninstrumented;
}

// Valgrind shows a Haswell, so libraries pick the routines that they would pick there.
static void configure(const void *given, ToolNeeds *needs) {
    settings = given;
    if (settings->system_time_unit_ns) valgrind_tool.wrap_syscall = time_system_call;
    if (needs->processor == PROCESSOR_OF_HOST) needs->processor = PROCESSOR_NEAR_BASELINE;
}

static void announce_program(Thread *thread, const ProgramLaunch *launch) {
    if (settings->tool == VALGRIND_MEMCHECK) return; // the heap tool does that
    version = state_of(thread)->number = 1;
    message.header.parent_pid = (int32_t)SYS(SYS_getppid);
    message.header.text_bytes = program_describe(launch, &settings->variables, message.text);
    send(thread, VALGRIND_SAYS_PROGRAM);
    ring_publish_now(&thread->ring);
}

// As in Valgrind, the first argument is not looked at.
static bool has_skipped_argument(const char *patterns, GuestAddress arguments) {
    char text[PATH_MAX];
    for (GuestAddress argument;
         guest_read(&argument, arguments += sizeof argument, sizeof argument);) {
        if (!argument) break;
        guest_read_string(text, argument, sizeof text - 1);
        text[sizeof text - 1] = 0;
        if (wildcards_match(patterns, text)) return true;
    }
    return false;
}

static bool is_skipped(const char *path, GuestAddress arguments) {
    const char *for_arguments = strchr(settings->skipped, 0) + 1;
    return wildcards_match(settings->skipped, path) ||
           (*for_arguments && has_skipped_argument(for_arguments, arguments));
}

static uint32_t lowest_free_number(void) {
    static bool is_taken[ARENA_SLOTS + 2];
    for (const Thread *other = thread_first(); other; other = other->next)
        is_taken[state_of(other)->number] = true;
    uint32_t number = 1;
    while (is_taken[number] && number <= ARENA_SLOTS) number++;
    for (const Thread *other = thread_first(); other; other = other->next)
        is_taken[state_of(other)->number] = false;
    return number;
}

static void number_child(Thread *child, const Thread *parent, const Spawn *spawn) {
    if (!version) return;
    state_of(child)->number = spawn->same_process ? lowest_free_number() : state_of(parent)->number;
}

// The child of a fork has a new trace, which has said nothing yet.
static void after_fork(Thread *thread, bool is_child) {
    if (is_child) *state_of(thread) = (ValgrindThread){.number = state_of(thread)->number};
}

static void send_state_if_changed(Thread *thread) {
    if (state_of(thread)->sent_version != version) send(thread, VALGRIND_SAYS_STATE);
}

static void change_for_all_threads(void) {
    version = version % UINT32_MAX + 1;
    cache_evict_threads();
}

static void set_instrumented(bool on) {
    if (message.header.instrumented == on) return;
    message.header.instrumented = on;
    change_for_all_threads();
}

static void send_boundary(Thread *thread, ValgrindMessageKind kind) {
    message.header.boundaries++;
    change_for_all_threads();
    send(thread, kind);
}

// `label` is 0 for none.
static void dump(Thread *thread, GuestAddress label) {
    if (label) {
        guest_read_string(message.text, label, PATH_MAX - 1);
        message.header.text_bytes = (uint32_t)strlen(message.text) + 1;
    }
    send_boundary(thread, VALGRIND_SAYS_DUMP);
    ring_publish_now(&thread->ring);
}

static void serve_callgrind_request(Thread *thread, uint64_t request, uint64_t argument) {
    if (request == CALLGRIND_START || request == CALLGRIND_STOP)
        set_instrumented(request == CALLGRIND_START);
    if (request == CALLGRIND_TOGGLE) send(thread, VALGRIND_SAYS_TOGGLE);
    if (request == CALLGRIND_ZERO) send_boundary(thread, VALGRIND_SAYS_ZERO);
    if (request == CALLGRIND_DUMP) dump(thread, 0);
    if (request == CALLGRIND_DUMP_AT) dump(thread, argument);
}

static uint64_t print(Thread *thread, const uint64_t *words) {
    uint64_t length = print_for_program(message.text, sizeof message.text, words[1], words[2]);
    message.header.text_bytes = (uint32_t)strlen(message.text) + 1;
    send(thread, VALGRIND_SAYS_PRINT);
    ring_publish_now(&thread->ring);
    return length;
}

// Each of Valgrind's tools ignores the requests of the others.
static void client_request(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                           uint64_t *result) {
    uint64_t request = words[0];
    if (request == RUNNING_ON_VALGRIND) *result = 1;
    if (settings->tool == VALGRIND_MEMCHECK) return;
    recorder_lock();
    if (request == CLIENT_PRINTF || request == CLIENT_PRINTF_BACKTRACE)
        *result = print(thread, words);
    else if (settings->tool == VALGRIND_CALLGRIND)
        serve_callgrind_request(thread, request, words[1]);
    else if (request == CACHEGRIND_START || request == CACHEGRIND_STOP)
        set_instrumented(request == CACHEGRIND_START);
    recorder_unlock();
}

Tool valgrind_tool = {
    .name = VALGRIND_TOOL_NAME,
    .thread_state_bytes = sizeof(ValgrindThread),
    .configure = configure,
    .before_load = before_load,
    .before_exec = before_exec,
    .after_load = announce_program,
    .runs_natively = is_skipped,
    .inherit = number_child,
    .after_fork = after_fork,
    .before_entry = send_state_if_changed,
    .client_request = client_request,
};
