#include "recorder/core/recorder.h"

#include "recorder/core/assert.h"
#include "recorder/core/lock.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

Recorder recorder;

static Lock lock;
static const Context *_Atomic lock_holder;

static bool holds_lock(void) {
    return atomic_load_explicit(&lock_holder, memory_order_relaxed) == arch_current_context();
}

// The holder may be waiting for the host, which must then not wait for this thread.
static void wait_for_lock(void) {
    const Ring *ring = &((const Thread *)arch_current_context())->ring;
    const bool tells_host = !ring->is_closed && !atomic_exchange(&ring->control->is_waiting, 1);
    lock_take(&lock);
    if (tells_host) atomic_store(&ring->control->is_waiting, 0);
}

void recorder_lock(void) {
    recorder_assert(!holds_lock());
    if (!lock_try(&lock)) wait_for_lock();
    atomic_store_explicit(&lock_holder, arch_current_context(), memory_order_relaxed);
}

void recorder_unlock(void) {
    recorder_assert(holds_lock());
    atomic_store_explicit(&lock_holder, NULL, memory_order_relaxed);
    lock_release(&lock);
}

bool recorder_is_locked(void) {
    return !recorder.program_has_started || holds_lock();
}

void recorder_lock_without_futex(void) {
    lock.spins = true;
}

bool recorder_attached(void) {
    return recorder.arena && (atomic_load(&recorder.arena->host_tid) & FUTEX_TID_MASK);
}

typedef struct {
    char text[sizeof recorder.arena->failure];
} FailureMessage;

// The host reports the first failure of a run. Without a host, only standard error is left.
static _Noreturn void report_and_exit(int status, FailureMessage *message) {
    uint32_t state = FAILURE_NONE;
    if (!recorder_attached()) {
        char prefix[] = "misscope: ", newline = '\n';
        struct iovec line[] = {
            {prefix, sizeof prefix - 1}, {message->text, strlen(message->text)}, {&newline, 1}};
        SYS(SYS_writev, STDERR_FILENO, line, COUNT_OF(line));
    } else if (atomic_compare_exchange_strong(&recorder.arena->failure_state, &state,
                                              FAILURE_BEING_WRITTEN)) {
        memcpy(recorder.arena->failure, message->text, sizeof message->text);
        recorder.arena->failure_status = status;
        atomic_store(&recorder.arena->failure_state, FAILURE_WRITTEN);
    }
    for (;;) SYS(SYS_exit_group, status);
}

void recorder_fail(int status, const char *format, ...) {
    FailureMessage message;
    va_list arguments;
    va_start(arguments, format);
    arch_enter_library();
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    report_and_exit(status, &message);
}

void recorder_fail_check(const char *check) {
    static const char before[] = "a check in the recorder failed (";
    static const char after[] = "): the program overwrote its memory, or this is a bug in misscope";
    FailureMessage message;
    size_t room_bytes = sizeof message.text - sizeof before - sizeof after;
    char *end = mempcpy(message.text, before, sizeof before - 1);
    end = mempcpy(end, check, strnlen(check, room_bytes));
    memcpy(end, after, sizeof after);
    report_and_exit(STATUS_FAILED, &message);
}

void format_text(char *text, size_t size_bytes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    arch_enter_library();
    vsnprintf(text, size_bytes, format, arguments);
    arch_leave_library();
    va_end(arguments);
}
