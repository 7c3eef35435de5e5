#include "collect/attribution/path_tree.h"

#include "base/pages.h"

#include <string.h>

enum { FIRST_LINKS = 64, WEIGHT_CLASSES = 65 * 8 }; // see weight_class()

static uint32_t add_node(PathTree *tree, PathNode node) {
    if (tree->count == tree->capacity) {
        tree->capacity = MAX(16, tree->capacity * 2);
        tree->nodes = g_renew(PathNode, tree->nodes, tree->capacity);
        tree->costs = g_renew(PathCosts, tree->costs, tree->capacity);
        pages_want_huge_allocation(tree->costs, tree->capacity * sizeof(PathCosts));
    }
    tree->nodes[tree->count] = node;
    tree->costs[tree->count] = (PathCosts){0};
    return tree->count++;
}

static void init_inclusive(PathTree *tree) {
    size_t key_size = offsetof(Inclusive, site) + sizeof(uint32_t);
    profile_table_init(&tree->calls, sizeof(Inclusive), key_size);
    profile_table_init(&tree->totals, sizeof(Inclusive), key_size);
}

PathTree *path_tree_new(void) {
    PathTree *tree = g_new0(PathTree, 1);
    tree->links = g_new0(PathLink, FIRST_LINKS);
    tree->link_mask = FIRST_LINKS - 1;
    init_inclusive(tree);
    add_node(tree, (PathNode){.function = FUNCTION_ROOT, .site = SITE_NONE});
    return tree;
}

void path_tree_free(PathTree *tree) {
    profile_table_clear(&tree->calls);
    profile_table_clear(&tree->totals);
    g_free(tree->nodes);
    g_free(tree->costs);
    g_free(tree->links);
    interval_log_clear(&tree->log);
    key_counts_clear(&tree->placed);
    g_free(tree);
}

static PathLink *place_link(PathTree *tree, PathLink link) {
    PathLink *entry = path_tree_find(tree, link.parent, link.site, link.function);
    *entry = link;
    return entry;
}

static PathLink *insert_link(PathTree *tree, PathLink link) {
    if (++tree->link_count > tree->link_mask / 2) {
        g_autofree PathLink *old = tree->links;
        uint32_t old_count = tree->link_mask + 1;
        tree->links = g_new0(PathLink, 2 * (size_t)old_count);
        pages_want_huge_allocation(tree->links, 2 * sizeof(PathLink) * old_count);
        tree->link_mask = 2 * old_count - 1;
        for (uint32_t i = 0; i < old_count; i++)
            if (old[i].child) place_link(tree, old[i]);
    }
    return place_link(tree, link);
}

// The node that a call stands for: an earlier one of its path, or a new one.
static uint32_t find_child(PathTree *tree, uint32_t parent, uint32_t site, FunctionId function) {
    const PathNode *nodes = tree->nodes;
    PathNode child = {parent, function, site, (uint16_t)(nodes[parent].depth + 1),
                      .is_inside = nodes[parent].is_inside || (function & FUNCTION_IS_CHOSEN)};
    for (uint32_t at = parent; at != PATH_ROOT && !child.repeats_pair; at = nodes[at].parent) {
        if (nodes[at].function != function) continue;
        child.repeats_function = true;
        child.repeats_pair = nodes[nodes[at].parent].function == nodes[parent].function;
    }
    for (uint32_t at = parent; child.repeats_pair; at = nodes[at].parent) {
        if (nodes[at].function == function) return at;
        if (!nodes[at].repeats_pair) break;
    }
    // A function at the root was never seen to be called.
    if ((function & FUNCTION_TOGGLES) && !child.repeats_function && parent != PATH_ROOT)
        child.is_inside = !child.is_inside;
    if (child.depth > PATH_MAX_DEPTH && function != FUNCTION_FOLDED) {
        tree->was_cut = true;
        return path_tree_link(tree, nodes[parent].parent, SITE_NONE, function)->child;
    }
    return add_node(tree, child);
}

PathLink *path_tree_add_link(PathTree *tree, uint32_t parent, uint32_t site, FunctionId function) {
    uint32_t child = find_child(tree, parent, site, function);
    return insert_link(tree, (PathLink){parent, site, function, child, 0});
}

static Inclusive *inclusive(ProfileTable *table, FunctionId caller, FunctionId callee,
                            uint32_t site) {
    Inclusive key = {.caller = caller, .callee = callee, .site = site};
    return profile_table_row(table, profile_table_intern(table, &key));
}

