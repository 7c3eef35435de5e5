#include "view/tui/rows_screen.h"

#include "base/text.h"
#include "profile/shown_names.h"
#include "view/common/profile_view.h"
#include "view/text/grid.h"
#include "view/text/profile_text.h"
#include "view/text/rows_table.h"
#include "view/tui/listing_screen.h"
#include "view/tui/outline.h"
#include "view/tui/screen_stack.h"
#include "view/tui/sort_menu.h"
#include "view/tui/terminal.h"
#include "view/tui/zoom.h"
#include <string.h>

enum {
    NARROW_WIDTH = 100, // below which the symbol needs the room of Calls and Shared Object
    SYMBOL_LENGTH_BEFORE_SOURCE = 24,
    ROWS_MEASURED = 100, // at the start, so that the columns seldom move while scrolling
    THREAD_KEYS = KEY_COMMAND | KEY_THREAD | KEY_PROCESS,
};

typedef struct {
    Screen screen;
    RowsOptions options;
    char *scope; // the name of what it was zoomed into; or NULL
    Rows *rows;  // NULL for the whole tree
    Outline outline;

    // Made when the rows are first drawn, and again when the terminal's width changes.
    RowsTable *table;
    RowsColumns columns;
    Grid *grid;
    int table_width;
} RowsScreen;

// What the screen shows.

// Whether its lines can be opened.
static bool can_show_trees(const RowsScreen *self) {
    return self->screen.view.profile->has_calls &&
           (self->options.style.is_whole_tree ||
            (self->options.keys & ~(SortKeys)KEY_DSO) == KEY_SYMBOL);
}

// NULL if there are no lines.
static const OutlineItem *cursor_item(const RowsScreen *self) {
    return self->screen.count ? outline_item(&self->outline, self->screen.cursor) : NULL;
}

// The function that the cursor's line names; or -1.
static int64_t cursor_function(const RowsScreen *self) {
    const OutlineItem *item = cursor_item(self);
    if (!item || (item->row && !item->row->symbol)) return -1;
    return item->row ? item->row->function : item->node->function;
}

static void say_what_rows_are(RowsScreen *self) {
    g_autofree char *noun = sort_keys_noun(self->options.keys);
    screen_say(&self->screen, terminal_palette.bold, " %s", noun);
    if (self->scope) screen_say(&self->screen, terminal_palette.bold, " of %s", self->scope);
    if (self->rows->has_children)
        screen_say(&self->screen, "", " by %s",
                   self->options.style.sorted_by_children ? "Children" : "Self");
    if (self->screen.view.min_percent > 0)
        screen_say(&self->screen, "", ", from %g%%", self->screen.view.min_percent);
    if (!can_show_trees(self)) return;
    bool is_upwards = self->outline.direction == TREE_CALLERS;
    screen_say(&self->screen, "", ", with their %s", is_upwards ? "callers" : "callees");
    screen_say(&self->screen, terminal_palette.dim, " (c for %s)",
               is_upwards ? "callees" : "callers");
}

static void write_heading(RowsScreen *self) {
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
    if (can_show_trees(self) && !profile->has_paths)
        screen_say(screen, terminal_palette.dim, "; shares marked ~ are estimated");
    if (!screen->count) screen_say(screen, terminal_palette.yellow, "  Nothing was counted.");
    g_string_append_c(screen->heading, '\n');
    profile_text_remarks(&screen->view);
}

static bool is_same_row(const Row *a, const Row *b, SortKeys keys) {
    return a->symbol == b->symbol && a->binary == b->binary && a->file == b->file &&
           a->line == b->line && a->address == b->address && a->data == b->data &&
           a->pid == b->pid && a->tid == b->tid &&
           (!(keys & KEY_COMMAND) || a->command == b->command);
}

static const Row *row_above_cursor(const RowsScreen *self) {
    const OutlineItem *item = cursor_item(self);
    while (item && item->depth) item--;
    return item ? item->row : NULL;
}

