#include "engine/arena.h"

#include "engine/arena_memory.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct Arena {
    ArenaMemory memory;
    ArenaHeader *header;
    RecorderSettings settings;
    uint32_t host_tid; // what the header should hold
    // Tells the kernel to clear header->host_tid if this thread dies. A pthread mutex would keep
    // pointers in memory that the program can overwrite.
    struct robust_list_head robust_head, *libc_robust_head;
    struct robust_list robust_entry;
    struct {
        SlotControl *control; // mapped on first use, and kept
        _Atomic bool open;
    } slots[ARENA_SLOTS];
};

static bool reads_as_copy;

static long futex(_Atomic uint32_t *word, int operation, uint32_t value,
                  const struct timespec *timeout) {
    return syscall(SYS_futex, word, operation, value, timeout, NULL, 0);
}

static void announce_host(Arena *arena) {
    size_t size_bytes;
    syscall(SYS_get_robust_list, 0, &arena->libc_robust_head, &size_bytes);
    arena->robust_entry.next = &arena->robust_head.list;
    arena->robust_head.list.next = &arena->robust_entry;
    arena->robust_head.futex_offset =
        (long)((uintptr_t)&arena->header->host_tid - (uintptr_t)&arena->robust_entry);
    arena->header->host_tid = arena->host_tid = (uint32_t)gettid();
    syscall(SYS_set_robust_list, &arena->robust_head, sizeof arena->robust_head);
}

Arena *arena_new(const RecorderSettings *settings, GError **error) {
    ArenaMemory memory;
    if (!arena_memory_open(&memory, error)) return NULL;
    ArenaHeader *header = arena_memory_map(&memory, 0, ARENA_HEADER_BYTES);
    Arena *arena = g_new0(Arena, 1);
    arena->memory = memory;
    arena->header = header;
    memcpy(&arena->settings, settings, sizeof *settings);
    memcpy(&header->settings, &arena->settings, sizeof *settings);
    header->magic = header->end_magic = ARENA_MAGIC;
    header->claimed[0] = 1; // slot 0 is the first thread's
    for (uint32_t slot = memory.slot_count; slot < ARENA_SLOTS; slot++)
        header->claimed[slot / 64] |= UINT64_C(1) << slot % 64;
    announce_host(arena);
    return arena;
}

void arena_free(Arena *arena) {
    arena_detach(arena);
    syscall(SYS_set_robust_list, arena->libc_robust_head, sizeof arena->robust_head);
    for (size_t slot = 0; slot < ARENA_SLOTS; slot++)
        arena_memory_unmap(&arena->memory, arena->slots[slot].control, SLOT_BYTES);
    arena_memory_unmap(&arena->memory, arena->header, ARENA_HEADER_BYTES);
    arena_memory_close(&arena->memory);
    g_free(arena);
}

int arena_fd(const Arena *arena) {
    return arena->memory.fd;
}

ArenaHeader *arena_header(const Arena *arena) {
    return arena->header;
}

bool arena_header_is_intact(const Arena *arena) {
    const ArenaHeader *header = arena->header;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): one is a copy of the other's bytes
    bool same_settings = memcmp(&header->settings, &arena->settings, sizeof arena->settings) == 0;
    return same_settings && header->magic == ARENA_MAGIC && header->end_magic == ARENA_MAGIC &&
           header->failure_state <= FAILURE_WRITTEN && header->host_tid == arena->host_tid;
}

int arena_open_for_recorder(const Arena *arena) {
    // A flock belongs to an opening of the file, so a copy of the host's descriptor would not do.
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", arena->memory.fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_SH) != 0) close(g_steal_fd(&fd));
    return fd;
}

bool arena_has_recorders(const Arena *arena) {
    return flock(arena->memory.fd, LOCK_EX | LOCK_NB) != 0;
}

