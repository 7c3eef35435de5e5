#include "view/html/report_listings.h"

#include "base/numbers.h"
#include "view/html/report_listing.h"
#include "view/html/report_table.h"

typedef struct {
    guint count;
    size_t bytes;
} ListingBudget;

// Each listing takes a pass over the profile, so their number bounds the time, as bytes the size.
static const ListingBudget compiled_budget = {300, 2 << 20}, inlined_budget = {100, 512 << 10},
                           inner_budget = {150, 512 << 10};

// People also click on wide frames that cost little themselves.
static const double callees_weight = 0.01;
// Below this weight (report_table.h), an inlined call is not worth a listing of its own.
static const double least_inner_weight = 0.5;

// An inlined call that one could step into from a listing of the page.
typedef struct {
    double weight;
    uint32_t step_count;
    ListingStep steps[];
} InnerListing;

typedef struct {
    ReportData *report;
    GSequence *waiting; // InnerListing, the heaviest first
} ListingChooser;

static int compare_weights(const void *first, const void *second, G_GNUC_UNUSED void *data) {
    return COMPARE(((const InnerListing *)second)->weight, ((const InnerListing *)first)->weight);
}

static void offer_inlined_calls(ListingChooser *chooser, const ListingStep *steps,
                                uint32_t step_count, const ListingRow *row) {
    for (guint i = 0; row->inlined_calls && i < row->inlined_calls->len; i++) {
        const ListingInlinedCall *call = &g_array_index(row->inlined_calls, ListingInlinedCall, i);
        const double weight =
            report_row_weight(chooser->report, &(TableRow){.self = call->costs}, 1);
        if (weight < least_inner_weight) continue;
        InnerListing *inner = g_malloc(sizeof *inner + (step_count + 1) * sizeof *steps);
        inner->weight = weight;
        inner->step_count = step_count + 1;
        memcpy(inner->steps, steps, step_count * sizeof *steps);
        inner->steps[step_count] = (ListingStep){call->function, row->file, row->line};
        g_sequence_insert_sorted(chooser->waiting, inner, compare_weights, NULL);
    }
}

static bool add_listing(ListingChooser *chooser, const ListingStep *steps, uint32_t step_count,
                        GError **error) {
    ReportData *report = chooser->report;
    g_autoptr(Listing) listing =
        listing_new_within(report->profile, &report->all, steps, step_count, SYNTAX_DEFAULT, error);
    if (!listing) return false;
    if (!report_add_listing(report, listing, steps, step_count)) return true;
    for (guint i = 0; i < listing->source->len; i++)
        offer_inlined_calls(chooser, steps, step_count, listing_row(listing->source, i));
    return true;
}

static bool add_function(ListingChooser *chooser, uint32_t function, GError **error) {
    return add_listing(chooser, &(ListingStep){.function = function}, 1, error);
}

static bool add_ranked(ListingChooser *chooser, const GArray *functions, ListingBudget budget,
                       GError **error) {
    const ReportData *report = chooser->report;
    const size_t end = report->data->len + budget.bytes;
    for (guint i = 0; i < MIN(functions->len, budget.count) && report->data->len < end; i++) {
        const uint32_t function = g_array_index(functions, uint32_t, i);
        if (!report->needs_listing[function] && !add_function(chooser, function, error))
            return false;
        report->needs_listing[function] = true; // which keeps it from being added again
    }
    return true;
}

static bool add_inner(ListingChooser *chooser, GError **error) {
    const GString *data = chooser->report->data;
    const size_t end = data->len + inner_budget.bytes;
    for (guint i = 0;
         i < inner_budget.count && data->len < end && !g_sequence_is_empty(chooser->waiting); i++) {
        GSequenceIter *first = g_sequence_get_begin_iter(chooser->waiting);
        const InnerListing *inner = g_sequence_get(first);
        if (!add_listing(chooser, inner->steps, inner->step_count, error)) return false;
        g_sequence_remove(first);
    }
    return true;
}

static GArray *rank_functions(const ReportData *report, const Rows *functions) {
    g_autoptr(GArray) rows = report_table_rows(functions);
    const guint wanted = report_rank_rows(report, rows, callees_weight);
    GArray *ranking = g_array_sized_new(false, false, sizeof(uint32_t), wanted);
    for (guint i = 0; i < wanted; i++)
        g_array_append_vals(ranking,
                            &((const Row *)g_array_index(rows, TableRow, i).item)->function, 1);
    return ranking;
}

bool report_add_listings(ReportData *report, const Rows *functions, const GArray *inlined,
                         GError **error) {
    g_autoptr(GSequence) waiting = g_sequence_new(g_free);
    ListingChooser chooser = {report, waiting};
    for (uint32_t function = 0; function < report->profile->functions.count; function++)
        if (report->needs_listing[function] && !add_function(&chooser, function, error))
            return false;
    g_autoptr(GArray) compiled = rank_functions(report, functions);
    return add_ranked(&chooser, compiled, compiled_budget, error) &&
           add_ranked(&chooser, inlined, inlined_budget, error) && add_inner(&chooser, error);
}
