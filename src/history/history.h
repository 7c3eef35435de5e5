// The history: benchmark results by commit, in a SQLite file that docs/history.md describes.
//
// Results are only ever added. Each call of history_add() is one transaction, on disk when it
// returns, so a killed process or a full disk loses nothing that was stored before. Any number of
// processes may have the file open, and wait their turn. One History is for one thread.
//
// A commit may have several results in a series. They make one *point*: the median of those that
// succeeded with the configuration that was stored last, or a failure if none did. Imported
// results count as one configuration, and among them a failure that was stored last stands.
#pragma once

#include "format/results/result.h"

#define HISTORY_DEFAULT_PATH "misscope.db"

// The configuration of an imported result is empty, or this and its variant (history_variants.h).
#define HISTORY_VARIANT_PREFIX "imported: "

static inline bool history_is_imported(const char *configuration) {
    return !configuration || !*configuration ||
           g_str_has_prefix(configuration, HISTORY_VARIANT_PREFIX);
}

typedef struct History History;
typedef enum { HISTORY_MUST_EXIST, HISTORY_MAY_CREATE } HistoryMode;

History *history_open(const char *path, HistoryMode mode, GError **error);
void history_close(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_close)

// Stores all of the results or none. One that is the same as a stored one is left out, except that
// it clears that one's `off_trend` if its own is clear. `added`, which may be NULL, counts the
// rest.
bool history_add(History *history, const Result *results, size_t count, size_t *added,
                 GError **error);

// Looks for the point of `result`'s commit hash, series and configuration, on or off the trend. If
// `*found`, it has set the status, message, value, spread and repeats; the message lasts as long as
// the History. Returns false only for an error.
bool history_find(History *history, Result *result, bool *found, GError **error);

// Sets `hash` to the commit of a result that has this source, or to NULL if none has.
bool history_find_source(History *history, const char *source, const char **hash, GError **error);

// Describes a revision of the git repository that `folder` (NULL for the current one) is in. The
// text goes into `texts`. In a shallow clone, the depth is 0.
bool history_describe_commit(const char *folder, const char *revision, GStringChunk *texts,
                             Commit *commit, GError **error);

// Every commit, oldest first, as Commit. The History owns the array.
const GArray *history_commits(History *history, GError **error);

// A row of the table `series`.
typedef struct {
    int64_t id;
    SeriesKey key;
} SeriesSpelling;

// The rows that are one series, though their units or spellings differ. docs/history.md has the
// rules. Its points are in the unit of `key`.
typedef struct {
    SeriesKey key;
    GArray *spellings; // SeriesSpelling, oldest first
} StoredSeries;

// Every series, by benchmark and then metric, as StoredSeries. The History owns the text.
GArray *history_series(History *history, GError **error);

typedef struct {
    uint32_t commit; // its index in history_commits()
    ResultStatus status;
    const char *message, *configuration; // the History owns them; equal texts are one pointer
    double value, spread;                // the value of a failure is NAN
    uint32_t repeats;
} Point;

// The trend of a series, oldest first, as Point. It leaves out commits that were first stored after
// history_commits() was first called.
GArray *history_points(History *history, const StoredSeries *series, GError **error);
