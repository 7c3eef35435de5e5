#include "view/text/profile_tree.h"

#include "base/text.h"
#include "profile/shown_names.h"

typedef struct {
    const ProfileView *view;
    Grid *grid;
    CallTree *tree;
    guint indent_cells;
    double min_cost;
    GString *prefix;
} TreeDrawing;

char *profile_text_node_name(const ProfileView *view, const TreeNode *node) {
    const char *name = profile_shown_name(view->profile, node->function);
    const char *mark = node->is_inlined ? " (inlined)" : "";
    if (!node->calls) return g_strconcat(name, mark, NULL);
    return g_strdup_printf("%s%s  (%s call%s)", name, mark, text_thousands(node->calls).text,
                           node->calls == 1 ? "" : "s");
}

const char *profile_text_tree_joint(const ProfileView *view, bool is_last) {
    static const char *const joints[2][2] = {{"|-- ", "`-- "}, {"├── ", "└── "}};
    return joints[view->is_unicode][is_last];
}

const char *profile_text_tree_trunk(const ProfileView *view, bool is_last) {
    return is_last ? "    " : view->is_unicode ? "│   " : "|   ";
}

static void draw_node(TreeDrawing *drawing, const TreeNode *node, const char *joint,
                      bool is_pruned) {
    const ProfileView *view = drawing->view;
    double percent = percent_of(node->cost, profile_view_total(view, 0));
    g_autofree char *name = profile_text_node_name(view, node);
    const char *ending = !is_pruned ? "" : tree_node_is_too_deep(node) ? "  ..." : "  [recursive]";
    grid_skip(drawing->grid, drawing->indent_cells);
    grid_left(drawing->grid, percent < 5 ? view->palette->dim : "", "%s%s%s%.2f%% %s%s",
              drawing->prefix->str, joint, node->is_estimated ? "~" : "", percent, name, ending);
    grid_end_line(drawing->grid);
}

// The whole tree follows recursion, or the costs below it would appear nowhere.
static bool is_pruned(const TreeNode *node) {
    return tree_node_is_too_deep(node) || (!node->is_whole && tree_node_is_recursive(node));
}

// NOLINTNEXTLINE(misc-no-recursion): tree_node_is_too_deep() ends it
static guint draw_children(TreeDrawing *drawing, TreeNode *node) {
    const ProfileView *view = drawing->view;
    const GPtrArray *children = call_tree_children(drawing->tree, node);
    guint count = 0;
    while (count < children->len &&
           (double)((TreeNode *)children->pdata[count])->cost >= drawing->min_cost)
        count++;
    gsize length = drawing->prefix->len;
    for (guint i = 0; i < count; i++) {
        TreeNode *child = children->pdata[i];
        bool is_chain = count == 1 && (node->parent || node->is_whole), is_last = i + 1 == count;
        draw_node(drawing, child, is_chain ? "" : profile_text_tree_joint(view, is_last),
                  is_pruned(child));
        if (!is_chain) g_string_append(drawing->prefix, profile_text_tree_trunk(view, is_last));
        if (!is_pruned(child)) draw_children(drawing, child);
        g_string_truncate(drawing->prefix, length);
    }
    return count;
}

void profile_text_subtree(const ProfileView *view, Grid *grid, CallTree *tree, TreeNode *root,
                          guint indent_cells) {
    g_autoptr(GString) prefix = g_string_new(NULL);
    TreeDrawing drawing = {view,  grid, tree, indent_cells, profile_view_tree_limit(view, root),
                           prefix};
    if (draw_children(&drawing, root) && indent_cells) grid_end_line(grid);
}

void profile_text_whole_tree(const ProfileView *view, CallTree *tree) {
    g_autoptr(Grid) grid = grid_new(view->palette);
    profile_text_subtree(view, grid, tree, call_tree_whole(tree), 0);
    g_string_append_c(view->out, '\n');
    grid_print(grid, view->out);
}
