#include "analysis/call_tree.h"

#include "base/numbers.h"

enum { MAX_ESTIMATED_DEPTH = 1024 };

// IdLists of rows by a number that they have in common. Row 0 is in none, and ends each.
typedef struct {
    uint32_t *first, *next;
} IdLists;

// One occurrence, in the profile's paths, of a node's chain of calls.

typedef struct {
    uint32_t inner, outer; // the paths of its last callee and its first caller
} CallChain;

// Every TreeNode is the start of one of these.
typedef struct {
    TreeNode node;
    GPtrArray *children; // NULL until they are asked for
    GArray *chains;      // from which they are found; NULL afterwards
} GrowingNode;

static GrowingNode *growing(TreeNode *node) {
    return (GrowingNode *)node;
}

struct CallTree {
    const Profile *profile;
    uint32_t event;
    bool *has_thread;
    GPtrArray *nodes;
    // By function.
    uint64_t *self, *total;
    TreeNode **child_of_function; // while a node's children are gathered; otherwise all NULL
    IdLists calls[2];             // by TreeDirection: the calls that it makes, and those of it
    IdLists paths_of_function;
    // By path. Ranks number the paths depth first, so a path and those below it have the `size`
    // ranks that start at its own.
    IdLists subpaths;
    uint64_t *path_cost;
    uint32_t *rank, *size;
};

static IdLists lists_new(uint32_t list_count, uint32_t row_count) {
    return (IdLists){g_new0(uint32_t, list_count), g_new0(uint32_t, row_count)};
}

static void lists_add(IdLists *lists, uint32_t list, uint32_t row) {
    lists->next[row] = lists->first[list];
    lists->first[list] = row;
}

static void index_functions(CallTree *tree) {
    const Profile *profile = tree->profile;
    tree->self = g_new0(uint64_t, profile->functions.count);
    tree->total = g_new0(uint64_t, profile->functions.count);
    tree->child_of_function = g_new0(TreeNode *, profile->functions.count);
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        if (tree->has_thread[site->thread])
            tree->self[profile_instruction(profile, site->instruction)->function] +=
                profile_cost(&profile->sites, id, tree->event);
    }
    for (uint32_t id = 0; id < profile->totals.count; id++) {
        const ProfileTotal *total = profile_total(profile, id);
        if (tree->has_thread[total->thread])
            tree->total[total->function] += profile_cost(&profile->totals, id, tree->event);
    }
    for (uint32_t id = 0; id < profile->functions.count; id++)
        tree->total[id] = MAX(tree->total[id], tree->self[id]);
}

static void index_calls(CallTree *tree) {
    const Profile *profile = tree->profile;
    tree->calls[TREE_CALLEES] = lists_new(profile->functions.count, profile->calls.count);
    tree->calls[TREE_CALLERS] = lists_new(profile->functions.count, profile->calls.count);
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        if (!tree->has_thread[call->thread]) continue;
        lists_add(&tree->calls[TREE_CALLEES], call->caller, id);
        lists_add(&tree->calls[TREE_CALLERS], call->callee, id);
    }
}

static void index_paths(CallTree *tree) {
    const Profile *profile = tree->profile;
    uint32_t count = profile->paths.count;
    tree->subpaths = lists_new(count, count);
    tree->paths_of_function = lists_new(profile->functions.count, count);
    tree->path_cost = g_new0(uint64_t, count);
    tree->rank = g_new0(uint32_t, count);
    tree->size = g_new0(uint32_t, count);
    for (uint32_t id = count - 1; id; id--) {
        const ProfilePath *path = profile_path(profile, id);
        if (!tree->has_thread[path->thread]) continue;
        tree->path_cost[id] += profile_cost(&profile->paths, id, tree->event);
        tree->path_cost[path->parent] += tree->path_cost[id];
        tree->size[path->parent] += ++tree->size[id];
        lists_add(&tree->subpaths, path->parent, id);
        lists_add(&tree->paths_of_function, path->function, id);
    }
    for (uint32_t id = 0; id < count; id++) {
        uint32_t rank = tree->rank[id] + 1;
        for (uint32_t sub = tree->subpaths.first[id]; sub; sub = tree->subpaths.next[sub]) {
            tree->rank[sub] = rank;
            rank += tree->size[sub];
        }
    }
}

static void node_free(void *pointer) {
    TreeNode *node = pointer;
    g_clear_pointer(&growing(node)->children, g_ptr_array_unref);
    g_clear_pointer(&growing(node)->chains, g_array_unref);
    g_free(node);
}

CallTree *call_tree_new(Profile *profile, const Selection *selection, GError **error) {
    ProfileParts parts =
        PROFILE_SITES | PROFILE_INSTRUCTIONS | PROFILE_PATHS | PROFILE_CALLS | PROFILE_TOTALS;
    if (!profile_load(profile, parts, selection->events, 1, error)) return NULL;
    CallTree *tree = g_new0(CallTree, 1);
    tree->profile = profile;
    tree->event = selection->events[0];
    tree->nodes = g_ptr_array_new_with_free_func(node_free);
    tree->has_thread = g_new(bool, profile->threads.count);
    for (uint32_t id = 0; id < profile->threads.count; id++)
        tree->has_thread[id] = selection_has_thread(selection, id);
    index_functions(tree);
    index_calls(tree);
    index_paths(tree);
    return tree;
}

