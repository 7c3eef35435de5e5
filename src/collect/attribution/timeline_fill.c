// Most of a large program's code runs in one interval only. All such rows of an interval share one
// series, and neighbours share a link, so they take almost no room. The other rows get the series
// of their *owners*: the blocks that hold them, or their nodes of the path tree.
#include "collect/attribution/timeline_fill.h"

#include "trace/definition.h"

// In which intervals something has run: none, or the one with this number less 1, or several.
typedef uint8_t Presence;
enum { ABSENT = 0, IN_SEVERAL = UINT8_MAX };

struct TimelineFiller {
    Profile *profile;
    ProfileTimeline *timeline;
};

// One log on its way into the timeline.
typedef struct {
    ProfileTimeline *timeline;
    TimelineTable table;
    IntervalLog *log;
    const ThreadCosts *costs; // with `sites`, for blocks
    SiteFinder sites;
    const uint32_t *path_ids; // for paths

    GArray *owners;     // the Presence of each
    Presence *rows;     // likewise
    uint32_t first_row; // of those that are not ABSENT
    uint32_t end_row;
} LogConverter;

static Presence joined(Presence one, Presence other) {
    return one == ABSENT || one == other ? other : IN_SEVERAL;
}

// The first series are those of the intervals, by their numbers.
static uint32_t interval_number(const ProfileTimeline *timeline, const LogPiece *piece) {
    const uint64_t number = piece->start >> timeline->log.shift;
    g_assert(number < INTERVAL_LOG_MAX_INTERVALS);
    return (uint32_t)number;
}

TimelineFiller *timeline_filler_new(Profile *profile, const IntervalClock *clock,
                                    const CpuModel *model, const GPtrArray *threads) {
    if (!clock->position) return NULL;
    const bool is_time = clock->axis == AXIS_ESTIMATED_TIME;
    ProfileTimeline *timeline = profile->timeline =
        profile_timeline_new(clock->axis, is_time ? model->clock_mhz * UINT64_C(1000000) : 0);
    timeline->end = clock->position;
    timeline->paths_are_exact = !clock->paths_are_inexact;
    timeline->series_count = INTERVAL_LOG_MAX_INTERVALS;
    timeline->log.shift = clock->shift;
    interval_log_piece(&timeline->log, 0);
    for (guint i = 0; i < threads->len; i++) {
        const IntervalLog *log = &((const ThreadCosts *)threads->pdata[i])->log;
        for (uint32_t piece = 0; piece < log->count; piece++)
            interval_log_piece(&timeline->log, log->pieces[piece].start);
    }
    for (uint32_t i = 0; i < timeline->log.count; i++) {
        LogPiece *piece = &timeline->log.pieces[i];
        log_piece_add(piece, interval_number(timeline, piece), 1);
    }
    return g_memdup2(&(TimelineFiller){profile, timeline}, sizeof(TimelineFiller));
}

static const Block *block_of(const LogConverter *converter, uint32_t owner) {
    return code_map_located(converter->sites.code, owner)->block;
}

// Returns their number. That of a block is its number of instructions.
static unsigned rows_of(const LogConverter *converter, uint32_t owner,
                        uint32_t rows[BLOCK_MAX_INSTRUCTIONS]) {
    if (converter->table == TIMELINE_PATHS) {
        rows[0] = converter->path_ids[owner];
        return rows[0] != 0;
    }
    const unsigned count = block_of(converter, owner)->instruction_count;
    for (unsigned i = 0; i < count; i++)
        rows[i] = converter->sites.site(converter->sites.self, owner, i);
    return count;
}

static void find_presence_of_owners(LogConverter *converter) {
    GArray *owners = converter->owners;
    for (uint32_t i = 0; i < converter->log->count; i++) {
        const LogPiece *piece = &converter->log->pieces[i];
        const Presence here = (Presence)(interval_number(converter->timeline, piece) + 1);
        for (LogCursor entry = log_cursor(piece); log_cursor_next(&entry);) {
            const uint32_t owner = log_key_owner(entry.key);
            if (owner >= owners->len) g_array_set_size(owners, owner + 1);
            Presence *presence = &g_array_index(owners, Presence, owner);
            *presence = joined(*presence, here);
        }
    }
}

// Blocks overlap, so one that ran in a single interval may have rows that ran in others. It then
// needs its series too, and from here on counts as IN_SEVERAL.
static void find_presence_of_rows(LogConverter *converter) {
    Presence *owners = (Presence *)converter->owners->data;
    uint32_t rows[BLOCK_MAX_INSTRUCTIONS];
    for (uint32_t owner = 0; owner < converter->owners->len; owner++) {
        for (unsigned i = owners[owner] ? rows_of(converter, owner, rows) : 0; i-- > 0;) {
            converter->rows[rows[i]] = joined(converter->rows[rows[i]], owners[owner]);
            converter->first_row = MIN(converter->first_row, rows[i]);
            converter->end_row = MAX(converter->end_row, rows[i] + 1);
        }
    }
    for (uint32_t owner = 0; owner < converter->owners->len; owner++) {
        if (owners[owner] == ABSENT || owners[owner] == IN_SEVERAL) continue;
        for (unsigned i = rows_of(converter, owner, rows); i-- > 0;)
            if (converter->rows[rows[i]] == IN_SEVERAL) owners[owner] = IN_SEVERAL;
    }
}

