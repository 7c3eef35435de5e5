#include "recorder/linux/memory_limits.h"

#include "recorder/core/address_map.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

MemoryLimits memory_limits;

bool memory_limits_allow(uint64_t more_bytes, unsigned mapping_flags) {
    enum { UNCOUNTED = MAPPING_RECORDER | MAPPING_STACK | MAPPING_LENT };
    enum { KIND = MAPPING_WRITE | MAPPING_SHARED }; // data is what is writable and not shared
    uint64_t most = memory_limits.address_space.rlim_cur;
    if (most != RLIM_INFINITY && address_map_total_bytes(UNCOUNTED, 0) + more_bytes > most)
        return false;
    most = memory_limits.data.rlim_cur;
    return most == RLIM_INFINITY || (mapping_flags & KIND) != MAPPING_WRITE ||
           address_map_total_bytes(UNCOUNTED | KIND, MAPPING_WRITE) + more_bytes <= most;
}

// The kernel's own limits are raised with the program's, but never lowered.
static long set_limit(int resource, struct rlimit *kept, struct rlimit wanted) {
    if (wanted.rlim_cur > wanted.rlim_max) return -EINVAL;
    if (wanted.rlim_max > kept->rlim_max && SYS(SYS_geteuid) != 0) return -EPERM;
    struct rlimit real = {0};
    SYS(SYS_getrlimit, resource, &real);
    real.rlim_cur = max_u64(real.rlim_cur, wanted.rlim_cur);
    real.rlim_max = max_u64(real.rlim_max, wanted.rlim_max);
    long result = SYS(SYS_setrlimit, resource, &real);
    if (result == 0) *kept = wanted;
    return result;
}

long memory_limits_handle(Syscall *call) {
    const uint64_t *arguments = call->arguments;
    bool is_prlimit = call->number == SYS_prlimit64;
    int pid = is_prlimit ? (int)arguments[0] : 0, resource = (int)arguments[is_prlimit];
    if ((resource != RLIMIT_AS && resource != RLIMIT_DATA) || (pid && pid != call->thread->pid))
        return syscall_pass(call);
    GuestAddress new_address = is_prlimit ? arguments[2] : arguments[1];
    GuestAddress old_address = is_prlimit ? arguments[3] : arguments[1];
    if (call->number == SYS_getrlimit) new_address = 0;
    if (call->number == SYS_setrlimit) old_address = 0;

    struct rlimit *kept =
        resource == RLIMIT_AS ? &memory_limits.address_space : &memory_limits.data;
    struct rlimit old = *kept, wanted;
    if (new_address) {
        if (!guest_read(&wanted, new_address, sizeof wanted)) return -EFAULT;
        long result = set_limit(resource, kept, wanted);
        if (result) return result;
    }
    return old_address && !guest_write(old_address, &old, sizeof old) ? -EFAULT : 0;
}
