// How a profile is to be shown, and the rules for what is left out. Text, JSON and the browser
// share them.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/rows.h"
#include "base/numbers.h"
#include "view/common/palette.h"

typedef struct {
    Profile *profile;
    const Selection *selection;
    const Palette *palette;
    bool is_unicode;      // lines and arrows need not be ASCII
    double min_percent;   // rows and tree nodes with less of the first event are left out
    bool has_min_percent; // the user chose it
    GString *out;
    bool is_browsed; // no script reads the text, so its headings need no '#'
} ProfileView;

// What `report` shows.
typedef struct {
    bool hides_children, sorted_by_children;
    CallTree *tree; // to draw one under each row, or as a whole; or NULL
    TreeDirection direction;
    bool is_whole_tree; // no rows, but the program as one tree from the top
} ReportStyle;

// The total of the selection's `column`th event.
static inline uint64_t profile_view_total(const ProfileView *view, uint32_t column) {
    return profile_event(view->profile, view->selection->events[column])->total;
}

// Whether the row passes the view's limit, in any event.
bool profile_view_shows_row(const ProfileView *view, const Row *row, const ReportStyle *style);

// The least cost that a node under this root must have to be shown.
double profile_view_tree_limit(const ProfileView *view, const TreeNode *root);
