#include "recorder/core/ring_budget.h"

#include "trace/arena.h"

#include <stddef.h>

// The right to a long ring. Times count the chunks that the process's threads have finished.
typedef struct {
    _Atomic uint64_t holder; // or 0
    _Atomic uint64_t renewed_at;
} Lease;

static Lease leases[LONG_RINGS];
static _Atomic uint64_t chunks_finished, rings_joined;
static _Atomic unsigned thread_count;
static bool is_repeatable;

void ring_budget_make_repeatable(void) {
    is_repeatable = true;
}

void ring_budget_set_thread_count(unsigned count) {
    thread_count = count;
}

void ring_budget_reset(void) {
    for (Lease *lease = leases; lease < leases + LONG_RINGS; lease++) lease->holder = 0;
    rings_joined = 0;
}

uint64_t ring_budget_join(void) {
    return ++rings_joined;
}

bool ring_budget_starts_long(uint64_t ring) {
    return (is_repeatable ? ring : thread_count) <= LONG_RINGS;
}

bool ring_budget_lacks_mappings(void) {
    enum { MAPPINGS_FOR_GUARDS = 16384 };
    return thread_count > MAPPINGS_FOR_GUARDS / (2 * RING_CHUNKS);
}

static Lease *lease_of(uint64_t ring) {
    for (Lease *lease = leases; lease < leases + LONG_RINGS; lease++)
        if (lease->holder == ring) return lease;
    return NULL;
}

// A holder that is busy may still have to wait while every other thread fills a whole ring. If its
// lease ran out in that time, long rings would wander until every thread had paid for one.
static bool has_expired(const Lease *lease, uint64_t now) {
    return now > lease->renewed_at + (uint64_t)2 * RING_CHUNKS * thread_count;
}

static Lease *take_lease(uint64_t ring, uint64_t now) {
    for (Lease *lease = leases; lease < leases + LONG_RINGS; lease++) {
        uint64_t holder = lease->holder;
        if ((!holder || has_expired(lease, now)) &&
            atomic_compare_exchange_strong(&lease->holder, &holder, ring))
            return lease;
    }
    return NULL;
}

bool ring_budget_renew(uint64_t ring) {
    if (is_repeatable) return ring_budget_starts_long(ring);
    const uint64_t now = ++chunks_finished;
    Lease *lease = lease_of(ring);
    if (!lease) lease = take_lease(ring, now);
    if (lease) lease->renewed_at = now;
    return lease || ring_budget_starts_long(ring);
}

void ring_budget_leave(uint64_t ring) {
    Lease *lease = lease_of(ring);
    if (lease) atomic_compare_exchange_strong(&lease->holder, &ring, 0);
}
