
#include "view/text/grid.h"

#include "base/text.h"

enum { MAX_COLUMN_WIDTH = 44, GAP = 2 };

typedef struct {
    char *text; // NULL ends a line
    const char *colour;
    guint width;
    bool is_right;
} GridCell;

struct Grid {
    const Palette *palette;
    GArray *cells;
    GArray *kept_widths;
    guint max_column_width;
};

static void clear_cell(void *cell) {
    g_free(((GridCell *)cell)->text);
}

Grid *grid_new(const Palette *palette) {
    Grid *grid = g_new(Grid, 1);
    *grid = (Grid){palette, g_array_new(false, false, sizeof(GridCell)),
                   g_array_new(false, true, sizeof(guint)), MAX_COLUMN_WIDTH};
    g_array_set_clear_func(grid->cells, clear_cell);
    return grid;
}

void grid_allow_width(Grid *grid, guint characters) {
    grid->max_column_width = characters;
}

void grid_free(Grid *grid) {
    g_array_unref(grid->cells);
    g_array_unref(grid->kept_widths);
    g_free(grid);
}

static guint width_of(const char *text) {
    guint width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += character < 128               ? 1
                 : g_unichar_iswide(character) ? 2
                                               : !g_unichar_iszerowidth(character);
    }
    return width;
}

static void add_cell(Grid *grid, const char *colour, bool is_right, char *untrusted) {
    GridCell cell = {untrusted, colour, 0, is_right};
    // Nearly all text is plain ASCII, and a search in the browser lays out every row.
    while (g_ascii_isprint(untrusted[cell.width])) cell.width++;
    if (untrusted[cell.width]) {
        cell.text = text_printable(untrusted);
        cell.width = width_of(cell.text);
        g_free(untrusted);
    }
    g_array_append_val(grid->cells, cell);
}

void grid_left(Grid *grid, const char *colour, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_cell(grid, colour, false, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void grid_right(Grid *grid, const char *colour, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_cell(grid, colour, true, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void grid_skip(Grid *grid, guint cell_count) {
    while (cell_count--) add_cell(grid, "", false, g_strdup(""));
}

void grid_end_line(Grid *grid) {
    g_array_append_val(grid->cells, (GridCell){0});
}

static GArray *column_widths(const Grid *grid) {
    GArray *widths = g_array_copy(grid->kept_widths);
    for (guint i = 0, column = 0; i < grid->cells->len; i++) {
        const GridCell *cell = &g_array_index(grid->cells, GridCell, i);
        if (column == widths->len) g_array_set_size(widths, column + 1);
        guint *width = &g_array_index(widths, guint, column);
        if (cell->text && (cell->is_right || cell[1].text))
            *width = MAX(*width, MIN(cell->width, grid->max_column_width));
        column = cell->text ? column + 1 : 0;
    }
    return widths;
}

void grid_clear(Grid *grid) {
    g_array_set_size(grid->cells, 0);
}

void grid_clear_keeping_widths(Grid *grid) {
    GArray *widths = column_widths(grid);
    g_array_unref(grid->kept_widths);
    grid->kept_widths = widths;
    grid_clear(grid);
}

void grid_print(const Grid *grid, GString *out) {
    g_autoptr(GArray) widths = column_widths(grid);
    guint column = 0, column_start = 0, printed = 0;
    for (guint i = 0; i < grid->cells->len; i++) {
        const GridCell *cell = &g_array_index(grid->cells, GridCell, i);
        if (!cell->text) {
            g_string_append_c(out, '\n');
            column = column_start = printed = 0;
            continue;
        }
        guint width = g_array_index(widths, guint, column++);
        guint start = column_start + (cell->is_right ? width - MIN(width, cell->width) : 0);
        if (width) column_start += width + GAP;
        if (!*cell->text) continue;
        if (printed) start = MAX(start, printed + GAP);
        for (; printed < start; printed++) g_string_append_c(out, ' ');
        g_string_append(g_string_append(out, cell->colour), cell->text);
        if (*cell->colour) g_string_append(out, grid->palette->reset);
        printed = start + cell->width;
    }
}
