#include "view/tui/listing_screen.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/shown_names.h"
#include "view/common/profile_view.h"
#include "view/common/profile_words.h"
#include "view/text/grid.h"
#include "view/text/profile_listing.h"
#include "view/text/profile_text.h"
#include "view/tui/menu.h"
#include "view/tui/screen_stack.h"
#include "view/tui/terminal.h"

typedef struct {
    Screen screen;
    GArray *steps; // ListingStep
    ListingPosition start;
    ListingOptions options;
    Listing *listing;
    char **texts;    // the titles, then the lines
    GArray *lines;   // ListingLine
    GArray *heat;    // the indexes of the lines with a cost, the hottest first
    GArray *origins; // ListingPosition: the jumps that were followed
} ListingScreen;

static const ListingLine *line_at(const ListingScreen *self, guint index) {
    return &g_array_index(self->lines, ListingLine, index);
}

static bool shows_code(const ListingScreen *self) {
    return self->listing->code->len && !self->options.style.hides_code;
}

// Whether the line has costs of its own. Among instructions, a source line has not.
static bool is_counted(const ListingScreen *self, guint index) {
    const ListingLine *line = line_at(self, index);
    return !line->is_under_row &&
           line->row->kind == (shows_code(self) ? LISTING_INSTRUCTION : LISTING_SOURCE);
}

static int by_heat(const void *a, const void *b, void *self) {
    uint64_t first = line_at(self, *(const guint *)a)->row->costs[0];
    uint64_t second = line_at(self, *(const guint *)b)->row->costs[0];
    return COMPARE(second, first);
}

static ListingPosition cursor_position(const ListingScreen *self) {
    if (!self->screen.count) return (ListingPosition){0};
    const ListingRow *row = line_at(self, self->screen.cursor)->row;
    return (ListingPosition){row->address, row->file, row->line};
}

static void go_to_hottest(Screen *screen) {
    const GArray *heat = ((ListingScreen *)screen)->heat;
    screen_go_to(screen, heat->len ? g_array_index(heat, guint, 0) : 0);
}

// A source line may stand in the listing several times. The hottest of those is taken.
static void go_to_position(ListingScreen *self, ListingPosition position) {
    bool by_address = position.address && shows_code(self);
    const ListingRow *best = NULL;
    guint best_index = 0;
    for (guint i = 0; i < self->lines->len; i++) {
        const ListingRow *row = line_at(self, i)->row;
        bool matches =
            by_address ? row->address == position.address
                       : position.line && row->file == position.file && row->line == position.line;
        if (!matches || !is_counted(self, i) || (best && row->costs[0] <= best->costs[0])) continue;
        best = row;
        best_index = i;
    }
    if (best)
        screen_go_to(&self->screen, best_index);
    else
        go_to_hottest(&self->screen);
}

static void write_heading(ListingScreen *self) {
    Screen *screen = &self->screen;
    const Profile *profile = screen->view.profile;
    uint64_t total = self->listing->totals[0];
    g_string_truncate(screen->heading, 0);
    screen_say(screen, terminal_palette.bold, " %s",
               profile_shown_name(profile, self->listing->function));
    const ListingStep *step = &g_array_index(self->steps, ListingStep, self->steps->len - 1);
    g_autofree char *hosts = profile_text_hosts(&screen->view, self->listing);
    g_autofree char *call = file_line_text(profile_file(profile, step->file)->path, step->line);
    if (self->steps->len > 1) screen_say(screen, "", "  at %s", call);
    if (hosts) screen_say(screen, terminal_palette.dim, "  %s", hosts);
    g_string_append_c(screen->heading, '\n');
    screen_say(screen, "", " %s %s, %.2f%% of the total", text_thousands(total).text,
               profile_event(profile, screen->selection.events[0])->name,
               percent_of(total, profile_view_total(&screen->view, 0)));
    g_autofree char *position = function_location_text(profile, self->listing->function);
    screen_say(screen, terminal_palette.dim, "  In %s", position);
    g_string_append_c(screen->heading, '\n');
    profile_text_notes(&screen->view, self->listing->notes);
    profile_text_remarks(&screen->view);
}

static void lay_out(ListingScreen *self) {
    g_autoptr(Grid) grid = grid_new(&terminal_palette);
    g_autoptr(GString) text = g_string_new(NULL);
    ListingStyle style = self->options.style;
    style.is_full = true;
    g_array_set_size(self->lines, 0);
    profile_text_listing_body(&self->screen.view, self->listing, &style, grid, self->lines);
    grid_print(grid, text);
    g_strfreev(self->texts);
    self->texts = g_strsplit_set(text->str, "\n", -1);
    self->screen.count = self->lines->len;
    g_array_set_size(self->heat, 0);
    for (guint i = 0; i < self->lines->len; i++)
        if (is_counted(self, i) && line_at(self, i)->row->costs[0])
            g_array_append_val(self->heat, i);
    g_array_sort_with_data(self->heat, by_heat, self);
}

