// The browser's open screens, of which the user sees the top one, and what they share: the
// profile, the chosen events, the search, and the message in the foot.
#pragma once

#include "view/text/profile_listing.h"
#include "view/tui/search.h"

// How functions are annotated. The keys that change these change them for later screens too.
typedef struct {
    ListingStyle style;
    Syntax syntax;
} ListingOptions;

// Takes the view's profile, which must outlive the browser, its events and its limit.
ScreenStack *screen_stack_new(const ProfileView *view, ListingOptions listing);
void screen_stack_free(ScreenStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScreenStack, screen_stack_free)

// Its selection has the chosen events, and no filters.
const ProfileView *screen_stack_view(const ScreenStack *stack);
TextSearch *screen_stack_search(const ScreenStack *stack);
ListingOptions screen_stack_listing_options(const ScreenStack *stack);
void screen_stack_set_listing_options(ScreenStack *stack, ListingOptions options);

guint screen_stack_depth(const ScreenStack *stack);
Screen *screen_stack_top(const ScreenStack *stack);

// Loads the screen and puts it on top. The browser owns it, even after an error.
bool screen_stack_push(ScreenStack *stack, Screen *screen, GError **error);

// The same, for a key's action: an error is shown in the foot, and gives false.
bool screen_stack_show(ScreenStack *stack, Screen *screen);
void screen_stack_pop(ScreenStack *stack);

// Loads a screen again. An error is shown in the foot, and gives false.
bool screen_stack_reload(Screen *screen, bool keeps_cursor);

// A screen's filters have an entry for each thread and function that the profile had when the
// screen was made, so the profile may change only while no screen has any. A change would also
// close the call trees that are being read.
bool screen_stack_can_follow(const ScreenStack *stack);
void screen_stack_follow(ScreenStack *stack);

// After the profile's `shows_full_names` has changed.
void screen_stack_rename(ScreenStack *stack);

// Every screen follows. The first event decides the order.
void screen_stack_set_events(ScreenStack *stack, const uint32_t *events, uint32_t count);

// Shown in the foot until the next key. The text is made printable.
G_GNUC_PRINTF(2, 3) void screen_stack_tell(ScreenStack *stack, const char *format, ...);

// As styled text; or NULL.
const char *screen_stack_message(const ScreenStack *stack);
void screen_stack_clear_message(ScreenStack *stack);
