// The files whose code is mapped, with their symbols and unwind tables. There is one list. If
// several tools of a run keep it, each removes what the one before has added, with its hooks.
#pragma once

#include "recorder/core/address_map.h"
#include "recorder/tools/common/eh_frame.h"

typedef enum {
    MODULE_PLAIN,
    MODULE_SHARED_LIBC,
    MODULE_STATIC_PROGRAM, // with a C library inside
    MODULE_LOADER,         // glibc's ld.so
} ModuleKind;

enum { MAX_MODULES = 16384 };

typedef struct {
    _Atomic GuestAddress start, end; // `end` is 0 in a free entry
    uint64_t bias;
    uint32_t mapping;
    ModuleKind kind;
    ElfView view;
    EhFrame frames;
    AddressRange image;    // with its data
    const char *sanitizer; // NULL, or the symbol that shows it to hold a sanitizer's runtime
} Module;

// These two need the recorder's lock. The first may give NULL. The second removes those that lie
// wholly in the range, with their hooks, and returns whether there were any.
const Module *modules_add(const Mapping *mapping, int fd, uint64_t file_offset);
bool modules_remove(AddressRange range);

// The rest needs no lock.

const Module *modules_find(GuestAddress address); // or NULL
// Below MAX_MODULES, for a tool's own table. It is given out again once the module is removed.
size_t module_index(const Module *module);
bool modules_hold_data(GuestAddress address); // whether it is in the image of any but the loader
bool modules_have_static_program(void);
