#include "recorder/linux/seccomp.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/definitions.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

static _Atomic bool has_filter;

// Sets recorder.filtered, after making the calls that would otherwise be needed later.
static void avoid_calls_from_now_on(const Thread *caller) {
    if (recorder.filtered) return;
    recorder_lock();
    for (Thread *thread = thread_first(); thread; thread = thread->next)
        ring_guard_all(&thread->ring);
    definitions_guard_all();
    recorder.filtered = true;
    if (!tool_needs.obeys_seccomp_filters) signals_install_defaults(caller);
    recorder_unlock();
}

enum { ANY_CALL = -1 };

// Adds rules that allow a call with this number which returns to this address. Any other goes on to
// the rules after them. BPF compares 32 bits at a time, and a jump gives the rules to skip.
static void add_exemption(struct sock_fprog *filter, const uint8_t *address, long number) {
    enum { ADDRESS = offsetof(struct seccomp_data, instruction_pointer) };
    const struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(uintptr_t)address, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)((uintptr_t)address >> 32), 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, number != ANY_CALL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_IMM, 0), // the program's filter expects to start with 0
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) filter->filter[filter->len++] = rules[i];
}

// Returns false if the program's filter cannot be read, or leaves no room.
static bool build_filter(struct sock_fprog *filter, GuestAddress given_address) {
    add_exemption(filter, arch_own_syscall_return, ANY_CALL);
    add_exemption(filter, arch_signal_restorer_return, ANY_CALL);
    add_exemption(filter, arch_unmap_and_exit_return, ANY_CALL);
    add_exemption(filter, arch_interruptible_syscall_return, SYS_rt_sigprocmask);
    struct sock_fprog given;
    if (!guest_read(&given, given_address, sizeof given) || !given.len ||
        given.len > BPF_MAXINSNS - filter->len ||
        !guest_read(filter->filter + filter->len, (GuestAddress)given.filter,
                    given.len * sizeof *given.filter))
        return false;
    filter->len += given.len;
    return true;
}

static long install_filter(Syscall *call) {
    struct sock_filter rules[BPF_MAXINSNS];
    struct sock_fprog filter = {.filter = rules};
    bool exempts_recorder = build_filter(&filter, call->arguments[2]);
    if (exempts_recorder) call->arguments[2] = (uint64_t)&filter;
    if (!exempts_recorder || tool_needs.obeys_seccomp_filters)
        avoid_calls_from_now_on(call->thread);
    has_filter = true;
    return syscall_pass(call);
}

long seccomp_handle(Syscall *call) {
    const uint64_t *a = call->arguments;
    bool by_prctl = call->number == SYS_prctl;
    bool is_strict =
        by_prctl ? a[1] == SECCOMP_MODE_STRICT : a[0] == SECCOMP_SET_MODE_STRICT && !a[1];
    bool is_filter = by_prctl ? a[1] == SECCOMP_MODE_FILTER : a[0] == SECCOMP_SET_MODE_FILTER;
    if (is_filter && a[2]) return install_filter(call); // with none, it is a test for support
    if (is_strict) avoid_calls_from_now_on(call->thread);
    return syscall_pass(call);
}

// The filters are asked about a call by making it in a spoilt form. Each of these calls fails with
// EINVAL, and does nothing, if one bit is set in one argument. Any other result came from a filter.
// Filters look at rights and flags, so they judge the spoilt call as they would the real one.
static const struct {
    long number;
    int argument;
    uint64_t bit;
} spoilers[] = {
    {SYS_mmap, 5, 1},         {SYS_munmap, 0, 1},        {SYS_mremap, 0, 1},
    {SYS_mprotect, 0, 1},     {SYS_pkey_mprotect, 0, 1}, {SYS_madvise, 0, 1},
    {SYS_shmat, 0, 1U << 31}, {SYS_shmdt, 0, 1},         {SYS_mlockall, 0, 1U << 30},
    {SYS_rt_sigaction, 3, 1},
};

bool seccomp_refuses(const Syscall *call, long *result) {
    for (size_t i = 0; has_filter && i < COUNT_OF(spoilers); i++) {
        if (spoilers[i].number != call->number) continue;
        Syscall spoilt = *call;
        spoilt.arguments[spoilers[i].argument] |= spoilers[i].bit;
        *result = syscall_pass(&spoilt);
        return *result != -EINVAL;
    }
    return false;
}
