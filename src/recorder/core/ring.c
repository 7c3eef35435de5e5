#include "recorder/core/ring.h"

#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"
#include "recorder/core/ring_budget.h"
#include "recorder/linux/arena_mapping.h"
#include "recorder/linux/sys.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

// Tells the host that there is work. A host that cannot be woken finds it at its next time-out.
static void ring_doorbell(void) {
    atomic_fetch_add(&recorder.arena->doorbell, 1);
    if (atomic_load(&recorder.arena->host_sleepers) && !recorder.filtered)
        SYS(SYS_futex, &recorder.arena->doorbell, FUTEX_WAKE, 1);
}

uint32_t ring_claim_slot(void) {
    if (!recorder_attached()) return NO_SLOT;
    for (uint32_t word = 0; word < ARENA_SLOTS / 64; word++) {
        _Atomic uint64_t *claimed = &recorder.arena->claimed[word];
        for (uint64_t bits = atomic_load(claimed); ~bits;) {
            unsigned bit = (unsigned)__builtin_ctzll(~bits);
            if (atomic_compare_exchange_weak(claimed, &bits, bits | UINT64_C(1) << bit))
                return word * 64 + bit;
        }
    }
    recorder_fail(
        STATUS_FAILED,
        "the program has more than %u threads and processes at once, which is the most "
        "that misscope can follow%s",
        arena_mapping_slot_count(),
        arena_mapping_slot_count() < ARENA_SLOTS ? " under both `ulimit -f` and `ulimit -v`" : "");
}

// No descriptor for the arena is kept open. But mremap with an old size of 0 makes a second mapping
// of the same file, of any length. So this maps the arena up to the slot's end, and keeps only the
// slot.
static long map_slot(void *address, uint32_t slot) {
    uint64_t offset = slot_offset_bytes(slot);
    long view = SYS(SYS_mremap, recorder.arena, 0, offset + SLOT_BYTES, MREMAP_MAYMOVE);
    if (sys_failed(view)) return view;
    long result = SYS(SYS_mremap, (uint64_t)view + offset, SLOT_BYTES, SLOT_BYTES,
                      MREMAP_MAYMOVE | MREMAP_FIXED, address);
    SYS(SYS_munmap, view, offset);
    return result;
}

static void check_mapped(long result) {
    if (sys_failed(result))
        recorder_fail(STATUS_FAILED,
                      "the recorder could not map a trace buffer (%s); raise the limit on address "
                      "space (ulimit -v) or on mappings (vm.max_map_count)",
                      strerrordesc_np((int)-result));
}

static void guard_chunk(Ring *ring, uint64_t sequence) {
    uint32_t bit = 1U << sequence % RING_CHUNKS;
    if (ring->guarded & bit) return;
    check_mapped(SYS(SYS_mprotect, slot_chunk(ring->control, sequence) + CHUNK_BYTES / 8,
                     ARENA_PAGE_BYTES, PROT_NONE));
    ring->guarded |= bit;
}

static bool change_guard_state(Ring *ring, GuardState from, GuardState to) {
    return atomic_compare_exchange_strong(&ring->guard_state, &from, to);
}

// Makes the present chunk, in which nothing has been written yet, long or short.
static void set_chunk_length(Ring *ring, bool is_short) {
    const uint32_t bit = 1U << ring->sequence % RING_CHUNKS;
    if (is_short == !!(ring->shortened & bit)) return;
    uint64_t *rest = slot_chunk(ring->control, ring->sequence) + SHORT_CHUNK_BYTES / 8;
    if (is_short) {
        check_mapped(SYS(SYS_mprotect, rest, CHUNK_STRIDE_BYTES - SHORT_CHUNK_BYTES, PROT_NONE));
        ring->guarded |= bit;
    } else {
        check_mapped(
            SYS(SYS_mprotect, rest, CHUNK_BYTES - SHORT_CHUNK_BYTES, PROT_READ | PROT_WRITE));
    }
    ring->shortened ^= bit;
}

static void remove_guards(Ring *ring) {
    check_mapped(SYS(SYS_mprotect, ring->control, SLOT_BYTES, PROT_READ | PROT_WRITE));
    ring->guarded = ring->shortened = 0;
}

static void prepare_chunk(Ring *ring, bool is_short) {
    if (change_guard_state(ring, GUARDS_AT_REST, GUARDS_MOVING)) {
        if (is_short && ring_budget_lacks_mappings()) remove_guards(ring);
        set_chunk_length(ring, is_short);
        ring->guard_state = GUARDS_AT_REST;
    }
    guard_chunk(ring, ring->sequence);
}

void ring_ration(Ring *ring) {
    ring->budget_number = ring_budget_join();
    if (ring->next == slot_chunk(ring->control, ring->sequence))
        prepare_chunk(ring, !ring_budget_starts_long(ring->budget_number));
}

void ring_guard_all(Ring *ring) {
    // The ring's own thread may be moving a guard, which takes it two system calls at most.
    while (ring->guard_state != GUARDS_FIXED)
        change_guard_state(ring, GUARDS_AT_REST, GUARDS_FIXED);
    for (unsigned chunk = 0; chunk < RING_CHUNKS; chunk++) guard_chunk(ring, chunk);
}

