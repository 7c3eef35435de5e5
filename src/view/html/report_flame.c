#include "view/html/report_flame.h"

#include "analysis/call_tree.h"
#include "base/numbers.h"
#include "view/html/page.h"

enum { MAX_DEPTH = 500 };

typedef struct FlameFrame {
    TreeNode *node;
    uint64_t cost; // the node's, cut to what its caller has left
    bool is_kept;
    struct FlameFrame *first_callee, *next; // callees come heaviest first
} FlameFrame;

typedef struct {
    ReportData *report;
    CallTree *tree;
    GPtrArray *frames;  // owns them
    GSequence *waiting; // frames whose caller and heavier siblings are kept, the heaviest first
    json_t *functions, *depths, *costs;
    uint64_t left_out, heaviest_left_out;
} FlameWriter;

static FlameFrame *frame_new(FlameWriter *flame, TreeNode *node, uint64_t cost) {
    FlameFrame *frame = g_memdup2(&(FlameFrame){.node = node, .cost = cost}, sizeof *frame);
    g_ptr_array_add(flame->frames, frame);
    return frame;
}

static int compare_frames(const void *first, const void *second, G_GNUC_UNUSED void *data) {
    const FlameFrame *a = first, *b = second;
    if (a->cost != b->cost) return COMPARE(b->cost, a->cost);
    return COMPARE(a->node->depth, b->node->depth);
}

static void offer(FlameWriter *flame, FlameFrame *frame) {
    if (frame && frame->node->depth <= MAX_DEPTH)
        g_sequence_insert_sorted(flame->waiting, frame, compare_frames, NULL);
}

static void keep(FlameWriter *flame, FlameFrame *frame) {
    frame->is_kept = true;
    const GPtrArray *children = call_tree_children(flame->tree, frame->node);
    uint64_t left = frame->cost;
    FlameFrame **link = &frame->first_callee;
    for (guint i = 0; i < children->len && left; i++, link = &(*link)->next) {
        TreeNode *child = children->pdata[i];
        *link = frame_new(flame, child, MIN(child->cost, left));
        left -= (*link)->cost;
    }
    offer(flame, frame->first_callee);
    offer(flame, frame->next);
}

// The tree grows only where it is kept, so millions of light paths cost nothing.
static void keep_heaviest(FlameWriter *flame, FlameFrame *root, uint32_t max_frames,
                          uint64_t total) {
    keep(flame, root);
    for (uint32_t kept = 1; kept < max_frames && !g_sequence_is_empty(flame->waiting); kept++) {
        GSequenceIter *first = g_sequence_get_begin_iter(flame->waiting);
        FlameFrame *frame = g_sequence_get(first);
        if (percent_of(frame->cost, total) < flame->report->min_percent) break;
        g_sequence_remove(first);
        keep(flame, frame);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH
static void write_frame(FlameWriter *flame, const FlameFrame *frame) {
    if (!frame->is_kept) {
        flame->left_out += frame->cost;
        flame->heaviest_left_out = MAX(flame->heaviest_left_out, frame->cost);
        return;
    }
    json_array_append_new(flame->functions, report_function(flame->report, frame->node->function));
    json_array_append_new(flame->depths, json_integer(frame->node->depth));
    json_array_append_new(flame->costs, page_count(frame->cost));
    for (const FlameFrame *callee = frame->first_callee; callee; callee = callee->next)
        write_frame(flame, callee);
}

bool report_add_flame(ReportData *report, uint32_t event, uint32_t max_frames, GError **error) {
    Selection selection = {.events = {event}, .event_count = 1, .threads = report->all.threads};
    g_autoptr(CallTree) tree = call_tree_new(report->profile, &selection, error);
    if (!tree) return false;
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GSequence) waiting = g_sequence_new(NULL);
    FlameWriter flame = {report,
                         tree,
                         frames,
                         waiting,
                         .functions = json_array(),
                         .depths = json_array(),
                         .costs = json_array()};
    TreeNode *whole = call_tree_whole(tree);
    FlameFrame *root = frame_new(&flame, whole, whole->cost);
    keep_heaviest(&flame, root, max_frames, profile_event(report->profile, event)->total);
    write_frame(&flame, root);
    g_autofree char *name = g_strdup_printf("flame-%u", event);
    page_add_data(report->data, name,
                  json_pack("{so so so so so}", "functions", flame.functions, "depths",
                            flame.depths, "costs", flame.costs, "leftOut",
                            page_count(flame.left_out), "heaviestLeftOut",
                            page_count(flame.heaviest_left_out)));
    return true;
}
