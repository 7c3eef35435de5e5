#include "view/html/flame_frames.h"

#include "base/numbers.h"
#include "view/html/page.h"

enum { MAX_DEPTH = 1000 };
enum { FRAME_INLINED = 1, FRAME_ESTIMATED = 2 };

typedef struct FlameFrame {
    uint32_t function, depth;
    GSList *nodes[FLAME_MAX_TREES];  // the TreeNodes that it stands for
    uint64_t costs[FLAME_MAX_TREES]; // theirs, cut to what the caller has left
    bool is_called, is_estimated;    // of any of the nodes
    bool is_kept;
    struct FlameFrame *first_callee, *next; // callees come heaviest first
} FlameFrame;

typedef struct {
    const FlamePlan *plan;
    GPtrArray *frames;  // owns them
    GSequence *waiting; // frames whose caller and heavier siblings are kept, the heaviest first
    GHashTable *callee_of_function; // while one frame's callees are gathered
    json_t *functions, *depths, *flags, *costs;
    uint64_t left_out[FLAME_MAX_TREES], heaviest_left_out;
} FlameWriter;

static FlameFrame *frame_new(FlameWriter *flame, uint32_t function, uint32_t depth) {
    FlameFrame *frame =
        g_memdup2(&(FlameFrame){.function = function, .depth = depth}, sizeof *frame);
    g_ptr_array_add(flame->frames, frame);
    return frame;
}

static void frame_free(void *pointer) {
    FlameFrame *frame = pointer;
    for (unsigned tree = 0; tree < FLAME_MAX_TREES; tree++) g_slist_free(frame->nodes[tree]);
    g_free(frame);
}

static uint64_t weight_of(const FlameFrame *frame) {
    return MAX(frame->costs[0], frame->costs[1]);
}

static int compare_frames(const void *first, const void *second, G_GNUC_UNUSED void *data) {
    const FlameFrame *a = first, *b = second;
    if (weight_of(a) != weight_of(b)) return COMPARE(weight_of(b), weight_of(a));
    return COMPARE(a->depth, b->depth);
}

static int compare_callees(const void *first, const void *second) {
    return compare_frames(*(FlameFrame *const *)first, *(FlameFrame *const *)second, NULL);
}

static void offer(FlameWriter *flame, FlameFrame *frame) {
    if (frame && frame->depth <= MAX_DEPTH)
        g_sequence_insert_sorted(flame->waiting, frame, compare_frames, NULL);
}

static void gather_callees(FlameWriter *flame, const FlameFrame *frame, unsigned tree,
                           GPtrArray *callees) {
    const FlamePlan *plan = flame->plan;
    uint64_t left = frame->costs[tree];
    for (const GSList *node = frame->nodes[tree]; node; node = node->next) {
        const GPtrArray *children = call_tree_children(plan->trees[tree], node->data);
        for (guint i = 0; i < children->len && left; i++) {
            TreeNode *child = children->pdata[i];
            uint32_t function =
                plan->number ? plan->number(plan->context, tree, child->function) : child->function;
            void *key = GUINT_TO_POINTER(function);
            FlameFrame *callee = g_hash_table_lookup(flame->callee_of_function, key);
            if (!callee) {
                callee = frame_new(flame, function, frame->depth + 1);
                g_hash_table_insert(flame->callee_of_function, key, callee);
                g_ptr_array_add(callees, callee);
            }
            callee->nodes[tree] = g_slist_prepend(callee->nodes[tree], child);
            callee->is_called |= !child->is_inlined;
            callee->is_estimated |= child->is_estimated;
            callee->costs[tree] += MIN(child->cost, left);
            left -= MIN(child->cost, left);
        }
    }
}

static void keep(FlameWriter *flame, FlameFrame *frame) {
    frame->is_kept = true;
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    for (unsigned tree = 0; tree < flame->plan->tree_count; tree++)
        gather_callees(flame, frame, tree, callees);
    g_hash_table_remove_all(flame->callee_of_function);
    g_ptr_array_sort(callees, compare_callees);
    FlameFrame **link = &frame->first_callee;
    for (guint i = 0; i < callees->len; i++, link = &(*link)->next) *link = callees->pdata[i];
    offer(flame, frame->first_callee);
    offer(flame, frame->next);
}

// The trees grow only where they are kept, so millions of light paths cost nothing.
static void keep_heaviest(FlameWriter *flame, FlameFrame *root) {
    keep(flame, root);
    for (uint32_t kept = 1; kept < flame->plan->max_frames && !g_sequence_is_empty(flame->waiting);
         kept++) {
        GSequenceIter *first = g_sequence_get_begin_iter(flame->waiting);
        FlameFrame *frame = g_sequence_get(first);
        if ((double)weight_of(frame) < flame->plan->min_cost) break;
        g_sequence_remove(first);
        keep(flame, frame);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH
static void write_frame(FlameWriter *flame, const FlameFrame *frame) {
    if (!frame->is_kept) {
        for (unsigned tree = 0; tree < FLAME_MAX_TREES; tree++)
            flame->left_out[tree] += frame->costs[tree];
        flame->heaviest_left_out = MAX(flame->heaviest_left_out, weight_of(frame));
        return;
    }
    json_array_append_new(flame->functions, json_integer(frame->function));
    json_array_append_new(flame->depths, json_integer(frame->depth));
    const int flags = (frame->depth && !frame->is_called ? FRAME_INLINED : 0) |
                      (frame->is_estimated ? FRAME_ESTIMATED : 0);
    json_array_append_new(flame->flags, json_integer(flags));
    for (unsigned tree = 0; tree < json_array_size(flame->costs); tree++)
        json_array_append_new(json_array_get(flame->costs, tree), page_count(frame->costs[tree]));
    for (const FlameFrame *callee = frame->first_callee; callee; callee = callee->next)
        write_frame(flame, callee);
}

json_t *flame_frames_value(const FlamePlan *plan) {
    const unsigned tree_count = plan->tree_count;
    g_assert(tree_count >= 1 && tree_count <= FLAME_MAX_TREES);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_free);
    g_autoptr(GSequence) waiting = g_sequence_new(NULL);
    g_autoptr(GHashTable) callee_of_function = g_hash_table_new(NULL, NULL);
    FlameWriter flame = {.plan = plan,
                         .frames = frames,
                         .waiting = waiting,
                         .callee_of_function = callee_of_function,
                         .functions = json_array(),
                         .depths = json_array(),
                         .flags = json_array(),
                         .costs = json_array()};
    FlameFrame *root = frame_new(&flame, 0, 0);
    for (unsigned tree = 0; tree < tree_count; tree++) {
        TreeNode *whole = call_tree_whole(plan->trees[tree]);
        root->nodes[tree] = g_slist_prepend(NULL, whole);
        root->costs[tree] = whole->cost;
        json_array_append_new(flame.costs, json_array());
    }
    keep_heaviest(&flame, root);
    write_frame(&flame, root);
    json_t *left_out = json_array();
    for (unsigned tree = 0; tree < tree_count; tree++)
        json_array_append_new(left_out, page_count(flame.left_out[tree]));
    return json_pack("{so so so so so so}", "functions", flame.functions, "depths", flame.depths,
                     "flags", flame.flags, "costs", flame.costs, "leftOut", left_out,
                     "heaviestLeftOut", page_count(flame.heaviest_left_out));
}
