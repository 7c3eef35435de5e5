#include "view/text/rows_table.h"

#include "analysis/source_text.h"

#include "base/name_scopes.h"
#include "base/text.h"
#include "profile/shown_names.h"
#include "view/common/profile_words.h"
#include "view/text/profile_text.h"

#include <inttypes.h>

struct RowsTable {
    const ProfileView *view;
    const Rows *rows;
    RowsColumns columns;
    Grid *grid;
    SourceTexts texts;
};

static void process_cell(RowsTable *table, const Row *row) {
    grid_right(table->grid, "", "%u", row->pid);
}

static void thread_cell(RowsTable *table, const Row *row) {
    grid_right(table->grid, "", "%u", row->tid);
}

static void command_cell(RowsTable *table, const Row *row) {
    grid_left(table->grid, "", "%s", row->command ? row->command : "[several]");
}

static void dso_cell(RowsTable *table, const Row *row) {
    const char *path = profile_binary(table->view->profile, row->binary)->path;
    grid_left(table->grid, "", "%s", path_base_name(path));
}

static void address_cell(RowsTable *table, const Row *row) {
    grid_right(table->grid, "", "%" PRIx64, row->address);
}

static void file_cell(RowsTable *table, const Row *row) {
    const char *path = profile_file(table->view->profile, row->file)->path;
    grid_left(table->grid, table->view->palette->cyan, "%s", row->file ? path : "??");
}

static void line_cell(RowsTable *table, const Row *row) {
    g_autofree char *location =
        file_line_text(profile_file(table->view->profile, row->file)->path, row->line);
    grid_left(table->grid, table->view->palette->cyan, "%s", location);
}

// The function's own name comes last, so its outer scopes go first.
static char *name_within(const char *name, int max_length) {
    static const char dots[] = "...";
    g_autofree char *whole = text_printable(name);
    const char *tail = whole;
    const glong room = max_length - (int)strlen(dots);
    if (g_utf8_strlen(whole, -1) <= max_length) return g_steal_pointer(&whole);
    for (size_t scope; g_utf8_strlen(tail, -1) > room && (scope = name_scope_length(tail));)
        tail += scope;
    if (g_utf8_strlen(tail, -1) <= room) return g_strconcat(dots, tail, NULL);
    return g_strdup_printf("%.*s%s", (int)(g_utf8_offset_to_pointer(tail, room) - tail), tail,
                           dots);
}

static void symbol_cell(RowsTable *table, const Row *row) {
    const Profile *profile = table->view->profile;
    bool is_inlined = row->inlined != 0;
    // Rows by line or by inlined function take all the functions of one name together.
    const char *name = table->rows->keys & KEY_SYMBOL && !(table->rows->keys & KEY_INLINED)
                           ? profile_shown_name(profile, row->function)
                           : profile_shown_symbol(profile, row->symbol);
    const int max_length = table->columns.max_symbol_length;
    g_autofree char *shortened = max_length ? name_within(name, max_length) : NULL;
    grid_left(table->grid, "", "[%c] %s%s",
              profile_binary(profile, row->binary)->is_kernel ? 'k' : '.',
              shortened ? shortened : name, is_inlined ? " (inlined)" : "");
}

static void data_cell(RowsTable *table, const Row *row) {
    g_autofree char *text = data_object_text(table->view->profile, row->data);
    grid_left(table->grid, "", "%s", text);
}

static void source_cell(RowsTable *table, const Row *row) {
    g_autofree char *text = source_line_text(
        source_text_line(source_texts_get(&table->texts, row->file), row->line), false);
    grid_left(table->grid, table->view->palette->blue, "%s", text);
}

enum {
    NAMES_CODE = KEY_SYMBOL | KEY_INLINED | KEY_LINE | KEY_ADDRESS,
    HAS_COMMAND = KEY_PROCESS | KEY_THREAD | KEY_COMMAND | KEY_SYMBOL,
    HAS_DSO = KEY_DSO | KEY_SYMBOL | KEY_INLINED | KEY_ADDRESS,
};

