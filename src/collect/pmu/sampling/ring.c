#include "collect/pmu/sampling/ring.h"

#include "base/error.h"
#include "collect/pmu/kernel_files.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BESIDE_AUX_BYTES = 64 << 10, // for the records that announce what the AUX buffer holds
    LEAST_AUX_PAGES = 2,         // arm_spe_pmu_setup_aux
};

static size_t bytes_of(unsigned pages) {
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

// ModuleMapping it writable tells the kernel not to overwrite what has not been read.
static void *map_shared(int descriptor, size_t size_bytes, size_t offset) {
    void *memory =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

static void unmap(SampleRing *ring) {
    if (ring->aux) munmap(g_steal_pointer(&ring->aux), ring->aux_bytes);
    if (ring->control) munmap(g_steal_pointer(&ring->control), ring->size_bytes);
}

static int first_writer(const SampleRing *ring) {
    return g_array_index(ring->writers, int, 0);
}

// 0, or the error's number.
static int map(SampleRing *ring, RingSizes sizes) {
    size_t beside_aux = MAX(BESIDE_AUX_BYTES, bytes_of(1));
    ring->size_bytes = bytes_of(1) + (ring->has_aux ? beside_aux : bytes_of(sizes.pages));
    ring->aux_bytes = ring->has_aux ? bytes_of(MAX(sizes.aux_pages, LEAST_AUX_PAGES)) : 0;
    ring->control = map_shared(first_writer(ring), ring->size_bytes, 0);
    if (!ring->control) return errno;
    if (!ring->has_aux) return 0;
    ring->control->aux_offset = ring->size_bytes;
    ring->control->aux_size = ring->aux_bytes;
    ring->aux = map_shared(first_writer(ring), ring->aux_bytes, ring->size_bytes);
    return ring->aux ? 0 : errno;
}

static bool refuse(const SampleRing *ring, int cause, GError **error) {
    size_t size_kib = (ring->size_bytes + ring->aux_bytes) >> 10;
    if (cause != EPERM)
        return error_set(error, ERROR_FAILED,
                         "cannot map a buffer of %zu KiB for CPU %d: %s; try a smaller -m",
                         size_kib, ring->cpu, g_strerror(cause));
    g_autofree char *allowed = kernel_file_read("/proc/sys/kernel/perf_event_mlock_kb");
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return error_set(
        error, ERROR_FAILED,
        "cannot lock a buffer of %zu KiB for CPU %d: kernel.perf_event_mlock_kb is %s for each "
        "CPU, which all of this user's recordings share, and ulimit -l is %ju more; raise one of "
        "them, or use a smaller -m",
        size_kib, ring->cpu, allowed ? allowed : "unreadable", (uintmax_t)limit.rlim_cur >> 10);
}

// Halves the larger kind of buffer. False if both are as small as they may be.
static bool shrink(RingSizes *sizes) {
    bool aux_can = sizes->least_pages && sizes->aux_pages > LEAST_AUX_PAGES;
    bool records_can = sizes->least_pages && sizes->pages > sizes->least_pages;
    if (aux_can && (!records_can || sizes->aux_pages > sizes->pages))
        sizes->aux_pages /= 2;
    else if (records_can)
        sizes->pages /= 2;
    return aux_can || records_can;
}

static bool connect_writers(const SampleRing *ring, GError **error) {
    for (guint i = 1; i < ring->writers->len; i++)
        if (ioctl(g_array_index(ring->writers, int, i), PERF_EVENT_IOC_SET_OUTPUT,
                  first_writer(ring)) != 0)
            return error_set(error, ERROR_FAILED,
                             "the events cannot share the buffer of CPU %d: %s", ring->cpu,
                             g_strerror(errno));
    return true;
}

// What may be locked depends on capabilities outside any container, and on the user's other
// recordings (perf_mmap). Neither can be read, so the kernel is asked until it agrees.
bool rings_map(const GPtrArray *rings, RingSizes sizes, GError **error) {
    for (guint mapped = 0; mapped < rings->len;) {
        int cause = map(rings->pdata[mapped++], sizes);
        if (!cause) continue;
        if ((cause != EPERM && cause != ENOMEM) || !shrink(&sizes))
            return refuse(rings->pdata[mapped - 1], cause, error);
        while (mapped) unmap(rings->pdata[--mapped]);
    }
    for (guint i = 0; i < rings->len; i++)
        if (!connect_writers(rings->pdata[i], error)) return false;
    return true;
}

SampleRing *ring_new(int cpu, bool has_aux) {
    SampleRing ring = {cpu, .has_aux = has_aux, .writers = g_array_new(FALSE, FALSE, sizeof(int))};
    return g_memdup2(&ring, sizeof ring);
}

void ring_free(SampleRing *ring) {
    unmap(ring);
    g_array_unref(ring->writers);
    g_free(ring);
}

int ring_descriptor(const SampleRing *ring) {
    return ring->hung_up < ring->writers->len ? g_array_index(ring->writers, int, ring->hung_up)
                                              : -1;
}

// Copies what is between tail and head into memory that the stream keeps, and gives that room back
// to the kernel. The positions count bytes from the start of the recording, and never wrap.
static ByteCursor take(PerfStream *stream, const uint8_t *buffer, size_t size_bytes,
                       const __u64 *head, __u64 *tail) {
    g_assert(!(size_bytes & (size_bytes - 1)));
    uint64_t end = __atomic_load_n(head, __ATOMIC_ACQUIRE);
    size_t count = MIN(end - *tail, size_bytes), start = *tail & (size_bytes - 1);
    if (!count) return cursor_over(buffer, 0);
    size_t before_wrap = MIN(count, size_bytes - start);
    uint8_t *copy = g_malloc(count);
    memcpy(copy, buffer + start, before_wrap);
    memcpy(copy + before_wrap, buffer, count - before_wrap);
    __atomic_store_n(tail, end, __ATOMIC_RELEASE);
    perf_stream_keep(stream, copy);
    return cursor_over(copy, count);
}

static SpeClock clock_of(const struct perf_event_mmap_page *control) {
    if (!control->cap_user_time_zero) return (SpeClock){0};
    return (SpeClock){control->time_shift, control->time_mult, control->time_zero,
                      control->time_cycles, control->cap_user_time_short ? control->time_mask : 0};
}

bool ring_read(SampleRing *ring, PerfStream *stream) {
    struct perf_event_mmap_page *control = ring->control;
    ByteCursor records =
        take(stream, (uint8_t *)control + bytes_of(1), ring->size_bytes - bytes_of(1),
             &control->data_head, &control->data_tail);
    for (struct perf_event_header header; cursor_left(&records) >= sizeof header;) {
        memcpy(&header, records.at, sizeof header);
        const uint8_t *record = cursor_take(&records, header.size, 1);
        if (!record || header.size < sizeof header) break;
        perf_stream_add(stream, record, 0);
    }
    if (!ring->aux) return false;
    ByteCursor aux =
        take(stream, ring->aux, ring->aux_bytes, &control->aux_head, &control->aux_tail);
    SpeChunk chunk = {(uint32_t)ring->cpu, SAMPLE_NO_ID, aux.at, cursor_left(&aux)};
    perf_stream_set_spe_clock(stream, clock_of(control));
    if (chunk.size_bytes) perf_stream_add_spe(stream, &chunk);
    return chunk.size_bytes != 0;
}
