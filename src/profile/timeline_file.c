#include "profile/timeline_file.h"

#include <math.h>
#include <zstd.h>

enum {
    // Both are over ten times what the profile of a large build has.
    MAX_UNPACKED_BYTES = 1 << 29,
    MAX_LINKED_ROWS = 1 << 28,
    LINK_FIELDS = sizeof(TimelineLink) / sizeof(uint32_t),
};

static void bind_compressed(DatabaseWriter *writer, sqlite3_stmt *statement, int at,
                            const uint8_t *bytes, size_t size_bytes) {
    const size_t room_bytes = ZSTD_compressBound(size_bytes);
    void *packed = g_malloc(room_bytes);
    // Higher levels find longer repeats, of which these numbers have few.
    size_t packed_bytes = ZSTD_compress(packed, room_bytes, bytes, size_bytes, 1);
    if (ZSTD_isError(packed_bytes)) database_check(writer, SQLITE_NOMEM);
    sqlite3_bind_blob64(statement, at, packed, ZSTD_isError(packed_bytes) ? 0 : packed_bytes,
                        g_free);
}

static uint32_t *link_field(const GArray *links, guint link, size_t field) {
    return (uint32_t *)&g_array_index(links, TimelineLink, link) + field;
}

// Each field of all links lies together, as its differences from link to link, to compress well.
static GByteArray *pack_links(const GArray *links) {
    GByteArray *packed = g_byte_array_new();
    for (size_t field = 0; field < LINK_FIELDS; field++) {
        uint64_t last = 0;
        for (guint i = 0; i < links->len; i++) {
            const uint64_t value = *link_field(links, i, field);
            uint8_t bytes[VARINT_MAX_BYTES];
            g_byte_array_append(packed, bytes,
                                (guint)(varint_put(bytes, zigzag(value - last)) - bytes));
            last = value;
        }
    }
    return packed;
}

static void write_heading(DatabaseWriter *writer, const ProfileTimeline *timeline) {
    g_autoptr(sqlite3_stmt) statement =
        database_prepare(writer, "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?)");
    g_autoptr(GByteArray) links = pack_links(timeline->links);
    sqlite3_bind_text(statement, 1, timeline_axis_names[timeline->axis], -1, NULL);
    sqlite3_bind_int64(statement, 2, (int64_t)timeline->units_per_second);
    sqlite3_bind_int64(statement, 3, (int64_t)timeline->end);
    sqlite3_bind_int64(statement, 4, timeline->paths_are_exact);
    sqlite3_bind_int64(statement, 5, timeline->links->len);
    bind_compressed(writer, statement, 6, links->data, links->len);
    database_insert(writer, statement);
}

void timeline_write(DatabaseWriter *writer) {
    const ProfileTimeline *timeline = writer->profile->timeline;
    if (!timeline) return;
    database_execute(writer,
                     "CREATE TABLE timeline (axis TEXT, units_per_second INTEGER, stop INTEGER,"
                     " paths_are_exact INTEGER, link_count INTEGER, links BLOB);"
                     "CREATE TABLE intervals (id INTEGER PRIMARY KEY, start INTEGER, amounts BLOB);"
                     "CREATE TABLE timeline_terms (source INTEGER, target INTEGER, factor REAL,"
                     " is_exact INTEGER)");
    write_heading(writer, timeline);
    g_autoptr(sqlite3_stmt) add_interval =
        database_prepare(writer, "INSERT INTO intervals VALUES (?, ?, ?)");
    for (uint32_t i = 0; i < timeline->log.count; i++) {
        const LogPiece *piece = &timeline->log.pieces[i];
        sqlite3_bind_int64(add_interval, 1, i);
        sqlite3_bind_int64(add_interval, 2, (int64_t)piece->start);
        bind_compressed(writer, add_interval, 3, piece->bytes, piece->size_bytes);
        database_insert(writer, add_interval);
    }
    g_autoptr(sqlite3_stmt) add_term =
        database_prepare(writer, "INSERT INTO timeline_terms VALUES (?, ?, ?, ?)");
    for (guint i = 0; i < timeline->terms->len; i++) {
        const TimelineTerm *term = &g_array_index(timeline->terms, TimelineTerm, i);
        sqlite3_bind_int64(add_term, 1, term->source);
        sqlite3_bind_int64(add_term, 2, term->column);
        sqlite3_bind_double(add_term, 3, term->factor);
        sqlite3_bind_int64(add_term, 4, term->is_exact);
        database_insert(writer, add_term);
    }
}

typedef struct {
    sqlite3 *database;
    const uint64_t *row_counts;
    ProfileTimeline *timeline;
    size_t room_bytes; // of MAX_UNPACKED_BYTES
    const char **problem;
} TimelineReader;

static bool found(const TimelineReader *reader, const char *problem) {
    *reader->problem = problem;
    return false;
}

static uint64_t column_number(sqlite3_stmt *statement, int at) {
    return (uint64_t)sqlite3_column_int64(statement, at);
}