pid_t arena_find_lock_holder(const Arena *arena, uint32_t slot) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = slot, .l_len = 1};
    return fcntl(arena->memory.fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

void arena_read_as_copy(void) {
    reads_as_copy = true;
}

void arena_detach(Arena *arena) {
    if (reads_as_copy) return;
    arena->host_tid = 0;
    atomic_store(&arena->header->host_tid, 0);
}

void arena_ring_doorbell(Arena *arena, int threads) {
    atomic_fetch_add(&arena->header->doorbell, 1);
    futex(&arena->header->doorbell, FUTEX_WAKE, (uint32_t)threads, NULL);
}

void arena_wait_for_doorbell(Arena *arena, uint32_t seen) {
    // The time-out is for programs whose system-call filter keeps them from ringing.
    static const struct timespec timeout = {.tv_nsec = 5000000};
    atomic_fetch_add(&arena->header->host_sleepers, 1);
    futex(&arena->header->doorbell, FUTEX_WAIT, seen, &timeout);
    atomic_fetch_sub(&arena->header->host_sleepers, 1);
}

bool ring_open(RingReader *ring, Arena *arena, uint64_t slot) {
    if (slot >= arena->memory.slot_count || atomic_exchange(&arena->slots[slot].open, true))
        return false;
    SlotControl **control = &arena->slots[slot].control;
    if (!*control)
        *control = arena_memory_map(&arena->memory, slot_offset_bytes((uint32_t)slot), SLOT_BYTES);
    *ring = (RingReader){.control = *control, .slot = (uint32_t)slot};
    // Its writer may not have started yet.
    (*control)->magic = (*control)->end_magic = ARENA_MAGIC;
    return true;
}

void ring_release(RingReader *ring, Arena *arena) {
    g_assert(arena->slots[ring->slot].open);
    if (reads_as_copy) return;
    // Writers take the lowest free slot, so a high one was for a burst, and its pages can go.
    enum { KEPT_SLOTS = 64 };
    if (ring->slot < KEPT_SLOTS || madvise(ring->control, SLOT_BYTES, MADV_REMOVE) != 0)
        memset(ring->control, 0, sizeof *ring->control);
    atomic_store(&arena->slots[ring->slot].open, false);
    atomic_fetch_and(&arena->header->claimed[ring->slot / 64], ~(UINT64_C(1) << ring->slot % 64));
}

bool ring_is_intact(const RingReader *ring) {
    return ring->control->magic == ARENA_MAGIC && ring->control->end_magic == ARENA_MAGIC;
}

void ring_answer(const RingReader *ring) {
    if (reads_as_copy) return;
    atomic_store(&ring->control->awaits_answer, 0);
    futex(&ring->control->awaits_answer, FUTEX_WAKE, 1, NULL);
}

bool ring_peek(const RingReader *ring, uint64_t head, RingSpan *span) {
    uint64_t sequence = ring->position / CHUNK_BYTES, start = ring->position % CHUNK_BYTES;
    g_assert(start % 8 == 0); // the reader's own position, unlike the writer's, can be trusted
    uint64_t end = head % CHUNK_BYTES;
    span->ends_chunk = head / CHUNK_BYTES != sequence;
    if (span->ends_chunk) {
        const volatile SlotControl *control = ring->control;
        end = control->finished[sequence % RING_CHUNKS].size_bytes;
        span->next_address = control->finished[sequence % RING_CHUNKS].next_address;
    }
    if (!ring_is_intact(ring) || head - ring->position > (uint64_t)RING_CHUNKS * CHUNK_BYTES ||
        end < start || end > CHUNK_BYTES || end % 8)
        return false;
    const uint64_t *chunk = slot_chunk(ring->control, sequence);
    span->start = chunk + start / 8;
    span->end = chunk + end / 8;
    return true;
}

void ring_advance(RingReader *ring, const RingSpan *span, const uint64_t *stop) {
    const uint64_t *chunk = slot_chunk(ring->control, ring->position / CHUNK_BYTES);
    g_assert(span->start == chunk + ring->position % CHUNK_BYTES / 8);
    g_assert(span->start <= stop && stop <= span->end && span->end <= chunk + CHUNK_BYTES / 8);
    if (stop != span->end || !span->ends_chunk) {
        ring->position += 8 * (uint64_t)(stop - span->start);
        return;
    }
    SlotControl *control = ring->control;
    uint64_t sequence = ring->position / CHUNK_BYTES + 1;
    ring->position = sequence * CHUNK_BYTES;
    if (!reads_as_copy) atomic_store(&control->chunks_read, (uint32_t)sequence);
}

static void free_pages(void *start, size_t size_bytes) {
    if (size_bytes) madvise(start, size_bytes, MADV_REMOVE);
}

void ring_give_back_memory(const RingReader *ring) {
    if (reads_as_copy) return;
    SlotControl *control = ring->control;
    const uint64_t sequence = ring->position / CHUNK_BYTES;
    // The ring is made to look full. A writer stores `head` before it looks for room, so either it
    // is seen to have left this chunk, or it waits before it enters the next.
    atomic_store(&control->chunks_read, (uint32_t)sequence - (RING_CHUNKS - 1));
    if (atomic_load(&control->head) / CHUNK_BYTES == sequence) {
        // The last records stay, since an event may refer to those just before it.
        const size_t pages_read = ring->position % CHUNK_BYTES / ARENA_PAGE_BYTES;
        char *first = (char *)slot_chunk(control, 0), *own = (char *)slot_chunk(control, sequence);
        char *after = own + CHUNK_STRIDE_BYTES;
        free_pages(first, (size_t)(own - first) + (MAX(pages_read, 1) - 1) * ARENA_PAGE_BYTES);
        free_pages(after, (size_t)((char *)control + SLOT_BYTES - after));
    }
    atomic_store(&control->chunks_read, (uint32_t)sequence);
    if (atomic_load(&control->writer_sleeps)) slot_wake_writer(control);
}

uint32_t slot_unread_chunks(SlotControl *control) {
    return (uint32_t)(atomic_load(&control->head) / CHUNK_BYTES) - control->chunks_read;
}

WriterState slot_writer_state(SlotControl *control) {
    if (!atomic_load(&control->writer_sleeps))
        return control->in_syscall || control->closed ? WRITER_AWAY : WRITER_RUNS;
    // Waking a writer for less than a quarter of its ring costs more than it gains.
    uint32_t unread = slot_unread_chunks(control);
    if (unread <= RING_CHUNKS / 4) return WRITER_IS_NEEDED;
    return unread <= RING_CHUNKS - RING_CHUNKS / 4 ? WRITER_HAS_ROOM : WRITER_AWAY;
}

void slot_wake_writer(SlotControl *control) {
    atomic_store(&control->writer_sleeps, 0);
    futex(&control->writer_sleeps, FUTEX_WAKE, 1, NULL);
}
