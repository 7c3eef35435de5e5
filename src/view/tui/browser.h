// The terminal browser: a stack of screens over one profile, with a bar above that says what the
// numbers are and where they come from, and a foot for hints, messages and searches.
//
//     g_autoptr(Browser) browser = browser_new(view);
//     return browser_push(browser, rows_screen_new(...), error) && browser_run(browser, error);
//
// A caller with other things to wait for opens the terminal and calls browser_step() itself, and
// browser_follow() when the profile has changed.
#pragma once

#include "view/tui/screen.h"

// How functions are annotated. The keys that change these change them for later screens too.
typedef struct {
    ListingStyle style;
    Syntax syntax;
} ListingOptions;

struct Browser {
    Selection selection; // the chosen events; it has no filters
    TextView view;
    ListingOptions listing;

    // Private.
    GPtrArray *screens;
    char *message;
    GString *typed; // while a search is being typed; else NULL
    char *wanted;   // the last search
    bool highlights;
};

// Takes the view's profile, which must outlive the browser, its events and its limit.
Browser *browser_new(const TextView *view);
void browser_free(Browser *browser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Browser, browser_free)

// Loads the screen and puts it on top. The browser owns it, even after an error.
bool browser_push(Browser *browser, Screen *screen, GError **error);

// The same, for a key's action: an error is shown in the foot, and gives false.
bool browser_show(Browser *browser, Screen *screen);
void browser_pop(Browser *browser);

// Loads a screen again. An error is shown in the foot, and gives false.
bool browser_reload(Screen *screen, bool keeps_place);

// A screen's filters have an entry for each thread and function that the profile had when the
// screen was made, so the profile may change only while no screen has any. A change would also
// close the call trees that are being read.
bool browser_can_follow(const Browser *browser);
void browser_follow(Browser *browser);

// Every screen follows. The first event decides the order.
void browser_set_events(Browser *browser, const uint32_t *events, uint32_t count);

// Shown in the foot until the next key. The text is made printable.
G_GNUC_PRINTF(2, 3) void browser_tell(Browser *browser, const char *format, ...);

// Draws, and acts on one key, or on none if the time runs out. False when the user has left.
bool browser_step(Browser *browser, int timeout_ms);

// Opens the terminal, and returns when the user has left.
bool browser_run(Browser *browser, GError **error);
