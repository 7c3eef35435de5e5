// Under the neutral layout: which bytes of its images a process has used, and what they cost. An
// *image* is the code, constants and variables of the executable or of a library.
//
// How many real pages those bytes lie in depends on what lies unused between them. So they are
// priced as if they were packed, in the order of their first use:
//
//     in the binary    | a . . . | . . . b | b . . . | . c . . |     four faults
//     here             | a b b c |                                   one
//
// Each kind of bytes is packed apart, and the first byte of each new piece pays for the piece's
// whole life. The caller provides the locking.
#pragma once

#include "model/kernel/costs.h"

// A variable of this size has real pages, so that to touch it sparsely is as dear as it really is.
// Where it starts changes its faults by one or two, which would add up for many smaller ones.
enum { PAGED_VARIABLE_LEAST_BYTES = 64 << 10 };

typedef struct ImageUse ImageUse;

ImageUse *image_use_new(void);
void image_use_free(ImageUse *use);

// Marks a range within one page as used. Returns how many of its bytes were not.
uint64_t image_use_mark(ImageUse *use, AddressRange range, bool *is_page_full);
void image_use_forget(ImageUse *use, uint64_t page);

// Adds the work for that many new bytes of an area with these AreaFlags.
void image_use_pack(ImageUse *use, uint64_t size_bytes, unsigned area_flags, PageWork *work);
