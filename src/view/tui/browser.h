// The terminal browser of `report`, `annotate` and `top`. From the bottom up, it is made of:
//
//     terminal       named keys in, styled lines out
//     screen         one page: a list with a cursor
//     search         the text that is searched for
//     screen_stack   the open screens, and what they share
//     menu, pages, listing_screen, rows_screen    the kinds of screen
//     keys, frame    the keys of every screen; the bar above the top screen and the foot below it
#pragma once

#include "view/tui/rows_screen.h"
#include "view/tui/screen_stack.h"

// These two open the terminal, and return when the user has left.
bool browse_rows(const ProfileView *view, RowsOptions options, GError **error);

// Annotates the first of some functions, as uint32_t. Going back lists them, if there are several.
bool browse_functions(const ProfileView *view, const GArray *functions, ListingOptions options,
                      GError **error);

// For a caller with other things to wait for, which opens the terminal and calls browser_step()
// itself, and screen_stack_follow() when the profile has changed.
ScreenStack *browser_start_rows(const ProfileView *view, RowsOptions options, GError **error);

// Draws, and acts on one key, or on none if the time runs out. False when the user has left.
bool browser_step(ScreenStack *stack, int timeout_ms);
