#include "analysis/time_shares.h"

#include "base/numbers.h"

// The items of many lists, list after list. They are counted first, and then added.
typedef struct {
    size_t *ends; // by list; each starts where the one before ends
    size_t count;
} ListIndex;

struct TimeShares {
    const ProfileTimeline *timeline;
    TimelineTable table;
    double *factors; // by source, then by column

    ListIndex points_of_series; // in the next two, by rising interval
    uint8_t *intervals;
    uint64_t *amounts;
    ListIndex links_of_row; // in `links`
    uint32_t *links;        // indices in the timeline's
    uint32_t *stand_ins;    // by row: that whose links it uses; NULL if each has its own

    // Of the current row.
    uint32_t row, linked_row;
    IntervalSpan span;
    double runs[INTERVAL_LOG_MAX_INTERVALS];
};

// Turns the count of each list into its start, which adding its items then moves to its end.
static size_t start_lists(const ListIndex *index) {
    size_t total = 0;
    for (size_t i = 0; i < index->count; i++) {
        const size_t length = index->ends[i];
        index->ends[i] = total;
        total += length;
    }
    return total;
}

static size_t list_start(const ListIndex *index, size_t list) {
    return list ? index->ends[list - 1] : 0;
}

static const TimelineLink *link_at(const ProfileTimeline *timeline, uint32_t index) {
    return &g_array_index(timeline->links, TimelineLink, index);
}

static void index_points(TimeShares *shares) {
    const ProfileTimeline *timeline = shares->timeline;
    ListIndex *index = &shares->points_of_series;
    *index = (ListIndex){g_new0(size_t, timeline->series_count), timeline->series_count};
    for (uint32_t i = 0; i < timeline->log.count; i++)
        for (LogCursor entry = log_cursor(&timeline->log.pieces[i]); log_cursor_next(&entry);)
            if (entry.key < index->count) index->ends[entry.key]++;
    const size_t total = start_lists(index);
    shares->intervals = g_new(uint8_t, total);
    shares->amounts = g_new(uint64_t, total);
    for (uint32_t i = 0; i < timeline->log.count; i++) {
        for (LogCursor entry = log_cursor(&timeline->log.pieces[i]); log_cursor_next(&entry);) {
            if (entry.key >= index->count) continue;
            const size_t point = index->ends[entry.key]++;
            shares->intervals[point] = (uint8_t)i;
            shares->amounts[point] = entry.amount;
        }
    }
}

static void index_links(TimeShares *shares, uint32_t row_count) {
    const ProfileTimeline *timeline = shares->timeline;
    ListIndex *index = &shares->links_of_row;
    *index = (ListIndex){g_new0(size_t, row_count), row_count};
    for (uint32_t i = 0; i < timeline->links->len; i++) {
        const TimelineLink *link = link_at(timeline, i);
        for (uint32_t k = 0; link->table == shares->table && k < link->row_count; k++)
            index->ends[link->first_row + k]++;
    }
    shares->links = g_new(uint32_t, start_lists(index));
    for (uint32_t i = 0; i < timeline->links->len; i++) {
        const TimelineLink *link = link_at(timeline, i);
        for (uint32_t k = 0; link->table == shares->table && k < link->row_count; k++)
            shares->links[index->ends[link->first_row + k]++] = i;
    }
}

// A simulation logs an instruction's misses before it knows their data objects. So each site with
// an object is divided as all those of its instruction are together.
static void find_stand_ins(TimeShares *shares, const Profile *profile) {
    typedef struct {
        uint32_t thread, instruction, site;
    } PlainSite;
    ProfileTable plain;
    profile_table_init(&plain, sizeof(PlainSite), offsetof(PlainSite, site));
    shares->stand_ins = g_new(uint32_t, profile->sites.count);
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        // The site without data comes first.
        const uint32_t found =
            profile_table_intern(&plain, &(PlainSite){site->thread, site->instruction, id});
        shares->stand_ins[id] = ((PlainSite *)profile_table_row(&plain, found))->site;
    }
    profile_table_clear(&plain);
}

TimeShares *time_shares_new(const Profile *profile, TimelineTable table) {
    const ProfileTimeline *timeline = profile->timeline;
    TimeShares *shares = g_new(TimeShares, 1);
    *shares = (TimeShares){timeline, table,
                           .factors = g_new0(double, (size_t)TIMELINE_SOURCES *TIMELINE_COLUMNS)};
    for (guint i = 0; i < timeline->terms->len; i++) {
        const TimelineTerm *term = &g_array_index(timeline->terms, TimelineTerm, i);
        shares->factors[term->source * TIMELINE_COLUMNS + term->column] = term->factor;
    }
    index_points(shares);
    index_links(shares, table == TIMELINE_SITES ? profile->sites.count : profile->paths.count);
    if (table == TIMELINE_SITES && timeline->axis != AXIS_SAMPLE_TIME &&
        profile_sites_have_data(profile))
        find_stand_ins(shares, profile);
    return shares;
}

void time_shares_free(TimeShares *shares) {
    g_free(shares->factors);
    g_free(shares->points_of_series.ends);
    g_free(shares->intervals);
    g_free(shares->amounts);
    g_free(shares->links_of_row.ends);
    g_free(shares->links);
    g_free(shares->stand_ins);
    g_free(shares);
}

#define FOR_EACH_ITEM(item, index, list)                                                           \
    for (size_t item = list_start(index, list); item < (index)->ends[list]; item++)

