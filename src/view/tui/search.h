// The browser's search: what is being typed, what was last searched for, and whether its matches
// are highlighted. It lasts from screen to screen.
#pragma once

#include "view/tui/screen.h"

typedef struct TextSearch TextSearch;

TextSearch *search_new(void);
void search_free(TextSearch *search);

void search_start_typing(TextSearch *search);

// The printable text so far, which the caller frees; NULL unless a search is being typed.
char *search_typed(const TextSearch *search);
bool search_is_typing(const TextSearch *search);

// Takes a key while typing. True if that was Enter, so that the search should now be made. With
// nothing typed, that is the last search again.
bool search_type_key(TextSearch *search, const char *key);

// Moves the screen's cursor to the next match. Returns what to tell the user, which the caller
// frees; or NULL.
char *search_go_to_match(TextSearch *search, Screen *screen, bool is_forwards);

// The text whose matches are highlighted; or NULL.
const char *search_highlighted(const TextSearch *search);
void search_clear_highlights(TextSearch *search);
