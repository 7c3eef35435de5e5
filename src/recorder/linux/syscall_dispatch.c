#include "recorder/linux/syscall_dispatch.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/log.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/clone.h"
#include "recorder/linux/confinement.h"
#include "recorder/linux/exec.h"
#include "recorder/linux/exit.h"
#include "recorder/linux/file_kinds.h"
#include "recorder/linux/host_files.h"
#include "recorder/linux/identity.h"
#include "recorder/linux/mapping_report.h"
#include "recorder/linux/memory.h"
#include "recorder/linux/memory_limits.h"
#include "recorder/linux/memory_locks.h"
#include "recorder/linux/namespace_init.h"
#include "recorder/linux/seccomp.h"
#include "recorder/linux/signal_calls.h"
#include "recorder/linux/sync_report.h"
#include "recorder/linux/sys.h"
#include "recorder/linux/syscall_report.h"

#include <string.h>
#include <sys/prctl.h>

static long not_implemented(Syscall *call) {
    (void)call;
    return -ENOSYS;
}

// The kernel never sees the program's own addresses, so it could not abort a restartable sequence.
// glibc asks once in every program, and hardly uses the answer. A second call comes from a library
// that does, and the host then warns that its slower path was profiled.
static long refuse_rseq(Syscall *call) {
    static _Atomic bool asked;
    if (atomic_exchange(&asked, true)) recorder.arena->rseq_was_wanted = 1;
    return not_implemented(call);
}

static long handle_prctl(Syscall *call) {
    enum { SET_SYSCALL_USER_DISPATCH = 59, SET_MEMORY_DENY_WRITE_EXECUTE = 65 };
    int option = (int)call->arguments[0];
    // The first picks out calls by their address, which is the recorder's for all of them. The
    // second would forbid the code cache.
    if (option == SET_SYSCALL_USER_DISPATCH || option == SET_MEMORY_DENY_WRITE_EXECUTE)
        return -EINVAL;
    if (option == PR_SET_SECCOMP) return seccomp_handle(call);
    confinement_prepare_prctl(call->thread, option);
    long result = syscall_pass(call);
    if (option == PR_SET_THP_DISABLE && result == 0) {
        recorder_lock();
        mapping_report_huge_limit();
        recorder_unlock();
    }
    SlotControl *control = call->thread->ring.control;
    if (option == PR_SET_NAME && result == 0)
        guest_read_string(control->name, call->arguments[1], sizeof control->name);
    return result;
}

static SyscallHandler *const handlers[SYSCALL_TABLE_SIZE] = {
    [SYS_mmap] = memory_mmap,
    [SYS_munmap] = memory_munmap,
    [SYS_mremap] = memory_mremap,
    [SYS_mprotect] = memory_mprotect,
    [SYS_pkey_mprotect] = memory_mprotect,
    [SYS_madvise] = memory_madvise,
    [SYS_brk] = memory_brk,
    [SYS_shmat] = memory_shmat,
    [SYS_shmdt] = memory_shmdt,
    [SYS_io_setup] = memory_io_setup,
    [SYS_io_destroy] = memory_io_destroy,
    [SYS_mlock] = memory_locks_lock,
    [SYS_mlock2] = memory_locks_lock,
    [SYS_mlockall] = memory_locks_lock_all,
    [SYS_munlockall] = memory_locks_unlock_all,
    [SYS_write] = memory_write_file,
    [SYS_writev] = memory_write_file,
    [SYS_pwrite64] = memory_write_file,
    [SYS_pwritev] = memory_write_file,
    [SYS_pwritev2] = memory_write_file,
    [SYS_getrlimit] = memory_limits_handle,
    [SYS_setrlimit] = memory_limits_handle,
    [SYS_prlimit64] = memory_limits_handle,

    [SYS_rt_sigaction] = signal_calls_sigaction,
    [SYS_rt_sigprocmask] = signal_calls_sigprocmask,
    [SYS_rt_sigreturn] = signal_calls_sigreturn,
    [SYS_sigaltstack] = signal_calls_sigaltstack,
    [SYS_kill] = signal_calls_kill,

    [SYS_clone] = clone_handle,
    [SYS_clone3] = clone_handle,
    [SYS_exit] = exit_thread,
    [SYS_exit_group] = exit_whole_process,
    [SYS_execve] = exec_handle,
    [SYS_execveat] = exec_handle,

    [SYS_unshare] = confinement_change_namespace,
    [SYS_setns] = confinement_change_namespace,
    [SYS_chroot] = confinement_enter,
    [SYS_pivot_root] = confinement_enter,
    [SYS_capset] = confinement_enter,
    [SYS_setgroups] = confinement_enter,
    [NR_LANDLOCK_RESTRICT_SELF] = confinement_enter,
    [SYS_setuid] = confinement_set_ids,
    [SYS_setreuid] = confinement_set_ids,
    [SYS_setresuid] = confinement_set_ids,
    [SYS_setfsuid] = confinement_set_ids,
    [SYS_setgid] = confinement_set_ids,
    [SYS_setregid] = confinement_set_ids,
    [SYS_setresgid] = confinement_set_ids,
    [SYS_setfsgid] = confinement_set_ids,

    [SYS_close] = host_files_use,
    [SYS_dup] = host_files_use,
    [SYS_fcntl] = host_files_use,
    [SYS_fstat] = host_files_use,
    [SYS_ioctl] = host_files_use,
    [SYS_dup3] = host_files_replace,
    [SYS_close_range] = host_files_close_range,
    [SYS_getdents64] = host_files_list,

    [SYS_readlinkat] = identity_readlink,
    [SYS_openat] = identity_follow_path,
    [SYS_openat2] = identity_follow_path,
    [SYS_newfstatat] = identity_follow_path,
    [SYS_statx] = identity_follow_path,

    [SYS_prctl] = handle_prctl,
    [SYS_seccomp] = seccomp_handle,
    [SYS_rseq] = refuse_rseq,
    [NR_MAP_SHADOW_STACK] = not_implemented, // translated calls and returns would trip it

#if ARCH_HAS_LEGACY_SYSCALLS
    [SYS_fork] = clone_handle,
    [SYS_vfork] = clone_handle,
    [SYS_dup2] = host_files_replace,
    [SYS_readlink] = identity_readlink,
    [SYS_open] = identity_follow_path,
    [SYS_stat] = identity_follow_path,
#endif
};

