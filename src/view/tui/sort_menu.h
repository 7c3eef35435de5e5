// The sort keys as the browser names and offers them.
#pragma once

#include "view/tui/screen.h"

// What the rows of these keys are: "Functions and threads". The caller frees it.
char *sort_keys_noun(SortKeys keys);

// `choose` is called with an index for sort_menu_key().
void sort_menu_show(Screen *opener, SortKeys current, void (*choose)(Screen *opener, guint index));
SortKeys sort_menu_key(guint index);
