// The moves that count are summed, as logarithms, into a path. A drift runs from one turning point
// of that path to the next, and the path has turned once it has come back by the least share.
#include "analysis/changes/exact_drift.h"

typedef struct {
    const double *values, *path;
    double least; // the logarithm of the least ratio
} DriftSearch;

// A long drift is news each time that it grows by the least share once more. Otherwise a nightly
// check would report it again for every slightest move.
static size_t last_news(const DriftSearch *search, size_t start, size_t end) {
    double whole = fabs(search->path[end] - search->path[start]);
    double last_mark = fmin(floor(whole / search->least) * search->least, whole);
    size_t index = start;
    while (fabs(search->path[index] - search->path[start]) < last_mark) index++;
    return index;
}

static void add_drift(const DriftSearch *search, size_t start, size_t end, GArray *changes) {
    // Equal values next to the turning point belong to the old level.
    while (search->path[start + 1] == search->path[start]) start++;
    double after = search->values[end], ratio = exp(search->path[end] - search->path[start]);
    double before = after / ratio;
    const double rounding = 1e-9;
    if (fabs(change_share(search->values[start], before)) < rounding)
        before = search->values[start];
    g_array_append_val(changes, ((Change){end, before, after, CHANGE_DRIFT, start,
                                          last_news(search, start, end)}));
}

void drift_find_exact(const double *values, size_t count, const bool *is_left_out,
                      double least_share, GArray *changes) {
    g_assert(least_share > 0);
    g_autofree double *path = g_new0(double, count);
    for (size_t i = 1; i < count; i++) {
        bool counts = !is_left_out[i] && values[i - 1] > 0 && values[i] > 0;
        path[i] = path[i - 1] + (counts ? log(values[i]) - log(values[i - 1]) : 0);
    }
    DriftSearch search = {values, path, log1p(least_share)};
    // The lowest and the highest point since the last turn. While the path rises it began at `low`,
    // and while it falls at `high`.
    size_t low = 0, high = 0;
    enum { UNDECIDED, RISING, FALLING } direction = UNDECIDED;
    for (size_t i = 1; i < count; i++) {
        if (direction != RISING && path[i] - path[low] >= search.least) {
            if (direction == FALLING) add_drift(&search, high, low, changes);
            direction = RISING;
            high = i;
        } else if (direction != FALLING && path[high] - path[i] >= search.least) {
            if (direction == RISING) add_drift(&search, low, high, changes);
            direction = FALLING;
            low = i;
        }
        if (path[i] > path[high]) high = i;
        if (path[i] < path[low]) low = i;
    }
    if (direction != UNDECIDED) add_drift(&search, MIN(low, high), MAX(low, high), changes);
}
