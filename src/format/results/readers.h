// What the readers of each format share with file.c.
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
} Reading;

// Adds one repeat, or a summary of `repeats`, with copies of its text. It is measured unless it has
// another origin. Its direction is guessed from its names unless `knows_direction`. Its
// configuration is its variant, as file.h describes it, or NULL.
bool reading_add(Reading *reading, Result result, bool knows_direction, GError **error);

// Merges the repeats of each commit and series. If one failed, the result is that failure.
// Repeats in other units are converted to the first one's.
void reading_merge_repeats(Reading *reading);

G_GNUC_PRINTF(2, 3) void reading_warn(Reading *reading, const char *format, ...);
void reading_warn_not_a_number(Reading *reading, const char *benchmark, const char *metric);

// Whether a column or label of this name describes one run (its number, its time, its spread),
// and not what was measured.
bool reading_is_incidental(const char *name);

// The words between spaces and tabs, to be freed with g_strfreev().
char **reading_words(const char *line);

// Whether all of the text is a finite number as C writes one in decimal.
bool reading_number(const char *text, double *value);

bool reading_has_line(const Reading *reading, const char *pattern);

// Each format has a test, and a reader whose error need not name the file.
bool google_benchmark_matches(const Reading *reading);
bool google_benchmark_read(Reading *reading, GError **error);
bool hyperfine_matches(const Reading *reading);
bool hyperfine_read(Reading *reading, GError **error);
bool pytest_benchmark_matches(const Reading *reading);
bool pytest_benchmark_read(Reading *reading, GError **error);
bool go_benchmark_matches(const Reading *reading);
bool go_benchmark_read(Reading *reading, GError **error);
bool go_events_match(const Reading *reading);
bool go_events_read(Reading *reading, GError **error);
bool perf_stat_matches(const Reading *reading);
bool perf_stat_read(Reading *reading, GError **error);
bool results_csv_matches(const Reading *reading);
bool results_csv_read(Reading *reading, GError **error);

// A locale that is not UTF-8 may part the groups of perf's digits with a byte of its own. This
// returns a copy of the bytes with apostrophes in their place, or NULL if they hold no perf table.
char *perf_stat_mend_group_marks(const char *bytes, size_t size_bytes);
