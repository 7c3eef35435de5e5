// Reads Valgrind's suppression files. Entries for other tools, and for errors that misscope does
// not look for, are checked and then left out. suppression_match.h applies the others.
#pragma once

#include "recorder/tools/heap/protocol.h"

#include <glib.h>
#include <stdbool.h>

enum { SUPPRESSIONS_MAX_BYTES = 64 << 20, SUPPRESSION_MAX_FRAMES = HEAP_MAX_FRAMES };

typedef enum {
    SUPPRESS_LEAK,
    SUPPRESS_FREE,
    SUPPRESS_ACCESS,
    SUPPRESS_SYSTEM_CALL,
    SUPPRESS_CHECK,
    SUPPRESS_POOL,
    SUPPRESS_SIZE,
    SUPPRESS_JUMP,
    SUPPRESS_CONDITION,
    SUPPRESS_VALUE,
    SUPPRESS_OVERLAP,
    SUPPRESS_EMPTY_REALLOC,
    SUPPRESS_BAD_DESCRIPTOR,
    SUPPRESS_DOUBLE_CLOSE,
    SUPPRESS_OPEN_DESCRIPTOR,
} SuppressedKind;

typedef enum { PATTERN_FUNCTION, PATTERN_BINARY, PATTERN_SOURCE, PATTERN_ANY_FRAMES } PatternKind;

typedef struct {
    PatternKind kind;
    char *text;    // with the wildcards * and ?
    uint32_t line; // for PATTERN_SOURCE; 0 for any
} FramePattern;

typedef struct Suppression {
    SuppressedKind kind;
    unsigned access_bytes; // for SUPPRESS_ACCESS and SUPPRESS_VALUE
    unsigned leak_classes; // a bit for each HeldKind
    GArray *patterns;      // FramePattern, innermost first
    char *name, *path;
    unsigned line; // of its name
} Suppression;

// An empty list of Suppressions.
GPtrArray *suppressions_new(void);

// Both add to the list. An error names the file and the line.
bool suppressions_read(GPtrArray *list, const char *path, GError **error);
bool suppressions_parse(GPtrArray *list, const char *name, const char *text, size_t size_bytes,
                        GError **error);

// Adds those for the uninitialised values that common libraries use on purpose. Memcheck leaves the
// same out by default.
void suppressions_add_defaults(GPtrArray *list);
