#include "samples/sample_times.h"

enum { LEAST_SHIFT = 18 }; // a quarter of a millisecond, in which perf takes about one sample

void sample_times_set_now(SampleTimes *times, uint64_t time_ns) {
    if (!time_ns || time_ns == UINT64_MAX) sample_times_abandon(times);
    if (times->is_abandoned) return;
    times->now = time_ns;
    times->first = times->first ? MIN(times->first, time_ns) : time_ns;
    times->last = MAX(times->last, time_ns);
    unsigned shift = MAX(times->log.shift, LEAST_SHIFT);
    while ((times->last >> shift) - (times->first >> shift) >= INTERVAL_LOG_MAX_INTERVALS) shift++;
    interval_log_coarsen(&times->log, shift);
}

void sample_times_log(IntervalLog *log, uint32_t row, const UnloggedSamples *unlogged) {
    if (!unlogged->samples) return;
    LogPiece *piece = interval_log_piece(log, unlogged->time);
    log_piece_add(piece, sample_times_series(row, false), unlogged->cost);
    log_piece_add(piece, sample_times_series(row, true), unlogged->samples);
}

void sample_times_add(SampleTimes *times, uint32_t row, UnloggedSamples *unlogged, uint64_t cost) {
    if (!times->now) return;
    if (!unlogged->samples || (unlogged->time ^ times->now) >> times->log.shift) {
        sample_times_log(&times->log, row, unlogged);
        *unlogged = (UnloggedSamples){.time = times->now};
    }
    unlogged->cost += cost;
    unlogged->samples++;
}

void sample_times_abandon(SampleTimes *times) {
    interval_log_clear(&times->log);
    *times = (SampleTimes){.is_abandoned = true};
}

ProfileTimeline *sample_times_timeline(const SampleTimes *times, uint32_t row_count) {
    if (!times->now) return NULL;
    ProfileTimeline *timeline = profile_timeline_new(AXIS_SAMPLE_TIME, UINT64_C(1000000000));
    timeline->end = times->last + 1;
    timeline->series_count = sample_times_series(row_count, false);
    timeline->paths_are_exact = true;
    interval_log_merge(&timeline->log, &times->log);
    // Every interval gets a piece that starts where it does, also one in which the program slept.
    const unsigned shift = times->log.shift;
    for (uint64_t interval = times->first >> shift; interval <= times->last >> shift; interval++)
        interval_log_piece(&timeline->log, MAX(times->first, interval << shift));
    return timeline;
}
