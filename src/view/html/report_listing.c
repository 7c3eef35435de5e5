#include "view/html/report_listing.h"

#include "view/common/jump_lanes.h"
#include "view/common/profile_words.h"
#include "view/html/page.h"

#include <inttypes.h>

enum { MAX_ROWS = 20000, MAX_TARGETS = 8 };

static void set_count(json_t *object, const char *key, uint64_t count) {
    if (count) json_object_set_new(object, key, page_count(count));
}

static void set_text(json_t *object, const char *key, const char *text) {
    if (*text) json_object_set_new(object, key, page_text(text));
}

static void set_address(json_t *object, uint64_t address) {
    if (address) json_object_set_new(object, "address", json_sprintf("%" PRIx64, address));
}

static json_t *costs_json(const ReportData *report, const uint64_t *costs) {
    json_t *object = json_object();
    for (uint32_t event = 0; event < report->all.event_count; event++)
        if (costs[event]) page_set_numbered(object, event, page_count(costs[event]));
    return object;
}

static json_t *targets_json(ReportData *report, const GArray *targets) {
    json_t *array = json_array();
    for (guint i = 0; i < MIN(targets->len, MAX_TARGETS); i++) {
        const ListingTarget *target = &g_array_index(targets, ListingTarget, i);
        json_t *object = json_pack("{sb}", "isLocal", target->row >= 0);
        if (target->function)
            json_object_set_new(object, "function", report_function(report, target->function));
        set_address(object, target->address);
        set_count(object, "count", target->count);
        json_array_append_new(array, object);
    }
    return array;
}

static void set_branch(ReportData *report, json_t *object, const ListingRow *row) {
    static const char *const kinds[BRANCH_KIND_COUNT] = {
        [BRANCH_CONDITIONAL] = "conditional",
        [BRANCH_JUMP] = "direct",
        [BRANCH_CALL] = "direct",
        [BRANCH_INDIRECT_JUMP] = "indirect",
        [BRANCH_INDIRECT_CALL] = "indirect",
        [BRANCH_RETURN] = "return",
    };
    // Without code, a jump shows only by having been taken.
    BranchKind kind = !*row->mnemonic && row->taken ? BRANCH_CONDITIONAL : row->branch;
    if (kind == BRANCH_NONE) return;
    json_object_set_new(object, "branch", json_string(kinds[kind]));
    set_count(object, "executed", row->executed);
    if (row->knows_taken && kind == BRANCH_CONDITIONAL)
        json_object_set_new(object, "taken", page_count(row->taken));
    if (row->knows_missed && (row->missed || (kind != BRANCH_JUMP && kind != BRANCH_CALL)))
        json_object_set_new(object, "missed", page_count(row->missed));
    if (!row->targets || kind == BRANCH_RETURN) return;
    json_object_set_new(object, "targets", targets_json(report, row->targets));
    set_count(object, "moreTargets", row->targets->len - MIN(row->targets->len, MAX_TARGETS));
}

static json_t *inlined_calls_json(ReportData *report, const GArray *calls) {
    json_t *array = json_array();
    for (guint i = 0; i < calls->len; i++) {
        const ListingInlinedCall *call = &g_array_index(calls, ListingInlinedCall, i);
        json_array_append_new(array, json_pack("{so so}", "function",
                                               report_function(report, call->function), "costs",
                                               costs_json(report, call->costs)));
    }
    return array;
}

static json_t *row_json(ReportData *report, const ListingRow *row) {
    if (row->kind == LISTING_GAP)
        return json_pack("{so*}", "host", row->host ? report_function(report, row->host) : NULL);
    json_t *object = json_pack("{so so so}", "file", report_file(report, row->file), "line",
                               page_count(row->line), "costs", costs_json(report, row->costs));
    if (row->kind == LISTING_SOURCE) {
        g_autofree char *text = source_line_text(row->text, true);
        if (row->text) json_object_set_new(object, "text", page_text(text));
        const uint32_t inlined = row->inlined_call ? row->inlined_call : row->inlined;
        if (inlined) json_object_set_new(object, "inlined", report_function(report, inlined));
        if (row->inlined_calls)
            json_object_set_new(object, "inlinedCalls",
                                inlined_calls_json(report, row->inlined_calls));
        return object;
    }
    json_object_set_new(object, "address", json_sprintf("%" PRIx64, row->address));
    set_text(object, "mnemonic", row->mnemonic);
    set_text(object, "operands", row->operands);
    if (row->knows_executed && !row->executed) json_object_set_new(object, "neverRan", json_true());
    set_branch(report, object, row);
    return object;
}

