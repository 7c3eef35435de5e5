// Valgrind's suppression files. Entries for other tools, and for errors that are not sought here,
// are checked and left out.
#pragma once

#include "symbols/call_stack.h"
#include "trace/heap.h"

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
} SuppressedKind;

typedef enum { PATTERN_FUNCTION, PATTERN_OBJECT, PATTERN_SOURCE, PATTERN_ANY_FRAMES } PatternKind;

typedef struct {
    PatternKind kind;
    char *text;    // with the wildcards * and ?
    uint32_t line; // of a source; 0 for any
} FramePattern;

typedef struct {
    SuppressedKind kind;
    unsigned access_bytes;
    unsigned leak_classes; // a bit for each HeldKind
    GArray *patterns;      // FramePattern, innermost first
} Suppression;

// An empty list of Suppressions.
GPtrArray *suppressions_new(void);

// Both add to the list. An error names the file and the line.
bool suppressions_read(GPtrArray *list, const char *path, GError **error);
bool suppressions_parse(GPtrArray *list, const char *name, const char *text, size_t size_bytes,
                        GError **error);

// In suppression_match.c: whether the stack starts with frames that fit the patterns.
bool suppression_fits_stack(const Suppression *suppression, CallStack *stack);

// In leak_classes.c.

extern const char *const leak_class_names[LEAK_CLASS_COUNT];

// Reads "all", "none" or a list of those names with commas, as a bit for each HeldKind.
bool leak_classes_parse(const char *text, unsigned *classes);

#define LEAK_CLASSES_HELP "all, none, or some of definite,indirect,possible,reachable"
