#include "view/tui/pages.h"

#include "base/text.h"
#include "view/text/grid.h"
#include "view/text/profile_text.h"
#include "view/tui/menu.h"
#include "view/tui/screen_stack.h"
#include "view/tui/terminal.h"

void page_show_help(Screen *opener, const GPtrArray *bindings) {
    static const char title[] = "Keys";
    if (menu_is_titled(opener, title)) {
        screen_stack_pop(opener->stack);
        return;
    }
    g_autoptr(Grid) grid = grid_new(&terminal_palette);
    for (guint i = 0; i < bindings->len; i++) {
        const Binding *binding = bindings->pdata[i];
        grid_left(grid, terminal_palette.cyan, "%s", binding->keys);
        grid_left(grid, "", "%s", binding->help);
        grid_end_line(grid);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    grid_print(grid, text);
    menu_show(opener, text->str, (MenuOptions){.title = title});
}

static bool is_chosen(const Selection *selection, uint32_t event) {
    for (uint32_t i = 0; i < selection->event_count; i++)
        if (selection->events[i] == event) return true;
    return false;
}

static void choose_event(Screen *opener, guint event) {
    screen_stack_set_events(opener->stack, &event, 1);
}

static void toggle_event(Screen *opener, guint event) {
    const Selection *chosen = screen_stack_view(opener->stack)->selection;
    uint32_t events[PROFILE_MAX_EVENTS], count = 0;
    for (uint32_t i = 0; i < chosen->event_count; i++)
        if (chosen->events[i] != event) events[count++] = chosen->events[i];
    if (count == chosen->event_count || !count) events[count++] = event;
    screen_stack_set_events(opener->stack, events, count);
}

void page_show_events(Screen *opener) {
    const Profile *profile = opener->view.profile;
    const Palette *palette = &terminal_palette;
    g_autoptr(Grid) grid = grid_new(palette);
    grid_left(grid, palette->bold, "  Event");
    grid_right(grid, palette->bold, "Total");
    grid_left(grid, palette->bold, "Origin");
    grid_end_line(grid);
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const ProfileEvent *event = profile_event(profile, id);
        const char *colour = event->total ? "" : palette->dim;
        grid_left(grid, colour, "%c %s", is_chosen(&opener->selection, id) ? '*' : ' ',
                  event->name);
        grid_right(grid, colour, "%s", text_thousands(event->total).text);
        grid_left(grid, palette->dim, "%s", origin_name(event->origin));
        grid_end_line(grid);
    }
    menu_show_grid(
        opener, grid,
        (MenuOptions){"Events", choose_event, toggle_event, opener->selection.events[0]});
}

// The opener's heading follows, since the screen itself may have no room for all of its notes.
void page_show_about(Screen *opener) {
    g_autoptr(GString) text = g_string_new(NULL);
    Palette undimmed = terminal_palette;
    undimmed.dim = "";
    ProfileView view = opener->view;
    view.out = text;
    view.palette = &undimmed;
    if (*view.profile->recorded_at)
        profile_text_comment(&view, "Date:    %s", view.profile->recorded_at);
    profile_text_heading(&view);
    g_string_append_printf(text, "\n%s", opener->heading->str);
    menu_show(opener, text->str, (MenuOptions){.title = "About the profile"});
}
