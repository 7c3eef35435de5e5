#include "probe/core_pair.h"

#include "collect/pmu/kernel_files.h"

#include <math.h>
#include <sched.h>

static bool is_listed_with(int cpu, const char *file, int other) {
    g_autofree char *text = kernel_file_read("/sys/devices/system/cpu/cpu%d/%s", cpu, file);
    g_autoptr(GArray) cpus = cpu_list_parse(text);
    return cpus && cpu_list_has(cpus, other);
}

int core_pair_partner(int cpu) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return -1;
    int partner = -1;
    for (int other = 0; other < CPU_SETSIZE; other++) {
        if (other == cpu || !CPU_ISSET((size_t)other, &allowed) ||
            is_listed_with(cpu, "topology/thread_siblings_list", other))
            continue;
        if (is_listed_with(cpu, "cache/index3/shared_cpu_list", other)) return other;
        if (partner < 0) partner = other;
    }
    return partner;
}

// Each thread has the line for `hold` of every 2 * (transfer + hold) cycles, which gives a slowdown
// of 2 + 2 * transfer / hold. No hold shorter than one iteration slows the loop more than that one.
// Holds above FADING_TRANSFERS stand for cores that hardly stall, and give a slowdown of
// 1 + FADING_TRANSFERS * transfer / hold.
double core_pair_hold(double slowdown, double alone, double transfer) {
    enum { FADING_TRANSFERS = 10, LONGEST_HOLD = 10000 }; // the second is the key's limit
    const double fading = FADING_TRANSFERS * transfer;
    const double hold = slowdown > 2   ? fmin(fmax(2 * transfer / (slowdown - 2), alone), fading)
                        : slowdown > 1 ? fading / (slowdown - 1)
                                       : INFINITY;
    return fmin(hold, LONGEST_HOLD);
}
