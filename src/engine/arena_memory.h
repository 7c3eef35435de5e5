// The memory of an arena: a sparse file, or else the segment of trace/arena_segment.h.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int fd;
    uint32_t slot_count;
    char *segment; // or NULL
} ArenaMemory;

bool arena_memory_open(ArenaMemory *memory, GError **error);
void arena_memory_close(ArenaMemory *memory);

// Running out of address space ends the process, as in base/pages.h.
void *arena_memory_map(const ArenaMemory *memory, uint64_t offset, size_t size_bytes);
void arena_memory_unmap(const ArenaMemory *memory, void *part, size_t size_bytes);

// Gives a file in memory its size, whatever the soft limit on the size of files. Sets errno.
bool memory_file_set_size(int fd, uint64_t size_bytes);