static bool fill_with_rows(RowsScreen *self, Outline *outline, Rows **made, GError **error) {
    const ProfileView *view = &self->screen.view;
    const ReportStyle *style = &self->options.style;
    Rows *rows = *made = rows_new(view->profile, view->selection, self->options.keys, error);
    if (!rows) return false;
    if (style->sorted_by_children) rows_sort(rows, 0, true);
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++) {
        bool looks_empty = style->hides_children && !row->self[0] && rows->event_count == 1;
        if (!looks_empty && profile_view_shows_row(view, row, style)) outline_add_row(outline, row);
    }
    return true;
}

static void forget_table(RowsScreen *self) {
    g_clear_pointer(&self->table, rows_table_free);
    g_clear_pointer(&self->grid, grid_free);
}

static void forget_rows(RowsScreen *self) {
    outline_clear(&self->outline);
    forget_table(self);
    g_clear_pointer(&self->rows, rows_free);
}

static bool load(Screen *screen, bool keeps_cursor, GError **error) {
    RowsScreen *self = (RowsScreen *)screen;
    Outline outline;
    Rows *rows = NULL;
    outline_init(&outline, &screen->view, self->options.style.direction);
    if (self->options.style.is_whole_tree ? !outline_add_whole_tree(&outline, error)
                                          : !fill_with_rows(self, &outline, &rows, error)) {
        outline_clear(&outline);
        return false;
    }
    const Row *before = keeps_cursor ? row_above_cursor(self) : NULL;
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
    write_heading(self);
    return true;
}

// Widens the columns to fit these lines.
static void widen_columns(RowsScreen *self, guint first, guint end) {
    for (guint i = first; i < end; i++)
        if (outline_item(&self->outline, i)->row)
            rows_table_add_row(self->table, outline_item(&self->outline, i)->row);
    grid_clear_keeping_widths(self->grid);
}

static bool has_one_command(const Rows *rows) {
    for (uint32_t i = 0; i < rows->count; i++)
        if (!rows->rows[i].command || rows->rows[i].command != rows->rows[0].command) return false;
    return true;
}

// A column that is left out says nothing new, or is in the line of detail.
static RowsColumns columns_for_width(const RowsScreen *self, int width) {
    RowsColumns columns = rows_columns_for(&self->screen.view, self->rows, &self->options.style);
    SortKeys keys = self->options.keys;
    bool is_narrow = width < NARROW_WIDTH;
    if (!(keys & THREAD_KEYS) && (is_narrow || has_one_command(self->rows)))
        columns.shows_command = false;
    if (is_narrow && !(keys & KEY_DSO)) columns.shows_dso = columns.shows_calls = false;
    if (keys & KEY_LINE) columns.max_symbol_length = SYMBOL_LENGTH_BEFORE_SOURCE;
    return columns;
}

static RowsTable *table_of(RowsScreen *self) {
    if (self->table && self->table_width == terminal_width()) return self->table;
    forget_table(self);
    self->table_width = terminal_width();
    self->columns = columns_for_width(self, self->table_width);
    self->grid = grid_new(self->screen.view.palette);
    self->table = rows_table_new(&self->screen.view, self->rows, self->columns, self->grid);
    rows_table_add_titles(self->table);
    widen_columns(self, 0, MIN(self->screen.count, ROWS_MEASURED));
    return self->table;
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
    widen_columns(self, screen->top, end);
    rows_table_add_titles(table);
    return take_line(self->grid, "  ");
}

static char *line(Screen *screen, guint index) {
    RowsScreen *self = (RowsScreen *)screen;
    const OutlineItem *item = outline_item(&self->outline, index);
    if (!item->row) return outline_node_line(&self->outline, index);
    RowsTable *table = table_of(self);
    rows_table_add_row(table, item->row);
    return take_line(self->grid, !can_show_trees(self) ? "  " : item->is_open ? "- " : "+ ");
}

