// A binary's memory as the loader would leave it, at the addresses that objdump shows: its
// segments, with the pointers in them filled in.
#pragma once

#include "base/cursor.h"

#include <gelf.h>
#include <glib.h>

typedef struct {
    uint64_t address;
    GBytes *bytes;
    bool is_writable;
} LoadedSegment;

// An array of LoadedSegment, which owns their bytes.
GArray *loaded_image_new(void);

// Of a 64-bit file, which must outlive the result. Only writable segments are copied.
GArray *loaded_image_of(Elf *elf);

// From the address to the end of its segment. It has overrun if no segment holds the address.
ByteCursor loaded_image_at(const GArray *image, uint64_t address);
