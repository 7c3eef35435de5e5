// What the views of a heap check share: how much they list, and their wording.
#pragma once

#include "analysis/heap_verdict.h"

typedef struct {
    unsigned leak_classes; // those whose stacks are listed: a bit for each HeldKind
    unsigned peak_holders; // how many are listed
} HeapView;

extern const char *const heap_leak_titles[LEAK_CLASS_COUNT];
extern const char *const heap_origin_names[ORIGIN_COUNT]; // NULL for ORIGIN_UNKNOWN

typedef struct {
    char text[128];
} HeapPhrase;

// "1 byte" or "1,024 bytes".
HeapPhrase heap_count_phrase(uint64_t count, const char *noun);

// One line on what happened, such as "read of 4 bytes, 0 bytes after a block of 40 bytes".
char *heap_error_description(const HeapError *error);
char *heap_crash_description(const HeapCrash *crash);