static char *detail(Screen *screen) {
    const RowsScreen *self = (RowsScreen *)screen;
    const Profile *profile = screen->view.profile;
    const OutlineItem *item = cursor_item(self);
    const Row *row = item->row;
    g_autoptr(GString) text = g_string_new(" ");
    if (!row)
        g_string_append_printf(text, "%s%s %s; ", item->node->is_estimated ? "~" : "",
                               text_thousands(item->node->cost).text,
                               profile_event(profile, screen->selection.events[0])->name);
    else if (row->calls && !self->columns.shows_calls)
        g_string_append_printf(text, "%s call%s; ", text_thousands(row->calls).text,
                               row->calls == 1 ? "" : "s");
    if (row && !row->symbol) {
        if (row->binary) g_string_append(text, profile_binary(profile, row->binary)->path);
        return styled_text(terminal_palette.dim, text->str);
    }
    const ProfileFunction *function = profile_function(profile, (uint32_t)cursor_function(self));
    uint32_t file = row ? row->file : function->file, number = row ? row->line : function->line;
    g_string_append(text, path_base_name(profile_binary(profile, function->binary)->path));
    if (file) g_string_append_printf(text, ", %s", profile_file(profile, file)->path);
    if (file && number) g_string_append_printf(text, ":%u", number);
    const char *full = row ? row->symbol : function->name;
    if (self->columns.max_symbol_length || strcmp(full, profile_shown_symbol(profile, full)) != 0)
        g_string_append_printf(text, ", %s", full);
    return styled_text(terminal_palette.dim, text->str);
}

static void clear(Screen *screen) {
    forget_rows((RowsScreen *)screen);
    g_free(((RowsScreen *)screen)->scope);
}

static bool has_open_tree(const Screen *screen) {
    const Outline *outline = &((const RowsScreen *)screen)->outline;
    for (guint i = 0; i < outline->items->len; i++)
        if (outline_item(outline, i)->is_open) return true;
    return false;
}

static void rename_functions(Screen *screen) {
    forget_table((RowsScreen *)screen);
}

// What its keys do.

static const RowsScreen *rows_of(const Screen *screen) {
    return (const RowsScreen *)screen;
}

static bool has_rows(const Screen *screen) {
    return rows_of(screen)->rows != NULL;
}

static bool has_trees(const Screen *screen) {
    return screen->count && can_show_trees(rows_of(screen));
}

static bool has_trees_of_rows(const Screen *screen) {
    return has_rows(screen) && has_trees(screen);
}

static bool has_children(const Screen *screen) {
    return has_rows(screen) && rows_of(screen)->rows->has_children;
}

static bool has_whole_tree(const Screen *screen) {
    return has_rows(screen) && screen->view.profile->has_calls;
}

static bool names_function(const Screen *screen) {
    return cursor_function(rows_of(screen)) >= 0;
}

static bool names_function_without_tree(const Screen *screen) {
    return names_function(screen) && !has_trees(screen);
}

static bool names_group(const Screen *screen) {
    return screen->count && !names_function(screen) &&
           !(rows_of(screen)->options.keys & (KEY_FILE | KEY_OBJECT));
}

static void open_tree(RowsScreen *self, bool is_deep) {
    Screen *screen = &self->screen;
    guint count = screen->count;
    g_autoptr(GError) error = NULL;
    if (!outline_open(&self->outline, screen->cursor, is_deep, &error))
        screen_stack_tell(screen->stack, "%s", error->message);
    else if (!cursor_item(self)->is_open)
        screen_stack_tell(screen->stack, "It has no %s with any of this event",
                          self->rows && self->outline.direction == TREE_CALLERS ? "callers"
                                                                                : "callees");
    screen->count = self->outline.items->len;
    // Brings what was opened into sight; drawing keeps the cursor there too.
    guint end = screen->cursor + 1 + screen->count - MIN(count, screen->count);
    if (end > screen->top + screen->page) screen->top = end - screen->page;
}

static void collapse(Screen *screen) {
    RowsScreen *self = (RowsScreen *)screen;
    if (!cursor_item(self)->is_open)
        screen_go_to(screen, outline_parent(&self->outline, screen->cursor));
    outline_close(&self->outline, screen->cursor);
    screen->count = self->outline.items->len;
}

