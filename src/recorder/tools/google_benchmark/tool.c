// Measures each benchmark of an unchanged Google Benchmark program, by hooks on the functions of
// benchmark::State. It tells the host when the harness's timer runs: from the return of
// StartKeepRunning() or ResumeTiming() to the call of PauseTiming() or FinishKeepRunning(). So none
// of the harness's own work is counted. rounds.h chooses the iterations, and fresh_heap.h keeps one
// benchmark's use of the heap from moving the next.
//
// A benchmark may hand its work to other threads or processes, its *helpers*. Each of those looks
// whether the timer runs when it starts, and after each system call, such as the wait for a task.
#include "recorder/core/hooks.h"
#include "recorder/tools/google_benchmark/cost.h"
#include "recorder/tools/google_benchmark/fresh_heap.h"
#include "recorder/tools/google_benchmark/library.h"
#include "recorder/tools/google_benchmark/rounds.h"

#include <string.h>
#include <sys/syscall.h>

// A benchmark and a kind of round in one word; 0 for none.
typedef uint64_t TimedRound;

typedef struct {
    GuestAddress state, timer; // of its latest round; 0 in a helper
    Round round;
    bool is_first_thread, has_skipped;
    uint64_t start_cost, iterations_done;
    TimedRound timed; // as the host was last told

    // The call whose return is awaited, if `returns_to` is not 0.
    StateFunction awaited;
    GuestAddress entry_sp, returns_to;
} HarnessThread;

typedef struct {
    StateFunction function;
    StateVersion version;
    Hook hook;
} StateHook;

extern Tool google_benchmark_tool;

static _Atomic TimedRound timed_for_helpers;
static _Atomic bool has_library, has_harness; // it is mapped; it has begun a round

static HarnessThread *harness_thread(const Thread *thread) {
    return tool_thread_state(&google_benchmark_tool, thread);
}

static void set_timed(Thread *thread, TimedRound timed) {
    HarnessThread *own = harness_thread(thread);
    if (own->is_first_thread) timed_for_helpers = timed;
    if (timed == own->timed) return;
    own->timed = timed;
    HarnessMessage message = {timed ? HARNESS_TIMING_BEGINS : HARNESS_TIMING_ENDS, (uint16_t)timed,
                              .benchmark = (uint32_t)(timed >> 32)};
    tool_send(&google_benchmark_tool, thread, &message, sizeof message);
}

static void begin_timing(Thread *thread) {
    const HarnessThread *own = harness_thread(thread);
    if (own->round.kind >= ROUND_FIRST && !own->has_skipped)
        set_timed(thread, (TimedRound)own->round.benchmark << 32 | own->round.kind);
}

static void send_text(Thread *thread, HarnessMessageKind kind, const char *text) {
    HarnessTextMessage message = {
        .head = {.kind = (uint16_t)kind, .benchmark = harness_thread(thread)->round.benchmark}};
    memcpy(message.text, text, strnlen(text, sizeof message.text));
    tool_send(&google_benchmark_tool, thread, &message, sizeof message);
}

static uint32_t next_benchmark_number(void) {
    return tool_next_serial(&google_benchmark_tool);
}

// Unless its loop finishes and asks for more, the round is the benchmark's last.
static void begin_round(Thread *thread, StateVersion version) {
    StateArguments arguments;
    if (fresh_heap_continue(thread) || !library_read_constructor(thread, version, &arguments))
        return;
    if (arguments.is_first_thread && fresh_heap_begin(thread, arguments.identity)) return;
    if (!arguments.timer) return;
    bool is_new;
    Round round =
        rounds_next(arguments.identity, *arguments.iterations, next_benchmark_number, &is_new);
    *arguments.iterations = round.iterations;
    library_set_timer(arguments.timer, false);
    has_harness = true;
    set_timed(thread, 0);
    *harness_thread(thread) = (HarnessThread){arguments.state, arguments.timer, round,
                                              .is_first_thread = arguments.is_first_thread};
    if (is_new) send_text(thread, HARNESS_BENCHMARK_NAMED, arguments.name);
    if (arguments.is_first_thread && round_starts_afresh(round)) {
        HarnessMessage message = {.kind = HARNESS_STARTS_AFRESH};
        tool_send(&google_benchmark_tool, thread, &message, sizeof message);
    }
}

// The harness adds up its threads' times, so the first thread's can decide for all.
static void finish_round(Thread *thread) {
    const HarnessThread *own = harness_thread(thread);
    if (own->has_skipped || !own->round.benchmark) return;
    HarnessMessage message = {HARNESS_LOOP_FINISHED, (uint16_t)own->round.kind,
                              own->round.benchmark, own->iterations_done};
    tool_send(&google_benchmark_tool, thread, &message, sizeof message);
    library_set_timer(own->timer,
                      !own->is_first_thread || rounds_finish(own->round, own->iterations_done,
                                                             cost_so_far() - own->start_cost));
}

static void skip(Thread *thread, const StateHook *hook) {
    char reason[HARNESS_TEXT_BYTES + 1];
    library_read_reason(thread, hook->version, reason, sizeof reason);
    set_timed(thread, 0);
    harness_thread(thread)->has_skipped = true;
    if (!harness_thread(thread)->round.benchmark) return;
    send_text(thread,
              hook->function == STATE_SKIP_WITH_ERROR ? HARNESS_BENCHMARK_FAILED
                                                      : HARNESS_BENCHMARK_SKIPPED,
              reason);
}

