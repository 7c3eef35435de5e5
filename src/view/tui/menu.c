#include "view/tui/menu.h"

#include "view/tui/screen_stack.h"
#include "view/tui/terminal.h"

#include <string.h>

typedef struct {
    Screen screen;
    Screen *opener;
    MenuOptions options;
    char **lines;
    bool has_titles;
} Menu;

static void close_and_call(Screen *screen, void (*action)(Screen *opener, guint index)) {
    Screen *opener = ((Menu *)screen)->opener;
    guint index = screen->cursor;
    screen_stack_pop(screen->stack);
    action(opener, index);
}

static void choose(Screen *screen) {
    close_and_call(screen, ((Menu *)screen)->options.choose);
}

static void add(Screen *screen) {
    close_and_call(screen, ((Menu *)screen)->options.add);
}

static bool can_choose(const Screen *screen) {
    return ((const Menu *)screen)->options.choose && screen->count;
}

static bool can_add(const Screen *screen) {
    return ((const Menu *)screen)->options.add && screen->count;
}

static char *line(Screen *screen, guint index) {
    const Menu *menu = (Menu *)screen;
    return g_strconcat(" ", menu->lines[index + menu->has_titles], NULL);
}

static char *titles(Screen *screen, G_GNUC_UNUSED guint end) {
    const Menu *menu = (Menu *)screen;
    return g_strconcat(" ", menu->has_titles ? menu->lines[0] : "", NULL);
}

static void clear(Screen *screen) {
    g_strfreev(((Menu *)screen)->lines);
}

static const ScreenKind menu_kind = {
    .bindings =
        (const Binding[]){
            {"Enter", "Choose this", "choose", choose, can_choose},
            {"+ -", "Show this beside the others, or no longer", "side by side", add, can_add},
            {0},
        },
    .line = line,
    .titles = titles,
    .clear = clear,
};

static void show(Screen *opener, const char *styled, bool has_titles, MenuOptions options) {
    Menu *menu = screen_new(&menu_kind, sizeof *menu, opener->stack,
                            screen_stack_view(opener->stack), &(Selection){0});
    menu->opener = opener;
    menu->options = options;
    menu->lines = g_strsplit(styled, "\n", -1);
    menu->has_titles = has_titles;
    menu->screen.count = MAX(g_strv_length(menu->lines), 1U + has_titles) - 1 - has_titles;
    screen_say(&menu->screen, terminal_palette.bold, " %s", options.title);
    g_string_append_c(menu->screen.heading, '\n');
    screen_go_to(&menu->screen, options.cursor);
    screen_stack_show(opener->stack, &menu->screen);
}

void menu_show(Screen *opener, const char *styled, MenuOptions options) {
    show(opener, styled, false, options);
}

void menu_show_grid(Screen *opener, const Grid *grid, MenuOptions options) {
    g_autoptr(GString) text = g_string_new(NULL);
    grid_print(grid, text);
    show(opener, text->str, true, options);
}

bool menu_is_titled(const Screen *screen, const char *title) {
    return screen->kind == &menu_kind && strcmp(((const Menu *)screen)->options.title, title) == 0;
}