void path_tree_settle_counts(PathTree *tree) {
    for (uint32_t i = 0; i <= tree->link_mask; i++) {
        PathLink *link = &tree->links[i];
        if (!link->count) continue;
        tree->costs[link->child].entered += link->count;
        inclusive(&tree->calls, tree->nodes[link->parent].function, link->function, link->site)
            ->count += link->count;
        link->count = 0;
    }
}

// `costs` are the node's with all below it.
static void settle_costs(PathTree *tree, const PathNode *node, const SimCounts *costs) {
    if (node->function == FUNCTION_FOLDED || node->repeats_pair) return;
    FunctionId caller = tree->nodes[node->parent].function;
    sim_counts_add(&inclusive(&tree->calls, caller, node->function, node->site)->costs, costs);
    if (!node->repeats_function)
        sim_counts_add(&inclusive(&tree->totals, 0, node->function, SITE_NONE)->costs, costs);
}

// Eight classes to each power of two, which spares sorting the nodes by weight.
static unsigned weight_class(uint64_t weight) {
    unsigned bits = weight ? 64 - (unsigned)__builtin_clzll(weight) : 0;
    return bits * 8 + (bits > 3 ? (unsigned)(weight >> (bits - 4) & 7) : 0);
}

static bool *choose_kept(const PathTree *tree, uint32_t keep, const GPtrArray *held) {
    g_autofree uint64_t *weights = g_new0(uint64_t, tree->count);
    uint32_t in_class[WEIGHT_CLASSES] = {0};
    for (uint32_t i = tree->count - 1; i > PATH_ROOT; i--) {
        const SimCounts *self = &tree->costs[i].self;
        weights[i] += sim_centicycles(self) + self->of[SIM_INSTRUCTIONS];
        weights[tree->nodes[i].parent] += weights[i];
        in_class[weight_class(weights[i])]++;
    }
    unsigned lightest = WEIGHT_CLASSES;
    for (; lightest && in_class[lightest - 1] <= keep; lightest--) keep -= in_class[lightest - 1];
    bool *kept = g_new0(bool, tree->count);
    for (guint i = 0; held && i < held->len; i++) kept[*(uint32_t *)held->pdata[i]] = true;
    for (uint32_t i = tree->count - 1; i > PATH_ROOT; i--) {
        kept[i] |=
            weight_class(weights[i]) >= lightest && tree->nodes[i].function != FUNCTION_FOLDED;
        kept[tree->nodes[i].parent] |= kept[i];
    }
    kept[PATH_ROOT] = true;
    return kept;
}

// The first dropped child of a kept node becomes its folded child. Returns, for each node that is
// still dropped, the one that has taken its costs: a kept node, or its parent.
static uint32_t *fold_dropped(PathTree *tree, bool *kept) {
    uint32_t *heirs = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *folded_child = g_new0(uint32_t, tree->count);
    for (uint32_t i = tree->count - 1; i > PATH_ROOT; i--) {
        if (kept[i]) continue;
        PathNode *node = &tree->nodes[i];
        const SimCounts *costs = &tree->costs[i].self;
        if (!has_costs(costs)) continue;
        settle_costs(tree, node, costs);
        if (!kept[node->parent] || folded_child[node->parent]) {
            heirs[i] = kept[node->parent] ? folded_child[node->parent] : node->parent;
            PathCosts *heir = &tree->costs[heirs[i]];
            sim_counts_add(&heir->self, costs);
            heir->logged_instructions += tree->costs[i].logged_instructions;
            heir->placed_weight += tree->costs[i].placed_weight;
            continue;
        }
        *node = (PathNode){node->parent, FUNCTION_FOLDED, SITE_NONE, .depth = node->depth};
        tree->costs[i].entered = 0;
        folded_child[node->parent] = i;
        kept[i] = true;
    }
    return heirs;
}

static bool move_key(uint64_t *key, const void *moved_to) {
    const uint32_t node = ((const uint32_t *)moved_to)[log_key_owner(*key)];
    *key = log_key(log_key_source(*key), node, 0);
    return node != PATH_ROOT;
}

// `moved_to` has the new index of each node.
static void move_log(PathTree *tree, const uint32_t *moved_to) {
    interval_log_rename(&tree->log, move_key, moved_to);
    KeyCounts placed = {0};
    key_counts_reserve(&placed, tree->placed.used);
    KEY_COUNTS_FOREACH(entry, &tree->placed) {
        uint64_t key = entry->key;
        if (move_key(&key, moved_to)) key_counts_add(&placed, key, entry->count);
    }
    key_counts_clear(&tree->placed);
    tree->placed = placed;
}

