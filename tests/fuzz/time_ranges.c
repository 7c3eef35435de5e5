// The libFuzzer target of the parser of --time. tests/cli/test_timeline.py builds and runs it.
#include "analysis/time_ranges.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ProfileTimeline *timeline = profile_timeline_new(AXIS_SAMPLE_TIME, 1000);
    for (uint64_t i = 1; i <= 50; i++) interval_log_piece(&timeline->log, i * i);
    timeline->end = 3000;
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    IntervalSet chosen, again;
    if (time_ranges_choose(timeline, text ? text : "", &chosen, &error)) {
        // What a view prints must select the same intervals.
        g_autofree char *printed = time_ranges_text(timeline, &chosen);
        g_assert(time_ranges_choose(timeline, printed, &again, NULL));
        g_assert(memcmp(&chosen, &again, sizeof chosen) == 0);
    } else {
        g_assert(error);
    }
    profile_timeline_free(timeline);
    return 0;
}
