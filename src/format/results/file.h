// Benchmark results from other tools' files: CSV, Google Benchmark, hyperfine, pytest-benchmark,
// Go, criterion, JMH and perf stat. The format is known by the content. A file is read whole or not
// at all.
#pragma once

#include "format/results/result.h"

enum { RESULT_FILE_MAX_MIB = 512 };

typedef enum { DATES_UNKNOWN, DATES_DAY_FIRST, DATES_MONTH_FIRST } DateOrder;

// What a file may not say itself.
typedef struct {
    const char *benchmark; // for perf stat and criterion's estimates.json; or NULL
    char decimal_mark;     // in CSV: '.', ',' or 0 to infer it
    DateOrder date_order;  // in CSV
} ResultHints;

typedef struct {
    const char *format; // its name, for people
    // Result, one for each commit and series, with the median of its repeats. The commit's hash is
    // NULL where the file gives none. Its configuration is its *variant*, or "": what tells it from
    // another benchmark of the same name, such as the executable. That is no part of the name,
    // since it may also change while the benchmark stays the same.
    GArray *results;
    bool is_named_after_itself; // its benchmark is, for want of another name
    bool has_many_commits;      // or may have: each result names its own
    int64_t date_s;             // when the benchmarks ran, or 0
    char *digest;               // of the content
    GPtrArray *warnings;        // sentences
    GStringChunk *texts;
} ResultFile;

// The paths, with the files of results in the place of each of criterion's folders.
GStrv result_file_expand_paths(char *const *paths, GError **error);

// `path` may be a pipe. An error's message begins with it.
ResultFile *result_file_read(const char *path, const ResultHints *hints, GError **error);
ResultFile *result_file_parse(const char *bytes, size_t size_bytes, const char *path,
                              const ResultHints *hints, GError **error);

void result_file_free(ResultFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResultFile, result_file_free)
