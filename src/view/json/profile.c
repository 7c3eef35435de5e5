
#include "view/json/profile.h"

#include "base/json.h"
#include "view/json/finding_details.h"
#include "view/json/top_down.h"

#include <inttypes.h>
#include <math.h>

static json_t *text_or_null(const char *text) {
    return text && *text ? json_text(text) : json_null();
}

static json_t *count_or_null(uint64_t count) {
    return count ? json_count(count) : json_null();
}

// As text, since a kernel address fits no JSON number.
static json_t *address_or_null(uint64_t address) {
    return address ? json_sprintf("0x%" PRIx64, address) : json_null();
}

static const ProfileEvent *event_in(const ProfileView *view, uint32_t column) {
    return profile_event(view->profile, view->selection->events[column]);
}

static void set_event_of(json_t *object, const ProfileView *view, uint32_t column, json_t *value) {
    json_t *events = json_object_get(object, "events");
    if (!events) json_object_set_new(object, "events", events = json_object());
    g_autofree char *name = g_utf8_make_valid(event_in(view, column)->name, -1);
    json_object_set_new(events, name, value);
}

static json_t *event_json(const ProfileEvent *event) {
    json_t *object = json_pack("{so so}", "total", json_count(event->total), "source",
                               json_text(origin_name(event->origin)));
    if (event->samples) json_object_set_new(object, "samples", json_count(event->samples));
    if (event->high)
        json_object_set_new(object, "interval", json_count_pair(event->low, event->high));
    return object;
}

// `notes` holds the warnings too, as scripts have always found lost samples there.
void profile_json_add_remarks(json_t *object, const Profile *profile) {
    json_add_warnings(object, &profile->warnings);
    json_t *notes = json_copy(json_object_get(object, "warnings")),
           *own = json_texts(profile->notes);
    json_array_extend(notes, own);
    json_decref(own);
    json_object_set_new(object, "notes", notes);
    if (profile->time_part) json_object_set_new(object, "time", json_text(profile->time_part));
    if (*profile->model_revision)
        json_object_set_new(object, "model_revision", json_text(profile->model_revision));
}

json_t *profile_json_heading(const ProfileView *view) {
    const Profile *profile = view->profile;
    json_t *object = json_pack(
        "{si so so so}", "schema", 1, "command", text_or_null(profile->command), "cpu_model",
        text_or_null(profile->cpu_model), "event", json_text(event_in(view, 0)->name));
    profile_json_add_remarks(object, profile);
    json_object_update_new(object, event_json(event_in(view, 0)));
    for (uint32_t i = 0; i < view->selection->event_count; i++)
        set_event_of(object, view, i, event_json(event_in(view, i)));
    return object;
}

static void set_file_and_line(json_t *object, const Profile *profile, uint32_t file,
                              uint32_t line) {
    json_object_set_new(object, "file", text_or_null(profile_file(profile, file)->path));
    json_object_set_new(object, "line", count_or_null(line));
}

static json_t *dso_of(const Profile *profile, uint32_t binary) {
    return json_text(path_base_name(profile_binary(profile, binary)->path));
}

static json_t *costs_json(const Rows *rows, const Row *row, uint32_t column) {
    return json_pack("{so so}", "self", json_count(row->self[column]), "children",
                     rows->has_children ? json_count(row->children[column]) : json_null());
}

static void set_data_size(json_t *object, const ProfileData *data) {
    if (data->blocks) json_object_set_new(object, "blocks", json_count(data->blocks));
    if (data->bytes) json_object_set_new(object, "bytes", json_count(data->bytes));
}

