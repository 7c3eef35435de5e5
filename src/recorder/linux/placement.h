// Chooses the address of a new mapping, so that it is the same in every run. Callers hold the lock.
#pragma once

#include "recorder/linux/syscalls.h"

// The size of the pages that mmap would use: larger for MAP_HUGETLB, and for a file of hugetlbfs.
uint64_t placement_page_bytes(int flags, int fd);

// Where a mapping with these flags of mmap should go, or 0 if there is no room.
GuestAddress placement_choose(GuestAddress hint, uint64_t size_bytes, uint64_t page_bytes,
                              int flags);

// Makes a system call in which the kernel chooses the address of a mapping, as it insists on doing
// for io_uring and aio. Its choice is steered to the window that linux/memory_layout.h shows.
long placement_steer_kernel(long number, const uint64_t arguments[SYSCALL_ARGUMENT_COUNT],
                            uint64_t size_bytes);
