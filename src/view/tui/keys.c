#include "view/tui/keys.h"

#include "base/text.h"
#include "view/tui/pages.h"
#include "view/tui/screen.h"
#include "view/tui/search.h"
#include "view/tui/terminal.h"

#include <string.h>

void keys_go_back(Screen *screen) {
    screen_stack_pop(screen->stack);
}

static void quit(Screen *screen) {
    ScreenStack *stack = screen->stack;
    while (screen_stack_depth(stack)) screen_stack_pop(stack);
}

// People press Esc to be rid of something, and once too often must not lose them the browser.
static void escape(Screen *screen) {
    TextSearch *search = screen_stack_search(screen->stack);
    if (search_highlighted(search))
        search_clear_highlights(search);
    else if (screen_stack_depth(screen->stack) > 1)
        keys_go_back(screen);
}

static void start_search(Screen *screen) {
    search_start_typing(screen_stack_search(screen->stack));
}

static void go_to_match(Screen *screen, bool is_forwards) {
    g_autofree char *message =
        search_go_to_match(screen_stack_search(screen->stack), screen, is_forwards);
    if (message) screen_stack_tell(screen->stack, "%s", message);
}

static void search_forwards(Screen *screen) {
    go_to_match(screen, true);
}

static void search_backwards(Screen *screen) {
    go_to_match(screen, false);
}

static bool follows_events(const Screen *screen) {
    return screen->kind->load != NULL;
}

static bool has_other_events(const Screen *screen) {
    return follows_events(screen) && screen->view.profile->events.count > 1;
}

static void repaint(G_GNUC_UNUSED Screen *screen) {
    terminal_repaint();
}

static void toggle_full_names(Screen *screen) {
    screen->view.profile->shows_full_names ^= true;
    screen_stack_rename(screen->stack);
}

static void show_help(Screen *screen);

static const Binding common_bindings[] = {
    {"e", "Choose the event", "event", page_show_events, has_other_events},
    {"i", "About the profile: its command, source and notes", NULL, page_show_about,
     follows_events},
    {"f", "Switch between short and full names", NULL, toggle_full_names, follows_events},
    {"/", "Search; letter case matters only if you type a capital", "search", start_search, NULL},
    {"n", "The next match", .act = search_forwards},
    {"N", "The match before", .act = search_backwards},
    {"? h F1", "List the keys", "keys", show_help, NULL},
    {"q", "Go back, or quit from the first screen", "back", keys_go_back, NULL},
    {"Esc", "Clear the search's highlights, or go back", .act = escape},
    {"Q", "Quit", .act = quit},
    {"Ctrl-L", "Draw the screen again", .act = repaint},
    {0},
};

GPtrArray *keys_bindings(const Screen *screen) {
    const Binding *tables[] = {screen->kind->bindings, common_bindings, screen_movements};
    GPtrArray *bindings = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Binding *binding = tables[i]; binding->keys; binding++)
            if (!binding->applies || binding->applies(screen))
                g_ptr_array_add(bindings, (void *)binding);
    return bindings;
}

static void show_help(Screen *screen) {
    g_autoptr(GPtrArray) bindings = keys_bindings(screen);
    page_show_help(screen, bindings);
}

static void press(Screen *screen, const char *key) {
    g_autoptr(GPtrArray) bindings = keys_bindings(screen);
    for (guint i = 0; i < bindings->len; i++) {
        const Binding *binding = bindings->pdata[i];
        g_auto(GStrv) keys = g_strsplit(binding->keys, " ", -1);
        if (!g_strv_contains((const char *const *)keys, key)) continue;
        binding->act(screen);
        return;
    }
    if (g_ascii_isgraph(*key))
        screen_stack_tell(screen->stack, "%s does nothing here; ? lists the keys", key);
}

void keys_take(ScreenStack *stack, const char *key) {
    TextSearch *search = screen_stack_search(stack);
    if (!search_is_typing(search))
        press(screen_stack_top(stack), key);
    else if (search_type_key(search, key))
        search_forwards(screen_stack_top(stack));
}
