// Large blocks of memory, straight from the kernel. Running out ends the process, as in GLib.
#pragma once

#include <stddef.h>

// Zeroed memory, of which each page costs nothing until it is first used.
void *pages_new(size_t size_bytes);
void pages_free(void *pages, size_t size_bytes);

// Zeroes any part of such memory, whose whole pages then cost nothing again.
void pages_clear(void *start, size_t size_bytes);

// Asks for huge pages, to spare TLB misses, for such memory that is filled from its start and read
// at random. Its first part keeps small pages, so that a short run does not pay for a huge one.
void pages_want_huge(void *pages, size_t size_bytes);

// Asks for huge pages for memory from malloc(). It does nothing for a small allocation.
void pages_want_huge_allocation(void *memory, size_t size_bytes);
