// The recorder: runs inside the program's process, translates its code, and writes the trace.
//
// It shares threads with the program, so it uses no thread-local storage, no malloc and no
// descriptors but those of linux/host_files.h, and makes its system calls raw. Signals never run
// recorder code that takes the lock.
#pragma once

#include "recorder/arch/x86_64/context.h"
#include "trace/arena.h"

// The state of one address space.
typedef struct {
    ArenaHeader *arena;
    RecorderSettings settings; // a private copy
    // A system-call filter may punish the recorder's calls, so it makes none that it can avoid.
    bool filtered;
} Recorder;

extern Recorder recorder;

static inline bool recorder_uses(Optimisation optimisation) {
    return optimisation_on(recorder.settings.disabled, optimisation);
}

// Guards the code cache, the address map, the definitions and the list of threads. It is never held
// while the program's own code runs or its system call may block.
void recorder_lock(void);
void recorder_unlock(void);
// From now on, threads spin while they wait for it.
void recorder_lock_without_futex(void);

// Whether the host is still there.
bool recorder_attached(void);

enum { STATUS_FAILED = 125, STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

// Ends the process, and has the host report the message in place of counts.
__attribute__((format(printf, 2, 3))) _Noreturn void recorder_fail(int status, const char *format,
                                                                   ...);

// snprintf, for code that runs with the program's thread pointer.
__attribute__((format(printf, 3, 4))) void format_text(char *text, size_t size_bytes,
                                                       const char *format, ...);

// Zeroed pages, touched lazily, that the program may not map over. The caller holds the lock.
void *recorder_map(size_t size_bytes, int protection);
void recorder_unmap(void *memory, size_t size_bytes);

// These return false where the program would have faulted.
bool guest_read(void *to, GuestAddress from, size_t size_bytes);
bool guest_write(GuestAddress to, const void *from, size_t size_bytes);
// Also false if the string and its end do not fit; `to` then holds as much as does.
bool guest_read_string(char *to, GuestAddress from, size_t size_bytes);
