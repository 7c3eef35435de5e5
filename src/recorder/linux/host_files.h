// The two files that an exec needs in order to be followed: the arena, and the recorder's program.
//
// An ordinary process holds no descriptor for them, and opens them by name at each exec. That stops
// working when it takes another user, root or namespace. So just before it does, it opens both and
// parks them at high numbers. From then on they are inherited through every fork and exec, and
// hidden from the program, which can neither close nor replace them, and does not see them listed.
//
// Neither is a way out of a sandbox's file system: both are files in memory, and the recorder's is
// a sealed copy.
#pragma once

#include "recorder/linux/syscalls.h"
#include "trace/arena.h"

enum { PARKED_ARENA, PARKED_RECORDER, PARKED_COUNT };

typedef struct {
    int fds[PARKED_COUNT]; // both 0 if nothing is parked
    uint64_t table;        // equal for the threads that share a table of descriptors
} ParkedFiles;

static inline bool files_are_parked(const ParkedFiles *files) {
    return files->fds[PARKED_ARENA];
}

// In a new recorder: parks or closes the descriptors that it was started with.
void host_files_arrive(struct Thread *thread, const char *recorder_path,
                       const RecorderLaunch *launch, bool is_first);

// Does nothing if they are parked already, or out of reach already.
void host_files_park(struct Thread *thread);

// The caller holds the lock.
void host_files_inherit(struct Thread *child, const struct Thread *parent, bool shares_table);
// After the kernel has given the thread a table of descriptors of its own.
void host_files_unshare(struct Thread *thread);

// Fills in the launch's descriptors, which an exec then keeps, and returns the recorder's path.
// Returns NULL if the files are out of reach. If the exec fails, host_files_take_back must follow.
const char *host_files_hand_over(struct Thread *thread, RecorderLaunch *launch);
void host_files_take_back(const RecorderLaunch *launch);

// The program's calls that could meet a parked descriptor.
SyscallHandler host_files_use, host_files_replace, host_files_close_range, host_files_list;
