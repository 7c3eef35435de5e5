// The screen of `annotate`: one function's source and instructions, with their costs.
#pragma once

#include "view/tui/screen.h"

// An instruction, or else a source line. All zeros stands for the hottest.
typedef struct {
    uint64_t address;
    uint32_t file, line;
} ListingPosition;

// Of the selection's threads, the browser's events and its ListingOptions.
Screen *listing_screen_new(ScreenStack *stack, const Selection *selection, uint32_t function,
                           ListingPosition position);