static json_t *rows_json(ReportData *report, const GArray *rows) {
    json_t *array = json_array();
    for (guint i = 0; i < rows->len; i++)
        json_array_append_new(array, row_json(report, listing_row(rows, i)));
    return array;
}

// The location of the call that the outermost copy of `function` at this location stands for.
static uint32_t inlined_at(const Profile *profile, uint32_t location, uint32_t function) {
    uint32_t call = 0;
    for (const ProfileLocation *at = profile_location(profile, location); at->inlined_at;
         at = profile_location(profile, at->inlined_at))
        if (at->function == function) call = at->inlined_at;
    return call;
}

typedef struct {
    uint32_t host, call; // the key; `call` is a location
    uint64_t address;    // of one of its instructions
} InlinedCopy;

static json_t *copies_json(ReportData *report, const Listing *listing) {
    ProfileTable copies;
    profile_table_init(&copies, sizeof(InlinedCopy), offsetof(InlinedCopy, address));
    for (guint i = 0; listing->hosts->len && i < listing->code->len; i++) {
        const ListingRow *row = listing_row(listing->code, i);
        const uint32_t call = inlined_at(report->profile, row->location, listing->function);
        if (row->kind != LISTING_INSTRUCTION || !call) continue;
        const uint32_t id =
            profile_table_intern(&copies, &(InlinedCopy){row->host, call, row->address});
        for (uint32_t event = 0; event < listing->event_count; event++)
            profile_table_add(&copies, id, event, row->costs[event]);
    }
    json_t *array = json_array();
    for (uint32_t id = 0; id < copies.count; id++) {
        const InlinedCopy *copy = profile_table_row(&copies, id);
        uint64_t costs[PROFILE_MAX_EVENTS] = {0};
        for (uint32_t event = 0; event < report->all.event_count; event++)
            costs[event] = profile_cost(&copies, id, event);
        json_t *place = report_place(
            report, report_charged_line(report, copy->host, copy->call, copy->address));
        json_object_set_new(place, "costs", costs_json(report, costs));
        json_array_append_new(array, place);
    }
    profile_table_clear(&copies);
    return array;
}

bool report_add_listing(ReportData *report, Listing *listing, const ListingStep *steps,
                        uint32_t step_count) {
    if (listing->source->len > MAX_ROWS) return false;
    json_t *copies = copies_json(report, listing);
    if (listing->code->len > MAX_ROWS) {
        g_array_set_size(listing->code, 0);
        g_ptr_array_add(listing->notes, g_strdup("Its instructions are too many for the page; "
                                                 "'misscope annotate' shows them."));
    }
    g_auto(GStrv) lanes = jump_lanes_draw(listing->code, true);
    json_t *part =
        json_pack("{so so so so so}", "totals", costs_json(report, listing->totals), "source",
                  rows_json(report, listing->source), "code", rows_json(report, listing->code),
                  "lanes", page_texts(lanes, listing->code->len), "notes",
                  page_texts((char **)listing->notes->pdata, listing->notes->len));
    json_object_set_new(part, "copies", copies);
    report->is_named[steps[0].function] = true;
    g_autoptr(GString) name = g_string_new(NULL);
    g_string_printf(name, "listing-%u", steps[0].function);
    for (const ListingStep *step = steps + 1; step < steps + step_count; step++)
        g_string_append_printf(name, "_%u.%u.%u", step->file, step->line, step->function);
    page_add_data(report->data, name->str, part);
    return true;
}
