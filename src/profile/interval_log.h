// Amounts by key and by interval of some axis, such as time, in a few bytes each.
//
// The axis is divided into intervals of 2^shift. As a run grows, its owner raises the shift, and
// neighbours are joined. So the number of intervals stays bounded without knowing the run's length.
//
//     shift 2    | 0  3 | 4  7 |      | 12 15 |      a piece for each interval that has something
//     shift 3    | 0         7 |      12   15 |
#pragma once

#include "profile/varint.h"

#include <glib.h>

enum { INTERVAL_LOG_MAX_INTERVALS = 128 };

// The entries of one interval. A key may have several, which add up.
typedef struct {
    uint64_t start; // the least position that it was asked for at
    uint8_t *bytes; // for each entry: the zigzag of its key less the one before, and its amount
    size_t size_bytes, capacity_bytes;
    size_t summed_bytes; // its size when no key last had several entries
    uint64_t last_key;
} LogPiece;

// All zero is an empty log.
typedef struct {
    LogPiece *pieces; // by rising start
    uint32_t count;
    unsigned shift;
} IntervalLog;

void interval_log_clear(IntervalLog *log);

// The piece for this position, which is added if need be. It is valid until the log next changes.
LogPiece *interval_log_piece(IntervalLog *log, uint64_t position);

void log_piece_add(LogPiece *piece, uint64_t key, uint64_t amount);

// Raises the log's shift to this, unless it is as high already.
void interval_log_coarsen(IntervalLog *log, unsigned shift);

// Whether the log should have longer intervals to stay within the budget. With few intervals left
// it never should, since those are needed to tell phases apart.
bool interval_log_is_over_budget(const IntervalLog *log, size_t budget_bytes);

// Adds `part` to `sum`, which gets the higher shift of the two.
void interval_log_merge(IntervalLog *sum, const IntervalLog *part);

// Gives each entry the key that `rename` leaves in `*key`, or drops it if that returns false.
void interval_log_rename(IntervalLog *log, bool (*rename)(uint64_t *key, const void *data),
                         const void *data);

//     for (LogCursor entry = log_cursor(piece); log_cursor_next(&entry);) ... entry.key ...
typedef struct {
    const uint8_t *at, *end;
    uint64_t key, amount;
} LogCursor;

static inline LogCursor log_cursor(const LogPiece *piece) {
    return (LogCursor){piece->bytes, .end = piece->bytes ? piece->bytes + piece->size_bytes : NULL};
}

static inline bool log_cursor_next(LogCursor *cursor) {
    uint64_t step;
    if (!varint_take(&cursor->at, cursor->end, &step)) return false;
    cursor->key += unzigzag(step);
    return varint_take(&cursor->at, cursor->end, &cursor->amount);
}
