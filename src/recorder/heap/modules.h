// The files whose code is mapped. Adding one hooks the functions in it that the checker needs.
#pragma once

#include "recorder/heap/eh_frame.h"
#include "recorder/regions.h"
#include "trace/heap.h"

typedef enum {
    MODULE_PLAIN,
    MODULE_SHARED_LIBC,
    MODULE_STATIC_PROGRAM, // with a C library inside
    MODULE_LOADER,         // glibc's ld.so
} ModuleKind;

// Whose malloc a file defines.
typedef enum {
    ALLOCATOR_ABSENT,
    ALLOCATOR_GLIBC,
    ALLOCATOR_MUSL,
    ALLOCATOR_JEMALLOC,
    ALLOCATOR_TCMALLOC,
    ALLOCATOR_MIMALLOC,
    ALLOCATOR_TBB,
    ALLOCATOR_UNKNOWN,
} AllocatorKind;

typedef struct {
    _Atomic GuestAddress start, end; // `end` is 0 in a free entry
    uint64_t bias;
    uint32_t mapping;
    ModuleKind kind;
    ElfView view;
    EhFrame frames;
    // These only while the heap is checked.
    AddressRange image; // with its data
    AllocatorKind allocator;
    bool is_vetted; // observed.c has made sure that it will see every use of this file's allocator
} Module;

// These two need the recorder's lock. The first may give NULL. The second removes those that lie
// wholly in the range, and returns whether there were any.
const Module *modules_add(const Region *region, int fd, uint64_t file_offset);
bool modules_remove(AddressRange range);

// These need none. The first may give NULL.
Module *modules_find(GuestAddress address);
bool modules_hold_data(GuestAddress address); // whether it is in the image of any
bool modules_have_static_program(void);
HeapFrame modules_frame(GuestAddress address);