static json_t *row_json(const ProfileView *view, const Rows *rows, const Row *row) {
    const Profile *profile = view->profile;
    const char *data = rows->keys & KEY_OBJECT ? profile_data(profile, row->data)->name : NULL;
    json_t *object =
        json_pack("{so so}", "symbol", text_or_null(row->symbol ? row->symbol : data), "dso",
                  row->symbol || rows->keys & KEY_DSO ? dso_of(profile, row->binary) : json_null());
    set_file_and_line(object, profile, row->file, row->line);
    json_object_update_new(object, costs_json(rows, row, 0));
    json_object_set_new(object, "command", text_or_null(row->command));
    const char *host = profile_function(profile, row->function)->name;
    if (row->symbol && row->symbol != host)
        json_object_set_new(object, "inlined_into", json_text(host));
    if (row->inlined) json_object_set_new(object, "inlined", json_true());
    if (profile_binary(profile, row->binary)->is_kernel)
        json_object_set_new(object, "kernel", json_true());
    if (event_in(view, 0)->samples)
        json_object_set_new(object, "samples", json_count(row->samples));
    if (row->calls) json_object_set_new(object, "calls", json_count(row->calls));
    if (rows->keys & (KEY_PROCESS | KEY_THREAD))
        json_object_set_new(object, "pid", json_count(row->pid));
    if (rows->keys & KEY_THREAD) json_object_set_new(object, "tid", json_count(row->tid));
    if (rows->keys & KEY_ADDRESS)
        json_object_set_new(object, "address", address_or_null(row->address));
    if (data) json_object_set_new(object, "object", json_text(data));
    if (data) set_data_size(object, profile_data(profile, row->data));
    for (uint32_t i = 0; rows->event_count > 1 && i < rows->event_count; i++)
        set_event_of(object, view, i, costs_json(rows, row, i));
    return object;
}

// NOLINTNEXTLINE(misc-no-recursion): tree_node_is_too_deep() ends it
static json_t *nodes_json(const ProfileView *view, CallTree *tree, TreeNode *parent,
                          double min_cost) {
    json_t *array = json_array();
    const GPtrArray *children = call_tree_children(tree, parent);
    for (guint i = 0; i < children->len; i++) {
        TreeNode *node = children->pdata[i];
        if ((double)node->cost < min_cost) break;
        const ProfileFunction *function = profile_function(view->profile, node->function);
        bool is_pruned =
            tree_node_is_too_deep(node) || (!node->is_whole && tree_node_is_recursive(node));
        json_array_append_new(
            array, json_pack("{so so so so sb sb so}", "symbol", json_text(function->name), "dso",
                             dso_of(view->profile, function->binary), "cost",
                             json_count(node->cost), "calls", count_or_null(node->calls),
                             "estimated", node->is_estimated, "inlined", node->is_inlined,
                             node->direction == TREE_CALLERS ? "callers" : "callees",
                             is_pruned ? json_null() : nodes_json(view, tree, node, min_cost)));
    }
    return array;
}

json_t *profile_json_tree(const ProfileView *view, CallTree *tree, TreeNode *root) {
    return nodes_json(view, tree, root, profile_view_tree_limit(view, root));
}

