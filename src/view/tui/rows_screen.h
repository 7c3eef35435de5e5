// The screen of `report`: a profile's rows, with call trees under those that are opened.
#pragma once

#include "view/tui/screen.h"

typedef struct {
    SortKeys keys;
    ReportStyle style; // its `tree` is not used
    bool opens_first_row;
} RowsOptions;

// Of the selection's threads and functions, and the browser's events. `scope` is NULL, or names the
// part of the profile that the selection stands for.
Screen *rows_screen_new(ScreenStack *stack, const Selection *selection, const char *scope,
                        RowsOptions options);
