// The system calls that change the address space. Each runs under the recorder's lock, so that the
// address map and the code cache change together with the kernel's map. None may change the
// recorder's own memory, and a new mapping goes where linux/placement.h says.
#pragma once

#include "recorder/linux/syscalls.h"

// As mmap, for the loader. The caller holds the lock.
long memory_map(GuestAddress address, uint64_t size_bytes, int protection, int flags, int fd,
                uint64_t offset);

// The kernel's break belongs to the recorder's image, so the program's is made of mappings.
void memory_set_break(GuestAddress start);
GuestAddress memory_break_start(void);

SyscallHandler memory_mmap, memory_munmap, memory_mremap, memory_mprotect, memory_madvise;
SyscallHandler memory_brk, memory_shmat, memory_shmdt, memory_io_setup, memory_io_destroy;

// Read-only code can be changed through /proc/self/mem, as Julia's compiler does. Once the program
// has opened that, memory_write_file drops the translations at the offsets that it writes.
void memory_watch_writes(void);
SyscallHandler memory_write_file;
