// Maps the arena's header, from its file or from the segment of trace/arena_segment.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Sets `recorder.arena` and `recorder.settings`. Returns false if the file is not an arena's.
bool arena_mapping_open(int fd);

uint32_t arena_mapping_slot_count(void);

// False if the arena is a segment that this process's user or IPC namespace now hides from it, so
// that a recorder could not start after an exec.
bool arena_mapping_is_in_reach(void);
