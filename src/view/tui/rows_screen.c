// What the rows screen shows.
#include "base/text.h"
#include "view/tui/rows_screen_parts.h"

enum {
    NARROW_WIDTH = 100, // below which the symbol needs the room of Calls and Shared Object
    SYMBOL_LENGTH_BEFORE_SOURCE = 24,
    ROWS_MEASURED = 100, // at the start, so that the columns seldom move while scrolling
};

const SortChoice sort_choices[] = {
    {KEY_SYMBOL, "symbol", "functions", "A function as compiled"},
    {KEY_INLINED, "inlined", "functions as written",
     "A function as written, wherever it was inlined"},
    {KEY_LINE, "line", "lines", "A source line"},
    {KEY_ADDRESS, "address", "instructions", "An instruction"},
    {KEY_FILE, "file", "source files", "A source file"},
    {KEY_DSO, "dso", "shared objects", "An executable or a library"},
    {KEY_COMMAND, "command", "commands", "All threads with one name"},
    {KEY_THREAD, "thread", "threads", "A thread"},
    {KEY_PROCESS, "process", "processes", "A process"},
    {KEY_OBJECT, "object", "data objects", "The data that was accessed"},
    {0},
};

bool rows_screen_has_trees(const RowsScreen *self) {
    return self->screen.view.profile->has_calls &&
           (self->options.is_whole_tree || (self->options.keys & ~(SortKeys)KEY_DSO) == KEY_SYMBOL);
}

const OutlineItem *rows_screen_item(const RowsScreen *self) {
    return self->screen.count ? outline_item(&self->outline, self->screen.cursor) : NULL;
}

int64_t rows_screen_function(const RowsScreen *self) {
    const OutlineItem *item = rows_screen_item(self);
    if (!item || (item->row && !item->row->symbol)) return -1;
    return item->row ? item->row->function : item->node->function;
}

static void say_what_rows_are(RowsScreen *self) {
    g_autoptr(GString) nouns = g_string_new(NULL);
    for (const SortChoice *choice = sort_choices; choice->key; choice++)
        if (choice->key & self->options.keys)
            g_string_append_printf(nouns, "%s%s", nouns->len ? " and " : "", choice->noun);
    nouns->str[0] = g_ascii_toupper(nouns->str[0]);
    screen_say(&self->screen, terminal_palette.bold, " %s", nouns->str);
    if (self->scope) screen_say(&self->screen, terminal_palette.bold, " of %s", self->scope);
    if (self->rows->has_children)
        screen_say(&self->screen, "", " by %s",
                   self->options.style.sorted_by_children ? "Children" : "Self");
    if (self->screen.view.min_percent > 0)
        screen_say(&self->screen, "", ", from %g%%", self->screen.view.min_percent);
    if (!rows_screen_has_trees(self)) return;
    bool is_upwards = self->outline.direction == TREE_CALLERS;
    screen_say(&self->screen, "", ", with their %s", is_upwards ? "callers" : "callees");
    screen_say(&self->screen, terminal_palette.dim, " (c for %s)",
               is_upwards ? "callees" : "callers");
}

void rows_screen_write_heading(RowsScreen *self) {
    Screen *screen = &self->screen;
    const Profile *profile = screen->view.profile;
    g_string_truncate(screen->heading, 0);
    if (self->rows)
        say_what_rows_are(self);
    else
        screen_say(screen, terminal_palette.bold, " The call tree of %s",
                   self->scope ? self->scope : "the whole program");
    if (!self->scope && (screen->selection.threads || screen->selection.functions))
        screen_say(screen, "", " (filtered)");
    if (rows_screen_has_trees(self) && !profile->has_paths)
        screen_say(screen, terminal_palette.dim, "; shares marked ~ are estimated");
    if (!screen->count) screen_say(screen, terminal_palette.yellow, "  Nothing was counted.");
    g_string_append_c(screen->heading, '\n');
    profile_text_remarks(&screen->view);
}

static bool is_same_row(const Row *a, const Row *b, SortKeys keys) {
    return a->symbol == b->symbol && a->object == b->object && a->file == b->file &&
           a->line == b->line && a->address == b->address && a->data == b->data &&
           a->pid == b->pid && a->tid == b->tid &&
           (!(keys & KEY_COMMAND) || a->command == b->command);
}

static const Row *row_above_cursor(const RowsScreen *self) {
    const OutlineItem *item = rows_screen_item(self);
    while (item && item->depth) item--;
    return item ? item->row : NULL;
}

static bool fill_with_rows(RowsScreen *self, Outline *outline, Rows **made, GError **error) {
    const TextView *view = &self->screen.view;
    const ReportStyle *style = &self->options.style;
    Rows *rows = *made = rows_new(view->profile, view->selection, self->options.keys, error);
    if (!rows) return false;
    if (style->sorted_by_children) rows_sort(rows, 0, true);
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++) {
        bool looks_empty = style->hides_children && !row->self[0] && rows->event_count == 1;
        if (!looks_empty && profile_text_shows_row(view, row, style)) outline_add_row(outline, row);
    }
    return true;
}

static void forget_rows(RowsScreen *self) {
    outline_clear(&self->outline);
    rows_table_clear(&self->table);
    g_clear_pointer(&self->rows, rows_free);
}

