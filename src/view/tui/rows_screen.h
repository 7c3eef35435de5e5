// The screen of `report`: a profile's rows, with call trees under those that are opened.
#pragma once

#include "view/tui/screen.h"

typedef struct {
    SortKeys keys;
    ReportStyle style;  // its `tree` is not used
    bool is_whole_tree; // no rows, but the program as one tree from the top
    bool opens_first_row;
} RowsOptions;

// Of the selection's threads and functions, and the browser's events.
Screen *rows_screen_new(Browser *browser, const Selection *selection, RowsOptions options);

// False for any other kind of screen.
bool rows_screen_has_open_tree(const Screen *screen);
