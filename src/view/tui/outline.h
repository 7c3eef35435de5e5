// The lines of a screen of rows, with the call trees that have been opened under them.
#pragma once

#include "view/common/profile_view.h"

typedef struct {
    const Row *row; // NULL for a node of a tree
    TreeNode *node; // for a row, NULL until it is first opened
    guint depth;    // 0 for the lines that are always there
    bool is_open;
    const char *joint, *trunk; // the tree's lines before this one, and before those under it
} OutlineItem;

typedef struct {
    const ProfileView *view;
    CallTree *tree; // the outline's own; NULL until it is needed
    TreeDirection direction;
    GArray *items;
    GStringChunk *margins;
} Outline;

void outline_init(Outline *outline, const ProfileView *view, TreeDirection direction);
void outline_clear(Outline *outline);

static inline OutlineItem *outline_item(const Outline *outline, guint index) {
    return &g_array_index(outline->items, OutlineItem, index);
}

void outline_add_row(Outline *outline, const Row *row);

// Adds the program's entry points, each opened along its costly paths.
bool outline_add_whole_tree(Outline *outline, GError **error);

// Opens one level, and goes on down while there is no fork. With `is_deep` it also opens every node
// that has a fair part of the item's cost. The item stays closed if there is nothing under it.
bool outline_open(Outline *outline, guint index, bool is_deep, GError **error);
void outline_close(Outline *outline, guint index);

// Returns where the line is that `index` was under.
guint outline_close_all(Outline *outline, guint index);

// The line that this one is under, or itself.
guint outline_parent(const Outline *outline, guint index);

// A node's line, as styled text.
char *outline_node_line(const Outline *outline, guint index);
