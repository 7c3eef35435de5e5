#include "view/html/diff_source.h"

#include "base/numbers.h"
#include "view/common/profile_words.h"
#include "view/html/page.h"

#include <string.h>

enum { CONTEXT_LINES = 3 };

typedef struct {
    const DiffRow *row;
    const char *file; // without its folder, as the rows were matched
    uint32_t line;    // in the new source; of a line that is gone, where it would be
    bool is_removed;
} PlacedRow;

static int compare_old_lines(const void *first, const void *second) {
    const PlacedRow *a = first, *b = second;
    return strcmp(a->file, b->file) ?: COMPARE(a->row->old_line, b->row->old_line);
}

// A line that was removed comes before the one that took its place.
static int compare_new_lines(const void *first, const void *second) {
    const PlacedRow *a = first, *b = second;
    return COMPARE(a->line, b->line) ?: COMPARE(b->is_removed, a->is_removed) ?: compare_old_lines(a, b);
}

// The file of a row that ran in the new profile is known by its path, and any other by its name.
static const SourceText *new_source(SourceTexts *texts, const PlacedRow *rows, guint count) {
    const char *path = NULL;
    for (guint i = 0; i < count; i++)
        if (rows[i].row->in_new) path = rows[i].row->file;
    for (uint32_t id = 1; id < texts->profile->files.count; id++) {
        const char *own = profile_file(texts->profile, id)->path;
        if (path ? strcmp(own, path) == 0 : strcmp(path_base_name(own), rows->file) == 0)
            return source_texts_get(texts, id);
    }
    return NULL;
}

static bool have_one_text(const char *first, const char *second) {
    g_autofree char *a = source_line_text(first, false), *b = source_line_text(second, false);
    return strcmp(a, b) == 0;
}

// A line that no longer runs has moved as far as the last one before it that runs in both.
static void place_rows(PlacedRow *rows, guint count, const SourceText *source) {
    int64_t moved = 0;
    for (PlacedRow *at = rows; at < rows + count; at++) {
        const DiffRow *row = at->row;
        if (row->in_old && row->in_new) moved = (int64_t)row->new_line - row->old_line;
        at->line = row->in_new ? row->new_line : (uint32_t)MAX(row->old_line + moved, 1);
        at->is_removed =
            !row->in_new && !have_one_text(row->text, source_text_line(source, at->line));
    }
    qsort(rows, count, sizeof *rows, compare_new_lines);
}

static json_t *line_json(const char *text, uint32_t line) {
    return json_pack("{so so*}", "text", page_owned_text(source_line_text(text, true)), "line",
                     line ? page_count(line) : NULL);
}

static void add_context(json_t *out, const SourceText *source, uint32_t first, uint32_t end) {
    for (uint32_t line = first; line < end && source_text_line(source, line); line++)
        json_array_append_new(out, line_json(source_text_line(source, line), line));
}

static void add_file(json_t *out, const PlacedRow *rows, guint count, const SourceText *source) {
    json_array_append_new(out, json_pack("{so}", "file", page_text(rows->file)));
    uint32_t next = 1; // the first line that may still be shown
    for (const PlacedRow *at = rows; at < rows + count; at++) {
        const DiffRow *row = at->row;
        add_context(out, source, MAX(next, at->line - MIN(at->line, CONTEXT_LINES)), at->line);
        json_t *line = line_json(row->text, at->is_removed ? 0 : at->line);
        json_object_update_new(line,
                               json_pack("{s[oo] s[bb]}", "costs", page_count(row->old),
                                         page_count(row->new), "ran", row->in_old, row->in_new));
        json_array_append_new(out, line);
        const uint32_t after = at->line + !at->is_removed;
        next =
            MAX(after, MIN(after + CONTEXT_LINES, at + 1 < rows + count ? at[1].line : UINT32_MAX));
        add_context(out, source, after, next);
    }
}

json_t *diff_source_json(const GArray *lines, const char *symbol, SourceTexts *texts) {
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(PlacedRow));
    for (guint i = 0; i < lines->len; i++) {
        const DiffRow *row = &g_array_index(lines, DiffRow, i);
        if (row->file && (row->old_line || row->new_line) && g_strcmp0(row->symbol, symbol) == 0)
            g_array_append_vals(own, &(PlacedRow){row, .file = path_base_name(row->file)}, 1);
    }
    g_array_sort(own, compare_old_lines);
    PlacedRow *rows = (PlacedRow *)(void *)own->data;
    json_auto_t *out = json_array();
    for (guint first = 0, end; first < own->len; first = end) {
        for (end = first + 1; end < own->len && strcmp(rows[end].file, rows[first].file) == 0;)
            end++;
        const SourceText *source = new_source(texts, rows + first, end - first);
        if (!source || !source_text_line(source, 1)) continue;
        place_rows(rows + first, end - first, source);
        add_file(out, rows + first, end - first, source);
    }
    return json_array_size(out) ? json_incref(out) : NULL;
}
