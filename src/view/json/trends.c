// The objects of `history show --json` and `history changes --json`.
#include "view/json/trends.h"

#include "base/json.h"

#include <math.h>

// Counts stay integers. What is not finite is null.
static json_t *number(double value) {
    if (!isfinite(value)) return json_null();
    return value == floor(value) && fabs(value) < 0x1p63 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

static json_t *date_value(const Commit *commit) {
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(commit->date_s);
    g_autofree char *text = date ? g_date_time_format_iso8601(date) : NULL;
    return text ? json_string(text) : json_null();
}

static json_t *series_object(const SeriesKey *key) {
    return json_pack("{s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:o}", "benchmark",
                     json_text(key->benchmark), "metric", json_text(key->metric), "unit",
                     json_text(key->unit), "better", direction_name(key->better), "source",
                     origin_name(key->origin), "machine", json_text(key->machine), "cpu_model",
                     json_text(key->cpu_model), "model_revision",
                     *key->model_revision ? json_text(key->model_revision) : json_null());
}

static json_t *change_object(const Trends *trends, const Trend *trend, const TrendChange *change) {
    const Change *levels = &change->levels;
    const Commit *commit = trends_commit(trends, trend_point(trend, levels->index)->commit);
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:b}", "commit", json_text(commit->hash),
        "date", date_value(commit), "subject", json_text(commit->subject), "previous_commit",
        json_text(trends_commit(trends, change->previous)->hash), "before", number(levels->before),
        "after", number(levels->after), "change",
        number(change_share(levels->before, levels->after)), "regression", change->is_worse,
        "reconfigured", change->is_reconfigured, "gradual", change_is_gradual(change));
}

static json_t *break_object(const Trends *trends, const Trend *trend, const TrendBreak *found) {
    const Commit *commit = trends_commit(trends, trend_point(trend, found->index)->commit);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "next_commit", json_text(commit->hash),
                     "previous_commit", json_text(trends_commit(trends, found->previous)->hash),
                     "reason", json_text(found->reason), "before", number(found->before), "after",
                     number(found->after), "change",
                     number(change_share(found->before, found->after)), "moved", found->has_moved);
}

static json_t *all_breaks(const Trends *trends) {
    g_autoptr(GArray) list = trends_list_breaks(trends);
    json_t *array = json_array();
    for (guint i = 0; i < list->len; i++) {
        const ListedBreak *listed = &g_array_index(list, ListedBreak, i);
        json_t *object = series_object(&listed->trend->key);
        json_object_update_new(object, break_object(trends, listed->trend, listed->found));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *point_object(const Trends *trends, const Point *point) {
    const Commit *commit = trends_commit(trends, point->commit);
    json_t *object =
        json_pack("{s:o, s:o, s:s, s:o, s:o, s:I}", "commit", json_text(commit->hash), "date",
                  date_value(commit), "status", result_status_name(point->status), "value",
                  number(point->value), "spread", number(point->spread), "repeats",
                  (json_int_t)point->repeats);
    if (point->status != RESULT_OK)
        json_object_set_new(object, "message", json_text(point->message));
    return object;
}

static void print_document(GString *out, json_t *document) {
    json_append_document(out, document, JSON_REAL_PRECISION(15));
}

void trends_print_changes_json(GString *out, const Trends *trends) {
    g_autoptr(GArray) list = trends_list_changes(trends);
    json_t *changes = json_array(), *failing = json_array(), *vanished = json_array();
    for (guint i = 0; i < list->len; i++) {
        const ListedChange *listed = &g_array_index(list, ListedChange, i);
        json_t *object = series_object(&listed->trend->key);
        json_object_update_new(object, change_object(trends, listed->trend, listed->change));
        json_array_append_new(changes, object);
    }
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        if (!trend->is_failing && !trend->has_vanished) continue;
        json_t *object = series_object(&trend->key);
        json_object_update_new(object, point_object(trends, trend_newest(trend)));
        json_array_append_new(trend->is_failing ? failing : vanished, object);
    }
    print_document(out,
                   json_pack("{s:i, s:o, s:o, s:o, s:o}", "schema", 1, "changes", changes, "breaks",
                             all_breaks(trends), "failing", failing, "vanished", vanished));
}

static json_t *trend_list(const Trends *trends, const GPtrArray *list) {
    json_t *array = json_array();
    for (guint i = 0; i < list->len; i++) {
        const Trend *trend = list->pdata[i];
        json_t *object = series_object(&trend->key), *points = json_array(),
               *changes = json_array();
        for (guint j = 0; j < trend->points->len; j++)
            json_array_append_new(points, point_object(trends, trend_point(trend, j)));
        for (guint j = 0; j < trend->changes->len; j++)
            json_array_append_new(changes, change_object(trends, trend, trend_change(trend, j)));
        json_object_set_new(object, "points", points);
        json_object_set_new(object, "changes", changes);
        json_t *breaks = json_array();
        for (guint j = 0; j < trend->breaks->len; j++)
            json_array_append_new(breaks, break_object(trends, trend, trend_break(trend, j)));
        json_object_set_new(object, "breaks", breaks);
        if (trend->member_count) {
            Change overall = trend_overall_change(trend).levels;
            json_object_set_new(object, "change",
                                number(change_share(overall.before, overall.after)));
        }
        json_array_append_new(array, object);
    }
    return array;
}

void trends_print_json(GString *out, const Trends *trends) {
    print_document(out, json_pack("{s:i, s:o, s:o}", "schema", 1, "series",
                                  trend_list(trends, trends->series), "means",
                                  trend_list(trends, trends->means)));
}