void ring_attach(Ring *ring, void *address, uint32_t slot) {
    check_mapped(slot != NO_SLOT
                     ? map_slot(address, slot)
                     : SYS(SYS_mmap, address, SLOT_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
    SlotControl *control = address;
    control->magic = control->end_magic = ARENA_MAGIC;
    uint64_t head = atomic_load(&control->head);
    *ring = (Ring){.control = control, .slot = slot, .sequence = head / CHUNK_BYTES};
    ring->next = slot_chunk(control, ring->sequence) + head % CHUNK_BYTES / 8;
    guard_chunk(ring, ring->sequence);
    if (recorder.filtered) ring_guard_all(ring);
}

// Whether the host is reading, and so whether it makes sense to wait for it.
static bool is_read(const Ring *ring) {
    // If the slot has been overwritten, the host will say so.
    return ring->slot != NO_SLOT && recorder_attached() && ring->control->end_magic == ARENA_MAGIC;
}

static bool must_wait(const Ring *ring) {
    return is_read(ring) &&
           (uint32_t)ring->sequence - atomic_load(&ring->control->chunks_read) >= RING_CHUNKS;
}

// The time-out is for noticing that the host has died.
static void sleep_while_set(_Atomic uint32_t *flag) {
    SYS(SYS_futex, flag, FUTEX_WAIT, 1, &(struct timespec){.tv_nsec = 100 * 1000 * 1000});
}

void ring_await_answer(Ring *ring) {
    SlotControl *control = ring->control;
    atomic_store(&control->in_syscall, 1);
    while (is_read(ring) && atomic_load(&control->awaits_answer))
        if (!recorder.filtered) sleep_while_set(&control->awaits_answer);
    atomic_store(&control->in_syscall, 0);
}

// Returns 0 unless the statistics want the time, and the clock may be asked.
static uint64_t statistics_clock_us(void) {
    struct timespec now = {0};
    if (recorder_debugs(DEBUG_STATISTICS) && !recorder.filtered)
        SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void wait_for_free_chunk(Ring *ring) {
    if (!must_wait(ring)) return;
    uint64_t began_us = statistics_clock_us();
    _Atomic uint32_t *sleeps = &ring->control->writer_sleeps;
    while (must_wait(ring)) {
        if (recorder.filtered) continue; // it may only spin
        // The host may hand this processor to one of its workers.
        SYS(SYS_getcpu, &ring->control->processor, NULL, NULL);
        atomic_store(sleeps, 1);
        ring_doorbell();
        if (must_wait(ring)) sleep_while_set(sleeps);
        atomic_store(sleeps, 0);
    }
    recorder_count(STATISTIC_RING_WAITS, 1);
    recorder_count(STATISTIC_RING_WAIT_US, max_u64(statistics_clock_us(), began_us) - began_us);
}

static uint64_t bytes_in_chunk(const Ring *ring) {
    return (uint64_t)ring->next - (uint64_t)slot_chunk(ring->control, ring->sequence);
}

void ring_set_position(Ring *ring, uint64_t *next) {
    ring->next = next;
    recorder_assert(bytes_in_chunk(ring) <= CHUNK_BYTES);
}

void ring_next_chunk(Ring *ring, uint64_t next_address) {
    SlotControl *control = ring->control;
    control->finished[ring->sequence % RING_CHUNKS].size_bytes = bytes_in_chunk(ring);
    control->finished[ring->sequence % RING_CHUNKS].next_address = next_address;
    ring->next = slot_chunk(control, ++ring->sequence);
    atomic_store(&control->head, ring->sequence * CHUNK_BYTES);
    if (ring->slot != NO_SLOT && !atomic_load(&control->being_read)) ring_doorbell();
    wait_for_free_chunk(ring);
    prepare_chunk(ring, ring->budget_number && !ring_budget_renew(ring->budget_number));
}

uint64_t *ring_append(Ring *ring, size_t words, uint64_t next_address) {
    recorder_assert(bytes_in_chunk(ring) <= CHUNK_BYTES && words <= CHUNK_BYTES / 8);
    if (ring->next + words > ring_chunk_end(ring)) ring_next_chunk(ring, next_address);
    // The largest events need a long chunk, whatever the budget says.
    if (ring->next + words > ring_chunk_end(ring)) set_chunk_length(ring, false);
    ring->next += words;
    return ring->next - words;
}

void ring_publish(Ring *ring) {
    // A position at the very end of a chunk would read as the start of the next.
    if (ring->next == ring_chunk_end(ring)) ring_next_chunk(ring, arch_current_context()->pc);
    atomic_store_explicit(&ring->control->head, ring->sequence * CHUNK_BYTES + bytes_in_chunk(ring),
                          memory_order_release);
}

void ring_publish_now(Ring *ring) {
    ring_publish(ring);
    atomic_store(&ring->control->urgent, atomic_load(&ring->control->head));
    if (ring->slot != NO_SLOT) ring_doorbell();
}

void ring_close(Ring *ring) {
    ring_publish(ring);
    ring_budget_leave(ring->budget_number);
    ring->is_closed = true;
    atomic_store(&ring->control->closed, 1);
    if (ring->slot != NO_SLOT) ring_doorbell();
}
