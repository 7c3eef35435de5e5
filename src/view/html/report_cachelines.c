#include "view/html/report_cachelines.h"

#include "analysis/cachelines.h"
#include "analysis/fields.h"
#include "view/common/profile_words.h"

#include <inttypes.h>

enum { MAX_LINES = 30, MAX_USERS = 24 };

static json_t *costs_json(const Cachelines *cachelines, const LineCosts *costs) {
    return json_pack("{sf ss so so so}", "percent", cachelines_percent(cachelines, costs),
                     "sharing", line_costs_sharing(costs), "misses", page_count(costs->misses),
                     "falseMisses", page_count(costs->misses - costs->true_misses), "stallCycles",
                     page_count(costs->stall_cycles));
}

static json_t *user_json(ReportData *report, const Cachelines *cachelines,
                         const CachelineUser *user) {
    json_t *ranges = json_array();
    unsigned first, last;
    for (LineBytes bytes = user->bytes; line_bytes_take_range(&bytes, &first, &last);)
        json_array_append_new(ranges, json_pack("[ii]", (int)first, (int)last));
    json_t *object = json_pack(
        "{so so ss so so so* so*}", "place", report_listed_place(report, user->location), "thread",
        page_owned_text(line_user_thread_text(report->profile, user->thread)), "access",
        line_use_kind_text(user->kind), "bytes", page_owned_text(line_bytes_text(user->bytes)),
        "ranges", ranges, "object",
        user->data ? page_owned_text(data_object_text(report->profile, user->data)) : NULL,
        "offset", user->data_offset == PROFILE_NO_OFFSET ? NULL : page_count(user->data_offset));
    char *field = user->typed ? typed_access_name(report->profile, user->typed) : NULL;
    if (field) json_object_set_new(object, "field", page_owned_text(field));
    json_object_update_new(object, costs_json(cachelines, &user->costs));
    return object;
}

static json_t *line_json(ReportData *report, const Cachelines *cachelines, const Cacheline *line) {
    const guint shown = MIN(line->users->len, MAX_USERS);
    json_t *users = json_array();
    for (guint i = 0; i < shown; i++)
        json_array_append_new(
            users, user_json(report, cachelines, &g_array_index(line->users, CachelineUser, i)));
    json_t *object = json_pack(
        "{so so so so so}", "address", json_sprintf("%" PRIx64, line->line->address), "size",
        page_count(line->line->size_bytes), "threads", page_count(line->thread_count), "users",
        users, "moreUsers", page_count(line->users->len - shown));
    json_object_update_new(object, costs_json(cachelines, &line->costs));
    return object;
}

bool report_add_cachelines(ReportData *report, GError **error) {
    if (report->profile->line_uses.count <= 1) return true;
    g_autoptr(Cachelines) cachelines = cachelines_new(report->profile, report->chosen, error);
    if (!cachelines) return false;
    json_t *lines = json_array();
    LineCosts rest = cachelines->others;
    for (guint i = 0; i < cachelines->lines->len; i++) {
        const Cacheline *line = &g_array_index(cachelines->lines, Cacheline, i);
        if (i < MAX_LINES && cachelines_percent(cachelines, &line->costs) >= report->min_percent)
            json_array_append_new(lines, line_json(report, cachelines, line));
        else
            line_costs_add(&rest, &line->costs);
    }
    page_add_data(report->data, "cachelines",
                  json_pack("{so so so}", "total", costs_json(cachelines, &cachelines->total),
                            "rest", costs_json(cachelines, &rest), "lines", lines));
    return true;
}
