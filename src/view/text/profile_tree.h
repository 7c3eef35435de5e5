// Call trees, drawn with lines. As in perf, a chain without forks is not indented.
#pragma once

#include "view/common/profile_view.h"
#include "view/text/grid.h"

void profile_text_whole_tree(const ProfileView *view, CallTree *tree);

// Adds the lines of the tree under `root` to a report, each after `indent_cells` empty cells.
void profile_text_subtree(const ProfileView *view, Grid *grid, CallTree *tree, TreeNode *root,
                          guint indent_cells);

// "f  (12 calls)" or "f (inlined)".
char *profile_text_node_name(const ProfileView *view, const TreeNode *node);

// The lines of a tree: those that lead to a node, and those that pass its descendants.
const char *profile_text_tree_joint(const ProfileView *view, bool is_last);
const char *profile_text_tree_trunk(const ProfileView *view, bool is_last);
