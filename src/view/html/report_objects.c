#include "view/html/report_objects.h"

#include "analysis/rows.h"
#include "view/common/profile_words.h"
#include "view/html/page.h"

enum { ROWS_PER_EVENT = 8 };

static json_t *row_json(const Profile *profile, const Rows *rows, const Row *row) {
    g_autofree char *name = data_object_text(profile, row->data);
    json_t *self = json_array();
    for (uint32_t i = 0; i < rows->event_count; i++)
        json_array_append_new(self, page_count(row->self[i]));
    return json_pack("{so so}", "name", page_text(name), "self", self);
}

// The first few by each event, in the order of the first event.
static json_t *rows_json(const Profile *profile, Rows *rows) {
    g_autofree bool *is_kept = g_new0(bool, profile->data.count);
    for (uint32_t column = rows->event_count; column-- > 0;) {
        rows_sort(rows, column, false);
        for (uint32_t i = 0; i < MIN(rows->count, ROWS_PER_EVENT); i++)
            is_kept[rows->rows[i].data] |= rows->rows[i].self[column] != 0;
    }
    json_t *array = json_array();
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++)
        if (is_kept[row->data]) json_array_append_new(array, row_json(profile, rows, row));
    return array;
}

bool report_add_objects(ReportData *report, GError **error) {
    Profile *profile = report->profile;
    Selection misses = *report->chosen;
    misses.event_count = 0;
    for (const char *const *name = selection_data_events; *name; name++) {
        int event = profile_find_event(profile, *name);
        if (event >= 0) misses.events[misses.event_count++] = (uint32_t)event;
    }
    // Sampled addresses are no objects.
    if (!profile_sites_have_data(profile) || profile_data(profile, 1)->address ||
        !misses.event_count)
        return true;
    g_autoptr(Rows) rows = rows_new(profile, &misses, KEY_OBJECT, error);
    if (!rows) return false;
    json_t *events = json_array();
    for (uint32_t i = 0; i < misses.event_count; i++)
        json_array_append_new(events, json_integer(misses.events[i]));
    page_add_data(report->data, "objects",
                  json_pack("{so so}", "events", events, "rows", rows_json(profile, rows)));
    return true;
}
