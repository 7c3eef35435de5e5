// Samples of what a program asked of its allocator and of the kernel, added up by call stack. They
// are evidence for `explain -- PROGRAM`, and are not stored in a profile's file.
#pragma once

#include <stdint.h>

enum { PROFILE_REQUEST_FRAMES = 24 };

// The counts are scaled up from the samples, so all of this is estimated.
typedef struct {
    double count;
    double bytes; // for mmap, brk and madvise: of memory that is taken after being given back
    uint64_t least_bytes, most_bytes;
    // Of blocks only. Those that were followed until they were freed or the program ended:
    double followed;
    double freed, freed_elsewhere; // of those: by the thread that allocated them, and by another
    // The sum over `freed` of log2(1 + the blocks that the thread allocated during their lives).
    double log_lifetimes;
} RequestSums;

typedef struct {
    const char *system_call;                 // its name; NULL for blocks
    uint32_t frames[PROFILE_REQUEST_FRAMES]; // instructions, innermost first; 0 where not known
    RequestSums sums;
} ProfileRequest;
