#include "view/tui/outline.h"

#include "view/text/profile_text.h"
#include "view/text/profile_tree.h"
#include "view/tui/terminal.h"

enum { MAX_LEVELS_AT_ONCE = 128 };
static const double deep_share = 0.02; // of the opened item's cost

void outline_init(Outline *outline, const ProfileView *view, TreeDirection direction) {
    *outline = (Outline){view, NULL, direction, g_array_new(false, false, sizeof(OutlineItem)),
                         g_string_chunk_new(4096)};
}

void outline_clear(Outline *outline) {
    g_clear_pointer(&outline->tree, call_tree_free);
    g_clear_pointer(&outline->items, g_array_unref);
    g_clear_pointer(&outline->margins, g_string_chunk_free);
}

void outline_add_row(Outline *outline, const Row *row) {
    g_array_append_vals(outline->items, &(OutlineItem){row, .joint = "", .trunk = "    "}, 1);
}

static bool need_tree(Outline *outline, GError **error) {
    if (!outline->tree)
        outline->tree = call_tree_new(outline->view->profile, outline->view->selection, error);
    return outline->tree != NULL;
}

static const char *joined(Outline *outline, const char *first, const char *second) {
    g_autofree char *text = g_strconcat(first, second, NULL);
    return g_string_chunk_insert_const(outline->margins, text);
}

typedef struct {
    Outline *outline;
    GArray *items;
    double min_cost; // of a fork that is opened too
    guint max_depth;
} TreeOpening;

// As in the text, a chain without forks is not indented.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_LEVELS_AT_ONCE
static void add_children(TreeOpening *opening, const OutlineItem *parent) {
    Outline *outline = opening->outline;
    const GPtrArray *children = call_tree_children(outline->tree, parent->node);
    for (guint i = 0; i < children->len; i++) {
        TreeNode *node = children->pdata[i];
        OutlineItem item = {NULL, node, parent->depth + 1, false, parent->trunk, parent->trunk};
        if (children->len > 1 || parent->row) {
            bool is_last = i + 1 == children->len;
            item.joint =
                joined(outline, item.joint, profile_text_tree_joint(outline->view, is_last));
            item.trunk =
                joined(outline, item.trunk, profile_text_tree_trunk(outline->view, is_last));
        }
        item.is_open = (children->len == 1 || (double)node->cost >= opening->min_cost) &&
                       item.depth < opening->max_depth && !tree_node_is_recursive(node) &&
                       call_tree_children(outline->tree, node)->len;
        g_array_append_val(opening->items, item);
        if (item.is_open) add_children(opening, &item);
    }
}

static void open_item(Outline *outline, guint index, double min_cost) {
    outline_close(outline, index);
    OutlineItem *item = outline_item(outline, index);
    g_autoptr(GArray) below = g_array_new(false, false, sizeof(OutlineItem));
    add_children(&(TreeOpening){outline, below, min_cost, item->depth + MAX_LEVELS_AT_ONCE}, item);
    item->is_open = below->len > 0;
    g_array_insert_vals(outline->items, index + 1, below->data, below->len);
}

bool outline_open(Outline *outline, guint index, bool is_deep, GError **error) {
    if (!need_tree(outline, error)) return false;
    OutlineItem *item = outline_item(outline, index);
    if (!item->node)
        item->node = call_tree_of(outline->tree, item->row->function, outline->direction);
    open_item(outline, index, is_deep ? (double)item->node->cost * deep_share : G_MAXDOUBLE);
    return true;
}

bool outline_add_whole_tree(Outline *outline, GError **error) {
    if (!need_tree(outline, error)) return false;
    TreeNode *root = call_tree_whole(outline->tree);
    const GPtrArray *entries = call_tree_children(outline->tree, root);
    double min_cost = (double)root->cost * deep_share;
    for (guint i = 0; i < entries->len; i++) {
        OutlineItem item = {.node = entries->pdata[i], .joint = "", .trunk = "  "};
        g_array_append_val(outline->items, item);
        if ((double)item.node->cost >= min_cost)
            open_item(outline, outline->items->len - 1, min_cost);
    }
    return true;
}

void outline_close(Outline *outline, guint index) {
    OutlineItem *item = outline_item(outline, index);
    guint end = index + 1;
    while (end < outline->items->len && outline_item(outline, end)->depth > item->depth) end++;
    item->is_open = false;
    g_array_remove_range(outline->items, index + 1, end - index - 1);
}

guint outline_close_all(Outline *outline, guint index) {
    guint kept = 0, new_index = 0;
    for (guint i = 0; i < outline->items->len; i++) {
        OutlineItem item = *outline_item(outline, i);
        if (item.depth) continue;
        if (i <= index) new_index = kept;
        item.is_open = false;
        *outline_item(outline, kept++) = item;
    }
    g_array_set_size(outline->items, kept);
    return new_index;
}

guint outline_parent(const Outline *outline, guint index) {
    guint depth = outline_item(outline, index)->depth;
    while (depth && outline_item(outline, index)->depth >= depth) index--;
    return index;
}

char *outline_node_line(const Outline *outline, guint index) {
    const Palette *palette = outline->view->palette;
    const OutlineItem *item = outline_item(outline, index);
    TreeNode *node = item->node;
    double percent = percent_of(node->cost, profile_view_total(outline->view, 0));
    g_autofree char *name = profile_text_node_name(outline->view, node);
    g_autofree char *styled = styled_text("", name);
    const char *mark = item->is_open                                  ? "-"
                       : call_tree_children(outline->tree, node)->len ? "+"
                                                                      : " ";
    return g_strdup_printf("%s%s%s%s %s%s%.2f%%%s %s%s%s", palette->dim, item->joint,
                           palette->reset, mark, heat_colour(palette, percent),
                           node->is_estimated ? "~" : "", percent, palette->reset, styled,
                           palette->dim, tree_node_is_recursive(node) ? "  [recursive]" : "");
}
