#include "analysis/diff.h"

#include "analysis/source_text.h"
#include "base/error.h"

#include <string.h>

enum { HELD_BY_OLD = 1, HELD_BY_NEW = 2, HELD_BY_BOTH = HELD_BY_OLD | HELD_BY_NEW };

typedef struct {
    SortKeys keys;
    GArray *rows;
    GHashTable *row_of_key; // text -> index + 1
    GHashTable *texts_held; // a file's base name -> which profiles hold its text
} DiffBuilder;

static void note_texts_held(DiffBuilder *differ, const Profile *profile, guint bit) {
    for (uint32_t id = 1; id < profile->files.count; id++) {
        const ProfileFile *file = profile_file(profile, id);
        char *name = (char *)path_base_name(file->path);
        guint held = GPOINTER_TO_UINT(g_hash_table_lookup(differ->texts_held, name));
        if (*file->sha256)
            g_hash_table_insert(differ->texts_held, name, GUINT_TO_POINTER(held | bit));
    }
}

static const char *unindented(const char *line) {
    return line + strspn(line, " \t");
}

// The line's text, and how many lines of the function before it have the same.
static void append_line_identity(GString *key, SourceTexts *texts, const Row *row) {
    enum { MAX_LINES_SEARCHED = 1000 };
    const SourceText *source = source_texts_get(texts, row->file);
    const char *text = source_text_line(source, row->line);
    if (!text) {
        g_string_append_printf(key, "%u", row->line);
        return;
    }
    const ProfileFunction *function = profile_function(texts->profile, row->function);
    uint32_t first = row->line - MIN(row->line - 1, MAX_LINES_SEARCHED), equals = 0;
    if (function->name == row->symbol && function->file == row->file && function->line <= row->line)
        first = MAX(first, function->line);
    for (uint32_t line = first; line < row->line; line++)
        equals += strcmp(unindented(source_text_line(source, line)), unindented(text)) == 0;
    g_string_append_printf(key, "%u:%s", equals, unindented(text));
}

static char *key_of(const DiffBuilder *differ, SourceTexts *texts, const Row *row,
                    const DiffRow *named) {
    SortKeys keys = differ->keys;
    const char *file =
        named->file && keys & (KEY_FILE | KEY_LINE) ? path_base_name(named->file) : "";
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s\n%s\n%s\n%s\n", row->symbol ? row->symbol : "", file,
                    keys & KEY_DSO ? path_base_name(named->dso) : "",
                    keys & KEY_COMMAND ? row->command : "");
    if (keys & KEY_LINE &&
        GPOINTER_TO_UINT(g_hash_table_lookup(differ->texts_held, file)) == HELD_BY_BOTH)
        append_line_identity(key, texts, row);
    else if (keys & KEY_LINE)
        g_string_append_printf(key, "%u", row->line);
    return g_string_free(key, false);
}

static void add_row(DiffBuilder *differ, SourceTexts *texts, const Row *row, bool is_new) {
    Profile *profile = texts->profile;
    DiffRow named = {
        .symbol = row->symbol,
        .dso = row->symbol || differ->keys & KEY_DSO ? profile_binary(profile, row->binary)->path
                                                     : NULL,
        .file = row->file ? profile_file(profile, row->file)->path : NULL,
        .command = row->command,
    };
    if (differ->keys & KEY_LINE)
        named.text =
            profile_text(profile, source_text_line(source_texts_get(texts, row->file), row->line));
    char *key = key_of(differ, texts, row, &named);
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(differ->row_of_key, key));
    if (!index) index = g_array_append_val(differ->rows, named)->len;
    g_hash_table_insert(differ->row_of_key, key, GUINT_TO_POINTER(index));
    DiffRow *sum = &g_array_index(differ->rows, DiffRow, index - 1);
    if (is_new && !sum->in_new) {
        named.old_line = sum->old_line;
        named.old = sum->old;
        named.in_old = sum->in_old;
        named.new_line = row->line;
        named.in_new = true;
        *sum = named;
    } else if (!is_new && !sum->in_old) {
        sum->old_line = row->line;
        sum->in_old = true;
    }
    *(is_new ? &sum->new : &sum->old) += row->self[0];
}