json_t *profile_json_rows(const ProfileView *view, const Rows *rows, const ReportStyle *style) {
    json_t *array = json_array();
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++) {
        if (!profile_view_shows_row(view, row, style)) continue;
        json_t *object = row_json(view, rows, row);
        if (style->tree)
            json_object_set_new(
                object, style->direction == TREE_CALLERS ? "callers" : "callees",
                profile_json_tree(view, style->tree,
                                  call_tree_of(style->tree, row->function, style->direction)));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *targets_json(const Profile *profile, const GArray *targets) {
    json_t *array = json_array();
    for (guint i = 0; i < targets->len; i++) {
        const ListingTarget *target = &g_array_index(targets, ListingTarget, i);
        const char *name =
            target->function ? profile_function(profile, target->function)->name : NULL;
        json_array_append_new(array, json_pack("{so so so so}", "symbol", text_or_null(name),
                                               "address", address_or_null(target->address), "count",
                                               count_or_null(target->count), "cost",
                                               count_or_null(target->cost)));
    }
    return array;
}

static json_t *inlined_calls_json(const Profile *profile, const GArray *calls) {
    json_t *array = json_array();
    for (guint i = 0; i < calls->len; i++) {
        const ListingInlinedCall *call = &g_array_index(calls, ListingInlinedCall, i);
        json_array_append_new(array,
                              json_pack("{so so}", "symbol",
                                        json_text(profile_function(profile, call->function)->name),
                                        "self", json_count(call->costs[0])));
    }
    return array;
}

static json_t *branch_json(const ListingRow *row) {
    static const char *const kinds[BRANCH_KIND_COUNT] = {
        [BRANCH_CONDITIONAL] = "conditional",
        [BRANCH_JUMP] = "jump",
        [BRANCH_CALL] = "call",
        [BRANCH_INDIRECT_JUMP] = "indirect-jump",
        [BRANCH_INDIRECT_CALL] = "indirect-call",
        [BRANCH_RETURN] = "return",
    };
    bool knows_taken = row->knows_taken && row->branch == BRANCH_CONDITIONAL;
    return json_pack("{ss so so so}", "kind", kinds[row->branch], "executed",
                     row->knows_executed || row->executed ? json_count(row->executed) : json_null(),
                     "taken", knows_taken ? json_count(row->taken) : json_null(), "missed",
                     row->knows_missed ? json_count(row->missed) : json_null());
}

static json_t *listing_row_json(const ProfileView *view, const ListingRow *row) {
    json_t *object = json_object();
    bool is_instruction = row->kind == LISTING_INSTRUCTION;
    g_autofree char *code = g_strchomp(g_strjoin(" ", row->mnemonic, row->operands, NULL));
    if (is_instruction) json_object_set_new(object, "address", address_or_null(row->address));
    // An instruction has the line that it was compiled from, wherever that is charged.
    const ProfileLocation *innermost = profile_location(view->profile, row->location);
    set_file_and_line(object, view->profile, is_instruction ? innermost->file : row->file,
                      is_instruction ? innermost->line : row->line);
    json_object_set_new(object, "text", text_or_null(is_instruction ? code : row->text));
    json_object_set_new(object, "self", json_count(row->costs[0]));
    for (uint32_t i = 0; view->selection->event_count > 1 && i < view->selection->event_count; i++)
        set_event_of(object, view, i, json_pack("{so}", "self", json_count(row->costs[i])));
    uint32_t inlined = is_instruction && innermost->inlined_at ? innermost->function : row->inlined;
    if (inlined)
        json_object_set_new(object, "inlined",
                            json_text(profile_function(view->profile, inlined)->name));
    if (row->inlined_calls)
        json_object_set_new(object, "inlined_calls",
                            inlined_calls_json(view->profile, row->inlined_calls));
    if (row->branch != BRANCH_NONE) json_object_set_new(object, "branch", branch_json(row));
    if (row->targets)
        json_object_set_new(object, "targets", targets_json(view->profile, row->targets));
    return object;
}

static json_t *listing_rows_json(const ProfileView *view, const GArray *rows, ListingKind kind) {
    json_t *array = json_array();
    for (guint i = 0; i < rows->len; i++)
        if (listing_row(rows, i)->kind == kind)
            json_array_append_new(array, listing_row_json(view, listing_row(rows, i)));
    return array;
}

json_t *profile_json_listing(const ProfileView *view, const Listing *listing) {
    const ProfileFunction *function = profile_function(view->profile, listing->function);
    json_t *object = json_pack("{so so}", "symbol", json_text(function->name), "dso",
                               dso_of(view->profile, function->binary));
    set_file_and_line(object, view->profile, function->file, function->line);
    json_object_update_new(
        object, json_pack("{so so so so}", "self", json_count(listing->totals[0]), "notes",
                          json_texts(listing->notes), "lines",
                          listing_rows_json(view, listing->source, LISTING_SOURCE), "instructions",
                          listing_rows_json(view, listing->code, LISTING_INSTRUCTION)));
    if (!listing->hosts->len) return object;
    json_t *hosts = json_array();
    for (guint i = 0; i < listing->hosts->len; i++) {
        uint32_t host = g_array_index(listing->hosts, ListingHost, i).function;
        json_array_append_new(hosts, json_text(profile_function(view->profile, host)->name));
    }
    json_object_set_new(object, "inlined_into", hosts);
    return object;
}

static json_t *diff_row_json(const DiffRow *row) {
    const char *status = !row->in_old ? "new" : !row->in_new ? "gone" : "both";
    return json_pack("{so so so so so so so so ss}", "symbol", text_or_null(row->symbol), "dso",
                     text_or_null(row->dso ? path_base_name(row->dso) : NULL), "file",
                     text_or_null(row->file), "line",
                     count_or_null(row->in_new ? row->new_line : row->old_line), "old_line",
                     count_or_null(row->old_line), "command", text_or_null(row->command), "old",
                     json_count(row->old), "new", json_count(row->new), "status", status);
}

json_t *profile_json_diff(const ProfileView *old, const ProfileView *new, const GArray *rows) {
    DiffRow total = diff_total(rows);
    json_t *array = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const DiffRow *row = &g_array_index(rows, DiffRow, i);
        if (percent_of(diff_row_change(row), MAX(total.old, total.new)) >= new->min_percent)
            json_array_append_new(array, diff_row_json(row));
    }
    g_auto(Warnings) of_both = {0};
    warnings_add_all(&of_both, &old->profile->warnings);
    warnings_add_all(&of_both, &new->profile->warnings);
    json_t *object = json_pack("{si so so so so}", "schema", 1, "event",
                               json_text(event_in(new, 0)->name), "old", profile_json_heading(old),
                               "new", profile_json_heading(new), "rows", array);
    g_autofree char *caveat = diff_model_caveat(old->profile, new->profile);
    if (caveat) warnings_add(&of_both, "%s", caveat);
    json_add_warnings(object, &of_both);
    return object;
}

