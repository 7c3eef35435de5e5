// The messages of the tool that follows data objects. It has no settings.
//
// The threads of an address space number these events from one counter, with no gaps, so the host
// can put them back in their true order. A thread's accesses lie between two of its events.
#pragma once

#include <stdint.h>

#define OBJECTS_TOOL_NAME "objects"

enum { OBJECT_MAX_FRAMES = 24 };

typedef enum {
    OBJECT_TIME,  // only tells how far the thread has got
    OBJECT_START, // the first event of a program
    OBJECT_SPAWN, // `other` is the new thread's space: this one, or a copy of it as it is now
    // The range is the code of a file, `other` its mapping's number, and the one frame its bias.
    OBJECT_IMAGE,
    OBJECT_FOUND_MALLOC,
    OBJECT_ALLOCATE,
    OBJECT_FREE,      // the block at `start`
    OBJECT_NOT_FREED, // the thread's last OBJECT_FREE was by a realloc that failed
    OBJECT_MAP_ANONYMOUS,
    OBJECT_MAP_FILE,
    OBJECT_MAP_MAIN_STACK,
    OBJECT_MAP_STACK,
    OBJECT_MAP_HEAP, // by the allocator, or by moving the break
    OBJECT_UNMAP,
    OBJECT_KIND_COUNT,
} ObjectEventKind;

// Its frames follow: an address within each call, innermost first.
typedef struct {
    uint64_t number; // from 1
    uint64_t start, end;
    uint32_t space; // from 1, and no other in the run has it
    uint32_t other;
    uint16_t kind; // ObjectEventKind
    uint16_t frame_count;
    uint32_t is_urgent; // the thread may now sleep, and others' events must not wait for this one
} ObjectEvent;
