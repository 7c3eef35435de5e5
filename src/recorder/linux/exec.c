#include "recorder/linux/exec.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/address_map.h"
#include "recorder/core/modes.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/arena_mapping.h"
#include "recorder/linux/exit.h"
#include "recorder/linux/identity.h"
#include "recorder/linux/memory_layout.h"
#include "recorder/linux/memory_limits.h"
#include "recorder/linux/sys.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// The state of a process that lasts across an exec, and that the recorder keeps in the kernel's
// place. One recorder leaves it for the next in the thread's slot.
typedef struct {
    bool present, foreign_pid, foreign_children;
    int host_pid;
    VdsoLayout vdso;
    MemoryLimits limits;
    SignalSet ignored_faults;
    ToolCarried tools[RUN_MAX_TOOLS];
} CarriedState;

_Static_assert(sizeof(CarriedState) <= sizeof(((SlotControl *)0)->carried), "it fits in the slot");

static void leave_state(Thread *thread) {
    CarriedState carried = {
        .present = true,
        .foreign_pid = thread->foreign_pid,
        .foreign_children = thread->foreign_children,
        .host_pid = thread->host_pid,
        .vdso = memory_layout_vdso,
        .limits = memory_limits,
        .ignored_faults = signals_ignored_faults(thread),
    };
    tools_before_exec(thread, carried.tools);
    memcpy(thread->ring.control->carried, &carried, sizeof carried);
}

static MemoryLimits real_limits(void) {
    MemoryLimits limits = {0};
    SYS(SYS_getrlimit, RLIMIT_AS, &limits.address_space);
    SYS(SYS_getrlimit, RLIMIT_DATA, &limits.data);
    return limits;
}

static void set_real_limits(const MemoryLimits *limits) {
    SYS(SYS_setrlimit, RLIMIT_AS, &limits->address_space);
    SYS(SYS_setrlimit, RLIMIT_DATA, &limits->data);
}

// The program's limits are kept as numbers, so the recorder can have all that the kernel allows.
static MemoryLimits lift_soft_limits(void) {
    const MemoryLimits before = real_limits();
    const rlim_t address_space = before.address_space.rlim_max, data = before.data.rlim_max;
    set_real_limits(&(MemoryLimits){{address_space, address_space}, {data, data}});
    return before;
}

bool exec_arrive(Thread *thread, ToolCarried for_tools[RUN_MAX_TOOLS]) {
    CarriedState carried;
    memcpy(&carried, thread->ring.control->carried, sizeof carried);
    atomic_store(&thread->ring.control->in_syscall, 0);
    memory_limits = carried.present ? carried.limits : lift_soft_limits();
    thread->foreign_pid = carried.foreign_pid;
    thread->foreign_children = carried.foreign_children;
    thread->host_pid = carried.host_pid;
    memory_layout_vdso = carried.vdso;
    memcpy(for_tools, carried.tools, sizeof carried.tools);
    signals_ignore_faults(thread, carried.ignored_faults, true);
    return carried.present;
}

typedef struct {
    int directory, flags;
    GuestAddress arguments, environment;
    char path[PATH_MAX];
    char name[PATH_MAX + 32]; // as the new program is told it
} ExecTarget;

static bool read_target(ExecTarget *target, const Syscall *call) {
    bool at = call->number == SYS_execveat;
    const uint64_t *arguments = call->arguments + at;
    target->directory = at ? (int)call->arguments[0] : AT_FDCWD;
    target->flags = at ? (int)call->arguments[4] : 0;
    target->arguments = arguments[1];
    target->environment = arguments[2];
    if (!guest_read_string(target->path, arguments[0], sizeof target->path)) return false;
    if (target->directory == AT_FDCWD || target->path[0] == '/')
        format_text(target->name, sizeof target->name, "%s", target->path);
    else
        format_text(target->name, sizeof target->name, "/dev/fd/%d%s%s", target->directory,
                    target->path[0] ? "/" : "", target->path);
    return true;
}

// The new program must inherit the program's own mask and pending signals.
static long exec_with_true_signals(Thread *thread, long number, const uint64_t *arguments) {
    exit_publish_other_threads(thread);
    TOOLS_CALL(enters_kernel, thread, number);
    atomic_store(&thread->ring.control->in_syscall, 1);
    long result = signals_syscall_with_true_mask(thread, number, arguments);
    atomic_store(&thread->ring.control->in_syscall, 0);
    TOOLS_CALL(leaves_kernel, thread, result);
    return result;
}

// `problem` ends a sentence about the target; NULL if the user needs no warning.
static long exec_natively(Syscall *call, const ExecTarget *target, const char *problem) {
    Thread *thread = call->thread;
    SlotControl *control = thread->ring.control;
    if (problem)
        format_text(control->native_exec, sizeof control->native_exec, "%.200s %s", target->name,
                    problem);
    control->execs_natively = true;
    ring_publish_now(&thread->ring);
    // The new program inherits the signals that are ignored, but the kernel cannot be told of the
    // fault signals among them while other threads need those.
    bool alone = thread->own_process || thread_is_alone();
    SignalSet ignored = alone ? signals_ignored_faults(thread) : 0;
    signals_ignore_faults(thread, ignored, true);
    // It also inherits the limits. Only the soft ones are lowered, since a hard one could not be
    // raised again if the exec fails.
    MemoryLimits before = real_limits(), lowered = before;
    lowered.address_space.rlim_cur = memory_limits.address_space.rlim_cur;
    lowered.data.rlim_cur = memory_limits.data.rlim_cur;
    set_real_limits(&lowered);
    long result = exec_with_true_signals(thread, call->number, call->arguments);
    set_real_limits(&before);
    signals_ignore_faults(thread, ignored, false);
    control->native_exec[0] = 0;
    control->execs_natively = false;
    return result;
}