static const struct {
    const char *title;
    unsigned shown_for; // any of these sort keys
    bool is_number;
    void (*add_cell)(RowsTable *table, const Row *row);
} name_columns[] = {
    {"Pid", KEY_PROCESS | KEY_THREAD, true, process_cell},
    {"Tid", KEY_THREAD, true, thread_cell},
    {"Command", HAS_COMMAND, false, command_cell},
    {"Shared Object", HAS_DSO, false, dso_cell},
    {"Address", KEY_ADDRESS, true, address_cell},
    {"File", KEY_FILE, false, file_cell},
    {"Line", KEY_LINE | KEY_ADDRESS, false, line_cell},
    {"Symbol", NAMES_CODE, false, symbol_cell},
    {"Object", KEY_OBJECT, false, data_cell},
    {"Source", KEY_LINE, false, source_cell},
};

static bool shows_column(const RowsTable *table, size_t column) {
    if (name_columns[column].add_cell == command_cell) return table->columns.shows_command;
    if (name_columns[column].add_cell == dso_cell) return table->columns.shows_dso;
    return name_columns[column].shown_for & table->rows->keys;
}

RowsColumns rows_columns_for(const ProfileView *view, const Rows *rows, const ReportStyle *style) {
    RowsColumns columns = {
        .shows_children = rows->has_children && !style->hides_children,
        .shows_samples = profile_event(view->profile, view->selection->events[0])->samples,
        .shows_command = rows->keys & HAS_COMMAND,
        .shows_dso = rows->keys & HAS_DSO,
    };
    for (uint32_t i = 0; i < rows->count; i++) columns.shows_calls |= rows->rows[i].calls != 0;
    return columns;
}

RowsTable *rows_table_new(const ProfileView *view, const Rows *rows, RowsColumns columns,
                          Grid *grid) {
    RowsTable *table = g_new(RowsTable, 1);
    *table = (RowsTable){.view = view, .rows = rows, .columns = columns, .grid = grid};
    source_texts_init(&table->texts, view->profile);
    return table;
}

void rows_table_free(RowsTable *table) {
    source_texts_clear(&table->texts);
    g_free(table);
}

void rows_table_add_titles(RowsTable *table) {
    const ProfileView *view = table->view;
    const char *bold = view->palette->bold;
    for (uint32_t i = 0; i < table->rows->event_count; i++) {
        if (i) grid_left(table->grid, view->palette->dim, "|");
        grid_right(table->grid, bold, i || view->is_browsed ? "Self" : "#   Self");
        if (!i && table->columns.shows_children) grid_right(table->grid, bold, "Children");
        grid_right(table->grid, bold, "%s",
                   profile_event(view->profile, view->selection->events[i])->name);
        if (!i && table->columns.shows_samples) grid_right(table->grid, bold, "Samples");
    }
    if (table->columns.shows_calls) grid_right(table->grid, bold, "Calls");
    for (size_t i = 0; i < G_N_ELEMENTS(name_columns); i++)
        if (shows_column(table, i))
            (name_columns[i].is_number ? grid_right : grid_left)(table->grid, bold, "%s",
                                                                 name_columns[i].title);
    grid_end_line(table->grid);
}

void rows_table_add_row(RowsTable *table, const Row *row) {
    const ProfileView *view = table->view;
    Grid *grid = table->grid;
    for (uint32_t i = 0; i < table->rows->event_count; i++) {
        uint64_t total = profile_view_total(view, i);
        if (i) grid_left(grid, view->palette->dim, "|");
        profile_text_share(view, grid, row->self[i], total);
        if (!i && table->columns.shows_children)
            profile_text_share(view, grid, row->children[i], total);
        grid_right(grid, row->self[i] ? "" : view->palette->dim, "%s",
                   text_thousands(row->self[i]).text);
        if (!i && table->columns.shows_samples)
            grid_right(grid, "", "%s", text_thousands(row->samples).text);
    }
    if (table->columns.shows_calls)
        grid_right(grid, "", "%s", row->calls ? text_thousands(row->calls).text : "");
    for (size_t i = 0; i < G_N_ELEMENTS(name_columns); i++)
        if (shows_column(table, i)) name_columns[i].add_cell(table, row);
    grid_end_line(grid);
}

void rows_table_note_changed_sources(RowsTable *table) {
    GHashTableIter iterator;
    void *file, *text;
    g_hash_table_iter_init(&iterator, table->texts.texts);
    while (g_hash_table_iter_next(&iterator, &file, &text))
        if (((SourceText *)text)->state == SOURCE_CHANGED)
            profile_text_comment(table->view,
                                 "%s has changed since the recording; its lines are shown as they "
                                 "were then.",
                                 profile_file(table->view->profile, GPOINTER_TO_UINT(file))->path);
}
