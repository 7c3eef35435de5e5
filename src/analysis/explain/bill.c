#include "analysis/explain/bill.h"

#include "base/numbers.h"

Bill *bill_new(const CallCosts *costs) {
    Bill *bill = g_new0(Bill, 1);
    bill->costs = costs;
    bill->items = g_array_new(FALSE, FALSE, sizeof(BillItem));
    return bill;
}

void bill_free(Bill *bill) {
    g_array_unref(bill->items);
    g_free(bill);
}

void bill_add(Bill *bill, BillItem item) {
    if (item.cycles + item.kernel_cycles + item.count <= 0) return;
    g_array_append_val(bill->items, item);
    bill->cycles += item.cycles + item.kernel_cycles;
    bill->kernel_cycles += item.kernel_cycles;
    bill->count += item.count;
}

// Code without lines goes by its function.
static void *line_key(const CallCosts *costs, const CallCost *cost) {
    const FindingLocation location = call_cost_location(costs, cost);
    return GSIZE_TO_POINTER(location.line ? (gsize)location.file << 32 | location.line
                                          : location.function);
}

bool bill_item_is_on(const Bill *bill, const BillItem *item, const BillLine *line) {
    return line_key(bill->costs, item->cost) == line_key(bill->costs, line->largest.cost);
}

static int compare_lines(const void *left, const void *right) {
    const BillLine *a = left, *b = right;
    const bool a_has_site = a->largest.cost->instruction, b_has_site = b->largest.cost->instruction;
    if (a_has_site != b_has_site) return a_has_site ? -1 : 1;
    const int order = COMPARE(b->leading_cycles, a->leading_cycles);
    return order ? order : COMPARE(b->cycles, a->cycles);
}

static bool outweighs(const BillItem *item, const BillItem *other) {
    if (item->is_sequel != other->is_sequel) return other->is_sequel;
    return item->cycles + item->kernel_cycles > other->cycles + other->kernel_cycles;
}

GArray *bill_lines(const Bill *bill) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(BillLine));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); // from 1
    BILL_FOREACH(item, bill) {
        void *key = line_key(bill->costs, item->cost);
        if (!g_hash_table_contains(numbers, key)) {
            g_array_append_vals(lines, &(BillLine){.largest = *item}, 1);
            g_hash_table_insert(numbers, key, GUINT_TO_POINTER(lines->len));
        }
        BillLine *line = &g_array_index(lines, BillLine,
                                        GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key)) - 1);
        line->cycles += item->cycles + item->kernel_cycles;
        if (!item->is_sequel) line->leading_cycles += item->cycles + item->kernel_cycles;
        line->count += item->count;
        if (outweighs(item, &line->largest)) line->largest = *item;
    }
    for (guint i = 0; i < lines->len; i++) {
        BillLine *line = &g_array_index(lines, BillLine, i);
        line->location = call_cost_location(bill->costs, line->largest.cost);
    }
    g_array_sort(lines, compare_lines);
    return lines;
}

Finding *bill_add_finding(const CallCase *with, const Bill *bill, const GArray *lines,
                          FindingKind kind) {
    const Spots *spots = with->costs->spots;
    const bool is_of_whole_time = kind != FINDING_LIBRARY_CALL && kind != FINDING_TRUE_SHARING;
    const double whole = is_of_whole_time ? spots_whole_cycles(spots) : spots->total_cycles;
    Finding *finding = finding_new(kind, MIN(1, bill->cycles / whole));
    finding->is_of_whole_time = is_of_whole_time;
    if (!is_of_whole_time) finding->kernel_share = spots->kernel_cycles / spots_whole_cycles(spots);
    const BillLine *first = &g_array_index(lines, BillLine, 0);
    finding->location = first->location;
    const CallCost *lead = first->largest.cost;
    if (lead->callee) finding->callee = g_strdup(call_cost_callee(with->costs, lead)->name);
    for (guint i = 1; i < lines->len && finding->other_line_count < FINDING_MAX_OTHER_LINES; i++)
        if (first[i].cycles >= bill->cycles / 20 &&
            (first[i].largest.cost->instruction || !lead->instruction))
            finding->other_lines[finding->other_line_count++] = first[i].location;
    g_ptr_array_add(with->findings, finding);
    return finding;
}

const char *callee_title(const CallCosts *costs, const CallCost *cost) {
    const FunctionOwner *callee = call_cost_callee(costs, cost);
    return callee->topic && callee->topic->title ? callee->topic->title : callee->name;
}
