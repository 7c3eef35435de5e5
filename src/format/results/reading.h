// A file of results while it is being read. The reader of each format adds what it finds here.
//
// Each format's header declares two functions. FORMAT_matches() says whether the file is in that
// format. FORMAT_read() adds its results; its error need not name the file.
#pragma once

#include "base/error.h"
#include "format/results/file.h"

#include <jansson.h>

typedef struct {
    ResultFile *file;
    const ResultHints *hints;
    const char *path;
    char *text;   // valid UTF-8, with \n for every line end; a reader may write in it
    json_t *json; // if all of the text is one value
} ResultReading;

// Adds one repeat, or a summary of `repeats`, with copies of its text. It is measured unless it has
// another origin. Its direction is guessed from its names unless `knows_direction`. Its
// configuration is its variant, as file.h describes it, or NULL.
bool reading_add(ResultReading *reading, Result result, bool knows_direction, GError **error);

// Merges the repeats of each commit and series. If one failed, the result is that failure.
// Repeats in other units are converted to the first one's.
void reading_merge_repeats(ResultReading *reading);

G_GNUC_PRINTF(2, 3) void reading_warn(ResultReading *reading, const char *format, ...);
void reading_warn_not_a_number(ResultReading *reading, const char *benchmark, const char *metric);

// Whether a column or label of this name describes one run (its number, its time, its spread),
// and not what was measured.
bool reading_is_incidental(const char *name);

// Whether the regular expression matches anywhere, with ^ and $ at the ends of each line.
bool reading_has_line(const ResultReading *reading, const char *pattern);
