
#include "view/text/profile_report.h"

#include "base/text.h"
#include "view/text/grid.h"
#include "view/text/profile_text.h"
#include "view/text/profile_tree.h"
#include "view/text/rows_table.h"

#include <string.h>

void profile_text_rows(const ProfileView *view, const Rows *rows, const ReportStyle *style) {
    RowsColumns columns = rows_columns_for(view, rows, style);
    g_autoptr(Grid) grid = grid_new(view->palette);
    g_autoptr(RowsTable) table = rows_table_new(view, rows, columns, grid);
    rows_table_add_titles(table);
    uint64_t hidden_count = 0, hidden_cost = 0;
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++) {
        if (!profile_view_shows_row(view, row, style)) {
            hidden_count++;
            hidden_cost += row->self[0];
            continue;
        }
        if (!columns.shows_children && !row->self[0] && rows->event_count == 1) continue;
        rows_table_add_row(table, row);
        if (style->tree)
            profile_text_subtree(view, grid, style->tree,
                                 call_tree_of(style->tree, row->function, style->direction), 1);
    }
    g_string_append_c(view->out, '\n');
    grid_print(grid, view->out);
    if (!rows->count) profile_text_comment(view, "Nothing was counted.");
    if (hidden_count)
        profile_text_comment(view, "%s more with %.2f%% in all; --percent-limit 0 shows them.",
                             text_thousands(hidden_count).text,
                             percent_of(hidden_cost, profile_view_total(view, 0)));
    rows_table_note_changed_sources(table);
}

static bool has_inlined_code(const Profile *profile) {
    for (uint32_t id = 1; id < profile->locations.count; id++)
        if (profile_location(profile, id)->inlined_at) return true;
    return false;
}

void profile_text_report(const ProfileView *view, const Rows *rows, const ReportStyle *style) {
    profile_text_heading(view);
    if (style->tree && !view->profile->has_paths)
        profile_text_comment(view, "The profile has calls but no paths, so shares marked ~ are "
                                   "estimated.");
    else if (style->tree && !view->profile->hides_inlined_frames && has_inlined_code(view->profile))
        profile_text_comment(view, "Shares of inlined functions that are marked ~ are estimated. "
                                   "--no-inline leaves all such functions out.");
    if (style->is_whole_tree) profile_text_whole_tree(view, style->tree);
    if (!rows) return;
    if (rows->keys & KEY_OBJECT && strcmp(view->profile->count_source, "simulated") == 0)
        profile_text_comment(view,
                             "Only the cache and TLB misses of loads and stores have objects.");
    profile_text_rows(view, rows, style);
}
