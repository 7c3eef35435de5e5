// The tool behind --deterministic. It pins what differs from run to run: clocks, random bytes, the
// processor, the size of the machine, and the order in which threads run.
#include "recorder/core/ring_budget.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/clock.h"
#include "recorder/tools/deterministic/cpus.h"
#include "recorder/tools/deterministic/futexes.h"
#include "recorder/tools/deterministic/protocol.h"
#include "recorder/tools/deterministic/time_calls.h"
#include "recorder/tools/deterministic/turns.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

// SplitMix64.
static uint64_t pinned_random(Thread *thread) {
    uint64_t mixed = deterministic_thread(thread)->random_state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

static void pinned_fill_random(Thread *thread, GuestAddress start, uint64_t size_bytes) {
    uint64_t words[32];
    for (uint64_t done = 0; done < size_bytes; done += sizeof words) {
        size_t step = min_u64(size_bytes - done, sizeof words);
        for (size_t i = 0; 8 * i < step; i++) words[i] = pinned_random(thread);
        guest_write(start + done, words, step);
    }
}

static bool is_random_device(uint64_t fd) {
    enum { RANDOM = 1 << 8 | 8, URANDOM = 1 << 8 | 9 };
    struct stat status = {0};
    if (!recorder.filtered) SYS(SYS_fstat, fd, &status);
    return S_ISCHR(status.st_mode) && (status.st_rdev == RANDOM || status.st_rdev == URANDOM);
}

static void fill_vectors(Thread *thread, GuestAddress vectors, uint64_t size_bytes) {
    for (struct iovec part; size_bytes && guest_read(&part, vectors, sizeof part);
         vectors += sizeof part) {
        uint64_t step = min_u64(size_bytes, part.iov_len);
        pinned_fill_random(thread, (GuestAddress)part.iov_base, step);
        size_bytes -= step;
    }
}

// The kernel does each call, so that its errors are real, and then the answer is replaced.
static long wrap_syscall(Syscall *call) {
    const uint64_t *a = call->arguments;
    long result = pinned_cpus_answer(call, pinned_clock_syscall(call));
    if (result < 0) return result;
    switch (call->number) {
    case SYS_getrandom:
        pinned_fill_random(call->thread, a[0], (uint64_t)result);
        break;
    case SYS_read:
    case SYS_pread64:
        if (result && is_random_device(a[0]))
            pinned_fill_random(call->thread, a[1], (uint64_t)result);
        break;
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        if (result && is_random_device(a[0])) fill_vectors(call->thread, a[1], (uint64_t)result);
        break;
    case SYS_sysinfo: { // the uptime and the loads
        uint64_t first[4] = {pinned_uptime_ns(call->thread) / NS_PER_S};
        guest_write(a[0], first, offsetof(struct sysinfo, totalram));
        break;
    }
    default:
        break;
    }
    return result;
}

extern Tool deterministic_tool;

static void configure(const void *settings, ToolNeeds *needs) {
    ring_budget_make_repeatable();
    const DeterministicSettings *own = settings;
    pinned_rate = (ClockRate)own->clock_rate;
    pinned_cpus_set_count(own->cpu_count);
    deterministic_self = &deterministic_tool;
    needs->processor = PROCESSOR_BASELINE;
    needs->fixes_stack_layout = true;
}

// A thread's count of instructions need not start at 0.
static void begin_thread(Thread *thread, uint64_t random_state) {
    *deterministic_thread(thread) =
        (DeterministicThread){.counted_work = thread_work(thread), .random_state = random_state};
}

enum { CARRIED_ELAPSED, CARRIED_WORKED, CARRIED_RANDOM }; // the words of a ToolCarried

static void before_load(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried) {
    (void)launch;
    const uint64_t *words = carried->words;
    pinned_clock_restore((PinnedClock){words[CARRIED_ELAPSED], words[CARRIED_WORKED]});
    begin_thread(thread, words[CARRIED_RANDOM]);
}

// glibc's loader reads the processor's counter for its own statistics, which says nothing about the
// program. The program's own code is mapped first, and starts itself only if it has no loader.
static AddressRange first_code, loader_code;

static void code_mapped(const Mapping *mapping, int fd, uint64_t file_offset) {
    (void)fd, (void)file_offset;
    if (!first_code.end) first_code = (AddressRange){mapping->start, mapping->end};
}

static void after_load(Thread *thread, const ProgramLaunch *launch) {
    (void)launch;
    recorder_lock();
    const Mapping *entry = address_map_find(thread->context.pc);
    if (entry && entry->start != first_code.start)
        loader_code = (AddressRange){entry->start, entry->end};
    recorder_unlock();
}

static uint64_t read_clock_ns(Thread *thread) {
    GuestAddress pc = thread->context.pc;
    if (pc < loader_code.start || pc >= loader_code.end) pinned_note_uses(thread, 1);
    return pinned_uptime_ns(thread);
}

static void before_exec(Thread *thread, ToolCarried *carried) {
    pinned_count_work(thread);
    PinnedClock clock = pinned_clock_save();
    carried->words[CARRIED_ELAPSED] = clock.elapsed_ns;
    carried->words[CARRIED_WORKED] = clock.worked_ns;
    carried->words[CARRIED_RANDOM] = deterministic_thread(thread)->random_state;
}

// Each thread has a series of its own, so that the order in which threads run does not matter.
static void before_spawn(Thread *parent, const Spawn *spawn) {
    (void)spawn;
    deterministic_thread(parent)->child_random_state = pinned_random(parent);
}

static void inherit(Thread *child, const Thread *parent, const Spawn *spawn) {
    begin_thread(child, deterministic_thread(parent)->child_random_state);
    turns_inherit(child, thread_current(), spawn);
}

static void after_fork(Thread *thread, bool is_child) {
    if (!is_child) return;
    const GuestAddress tid_word = member_of(thread)->child_tid_word;
    begin_thread(thread, deterministic_thread(thread)->child_random_state);
    member_of(thread)->tid_word = tid_word;
    turns_reset_after_fork();
    futexes_reset_after_fork();
}

static void thread_ends(Thread *thread) {
    futexes_end_thread(thread);
    turns_end_thread(thread);
}

Tool deterministic_tool = {
    .name = DETERMINISTIC_TOOL_NAME,
    .thread_state_bytes = sizeof(DeterministicThread),
    .configure = configure,
    .before_load = before_load,
    .after_load = after_load,
    .code_mapped = code_mapped,
    .before_exec = before_exec,
    .before_spawn = before_spawn,
    .inherit = inherit,
    .after_fork = after_fork,
    .child_begins = turns_begin_child,
    .thread_ends = thread_ends,
    .wrap_syscall = wrap_syscall,
    .enters_kernel = turns_enter_kernel,
    .leaves_kernel = turns_leave_kernel,
    .absorb_signal = turns_absorb_signal,
    .busy_waits = turns_busy_wait,
    .reaches_work_limit = turns_reach_work_limit,
    .read_clock_ns = read_clock_ns,
    .fill_random = pinned_fill_random,
    .file_contents = pinned_cpus_file,
};
