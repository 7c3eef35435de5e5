#include "view/tui/browser.h"

#include "view/tui/frame.h"
#include "view/tui/keys.h"
#include "view/tui/listing_screen.h"
#include "view/tui/terminal.h"

bool browser_step(ScreenStack *stack, int timeout_ms) {
    frame_draw(stack);
    KeyPress key;
    if (!terminal_read_key(timeout_ms, &key)) return false;
    if (!*key.name) return true;
    screen_stack_clear_message(stack);
    keys_take(stack, key.name);
    return screen_stack_depth(stack) > 0;
}

static bool run(ScreenStack *stack, GError **error) {
    if (!terminal_open(error)) return false;
    while (browser_step(stack, -1)) continue;
    terminal_close();
    return true;
}

ScreenStack *browser_start_rows(const ProfileView *view, RowsOptions options, GError **error) {
    g_autoptr(ScreenStack) stack = screen_stack_new(view, (ListingOptions){0});
    Screen *rows = rows_screen_new(stack, view->selection, NULL, options);
    return screen_stack_push(stack, rows, error) ? g_steal_pointer(&stack) : NULL;
}

bool browse_rows(const ProfileView *view, RowsOptions options, GError **error) {
    g_autoptr(ScreenStack) stack = browser_start_rows(view, options, error);
    return stack && run(stack, error);
}

bool browse_functions(const ProfileView *view, const GArray *functions, ListingOptions options,
                      GError **error) {
    g_autoptr(ScreenStack) stack = screen_stack_new(view, options);
    g_autofree bool *is_listed = g_new0(bool, view->profile->functions.count);
    for (guint i = 0; i < functions->len; i++)
        is_listed[g_array_index(functions, uint32_t, i)] = true;
    Selection selection = {.threads = view->selection->threads, .functions = is_listed};
    RowsOptions rows = {KEY_SYMBOL, .style.direction = TREE_CALLERS};
    if (functions->len > 1) {
        if (!screen_stack_push(stack, rows_screen_new(stack, &selection, NULL, rows), error))
            return false;
        screen_stack_tell(stack, "This is the hottest of %u functions; q lists them",
                          functions->len);
    }
    uint32_t first = g_array_index(functions, uint32_t, 0);
    Screen *listing = listing_screen_new(stack, &selection, first, (ListingPosition){0});
    return screen_stack_push(stack, listing, error) && run(stack, error);
}
