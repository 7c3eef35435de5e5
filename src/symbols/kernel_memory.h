// The running kernel's code, from /proc/kcore. That is an ELF core file of all the kernel's memory,
// which only root may read. Unlike a vmlinux, it has modules, and the code as it was patched at
// boot.
#pragma once

#include <stdint.h>

#define KERNEL_MEMORY_PATH "/proc/kcore"

typedef struct KernelMemory KernelMemory;

// NULL if the file cannot be read, or is no core file of x86-64 or arm64.
KernelMemory *kernel_memory_open(const char *path);
void kernel_memory_free(KernelMemory *memory);

// As uname spells it.
const char *kernel_memory_architecture(const KernelMemory *memory);

// The bytes of one function, which last as long as `memory`. NULL if they cannot be read, or if the
// range seems to run past the function into other memory, which may hold secrets.
const uint8_t *kernel_memory_function(KernelMemory *memory, uint64_t start, uint64_t end);