static bool load(Screen *screen, bool keeps_place, GError **error) {
    RowsScreen *self = (RowsScreen *)screen;
    Outline outline;
    Rows *rows = NULL;
    outline_init(&outline, &screen->view, self->options.style.direction);
    if (self->options.is_whole_tree ? !outline_add_whole_tree(&outline, error)
                                    : !fill_with_rows(self, &outline, &rows, error)) {
        outline_clear(&outline);
        return false;
    }
    const Row *before = keeps_place ? row_above_cursor(self) : NULL;
    guint cursor = 0;
    for (guint i = 0; before && i < outline.items->len && !cursor; i++)
        if (is_same_row(before, outline_item(&outline, i)->row, self->options.keys)) cursor = i;
    forget_rows(self);
    self->rows = rows;
    self->outline = outline;
    if (self->options.opens_first_row && outline.items->len)
        outline_open(&self->outline, 0, true, NULL);
    self->options.opens_first_row = false;
    screen->count = outline.items->len;
    screen_go_to(screen, cursor);
    rows_screen_write_heading(self);
    return true;
}

static void measure(RowsScreen *self, guint first, guint end) {
    for (guint i = first; i < end; i++)
        if (outline_item(&self->outline, i)->row)
            rows_table_add_row(&self->table, outline_item(&self->outline, i)->row);
    grid_clear_keeping_widths(self->table.grid);
}

static bool has_one_command(const Rows *rows) {
    for (uint32_t i = 0; i < rows->count; i++)
        if (!rows->rows[i].command || rows->rows[i].command != rows->rows[0].command) return false;
    return true;
}

// A column that is left out says nothing new, or is in the line of detail.
static RowsTable *table_of(RowsScreen *self) {
    RowsTable *table = &self->table;
    if (table->grid && self->table_width == terminal_width()) return table;
    self->table_width = terminal_width();
    rows_table_clear(table);
    rows_table_init(table, &self->screen.view, self->rows, &self->options.style);
    SortKeys keys = self->options.keys;
    bool is_narrow = self->table_width < NARROW_WIDTH;
    if (!(keys & (KEY_COMMAND | KEY_THREAD | KEY_PROCESS)) &&
        (is_narrow || has_one_command(self->rows)))
        table->shows_command = false;
    if (is_narrow && !(keys & KEY_DSO)) table->shows_dso = table->shows_calls = false;
    if (keys & KEY_LINE) table->max_symbol_length = SYMBOL_LENGTH_BEFORE_SOURCE;
    rows_table_add_titles(table);
    measure(self, 0, MIN(self->screen.count, ROWS_MEASURED));
    return table;
}

static char *take_line(Grid *grid, const char *margin) {
    GString *text = g_string_new(margin);
    grid_print(grid, text);
    grid_clear(grid);
    return g_string_free(g_string_truncate(text, text->len - 1), false);
}

static char *titles(Screen *screen, guint end) {
    RowsScreen *self = (RowsScreen *)screen;
    if (!self->rows) return g_strdup("");
    RowsTable *table = table_of(self);
    measure(self, screen->top, end);
    rows_table_add_titles(table);
    return take_line(table->grid, "  ");
}

static char *line(Screen *screen, guint index) {
    RowsScreen *self = (RowsScreen *)screen;
    const OutlineItem *item = outline_item(&self->outline, index);
    if (!item->row) return outline_node_line(&self->outline, index);
    RowsTable *table = table_of(self);
    rows_table_add_row(table, item->row);
    return take_line(table->grid, !rows_screen_has_trees(self) ? "  "
                                  : item->is_open              ? "- "
                                                               : "+ ");
}

static char *detail(Screen *screen) {
    const RowsScreen *self = (RowsScreen *)screen;
    const Profile *profile = screen->view.profile;
    const OutlineItem *item = rows_screen_item(self);
    const Row *row = item->row;
    g_autoptr(GString) text = g_string_new(" ");
    if (!row)
        g_string_append_printf(text, "%s%s %s; ", item->node->is_estimated ? "~" : "",
                               text_thousands(item->node->cost).text,
                               profile_event(profile, screen->selection.events[0])->name);
    else if (row->calls && !self->table.shows_calls)
        g_string_append_printf(text, "%s call%s; ", text_thousands(row->calls).text,
                               row->calls == 1 ? "" : "s");
    if (row && !row->symbol) {
        if (row->object) g_string_append(text, profile_object(profile, row->object)->path);
        return screen_styled(terminal_palette.dim, text->str);
    }
    const ProfileFunction *function =
        profile_function(profile, (uint32_t)rows_screen_function(self));
    uint32_t file = row ? row->file : function->file, number = row ? row->line : function->line;
    g_string_append(text, path_base_name(profile_object(profile, function->object)->path));
    if (file) g_string_append_printf(text, ", %s", profile_file(profile, file)->path);
    if (file && number) g_string_append_printf(text, ":%u", number);
    if (row && self->table.max_symbol_length) g_string_append_printf(text, ", %s", row->symbol);
    return screen_styled(terminal_palette.dim, text->str);
}

static void clear(Screen *screen) {
    forget_rows((RowsScreen *)screen);
    g_free(((RowsScreen *)screen)->scope);
}

Screen *rows_screen_new(Browser *browser, const Selection *selection, RowsOptions options) {
    static const ScreenKind kind = {rows_screen_bindings, load, line, titles, detail, clear};
    RowsScreen *self = screen_new(&kind, sizeof *self, browser, selection);
    self->options = options;
    return &self->screen;
}

bool rows_screen_has_open_tree(const Screen *screen) {
    if (screen->kind->load != load) return false;
    const Outline *outline = &((const RowsScreen *)screen)->outline;
    for (guint i = 0; i < outline->items->len; i++)
        if (outline_item(outline, i)->is_open) return true;
    return false;
}
