#include "view/tui/screen_stack.h"

#include "view/tui/screen.h"
#include "view/tui/terminal.h"

#include <string.h>

struct ScreenStack {
    Selection selection; // the chosen events; it has no filters
    ProfileView view;
    ListingOptions listing;
    GPtrArray *screens;
    TextSearch *search;
    char *message;
};

ScreenStack *screen_stack_new(const ProfileView *view, ListingOptions listing) {
    ScreenStack *stack = g_new0(ScreenStack, 1);
    stack->selection = *view->selection;
    stack->selection.threads = stack->selection.functions = NULL;
    stack->view = *view;
    stack->view.selection = &stack->selection;
    stack->view.palette = &terminal_palette;
    stack->view.out = NULL;
    stack->view.is_browsed = true;
    stack->screens = g_ptr_array_new_with_free_func((GDestroyNotify)screen_free);
    stack->listing = listing;
    stack->search = search_new();
    return stack;
}

void screen_stack_free(ScreenStack *stack) {
    g_ptr_array_unref(stack->screens);
    search_free(stack->search);
    g_free(stack->message);
    g_free(stack);
}

const ProfileView *screen_stack_view(const ScreenStack *stack) {
    return &stack->view;
}

TextSearch *screen_stack_search(const ScreenStack *stack) {
    return stack->search;
}

ListingOptions screen_stack_listing_options(const ScreenStack *stack) {
    return stack->listing;
}

void screen_stack_set_listing_options(ScreenStack *stack, ListingOptions options) {
    stack->listing = options;
}

guint screen_stack_depth(const ScreenStack *stack) {
    return stack->screens->len;
}

Screen *screen_stack_top(const ScreenStack *stack) {
    g_assert(stack->screens->len);
    return stack->screens->pdata[stack->screens->len - 1];
}

const char *screen_stack_message(const ScreenStack *stack) {
    return stack->message;
}

void screen_stack_clear_message(ScreenStack *stack) {
    g_clear_pointer(&stack->message, g_free);
}

void screen_stack_tell(ScreenStack *stack, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(stack->message);
    stack->message = styled_text(terminal_palette.yellow, text);
}

static void copy_events(Selection *selection, const uint32_t *events, uint32_t count) {
    memmove(selection->events, events, count * sizeof *events);
    selection->event_count = count;
}

// A screen that cannot read the new events keeps the old ones, and the bar goes on naming those.
static bool load(Screen *screen, bool keeps_cursor, GError **error) {
    Selection before = screen->selection, *chosen = &screen->stack->selection;
    screen->is_stale = false;
    if (!screen->kind->load) return true;
    copy_events(&screen->selection, chosen->events, chosen->event_count);
    if (screen->kind->load(screen, keeps_cursor, error)) return true;
    copy_events(&screen->selection, before.events, before.event_count);
    copy_events(chosen, before.events, before.event_count);
    return false;
}

bool screen_stack_reload(Screen *screen, bool keeps_cursor) {
    g_autoptr(GError) error = NULL;
    if (!load(screen, keeps_cursor, &error)) screen_stack_tell(screen->stack, "%s", error->message);
    return !error;
}

bool screen_stack_push(ScreenStack *stack, Screen *screen, GError **error) {
    if (!load(screen, false, error)) {
        screen_free(screen);
        return false;
    }
    g_ptr_array_add(stack->screens, screen);
    return true;
}

bool screen_stack_show(ScreenStack *stack, Screen *screen) {
    g_autoptr(GError) error = NULL;
    if (!screen_stack_push(stack, screen, &error)) screen_stack_tell(stack, "%s", error->message);
    return !error;
}

void screen_stack_pop(ScreenStack *stack) {
    g_ptr_array_remove_index(stack->screens, stack->screens->len - 1);
}

bool screen_stack_can_follow(const ScreenStack *stack) {
    for (guint i = 0; i < stack->screens->len; i++) {
        const Selection *selection = &((Screen *)stack->screens->pdata[i])->selection;
        if (selection->threads || selection->functions) return false;
    }
    const Screen *top = screen_stack_top(stack);
    return !top->kind->has_open_tree || !top->kind->has_open_tree(top);
}

void screen_stack_rename(ScreenStack *stack) {
    for (guint i = 0; i < stack->screens->len; i++) {
        Screen *screen = stack->screens->pdata[i];
        if (screen->kind->rename) screen->kind->rename(screen);
    }
}

// A cursor that was left on the first row stays there, so that the list does not scroll away.
void screen_stack_follow(ScreenStack *stack) {
    for (guint i = 0; i < stack->screens->len; i++)
        ((Screen *)stack->screens->pdata[i])->is_stale = true;
    screen_stack_reload(screen_stack_top(stack),
                        stack->screens->len > 1 || screen_stack_top(stack)->cursor);
}

void screen_stack_set_events(ScreenStack *stack, const uint32_t *events, uint32_t count) {
    copy_events(&stack->selection, events, count);
    for (guint i = 0; i < stack->screens->len; i++)
        ((Screen *)stack->screens->pdata[i])->is_stale = true;
    screen_stack_reload(screen_stack_top(stack), false);
}
