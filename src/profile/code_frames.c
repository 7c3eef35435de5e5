#include "profile/code_frames.h"

#include "profile/builder.h"

#include <zstd.h>

typedef struct {
    DatabaseWriter *writer;
    sqlite3_stmt *add_piece, *add_frame;
    int64_t frame_id;
    GByteArray *frame; // the one that is being filled
} FrameWriter;

static void end_frame(FrameWriter *frames) {
    size_t room_bytes = ZSTD_compressBound(frames->frame->len);
    g_autofree void *packed = g_malloc(room_bytes);
    size_t size_bytes = ZSTD_compress(packed, room_bytes, frames->frame->data, frames->frame->len,
                                      ZSTD_CLEVEL_DEFAULT);
    // With that much room, it can fail only for want of memory.
    if (ZSTD_isError(size_bytes)) database_check(frames->writer, SQLITE_NOMEM);
    sqlite3_bind_int64(frames->add_frame, 1, frames->frame_id++);
    sqlite3_bind_blob64(frames->add_frame, 2, packed, size_bytes, SQLITE_STATIC);
    database_insert(frames->writer, frames->add_frame);
    g_byte_array_set_size(frames->frame, 0);
}

// A run is cut where a frame is full. The reader joins the pieces again.
static void add_run(FrameWriter *frames, uint32_t function, const ProfileCode *run) {
    for (guint at = 0, size_bytes; at < run->bytes->len; at += size_bytes) {
        size_bytes = MIN(run->bytes->len - at, SCHEMA_FRAME_BYTES - frames->frame->len);
        const int64_t row[] = {function, (int64_t)(run->address + at), frames->frame_id,
                               frames->frame->len, size_bytes};
        for (int i = 0; i < (int)G_N_ELEMENTS(row); i++)
            sqlite3_bind_int64(frames->add_piece, i + 1, row[i]);
        database_insert(frames->writer, frames->add_piece);
        g_byte_array_append(frames->frame, run->bytes->data + at, size_bytes);
        if (frames->frame->len == SCHEMA_FRAME_BYTES) end_frame(frames);
    }
}

void code_frames_write(DatabaseWriter *writer) {
    database_execute(writer,
                     "CREATE TABLE code_frames (id INTEGER PRIMARY KEY, zstd BLOB);"
                     "CREATE TABLE code (function INTEGER REFERENCES functions, address INTEGER,"
                     " frame INTEGER REFERENCES code_frames, start INTEGER, size INTEGER);"
                     "CREATE INDEX code_by_function ON code (function)");
    g_autoptr(sqlite3_stmt) add_piece =
        database_prepare(writer, "INSERT INTO code VALUES (?, ?, ?, ?, ?)");
    g_autoptr(sqlite3_stmt) add_frame =
        database_prepare(writer, "INSERT INTO code_frames VALUES (?, ?)");
    g_autoptr(GByteArray) frame = g_byte_array_new();
    FrameWriter frames = {writer, add_piece, add_frame, 0, frame};
    for (uint32_t function = 0; function < writer->profile->functions.count; function++) {
        const GArray *runs = g_hash_table_lookup(writer->profile->code, GUINT_TO_POINTER(function));
        for (guint i = 0; runs && i < runs->len; i++)
            add_run(&frames, function, &g_array_index(runs, ProfileCode, i));
    }
    if (frame->len) end_frame(&frames);
}

// Returns NULL, or what is wrong.
static const char *load_frame(sqlite3 *database, CodeFrame *frame, int64_t id) {
    if (frame->size_bytes && frame->id == id) return NULL;
    g_autoptr(sqlite3_stmt) statement = NULL;
    sqlite3_prepare_v2(database, "SELECT zstd FROM code_frames WHERE id = ?", -1, &statement, NULL);
    sqlite3_bind_int64(statement, 1, id);
    if (sqlite3_step(statement) != SQLITE_ROW) return "a reference to a frame that cannot be read";
    *frame = (CodeFrame){id, frame->bytes ?: g_malloc(SCHEMA_FRAME_BYTES), 0};
    const void *packed = sqlite3_column_blob(statement, 0);
    size_t size_bytes = ZSTD_decompress(frame->bytes, SCHEMA_FRAME_BYTES, packed,
                                        (size_t)sqlite3_column_bytes(statement, 0));
    if (ZSTD_isError(size_bytes)) return ZSTD_getErrorName(size_bytes);
    frame->size_bytes = size_bytes;
    return NULL;
}

bool code_frames_read(sqlite3 *database, CodeFrame *last, Profile *profile, uint32_t function,
                      const char **problem) {
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (sqlite3_prepare_v2(database,
                           "SELECT address, frame, start, size FROM code WHERE function = ?", -1,
                           &statement, NULL) != SQLITE_OK)
        return false;
    sqlite3_bind_int64(statement, 1, function);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        uint64_t start = (uint64_t)sqlite3_column_int64(statement, 2);
        uint64_t size_bytes = (uint64_t)sqlite3_column_int64(statement, 3);
        *problem = load_frame(database, last, sqlite3_column_int64(statement, 1));
        if (!*problem && (start > last->size_bytes || size_bytes > last->size_bytes - start))
            *problem = "code that lies outside its frame";
        if (*problem) return false;
        profile_add_code(profile, function, (uint64_t)sqlite3_column_int64(statement, 0),
                         last->bytes + start, size_bytes);
    }
    if (status != SQLITE_DONE) *problem = sqlite3_errstr(status);
    return status == SQLITE_DONE;
}
