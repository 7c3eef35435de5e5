// One page of the browser: a few lines of heading over a list with a cursor. A kind of screen
// supplies the lines and its own keys; moving, searching and drawing are the same for all.
//
// Screens never read the keyboard, and only the lines in sight are asked for, so a list may be
// long.
#pragma once

#include "view/common/profile_view.h"

typedef struct ScreenStack ScreenStack; // in screen_stack.h; a screen only holds it for its keys
typedef struct Screen Screen;

// Both the help and the hints at the screen's foot are made from these.
typedef struct {
    const char *keys; // names of keys, with spaces between
    const char *help;
    const char *hint; // a word, for the few that the foot shows; else NULL
    void (*act)(Screen *screen);
    bool (*applies)(const Screen *screen); // NULL for always
} Binding;

// All text is styled text, which the caller frees.
typedef struct {
    const Binding *bindings; // ends with {0}
    // Reads the profile for the screen's selection, and sets `count` and `heading`. The cursor
    // stays on the same thing if `keeps_cursor`, and else goes to the hottest. After an error the
    // screen is as it was. NULL for a screen that does not follow the choice of events.
    bool (*load)(Screen *screen, bool keeps_cursor, GError **error);
    char *(*line)(Screen *screen, guint index);
    // The columns' titles. Optional. It is called before lines `top` to `end` are drawn.
    char *(*titles)(Screen *screen, guint end);
    // More about the cursor's line. Optional.
    char *(*detail)(Screen *screen);
    void (*clear)(Screen *screen);
    // Whether a call tree is being read, which loading again would close. Optional.
    bool (*has_open_tree)(const Screen *screen);
    // Forgets any text with the names of functions, and keeps the cursor and open trees. Optional.
    void (*rename)(Screen *screen);
    // Opens a screen with what matches a search that no line does; false if nothing does. Optional.
    bool (*show_other_matches)(Screen *screen, const char *wanted);
} ScreenKind;

struct Screen {
    const ScreenKind *kind;
    ScreenStack *stack;
    Selection selection; // its own threads and functions, and the browser's events
    ProfileView view;    // of that selection
    GString *heading;    // styled lines, each with its newline
    guint count, cursor, top;
    int left;
    guint page;        // the number of lines that there was room for
    bool is_clipped;   // a line in sight went on past the right edge
    bool is_stale;     // it must be loaded before it is drawn
    bool wants_middle; // the cursor has leapt out of sight
};

// Allocates a kind's structure of `size` bytes, which begins with a Screen. It has the threads and
// functions of `selection`, and all else of `view`.
void *screen_new(const ScreenKind *kind, size_t size, ScreenStack *stack, const ProfileView *view,
                 const Selection *selection);
void screen_free(Screen *screen);

// Adds to the heading. The text is made printable.
G_GNUC_PRINTF(3, 4) void screen_say(Screen *screen, const char *colour, const char *format, ...);

// Puts the cursor there, and scrolls that line to the middle if it is out of sight.
void screen_go_to(Screen *screen, guint index);

// Goes to the next line that has the text, round the end if need be. False if there is none.
bool screen_find(Screen *screen, const char *wanted, bool is_forwards);

// Draws into `height` lines of the terminal from `y`. With little room, the list comes first.
void screen_draw(Screen *screen, int y, int height, const char *wanted);

extern const Binding screen_movements[];