static void toggle(Screen *screen) {
    if (cursor_item(rows_of(screen))->is_open)
        collapse(screen);
    else
        open_tree((RowsScreen *)screen, false);
}

static void expand_deeply(Screen *screen) {
    open_tree((RowsScreen *)screen, true);
}

static void collapse_all(Screen *screen) {
    RowsScreen *self = (RowsScreen *)screen;
    screen_go_to(screen, outline_close_all(&self->outline, screen->cursor));
    screen->count = self->outline.items->len;
}

static void reverse_trees(Screen *screen) {
    RowsScreen *self = (RowsScreen *)screen;
    collapse_all(screen);
    for (guint i = 0; i < screen->count; i++) outline_item(&self->outline, i)->node = NULL;
    self->outline.direction = self->options.style.direction =
        self->outline.direction == TREE_CALLERS ? TREE_CALLEES : TREE_CALLERS;
    write_heading(self);
    open_tree(self, false);
}

static void annotate(Screen *screen) {
    const RowsScreen *self = rows_of(screen);
    const Row *row = cursor_item(self)->row;
    ListingPosition position = {0};
    if (row && self->options.keys & (KEY_LINE | KEY_ADDRESS))
        position = (ListingPosition){row->address, row->file, row->line};
    uint32_t function = row && row->inlined && self->options.keys & KEY_INLINED
                            ? row->inlined
                            : (uint32_t)cursor_function(self);
    screen_stack_show(screen->stack,
                      listing_screen_new(screen->stack, &screen->selection, function, position));
}

static void change_options(RowsScreen *self, RowsOptions options) {
    RowsOptions before = self->options;
    self->options = options;
    if (!screen_stack_reload(&self->screen, false)) self->options = before;
}

static void change_order(Screen *screen) {
    RowsOptions options = rows_of(screen)->options;
    options.style.sorted_by_children ^= true;
    options.style.hides_children = false;
    change_options((RowsScreen *)screen, options);
}

static void choose_sort_key(Screen *screen, guint index) {
    RowsOptions options = rows_of(screen)->options;
    options.keys = sort_menu_key(index);
    if (options.keys & KEY_OBJECT)
        selection_prefer_data_event(&screen->selection, screen->view.profile);
    screen->left = 0;
    change_options((RowsScreen *)screen, options);
}

static void show_sort_keys(Screen *screen) {
    sort_menu_show(screen, rows_of(screen)->options.keys, choose_sort_key);
}

static Zoom zoom_of(const Screen *screen) {
    return zoom_copy(screen->view.profile, &screen->selection, rows_of(screen)->scope);
}

// Opens a screen of the zoom's functions, which is otherwise like this one.
static void show_functions(Screen *screen, const Zoom *zoom, bool as_whole_tree) {
    RowsOptions options = rows_of(screen)->options;
    options.keys = KEY_SYMBOL;
    options.style.is_whole_tree = as_whole_tree;
    screen_stack_show(screen->stack,
                      rows_screen_new(screen->stack, &zoom->selection, zoom->name, options));
}

static void zoom_into_row(Screen *screen) {
    const Row *row = cursor_item(rows_of(screen))->row;
    SortKeys keys = rows_of(screen)->options.keys;
    g_auto(Zoom) zoom = zoom_of(screen);
    if (keys & THREAD_KEYS) zoom_into_threads(&zoom, screen->view.profile, row, keys);
    if (keys & KEY_DSO) zoom_into_binary(&zoom, screen->view.profile, row->binary);
    show_functions(screen, &zoom, false);
}

static void zoom_into_its_binary(Screen *screen) {
    const Profile *profile = screen->view.profile;
    uint32_t function = (uint32_t)cursor_function(rows_of(screen));
    g_auto(Zoom) zoom = zoom_of(screen);
    zoom_into_binary(&zoom, profile, profile_function(profile, function)->binary);
    show_functions(screen, &zoom, false);
}

