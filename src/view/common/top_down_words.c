#include "view/common/top_down_words.h"

#include "analysis/explain/locations.h"

enum { SHOWN_LOOPS = 3, LEAST_LOOP_PERCENT = 5, LEAST_UNOPTIMISED_PERCENT = 20 };

static double percent_of(uint64_t cycles, const TopDown *top_down) {
    return 100 * ratio((double)cycles, (double)top_down->whole_cycles);
}

// Adds nothing for a part that would show as 0%. Returns whether it has added it.
static bool add_part(GString *text, const char *name, double percent) {
    if (percent < 0.5) return false;
    g_autofree char *words = g_strdelimit(g_strdup(name), "-", ' ');
    g_string_append_printf(text, "%s%s %.0f%%", text->len ? ", " : "",
                           g_str_equal(name, "tlbs") ? "TLBs" : words, percent);
    return true;
}

// "work 61% (width 30%, dependence chains 31%), mispredictions 39%"
static char *describe_tree(const TimeTree *tree, const TopDown *top_down) {
    GString *text = g_string_new(NULL);
    for (const TimeGroup *group = tree->groups; group < tree->groups + tree->group_count; group++) {
        if (!add_part(text, group->name, percent_of(group->cycles, top_down))) continue;
        g_autoptr(GString) leaves = g_string_new(NULL);
        for (const TimeLeaf *leaf = group->leaves; leaf < group->leaves + group->leaf_count; leaf++)
            add_part(leaves, leaf->name, percent_of(leaf->cycles, top_down));
        if (leaves->len) g_string_append_printf(text, " (%s)", leaves->str);
    }
    return g_string_free(text, FALSE);
}

static void clear_line(void *line) {
    g_free(((TopDownLine *)line)->text);
}

static void add_line(GArray *lines, const char *label, char *text) {
    g_array_append_vals(lines, &(TopDownLine){label, text}, 1);
}

GArray *top_down_lines(const Profile *profile, const TopDown *top_down) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(TopDownLine));
    g_array_set_clear_func(lines, clear_line);
    add_line(lines, "All", describe_tree(&top_down->program, top_down));
    for (unsigned i = 0; i < MIN(top_down->loop_count, SHOWN_LOOPS); i++) {
        const HotLoop *loop = &top_down->loops[i];
        const double percent = percent_of(loop->tree.cycles, top_down);
        if (percent < LEAST_LOOP_PERCENT) break;
        g_autofree char *location = location_describe(profile, loop->location);
        g_autofree char *parts = describe_tree(&loop->tree, top_down);
        g_autofree char *address =
            loop->location.line
                ? g_strdup("")
                : g_strdup_printf(" at %" G_GINT64_MODIFIER "x", loop->location.address);
        add_line(lines, "Loop",
                 g_strdup_printf("%.0f%% in %s%s: %s", percent, location, address, parts));
    }
    const double unoptimised = percent_of(top_down->unoptimised_cycles, top_down);
    if (unoptimised >= LEAST_UNOPTIMISED_PERCENT)
        add_line(lines, "Note",
                 g_strdup_printf("%.0f%% is in code that was compiled without optimisation. Build "
                                 "it with -O2 before anything else.",
                                 unoptimised));
    return lines;
}
