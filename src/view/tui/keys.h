// What a key does: the top screen's own bindings come first, and then those of every screen.
#pragma once

#include "view/tui/screen_stack.h"

// `key` is a KeyPress's name.
void keys_take(ScreenStack *stack, const char *key);

// The Bindings that apply to a screen now. The caller frees the list.
GPtrArray *keys_bindings(const Screen *screen);

// The action of `q`.
void keys_go_back(Screen *screen);