// Returns the number of pointers before the null one, or -1.
static long count_vector(GuestAddress vector) {
    long count = 0;
    for (uint64_t pointer; vector; vector += 8, count++) {
        if (!guest_read(&pointer, vector, 8)) return -1;
        if (!pointer) break;
    }
    return count;
}

static long exec_recorder(Thread *thread, const ExecTarget *target, const char *recorder_path,
                          RecorderLaunch launch) {
    long argument_count = count_vector(target->arguments);
    long environment_count = count_vector(target->environment);
    if (argument_count < 0 || environment_count < 0) return -EFAULT;
    launch.argument_count = (unsigned)argument_count;
    char launch_text[RECORDER_LAUNCH_BYTES];
    format_text(launch_text, sizeof launch_text, RECORDER_LAUNCH_FORMAT,
                RECORDER_LAUNCH_FIELDS(launch));
    enum { OWN_ARGUMENTS = 3 }; // PATH LAUNCH FILE, as in trace/arena.h
    size_t size_bytes = 8 * (size_t)(OWN_ARGUMENTS + argument_count + environment_count + 1);
    recorder_lock();
    const char **words = recorder_map(size_bytes, PROT_READ | PROT_WRITE);
    thread->exec_arguments.memory = words;
    thread->exec_arguments.size_bytes = size_bytes;
    recorder_unlock();
    words[0] = recorder_path;
    words[1] = launch_text;
    words[2] = target->name;
    guest_read(words + OWN_ARGUMENTS, target->arguments, 8 * (size_t)argument_count);
    guest_read(words + OWN_ARGUMENTS + argument_count, target->environment,
               8 * (size_t)environment_count);

    modes_add_progress(thread);
    leave_state(thread);
    SYS(SYS_fcntl, launch.program_fd, F_SETFD, 0);
    const char *environment[] = {RECORDER_ENVIRONMENT, NULL};
    uint64_t by_name[SYSCALL_ARGUMENT_COUNT] = {(uint64_t)recorder_path, (uint64_t)words,
                                                (uint64_t)environment};
    uint64_t by_fd[SYSCALL_ARGUMENT_COUNT] = {(uint64_t)launch.recorder_fd, (uint64_t) "",
                                              (uint64_t)words, (uint64_t)environment,
                                              AT_EMPTY_PATH};
    long result = launch.recorder_fd < 0 ? exec_with_true_signals(thread, SYS_execve, by_name)
                                         : exec_with_true_signals(thread, SYS_execveat, by_fd);
    recorder_lock();
    recorder_unmap(words, size_bytes);
    thread->exec_arguments.memory = NULL;
    recorder_unlock();
    return result;
}

// Returns only if the exec did not happen: with a negated errno, or because of a signal.
static long follow_exec(Thread *thread, const ExecTarget *target, int program_fd) {
    RecorderLaunch launch = {.program_fd = program_fd, .slot = thread->ring.slot};
    const char *recorder_path = host_files_hand_over(thread, &launch);
    if (!recorder_path) return -EACCES;
    long result = exec_recorder(thread, target, recorder_path, launch);
    host_files_take_back(&launch);
    return result;
}

static void describe_failure(Program *program, long result) {
    const char *error = strerrordesc_np((int)-result);
    format_text(program->problem, sizeof program->problem,
                "could not be followed, because misscope's recorder did not start there (%s)",
                error ? error : "unknown error");
}

// The interpreter of a script that is run through a descriptor is given /dev/fd/N as its name. The
// kernel refuses that if the exec would close the descriptor.
static bool is_unreachable_script(const ExecTarget *target, const Program *program) {
    return program->script_word_count && strcmp(target->name, target->path) != 0 &&
           (SYS(SYS_fcntl, target->directory, F_GETFD) & FD_CLOEXEC);
}

// Whatever fails here is left to the kernel, which alone knows whether the program's own exec fails
// too, and with which error.
long exec_handle(Syscall *call) {
    Thread *thread = call->thread;
    ExecTarget target;
    if (!read_target(&target, call)) return exec_natively(call, &target, NULL);
    const char *path = identity_resolve(thread, target.directory, target.path);
    if (path != target.path) call->arguments[call->number == SYS_execveat] = (uint64_t)path;
    if (thread->ring.slot == NO_SLOT || !recorder_attached() ||
        tools_want_native_exec(target.name, call->arguments[1 + (call->number == SYS_execveat)]))
        return exec_natively(call, &target, NULL);
    if (target.flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return exec_natively(call, &target, "was started with flags that misscope does not know");

    int fd = program_open_file(target.directory, path, target.flags);
    if (fd == -ENOENT && path[0]) return fd; // as in a search of PATH
    if (!arena_mapping_is_in_reach()) {
        if (fd >= 0) SYS(SYS_close, fd);
        return exec_natively(call, &target,
                             "has another user or IPC namespace, where misscope cannot follow it "
                             "under a hard limit on the size of files (ulimit -f)");
    }
    Program program;
    long result = -ENOEXEC;
    if (program_open(&program, fd, target.name)) {
        program_close(&program);
        if (!is_unreachable_script(&target, &program)) result = follow_exec(thread, &target, fd);
        describe_failure(&program, result);
    }
    if (fd >= 0) SYS(SYS_close, fd);
    if (result == SYSCALL_NOT_STARTED || result == SYSCALL_RESTART) return result;
    return exec_natively(call, &target, program.problem);
}
