#include "view/html/report_listing.h"

#include "analysis/listing.h"
#include "view/common/jump_lanes.h"
#include "view/common/profile_words.h"
#include "view/html/page.h"

#include <inttypes.h>

enum { MAX_ROWS = 20000, MAX_TARGETS = 8, MAX_CALLS = 4000 };

static void set_count(json_t *object, const char *key, uint64_t count) {
    if (count) json_object_set_new(object, key, page_count(count));
}

static void set_text(json_t *object, const char *key, const char *text) {
    if (*text) json_object_set_new(object, key, page_text(text));
}

static void set_address(json_t *object, uint64_t address) {
    if (address) json_object_set_new(object, "address", json_sprintf("%" PRIx64, address));
}

static void set_by_id(json_t *object, uint32_t id, json_t *value) {
    char key[16];
    g_snprintf(key, sizeof key, "%u", id);
    json_object_set_new(object, key, value);
}

static json_t *costs_json(const ReportData *report, const uint64_t *costs) {
    json_t *object = json_object();
    for (uint32_t event = 0; event < report->all.event_count; event++)
        if (costs[event]) set_by_id(object, event, page_count(costs[event]));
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

static json_t *row_json(ReportData *report, const ListingRow *row) {
    if (row->kind == LISTING_GAP) return json_object();
    json_t *object = json_pack("{so so so}", "file", page_count(row->file), "line",
                               page_count(row->line), "costs", costs_json(report, row->costs));
    if (row->kind == LISTING_SOURCE) {
        g_autofree char *text = source_line_text(row->text, true);
        if (row->text) json_object_set_new(object, "text", page_text(text));
        if (row->inlined)
            json_object_set_new(object, "inlined", report_function(report, row->inlined));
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

static json_t *files_json(const Profile *profile, const GArray *source) {
    json_t *files = json_object();
    for (guint i = 0; i < source->len; i++) {
        uint32_t file = listing_row(source, i)->file;
        if (!i || file != listing_row(source, i - 1)->file)
            set_by_id(files, file, page_text(profile_file(profile, file)->path));
    }
    return files;
}

// Sums the function's calls over threads. A row is a ProfileCall, and a column an event.
static void gather_calls(const ReportData *report, uint32_t function, ProfileTable *sums) {
    const ProfileTable *calls = &report->profile->calls;
    for (uint32_t id = 1; id < calls->count; id++) {
        const ProfileCall *call = profile_call(report->profile, id);
        if (call->caller != function || !selection_has_thread(&report->all, call->thread)) continue;
        ProfileCall key = {.callee = call->callee, .instruction = call->instruction};
        uint32_t sum = profile_table_intern(sums, &key);
        ((ProfileCall *)profile_table_row(sums, sum))->count += call->count;
        for (uint32_t event = 0; event < report->all.event_count; event++)
            profile_table_add(sums, sum, event, profile_cost(calls, id, event));
    }
}

static json_t *call_json(ReportData *report, const ProfileTable *sums, uint32_t id) {
    const ProfileCall *call = profile_table_row(sums, id);
    const ProfileInstruction *from = profile_instruction(report->profile, call->instruction);
    const ProfileLocation *location = profile_location(report->profile, from->location);
    uint64_t costs[PROFILE_MAX_EVENTS];
    for (uint32_t event = 0; event < report->all.event_count; event++)
        costs[event] = profile_cost(sums, id, event);
    json_t *object = json_pack("{so so so so}", "function", report_function(report, call->callee),
                               "file", page_count(location->file), "line",
                               page_count(location->line), "costs", costs_json(report, costs));
    set_address(object, from->address);
    set_count(object, "count", call->count);
    return object;
}

static json_t *calls_json(ReportData *report, Listing *listing) {
    ProfileTable sums;
    profile_table_init(&sums, sizeof(ProfileCall), offsetof(ProfileCall, count));
    gather_calls(report, listing->function, &sums);
    json_t *array = json_array();
    if (sums.count > MAX_CALLS)
        g_ptr_array_add(listing->notes, g_strdup_printf("Its %u calls are too many for the page; "
                                                        "'misscope annotate' shows them.",
                                                        sums.count));
    for (uint32_t id = 0; sums.count <= MAX_CALLS && id < sums.count; id++)
        json_array_append_new(array, call_json(report, &sums, id));
    profile_table_clear(&sums);
    return array;
}

bool report_add_listing(ReportData *report, uint32_t function, GError **error) {
    g_autoptr(Listing) listing =
        listing_new(report->profile, &report->all, function, SYNTAX_DEFAULT, error);
    if (!listing) return false;
    if (listing->source->len > MAX_ROWS) return true;
    if (listing->code->len > MAX_ROWS) {
        g_array_set_size(listing->code, 0);
        g_ptr_array_add(listing->notes, g_strdup("Its instructions are too many for the page; "
                                                 "'misscope annotate' shows them."));
    }
    g_auto(GStrv) lanes = jump_lanes_draw(listing->code, true);
    json_t *part = json_pack(
        "{so so so so so so}", "totals", costs_json(report, listing->totals), "files",
        files_json(report->profile, listing->source), "source", rows_json(report, listing->source),
        "code", rows_json(report, listing->code), "lanes", page_texts(lanes, listing->code->len),
        "calls", calls_json(report, listing));
    json_object_set_new(part, "notes",
                        page_texts((char **)listing->notes->pdata, listing->notes->len));
    report->is_named[function] = true;
    g_autofree char *name = g_strdup_printf("listing-%u", function);
    page_add_data(report->data, name, part);
    return true;
}
