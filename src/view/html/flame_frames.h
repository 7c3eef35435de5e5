// The frames of a flame graph, for page_flame.js: the heaviest of one call tree, or of two trees
// that are laid over each other. They are in pre-order from the root:
//
//   functions, depths   a number for each frame
//   flags               for each frame, the sum of 1 if it is inlined and 2 if its cost is
//   estimated costs               for each tree, a number for each frame, which includes the
//   callees' leftOut             for each tree, the cost of the frames that did not fit
//   heaviestLeftOut     the largest cost of such a frame
#pragma once

#include "analysis/call_tree.h"

#include <jansson.h>

enum { FLAME_MAX_TREES = 2 };

typedef struct {
    CallTree *trees[FLAME_MAX_TREES];
    unsigned tree_count;
    uint32_t max_frames;
    double min_cost; // a frame with less in every tree is left out
    // The page's number for a function of a tree. Callees with the same number are one frame. NULL
    // stands for the function's id.
    uint32_t (*number)(void *context, unsigned tree, uint32_t function);
    void *context;
} FlamePlan;

json_t *flame_frames_value(const FlamePlan *plan);