// Returns the sum of what it added.
static double add_series(const TimeShares *shares, const TimelineLink *link, double factor,
                         double *weights) {
    double sum = 0;
    factor *= (double)link->share / TIMELINE_WHOLE_SHARE;
    FOR_EACH_ITEM(point, &shares->points_of_series, link->series) {
        const double weight = factor * (double)shares->amounts[point];
        weights[shares->intervals[point]] += weight;
        sum += weight;
    }
    return sum;
}

static uint32_t end_of_series(const TimeShares *shares, uint32_t series) {
    const ListIndex *points = &shares->points_of_series;
    const bool is_empty = list_start(points, series) == points->ends[series];
    return is_empty ? 0 : shares->intervals[points->ends[series] - 1] + 1U;
}

IntervalSpan time_shares_go_to(TimeShares *shares, uint32_t row) {
    const ProfileTimeline *timeline = shares->timeline;
    shares->row = row;
    shares->linked_row = shares->stand_ins ? shares->stand_ins[row] : row;
    IntervalSpan span = {UINT32_MAX, 0};
    FOR_EACH_ITEM(item, &shares->links_of_row, shares->linked_row) {
        const uint32_t series = link_at(timeline, shares->links[item])->series;
        const uint32_t end = end_of_series(shares, series);
        if (!end) continue;
        span.first =
            MIN(span.first, shares->intervals[list_start(&shares->points_of_series, series)]);
        span.end = MAX(span.end, end);
    }
    if (!span.end) span = (IntervalSpan){0, timeline_interval_count(timeline)};
    for (uint32_t i = span.first; i < span.end; i++) shares->runs[i] = 0;
    FOR_EACH_ITEM(item, &shares->links_of_row, shares->linked_row) {
        const TimelineLink *link = link_at(timeline, shares->links[item]);
        if (link->source == TIMELINE_RUNS) add_series(shares, link, 1, shares->runs);
    }
    return shares->span = span;
}

static double sum_of(const double *weights, uint32_t first, uint32_t end) {
    double sum = 0;
    for (uint32_t i = first; i < end; i++) sum += weights[i];
    return sum;
}

// Returns the sum of the weights, which is above 0.
static double find_weights(const TimeShares *shares, uint32_t column, double whole,
                           double *weights) {
    const IntervalSpan span = shares->span;
    for (uint32_t i = span.first; i < span.end; i++) weights[i] = 0;
    double placed = 0;
    uint32_t unplaced_from = span.first;
    FOR_EACH_ITEM(item, &shares->links_of_row, shares->linked_row) {
        const TimelineLink *link = link_at(shares->timeline, shares->links[item]);
        const double factor = shares->factors[link->source * TIMELINE_COLUMNS + column];
        if (factor > 0) placed += add_series(shares, link, factor, weights);
        // All the costs of a path are placed together, so the rest must have come afterwards.
        if (shares->table == TIMELINE_PATHS && link->source != TIMELINE_RUNS && placed > 0)
            unplaced_from = MAX(unplaced_from, end_of_series(shares, link->series));
    }
    if (unplaced_from == span.end) unplaced_from = span.first;
    const double runs = sum_of(shares->runs, unplaced_from, span.end);
    for (uint32_t i = unplaced_from; runs > 0 && whole > placed && i < span.end; i++)
        weights[i] += (whole - placed) * (shares->runs[i] / runs);
    // Nothing is known of the row, so it is spread evenly over the axis.
    for (uint32_t i = span.first; !(runs > 0) && !(placed > 0) && i < span.end; i++)
        weights[i] = (double)(timeline_boundary(shares->timeline, i + 1) -
                              timeline_boundary(shares->timeline, i));
    return sum_of(weights, span.first, span.end);
}

// What is added to a running sum before it is rounded down. It differs from row to row, or every
// single miss would go to the same end of the run. A path is entered before it runs, so its count
// is rounded up. The margin keeps whole numbers whole, despite errors of arithmetic.
static double rounding_offset(uint32_t row, uint32_t column) {
    const double margin = 0.01;
    const double random = (double)(row * HASH_MULTIPLIER) / (double)UINT64_MAX;
    return column == TIMELINE_COUNT_COLUMN ? 1 - margin : margin + random * (1 - 2 * margin);
}

void time_shares_divide(const TimeShares *shares, uint32_t column, uint64_t whole,
                        uint64_t by_interval[INTERVAL_LOG_MAX_INTERVALS]) {
    const IntervalSpan span = shares->span;
    uint64_t given = 0;
    if (span.end - span.first > 1) {
        double weights[INTERVAL_LOG_MAX_INTERVALS], sum = 0;
        const double scale = (double)whole / find_weights(shares, column, (double)whole, weights);
        const double offset = rounding_offset(shares->row, column);
        for (uint32_t i = span.first; i + 1 < span.end; i++) {
            sum += weights[i];
            const double so_far = sum * scale + offset;
            by_interval[i] = (so_far < (double)whole ? (uint64_t)so_far : whole) - given;
            given += by_interval[i];
        }
    }
    by_interval[span.end - 1] = whole - given;
}

Origin time_shares_origin(const ProfileTimeline *timeline, uint32_t event, Origin origin) {
    for (guint i = 0; timeline_interval_count(timeline) > 1 && i < timeline->terms->len; i++) {
        const TimelineTerm *term = &g_array_index(timeline->terms, TimelineTerm, i);
        if (term->column == event && !term->is_exact && origin == ORIGIN_SIMULATED)
            return ORIGIN_ESTIMATED;
    }
    return origin;
}
