// Where the arena of trace/arena.h is, if a hard `ulimit -f` forbids a file of its size.
//
// That limit does not bind System V's shared memory, so the arena is then such a segment. The file
// holds only this note, and still serves for the locks. A file is the first choice because it can
// be handed to a process with another user or IPC namespace, and mapped in parts.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t magic; // ARENA_MAGIC, as at the start of any arena's file
    int64_t segment_id;
    uint64_t slot_count; // the others are claimed from the start
} ArenaSegmentNote;
