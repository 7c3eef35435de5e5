// The recorder runs inside the program's process, translates its code, and writes the trace. This
// is what all of its parts share: the host's settings, one lock, and the way to fail.
//
// The recorder runs on the program's threads, and the program owns the thread pointer, the break
// and the table of descriptors. So the recorder uses no thread-local storage, no malloc and no
// lasting descriptors but those of linux/host_files.h, and it makes its system calls through
// linux/sys.h. Its signal handler never takes the lock, since it may have interrupted the holder.
#pragma once

#include "recorder/arch.h"
#include "recorder/core/numbers.h"
#include "trace/arena.h"

// The state of one address space.
typedef struct {
    ArenaHeader *arena;
    RecorderSettings settings; // a private copy, which the program cannot change through the arena
    // The program has a system-call filter that also binds the recorder. It may kill the process
    // for any call, so the recorder makes none that it can avoid.
    bool filtered;
    bool program_has_started; // until then there is one thread, and it needs no lock
} Recorder;

extern Recorder recorder;

static inline bool recorder_uses(Optimisation optimisation) {
    return optimisation_on(recorder.settings.disabled, optimisation);
}

static inline bool recorder_debugs(DebugTopic topic) {
    return __builtin_expect(debug_set_has(recorder.settings.debug_topics, topic), false);
}

static inline void recorder_count(RecorderStatistic statistic, uint64_t amount) {
    if (recorder_debugs(DEBUG_STATISTICS))
        atomic_fetch_add_explicit(&recorder.arena->statistics[statistic], amount,
                                  memory_order_relaxed);
}

// Guards the code cache, the address map, the definitions and the list of threads. It is never held
// while the program's own code runs or its system call may block. It is not recursive.
void recorder_lock(void);
void recorder_unlock(void);
// For assertions: whether the calling thread may use what the lock guards.
bool recorder_is_locked(void);
// From now on, threads spin while they wait for the lock.
void recorder_lock_without_futex(void);

// Whether the host is still there.
bool recorder_attached(void);

// As a shell uses them.
enum { STATUS_FAILED = 125, STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

// Ends the process, and has the host report the message in place of counts.
__attribute__((format(printf, 2, 3))) _Noreturn void recorder_fail(int status, const char *format,
                                                                   ...);
// The same, for an invariant that does not hold. See core/assert.h.
__attribute__((cold)) _Noreturn void recorder_fail_check(const char *check);

// snprintf, for code that runs with the program's thread pointer.
__attribute__((format(printf, 3, 4))) void format_text(char *text, size_t size_bytes,
                                                       const char *format, ...);
