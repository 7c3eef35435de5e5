#include "view/tui/sort_menu.h"

#include "view/text/grid.h"
#include "view/tui/menu.h"
#include "view/tui/terminal.h"

typedef struct {
    SortKeys key;
    const char *name, *noun, *meaning;
} SortChoice;

static const SortChoice sort_choices[] = {
    {KEY_SYMBOL, "symbol", "functions", "A function as compiled"},
    {KEY_INLINED, "inlined", "functions as written",
     "A function as written, wherever it was inlined"},
    {KEY_LINE, "line", "lines", "A source line"},
    {KEY_ADDRESS, "address", "instructions", "An instruction"},
    {KEY_FILE, "file", "source files", "A source file"},
    {KEY_DSO, "dso", "shared objects", "An executable or a library"},
    {KEY_COMMAND, "command", "commands", "All threads with one name"},
    {KEY_THREAD, "thread", "threads", "A thread"},
    {KEY_PROCESS, "process", "processes", "A process"},
    {KEY_OBJECT, "object", "data objects", "The data that was accessed"},
    {0},
};

char *sort_keys_noun(SortKeys keys) {
    GString *nouns = g_string_new(NULL);
    for (const SortChoice *choice = sort_choices; choice->key; choice++)
        if (choice->key & keys)
            g_string_append_printf(nouns, "%s%s", nouns->len ? " and " : "", choice->noun);
    nouns->str[0] = g_ascii_toupper(nouns->str[0]);
    return g_string_free(nouns, false);
}

SortKeys sort_menu_key(guint index) {
    return sort_choices[index].key;
}

void sort_menu_show(Screen *opener, SortKeys current, void (*choose)(Screen *opener, guint index)) {
    g_autoptr(Grid) grid = grid_new(&terminal_palette);
    MenuOptions options = {.title = "Sort keys", .choose = choose};
    grid_left(grid, terminal_palette.bold, "  Key");
    grid_left(grid, terminal_palette.bold, "A row is");
    grid_end_line(grid);
    for (const SortChoice *choice = sort_choices; choice->key; choice++) {
        if (choice->key == KEY_OBJECT && !profile_sites_have_data(opener->view.profile)) break;
        bool is_chosen = choice->key & current;
        if (is_chosen) options.cursor = (guint)(choice - sort_choices);
        grid_left(grid, "", "%c %s", is_chosen ? '*' : ' ', choice->name);
        grid_left(grid, "", "%s", choice->meaning);
        grid_end_line(grid);
    }
    menu_show_grid(opener, grid, options);
}