// The program also reaches a return address by jumps.
static void on_return(Thread *thread, const void *unused) {
    (void)unused;
    HarnessThread *own = harness_thread(thread);
    if (thread->context.pc != own->returns_to ||
        arch_sp(&thread->context) != own->entry_sp + ARCH_CALL_PUSH_BYTES)
        return;
    own->returns_to = 0;
    if (own->awaited == STATE_START_KEEP_RUNNING) own->start_cost = cost_so_far();
    thread_take_cursor(thread);
    if (own->awaited == STATE_FINISH_KEEP_RUNNING)
        finish_round(thread);
    else
        begin_timing(thread);
    thread_give_cursor(thread);
}

// If the return address has no hook yet, it gets one, and the caller's handler then runs again.
static void await_return(Thread *thread, StateFunction function) {
    static const Hook at_return = {on_return, NULL};
    HarnessThread *own = harness_thread(thread);
    GuestAddress returns_to;
    if (own->returns_to || !arch_return_address(&thread->context, &returns_to)) return;
    if (!hooks_find(returns_to).handler) {
        hooks_add_at_next_entry(thread, returns_to, (Hook){arch_hook_keeping_vectors, &at_return});
        arch_hook_leave_cache(&thread->context);
        return;
    }
    own->awaited = function;
    own->entry_sp = arch_sp(&thread->context);
    own->returns_to = returns_to;
}

// StartKeepRunning() and FinishKeepRunning() call the functions that resume and pause, unless those
// are inlined. Such calls change nothing here.
static void on_state_function(Thread *thread, const StateHook *hook) {
    HarnessThread *own = harness_thread(thread);
    switch (hook->function) {
    case STATE_FINISH_KEEP_RUNNING:
        set_timed(thread, 0);
        own->iterations_done = library_iterations_done(own->state);
        return await_return(thread, hook->function);
    case STATE_PAUSE_TIMING:
        return set_timed(thread, 0);
    case STATE_SKIP_WITH_ERROR:
    case STATE_SKIP_WITH_MESSAGE:
        return skip(thread, hook);
    default:
        return await_return(thread, hook->function);
    }
}

static void on_entry(Thread *thread, const void *data) {
    const StateHook *hook = data;
    thread_take_cursor(thread);
    if (hook->function == STATE_CONSTRUCTOR)
        begin_round(thread, hook->version);
    else if (*hook_argument(thread, 1) == harness_thread(thread)->state)
        on_state_function(thread, hook);
    thread_give_cursor(thread);
}

static void add_hooks(const StateFunctions *found, AddressRange code, uint64_t bias) {
    static StateHook hooks[SINCE_1_8 + 1][STATE_FUNCTION_COUNT];
    has_library = true;
    for (StateFunction function = 0; function < STATE_FUNCTION_COUNT; function++) {
        GuestAddress entry = bias + found->addresses[function];
        if (!found->addresses[function] || entry < code.start || entry >= code.end) continue;
        StateHook *hook = &hooks[found->version][function];
        *hook = (StateHook){function, found->version, {on_entry, hook}};
        hooks_add(entry, (Hook){arch_hook_keeping_vectors, &hook->hook});
    }
}

static void code_mapped(const Mapping *mapping, int fd, uint64_t file_offset) {
    ElfView view;
    AddressRange code = {mapping->start, mapping->end};
    StateFunctions found;
    uint64_t bias;
    if (!elf_view_open(&view, fd)) return;
    if (elf_view_locate(&view, file_offset, &code, &bias)) {
        if (library_find_functions(&view, &found)) add_hooks(&found, code, bias);
        fresh_heap_find_allocator(&view, bias);
    }
    elf_view_close(&view);
}

static void unmapping(AddressRange range) {
    if (address_map_flags(range.start, range.end) & MAPPING_EXECUTE) hooks_remove(range);
}

static Hook hook_for(const struct Instruction *instruction) {
    return has_library ? cost_hook_for(instruction) : (Hook){0};
}

static void follow_timer(Thread *thread) {
    if (!harness_thread(thread)->state) set_timed(thread, timed_for_helpers);
}

static long wrap_syscall(Syscall *call) {
    long result = tool_continue_syscall(call);
    if (call->number == SYS_brk && result > 0) fresh_heap_note_break((GuestAddress)result);
    if (!has_harness) return result;
    cost_note_syscall(call->thread);
    follow_timer(call->thread);
    return result;
}

static void before_spawn(Thread *parent, const Spawn *spawn) {
    (void)parent;
    cost_note_spawn(spawn);
}

// A child process is a helper of the round in which it began, until it ends.
static void after_fork(Thread *thread, bool is_child) {
    if (is_child) *harness_thread(thread) = (HarnessThread){0};
}

static void before_exec(Thread *thread, ToolCarried *carried) {
    carried->words[0] = harness_thread(thread)->timed;
}

static void before_load(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried) {
    (void)thread, (void)launch;
    timed_for_helpers = carried->words[0];
}

static void after_load(Thread *thread, const ProgramLaunch *launch) {
    (void)launch;
    follow_timer(thread);
}

Tool google_benchmark_tool = {
    .name = GOOGLE_BENCHMARK_TOOL_NAME,
    .thread_state_bytes = sizeof(HarnessThread),
    .before_load = before_load,
    .after_load = after_load,
    .before_exec = before_exec,
    .before_spawn = before_spawn,
    .after_fork = after_fork,
    .child_begins = follow_timer,
    .wrap_syscall = wrap_syscall,
    .code_mapped = code_mapped,
    .unmapping = unmapping,
    .hook_for = hook_for,
};
