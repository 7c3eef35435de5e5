// Call trees against their definition, on random stacks that are full of recursion.
#include "analysis/call_tree.h"
#include "analysis/flame.h"
#include "profile/builder.h"
#include "profile/finish.h"

#include <string.h>

enum { FUNCTIONS = 4, STACKS = 40, MAX_DEPTH = 7 };

// A stack is a string, with a letter for each function from the outermost.
typedef struct {
    char frames[MAX_DEPTH + 1];
    uint64_t cost;
} Stack;

static char letter(uint32_t function) {
    return (char)('a' + function - 1);
}

static Profile *empty_profile(void) {
    Profile *profile = profile_new();
    profile_add_event(profile, "cycles", ORIGIN_MEASURED);
    for (uint32_t id = 1; id <= FUNCTIONS; id++) {
        profile_add_function(profile, &(ProfileFunction){.name = (char[]){letter(id), 0}});
        profile_add_instruction(profile, &(ProfileInstruction){id, id, 0});
    }
    return profile;
}

static void charge(Profile *profile, uint32_t function, uint64_t cost) {
    profile_attribute(profile, profile_add_site(profile, &(ProfileSite){0, function, 0}), 0, cost);
}

static Profile *random_profile(GRand *random, Stack *stacks) {
    Profile *profile = empty_profile();
    for (Stack *stack = stacks; stack < stacks + STACKS; stack++) {
        *stack = (Stack){.cost = (uint64_t)g_rand_int_range(random, 1, 1000)};
        uint32_t path = 0, function = 0;
        for (int depth = g_rand_int_range(random, 1, MAX_DEPTH + 1), i = 0; i < depth; i++) {
            uint32_t call = function;
            function = (uint32_t)g_rand_int_range(random, 1, FUNCTIONS + 1);
            stack->frames[i] = letter(function);
            path = profile_add_path(profile, &(ProfilePath){path, 0, function, call, 0});
        }
        profile_add_cost(&profile->paths, path, 0, stack->cost);
        charge(profile, function, stack->cost);
    }
    profile_finish(profile);
    return profile;
}

static uint64_t naive_cost(const Stack *stacks, const char *chain, bool from_top) {
    uint64_t cost = 0;
    for (const Stack *stack = stacks; stack < stacks + STACKS; stack++)
        if (from_top ? g_str_has_prefix(stack->frames, chain)
                     : strstr(stack->frames, chain) != NULL)
            cost += stack->cost;
    return cost;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH
static void check_node(CallTree *tree, TreeNode *node, const Stack *stacks, const char *chain) {
    g_assert_cmpuint(node->cost, ==, naive_cost(stacks, chain, node->is_whole));
    const GPtrArray *children = call_tree_children(tree, node);
    for (uint32_t function = 1; function <= FUNCTIONS; function++) {
        g_autofree char *longer = node->direction == TREE_CALLERS
                                      ? g_strdup_printf("%c%s", letter(function), chain)
                                      : g_strdup_printf("%s%c", chain, letter(function));
        guint i = 0;
        while (i < children->len && ((TreeNode *)children->pdata[i])->function != function) i++;
        if (i < children->len)
            check_node(tree, children->pdata[i], stacks, longer);
        else
            g_assert_cmpuint(naive_cost(stacks, longer, node->is_whole), ==, 0);
    }
}

static void test_random_stacks(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 30; round++) {
        Stack stacks[STACKS];
        g_autoptr(Profile) profile = random_profile(random, stacks);
        g_autoptr(CallTree) tree = call_tree_new(profile, &(Selection){.event_count = 1}, NULL);
        check_node(tree, call_tree_whole(tree), stacks, "");
        for (uint32_t id = 1; id <= FUNCTIONS; id++) {
            check_node(tree, call_tree_of(tree, id, TREE_CALLEES), stacks, (char[]){letter(id), 0});
            check_node(tree, call_tree_of(tree, id, TREE_CALLERS), stacks, (char[]){letter(id), 0});
        }
    }
}

