#include "symbols/jit_lines.h"

#include "base/numbers.h"
#include "symbols/source_rows.h"

struct JitTexts {
    GStringChunk *chunk;
    GHashTable *paths; // by the name that the runtime gave; both are in the chunk
};

typedef struct {
    DebugInfo base;
    GArray *rows;
    GPtrArray *scopes;
} JitLines;

JitTexts *jit_texts_new(void) {
    JitTexts texts = {g_string_chunk_new(4096), g_hash_table_new(g_str_hash, g_str_equal)};
    return g_memdup2(&texts, sizeof texts);
}

void jit_texts_free(JitTexts *texts) {
    g_hash_table_unref(texts->paths);
    g_string_chunk_free(texts->chunk);
    g_free(texts);
}

// A class knows its file only within its package, so that is sought where builds keep sources.
static char *find_source(const char *given) {
    static const char *const roots[] = {
        ".", "src", "src/main/java", "src/test/java", "src/main/kotlin", "src/main/scala"};
    if (g_str_has_prefix(given, "file://")) return g_filename_from_uri(given, NULL, NULL);
    for (size_t i = 0; *given != '/' && i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *path = g_build_filename(roots[i], given, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) return g_canonicalize_filename(path, NULL);
    }
    return NULL;
}

static const char *source_path(JitTexts *texts, const char *given) {
    if (!*given) return NULL;
    char *path = g_hash_table_lookup(texts->paths, given);
    if (path) return path;
    g_autofree char *found = find_source(given);
    path = g_string_chunk_insert_const(texts->chunk, found ?: given);
    g_hash_table_insert(texts->paths, g_string_chunk_insert_const(texts->chunk, given), path);
    return path;
}

static int compare_rows(const void *left, const void *right) {
    return COMPARE(((const SourceRow *)left)->address, ((const SourceRow *)right)->address);
}

static bool is_readable(const char *text) {
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at)) return false;
    return *text && g_utf8_validate(text, -1, NULL);
}

static bool starts_row(ByteCursor rest, const JitLinesRecord *record) {
    return cursor_u64(&rest) - record->origin <= record->end - record->start && !rest.overran;
}

// In place of a file's name, the V8 of node 20 often writes as many bytes of other memory, zeros
// among them. So a name ends where the next row starts, and is known by its length. One of another
// length is that of an inlined function's file, and is lost.
static const char *read_script_name(ByteCursor *body, const JitLinesRecord *record, bool is_last) {
    enum { MAX_PADDING_BYTES = 7 };
    const uint8_t *start = body->at;
    const char *text = cursor_text(body);
    bool is_whole = is_last ? cursor_left(body) <= MAX_PADDING_BYTES : starts_row(*body, record);
    if (is_whole && is_readable(text)) return text;
    size_t wanted_bytes = strlen(record->script) + 1;
    if (is_last)
        return (size_t)(body->end - start) - wanted_bytes <= MAX_PADDING_BYTES ? record->script
                                                                               : "";
    while (!body->overran && !starts_row(*body, record)) cursor_text(body);
    return (size_t)(body->at - start) == wanted_bytes ? record->script : "";
}

static void read_plain(JitLines *lines, const JitLinesRecord *record, JitTexts *texts) {
    ByteCursor body = record->body;
    const char *file = NULL;
    for (uint64_t left = cursor_u64(&body); left > 0; left--) {
        uint64_t offset = cursor_u64(&body) - record->origin;
        uint32_t line = cursor_u32(&body);
        cursor_u32(&body); // the column
        const char *given =
            record->script ? read_script_name(&body, record, left == 1) : cursor_text(&body);
        if (body.overran) break;
        if (strcmp(given, "\xff") != 0) file = source_path(texts, given); // else as before
        if (offset < record->end - record->start)
            g_array_append_vals(lines->rows,
                                &(SourceRow){record->start + offset, {file, line}, NULL}, 1);
    }
    g_array_sort(lines->rows, compare_rows);
}

// Each method as a SourceScope that has no caller yet.
static GArray *read_methods(ByteCursor *body, JitTexts *texts) {
    GArray *methods = g_array_new(FALSE, FALSE, sizeof(SourceScope));
    for (uint32_t left = cursor_u32(body); left > 0 && !body->overran; left--) {
        SourceScope method = {.definition.line = cursor_u32(body)};
        method.name = g_string_chunk_insert_const(texts->chunk, cursor_text(body));
        method.definition.file = source_path(texts, cursor_text(body));
        g_array_append_val(methods, method);
    }
    return methods;
}

// Reads one part's frames into its row. `open` has the scopes of the parts before, by their depth,
// and those that this part is still within are used again.
static bool read_frames(JitLines *lines, ByteCursor *body, const GArray *methods, GPtrArray *open,
                        SourceRow *row) {
    uint32_t count = cursor_u32(body);
    if (count > MAX_SCOPE_NESTING) return false;
    for (uint32_t depth = 0; depth < count; depth++) {
        uint32_t index = cursor_u32(body), line = cursor_u32(body);
        if (body->overran || index >= methods->len) return false;
        SourceScope wanted = g_array_index(methods, SourceScope, index);
        wanted.caller = row->scope;
        wanted.call = row->line;
        const SourceScope *scope = depth < open->len ? open->pdata[depth] : NULL;
        if (!scope || scope->name != wanted.name || scope->call.line != wanted.call.line) {
            scope = g_memdup2(&wanted, sizeof wanted);
            g_ptr_array_add(lines->scopes, (void *)scope);
            g_ptr_array_set_size(open, (gint)depth);
            g_ptr_array_add(open, (void *)scope);
        }
        *row = (SourceRow){row->address, {scope->definition.file, line}, scope};
    }
    return !body->overran;
}

static void read_inlined(JitLines *lines, const JitLinesRecord *record, JitTexts *texts) {
    ByteCursor body = record->body;
    g_autoptr(GArray) methods = read_methods(&body, texts);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    uint64_t offset = 0;
    while (cursor_left(&body)) {
        uint32_t end = cursor_u32(&body);
        SourceRow row = {.address = record->start + offset};
        if (end > record->end - record->start || !read_frames(lines, &body, methods, open, &row))
            break;
        if (end <= offset) continue;
        g_array_append_val(lines->rows, row);
        offset = end;
    }
    // The rest is the method's exit and its stubs, which have no line.
    g_array_append_vals(lines->rows, &(SourceRow){.address = record->start + offset}, 1);
}

static SourceLine find_line(DebugInfo *base, uint64_t address, uint64_t *next) {
    return source_rows_line(((JitLines *)base)->rows, address, next);
}

static const SourceScope *find_scope(DebugInfo *base, uint64_t address) {
    return source_rows_scope(((JitLines *)base)->rows, address);
}

static void free_lines(DebugInfo *base) {
    JitLines *lines = (JitLines *)base;
    g_array_unref(lines->rows);
    g_ptr_array_unref(lines->scopes);
    g_free(lines);
}

DebugInfo *jit_lines_new(const JitLinesRecord *record, JitTexts *texts) {
    static const DebugInfoReader reader = {find_line, find_scope, .free = free_lines};
    JitLines *lines = g_new(JitLines, 1);
    *lines = (JitLines){{&reader},
                        g_array_new(FALSE, FALSE, sizeof(SourceRow)),
                        g_ptr_array_new_with_free_func(g_free)};
    (record->kind == JIT_RECORD_LINES ? read_plain : read_inlined)(lines, record, texts);
    return &lines->base;
}
