#include "recorder/linux/syscalls.h"

#include "recorder/arch/x86_64/emulate.h"
#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/clone.h"
#include "recorder/linux/confinement.h"
#include "recorder/linux/exec.h"
#include "recorder/linux/host_files.h"
#include "recorder/linux/identity.h"
#include "recorder/linux/memory.h"
#include "recorder/linux/namespace_init.h"
#include "recorder/linux/seccomp.h"
#include "recorder/linux/sys.h"

#include <asm/prctl.h>
#include <sys/prctl.h>

long syscall_pass(Syscall *call) {
    SlotControl *control = call->thread->ring.control;
    atomic_store_explicit(&control->in_syscall, 1, memory_order_relaxed);
    long result = signals_pass_syscall(call);
    atomic_store_explicit(&control->in_syscall, 0, memory_order_relaxed);
    return result;
}

static long not_implemented(Syscall *call) {
    (void)call;
    return -ENOSYS;
}

// The kernel never sees the program's own addresses, so it could not abort a sequence. glibc asks
// once in every program and hardly uses it; whoever asks again wanted it.
static long refuse_rseq(Syscall *call) {
    static _Atomic bool asked;
    if (atomic_exchange(&asked, true)) recorder.arena->rseq_was_wanted = 1;
    return not_implemented(call);
}

static long handle_arch_prctl(Syscall *call) {
    enum { SET_CPUID = 0x1012, FIRST_SHADOW_STACK = 0x5001, LAST_SHADOW_STACK = 0x5005 };
    Context *context = &call->thread->context;
    int code = (int)call->arguments[0];
    uint64_t value = call->arguments[1];
    if (code == ARCH_GET_GS) return guest_write(value, &context->gs_base, 8) ? 0 : -EFAULT;
    if (code == ARCH_SET_GS) {
        if (value >= USER_ADDRESS_LIMIT) return -EPERM;
        context->gs_base = value;
        return 0;
    }
    if (code == SET_CPUID) return -ENODEV;
    if (code >= FIRST_SHADOW_STACK && code <= LAST_SHADOW_STACK) return -EINVAL;
    long result;
    if (cpuid_is_pinned() && pinned_state_arch_prctl(code, value, &result)) return result;
    result = SYS_FOR_PROGRAM(SYS_arch_prctl, code, value);
    if (code == ARCH_SET_FS && result == 0) context->fs_base = value;
    return result;
}

// The pinned processor has no protection keys, and its signal frames no room for their rights.
static long handle_pkey_alloc(Syscall *call) {
    return cpuid_is_pinned() ? -ENOSPC : syscall_pass(call);
}

static long handle_prctl(Syscall *call) {
    enum { SET_SYSCALL_USER_DISPATCH = 59, SET_MEMORY_DENY_WRITE_EXECUTE = 65 };
    int option = (int)call->arguments[0];
    // One works by the address of the call, and the other would forbid the code cache.
    if (option == SET_SYSCALL_USER_DISPATCH || option == SET_MEMORY_DENY_WRITE_EXECUTE)
        return -EINVAL;
    if (option == PR_SET_SECCOMP) return seccomp_handle(call);
    confinement_prepare_prctl(call->thread, option);
    long result = syscall_pass(call);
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
    [SYS_mlockall] = memory_mlockall,
    [SYS_munlockall] = memory_munlockall,
    [SYS_write] = memory_write_file,
    [SYS_writev] = memory_write_file,
    [SYS_pwrite64] = memory_write_file,
    [SYS_pwritev] = memory_write_file,
    [SYS_pwritev2] = memory_write_file,
    [SYS_getrlimit] = memory_rlimit,
    [SYS_setrlimit] = memory_rlimit,
    [SYS_prlimit64] = memory_rlimit,

    [SYS_rt_sigaction] = signals_sigaction,
    [SYS_rt_sigprocmask] = signals_sigprocmask,
    [SYS_rt_sigreturn] = signals_sigreturn,
    [SYS_sigaltstack] = signals_sigaltstack,
    [SYS_kill] = signals_kill,

    [SYS_clone] = clone_handle,
    [SYS_clone3] = clone_handle,
    [SYS_fork] = clone_handle,
    [SYS_vfork] = clone_handle,
    [SYS_exit] = clone_exit_thread,
    [SYS_exit_group] = clone_exit_process,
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
    [SYS_dup2] = host_files_replace,
    [SYS_dup3] = host_files_replace,
    [SYS_close_range] = host_files_close_range,
    [SYS_getdents64] = host_files_list,

    [SYS_readlink] = identity_readlink,
    [SYS_readlinkat] = identity_readlink,
    [SYS_open] = identity_follow_path,
    [SYS_openat] = identity_follow_path,
    [SYS_openat2] = identity_follow_path,
    [SYS_stat] = identity_follow_path,
    [SYS_newfstatat] = identity_follow_path,
    [SYS_statx] = identity_follow_path,

    [SYS_arch_prctl] = handle_arch_prctl,
    [SYS_pkey_alloc] = handle_pkey_alloc,
    [SYS_prctl] = handle_prctl,
    [SYS_seccomp] = seccomp_handle,
    [SYS_rseq] = refuse_rseq,
    [NR_MAP_SHADOW_STACK] = not_implemented,
};

long syscall_handle(Syscall *call) {
    SyscallHandler *handler = NULL;
    if ((unsigned long)call->number < SYSCALL_TABLE_SIZE) handler = handlers[call->number];
    long result;
    if (seccomp_refuses(call, &result)) return result;
    return (handler ? handler : syscall_pass)(call);
}

static void count_syscall(Thread *thread, int change) {
    _Atomic uint64_t *count = &thread->ring.control->syscalls;
    atomic_store_explicit(count, atomic_load(count) + (uint64_t)change, memory_order_relaxed);
}

void syscall_run(Thread *thread) {
    enum { SYSCALL_INSTRUCTION_BYTES = 2 };
    Context *context = &thread->context;
    uint64_t *registers = context->registers;
    Syscall call = {
        .thread = thread,
        .number = (int)registers[RAX],
        .arguments = {registers[RDI], registers[RSI], registers[RDX], registers[R10], registers[R8],
                      registers[R9]},
    };
    uint64_t old_rcx = registers[RCX], old_r11 = registers[R11];
    registers[RCX] = context->pc;
    registers[R11] = context->flags;
    // The call may block for ever, or be the last.
    ring_publish(&thread->ring);
    count_syscall(thread, 1);

    long result = SYSCALL_NOT_STARTED;
    if (!context->signal_waiting) {
        if (call.number == SYS_exit_group) namespace_init_await(thread);
        result = tool_continue_syscall(&call);
    }
    if (call.replaced_registers) return;
    if (result == SYSCALL_NOT_STARTED) {
        registers[RCX] = old_rcx;
        registers[R11] = old_r11;
        count_syscall(thread, -1);
        thread->syscalls_owed++;
    }
    if (result == SYSCALL_NOT_STARTED || result == SYSCALL_RESTART)
        context->pc -= SYSCALL_INSTRUCTION_BYTES;
    else
        registers[RAX] = (uint64_t)result;
}
