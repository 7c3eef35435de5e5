#include "view/common/profile_view.h"

static const double min_node_percent = 0.5; // where the view sets no limit

bool profile_view_shows_row(const ProfileView *view, const Row *row, const ReportStyle *style) {
    bool by_children = style->sorted_by_children || view->selection->functions;
    for (uint32_t i = 0; i < view->selection->event_count; i++) {
        uint64_t cost = by_children ? row->children[i] : row->self[i];
        if (percent_of(cost, profile_view_total(view, i)) >= view->min_percent) return true;
    }
    return false;
}

double profile_view_tree_limit(const ProfileView *view, const TreeNode *root) {
    // A function that was asked for by name may be small, and its tree is drawn to its own scale.
    uint64_t whole = view->selection->functions ? root->cost : profile_view_total(view, 0);
    double limit =
        (double)whole * (view->has_min_percent ? view->min_percent : min_node_percent) / 100;
    // Estimated trees have no end.
    return view->profile->has_paths ? limit : MAX(limit, (double)root->cost / 10000);
}
