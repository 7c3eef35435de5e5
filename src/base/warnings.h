// What a user must be told about a result, and whether the result is whole. They travel with it:
// into its JSON, its file and every view.
#pragma once

#include <glib.h>
#include <stdbool.h>

// All zero is a complete result with no warning.
typedef struct {
    GPtrArray *sentences; // each once; NULL while there is none
    bool incomplete;      // some of the program was not counted, and a sentence says what
} Warnings;

G_GNUC_PRINTF(2, 3) void warnings_add(Warnings *warnings, const char *format, ...);
G_GNUC_PRINTF(2, 3) void warnings_add_incomplete(Warnings *warnings, const char *format, ...);
void warnings_add_all(Warnings *warnings, const Warnings *others);

static inline guint warnings_count(const Warnings *warnings) {
    return warnings->sentences ? warnings->sentences->len : 0;
}

static inline const char *warnings_at(const Warnings *warnings, guint index) {
    return warnings->sentences->pdata[index];
}

// All of the sentences as one, with semicolons between them. The caller frees it.
char *warnings_joined(const Warnings *warnings);

// Makes it all zero again.
void warnings_clear(Warnings *warnings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Warnings, warnings_clear)

// What views put before the warnings of an incomplete result.
#define WARNINGS_INCOMPLETE "part of the program was not counted, so these counts are too low"
