#include "view/tui/browser.h"

#include "view/tui/browser_parts.h"
#include "view/tui/rows_screen.h"

#include <string.h>

Browser *browser_new(const TextView *view) {
    Browser *browser = g_new0(Browser, 1);
    browser->selection = *view->selection;
    browser->selection.threads = browser->selection.functions = NULL;
    browser->view = *view;
    browser->view.selection = &browser->selection;
    browser->view.palette = &terminal_palette;
    browser->view.out = NULL;
    browser->view.is_browsed = true;
    browser->screens = g_ptr_array_new_with_free_func((GDestroyNotify)screen_free);
    return browser;
}

void browser_free(Browser *browser) {
    browser_stop_typing(browser);
    g_ptr_array_unref(browser->screens);
    g_free(browser->message);
    g_free(browser->wanted);
    g_free(browser);
}

void browser_tell(Browser *browser, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(browser->message);
    browser->message = screen_styled(terminal_palette.yellow, text);
}

static void copy_events(Selection *selection, const uint32_t *events, uint32_t count) {
    memmove(selection->events, events, count * sizeof *events);
    selection->event_count = count;
}

// A screen that cannot read the new events keeps the old ones, and the bar goes on naming those.
static bool load(Screen *screen, bool keeps_place, GError **error) {
    Selection before = screen->selection, *chosen = &screen->browser->selection;
    screen->is_stale = false;
    if (!screen->kind->load) return true;
    copy_events(&screen->selection, chosen->events, chosen->event_count);
    if (screen->kind->load(screen, keeps_place, error)) return true;
    copy_events(&screen->selection, before.events, before.event_count);
    copy_events(chosen, before.events, before.event_count);
    return false;
}

bool browser_reload(Screen *screen, bool keeps_place) {
    g_autoptr(GError) error = NULL;
    if (!load(screen, keeps_place, &error)) browser_tell(screen->browser, "%s", error->message);
    return !error;
}

bool browser_push(Browser *browser, Screen *screen, GError **error) {
    if (!load(screen, false, error)) {
        screen_free(screen);
        return false;
    }
    g_ptr_array_add(browser->screens, screen);
    return true;
}

bool browser_show(Browser *browser, Screen *screen) {
    g_autoptr(GError) error = NULL;
    if (!browser_push(browser, screen, &error)) browser_tell(browser, "%s", error->message);
    return !error;
}

void browser_pop(Browser *browser) {
    g_ptr_array_remove_index(browser->screens, browser->screens->len - 1);
}

bool browser_can_follow(const Browser *browser) {
    for (guint i = 0; i < browser->screens->len; i++) {
        const Selection *selection = &((Screen *)browser->screens->pdata[i])->selection;
        if (selection->threads || selection->functions) return false;
    }
    return !rows_screen_has_open_tree(browser_top(browser));
}

// A cursor that was left on the first row stays there, so that the list does not scroll away.
void browser_follow(Browser *browser) {
    for (guint i = 0; i < browser->screens->len; i++)
        ((Screen *)browser->screens->pdata[i])->is_stale = true;
    browser_reload(browser_top(browser), browser->screens->len > 1 || browser_top(browser)->cursor);
}

void browser_set_events(Browser *browser, const uint32_t *events, uint32_t count) {
    copy_events(&browser->selection, events, count);
    for (guint i = 0; i < browser->screens->len; i++)
        ((Screen *)browser->screens->pdata[i])->is_stale = true;
    browser_reload(browser_top(browser), false);
}

bool browser_step(Browser *browser, int timeout_ms) {
    browser_draw(browser);
    Key key;
    if (!terminal_read_key(timeout_ms, &key)) return false;
    if (!*key.name) return true;
    g_clear_pointer(&browser->message, g_free);
    browser_take_key(browser, key.name);
    return browser->screens->len > 0;
}

bool browser_run(Browser *browser, GError **error) {
    if (!terminal_open(error)) return false;
    while (browser_step(browser, -1)) continue;
    terminal_close();
    return true;
}
