#include "analysis/call_tree.h"

#include "analysis/call_frames.h"
#include "base/numbers.h"

enum { MAX_ESTIMATED_DEPTH = 1024 };
// In JSON, each node nests twice, and Python's parser stops at a thousand levels.
enum { MAX_PRINTED_CALL_DEPTH = 128, MAX_PRINTED_DEPTH = 400 };

// IdLists of rows by a number that they have in common. Row 0 is in none, and ends each.
typedef struct {
    uint32_t *first, *next;
} IdLists;

// One occurrence, in the frames, of a node's chain of calls.
typedef struct {
    uint32_t inner, outer; // the frames of its last callee and its first caller
} CallChain;

// Every TreeNode is the start of one of these.
typedef struct {
    TreeNode node;
    GPtrArray *children; // NULL until they are asked for
    GArray *chains;      // from which they are found; NULL afterwards
    bool has_nested_chains;
} GrowingNode;

static GrowingNode *growing(TreeNode *node) {
    return (GrowingNode *)node;
}

struct CallTree {
    const Profile *profile;
    CallFrames stacks;
    GPtrArray *nodes;
    // By function.
    TreeNode **child_of_function; // while a node's children are gathered; otherwise all NULL
    IdLists edges[2];             // by TreeDirection: the calls that it makes, and those of it
    IdLists frames_of_function;
    // By frame. Ranks number the frames depth first, so a frame and those below it have the `size`
    // ranks that start at its own.
    IdLists subframes;
    uint64_t *frame_cost;
    uint32_t *rank, *size;
    bool *is_pool_seen; // while chains are measured; otherwise all false
};

static const FunctionCosts *costs_of(const CallTree *tree, uint32_t function) {
    return &tree->stacks.functions[function];
}

static const CallEdge *edge_at(const CallTree *tree, uint32_t id) {
    return &g_array_index(tree->stacks.edges, CallEdge, id);
}

static IdLists lists_new(uint32_t list_count, uint32_t row_count) {
    return (IdLists){g_new0(uint32_t, list_count), g_new0(uint32_t, row_count)};
}

static void lists_add(IdLists *lists, uint32_t list, uint32_t row) {
    lists->next[row] = lists->first[list];
    lists->first[list] = row;
}

static void index_edges(CallTree *tree) {
    uint32_t functions = tree->profile->functions.count, count = tree->stacks.edges->len;
    tree->edges[TREE_CALLEES] = lists_new(functions, count);
    tree->edges[TREE_CALLERS] = lists_new(functions, count);
    for (uint32_t id = 1; id < count; id++) {
        lists_add(&tree->edges[TREE_CALLEES], edge_at(tree, id)->caller, id);
        lists_add(&tree->edges[TREE_CALLERS], edge_at(tree, id)->callee, id);
    }
}