// Sets the piece's bytes.
static bool unpack(TimelineReader *reader, sqlite3_stmt *statement, int at, LogPiece *piece) {
    const void *packed = sqlite3_column_blob(statement, at);
    const size_t packed_bytes = (size_t)sqlite3_column_bytes(statement, at);
    const uint64_t size_bytes = ZSTD_getFrameContentSize(packed, packed_bytes);
    if (size_bytes > reader->room_bytes) return found(reader, "a frame of no possible size");
    reader->room_bytes -= size_bytes;
    piece->bytes = g_malloc(size_bytes);
    piece->size_bytes = piece->capacity_bytes = size_bytes;
    return ZSTD_decompress(piece->bytes, size_bytes, packed, packed_bytes) == size_bytes ||
           found(reader, "a frame that cannot be decompressed");
}

static bool unpack_links(const LogPiece *packed, uint64_t count, GArray *links) {
    if (count > packed->size_bytes / LINK_FIELDS) return false;
    g_array_set_size(links, (guint)count);
    LogCursor bytes = log_cursor(packed);
    for (size_t field = 0; field < LINK_FIELDS; field++) {
        uint64_t value = 0, step;
        for (guint i = 0; i < links->len; i++) {
            if (!varint_take(&bytes.at, bytes.end, &step)) return false;
            *link_field(links, i, field) = (uint32_t)(value += unzigzag(step));
        }
    }
    return true;
}

// Also finds the number of series. Amounts of any further ones belong to no row, and are ignored.
static bool check_links(const TimelineReader *reader) {
    ProfileTimeline *timeline = reader->timeline;
    uint64_t linked_rows = 0;
    for (guint i = 0; i < timeline->links->len; i++) {
        const TimelineLink *link = &g_array_index(timeline->links, TimelineLink, i);
        linked_rows += link->row_count;
        if (link->table >= TIMELINE_TABLE_COUNT || link->source >= TIMELINE_SOURCES ||
            (uint64_t)link->first_row + link->row_count > reader->row_counts[link->table] ||
            link->series >= MAX_LINKED_ROWS || linked_rows > MAX_LINKED_ROWS)
            return found(reader, "a reference to a row that is not there");
        timeline->series_count = MAX(timeline->series_count, link->series + 1);
    }
    return true;
}

static bool read_heading(TimelineReader *reader, sqlite3_stmt *statement) {
    ProfileTimeline *timeline = reader->timeline;
    const char *axis = (const char *)sqlite3_column_text(statement, 0);
    while (timeline->axis < AXIS_COUNT && g_strcmp0(axis, timeline_axis_names[timeline->axis]))
        timeline->axis++;
    if (timeline->axis == AXIS_COUNT) return found(reader, "an unknown axis");
    timeline->units_per_second = column_number(statement, 1);
    timeline->end = column_number(statement, 2);
    timeline->paths_are_exact = column_number(statement, 3);
    LogPiece packed = {0};
    bool is_read = unpack(reader, statement, 5, &packed) &&
                   (unpack_links(&packed, column_number(statement, 4), timeline->links) ||
                    found(reader, "too few links"));
    g_free(packed.bytes);
    return is_read && check_links(reader);
}

static bool read_interval(TimelineReader *reader, sqlite3_stmt *statement) {
    IntervalLog *log = &reader->timeline->log;
    const uint64_t start = column_number(statement, 0);
    if (log->count == INTERVAL_LOG_MAX_INTERVALS) return found(reader, "too many intervals");
    if (start >= reader->timeline->end ||
        (log->count && start <= log->pieces[log->count - 1].start))
        return found(reader, "intervals out of order");
    return unpack(reader, statement, 1, interval_log_piece(log, start));
}

static bool read_term(TimelineReader *reader, sqlite3_stmt *statement) {
    const uint64_t source = column_number(statement, 0), column = column_number(statement, 1);
    const TimelineTerm term = {(uint32_t)source, (uint32_t)column,
                               sqlite3_column_double(statement, 2), column_number(statement, 3)};
    if (source >= TIMELINE_SOURCES || column >= TIMELINE_COLUMNS ||
        !(term.factor >= 0 && term.factor <= ldexp(1, 64)))
        return found(reader, "an impossible term");
    g_array_append_val(reader->timeline->terms, term);
    return true;
}

static bool read_rows(TimelineReader *reader, const char *sql,
                      bool (*read_row)(TimelineReader *, sqlite3_stmt *)) {
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (sqlite3_prepare_v2(reader->database, sql, -1, &statement, NULL) != SQLITE_OK) return false;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        if (!read_row(reader, statement)) return false;
    return status == SQLITE_DONE || found(reader, sqlite3_errstr(status));
}

bool timeline_read(sqlite3 *database, const uint64_t row_counts[TIMELINE_TABLE_COUNT],
                   ProfileTimeline **timeline, const char **problem) {
    if (sqlite3_table_column_metadata(database, NULL, "timeline", NULL, NULL, NULL, NULL, NULL,
                                      NULL) != SQLITE_OK)
        return true;
    TimelineReader reader = {database, row_counts, profile_timeline_new(0, 0), MAX_UNPACKED_BYTES,
                             problem};
    if (read_rows(&reader,
                  "SELECT axis, units_per_second, stop, paths_are_exact, link_count, links"
                  " FROM timeline LIMIT 1",
                  read_heading) &&
        read_rows(&reader, "SELECT start, amounts FROM intervals ORDER BY id", read_interval) &&
        read_rows(&reader, "SELECT source, target, factor, is_exact FROM timeline_terms",
                  read_term) &&
        (reader.timeline->log.count || found(&reader, "no intervals"))) {
        *timeline = reader.timeline;
        return true;
    }
    profile_timeline_free(reader.timeline);
    return false;
}
