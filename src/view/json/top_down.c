#include "view/json/top_down.h"

#include <math.h>

static json_t *node_json(uint64_t cycles, const TopDown *top_down) {
    const double share = ratio((double)cycles, (double)top_down->whole_cycles);
    return json_pack("{sI sf}", "cycles", (json_int_t)cycles, "share", round(share * 1e4) / 1e4);
}

static json_t *tree_json(const TimeTree *tree, const TopDown *top_down) {
    json_t *root = node_json(tree->cycles, top_down), *groups = json_object();
    for (const TimeGroup *group = tree->groups; group < tree->groups + tree->group_count; group++) {
        json_t *node = node_json(group->cycles, top_down), *leaves = json_object();
        for (const TimeLeaf *leaf = group->leaves; leaf < group->leaves + group->leaf_count; leaf++)
            json_object_set_new(leaves, leaf->name, node_json(leaf->cycles, top_down));
        if (group->leaf_count) json_object_set(node, "parts", leaves);
        json_decref(leaves);
        json_object_set_new(groups, group->name, node);
    }
    json_object_set_new(root, "parts", groups);
    return root;
}

json_t *top_down_json(const Profile *profile, const TopDown *top_down,
                      json_t *(*locate)(const Profile *, FindingLocation)) {
    if (!top_down) return json_null();
    json_t *loops = json_array();
    for (const HotLoop *loop = top_down->loops; loop < top_down->loops + top_down->loop_count;
         loop++) {
        json_t *object = locate(profile, loop->location);
        json_object_set_new(object, "rounds", json_integer((json_int_t)loop->rounds));
        json_object_update_new(object, tree_json(&loop->tree, top_down));
        json_array_append_new(loops, object);
    }
    return json_pack("{so so sI}", "program", tree_json(&top_down->program, top_down), "loops",
                     loops, "spin_instructions", (json_int_t)top_down->spin_instructions);
}
