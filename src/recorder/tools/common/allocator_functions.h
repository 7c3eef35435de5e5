// The functions of C and C++ that allocate and free, by the names that the linker knows.
#pragma once

#include "recorder/tools/common/elf_view.h"

// Blocks must be freed by a function of the family that allocated them.
typedef enum {
    FAMILY_MALLOC,
    FAMILY_NEW,
    FAMILY_NEW_ARRAY,
    FAMILY_ANY,    // an allocator's extensions, which go with all of its functions
    FAMILY_CARVED, // the same, for a block of which the program's own allocator hands out parts
} AllocatorFamily;

typedef enum {
    ALLOCATOR_GIVES,         // returns a block
    ALLOCATOR_GIVES_THROUGH, // stores a block at its first argument, and returns an errno
    ALLOCATOR_RESIZES,       // returns the block, which may have moved
    ALLOCATOR_FREES,
    ALLOCATOR_MEASURES, // returns the usable size of a block
} AllocatorAction;

typedef struct {
    const char *name;
    AllocatorAction action;
    AllocatorFamily family;
    // Which arguments these are, counting from 1; 0 for none. The size is multiplied by the count.
    uint8_t size, count, alignment;
    bool page_aligned, whole_pages;
    bool alignment_in_flags; // as its logarithm, in the low bits
    bool frees_on_failure;
    uint8_t block; // the argument that is resized, freed or measured, if it is not the first
} AllocatorFunction;

enum { ALLOCATOR_FUNCTION_COUNT = 30, ALLOCATOR_MALLOC = 0 };

// For elf_view_find(view, NAME_TABLE(allocator_functions), ...). Two rows may be one function.
extern const AllocatorFunction allocator_functions[ALLOCATOR_FUNCTION_COUNT];
