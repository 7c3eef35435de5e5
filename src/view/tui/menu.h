// A screen of fixed lines, to read or to choose from.
#pragma once

#include "view/text/grid.h"
#include "view/tui/screen.h"

typedef struct {
    const char *title;
    // The menu has closed by the time this is called. NULL for a page to read.
    void (*choose)(Screen *opener, guint index);
    // What + does, likewise. Optional.
    void (*add)(Screen *opener, guint index);
    guint cursor;
} MenuOptions;

// Shows a menu of the lines of a styled text, over the screen that opens it.
void menu_show(Screen *opener, const char *styled, MenuOptions options);

// The same for the lines of a grid, of which the first has the columns' titles.
void menu_show_grid(Screen *opener, const Grid *grid, MenuOptions options);

// Whether the screen is a menu with this title.
bool menu_is_titled(const Screen *screen, const char *title);