static bool load(Screen *screen, bool keeps_cursor, GError **error) {
    ListingScreen *self = (ListingScreen *)screen;
    Listing *listing = listing_new_within(screen->view.profile, &screen->selection,
                                          (ListingStep *)self->steps->data, self->steps->len,
                                          self->options.syntax, error);
    if (!listing) return false;
    ListingPosition position = keeps_cursor ? cursor_position(self) : self->start;
    self->start = (ListingPosition){0};
    listing_free(self->listing);
    self->listing = listing;
    lay_out(self);
    write_heading(self);
    go_to_position(self, position);
    return true;
}

static char *titles(Screen *screen, G_GNUC_UNUSED guint end) {
    return g_strconcat(" ", ((ListingScreen *)screen)->texts[0], NULL);
}

static char *line(Screen *screen, guint index) {
    return g_strconcat(" ", ((ListingScreen *)screen)->texts[index + 1], NULL);
}

// A narrow terminal has no room for the rates beside the code.
static char *detail(Screen *screen) {
    const ListingRow *row = line_at((ListingScreen *)screen, screen->cursor)->row;
    g_autofree char *rates = profile_text_rates(&screen->view, row);
    g_autoptr(GString) text = g_string_new(" ");
    g_string_append(text, rates);
    const ProfileLocation *innermost = profile_location(screen->view.profile, row->location);
    uint32_t file = row->location ? innermost->file : row->file;
    uint32_t number = row->location ? innermost->line : row->line;
    if (number)
        g_string_append_printf(text, "%s%s:%u", *rates ? "; " : "",
                               profile_file(screen->view.profile, file)->path, number);
    return styled_text(terminal_palette.dim, text->str);
}

static void follow_target(Screen *screen, guint index) {
    ListingScreen *self = (ListingScreen *)screen;
    const ListingRow *row = line_at(self, screen->cursor)->row;
    const ListingTarget *target = &g_array_index(row->targets, ListingTarget, index);
    if (target->row >= 0 && shows_code(self)) {
        ListingPosition origin = cursor_position(self);
        g_array_append_val(self->origins, origin);
        go_to_position(self, (ListingPosition){.address = target->address});
    } else if (target->function) {
        // A function is opened at its hottest line, unless the jump leads into its middle.
        bool is_entry =
            target->address == profile_function(screen->view.profile, target->function)->address;
        ListingPosition position = {.address = is_entry ? 0 : target->address};
        screen_stack_show(screen->stack, listing_screen_new(screen->stack, &screen->selection,
                                                            target->function, position));
    } else {
        screen_stack_tell(screen->stack, "The profile has nothing of the code that this leads to");
    }
}

static void show_targets(Screen *screen, const ListingRow *row) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < row->targets->len; i++) {
        g_autofree char *target =
            profile_text_target(&screen->view, ((ListingScreen *)screen)->listing, row,
                                &g_array_index(row->targets, ListingTarget, i));
        g_autofree char *styled = styled_text("", target);
        g_string_append_printf(text, "%s\n", styled);
    }
    menu_show(screen, text->str, (MenuOptions){.title = "Targets", .choose = follow_target});
}

static void go_back_along_jump(Screen *screen) {
    ListingScreen *self = (ListingScreen *)screen;
    if (!self->origins->len) {
        screen_stack_tell(screen->stack, "No jump has been followed in this function; q leaves it");
        return;
    }
    go_to_position(self, g_array_index(self->origins, ListingPosition, self->origins->len - 1));
    g_array_set_size(self->origins, self->origins->len - 1);
}

// The inlined function that the cursor's line names, is part of, or has most of its cost in; or 0.
static uint32_t cursor_inlined_call(const Screen *screen) {
    if (!screen->count) return 0;
    const ListingLine *line = line_at((const ListingScreen *)screen, screen->cursor);
    if (line->inlined_call) return line->inlined_call->function;
    const GArray *calls = line->row->inlined_calls;
    return calls ? g_array_index(calls, ListingInlinedCall, 0).function : line->row->inlined_call;
}

static bool has_inlined_call(const Screen *screen) {
    return cursor_inlined_call(screen) != 0;
}

