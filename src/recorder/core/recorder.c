#include "recorder/core/recorder.h"

#include "recorder/core/address_map.h"
#include "recorder/core/lock.h"
#include "recorder/linux/sys.h"

#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

Recorder recorder;

static Lock lock;

void recorder_lock(void) {
    lock_take(&lock);
}

void recorder_unlock(void) {
    lock_release(&lock);
}

void recorder_lock_without_futex(void) {
    lock.spins = true;
}

bool recorder_attached(void) {
    return recorder.arena && (atomic_load(&recorder.arena->host_tid) & FUTEX_TID_MASK);
}

void recorder_fail(int status, const char *format, ...) {
    char message[sizeof recorder.arena->failure];
    va_list arguments;
    va_start(arguments, format);
    library_enter();
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    uint32_t state = FAILURE_NONE;
    if (!recorder_attached()) {
        dprintf(2, "misscope: %s\n", message);
    } else if (atomic_compare_exchange_strong(&recorder.arena->failure_state, &state,
                                              FAILURE_BEING_WRITTEN)) {
        memcpy(recorder.arena->failure, message, sizeof message);
        recorder.arena->failure_status = status;
        atomic_store(&recorder.arena->failure_state, FAILURE_WRITTEN);
    }
    for (;;) SYS(SYS_exit_group, status);
}

void format_text(char *text, size_t size_bytes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    library_enter();
    vsnprintf(text, size_bytes, format, arguments);
    library_leave();
    va_end(arguments);
}

void *recorder_map(size_t size_bytes, int protection) {
    long memory = SYS(SYS_mmap, 0, size_bytes, protection,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sys_failed(memory))
        recorder_fail(STATUS_FAILED,
                      "the recorder could not map %zu KiB of memory (%s); raise the limit on "
                      "address space (ulimit -v) or on mappings (vm.max_map_count)",
                      size_bytes / 1024, strerrordesc_np((int)-memory));
    address_map_set((Mapping){.start = (uint64_t)memory,
                              .end = (uint64_t)memory + round_up(size_bytes, PAGE_BYTES),
                              .flags = MAPPING_RECORDER});
    return (void *)memory;
}

void recorder_unmap(void *memory, size_t size_bytes) {
    SYS(SYS_munmap, memory, size_bytes);
    address_map_clear((uint64_t)memory, (uint64_t)memory + round_up(size_bytes, PAGE_BYTES));
}

bool guest_read(void *to, GuestAddress from, size_t size_bytes) {
    return faulting_copy(to, (const void *)from, size_bytes) == 0;
}

bool guest_write(GuestAddress to, const void *from, size_t size_bytes) {
    return faulting_copy((void *)to, from, size_bytes) == 0;
}

bool guest_read_string(char *to, GuestAddress from, size_t size_bytes) {
    enum { STEP_BYTES = 256 }; // aligned steps never reach into the next page
    size_t done = 0;
    while (done < size_bytes) {
        size_t step = min_u64(size_bytes - done, STEP_BYTES - (from + done) % STEP_BYTES);
        if (!guest_read(to + done, from + done, step)) break;
        if (memchr(to + done, 0, step)) return true;
        done += step;
    }
    to[min_u64(done, size_bytes - 1)] = 0;
    return false;
}