// The functions a and b are called, and c and d are inlined into whatever comes before them.
static Profile *random_inlined_profile(GRand *random, Stack *stacks) {
    Profile *profile = empty_profile();
    for (Stack *stack = stacks; stack < stacks + STACKS; stack++) {
        *stack = (Stack){.cost = (uint64_t)g_rand_int_range(random, 1, 1000)};
        ProfileInstruction at = {0};
        uint32_t path = 0;
        for (int depth = g_rand_int_range(random, 1, MAX_DEPTH + 1), i = 0; i < depth; i++) {
            uint32_t function = (uint32_t)g_rand_int_range(random, 1, i ? FUNCTIONS + 1 : 3);
            stack->frames[i] = letter(function);
            if (function < 3) {
                ProfilePath call = {path, 0, function, profile_add_instruction(profile, &at), 0};
                path = profile_add_path(profile, &call);
                at = (ProfileInstruction){.function = function};
            }
            at.location =
                profile_add_location(profile, &(ProfileLocation){function, 0, 1, at.location});
        }
        profile_add_cost(&profile->paths, path, 0, stack->cost);
        charge(profile, profile_add_instruction(profile, &at), stack->cost);
    }
    profile_finish(profile);
    return profile;
}

// Returns how many inlined nodes claim to be exact.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than two stacks
static int check_exact_nodes(CallTree *tree, TreeNode *node, const Stack *stacks,
                             const char *chain) {
    if (!node->is_estimated)
        g_assert_cmpuint(node->cost, ==, naive_cost(stacks, chain, node->is_whole));
    g_assert_cmpint(node->is_inlined, ==, node->function >= 3);
    int count = node->is_inlined && !node->is_estimated;
    uint64_t below = 0;
    const GPtrArray *children = call_tree_children(tree, node);
    for (guint i = 0; i < children->len; i++) {
        TreeNode *child = children->pdata[i];
        g_autofree char *longer = node->direction == TREE_CALLERS
                                      ? g_strdup_printf("%c%s", letter(child->function), chain)
                                      : g_strdup_printf("%s%c", chain, letter(child->function));
        count += check_exact_nodes(tree, child, stacks, longer);
        below += child->cost;
    }
    if (node->is_whole) g_assert_cmpuint(below, <=, node->cost);
    return count;
}

static void test_random_inlined_stacks(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int exact = 0;
    for (int round = 0; round < 30; round++) {
        Stack stacks[STACKS];
        g_autoptr(Profile) profile = random_inlined_profile(random, stacks);
        const Selection *all = &(Selection){.event_count = 1};
        g_autoptr(CallTree) tree = call_tree_new(profile, all, NULL);
        exact += check_exact_nodes(tree, call_tree_whole(tree), stacks, "");
        for (uint32_t id = 1; id <= FUNCTIONS; id++)
            for (TreeDirection way = TREE_CALLEES; way <= TREE_CALLERS; way++)
                exact += check_exact_nodes(tree, call_tree_of(tree, id, way), stacks,
                                           (char[]){letter(id), 0});
        // However it is divided among the stacks, each function keeps its own cost.
        int64_t own[FUNCTIONS + 1] = {0};
        g_autoptr(GArray) frames = flame_frames(profile, all, 0, NULL);
        for (guint i = 0; i < frames->len; i++)
            own[g_array_index(frames, FlameStackFrame, i).function] +=
                (int64_t)g_array_index(frames, FlameStackFrame, i).cost;
        for (const Stack *stack = stacks; stack < stacks + STACKS; stack++)
            own[stack->frames[strlen(stack->frames) - 1] - 'a' + 1] -= (int64_t)stack->cost;
        for (uint32_t id = 0; id <= FUNCTIONS; id++) g_assert_cmpint(own[id], ==, 0);
    }
    g_assert_cmpint(exact, >, 1000);
}