static void step_in(Screen *screen) {
    const ListingScreen *self = (ListingScreen *)screen;
    const ListingRow *row = line_at(self, screen->cursor)->row;
    ListingStep step = {cursor_inlined_call(screen), row->file, row->line};
    Screen *inner = listing_screen_new(screen->stack, &screen->selection, step.function,
                                       (ListingPosition){.address = row->address});
    GArray *steps = g_array_set_size(((ListingScreen *)inner)->steps, 0);
    g_array_append_vals(steps, self->steps->data, self->steps->len);
    g_array_append_val(steps, step);
    screen_stack_show(screen->stack, inner);
}

static void follow(Screen *screen) {
    const ListingLine *line =
        screen->count ? line_at((ListingScreen *)screen, screen->cursor) : NULL;
    const GArray *targets = line && !line->inlined_call ? line->row->targets : NULL;
    if (!targets && has_inlined_call(screen))
        step_in(screen);
    else if (!targets)
        screen_stack_tell(screen->stack, "This line has no jump or call with a known target");
    else if (line->target)
        follow_target(screen, (guint)(line->target - &g_array_index(targets, ListingTarget, 0)));
    else if (targets->len == 1)
        follow_target(screen, 0);
    else
        show_targets(screen, line->row);
}

static void step_through_heat(Screen *screen, bool to_colder) {
    const GArray *heat = ((ListingScreen *)screen)->heat;
    if (!heat->len) {
        screen_stack_tell(screen->stack, "No line has any of this event");
        return;
    }
    guint rank = 0;
    while (rank < heat->len && g_array_index(heat, guint, rank) != screen->cursor) rank++;
    rank = rank == heat->len ? 0 : (rank + (to_colder ? 1 : heat->len - 1)) % heat->len;
    screen_go_to(screen, g_array_index(heat, guint, rank));
}

static void go_to_colder(Screen *screen) {
    step_through_heat(screen, true);
}

static void go_to_hotter(Screen *screen) {
    step_through_heat(screen, false);
}

static bool has_code(const Screen *screen) {
    return ((const ListingScreen *)screen)->listing->code->len > 0;
}

// Both, then the source alone, then the instructions alone.
static void change_style(Screen *screen) {
    ListingScreen *self = (ListingScreen *)screen;
    ListingStyle *style = &self->options.style;
    ListingPosition position = cursor_position(self);
    *style = (ListingStyle){.hides_source = style->hides_code,
                            .hides_code = !style->hides_code && !style->hides_source};
    screen_stack_set_listing_options(screen->stack, self->options);
    lay_out(self);
    go_to_position(self, position);
}

static void change_syntax(Screen *screen) {
    ListingOptions *options = &((ListingScreen *)screen)->options;
    options->syntax = options->syntax == SYNTAX_INTEL ? SYNTAX_DEFAULT : SYNTAX_INTEL;
    screen_stack_set_listing_options(screen->stack, *options);
    screen_stack_reload(screen, true);
}

static void rename_functions(Screen *screen) {
    lay_out((ListingScreen *)screen);
    write_heading((ListingScreen *)screen);
}

static void clear(Screen *screen) {
    ListingScreen *self = (ListingScreen *)screen;
    listing_free(self->listing);
    g_strfreev(self->texts);
    g_array_unref(self->steps);
    g_array_unref(self->lines);
    g_array_unref(self->heat);
    g_array_unref(self->origins);
}

static const Binding bindings[] = {
    {"Enter", "Follow the jump or call", "follow", follow, NULL},
    {"a", "Step into the function that was inlined here", "step in", step_in, has_inlined_call},
    {"Backspace", "Go back to the jump that was followed", NULL, go_back_along_jump, has_code},
    {"H", "To the hottest line", "hottest", go_to_hottest, NULL},
    {"Tab", "To the next hottest line", "next", go_to_colder, NULL},
    {"Shift-Tab", "To the next hotter line", .act = go_to_hotter},
    {"s", "Show source and instructions, source alone, or instructions alone", "source",
     change_style, has_code},
    {"M", "Switch between AT&T's and Intel's syntax", NULL, change_syntax, has_code},
    {0},
};

Screen *listing_screen_new(ScreenStack *stack, const Selection *selection, uint32_t function,
                           ListingPosition position) {
    static const ScreenKind kind = {bindings,         load, line, titles, detail, clear, NULL,
                                    rename_functions, NULL};
    ListingScreen *self =
        screen_new(&kind, sizeof *self, stack, screen_stack_view(stack), selection);
    self->steps = g_array_new(false, false, sizeof(ListingStep));
    g_array_append_vals(self->steps, &(ListingStep){.function = function}, 1);
    self->start = position;
    self->options = screen_stack_listing_options(stack);
    self->lines = g_array_new(false, false, sizeof(ListingLine));
    self->heat = g_array_new(false, false, sizeof(guint));
    self->origins = g_array_new(false, false, sizeof(ListingPosition));
    return &self->screen;
}