static void link_rows_of_one_interval(const LogConverter *converter) {
    for (uint32_t row = converter->first_row, end; row < converter->end_row; row = end) {
        const Presence presence = converter->rows[row];
        for (end = row + 1; end < converter->end_row && converter->rows[end] == presence;) end++;
        if (presence != ABSENT && presence != IN_SEVERAL)
            timeline_link(converter->timeline,
                          (TimelineLink){converter->table, row, end - row, presence - 1U,
                                         TIMELINE_RUNS, TIMELINE_WHOLE_SHARE});
    }
}

// The work of a block is shared among its instructions as in the profile.
static void share_work(const LogConverter *converter, uint32_t block, uint64_t shares[]) {
    const uint64_t work = MAX(key_counts_get(&converter->costs->work, block), 1);
    block_share_work(block_of(converter, block), work, shares);
    for (unsigned i = 0; i < block_of(converter, block)->instruction_count; i++)
        shares[i] = (uint64_t)((unsigned __int128)shares[i] * TIMELINE_WHOLE_SHARE / work);
}

static void link_series(const LogConverter *converter, uint64_t key, uint32_t series) {
    const uint32_t owner = log_key_owner(key), source = log_key_source(key);
    const bool is_block = converter->table == TIMELINE_SITES;
    // A part of a string instruction is no run of it.
    if (is_block && source == TIMELINE_RUNS && block_of(converter, owner)->unfinished) return;
    const bool is_work = is_block && source == source_of_event(SIM_WORK_CYCLES);
    const bool is_of_all_rows = is_work || source == TIMELINE_RUNS;
    uint32_t rows[BLOCK_MAX_INSTRUCTIONS];
    uint64_t shares[BLOCK_MAX_INSTRUCTIONS];
    if (is_work) share_work(converter, owner, shares);
    for (unsigned i = 0, count = rows_of(converter, owner, rows); i < count; i++)
        if ((is_of_all_rows || i == log_key_instruction(key)) &&
            converter->rows[rows[i]] == IN_SEVERAL)
            timeline_link(converter->timeline,
                          (TimelineLink){converter->table, rows[i], 1, series, source,
                                         is_work ? (uint32_t)shares[i] : TIMELINE_WHOLE_SHARE});
}

// Series are numbered in the order of their keys, in which the log has them too.
static void add_series(const LogConverter *converter) {
    ProfileTimeline *timeline = converter->timeline;
    const IntervalLog *log = converter->log;
    KeyCounts keys = {0}, series = {0};
    for (uint32_t i = 0; i < log->count; i++)
        for (LogCursor entry = log_cursor(&log->pieces[i]); log_cursor_next(&entry);)
            if (g_array_index(converter->owners, Presence, log_key_owner(entry.key)) == IN_SEVERAL)
                key_counts_add(&keys, entry.key, 1);
    g_autoptr(GArray) sorted = key_counts_sorted(&keys);
    key_counts_clear(&keys);
    key_counts_reserve(&series, sorted->len);
    for (guint i = 0; i < sorted->len; i++) {
        const uint64_t key = g_array_index(sorted, KeyCount, i).key;
        key_counts_add(&series, key, timeline->series_count);
        link_series(converter, key, timeline->series_count++);
    }
    for (uint32_t i = 0; i < log->count; i++) {
        LogPiece *piece = interval_log_piece(&timeline->log, log->pieces[i].start);
        for (LogCursor entry = log_cursor(&log->pieces[i]); log_cursor_next(&entry);)
            if (g_array_index(converter->owners, Presence, log_key_owner(entry.key)) == IN_SEVERAL)
                log_piece_add(piece, key_counts_get(&series, entry.key), entry.amount);
    }
    key_counts_clear(&series);
}

static void convert(LogConverter converter, uint32_t row_count) {
    if (timeline_interval_count(converter.timeline) == 1) return; // which then has every cost
    g_autoptr(GArray) owners = converter.owners = g_array_new(false, true, sizeof(Presence));
    g_autofree Presence *rows = converter.rows = g_new0(Presence, row_count);
    converter.first_row = row_count;
    interval_log_coarsen(converter.log, converter.timeline->log.shift);
    find_presence_of_owners(&converter);
    find_presence_of_rows(&converter);
    link_rows_of_one_interval(&converter);
    add_series(&converter);
}

void timeline_filler_add_blocks(TimelineFiller *filler, ThreadCosts *costs, SiteFinder sites) {
    convert((LogConverter){filler->timeline, TIMELINE_SITES, &costs->log, costs, .sites = sites},
            filler->profile->sites.count);
}

void timeline_filler_add_paths(TimelineFiller *filler, PathTree *tree, const uint32_t *path_ids) {
    convert((LogConverter){filler->timeline, TIMELINE_PATHS, &tree->log, .path_ids = path_ids},
            filler->profile->paths.count);
}

void timeline_filler_finish(TimelineFiller *filler) {
    timeline_fit(filler->timeline);
    g_free(filler);
}
