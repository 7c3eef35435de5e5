#include "view/tui/frame.h"

#include "base/text.h"
#include "view/common/profile_words.h"
#include "view/tui/keys.h"
#include "view/tui/screen.h"
#include "view/tui/search.h"
#include "view/tui/terminal.h"

#include <string.h>

// `right` is left out if there is no room for it.
static void draw_ends(int y, const char *left, const char *right, LineStyle style) {
    int gap = terminal_width() - styled_width(left) - styled_width(right);
    g_autofree char *line = g_strdup_printf("%s%*s%s", left, MAX(gap, 0), "", gap < 2 ? "" : right);
    terminal_draw(y, line, (LineOptions){.style = style});
}

static void append_styled(GString *line, const char *colour, const char *untrusted) {
    g_autofree char *styled = styled_text(colour, untrusted);
    g_string_append(line, styled);
}

static void draw_bar(const ProfileView *view) {
    const Profile *profile = view->profile;
    g_autoptr(GString) events = g_string_new(NULL);
    for (uint32_t i = 0; i < view->selection->event_count; i++) {
        const ProfileEvent *event = profile_event(profile, view->selection->events[i]);
        g_string_append(events, i ? "  |  " : " ");
        append_styled(events, terminal_palette.bold, event->name);
        g_autofree char *origin = event_origin_text(event);
        g_autofree char *total =
            g_strdup_printf(" %s %s", text_thousands(event->total).text, origin);
        append_styled(events, "", total);
    }
    g_autofree char *model = g_strndup(profile->cpu_model, strcspn(profile->cpu_model, "\n"));
    g_autofree char *run = g_strdup_printf(
        "    %s %s    %s", *model ? "CPU:" : "From:", *model ? model : profile->count_source,
        profile->command);
    append_styled(events, "", g_strchomp(run));
    terminal_draw(0, events->str, (LineOptions){.style = LINE_BAR});
}

// The last two hints, for help and for leaving, are kept when there is no room for all.
static char *hints_for(const Screen *screen, int width) {
    g_autoptr(GPtrArray) bindings = keys_bindings(screen);
    g_autoptr(GPtrArray) hints = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < bindings->len; i++) {
        const Binding *binding = bindings->pdata[i];
        if (!binding->hint) continue;
        bool quits = binding->act == keys_go_back && screen_stack_depth(screen->stack) == 1;
        g_ptr_array_add(hints,
                        g_strdup_printf("%s%.*s%s %s", terminal_palette.bold,
                                        (int)strcspn(binding->keys, " "), binding->keys,
                                        terminal_palette.reset, quits ? "quit" : binding->hint));
    }
    enum { ALWAYS_KEPT = 2 + 1 }; // with the NULL that ends the list
    g_ptr_array_add(hints, NULL);
    for (;; g_ptr_array_remove_index(hints, hints->len - ALWAYS_KEPT - 1)) {
        g_autofree char *text = g_strjoinv("  ", (char **)hints->pdata);
        if (hints->len <= ALWAYS_KEPT || styled_width(text) < width)
            return g_strconcat(" ", text, NULL);
    }
}

static void draw_foot(const ScreenStack *stack, const char *typed, int y) {
    const Screen *screen = screen_stack_top(stack);
    if (typed) {
        g_autofree char *prompt = g_strconcat("/", typed, NULL);
        int excess = styled_width(prompt) + 1 - terminal_width();
        terminal_draw(y, prompt, (LineOptions){.skipped_columns = MAX(excess, 0)});
        terminal_ask_for_text();
        return;
    }
    if (screen_stack_message(stack)) {
        terminal_draw(y, screen_stack_message(stack), (LineOptions){0});
        return;
    }
    g_autofree char *position =
        g_strdup_printf("%s/%s ", text_thousands(MIN(screen->cursor + 1, screen->count)).text,
                        text_thousands(screen->count).text);
    g_autofree char *hints = hints_for(screen, terminal_width() - styled_width(position) - 2);
    draw_ends(y, hints, position, LINE_BAR);
}

void frame_draw(ScreenStack *stack) {
    Screen *screen = screen_stack_top(stack);
    if (screen->is_stale) screen_stack_reload(screen, true);
    const TextSearch *search = screen_stack_search(stack);
    g_autofree char *typed = search_typed(search);
    int height = terminal_height();
    bool has_bar = height >= 2, has_foot = height >= 3;
    if (has_bar) draw_bar(screen_stack_view(stack));
    screen_draw(screen, has_bar, MAX(height - has_bar - has_foot, 1),
                typed ? typed : search_highlighted(search));
    if (has_foot || typed) draw_foot(stack, typed, height - 1);
    terminal_show();
}