static long handle(Syscall *call) {
    SyscallHandler *handler = NULL;
    if ((unsigned long)call->number < SYSCALL_TABLE_SIZE) handler = handlers[call->number];
    long result;
    if (seccomp_refuses(call, &result) || arch_handle_syscall(call, &result)) return result;
    return (handler ? handler : syscall_pass)(call);
}

long tool_continue_syscall(Syscall *call) {
    unsigned first = call->next_tool;
    for (unsigned i = first; active_tools[i]; i++) {
        if (!active_tools[i]->wrap_syscall) continue;
        call->next_tool = i + 1;
        long result = active_tools[i]->wrap_syscall(call);
        call->next_tool = first;
        return result;
    }
    // The call may be the last, and must not take with it what the tools have just sent.
    if (!spin_holds_trace(&call->thread->spin)) ring_publish(&call->thread->ring);
    return handle(call);
}

static void count_syscall(Thread *thread, int change) {
    _Atomic uint64_t *count = &thread->ring.control->syscalls;
    atomic_store_explicit(count, atomic_load(count) + (uint64_t)change, memory_order_relaxed);
}

// A call has two lines, since it may block between them, or never return.
static void log_call(const Syscall *call) {
    const uint64_t *a = call->arguments;
    log_line(DEBUG_SYSCALLS, "call %ld %s(%#lx, %#lx, %#lx, %#lx, %#lx, %#lx)", call->number,
             arch_syscall_name(call->number), a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void log_result(const Syscall *call, long result) {
    const char *name = arch_syscall_name(call->number);
    const char *error = sys_failed(result) ? strerrorname_np((int)-result) : NULL;
    if (call->replaced_registers)
        log_line(DEBUG_SYSCALLS, "%s goes on at 0x%lx", name, call->thread->context.pc);
    else if (result == SYSCALL_NOT_STARTED || result == SYSCALL_RESTART)
        log_line(DEBUG_SYSCALLS, "%s is made again after a signal", name);
    else if (error)
        log_line(DEBUG_SYSCALLS, "%s fails with %s", name, error);
    else
        log_line(DEBUG_SYSCALLS, "%s returns %ld (%#lx)", name, result, result);
}

void syscall_dispatch(Thread *thread) {
    Context *context = &thread->context;
    Syscall call = {.thread = thread, .number = arch_syscall_number(context)};
    arch_syscall_arguments(context, call.arguments);
    SyscallClobbers clobbers = arch_begin_syscall(context);
    if (recorder_debugs(DEBUG_SYSCALLS)) log_call(&call);
    // The call may block for ever, or be the last.
    if (!spin_holds_trace(&thread->spin)) ring_publish(&thread->ring);
    count_syscall(thread, 1);

    long result = SYSCALL_NOT_STARTED;
    CallStart start = {0};
    uint64_t point_before = 0;
    if (!context->signal_waiting) {
        if (call.number == SYS_exit_group) namespace_init_await(thread);
        start = syscall_report_start(&call);
        point_before = sync_report_start(&call);
        result = tool_continue_syscall(&call);
    }
    if (recorder_debugs(DEBUG_SYSCALLS)) log_result(&call, result);
    if (call.replaced_registers) return;
    if (result != SYSCALL_NOT_STARTED && result != SYSCALL_RESTART) {
        file_kinds_forget_closed(&call);
        syscall_report_result(&call, start, result);
        sync_report_result(&call, point_before, result);
    }
    // To the program, such a signal came just before the instruction.
    if (result == SYSCALL_NOT_STARTED) {
        arch_cancel_syscall(context, clobbers);
        count_syscall(thread, -1);
        thread->syscalls_owed++;
    }
    if (result == SYSCALL_NOT_STARTED || result == SYSCALL_RESTART)
        arch_repeat_syscall(context);
    else
        arch_set_syscall_result(context, result);
}
