// The program's address space. The recorder chooses every address in it, so that the layout is the
// same in each run even where address randomisation cannot be turned off:
//
//     0x5500_5555_4000  a position-independent image, then the break, growing up
//                       mappings, growing down from below the stack's room
//     0x5554_ffff_f000  the top of the stack
//                       a window for the few mappings whose address the kernel insists on choosing
//     0x5555_4000_0000  the top of that window
//
// The kernel puts nothing there by itself, sanitizers accept it as program memory, and the low 32
// bits are those of a native run without randomisation. The recorder's own memory lies wherever
// the kernel puts it, above.
#pragma once

#include "recorder/linux/syscalls.h"

#include <sys/resource.h>

#define IMAGE_BASE UINT64_C(0x550055554000)
#define STACK_TOP UINT64_C(0x5554fffff000)
#define KERNELS_WINDOW_TOP UINT64_C(0x555540000000)

// The program's limits on address space and data, which the kernel would apply to the recorder too.
typedef struct {
    struct rlimit address_space, data;
} MemoryLimits;

extern MemoryLimits memory_limits;

// The sizes of the vDSO's data pages, then of its code. They must stay the same distance apart.
typedef struct {
    uint32_t part_count;
    uint32_t part_bytes[4];
} VdsoLayout;

// Only /proc tells this, and a sandbox may have none, so each recorder tells the next.
extern VdsoLayout memory_vdso_layout;

// Enters in the address map what the kernel mapped for the recorder, whose argv is given. Call
// it while the thread pointer is still the recorder's.
void memory_survey(char **own_arguments);

// For the loader. These fail the run, or return a negated errno as mmap does.
void memory_map_stack(uint64_t initial_bytes, bool executable);
long memory_map(GuestAddress address, uint64_t size_bytes, int protection, int flags, int fd,
                uint64_t offset);
GuestAddress memory_find_room(uint64_t size_bytes, uint64_t alignment);
// Moves the vDSO to where the next mapping would go, and returns its address, or 0.
GuestAddress memory_place_vdso(void);
void memory_set_break(GuestAddress start);
GuestAddress memory_break_start(void);

SyscallHandler memory_mmap, memory_munmap, memory_mremap, memory_mprotect, memory_madvise;
SyscallHandler memory_brk, memory_shmat, memory_shmdt, memory_io_setup, memory_io_destroy;
SyscallHandler memory_rlimit, memory_mlockall, memory_munlockall;

// Read-only code can be changed through /proc/self/mem, as Julia's compiler does. Once the program
// has opened that, memory_write_file drops the translations at the offsets that it writes.
void memory_watch_writes(void);
SyscallHandler memory_write_file;

// In memory_locks.c. Locks a new mapping if mlockall has asked for that; false if it cannot.
bool memory_lock_new(GuestAddress start, GuestAddress end);

// In memory_limits.c. The caller holds the lock.
bool memory_within_limits(uint64_t more_bytes, unsigned mapping_flags);
