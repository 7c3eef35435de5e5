// The terminal as the browser needs it: named keys in, styled lines out. Only this module knows
// ncurses. The terminal is put back as it was on closing, and on any signal that ends the process.
#pragma once

#include "view/common/palette.h"

#include <glib.h>
#include <stdbool.h>

// Styled text is printable text (base/text.h) with these marks in it. Each mark is one control
// character, so nothing in a profile can pass for one. A mark lasts until `reset`.
extern const Palette terminal_palette;

typedef enum {
    LINE_PLAIN,
    LINE_BAR,    // across the screen's top
    LINE_CURSOR, // in reverse video, without its colours
} LineStyle;

typedef struct {
    LineStyle style;
    int skipped_columns; // of the text, for scrolling sideways
    const char *wanted;  // what to highlight; or NULL
} LineOptions;

// A character such as "a" or "/", one byte of a longer one, or one of: Up, Down, Left, Right, PgUp,
// PgDn, Home, End, Enter, Space, Tab, Shift-Tab, Backspace, Esc, F1, and Ctrl-A to Ctrl-Z.
// It is "" after a resize, a time-out or a key that has no name.
typedef struct {
    char name[12];
} KeyPress;

// Whether standard output is a terminal that can show screens, and there is a keyboard.
bool terminal_is_usable(void);

bool terminal_open(GError **error);
void terminal_close(void);

int terminal_width(void);
int terminal_height(void);

// Lines appear together, at terminal_show().
// Drawing returns whether the text went on past the right edge.
bool terminal_draw(int y, const char *styled, LineOptions options);
void terminal_show(void);

// Shows the terminal's own cursor at the end of the line last drawn, until the next frame.
void terminal_ask_for_text(void);
void terminal_repaint(void);

// Waits for ever if the time is negative. False when the terminal has gone.
bool terminal_read_key(int timeout_ms, KeyPress *key);

// The number of columns that the text takes.
int styled_width(const char *styled);

// Where `wanted` first occurs, or NULL. Letter case matters only if it has a capital.
const char *styled_find(const char *styled, const char *wanted);

// Styled text from untrusted text.
char *styled_text(const char *colour, const char *untrusted);
