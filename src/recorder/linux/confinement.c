#include "recorder/linux/confinement.h"

#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/host_files.h"
#include "recorder/linux/sys.h"

#include <linux/sched.h>
#include <sys/prctl.h>

long confinement_enter(Syscall *call) {
    host_files_park(call->thread);
    return syscall_pass(call);
}

// Shells, make and posix_spawn set ids to what they are already, which needs no parking.
static bool changes_ids(const Syscall *call) {
    long number = call->number;
    bool of_user = number == SYS_setuid || number == SYS_setreuid || number == SYS_setresuid ||
                   number == SYS_setfsuid;
    unsigned count = number == SYS_setresuid || number == SYS_setresgid ? 3
                     : number == SYS_setreuid || number == SYS_setregid ? 2
                                                                        : 1;
    uint32_t own = (uint32_t)SYS(of_user ? SYS_getuid : SYS_getgid);
    for (unsigned i = 0; i < count; i++) {
        uint32_t id = (uint32_t)call->arguments[i];
        if (id != own && id != UINT32_MAX) return true;
    }
    return false;
}

long confinement_set_ids(Syscall *call) {
    return !recorder.filtered && changes_ids(call) ? confinement_enter(call) : syscall_pass(call);
}

void confinement_prepare_namespaces(Thread *thread, uint64_t flags) {
    if (flags & (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID)) host_files_park(thread);
}

long confinement_change_namespace(Syscall *call) {
    Thread *thread = call->thread;
    bool is_setns = call->number == SYS_setns;
    uint64_t kinds = (uint32_t)call->arguments[is_setns];
    if (is_setns && !kinds) kinds = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID; // it could be any
    confinement_prepare_namespaces(thread, kinds);
    long result = syscall_pass(call);
    if (result == 0 && (kinds & CLONE_NEWPID)) thread->foreign_children = true;
    if (result == 0 && (kinds & CLONE_FILES)) host_files_unshare(thread);
    return result;
}

// These take capabilities away at the next exec, and /proc shows the descriptors of a process only
// to those who have all of its capabilities.
void confinement_prepare_prctl(Thread *thread, int option) {
    if (option == PR_CAPBSET_DROP || option == PR_SET_SECUREBITS || option == PR_CAP_AMBIENT)
        host_files_park(thread);
}
