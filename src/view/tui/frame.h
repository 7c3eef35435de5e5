// Draws the whole terminal: the top screen, with a bar above that says what the numbers are and
// where they come from, and a foot for hints, messages and searches.
#pragma once

#include "view/tui/screen_stack.h"

// A stale screen is loaded again first.
void frame_draw(ScreenStack *stack);