// Instructions are selected as a second event. That brings in the rows which ran at no cost in the
// first, so that they are not taken for new or gone.
static bool add_side(DiffBuilder *differ, DiffSide side, bool is_new, GError **error) {
    Selection selection = *side.selection;
    selection.events[1] = (uint32_t)MAX(0, selection_find_event(side.profile, "instructions"));
    selection.event_count = 2;
    g_autoptr(Rows) rows = rows_new(side.profile, &selection, differ->keys, error);
    if (!rows) return false;
    SourceTexts texts;
    source_texts_init(&texts, side.profile);
    for (uint32_t i = 0; i < rows->count; i++) add_row(differ, &texts, &rows->rows[i], is_new);
    source_texts_clear(&texts);
    return true;
}

static int compare_changes(const void *first, const void *second) {
    const DiffRow *a = first, *b = second;
    if (diff_row_change(a) != diff_row_change(b))
        return diff_row_change(a) < diff_row_change(b) ? 1 : -1;
    if (a->new != b->new) return a->new < b->new ? 1 : -1;
    return g_strcmp0(a->symbol, b->symbol);
}

char *diff_model_caveat(const Profile *old, const Profile *new) {
    if (!*old->model_revision || !*new->model_revision ||
        strcmp(old->model_revision, new->model_revision) == 0)
        return NULL;
    return g_strdup_printf(
        "The two were simulated with different revisions of the model (%s and %s), which alone "
        "changes misses and cycles; record both with one misscope and one CPU model.",
        old->model_revision, new->model_revision);
}

bool diff_choose_common_event(const Profile *old, Selection *in_old, const Profile *new,
                              Selection *in_new) {
    for (uint32_t tried = 0; tried <= new->events.count; tried++) {
        uint32_t event = tried ? tried - 1 : selection_default_event(new);
        int same = selection_find_event(old, profile_event(new, event)->name);
        if (same < 0) continue;
        in_old->events[0] = (uint32_t)same;
        in_new->events[0] = event;
        return true;
    }
    return false;
}

GPtrArray *diff_caveats(DiffSide old, DiffSide new) {
    const ProfileEvent *before = profile_event(old.profile, old.selection->events[0]);
    const ProfileEvent *after = profile_event(new.profile, new.selection->events[0]);
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    if (strcmp(old.profile->cpu_model, new.profile->cpu_model) != 0 ||
        before->origin != after->origin)
        g_ptr_array_add(caveats, g_strdup("The two are from different CPUs, models or sources, "
                                          "which alone changes the counts."));
    char *of_model = diff_model_caveat(old.profile, new.profile);
    if (of_model) g_ptr_array_add(caveats, of_model);
    if (before->samples || after->samples)
        g_ptr_array_add(caveats, g_strdup("Sampled counts vary from run to run, so small changes "
                                          "are noise."));
    return caveats;
}

GArray *diff_profiles(DiffSide old, DiffSide new, SortKeys keys, GError **error) {
    if (keys & (KEY_PROCESS | KEY_THREAD | KEY_ADDRESS | KEY_OBJECT | KEY_CACHELINE)) {
        error_set(error, ERROR_BAD_INPUT,
                  "processes, threads, addresses and objects cannot be matched between two runs; "
                  "sort by symbol, inlined, line, file, dso or command");
        return NULL;
    }
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(DiffRow));
    g_autoptr(GHashTable) row_of_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) texts_held = g_hash_table_new(g_str_hash, g_str_equal);
    DiffBuilder differ = {keys, rows, row_of_key, texts_held};
    note_texts_held(&differ, old.profile, HELD_BY_OLD);
    note_texts_held(&differ, new.profile, HELD_BY_NEW);
    if (!add_side(&differ, old, false, error) || !add_side(&differ, new, true, error)) return NULL;
    g_array_sort(rows, compare_changes);
    while (rows->len && !g_array_index(rows, DiffRow, rows->len - 1).old &&
           !g_array_index(rows, DiffRow, rows->len - 1).new)
        g_array_set_size(rows, rows->len - 1);
    return g_steal_pointer(&rows);
}

DiffRow diff_total(const GArray *rows) {
    DiffRow total = {.in_old = true, .in_new = true};
    for (guint i = 0; i < rows->len; i++) {
        total.old += g_array_index(rows, DiffRow, i).old;
        total.new += g_array_index(rows, DiffRow, i).new;
    }
    return total;
}
