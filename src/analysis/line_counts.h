// A profile cut down to what each source line of each function cost, with the line's text. Two
// builds can so be compared by line when their sources are gone.
#pragma once

#include "profile/profile.h"

// The counts are a GVariant of this type, so that a job can pass them on as they are. Each line has
// its function, file, number and text, and a cost for each event that was asked for.
#define LINE_COUNTS_TYPE "a(ayayuayad)"

// `events` are names of the profile's events, and end with NULL. Costs are divided by `entries`.
// Code that has no line is left out, and a line whose file cannot be read now has no text.
GVariant *line_counts_of(Profile *profile, char *const *events, uint64_t entries, GError **error);

// Its texts belong to the counts.
typedef struct {
    const char *file, *text;
    uint32_t old_line, new_line; // 0 on a side where it did not run
    double old, new;
} LineChange;

// The lines of one function that ran on either side, as LineChange, in the order of the source.
// They are matched by their text, so that an edit further up does not part them.
GArray *line_counts_changes(GVariant *old, GVariant *new, const char *symbol, size_t event);
