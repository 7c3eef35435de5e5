// What the checker knows about each file of code.
#pragma once

#include "recorder/tools/common/modules.h"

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
    AllocatorKind allocator;
    bool is_vetted; // observed.c has made sure that it will see every use of this file's allocator
} ModuleFacts;

ModuleFacts *module_facts(const Module *module);