static void index_frames(CallTree *tree) {
    uint32_t count = tree->stacks.frames->len;
    tree->subframes = lists_new(count, count);
    tree->frames_of_function = lists_new(tree->profile->functions.count, count);
    tree->frame_cost = g_new0(uint64_t, count);
    tree->rank = g_new0(uint32_t, count);
    tree->size = g_new0(uint32_t, count);
    for (uint32_t id = count - 1; id; id--) {
        const CallFrame *frame = call_frame(&tree->stacks, id);
        tree->frame_cost[id] += frame->cost;
        tree->frame_cost[frame->parent] += tree->frame_cost[id];
        tree->size[frame->parent] += ++tree->size[id];
        lists_add(&tree->subframes, frame->parent, id);
        lists_add(&tree->frames_of_function, frame->function, id);
    }
    for (uint32_t id = 0; id < count; id++) {
        uint32_t rank = tree->rank[id] + 1;
        for (uint32_t sub = tree->subframes.first[id]; sub; sub = tree->subframes.next[sub]) {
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
    CallFrames stacks;
    if (!call_frames_init(&stacks, profile, selection, error)) return NULL;
    CallTree *tree = g_new0(CallTree, 1);
    tree->profile = profile;
    tree->stacks = stacks;
    tree->nodes = g_ptr_array_new_with_free_func(node_free);
    tree->child_of_function = g_new0(TreeNode *, profile->functions.count);
    tree->is_pool_seen = g_new0(bool, stacks.pool_count);
    index_edges(tree);
    index_frames(tree);
    return tree;
}

void call_tree_free(CallTree *tree) {
    if (!tree) return;
    const IdLists lists[] = {tree->edges[0], tree->edges[1], tree->frames_of_function,
                             tree->subframes};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_free(lists[i].first);
        g_free(lists[i].next);
    }
    void *arrays[] = {(void *)tree->child_of_function, tree->frame_cost, tree->rank, tree->size,
                      tree->is_pool_seen};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) g_free(arrays[i]);
    call_frames_clear(&tree->stacks);
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

static int compare_ranks(const void *a, const void *b, void *ranks) {
    uint32_t first = ((uint32_t *)ranks)[((const CallChain *)a)->inner];
    uint32_t second = ((uint32_t *)ranks)[((const CallChain *)b)->inner];
    return COMPARE(first, second);
}

// Whether the node's chain goes through a call, and not only through what one function inlines.
static bool depends_on_paths(const TreeNode *node) {
    bool is_host = node->direction == TREE_CALLERS && !node->is_inlined;
    return node->is_whole || node->call_depth > is_host;
}

// Gives a node the cost of its chains. An occurrence below another is part of that one's cost
// already. The cost is exact if the others have all of each pool that they have any of.
static void measure_chains(const CallTree *tree, TreeNode *node) {
    GArray *chains = growing(node)->chains;
    g_array_sort_with_data(chains, compare_ranks, tree->rank);
    uint64_t shares = 0, pools = 0;
    bool misses_paths = false;
    node->cost = 0;
    for (uint32_t i = 0, counted_up_to = 0; i < chains->len; i++) {
        uint32_t id = g_array_index(chains, CallChain, i).inner;
        growing(node)->has_nested_chains |= tree->rank[id] < counted_up_to;
        if (tree->rank[id] < counted_up_to) continue;
        counted_up_to = tree->rank[id] + tree->size[id];
        node->cost += tree->frame_cost[id];
        const CallFrame *frame = call_frame(&tree->stacks, id);
        shares += frame->share;
        if (!tree->is_pool_seen[frame->pool]) pools += tree->stacks.pools[frame->pool].cost;
        misses_paths |= tree->stacks.pools[frame->pool].misses_paths;
        tree->is_pool_seen[frame->pool] = true;
    }
    node->is_estimated = shares != pools || (misses_paths && depends_on_paths(node));
    for (uint32_t i = 0; i < chains->len; i++) {
        uint32_t id = g_array_index(chains, CallChain, i).inner;
        tree->is_pool_seen[call_frame(&tree->stacks, id)->pool] = false;
    }
}

static TreeNode *node_new(CallTree *tree, TreeNode fields) {
    TreeNode *node = g_memdup2(&(GrowingNode){.node = fields}, sizeof(GrowingNode));
    growing(node)->chains = g_array_new(false, false, sizeof(CallChain));
    g_ptr_array_add(tree->nodes, node);
    return node;
}

TreeNode *call_tree_whole(CallTree *tree) {
    TreeNode *root = node_new(tree, (TreeNode){.is_whole = true});
    for (uint32_t id = 0; id < tree->profile->functions.count; id++)
        root->cost += costs_of(tree, id)->self;
    g_array_append_val(growing(root)->chains, (CallChain){0});
    return root;
}

// The totals and edges of inlined functions count a cost again wherever one lies within itself.
static bool needs_frames(const CallTree *tree, TreeNode *node) {
    return growing(node)->has_nested_chains || costs_of(tree, node->function)->is_in_recursion;
}

TreeNode *call_tree_of(CallTree *tree, uint32_t function, TreeDirection direction) {
    TreeNode *root = node_new(tree, (TreeNode){.function = function,
                                               .is_inlined = costs_of(tree, function)->is_inlined,
                                               .direction = direction});
    const IdLists *frames = &tree->frames_of_function;
    for (uint32_t id = frames->first[function]; id; id = frames->next[id])
        g_array_append_vals(growing(root)->chains, &(CallChain){id, id}, 1);
    if (root->is_inlined) measure_chains(tree, root);
    if (root->is_inlined && needs_frames(tree, root)) return root;
    root->cost = costs_of(tree, function)->total;
    root->is_estimated = false;
    return root;
}

bool tree_node_is_recursive(const TreeNode *node) {
    for (const TreeNode *above = node->parent; above && !node->is_inlined; above = above->parent)
        if (above->function == node->function && (above->parent || !above->is_whole)) return true;
    return false;
}

bool tree_node_is_too_deep(const TreeNode *node) {
    return node->call_depth >= MAX_PRINTED_CALL_DEPTH || node->depth >= MAX_PRINTED_DEPTH;
}

static TreeNode *child_for(CallTree *tree, TreeNode *node, uint32_t function) {
    TreeNode **child = &tree->child_of_function[function];
    if (*child) return *child;
    bool is_inlined = costs_of(tree, function)->is_inlined;
    *child = node_new(tree, (TreeNode){node, function, node->depth + 1, .is_inlined = is_inlined,
                                       .direction = node->direction,
                                       .call_depth = node->call_depth + !is_inlined,
                                       .is_whole = node->is_whole});
    g_ptr_array_add(growing(node)->children, *child);
    return *child;
}

static TreeNode *add_chain(CallTree *tree, TreeNode *node, CallChain chain, uint32_t end) {
    TreeNode *child = child_for(tree, node, call_frame(&tree->stacks, end)->function);
    g_array_append_val(growing(child)->chains, chain);
    return child;
}

// Several chains start at one frame if its function reaches the root's through several call sites.
// The calls that entered that frame count once.
static void add_callers(CallTree *tree, TreeNode *node) {
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < growing(node)->chains->len; i++) {
        CallChain chain = g_array_index(growing(node)->chains, CallChain, i);
        const CallFrame *outer = call_frame(&tree->stacks, chain.outer);
        if (!outer->parent) continue;
        TreeNode *caller =
            add_chain(tree, node, (CallChain){chain.inner, outer->parent}, outer->parent);
        if (g_hash_table_add(counted, GUINT_TO_POINTER(chain.outer))) caller->calls += outer->count;
    }
}

