#include "analysis/time_ranges.h"

#include "base/error.h"
#include "profile/heap_events.h"

#include <math.h>
#include <string.h>

typedef struct {
    double start, stop;
} TimeRange;

// timeline_percent() or timeline_time().
typedef double BoundaryFinder(const ProfileTimeline *timeline, uint32_t interval);

// Takes digits with perhaps a point, and moves past them.
static bool take_number(const char **at, double *number) {
    const size_t length = strspn(*at, "0123456789.");
    g_autofree char *digits = g_strndup(*at, length);
    char *end;
    *number = g_ascii_strtod(digits, &end);
    *at += length;
    return length && !*end && isfinite(*number);
}

static bool take(const char **at, char expected) {
    if (**at != expected) return false;
    ++*at;
    return true;
}

// A%-B%, A%/N, or A% for the first such slice.
static bool parse_percentages(const char *at, TimeRange *range) {
    double first, second = 1;
    if (!take_number(&at, &first) || !take(&at, '%')) return false;
    if (take(&at, '-')) {
        range->start = first;
        return take_number(&at, &range->stop) && take(&at, '%') && !*at;
    }
    if (take(&at, '/') && (!take_number(&at, &second) || second < 1 || second != floor(second)))
        return false;
    *range = (TimeRange){first * (second - 1), first * second};
    return !*at;
}

static bool parse_times(const char *at, TimeRange *range) {
    *range = (TimeRange){0, INFINITY};
    if (*at != ',' && !take_number(&at, &range->start)) return false;
    if (!*at) return true;
    return take(&at, ',') && (!*at || take_number(&at, &range->stop)) && !*at;
}

static void choose(const ProfileTimeline *timeline, BoundaryFinder *boundary, TimeRange range,
                   IntervalSet *chosen) {
    const uint32_t count = timeline_interval_count(timeline);
    const double range_middle =
        (MAX(range.start, boundary(timeline, 0)) + MIN(range.stop, boundary(timeline, count))) / 2;
    uint32_t around_middle = 0;
    bool has_any = false;
    for (uint32_t i = 0; i < count; i++) {
        const double middle = (boundary(timeline, i) + boundary(timeline, i + 1)) / 2;
        if (middle >= range.start && middle < range.stop) has_any = chosen->has[i] = true;
        if (boundary(timeline, i) <= range_middle) around_middle = i;
    }
    if (!has_any) chosen->has[around_middle] = true;
}

static bool misspelt(const char *range, GError **error) {
    return error_set(error, ERROR_BAD_INPUT,
                     "--time cannot read '%s'; give percentages such as 10%%-20%% or 10%%/2 with "
                     "commas between them, or START,STOP with spaces between ranges",
                     range);
}

static bool choose_range(const ProfileTimeline *timeline, const char *text, bool is_percent,
                         IntervalSet *chosen, GError **error) {
    TimeRange range;
    if (!(is_percent ? parse_percentages : parse_times)(text, &range)) return misspelt(text, error);
    if (range.start >= range.stop)
        return error_set(error, ERROR_BAD_INPUT, "--time %s does not end after it starts", text);
    // The last of 3.4%/30 and its like ends a little late.
    if (is_percent && (range.start >= 100 || (range.stop > 100 && !strchr(text, '/'))))
        return error_set(error, ERROR_BAD_INPUT, "--time %s goes past 100%%", text);
    const uint32_t count = timeline_interval_count(timeline);
    if (!is_percent && (range.start >= timeline_time(timeline, count) ||
                        range.stop <= timeline_time(timeline, 0))) {
        g_autofree char *start = time_boundary_text(timeline, 0);
        g_autofree char *stop = time_boundary_text(timeline, count);
        return error_set(error, ERROR_BAD_INPUT,
                         "--time %s lies outside the run, which goes from %s to %s, in %s", text,
                         start, stop, time_axis_words(timeline));
    }
    choose(timeline, is_percent ? timeline_percent : timeline_time, range, chosen);
    return true;
}

bool time_ranges_choose(const ProfileTimeline *timeline, const char *text, IntervalSet *chosen,
                        GError **error) {
    const bool is_percent = strchr(text, '%');
    g_auto(GStrv) ranges = g_strsplit_set(text, is_percent ? ", " : " ", -1);
    bool has_any = false;
    *chosen = (IntervalSet){0};
    for (char **range = ranges; *range; range++) {
        if (!**range) continue;
        if (!choose_range(timeline, *range, is_percent, chosen, error)) return false;
        has_any = true;
    }
    return has_any || misspelt(text, error);
}

// The decimals that put a boundary well within the shortest of the intervals from `first` - 1 to
// `end`. Rounding then moves it past no interval's middle.
static int decimals_for(const ProfileTimeline *timeline, BoundaryFinder *boundary, uint32_t first,
                        uint32_t end) {
    enum { MOST_DECIMALS = 12 };
    double shortest = INFINITY;
    for (uint32_t i = MAX(first, 1) - 1; i <= end && i < timeline_interval_count(timeline); i++)
        shortest = MIN(shortest, boundary(timeline, i + 1) - boundary(timeline, i));
    return (int)CLAMP(ceil(-log10(shortest / 2)), 0, MOST_DECIMALS);
}

char *time_range_text(const ProfileTimeline *timeline, uint32_t first, uint32_t end) {
    const int decimals = MAX(decimals_for(timeline, timeline_percent, first, end), 1);
    return g_strdup_printf("%.*f%%-%.*f%%", decimals, timeline_percent(timeline, first), decimals,
                           timeline_percent(timeline, end));
}

char *time_ranges_text(const ProfileTimeline *timeline, const IntervalSet *chosen) {
    GString *text = g_string_new(NULL);
    const uint32_t count = timeline_interval_count(timeline);
    for (uint32_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && chosen->has[end];) end++;
        if (end == first) continue;
        g_autofree char *range = time_range_text(timeline, first, end);
        g_string_append_printf(text, "%s%s", text->len ? "," : "", range);
    }
    return g_string_free(text, false);
}

char *time_boundary_text(const ProfileTimeline *timeline, uint32_t interval) {
    // The first and the last interval can be very short, and are left out of account.
    const uint32_t count = timeline_interval_count(timeline), skipped = count > 2 ? 2 : 0;
    const int decimals = timeline->units_per_second
                             ? 1 + decimals_for(timeline, timeline_time, skipped, count - skipped)
                             : 0;
    return g_strdup_printf("%.*f", decimals, timeline_time(timeline, interval));
}

const char *time_axis_words(const ProfileTimeline *timeline) {
    static const char *const words[AXIS_COUNT] = {
        [AXIS_ESTIMATED_TIME] = "seconds of estimated processor time",
        [AXIS_INSTRUCTIONS] = "instructions",
        [AXIS_SAMPLE_TIME] = "seconds on the clock of the samples",
    };
    return words[timeline->axis];
}

const ProfileTimeline *time_axis_of(Profile *profile, GError **error) {
    if (profile_is_of_heap(profile))
        error_set(error, ERROR_BAD_INPUT,
                  "a profile of the heap cannot be divided by time; 'misscope report --html FILE' "
                  "draws the heap over time");
    else if (profile_load_timeline(profile, error) && !profile->timeline)
        error_set(
            error, ERROR_BAD_INPUT,
            "the profile does not say when its costs arose. Those that this version of "
            "'misscope record' writes do, and so does perf.data with a time for every sample");
    return profile->timeline;
}
