
#include "view/text/profile_text.h"

#include "base/text.h"
#include "view/common/profile_words.h"

#include <string.h>

static const char *comment_mark(const ProfileView *view) {
    return view->is_browsed ? " " : "# ";
}

void profile_text_comment(const ProfileView *view, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text);
    g_string_append_printf(view->out, "%s%s%s%s\n", view->palette->dim, comment_mark(view),
                           printable, view->palette->reset);
}

static void print_remark(const ProfileView *view, const char *kind, const char *sentence) {
    g_autofree char *printable = text_printable(sentence);
    g_string_append_printf(view->out, "%s%s%s: %s%s\n", view->palette->yellow, comment_mark(view),
                           kind, printable, view->palette->reset);
}

void profile_text_notes(const ProfileView *view, const GPtrArray *notes) {
    for (guint i = 0; i < notes->len; i++) print_remark(view, "Note", notes->pdata[i]);
}

void profile_text_remarks(const ProfileView *view) {
    const Warnings *warnings = &view->profile->warnings;
    if (warnings->incomplete) print_remark(view, "Incomplete", WARNINGS_INCOMPLETE);
    for (guint i = 0; i < warnings_count(warnings); i++)
        print_remark(view, "Warning", warnings_at(warnings, i));
    profile_text_notes(view, view->profile->notes);
}

static void print_totals(const ProfileView *view) {
    g_autoptr(Grid) grid = grid_new(view->palette);
    for (uint32_t i = 0; i < view->selection->event_count; i++) {
        const ProfileEvent *event = profile_event(view->profile, view->selection->events[i]);
        grid_left(grid, view->palette->dim, "%s%s", comment_mark(view), i ? "       " : "Total: ");
        grid_right(grid, view->palette->bold, "%s", text_thousands(event->total).text);
        grid_left(grid, view->palette->bold, "%s", event->name);
        g_autofree char *origin = event_origin_text(event);
        grid_left(grid, view->palette->dim, "%s", origin);
        grid_end_line(grid);
    }
    grid_print(grid, view->out);
}

// A model's text may go on with all its settings.
static int first_line_length(const char *text) {
    return (int)strcspn(text, "\n");
}

void profile_text_origin_lines(const ProfileView *view) {
    const Profile *profile = view->profile;
    if (*profile->command) profile_text_comment(view, "Command: %s", profile->command);
    profile_text_comment(view, "Source:  %s%s%.*s", profile->count_source,
                         *profile->cpu_model ? ", " : "", first_line_length(profile->cpu_model),
                         profile->cpu_model);
}

void profile_text_heading(const ProfileView *view) {
    profile_text_origin_lines(view);
    print_totals(view);
    profile_text_remarks(view);
}

// perf's thresholds.
const char *heat_colour(const Palette *palette, double percent) {
    return percent >= 5 ? palette->red : percent >= 0.5 ? palette->green : "";
}

void profile_text_share(const ProfileView *view, Grid *grid, uint64_t part, uint64_t whole) {
    double percent = percent_of(part, whole);
    grid_right(grid, part ? heat_colour(view->palette, percent) : view->palette->dim, "%.2f%%",
               percent);
}
