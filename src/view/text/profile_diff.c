#include "view/text/profile_diff.h"

#include "base/distinct_names.h"
#include "base/text.h"
#include "view/common/profile_words.h"
#include "view/text/grid.h"
#include "view/text/profile_text.h"

static void add_change(Grid *grid, const Palette *palette, const DiffRow *row) {
    bool is_more = row->new > row->old;
    uint64_t change = diff_row_change(row);
    const char *colour = !change ? palette->dim : is_more ? palette->red : palette->green;
    const char *sign = !change ? "" : is_more ? "+" : "-";
    grid_right(grid, colour, "%s%s", sign, text_thousands(change).text);
    if (!row->in_old || !row->in_new)
        grid_right(grid, colour, row->in_new ? "new" : "gone");
    else if (!row->old)
        grid_skip(grid, 1);
    else if (row->new / row->old >= 10)
        grid_right(grid, colour, "x%.1f", (double)row->new / (double)row->old);
    else
        grid_right(grid, colour, "%s%.2f%%", sign, percent_of(change, row->old));
    grid_right(grid, "", "%s", row->in_old ? text_thousands(row->old).text : "-");
    grid_right(grid, "", "%s", row->in_new ? text_thousands(row->new).text : "-");
}

static void add_names(Grid *grid, const Palette *palette, const DiffRow *row, SortKeys keys,
                      DistinctNames *names) {
    g_autofree char *location =
        file_line_text(row->file, row->in_new ? row->new_line : row->old_line);
    if (keys & KEY_COMMAND) grid_left(grid, "", "%s", row->command);
    if (keys & (KEY_DSO | KEY_SYMBOL)) grid_left(grid, "", "%s", path_base_name(row->dso));
    if (keys & KEY_FILE) grid_left(grid, palette->cyan, "%s", row->file ? row->file : "??");
    if (keys & KEY_LINE) grid_left(grid, palette->cyan, "%s", location);
    if (row->symbol) grid_left(grid, "", "%s", distinct_names_get(names, row->symbol));
    g_autofree char *text = source_line_text(row->text, false);
    if (keys & KEY_LINE) grid_left(grid, palette->blue, "%s", text);
}

static void add_titles(Grid *grid, const Palette *palette, SortKeys keys) {
    grid_right(grid, palette->bold, "#    Change");
    grid_skip(grid, 1);
    grid_right(grid, palette->bold, "Old");
    grid_right(grid, palette->bold, "New");
    if (keys & KEY_COMMAND) grid_left(grid, palette->bold, "Command");
    if (keys & (KEY_DSO | KEY_SYMBOL)) grid_left(grid, palette->bold, "Shared Object");
    if (keys & KEY_FILE) grid_left(grid, palette->bold, "File");
    if (keys & KEY_LINE) grid_left(grid, palette->bold, "Line");
    if (keys & (KEY_SYMBOL | KEY_INLINED | KEY_LINE)) grid_left(grid, palette->bold, "Symbol");
    if (keys & KEY_LINE) grid_left(grid, palette->bold, "Source");
    grid_end_line(grid);
}

static const ProfileEvent *event_of(const ProfileView *view) {
    return profile_event(view->profile, view->selection->events[0]);
}

static void print_heading(const ProfileView *old, const ProfileView *new) {
    profile_text_comment(old, "Old: %s  (%s, %s)", old->profile->command, event_of(old)->name,
                         origin_name(event_of(old)->origin));
    profile_text_remarks(old);
    profile_text_comment(new, "New: %s  (%s, %s)", new->profile->command, event_of(new)->name,
                         origin_name(event_of(new)->origin));
    profile_text_remarks(new);
    g_autoptr(GPtrArray) notes = diff_caveats((DiffSide){old->profile, old->selection},
                                              (DiffSide){new->profile, new->selection});
    profile_text_notes(new, notes);
}

void profile_text_diff(const ProfileView *old, const ProfileView *new, const GArray *rows,
                       SortKeys keys) {
    print_heading(old, new);
    g_autoptr(Grid) grid = grid_new(new->palette);
    grid_end_line(grid);
    add_titles(grid, new->palette, keys);
    DiffRow total = diff_total(rows);
    add_change(grid, new->palette, &total);
    grid_left(grid, new->palette->bold, "Total");
    grid_end_line(grid);
    g_autoptr(DistinctNames) names = distinct_names_new();
    for (guint i = 0; !new->profile->shows_full_names &&i < rows->len; i++)
        distinct_names_add(names, g_array_index(rows, DiffRow, i).symbol);
    guint shown = 0, changed = 0;
    for (const DiffRow *row = (DiffRow *)rows->data; changed < rows->len && row->old != row->new;
         row++) {
        changed++;
        if (percent_of(diff_row_change(row), MAX(total.old, total.new)) < new->min_percent)
            continue;
        add_change(grid, new->palette, row);
        add_names(grid, new->palette, row, keys, names);
        grid_end_line(grid);
        shown++;
    }
    grid_print(grid, new->out);
    if (changed > shown)
        profile_text_comment(new, "%s smaller changes; --percent-limit 0 shows them.",
                             text_thousands(changed - shown).text);
    if (rows->len > changed)
        profile_text_comment(new, changed ? "%s more did not change." : "None of %s changed.",
                             text_thousands(rows->len - changed).text);
}
