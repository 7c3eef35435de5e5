// The limits that control groups put on this process, which is how containers are limited. Both
// versions of cgroups are read, where Docker, Podman, Kubernetes and systemd mount them. Of the
// process's group and those around it, the one with the tightest limit counts.
#pragma once

#include <stdint.h>

// Those on which this process may run, or fewer if its CPU quota, rounded up, pays for fewer.
unsigned cgroup_usable_processors(void);

typedef struct {
    uint64_t limit_bytes; // or 0
    char *folder;         // of the group that has this limit
    const struct CgroupFiles *files;
} MemoryLimit;

// It is read once.
const MemoryLimit *cgroup_memory_limit(void);
// What the processes under a limit use, apart from cached files, which the kernel can drop.
uint64_t cgroup_memory_used(const MemoryLimit *limit);
// How many processes of this one's group the kernel has killed for lack of memory.
uint64_t cgroup_memory_kills(void);
