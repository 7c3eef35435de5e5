#include "view/tui/screen.h"

#include "base/text.h"
#include "view/tui/terminal.h"

enum { SIDEWAYS_STEP = 16, MAX_HEADING_LINES = 5, MIN_LIST_LINES = 3, CURSOR_MARGIN = 2 };

void *screen_new(const ScreenKind *kind, size_t size, ScreenStack *stack, const ProfileView *view,
                 const Selection *selection) {
    const Profile *profile = view->profile;
    Screen *screen = g_malloc0(size);
    *screen = (Screen){kind, stack, *view->selection, *view, g_string_new(NULL), .page = 1};
    screen->selection.threads = g_memdup2(selection->threads, profile->threads.count);
    screen->selection.functions = g_memdup2(selection->functions, profile->functions.count);
    screen->view.selection = &screen->selection;
    screen->view.out = screen->heading;
    return screen;
}

void screen_free(Screen *screen) {
    screen->kind->clear(screen);
    selection_clear(&screen->selection);
    g_string_free(screen->heading, true);
    g_free(screen);
}

void screen_say(Screen *screen, const char *colour, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *styled = styled_text(colour, text);
    g_string_append(screen->heading, styled);
}

// Scrolling waits for the drawing, when the room is known.
void screen_go_to(Screen *screen, guint index) {
    screen->cursor = index;
    screen->wants_middle = index < screen->top || index - screen->top >= screen->page;
}

bool screen_find(Screen *screen, const char *wanted, bool is_forwards) {
    for (guint step = 1; step <= screen->count; step++) {
        guint index =
            (screen->cursor + (is_forwards ? step : screen->count - step)) % screen->count;
        g_autofree char *line = screen->kind->line(screen, index);
        const char *match = styled_find(line, wanted);
        if (!match) continue;
        screen_go_to(screen, index);
        int start = styled_width(line) - styled_width(match), end = start + styled_width(wanted);
        int width = terminal_width();
        if (start <= screen->left || end >= screen->left + width)
            screen->left = end < width ? 0 : MAX(0, MIN(start - 1, end + SIDEWAYS_STEP - width));
        return true;
    }
    return false;
}

static void scroll_to_cursor(Screen *screen) {
    guint page = screen->page, margin = MIN((page - 1) / 2, CURSOR_MARGIN);
    guint cursor = screen->cursor = MIN(screen->cursor, MAX(screen->count, 1) - 1);
    if (screen->wants_middle) screen->top = cursor - MIN(cursor, page / 2);
    screen->wants_middle = false;
    screen->top = MIN(screen->top, cursor - MIN(cursor, margin));
    if (cursor + margin >= screen->top + page) screen->top = cursor + margin + 1 - page;
    screen->top = MIN(screen->top, screen->count - MIN(screen->count, page));
}

static void draw_list(Screen *screen, int y, const char *wanted) {
    for (guint i = 0; i < screen->page; i++) {
        guint index = screen->top + i;
        g_autofree char *line = index < screen->count ? screen->kind->line(screen, index) : NULL;
        LineStyle style = line && index == screen->cursor ? LINE_CURSOR : LINE_PLAIN;
        screen->is_clipped |=
            terminal_draw(y + (int)i, line ? line : "", (LineOptions){style, screen->left, wanted});
    }
}

void screen_draw(Screen *screen, int y, int height, const char *wanted) {
    g_auto(GStrv) heading = g_strsplit(screen->heading->str, "\n", MAX_HEADING_LINES + 1);
    int spare = MAX(height - MIN_LIST_LINES, 0);
    bool has_titles = screen->kind->titles && spare > 0;
    int heading_lines = CLAMP((int)g_strv_length(heading) - 1, 0, spare - has_titles);
    bool has_detail = screen->kind->detail && spare - has_titles - heading_lines > 0;
    screen->page = (guint)(height - has_titles - heading_lines - has_detail);
    screen->is_clipped = false;
    scroll_to_cursor(screen);
    for (int i = 0; i < heading_lines; i++) terminal_draw(y++, heading[i], (LineOptions){0});
    if (screen->kind->titles) {
        g_autofree char *titles =
            screen->kind->titles(screen, MIN(screen->count, screen->top + screen->page));
        if (has_titles)
            screen->is_clipped |=
                terminal_draw(y++, titles, (LineOptions){.skipped_columns = screen->left});
    }
    draw_list(screen, y, wanted);
    if (!has_detail) return;
    g_autofree char *detail = screen->count ? screen->kind->detail(screen) : NULL;
    terminal_draw(y + (int)screen->page, detail ? detail : "", (LineOptions){0});
}

static void go_up(Screen *screen) {
    if (screen->cursor) screen->cursor--;
}

static void go_down(Screen *screen) {
    if (screen->cursor + 1 < screen->count) screen->cursor++;
}

static void page_up(Screen *screen) {
    screen->cursor -= MIN(screen->cursor, screen->page);
    screen->top -= MIN(screen->top, screen->page);
}

static void page_down(Screen *screen) {
    screen->cursor = MIN(screen->cursor + screen->page, MAX(screen->count, 1) - 1);
    screen->top += screen->page;
}

static void go_to_start(Screen *screen) {
    screen->cursor = 0;
    screen->left = 0;
}

static void go_to_end(Screen *screen) {
    screen->cursor = MAX(screen->count, 1) - 1;
}

static int sideways_step(void) {
    return CLAMP(terminal_width() / 2, 1, SIDEWAYS_STEP);
}

static void scroll_left(Screen *screen) {
    screen->left = MAX(0, screen->left - sideways_step());
}

static void scroll_right(Screen *screen) {
    if (screen->is_clipped) screen->left += sideways_step();
}

const Binding screen_movements[] = {
    {"Up k", "Up a line", .act = go_up},
    {"Down j", "Down a line", .act = go_down},
    {"PgUp Ctrl-B", "Up a page", .act = page_up},
    {"PgDn Space Ctrl-F", "Down a page", .act = page_down},
    {"Home g", "To the first line", .act = go_to_start},
    {"End G", "To the last line", .act = go_to_end},
    {"Left <", "Scroll to the left", .act = scroll_left},
    {"Right >", "Scroll to the right", .act = scroll_right},
    {0},
};