// a calls b, but the path to b was folded into a's.
static void test_folded_paths_keep_exact_calls(void) {
    g_autoptr(Profile) profile = empty_profile();
    charge(profile, 1, 90);
    charge(profile, 2, 10);
    profile_add_cost(&profile->paths, profile_add_path(profile, &(ProfilePath){0, 0, 1, 0, 1}), 0,
                     100);
    profile_add_cost(&profile->calls, profile_add_call(profile, &(ProfileCall){0, 1, 2, 1, 3}), 0,
                     10);
    profile_add_cost(&profile->totals, profile_add_total(profile, &(ProfileTotal){0, 1}), 0, 100);
    profile_add_cost(&profile->totals, profile_add_total(profile, &(ProfileTotal){0, 2}), 0, 10);
    profile_finish(profile);
    g_autoptr(CallTree) tree = call_tree_new(profile, &(Selection){.event_count = 1}, NULL);
    const GPtrArray *callers = call_tree_children(tree, call_tree_of(tree, 2, TREE_CALLERS));
    g_assert_cmpuint(callers->len, ==, 1);
    g_assert_cmpuint(((TreeNode *)callers->pdata[0])->cost, ==, 10);
    g_assert_cmpuint(((TreeNode *)callers->pdata[0])->calls, ==, 3);
}

// a calls b 7 times. Each time, b calls c from three places, and c calls d from two.
static void test_calls_do_not_multiply_with_call_sites(void) {
    g_autoptr(Profile) profile = empty_profile();
    uint32_t sites[3];
    for (uint32_t i = 0; i < 3; i++)
        sites[i] = profile_add_instruction(profile, &(ProfileInstruction){100 + i, 0, 0});
    uint32_t a = profile_add_path(profile, &(ProfilePath){0, 0, 1, 0, 1});
    uint32_t b = profile_add_path(profile, &(ProfilePath){a, 0, 2, 1, 7});
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t c = profile_add_path(profile, &(ProfilePath){b, 0, 3, sites[i], 7});
        for (uint32_t k = 0; k < 2; k++)
            profile_add_cost(&profile->paths,
                             profile_add_path(profile, &(ProfilePath){c, 0, 4, sites[k], 7}), 0, 1);
    }
    charge(profile, 4, 6);
    profile_finish(profile);
    g_autoptr(CallTree) tree = call_tree_new(profile, &(Selection){.event_count = 1}, NULL);
    TreeNode *up = call_tree_of(tree, 4, TREE_CALLERS), *down = call_tree_of(tree, 1, TREE_CALLEES);
    const uint64_t calls[] = {7, 7 * 3, 7 * 3 * 2};
    for (size_t level = 0; level < 3; level++) {
        up = call_tree_children(tree, up)->pdata[0];
        down = call_tree_children(tree, down)->pdata[0];
        g_assert_cmpuint(up->calls, ==, calls[2 - level]);
        g_assert_cmpuint(down->calls, ==, calls[level]);
    }
}

static void test_deep_recursion(void) {
    enum { DEPTH = 200000 };
    g_autoptr(Profile) profile = empty_profile();
    for (uint32_t path = 0; path < DEPTH;) {
        path = profile_add_path(profile, &(ProfilePath){path, 0, 1, 0, 1});
        profile_add_cost(&profile->paths, path, 0, 1);
    }
    charge(profile, 1, DEPTH);
    profile_finish(profile);
    g_assert_cmpuint(profile_cost(&profile->totals, 1, 0), ==, DEPTH);
    g_autoptr(GArray) frames = flame_frames(profile, &(Selection){.event_count = 1}, 0, NULL);
    g_assert_cmpuint(frames->len, ==, DEPTH);
    g_assert_cmpuint(g_array_index(frames, FlameStackFrame, DEPTH - 1).depth, ==, DEPTH - 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/call-tree/random-stacks", test_random_stacks);
    g_test_add_func("/call-tree/inlined-stacks", test_random_inlined_stacks);
    g_test_add_func("/call-tree/folded-paths", test_folded_paths_keep_exact_calls);
    g_test_add_func("/call-tree/call-sites", test_calls_do_not_multiply_with_call_sites);
    g_test_add_func("/call-tree/deep-recursion", test_deep_recursion);
    return g_test_run();
}
