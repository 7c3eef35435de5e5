#include "analysis/flame.h"

#include "analysis/call_tree.h"

// Calls alone allow a number of stacks that is exponential in the number of functions.
static const double min_estimated_percent = 0.001;

typedef struct {
    TreeNode *node;
    uint64_t cost; // the node's, cut to what its parent has left
} PendingFrame;

// Returns the cost that stays with the node.
static uint64_t push_children(CallTree *tree, PendingFrame parent, double min_cost,
                              GArray *pending) {
    const GPtrArray *children = call_tree_children(tree, parent.node);
    guint first = pending->len;
    for (guint i = 0; i < children->len; i++) {
        TreeNode *node = children->pdata[i];
        PendingFrame child = {node, MIN(node->cost, parent.cost)};
        if (!child.cost || (node->depth > 1 && (double)child.cost < min_cost)) break;
        parent.cost -= child.cost;
        g_array_append_val(pending, child);
    }
    for (guint last = pending->len; first + 1 < last; first++, last--) { // heaviest on top
        PendingFrame heavier = g_array_index(pending, PendingFrame, first);
        g_array_index(pending, PendingFrame, first) =
            g_array_index(pending, PendingFrame, last - 1);
        g_array_index(pending, PendingFrame, last - 1) = heavier;
    }
    return parent.cost;
}

GArray *flame_frames(Profile *profile, const Selection *selection, double min_percent,
                     GError **error) {
    g_autoptr(CallTree) tree = call_tree_new(profile, selection, error);
    if (!tree) return NULL;
    TreeNode *root = call_tree_whole(tree);
    if (profile->has_calls && !profile->has_paths)
        min_percent = MAX(min_percent, min_estimated_percent);
    double min_cost = (double)root->cost * min_percent / 100;
    GArray *frames = g_array_new(false, false, sizeof(FlameStackFrame));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(PendingFrame));
    FlameStackFrame unknown = {
        .cost = push_children(tree, (PendingFrame){root, root->cost}, min_cost, pending)};
    while (pending->len) {
        PendingFrame next = g_array_index(pending, PendingFrame, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        FlameStackFrame frame = {next.node->function, next.node->depth - 1,
                                 push_children(tree, next, min_cost, pending),
                                 next.node->is_estimated};
        g_array_append_val(frames, frame);
    }
    if (unknown.cost) g_array_append_val(frames, unknown);
    return frames;
}

static void clear_stacks(void *stacks) {
    g_array_unref(((FlameStacks *)stacks)->frames);
}

GArray *flame_stacks(Profile *profile, const Selection *selection, double min_percent,
                     GError **error) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(FlameStacks));
    g_array_set_clear_func(all, clear_stacks);
    for (uint32_t i = 0; i < selection->event_count; i++) {
        Selection one = {{selection->events[i]}, 1, selection->threads, NULL};
        FlameStacks stacks = {one.events[0], flame_frames(profile, &one, min_percent, error)};
        if (!stacks.frames) return NULL;
        g_array_append_val(all, stacks);
    }
    return g_steal_pointer(&all);
}
