#include "history/trend_means.h"

#include "history/series_identity.h"

#include <math.h>

// Ratios along a chain can add up to anything, and a mean must stay a finite number.
#define MAX_LOG 300

// Sums over the members, at one commit, of the logarithms of their values.
typedef struct {
    double moves;           // since each one's last value
    double shifts;          // the part of those that is due to breaks
    double joined, leaving; // of those that have their first or their last value here
    guint joined_count, leaving_count;
    bool has_value;
} MeanStep;

// A series that is ever 0 or below has no geometric mean.
static bool can_join(const Trend *trend) {
    bool has_value = false;
    for (guint i = 0; i < trend->points->len; i++) {
        if (trend_point(trend, i)->value <= 0) return false;
        has_value |= trend_point(trend, i)->status == RESULT_OK;
    }
    return has_value;
}

static void add_member(const Trend *trend, ResultUnit unit, MeanStep *steps) {
    double unit_log = log(series_unit(&trend->key).scale / unit.scale);
    MeanStep *last = NULL;
    double last_log = 0;
    for (guint i = 0; i < trend->points->len; i++) {
        const Point *point = trend_point(trend, i);
        if (point->status != RESULT_OK) continue;
        MeanStep *step = &steps[point->commit];
        double its_log = log(point->value) + unit_log;
        step->has_value = true;
        if (last) {
            step->moves += its_log - last_log;
        } else {
            step->joined += its_log;
            step->joined_count++;
        }
        last = step;
        last_log = its_log;
    }
    // In a noisy series, the move at a break is mostly noise unless it was found to be a step.
    for (guint i = 0; i < trend->breaks->len; i++) {
        const TrendBreak *found = trend_break(trend, i);
        if (found->index > 0 && (found->has_moved || trend_is_repeatable(trend)) &&
            found->before > 0)
            steps[trend_point(trend, found->index)->commit].shifts +=
                log(found->after / found->before);
    }
    g_assert(last);
    last->leaving += last_log;
    last->leaving_count++;
}

static GArray *chain_steps(const MeanStep *steps, guint commit_count) {
    GArray *points = g_array_new(false, false, sizeof(Point));
    double level = 0;  // the chained mean, from an arbitrary start
    double offset = 0; // that makes it equal the plain mean where the most members are present
    double sum = 0;    // over the members that are present
    guint count = 0, most = 0;
    for (uint32_t commit = 0; commit < commit_count; commit++) {
        const MeanStep *step = &steps[commit];
        if (!step->has_value) continue;
        if (count) level += (step->moves - step->shifts) / count;
        sum += step->moves + step->joined;
        count += step->joined_count;
        if (count >= most) {
            most = count;
            offset = sum / count - level;
        }
        g_array_append_val(points, ((Point){commit, RESULT_OK, "", "", "", level, 0, 1, NAN, {0}}));
        sum -= step->leaving;
        count -= step->leaving_count;
    }
    for (guint i = 0; i < points->len; i++) {
        Point *point = &g_array_index(points, Point, i);
        point->value = exp(CLAMP(point->value + offset, -MAX_LOG, MAX_LOG));
    }
    return points;
}

static void add_mean(Trends *trends, const GPtrArray *members, double least_share) {
    g_autofree MeanStep *steps = g_new0(MeanStep, trends->commits->len);
    SeriesKey key = ((const Trend *)members->pdata[0])->key;
    for (guint i = 0; i < members->len; i++) {
        const Trend *member = members->pdata[i];
        add_member(member, series_unit(&key), steps);
        if (member->key.origin == ORIGIN_SCALED) key.origin = ORIGIN_SCALED;
    }
    key.benchmark = "geometric mean";
    Trend *mean = trend_new(key, chain_steps(steps, trends->commits->len), least_share);
    mean->member_count = members->len;
    g_ptr_array_add(trends->means, mean);
}

void trends_add_means(Trends *trends, const TrendChoice *choice) {
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < trends->series->len; i++) {
        Trend *trend = trends->series->pdata[i];
        if (!can_join(trend)) continue;
        g_autofree char *name = series_quantity_identity(&trend->key);
        GPtrArray *members = g_hash_table_lookup(by_name, name);
        if (!members) {
            g_ptr_array_add(groups, members = g_ptr_array_new());
            g_hash_table_insert(by_name, g_steal_pointer(&name), members);
        }
        g_ptr_array_add(members, trend);
    }
    for (guint i = 0; i < groups->len; i++)
        if (((GPtrArray *)groups->pdata[i])->len > 1)
            add_mean(trends, groups->pdata[i], choice->least_share);
}
