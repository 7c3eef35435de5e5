#include "recorder/tools/google_benchmark/cost.h"

#include "recorder/core/active_tools.h"

// The pinned clock has the instructions and waits of all threads. These are what it lacks.
enum { SYSCALL_COST = 1000, THREAD_COST = 1 << 15, PROCESS_COST = 1 << 20, BYTES_PER_COST = 8 };

static _Atomic uint64_t latest_clock_ns, added_cost;

uint64_t cost_so_far(void) {
    return latest_clock_ns + added_cost;
}

// A hook may not read the clock itself, since that can take the recorder's lock.
void cost_note_syscall(Thread *thread) {
    added_cost += SYSCALL_COST;
    uint64_t now_ns = tools_clock_keeper()->read_clock_ns(thread);
    for (uint64_t latest_ns = latest_clock_ns; latest_ns < now_ns;)
        if (atomic_compare_exchange_weak(&latest_clock_ns, &latest_ns, now_ns)) break;
}

void cost_note_spawn(const Spawn *spawn) {
    added_cost += spawn->same_process ? THREAD_COST : PROCESS_COST;
}

void cost_note_copy(uint64_t size_bytes) {
    added_cost += size_bytes / BYTES_PER_COST;
}
