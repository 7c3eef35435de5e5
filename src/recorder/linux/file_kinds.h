// What kind of file each of the program's descriptors stands for.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/syscalls.h"

typedef enum {
    FILE_UNKNOWN,
    FILE_NULL,
    FILE_RANDOM,
    FILE_REGULAR,
    FILE_SOCKET,
    FILE_PIPE, // or an eventfd or its kin, which have no type
    FILE_OTHER,
} FileKind;

FileKind file_kind_of(const Thread *thread, uint32_t fd);

// Call this after each system call, which may have closed or replaced descriptors.
void file_kinds_forget_closed(const Syscall *call);
