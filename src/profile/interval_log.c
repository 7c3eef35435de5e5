#include "profile/interval_log.h"

#include "profile/table.h"

enum {
    // Joining the intervals of a log that has more leaves at least 20, each 5% of the run.
    FEW_INTERVALS = 40,
    // Below this size, a piece is not worth searching for repeated keys as it grows.
    SMALL_PIECE_BYTES = 64 << 10,
};

typedef struct {
    uint64_t key, amount;
} LogEntry;

void interval_log_clear(IntervalLog *log) {
    for (uint32_t i = 0; i < log->count; i++) g_free(log->pieces[i].bytes);
    g_free(log->pieces);
    *log = (IntervalLog){0};
}

void log_piece_add(LogPiece *piece, uint64_t key, uint64_t amount) {
    if (!amount) return;
    if (piece->capacity_bytes - piece->size_bytes < 2 * VARINT_MAX_BYTES) {
        piece->capacity_bytes = piece->capacity_bytes * 3 / 2 + 4 * VARINT_MAX_BYTES;
        piece->bytes = g_realloc(piece->bytes, piece->capacity_bytes);
    }
    uint8_t *end = varint_put(piece->bytes + piece->size_bytes, zigzag(key - piece->last_key));
    piece->size_bytes = (size_t)(varint_put(end, amount) - piece->bytes);
    piece->last_key = key;
}

static void append_piece(LogPiece *sum, const LogPiece *part) {
    for (LogCursor entry = log_cursor(part); log_cursor_next(&entry);)
        log_piece_add(sum, entry.key, entry.amount);
}

// The keys keep the order in which they first came, which tends to make their differences small.
static void sum_repeated_keys(LogPiece *piece) {
    ProfileTable sums;
    profile_table_init(&sums, sizeof(LogEntry), sizeof(uint64_t));
    for (LogCursor entry = log_cursor(piece); log_cursor_next(&entry);) {
        const uint32_t id = profile_table_intern(&sums, &(LogEntry){entry.key, 0});
        ((LogEntry *)profile_table_row(&sums, id))->amount += entry.amount;
    }
    g_free(piece->bytes);
    *piece = (LogPiece){.start = piece->start};
    for (uint32_t id = 0; id < sums.count; id++) {
        const LogEntry *sum = profile_table_row(&sums, id);
        log_piece_add(piece, sum->key, sum->amount);
    }
    piece->summed_bytes = piece->size_bytes;
    profile_table_clear(&sums);
}

LogPiece *interval_log_piece(IntervalLog *log, uint64_t position) {
    const uint64_t interval = position >> log->shift;
    uint32_t low = 0;
    for (uint32_t high = log->count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (log->pieces[middle].start >> log->shift < interval)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == log->count || log->pieces[low].start >> log->shift != interval) {
        log->pieces = g_renew(LogPiece, log->pieces, log->count + 1);
        memmove(&log->pieces[low + 1], &log->pieces[low], (log->count++ - low) * sizeof(LogPiece));
        log->pieces[low] = (LogPiece){.start = position};
    }
    LogPiece *piece = &log->pieces[low];
    piece->start = MIN(piece->start, position);
    if (piece->size_bytes > 4 * piece->summed_bytes + SMALL_PIECE_BYTES) sum_repeated_keys(piece);
    return piece;
}

void interval_log_coarsen(IntervalLog *log, unsigned shift) {
    if (shift <= log->shift) return;
    log->shift = shift;
    uint32_t count = 0;
    for (uint32_t first = 0, next; first < log->count; first = next) {
        LogPiece joined = log->pieces[first];
        for (next = first + 1;
             next < log->count && log->pieces[next].start >> shift == joined.start >> shift;
             next++) {
            append_piece(&joined, &log->pieces[next]);
            g_free(log->pieces[next].bytes);
        }
        if (next > first + 1) sum_repeated_keys(&joined);
        log->pieces[count++] = joined;
    }
    log->count = count;
}

bool interval_log_is_over_budget(const IntervalLog *log, size_t budget_bytes) {
    size_t size_bytes = 0;
    for (uint32_t i = 0; i < log->count; i++) size_bytes += log->pieces[i].size_bytes;
    return size_bytes > budget_bytes && log->count > FEW_INTERVALS;
}

void interval_log_merge(IntervalLog *sum, const IntervalLog *part) {
    interval_log_coarsen(sum, part->shift);
    for (uint32_t i = 0; i < part->count; i++)
        append_piece(interval_log_piece(sum, part->pieces[i].start), &part->pieces[i]);
}

void interval_log_rename(IntervalLog *log, bool (*rename)(uint64_t *key, const void *data),
                         const void *data) {
    for (uint32_t i = 0; i < log->count; i++) {
        LogPiece *piece = &log->pieces[i], renamed = {.start = piece->start};
        for (LogCursor entry = log_cursor(piece); log_cursor_next(&entry);) {
            uint64_t key = entry.key;
            if (rename(&key, data)) log_piece_add(&renamed, key, entry.amount);
        }
        g_free(piece->bytes);
        sum_repeated_keys(&renamed);
        *piece = renamed;
    }
}
