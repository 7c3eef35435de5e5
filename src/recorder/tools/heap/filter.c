#include "recorder/tools/heap/filter.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

static const struct {
    uint32_t number;
    FilterNeeds need;
} needed_calls[] = {
    {SYS_futex, NEEDS_FUTEX},
    {SYS_mprotect, NEEDS_MPROTECT},
    {SYS_rt_sigreturn, NEEDS_SIGRETURN},
    {SYS_sched_yield, NEEDS_YIELD},
    {SYS_rt_sigaction, NEEDS_RAISE},
    {SYS_rt_sigprocmask, NEEDS_RAISE},
    {SYS_tgkill, NEEDS_RAISE},
};

static _Atomic unsigned refused;

bool filter_allows(unsigned needs) {
    return !(refused & needs);
}

static bool jump_is_taken(const struct sock_filter *rule, uint32_t value) {
    switch (BPF_OP(rule->code)) {
    case BPF_JEQ:
        return value == rule->k;
    case BPF_JGT:
        return value > rule->k;
    case BPF_JGE:
        return value >= rule->k;
    default:
        return value & rule->k;
    }
}

// Runs the filter for a call of which only the number is known. A filter that looks at anything
// else for this call, or that computes, is taken to refuse it.
static bool allows_call(const struct sock_fprog *filter, uint32_t number) {
    uint32_t value = 0;
    struct sock_filter rule;
    for (uint64_t at = 0;
         at < filter->len && guest_read(&rule, (GuestAddress)(filter->filter + at), sizeof rule);
         at++) {
        bool loads = rule.code == (BPF_LD | BPF_W | BPF_ABS);
        if (loads && rule.k == offsetof(struct seccomp_data, nr))
            value = number;
        else if (loads && rule.k == offsetof(struct seccomp_data, arch))
            value = ARCH_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
        else if (rule.code == (BPF_JMP | BPF_JA))
            at += rule.k;
        else if (BPF_CLASS(rule.code) == BPF_JMP && BPF_SRC(rule.code) == BPF_K)
            at += jump_is_taken(&rule, value) ? rule.jt : rule.jf;
        else
            return rule.code == (BPF_RET | BPF_K) &&
                   (rule.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ALLOW;
    }
    return false;
}

bool filter_note(const Syscall *call) {
    const uint64_t *a = call->arguments;
    bool by_prctl = call->number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP;
    if (!by_prctl && call->number != SYS_seccomp) return false;
    if (by_prctl ? a[1] == SECCOMP_MODE_STRICT : a[0] == SECCOMP_SET_MODE_STRICT && !a[1]) {
        refused |= ~(unsigned)NEEDS_SIGRETURN;
        return true;
    }
    struct sock_fprog filter;
    if (!(by_prctl ? a[1] == SECCOMP_MODE_FILTER : a[0] == SECCOMP_SET_MODE_FILTER) || !a[2] ||
        !guest_read(&filter, a[2], sizeof filter))
        return false;
    for (size_t i = 0; i < COUNT_OF(needed_calls); i++)
        if (!allows_call(&filter, needed_calls[i].number)) refused |= needed_calls[i].need;
    return true;
}
