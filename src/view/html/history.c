// The part "history" lists the commits, trends and changes. Each trend's chart is a part of its
// own, "trend-N", which the page unpacks only when it shows that trend.

#include "view/html/history.h"

#include "view/common/trend_chart.h"
#include "view/common/trend_words.h"
#include "view/html/chart.h"
#include "view/html/page.h"

static json_t *commit_list(const Trends *trends) {
    json_t *list = json_array();
    for (guint i = 0; i < trends->commits->len; i++) {
        const Commit *commit = trends_commit(trends, i);
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:s, s:o}", "hash", page_text(commit->hash), "name",
                            page_owned_text(commit_short_name(commit)), "day",
                            commit_day(commit).text, "subject", page_text(commit->subject)));
    }
    return list;
}

static json_t *change_value(const Trend *trend, const TrendChange *change) {
    const Change *levels = &change->levels;
    return json_pack("{s:i, s:i, s:o, s:o, s:s, s:s, s:b, s:b, s:b}", "commit",
                     trend_point(trend, levels->index)->commit, "previous", change->previous,
                     "before", page_owned_text(trend_value_text(trend->key.unit, levels->before)),
                     "after", page_owned_text(trend_value_text(trend->key.unit, levels->after)),
                     "share", trend_change_text(levels->before, levels->after).text, "word",
                     trend_change_word(change), "isWorse", change->is_worse, "isReconfigured",
                     change->is_reconfigured, "isGradual", change_is_gradual(change));
}

static json_t *change_list(const Trend *trend) {
    json_t *list = json_array();
    for (guint i = 0; i < trend->changes->len; i++)
        json_array_append_new(list, change_value(trend, trend_change(trend, i)));
    return list;
}

static json_t *break_list(const Trends *trends, const Trend *trend) {
    json_t *list = json_array();
    for (guint i = 0; i < trend->breaks->len; i++)
        json_array_append_new(
            list, page_owned_text(trend_break_text(trends, trend, trend_break(trend, i))));
    return list;
}

// Without the revision, so that choosing a place shows all of its series.
static char *place_of(const SeriesKey *key) {
    SeriesKey any_revision = *key;
    any_revision.model_revision = "";
    return series_machine_text(&any_revision);
}

static json_t *overall_value(const Trend *trend) {
    if (!trend->member_count) return json_null();
    TrendChange overall = trend_overall_change(trend);
    return change_value(trend, &overall);
}

static json_t *summary_of(const Trends *trends, const Trend *trend) {
    const SeriesKey *key = &trend->key;
    const Point *newest = trend_newest(trend);
    json_t *newest_text = newest->status == RESULT_OK
                              ? page_owned_text(trend_value_text(key->unit, newest->value))
                              : json_string(trend->is_failing ? result_status_name(newest->status)
                                                              : TREND_CLEARED_TEXT);
    return json_pack("{s:o, s:o, s:s, s:s, s:o, s:o, s:i, s:i, s:i, s:o, s:b, s:o, s:o, s:o, s:o}",
                     "benchmark", page_text(key->benchmark), "metric", page_text(key->metric),
                     "origin", origin_name(key->origin), "better", direction_name(key->better),
                     "place", page_owned_text(place_of(key)), "revision",
                     page_text(key->model_revision), "members", trend->member_count, "first",
                     trend_point(trend, 0)->commit, "last", newest->commit, "newest", newest_text,
                     "isFailing", trend->is_failing, "message", page_text(newest->message),
                     "changes", change_list(trend), "breaks", break_list(trends, trend), "overall",
                     overall_value(trend));
}

// With the commit and the value of each point that the chart has.
static json_t *chart_part(TrendCharts *charts, const Trend *trend) {
    json_t *commits = json_array(), *values = json_array();
    for (guint i = 0; i < trend->points->len; i++) {
        const Point *point = trend_point(trend, i);
        if (point->status != RESULT_OK) continue;
        json_array_append_new(commits, json_integer(point->commit));
        json_array_append_new(values,
                              page_owned_text(trend_value_text(trend->key.unit, point->value)));
    }
    return json_pack("{s:o, s:o, s:o}", "chart", chart_page_value(trend_chart(charts, trend)),
                     "commits", commits, "values", values);
}

GString *history_page_new(const Trends *trends, const char *title) {
    g_autoptr(GString) data = g_string_new(NULL);
    g_autoptr(TrendCharts) charts = trend_charts_new(trends);
    json_t *summaries = json_array();
    const GPtrArray *lists[] = {trends->means, trends->series};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++) {
            page_add_numbered_data(data, "trend", json_array_size(summaries),
                                   chart_part(charts, lists[list]->pdata[i]));
            json_array_append_new(summaries, summary_of(trends, lists[list]->pdata[i]));
        }
    page_add_data(data, "history",
                  json_pack("{s:o, s:o}", "commits", commit_list(trends), "trends", summaries));
    return page_new("history", title, data);
}