void path_tree_prune(PathTree *tree, uint32_t keep, const GPtrArray *held) {
    path_tree_settle_counts(tree);
    g_autofree bool *kept = choose_kept(tree, keep, held);
    g_autofree uint32_t *heirs = fold_dropped(tree, kept);
    memset(tree->links, 0, (tree->link_mask + (size_t)1) * sizeof(PathLink));
    tree->link_count = 0;
    g_autofree uint32_t *moved_to = g_new0(uint32_t, tree->count);
    uint32_t count = 1;
    for (uint32_t i = 1; i < tree->count; i++) {
        if (!kept[i]) continue;
        PathNode *node = &tree->nodes[count];
        *node = tree->nodes[i];
        node->parent = moved_to[node->parent];
        tree->costs[count] = tree->costs[i];
        insert_link(tree, (PathLink){node->parent, node->site, node->function, count, 0});
        moved_to[i] = count++;
    }
    for (uint32_t i = 1; i < tree->count; i++)
        if (!kept[i]) moved_to[i] = moved_to[heirs[i]];
    move_log(tree, moved_to);
    tree->count = count;
    for (guint i = 0; held && i < held->len; i++)
        *(uint32_t *)held->pdata[i] = moved_to[*(uint32_t *)held->pdata[i]];
}

static void merge_inclusive(ProfileTable *sum, const ProfileTable *part) {
    for (uint32_t i = 0; i < part->count; i++) {
        const Inclusive *from = profile_table_row(part, i);
        Inclusive *to = inclusive(sum, from->caller, from->callee, from->site);
        to->count += from->count;
        sim_counts_add(&to->costs, &from->costs);
    }
}

PathTree *path_tree_copy(const PathTree *tree) {
    PathTree *copy = g_memdup2(tree, sizeof *tree);
    copy->capacity = tree->count;
    copy->nodes = g_memdup2(tree->nodes, tree->count * sizeof(PathNode));
    copy->costs = g_memdup2(tree->costs, tree->count * sizeof(PathCosts));
    copy->links = g_memdup2(tree->links, (tree->link_mask + (size_t)1) * sizeof(PathLink));
    copy->log = (IntervalLog){0};
    copy->placed = (KeyCounts){0};
    interval_log_merge(&copy->log, &tree->log);
    key_counts_merge(&copy->placed, &tree->placed);
    init_inclusive(copy);
    merge_inclusive(&copy->calls, &tree->calls);
    merge_inclusive(&copy->totals, &tree->totals);
    return copy;
}

void path_tree_zero(PathTree *tree) {
    memset(tree->costs, 0, tree->count * sizeof(PathCosts));
    for (uint32_t i = 0; i <= tree->link_mask; i++) tree->links[i].count = 0;
    interval_log_clear(&tree->log);
    key_counts_clear(&tree->placed);
    profile_table_clear(&tree->calls);
    profile_table_clear(&tree->totals);
    init_inclusive(tree);
}

void path_tree_merge(PathTree *sum, PathTree *part) {
    path_tree_settle_counts(part);
    g_autofree uint32_t *in_sum = g_new0(uint32_t, part->count);
    for (uint32_t i = 1; i < part->count; i++) {
        const PathNode *node = &part->nodes[i];
        in_sum[i] = path_tree_link(sum, in_sum[node->parent], node->site, node->function)->child;
        sum->costs[in_sum[i]].entered += part->costs[i].entered;
        sim_counts_add(&sum->costs[in_sum[i]].self, &part->costs[i].self);
    }
    merge_inclusive(&sum->calls, &part->calls);
    merge_inclusive(&sum->totals, &part->totals);
    sum->was_cut |= part->was_cut;
    sum->was_sampled |= part->was_sampled;
    move_log(part, in_sum);
    interval_log_merge(&sum->log, &part->log);
}

void path_tree_close(PathTree *tree) {
    path_tree_settle_counts(tree);
    g_autofree SimCounts *below = g_new0(SimCounts, tree->count);
    for (uint32_t i = tree->count - 1; i > PATH_ROOT; i--) {
        sim_counts_add(&below[i], &tree->costs[i].self);
        sim_counts_add(&below[tree->nodes[i].parent], &below[i]);
        settle_costs(tree, &tree->nodes[i], &below[i]);
    }
}
