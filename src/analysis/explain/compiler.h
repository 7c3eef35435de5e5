// What compiled a function, so that advice can name the options and pragmas that it understands.
#pragma once

#include "analysis/explain/spots.h"

typedef enum {
    COMPILER_UNKNOWN, // there is no debug information
    COMPILER_GCC,
    COMPILER_CLANG,
    COMPILER_RUST,
    COMPILER_OTHER,
} CompilerFamily;

typedef struct {
    CompilerFamily family;
    // Only gcc records its options. For the others, the rest is all zeros.
    bool has_options;
    unsigned version;
    char level[8]; // "-O2"
    bool is_unoptimised;
    bool vectorises;      // every loop that it can, and not just the simplest
    bool forbids_vectors; // by an option of its own
    bool reorders_floats;
    bool has_wide_vectors; // it may use more than SSE
} Compiler;

Compiler compiler_from_producer(const char *producer);
Compiler compiler_of_spot(const Spots *spots, const Spot *spot);
