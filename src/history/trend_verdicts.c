#include "history/trend_verdicts.h"

#include "analysis/judgement.h"
#include "model/event.h"

#include <string.h>

static bool is_of_event(const SeriesKey *key, SimEvent event) {
    return (key->origin == ORIGIN_SIMULATED || key->origin == ORIGIN_ESTIMATED) &&
           strcmp(key->metric, sim_events[event].name) == 0;
}

static JudgingTerms newest_terms(const SeriesKey *key, const GArray *points) {
    for (guint i = points->len; i-- > 0;)
        if (g_array_index(points, Point, i).terms.scope != FIGURE_UNKNOWN)
            return g_array_index(points, Point, i).terms;
    // An imported time, as from `stat`, is that of a whole run.
    if (is_of_event(key, SIM_TOTAL_CYCLES))
        return (JudgingTerms){FIGURE_OF_RUN, ROLE_TIME, .threshold = DEFAULT_THRESHOLD};
    return (JudgingTerms){0};
}

double trend_settle_terms(const SeriesKey *key, GArray *points, double asked) {
    JudgingTerms newest = newest_terms(key, points);
    if (newest.scope == FIGURE_UNKNOWN && asked < 0) return asked;
    double threshold = asked < 0 ? newest.threshold : asked;
    for (guint i = 0; newest.scope != FIGURE_UNKNOWN && i < points->len; i++) {
        Point *point = &g_array_index(points, Point, i);
        if (point->terms.scope == FIGURE_UNKNOWN || point->status != RESULT_OK)
            point->terms.scope = newest.scope;
        point->terms.role = newest.role;
        point->terms.threshold = threshold;
    }
    return least_counted_share(judge_repeatable(key->origin, 1, 1, 0), threshold);
}

static bool is_listed(const Trend *trend) {
    const JudgingTerms *terms = &trend_newest(trend)->terms;
    return terms->scope != FIGURE_UNKNOWN && terms->role == ROLE_LISTED;
}

// Equal for the series that one run of a benchmark gives.
static char *run_name(const SeriesKey *key) {
    return g_strjoin("\n", key->benchmark, key->machine, key->cpu_model, NULL);
}

static bool has_default_metrics(const GPtrArray *of_run) {
    bool has_instructions = false, has_cycles = false;
    for (guint i = 0; i < of_run->len; i++) {
        const Trend *trend = of_run->pdata[i];
        has_instructions |= is_of_event(&trend->key, SIM_INSTRUCTIONS);
        has_cycles |= is_of_event(&trend->key, SIM_CYCLES);
    }
    return has_instructions && has_cycles;
}

// Whether the time was measured across the change, which ends at the commit `last`, and did not
// move the same way there.
static bool outweighs(const Trend *time, const TrendChange *change, uint32_t last) {
    if (trend_point(time, 0)->commit > change->previous || trend_newest(time)->commit < last)
        return false;
    for (guint i = 0; i < time->changes->len; i++) {
        const TrendChange *own = trend_change(time, i);
        if (own->is_worse == change->is_worse && own->previous < last &&
            trend_point(time, own->levels.index)->commit > change->previous)
            return false;
    }
    return true;
}

static void drop_outweighed(Trend *trend, const Trend *time) {
    guint kept = 0;
    for (guint i = 0; i < trend->changes->len; i++) {
        TrendChange change = *trend_change(trend, i);
        if (!outweighs(time, &change, trend_point(trend, change.levels.index)->commit))
            g_array_index(trend->changes, TrendChange, kept++) = change;
    }
    g_array_set_size(trend->changes, kept);
}

// A run has several series of its time if the model's revision has changed.
static void decide_run(G_GNUC_UNUSED void *name, void *series, G_GNUC_UNUSED void *data) {
    const GPtrArray *of_run = series;
    if (!has_default_metrics(of_run)) return;
    for (guint t = 0; t < of_run->len; t++) {
        const Trend *time = of_run->pdata[t];
        if (trend_newest(time)->terms.margin > 0) continue; // too uncertain to outweigh anything
        for (guint i = 0; is_of_event(&time->key, SIM_TOTAL_CYCLES) && i < of_run->len; i++) {
            Trend *trend = of_run->pdata[i];
            if (is_listed(trend)) continue;
            if (is_of_event(&trend->key, SIM_INSTRUCTIONS) || is_of_event(&trend->key, SIM_CYCLES))
                drop_outweighed(trend, time);
        }
    }
}

void trends_let_time_decide(Trends *trends) {
    g_autoptr(GHashTable) runs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < trends->series->len; i++) {
        Trend *trend = trends->series->pdata[i];
        g_autofree char *name = run_name(&trend->key);
        GPtrArray *of_run = g_hash_table_lookup(runs, name);
        if (!of_run) g_hash_table_insert(runs, g_steal_pointer(&name), of_run = g_ptr_array_new());
        g_ptr_array_add(of_run, trend);
    }
    g_hash_table_foreach(runs, decide_run, NULL);
}