void call_tree_free(CallTree *tree) {
    if (!tree) return;
    const IdLists lists[] = {tree->calls[0], tree->calls[1], tree->paths_of_function,
                             tree->subpaths};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_free(lists[i].first);
        g_free(lists[i].next);
    }
    void *arrays[] = {tree->has_thread, tree->self, tree->total, (void *)tree->child_of_function,
                      tree->path_cost,  tree->rank, tree->size};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) g_free(arrays[i]);
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

static TreeNode *node_new(CallTree *tree, TreeNode fields) {
    TreeNode *node = g_memdup2(&(GrowingNode){.node = fields}, sizeof(GrowingNode));
    growing(node)->chains = g_array_new(false, false, sizeof(CallChain));
    g_ptr_array_add(tree->nodes, node);
    return node;
}

TreeNode *call_tree_whole(CallTree *tree) {
    TreeNode *root = node_new(tree, (TreeNode){.is_whole = true});
    for (uint32_t id = 0; id < tree->profile->functions.count; id++) root->cost += tree->self[id];
    g_array_append_val(growing(root)->chains, (CallChain){0});
    return root;
}

TreeNode *call_tree_of(CallTree *tree, uint32_t function, TreeDirection direction) {
    TreeNode *root = node_new(
        tree,
        (TreeNode){.function = function, .cost = tree->total[function], .direction = direction});
    const IdLists *paths = &tree->paths_of_function;
    for (uint32_t id = paths->first[function]; id; id = paths->next[id])
        g_array_append_vals(growing(root)->chains, &(CallChain){id, id}, 1);
    return root;
}

bool tree_node_is_recursive(const TreeNode *node) {
    for (const TreeNode *above = node->parent; above; above = above->parent)
        if (above->function == node->function && (above->parent || !above->is_whole)) return true;
    return false;
}

static TreeNode *child_for(CallTree *tree, TreeNode *node, uint32_t function) {
    TreeNode **child = &tree->child_of_function[function];
    if (*child) return *child;
    *child = node_new(tree, (TreeNode){node, function, node->depth + 1,
                                       .direction = node->direction, .is_whole = node->is_whole});
    g_ptr_array_add(growing(node)->children, *child);
    return *child;
}

static TreeNode *add_chain(CallTree *tree, TreeNode *node, CallChain chain, uint32_t end) {
    TreeNode *child = child_for(tree, node, profile_path(tree->profile, end)->function);
    g_array_append_val(growing(child)->chains, chain);
    return child;
}

static int compare_ranks(const void *a, const void *b, void *ranks) {
    uint32_t first = ((uint32_t *)ranks)[((const CallChain *)a)->inner];
    uint32_t second = ((uint32_t *)ranks)[((const CallChain *)b)->inner];
    return COMPARE(first, second);
}

// An occurrence below another is part of that one's cost already.
static uint64_t cost_of_chains(const CallTree *tree, GArray *chains) {
    g_array_sort_with_data(chains, compare_ranks, tree->rank);
    uint64_t cost = 0;
    for (uint32_t i = 0, counted_up_to = 0; i < chains->len; i++) {
        uint32_t path = g_array_index(chains, CallChain, i).inner;
        if (tree->rank[path] < counted_up_to) continue;
        counted_up_to = tree->rank[path] + tree->size[path];
        cost += tree->path_cost[path];
    }
    return cost;
}

// Several chains start at one path if its function reaches the root's through several call sites.
// The calls that entered that path count once.
static void add_callers(CallTree *tree, TreeNode *node) {
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < growing(node)->chains->len; i++) {
        CallChain chain = g_array_index(growing(node)->chains, CallChain, i);
        const ProfilePath *outer = profile_path(tree->profile, chain.outer);
        if (!outer->parent) continue;
        TreeNode *caller =
            add_chain(tree, node, (CallChain){chain.inner, outer->parent}, outer->parent);
        if (g_hash_table_add(counted, GUINT_TO_POINTER(chain.outer))) caller->calls += outer->count;
    }
}

static void add_callees(CallTree *tree, TreeNode *node) {
    for (guint i = 0; i < growing(node)->chains->len; i++) {
        CallChain chain = g_array_index(growing(node)->chains, CallChain, i);
        for (uint32_t sub = tree->subpaths.first[chain.inner]; sub; sub = tree->subpaths.next[sub])
            add_chain(tree, node, (CallChain){sub, chain.outer}, sub)->calls +=
                profile_path(tree->profile, sub)->count;
    }
}

