#include "analysis/explain/library_calls.h"

#include "base/text.h"

enum {
    // A line that has less than this fraction of the least finding is not worth changing.
    SMALLEST_LINE = 10,
    SMALL_CALL_CYCLES = 40, // an optimiser would have inlined a template that takes no longer
};

static const Topic not_inlined = {
    .title = "small templates that are not inlined",
    .advice = "Build with optimisation (-O2, or cargo's --release), and then look again.",
};

static const Topic *topic_of_item(const CallCosts *costs, const BillItem *item) {
    const FunctionOwner *callee = call_cost_callee(costs, item->cost);
    const bool is_small = item->cycles < SMALL_CALL_CYCLES * item->count;
    return !callee->topic && callee->is_template && is_small ? &not_inlined : callee->topic;
}

static void add_calls(const Bill *bill, const char *title, Finding *finding) {
    double counted_cycles = 0;
    BILL_FOREACH(item, bill) if (item->cost->is_counted) counted_cycles += item->cycles;
    // Calls that are inlined leave no count.
    if (bill->count <= 0 || counted_cycles < 0.9 * bill->cycles) {
        add_sentence(finding->evidence, "The time goes to %s.", title);
        return;
    }
    const double each = finding_number(finding, "cycles_per_call", counted_cycles / bill->count);
    add_sentence(finding->evidence, "The time goes to %s: %s call%s of about %s cycles.", title,
                 text_thousands((uint64_t)finding_number(finding, "calls", bill->count)).text,
                 bill->count > 1 ? "s" : "", text_thousands((uint64_t)(each + 0.5)).text);
}

static void add_stalls(const Bill *bill, Finding *finding) {
    const double worth_naming = 0.2;
    double branches = 0, memory = 0;
    BILL_FOREACH(item, bill) {
        branches += item->cost->branch_cycles / bill->cycles;
        memory += item->cost->memory_cycles / bill->cycles;
    }
    if (MAX(branches, memory) >= worth_naming)
        add_sentence(finding->evidence,
                     "Mispredicted branches are %.0f%% of it, and cache and TLB misses %.0f%%.",
                     100 * finding_number(finding, "branch_share", branches),
                     100 * finding_number(finding, "memory_share", memory));
}

// Such a part is the easier cure, so its advice comes first.
static void add_part(const Bill *bill, const Topic *lead, Finding *finding) {
    const double worth_naming = 0.1;
    const Topic *topic = NULL;
    double share = 0;
    BILL_FOREACH(item, bill) {
        const Topic *own = call_cost_callee(bill->costs, item->cost)->topic;
        if (!own || !own->part) continue;
        topic = own;
        share += item->cycles / bill->cycles;
    }
    if (!topic || share < worth_naming) return;
    add_sentence(finding->evidence, "%s is %.0f%% of it.", topic->part, 100 * share);
    if (topic != lead) add_sentence(finding->advice, "%s", topic->advice);
}

static void add_general_advice(const CallCosts *costs, const CallCost *cost, Finding *finding) {
    const Profile *profile = costs->spots->profile;
    add_sentence(finding->advice,
                 "Call it less often or on less data: keep results that repeat, move it out of "
                 "loops, and see whether it has a cheaper setting or a form for whole batches.");
    const uint32_t callee = profile_instruction(profile, cost->example)->function;
    if (owners_can_look_inside(&costs->owners, callee))
        add_sentence(finding->advice,
                     "If the library is yours to change, --dsos %s looks inside it.",
                     path_base_name(
                         profile_binary(profile, profile_function(profile, callee)->binary)->path));
}

// The same without the lines that cost next to nothing. Where no line is known, all is kept.
static Bill *without_small_lines(const CallCase *with, const Bill *bill) {
    g_autoptr(GArray) lines = bill_lines(bill);
    const bool has_paths = with->costs->spots->profile->has_paths;
    Bill *kept = bill_new(with->costs);
    for (guint i = 0; i < lines->len; i++) {
        const BillLine *line = &g_array_index(lines, BillLine, i);
        if (has_paths &&
            (!line->largest.cost->instruction || line->cycles < with->min_cycles / SMALLEST_LINE))
            continue;
        BILL_FOREACH(item, bill) if (bill_item_is_on(bill, item, line)) bill_add(kept, *item);
    }
    return kept;
}

static void report_group(const CallCase *with, const Bill *group) {
    if (group->cycles < with->min_cycles) return;
    g_autoptr(Bill) bill = without_small_lines(with, group);
    if (bill->cycles < with->min_cycles) return;
    g_autoptr(GArray) lines = bill_lines(bill);
    const BillLine *first = &g_array_index(lines, BillLine, 0);
    const Topic *topic = topic_of_item(with->costs, &first->largest);
    Finding *finding = bill_add_finding(with, bill, lines, FINDING_LIBRARY_CALL);
    add_calls(bill,
              topic == &not_inlined ? topic->title : callee_title(with->costs, first->largest.cost),
              finding);
    add_part(bill, topic, finding);
    add_stalls(bill, finding);
    if (first->cycles < 0.9 * bill->cycles && first->largest.cost->instruction)
        add_sentence(finding->evidence, "This is the largest of %.0f places, with %.0f%%.",
                     finding_number(finding, "places", lines->len),
                     100 * first->cycles / bill->cycles);
    if (topic)
        add_sentence(finding->advice, "%s", topic->advice);
    else
        add_general_advice(with->costs, first->largest.cost, finding);
}

void report_library_calls(const CallCase *with, const Bill *bill) {
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)bill_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    BILL_FOREACH(item, bill) {
        const Topic *topic = topic_of_item(with->costs, item);
        const char *name =
            topic && topic->title ? topic->title : call_cost_callee(with->costs, item->cost)->name;
        Bill *group = g_hash_table_lookup(by_name, name);
        if (!group) {
            g_ptr_array_add(groups, group = bill_new(with->costs));
            g_hash_table_insert(by_name, (char *)name, group);
        }
        bill_add(group, *item);
    }
    for (guint i = 0; i < groups->len; i++) report_group(with, groups->pdata[i]);
}
