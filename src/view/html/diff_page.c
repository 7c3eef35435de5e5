// Writes these parts, in which a function is a number for its name, and a pair is old, then new:
//
//   summary   {sides, events, names: {function: [name, short]}}
//   flame-N   the two call trees of event N (flame_frames.h)
//   rows-N    {functions, lines}, each {rows, leftOut}, and {sources}. A row is {function, costs,
//             ran}, and that of a line also has {place, text}. A source is as in diff_source.h, by
//             its function

#include "view/html/diff_page.h"

#include "base/distinct_names.h"
#include "base/numbers.h"
#include "view/common/profile_words.h"
#include "view/html/diff_source.h"
#include "view/html/flame_frames.h"
#include "view/html/page.h"

#include <string.h>

enum { OLD, NEW, SIDES };
enum { CHOSEN_FRAMES = 40000, OTHER_FRAMES = 10000, MAX_ROWS = 2000, MAX_SOURCES = 100 };

static const char *const usual_events[] = {"cycles", "instructions", "branch-misses",
                                           "L1-dcache-load-misses", "cache-misses"};

typedef struct {
    Profile *profiles[SIDES];
    Selection selections[SIDES]; // of the event that is being written
    double min_percent;
    GString *data;
    json_t *events;
    // Builds differ in their ids, so functions are matched by name.
    GPtrArray *names;
    GHashTable *number_of_name; // -> index + 1
    GHashTable *used_numbers;
} DiffPage;

static uint32_t number_of_name(DiffPage *page, const char *name) {
    guint found = GPOINTER_TO_UINT(g_hash_table_lookup(page->number_of_name, name));
    if (found) return found - 1;
    g_ptr_array_add(page->names, (char *)name);
    g_hash_table_insert(page->number_of_name, (char *)name, GUINT_TO_POINTER(page->names->len));
    return page->names->len - 1;
}

static uint32_t number_of_function(void *context, unsigned side, uint32_t function) {
    DiffPage *page = context;
    return number_of_name(page, profile_function(page->profiles[side], function)->name);
}

static const ProfileEvent *event_of(const DiffPage *page, unsigned side) {
    return profile_event(page->profiles[side], page->selections[side].events[0]);
}

static double least_cost(const DiffPage *page) {
    const uint64_t total = MAX(event_of(page, OLD)->total, event_of(page, NEW)->total);
    return (double)total * page->min_percent / 100;
}

static json_t *flame_json(DiffPage *page, uint32_t max_frames, GError **error) {
    g_autoptr(CallTree) old = call_tree_new(page->profiles[OLD], &page->selections[OLD], error);
    g_autoptr(CallTree) new =
        old ? call_tree_new(page->profiles[NEW], &page->selections[NEW], error) : NULL;
    if (!new) return NULL;
    json_t *frames = flame_frames_value(
        &(FlamePlan){{old, new}, SIDES, max_frames, least_cost(page), number_of_function, page});
    const json_t *functions = json_object_get(frames, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++)
        g_hash_table_add(page->used_numbers,
                         GUINT_TO_POINTER(json_integer_value(json_array_get(functions, i))));
    return frames;
}

static json_t *row_json(DiffPage *page, const DiffRow *row, SortKeys keys) {
    const uint32_t function = number_of_name(page, row->symbol ? row->symbol : "");
    g_hash_table_add(page->used_numbers, GUINT_TO_POINTER(function));
    json_t *object =
        json_pack("{so s[oo] s[bb]}", "function", page_count(function), "costs",
                  page_count(row->old), page_count(row->new), "ran", row->in_old, row->in_new);
    if (!(keys & KEY_LINE)) return object;
    const uint32_t line = row->in_new ? row->new_line : row->old_line;
    json_object_set_new(object, "place", page_owned_text(file_line_text(row->file, line)));
    json_object_set_new(object, "text", page_owned_text(source_line_text(row->text, false)));
    return object;
}

static GArray *diff_rows(DiffPage *page, SortKeys keys, GError **error) {
    return diff_profiles((DiffSide){page->profiles[OLD], &page->selections[OLD]},
                         (DiffSide){page->profiles[NEW], &page->selections[NEW]}, keys, error);
}

// The rows that changed most.
static json_t *rows_json(DiffPage *page, const GArray *rows, SortKeys keys) {
    json_t *kept = json_array();
    guint left_out = 0;
    for (guint i = 0; i < rows->len; i++) {
        const DiffRow *row = &g_array_index(rows, DiffRow, i);
        if (row->old == row->new) break;
        if (i < MAX_ROWS && (double)diff_row_change(row) >= least_cost(page))
            json_array_append_new(kept, row_json(page, row, keys));
        else
            left_out++;
    }
    return json_pack("{so so}", "rows", kept, "leftOut", page_count(left_out));
}

static json_t *sources_json(DiffPage *page, const GArray *functions, const GArray *lines) {
    SourceTexts texts;
    source_texts_init(&texts, page->profiles[NEW]);
    json_t *sources = json_object();
    for (guint i = 0; i < MIN(functions->len, MAX_SOURCES); i++) {
        const DiffRow *row = &g_array_index(functions, DiffRow, i);
        json_t *source = row->symbol ? diff_source_json(lines, row->symbol, &texts) : NULL;
        if (source) page_set_numbered(sources, number_of_name(page, row->symbol), source);
    }
    source_texts_clear(&texts);
    return sources;
}