static void expand_by_paths(CallTree *tree, TreeNode *node) {
    (node->direction == TREE_CALLERS ? add_callers : add_callees)(tree, node);
    for (guint i = 0; i < growing(node)->children->len; i++) {
        TreeNode *child = growing(node)->children->pdata[i];
        child->cost = cost_of_chains(tree, growing(child)->chains);
    }
}

// Gives the node's children the whole cost of the calls between the two functions.
static void expand_by_calls(CallTree *tree, TreeNode *node) {
    const IdLists *calls = &tree->calls[node->direction];
    for (uint32_t id = calls->first[node->function]; id; id = calls->next[id]) {
        const ProfileCall *call = profile_call(tree->profile, id);
        uint32_t other = node->direction == TREE_CALLERS ? call->caller : call->callee;
        if (node->is_whole && other == node->function) continue;
        TreeNode *child = child_for(tree, node, other);
        uint64_t cost = child->cost + profile_cost(&tree->profile->calls, id, tree->event);
        child->cost = MIN(cost, MIN(tree->total[other], tree->total[node->function]));
        child->calls += call->count;
    }
}

// Calls are exact, but count a recursive call's cost again at each level. Paths tell nested calls
// apart, so for a recursive child they are used, unless they lack some of its calls.
static void expand_root(CallTree *tree, TreeNode *node) {
    expand_by_paths(tree, node);
    guint count = growing(node)->children->len;
    g_autofree TreeNode *by_paths = g_new(TreeNode, count);
    for (guint i = 0; i < count; i++) {
        TreeNode *child = growing(node)->children->pdata[i];
        by_paths[i] = *child;
        child->cost = child->calls = 0;
    }
    expand_by_calls(tree, node);
    for (guint i = 0; i < count; i++) {
        TreeNode *child = growing(node)->children->pdata[i];
        if (by_paths[i].calls >= child->calls && tree_node_is_recursive(child))
            *child = by_paths[i];
    }
}

// Scales the children to the part of `whole` that the node has. Recursion can make them add up to
// more; they are then scaled down further, or the tree would grow without bound.
static void share_out(TreeNode *node, uint64_t own_cost, uint64_t whole) {
    unsigned __int128 sum = own_cost;
    for (guint i = 0; i < growing(node)->children->len; i++)
        sum += ((TreeNode *)growing(node)->children->pdata[i])->cost;
    whole = (uint64_t)MIN(MAX(sum, whole), UINT64_MAX);
    for (guint i = 0; i < growing(node)->children->len; i++) {
        TreeNode *child = growing(node)->children->pdata[i];
        child->is_estimated = node->is_estimated || node->cost < whole;
        if (node->cost < whole)
            child->cost = (uint64_t)((unsigned __int128)child->cost * node->cost / whole);
        if (child->is_estimated) child->calls = 0;
    }
}

// The program starts in the functions that have more cost than their callers account for.
static void expand_to_entry_points(CallTree *tree, TreeNode *root) {
    const IdLists *calls = &tree->calls[TREE_CALLERS];
    for (uint32_t function = 0; function < tree->profile->functions.count; function++) {
        uint64_t cost = tree->total[function];
        for (uint32_t id = calls->first[function]; id; id = calls->next[id])
            if (profile_call(tree->profile, id)->caller != function)
                cost -= MIN(cost, profile_cost(&tree->profile->calls, id, tree->event));
        if (cost) child_for(tree, root, function)->cost = cost;
    }
    share_out(root, 0, 0);
}

static void expand(CallTree *tree, TreeNode *node) {
    if (!node->parent && !node->is_whole) {
        expand_root(tree, node);
    } else if (tree->profile->has_paths) {
        expand_by_paths(tree, node);
    } else if (!node->parent) {
        expand_to_entry_points(tree, node);
    } else if (node->depth < MAX_ESTIMATED_DEPTH && !tree_node_is_recursive(node)) {
        expand_by_calls(tree, node);
        uint64_t own_cost = node->direction == TREE_CALLEES ? tree->self[node->function] : 0;
        share_out(node, own_cost, tree->total[node->function]);
    }
}

static int compare_nodes(const void *first, const void *second) {
    const TreeNode *a = *(TreeNode *const *)first, *b = *(TreeNode *const *)second;
    if (a->cost != b->cost) return COMPARE(b->cost, a->cost);
    return COMPARE(a->function, b->function);
}

const GPtrArray *call_tree_children(CallTree *tree, TreeNode *node) {
    if (growing(node)->children) return growing(node)->children;
    GPtrArray *children = growing(node)->children = g_ptr_array_new();
    expand(tree, node);
    g_clear_pointer(&growing(node)->chains, g_array_unref);
    for (guint i = 0; i < children->len; i++)
        tree->child_of_function[((TreeNode *)children->pdata[i])->function] = NULL;
    g_ptr_array_sort(children, compare_nodes);
    while (children->len && !((TreeNode *)children->pdata[children->len - 1])->cost)
        g_ptr_array_remove_index(children, children->len - 1);
    return children;
}
