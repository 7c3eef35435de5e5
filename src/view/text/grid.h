// Lines of cells, printed in columns that are as wide as they need to be.
#pragma once

#include "view/common/palette.h"

#include <glib.h>
#include <stdbool.h>

typedef struct Grid Grid;

Grid *grid_new(const Palette *palette);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

// For names that are often long: lets a column be this wide before a text counts as very long.
void grid_allow_width(Grid *grid, guint characters);

// Add a cell to the current line. Its text is made printable. `colour` is the palette's, or "".
// Nothing is cut off: a very long text pushes the rest of its line to the right. A line's last
// cell, if it is aligned left, may run across any number of columns.
G_GNUC_PRINTF(3, 4) void grid_left(Grid *grid, const char *colour, const char *format, ...);
G_GNUC_PRINTF(3, 4) void grid_right(Grid *grid, const char *colour, const char *format, ...);
void grid_skip(Grid *grid, guint cell_count);
void grid_end_line(Grid *grid);

void grid_print(const Grid *grid, GString *out);

// For a table that is printed a part at a time. Both forget the lines; after the second, the
// columns are never narrower than those lines made them.
void grid_clear(Grid *grid);
void grid_clear_keeping_widths(Grid *grid);