static void add_callees(CallTree *tree, TreeNode *node) {
    for (guint i = 0; i < growing(node)->chains->len; i++) {
        CallChain chain = g_array_index(growing(node)->chains, CallChain, i);
        for (uint32_t sub = tree->subframes.first[chain.inner]; sub;
             sub = tree->subframes.next[sub])
            add_chain(tree, node, (CallChain){sub, chain.outer}, sub)->calls +=
                call_frame(&tree->stacks, sub)->count;
    }
}

static void expand_by_paths(CallTree *tree, TreeNode *node) {
    (node->direction == TREE_CALLERS ? add_callers : add_callees)(tree, node);
    for (guint i = 0; i < growing(node)->children->len; i++)
        measure_chains(tree, growing(node)->children->pdata[i]);
}

// Gives the node's children the whole cost of the calls between the two functions.
static void expand_by_calls(CallTree *tree, TreeNode *node) {
    const IdLists *calls = &tree->edges[node->direction];
    for (uint32_t id = calls->first[node->function]; id; id = calls->next[id]) {
        const CallEdge *call = edge_at(tree, id);
        uint32_t other = node->direction == TREE_CALLERS ? call->caller : call->callee;
        if (node->is_whole && other == node->function) continue;
        TreeNode *child = child_for(tree, node, other);
        uint64_t cost = child->cost + call->cost;
        child->cost =
            MIN(cost, MIN(costs_of(tree, other)->total, costs_of(tree, node->function)->total));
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
        child->is_estimated = false;
    }
    expand_by_calls(tree, node);
    for (guint i = 0; i < count; i++) {
        TreeNode *child = growing(node)->children->pdata[i];
        if (by_paths[i].calls >= child->calls && tree_node_is_recursive(child))
            *child = by_paths[i];
        if ((node->is_inlined || child->is_inlined) &&
            (needs_frames(tree, child) || costs_of(tree, node->function)->is_in_recursion)) {
            child->cost = by_paths[i].cost;
            child->is_estimated = by_paths[i].is_estimated;
        }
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
    const IdLists *calls = &tree->edges[TREE_CALLERS];
    for (uint32_t function = 0; function < tree->profile->functions.count; function++) {
        uint64_t cost = costs_of(tree, function)->total;
        for (uint32_t id = calls->first[function]; id; id = calls->next[id])
            if (edge_at(tree, id)->caller != function) cost -= MIN(cost, edge_at(tree, id)->cost);
        if (cost) child_for(tree, root, function)->cost = cost;
    }
    share_out(root, 0, 0);
}

static void expand(CallTree *tree, TreeNode *node) {
    if (!node->parent && !node->is_whole) {
        expand_root(tree, node);
    } else if (tree->profile->has_paths || !tree->profile->has_calls) {
        expand_by_paths(tree, node);
    } else if (!node->parent) {
        expand_to_entry_points(tree, node);
    } else if (node->depth < MAX_ESTIMATED_DEPTH && !tree_node_is_recursive(node)) {
        expand_by_calls(tree, node);
        uint64_t own_cost =
            node->direction == TREE_CALLEES ? costs_of(tree, node->function)->self : 0;
        share_out(node, own_cost, costs_of(tree, node->function)->total);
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