// The tree has every function, so of a zoom only its threads remain.
static void show_whole_tree(Screen *screen) {
    g_auto(Zoom) zoom = zoom_of(screen);
    zoom_out_of_functions(&zoom);
    show_functions(screen, &zoom, true);
}

// An inlined function has no row among the compiled ones, so a search lists those that match.
static bool show_inlined_matches(Screen *screen, const char *wanted) {
    const Profile *profile = screen->view.profile;
    g_autofree char *name = g_strdup_printf("what matches '%s'", wanted);
    g_auto(Zoom) zoom = zoom_copy(profile, &screen->selection, name);
    g_free(zoom.selection.functions);
    zoom.selection.functions = g_new0(bool, profile->functions.count);
    bool any = false;
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const ProfileFunction *function = profile_function(profile, id);
        if (!function->address && selection_has_function(&screen->selection, id) &&
            (styled_find(function->name, wanted) ||
             styled_find(profile_shown_name(profile, id), wanted)))
            any = zoom.selection.functions[id] = true;
    }
    if (!any || !g_strcmp0(rows_of(screen)->scope, name)) return false;
    show_functions(screen, &zoom, false);
    Screen *matches = screen_stack_top(screen->stack);
    if (matches == screen || matches->count) return true;
    screen_stack_pop(screen->stack);
    return false;
}

static void toggle_inlined_frames(Screen *screen) {
    screen->view.profile->hides_inlined_frames ^= true;
    screen_stack_reload(screen, has_rows(screen));
    screen_stack_tell(screen->stack, "Call trees now %s inlined functions",
                      screen->view.profile->hides_inlined_frames ? "leave out" : "show");
}

static void step_event(Screen *screen, bool is_forwards) {
    uint32_t count = screen->view.profile->events.count;
    uint32_t event = (screen->selection.events[0] + (is_forwards ? 1 : count - 1)) % count;
    screen_stack_set_events(screen->stack, &event, 1);
}

static void next_event(Screen *screen) {
    step_event(screen, true);
}

static void previous_event(Screen *screen) {
    step_event(screen, false);
}

static const Binding bindings[] = {
    {"Enter +", "Expand or collapse the call tree", "expand", toggle, has_trees},
    {"Enter", "Annotate the function", NULL, annotate, names_function_without_tree},
    {"Enter", "List its functions", "functions", zoom_into_row, names_group},
    {"a", "Annotate the function", "annotate", annotate, names_function},
    {"-", "Collapse this, or the node that it is under", NULL, collapse, has_trees},
    {"E", "Expand every costly path under this line", NULL, expand_deeply, has_trees},
    {"C", "Collapse everything", NULL, collapse_all, has_trees},
    {"c", "Switch the trees between callers and callees", NULL, reverse_trees, has_trees_of_rows},
    {"I", "Show or leave out inlined functions in the trees", NULL, toggle_inlined_frames,
     has_trees},
    {"T", "The whole program as one call tree", NULL, show_whole_tree, has_whole_tree},
    {"s", "Choose the sort key: lines, libraries, threads...", "sort", show_sort_keys, has_rows},
    {"o", "Order by Self or by Children", NULL, change_order, has_children},
    {"d", "List only the functions of this shared object", NULL, zoom_into_its_binary,
     names_function},
    {"Tab", "The next event", .act = next_event},
    {"Shift-Tab", "The event before", .act = previous_event},
    {0},
};

Screen *rows_screen_new(ScreenStack *stack, const Selection *selection, const char *scope,
                        RowsOptions options) {
    static const ScreenKind kind = {bindings,
                                    load,
                                    line,
                                    titles,
                                    detail,
                                    clear,
                                    has_open_tree,
                                    rename_functions,
                                    show_inlined_matches};
    RowsScreen *self = screen_new(&kind, sizeof *self, stack, screen_stack_view(stack), selection);
    self->options = options;
    self->scope = g_strdup(scope);
    return &self->screen;
}
