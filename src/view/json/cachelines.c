#include "view/json/cachelines.h"

#include "analysis/fields.h"
#include "base/json.h"
#include "view/json/profile.h"

#include <inttypes.h>

static json_t *costs_json(const LineCosts *costs) {
    return json_pack("{so so so so ss}", "coherence_misses", json_count(costs->misses),
                     "true_misses", json_count(costs->true_misses), "false_misses",
                     json_count(costs->misses - costs->true_misses), "stall_cycles",
                     json_count(costs->stall_cycles), "sharing", line_costs_sharing(costs));
}

static json_t *bytes_json(LineBytes bytes) {
    json_t *ranges = json_array();
    for (unsigned first, last; line_bytes_take_range(&bytes, &first, &last);)
        json_array_append_new(ranges, json_pack("[ii]", (int)first, (int)last));
    return ranges;
}

static json_t *with_line(json_t *object, const Profile *profile, uint32_t file, uint32_t line) {
    json_object_set_new(object, "file",
                        file ? json_text(profile_file(profile, file)->path) : json_null());
    json_object_set_new(object, "line", line ? json_count(line) : json_null());
    return object;
}

static json_t *object_json(const Profile *profile, const CachelineUser *user) {
    if (!user->data) return json_null();
    const ProfileData *data = profile_data(profile, user->data);
    json_t *offset =
        user->data_offset == PROFILE_NO_OFFSET ? json_null() : json_count(user->data_offset);
    return with_line(json_pack("{so so}", "name", json_text(data->name), "offset", offset), profile,
                     data->file, data->line);
}

static json_t *user_json(const Profile *profile, const CachelineUser *user) {
    const ProfileThread *thread = profile_thread(profile, user->thread);
    json_t *object =
        json_pack("{so so so sb sb sb so so}", "tid", json_count(thread->tid), "command",
                  json_text(thread->name), "symbol",
                  json_text(profile_function(profile, user->location.function)->name), "reads",
                  (user->kind & LINE_READ) != 0, "writes", (user->kind & LINE_WRITTEN) != 0,
                  "locked", (user->kind & LINE_LOCKED) != 0, "bytes", bytes_json(user->bytes),
                  "object", object_json(profile, user));
    g_autofree char *field = user->typed ? typed_access_name(profile, user->typed) : NULL;
    json_object_set_new(object, "field", field ? json_text(field) : json_null());
    json_object_update_new(object, costs_json(&user->costs));
    return with_line(object, profile, user->location.file, user->location.line);
}

static json_t *line_json(const Profile *profile, const Cacheline *line) {
    json_t *users = json_array();
    for (guint i = 0; i < line->users->len; i++)
        json_array_append_new(users,
                              user_json(profile, &g_array_index(line->users, CachelineUser, i)));
    const uint32_t data = g_array_index(line->users, CachelineUser, 0).data;
    json_t *object =
        json_pack("{so so so so so}", "address", json_sprintf("0x%" PRIx64, line->line->address),
                  "pid", json_count(line->line->pid), "size", json_count(line->line->size_bytes),
                  "threads", json_count(line->thread_count), "object",
                  data ? json_text(profile_data(profile, data)->name) : json_null());
    json_object_update_new(object, costs_json(&line->costs));
    json_object_set_new(object, "accesses", users);
    return object;
}

json_t *cachelines_json(const ProfileView *view, const Cachelines *cachelines) {
    json_t *document = profile_json_heading(view), *rows = json_array();
    for (guint i = 0; i < cachelines->lines->len; i++) {
        const Cacheline *line = &g_array_index(cachelines->lines, Cacheline, i);
        if (cachelines_percent(cachelines, &line->costs) >= view->min_percent)
            json_array_append_new(rows, line_json(view->profile, line));
    }
    json_t *all = costs_json(&cachelines->total);
    json_object_set_new(all, "source", json_text(origin_name(ORIGIN_ESTIMATED)));
    json_object_set_new(document, "all_lines", all);
    json_object_set_new(document, "other_lines", costs_json(&cachelines->others));
    json_object_set_new(document, "rows", rows);
    return document;
}