static bool add_event(DiffPage *page, GError **error) {
    const size_t number = json_array_size(page->events);
    json_t *flame = flame_json(page, number ? OTHER_FRAMES : CHOSEN_FRAMES, error);
    if (!flame) return false;
    page_add_numbered_data(page->data, "flame", number, flame);
    const SortKeys by_line = KEY_SYMBOL | KEY_LINE;
    g_autoptr(GArray) functions = diff_rows(page, KEY_SYMBOL, error);
    g_autoptr(GArray) lines = functions ? diff_rows(page, by_line, error) : NULL;
    if (!lines) return false;
    const DiffRow total = diff_total(lines);
    json_t *rows = json_pack("{so}", "functions", rows_json(page, functions, KEY_SYMBOL));
    json_object_set_new(rows, "lines", rows_json(page, lines, by_line));
    json_object_set_new(rows, "sources", sources_json(page, functions, lines));
    page_add_numbered_data(page->data, "rows", number, rows);
    g_autoptr(GPtrArray) caveats =
        diff_caveats((DiffSide){page->profiles[OLD], &page->selections[OLD]},
                     (DiffSide){page->profiles[NEW], &page->selections[NEW]});
    json_array_append_new(
        page->events, json_pack("{so s[ss] s[oo] so}", "name", page_text(event_of(page, NEW)->name),
                                "origins", origin_name(event_of(page, OLD)->origin),
                                origin_name(event_of(page, NEW)->origin), "costs",
                                page_count(total.old), page_count(total.new), "caveats",
                                page_texts((char **)caveats->pdata, caveats->len)));
    return true;
}

static bool add_events(DiffPage *page, GError **error) {
    const uint32_t chosen = page->selections[NEW].events[0];
    if (!add_event(page, error)) return false;
    for (size_t i = 0; i < G_N_ELEMENTS(usual_events); i++) {
        const int old = selection_find_event(page->profiles[OLD], usual_events[i]);
        const int new = selection_find_event(page->profiles[NEW], usual_events[i]);
        if (old < 0 || new < 0 || (uint32_t) new == chosen) continue;
        page->selections[OLD].events[0] = (uint32_t)old;
        page->selections[NEW].events[0] = (uint32_t) new;
        if (!add_event(page, error)) return false;
    }
    return true;
}

// Short names are made distinct over both profiles together.
static json_t *names_json(const DiffPage *page) {
    g_autoptr(DistinctNames) distinct = distinct_names_new();
    g_autoptr(GArray) used = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 0; number < page->names->len; number++) {
        if (!g_hash_table_contains(page->used_numbers, GUINT_TO_POINTER(number))) continue;
        distinct_names_add(distinct, page->names->pdata[number]);
        g_array_append_val(used, number);
    }
    json_t *names = json_object();
    for (guint i = 0; i < used->len; i++) {
        const uint32_t number = g_array_index(used, uint32_t, i);
        const char *name = page->names->pdata[number];
        const char *shown =
            page->profiles[NEW]->shows_full_names ? name : distinct_names_get(distinct, name);
        page_set_numbered(names, number,
                          json_pack("[oo]", page_text(name), page_function_name(shown)));
    }
    return names;
}

static json_t *side_json(const DiffPage *page, unsigned side) {
    const Profile *profile = page->profiles[side];
    const Selection *selection = &page->selections[side];
    return json_pack("{so so so sb sb sb}", "command", page_text(profile->command), "recordedAt",
                     page_text(profile->recorded_at), "notes", page_profile_notes(profile),
                     "hasCalls", profile->has_calls, "hasPaths", profile->has_paths,
                     "hasChosenFunctions", selection->functions != NULL);
}

GString *diff_page_new(DiffSide old, DiffSide new, double min_percent, GError **error) {
    g_autoptr(GString) data = g_string_new(NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) used_numbers = g_hash_table_new(NULL, NULL);
    json_auto_t *events = json_array();
    DiffPage page = {.profiles = {old.profile, new.profile},
                     .selections = {*old.selection, *new.selection},
                     .min_percent = min_percent,
                     .data = data,
                     .events = events,
                     .names = names,
                     .number_of_name = numbers,
                     .used_numbers = used_numbers};
    old.profile->is_for_sharing = new.profile->is_for_sharing = true;
    number_of_name(&page, ""); // the root's number is 0
    if (!add_events(&page, error)) return NULL;
    page_add_data(data, "summary",
                  json_pack("{s[oo] sO so}", "sides", side_json(&page, OLD), side_json(&page, NEW),
                            "events", events, "names", names_json(&page)));
    const char *before = old.profile->command, *after = new.profile->command;
    g_autofree char *title = strcmp(before, after) != 0
                                 ? g_strdup_printf("%s → %s", before, after)
                                 : g_strdup_printf("Two runs%s%s", *after ? " of " : "", after);
    return page_new("diff", title, data);
}