static json_t *location_json(const Profile *profile, FindingLocation location) {
    const ProfileFunction *function = profile_function(profile, location.function);
    json_t *object = json_pack("{so}", "symbol", json_text(function->name));
    set_file_and_line(object, profile, location.file, location.line);
    json_object_set_new(object, "dso", dso_of(profile, function->binary));
    json_object_set_new(object, "address", address_or_null(location.address));
    return object;
}

// Counts stay integers, and ratios lose the digits that mean nothing.
static json_t *estimate_json(double value) {
    return value >= 100 || value == floor(value) ? json_count((uint64_t)round(MIN(value, 0x1p63)))
                                                 : json_real(round(value * 1e4) / 1e4);
}

static json_t *finding_json(const Profile *profile, const Finding *finding) {
    json_t *numbers = json_object(), *others = json_array();
    for (const FindingNumber *number = finding->numbers; number->name; number++)
        json_object_set_new(numbers, number->name, estimate_json(number->value));
    for (uint32_t i = 0; i < finding->other_line_count; i++)
        json_array_append_new(others, location_json(profile, finding->other_lines[i]));
    json_t *object = json_pack("{ss}", "kind", finding_kind_name(finding->kind));
    json_object_update_new(object, location_json(profile, finding->location));
    json_object_set_new(object, "callee", text_or_null(finding->callee));
    json_object_set_new(object, "time_share",
                        json_real(round(finding_time_share(finding) * 1e4) / 1e4));
    json_object_update_new(
        object,
        json_pack("{sf so so so so so so so}", "share", round(finding->share * 1e4) / 1e4,
                  "max_speedup", estimate_json(finding_max_speedup(finding)), "evidence",
                  json_text(finding->evidence->str), "advice", json_text(finding->advice->str),
                  "numbers", numbers, "other_lines", others, "caller",
                  finding->caller.line ? location_json(profile, finding->caller) : json_null(),
                  "object",
                  text_or_null(finding->data ? profile_data(profile, finding->data)->name : NULL)));
    return object;
}

json_t *profile_json_explanation(const ProfileView *view, const Explanation *explanation) {
    const Profile *profile = view->profile;
    json_t *findings = json_array();
    for (guint i = 0; i < explanation->findings->len; i++)
        json_array_append_new(findings, finding_json(profile, explanation->findings->pdata[i]));
    json_t *object = json_pack(
        "{si so so ss so so so so}", "schema", 1, "command", text_or_null(profile->command),
        "cpu_model", text_or_null(profile->cpu_model), "source", "estimated", "basis",
        json_text(explanation->basis), "findings", findings, "summary",
        json_text(explanation->summary), "unknown", json_texts(explanation->unknowns));
    finding_details_json_add(object, profile, explanation);
    json_object_set_new(object, "top_down",
                        top_down_json(profile, explanation->top_down, location_json));
    profile_json_add_remarks(object, profile);
    return object;
}

json_t *profile_json_report(const ProfileView *view, const Rows *rows, const ReportStyle *style) {
    json_t *document = profile_json_heading(view);
    if (style->is_whole_tree)
        json_object_set_new(document, "tree",
                            profile_json_tree(view, style->tree, call_tree_whole(style->tree)));
    if (rows) json_object_set_new(document, "rows", profile_json_rows(view, rows, style));
    return document;
}

void profile_json_print(const ProfileView *view, json_t *document) {
    json_append_document(view->out, document, JSON_REAL_PRECISION(15));
}
