// The timeline divides sites and paths. The other tables follow from those: calls and totals from
// the paths, and the rest from how often their instructions ran or missed within the part.
#include "analysis/time_cut.h"

#include "analysis/time_ranges.h"
#include "analysis/time_shares.h"
#include "profile/builder.h"
#include "profile/finish.h"

// An amount in the whole run, and within the part.
typedef struct {
    uint64_t whole, part;
} Fraction;

typedef struct {
    Profile *profile;
    IntervalSet chosen;
    uint32_t chosen_before[INTERVAL_LOG_MAX_INTERVALS + 1]; // how many, by interval
    double share;                                           // of the axis
    // The part's costs of the sites and paths. They have no rows of their own, and the count of a
    // path is in TIMELINE_COUNT_COLUMN.
    ProfileTable parts[TIMELINE_TABLE_COUNT];
} TimeCut;

static uint64_t *count_of(Profile *profile, const ProfileTable *table, uint32_t id) {
    void *row = profile_table_row(table, id);
    return table == &profile->paths   ? &((ProfilePath *)row)->count
           : table == &profile->calls ? &((ProfileCall *)row)->count
                                      : NULL;
}

static uint64_t value_of(Profile *profile, const ProfileTable *table, uint32_t id,
                         uint32_t column) {
    if (column != TIMELINE_COUNT_COLUMN) return profile_table_value(table, id, column);
    const uint64_t *count = count_of(profile, table, id);
    return count ? *count : 0;
}

static void set_value(Profile *profile, ProfileTable *table, uint32_t id, uint32_t column,
                      uint64_t value) {
    if (column != TIMELINE_COUNT_COLUMN)
        profile_table_add(table, id, column, value - profile_table_value(table, id, column));
    else if (count_of(profile, table, id))
        *count_of(profile, table, id) = value;
}

// Those in which the table may have anything, as uint32_t.
static GArray *columns_of(const Profile *profile, const ProfileTable *table) {
    GArray *columns = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t column = 0; column < table->column_count; column++)
        if (table->columns[column].chunk_count) g_array_append_val(columns, column);
    if (table != &profile->sites)
        g_array_append_vals(columns, &(uint32_t){TIMELINE_COUNT_COLUMN}, 1);
    return columns;
}

static ProfileTable *table_of(Profile *profile, TimelineTable table) {
    return table == TIMELINE_SITES ? &profile->sites : &profile->paths;
}

static void divide_table(TimeCut *cut, TimelineTable which) {
    const ProfileTable *table = table_of(cut->profile, which);
    ProfileTable *part = &cut->parts[which];
    profile_table_init(part, 1, 0);
    g_autoptr(TimeShares) shares = time_shares_new(cut->profile, which);
    g_autoptr(GArray) columns = columns_of(cut->profile, table);
    for (uint32_t id = 0; id < table->count; id++) {
        profile_table_append(part, "");
        const IntervalSpan span = time_shares_go_to(shares, id);
        const uint32_t chosen = cut->chosen_before[span.end] - cut->chosen_before[span.first];
        for (guint k = 0; chosen && k < columns->len; k++) {
            const uint32_t column = g_array_index(columns, uint32_t, k);
            uint64_t cost = value_of(cut->profile, table, id, column);
            if (cost && chosen < span.end - span.first) {
                uint64_t by_interval[INTERVAL_LOG_MAX_INTERVALS];
                time_shares_divide(shares, column, cost, by_interval);
                for (uint32_t i = span.first; i < span.end; i++)
                    if (!cut->chosen.has[i]) cost -= by_interval[i];
            }
            profile_table_add(part, id, column, cost);
        }
    }
}

// Puts the part's costs in place of the table's own.
static void replace_costs(TimeCut *cut, TimelineTable which) {
    ProfileTable *table = table_of(cut->profile, which), *part = &cut->parts[which];
    for (uint32_t id = 0; which == TIMELINE_PATHS && id < table->count; id++)
        *count_of(cut->profile, table, id) = profile_table_value(part, id, TIMELINE_COUNT_COLUMN);
    const ProfileTable whole = *table;
    table->columns = part->columns;
    table->column_count = part->column_count;
    part->columns = whole.columns;
    part->column_count = whole.column_count;
    profile_table_clear(part);
}

// Sums of one event's sites, by instruction or by function.
static Fraction *sum_sites(const TimeCut *cut, uint32_t event, bool by_function) {
    const Profile *profile = cut->profile;
    Fraction *sums =
        g_new0(Fraction, by_function ? profile->functions.count : profile->instructions.count);
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const uint32_t instruction = profile_site(profile, id)->instruction;
        Fraction *sum =
            &sums[by_function ? profile_instruction(profile, instruction)->function : instruction];
        sum->whole += profile_cost(&profile->sites, id, event);
        sum->part += profile_cost(&cut->parts[TIMELINE_SITES], id, event);
    }
    return sums;
}

// The first of these events that the profile has, or else its first of all.
static uint32_t first_event_of(const Profile *profile, const char *const *names) {
    for (; *names; names++)
        if (profile_find_event(profile, *names) >= 0)
            return (uint32_t)profile_find_event(profile, *names);
    return 0;
}

static uint64_t scaled(const TimeCut *cut, uint64_t amount, Fraction fraction) {
    if (!fraction.whole) return (uint64_t)MIN((long double)amount * cut->share + 0.5, amount);
    return (uint64_t)(((unsigned __int128)amount * fraction.part + fraction.whole / 2) /
                      fraction.whole);
}

// For each path, the row of the calls or the totals that it adds to; or 0.
static uint32_t *rows_of_paths(const Profile *profile, const ProfileTable *table) {
    ProfileTable index;
    profile_table_init(&index, table->row_size, table->key_size);
    for (uint32_t id = 0; id < table->count; id++)
        profile_table_append(&index, profile_table_row(table, id));
    uint32_t *rows = g_new0(uint32_t, profile->paths.count);
    for (uint32_t id = 1; id < profile->paths.count; id++) {
        const ProfilePath *path = profile_path(profile, id);
        const ProfileCall call = {path->thread, profile_path(profile, path->parent)->function,
                                  path->function, path->instruction, 0};
        const ProfileTotal total = {path->thread, path->function};
        const uint32_t row =
            profile_table_intern(&index, table == &profile->calls ? (const void *)&call : &total);
        if (row < table->count) rows[id] = row;
    }
    profile_table_clear(&index);
    return rows;
}

// What the paths give each row in one column. Costs include all below them, and counts do not.
static Fraction *sum_paths(const TimeCut *cut, const uint32_t *rows, uint32_t row_count,
                           uint32_t column) {
    Profile *profile = cut->profile;
    Fraction *sums = g_new0(Fraction, row_count);
    g_autofree Fraction *below = g_new0(Fraction, profile->paths.count);
    for (uint32_t id = profile->paths.count - 1; id; id--) {
        const Fraction own = {below[id].whole + value_of(profile, &profile->paths, id, column),
                              below[id].part +
                                  profile_table_value(&cut->parts[TIMELINE_PATHS], id, column)};
        sums[rows[id]].whole += own.whole;
        sums[rows[id]].part += own.part;
        if (column == TIMELINE_COUNT_COLUMN) continue;
        below[profile_path(profile, id)->parent].whole += own.whole;
        below[profile_path(profile, id)->parent].part += own.part;
    }
    return sums;
}

static bool runs_are_counted(const Profile *profile) {
    return profile_find_event(profile, "instructions") >= 0;
}

// A row also has the costs of light paths that were folded away. Those follow `runs`: of the
// calling instruction, or of the function itself.
static void cut_inclusive(const TimeCut *cut, ProfileTable *table, const Fraction *runs) {
    Profile *profile = cut->profile;
    g_autofree uint32_t *all_rows = rows_of_paths(profile, table);
    g_autofree uint32_t *outermost = g_memdup2(all_rows, profile->paths.count * sizeof(uint32_t));
    profile_keep_outermost(profile, outermost, table->count);
    g_autoptr(GArray) columns = columns_of(profile, table);
    for (guint k = 0; k < columns->len; k++) {
        const uint32_t column = g_array_index(columns, uint32_t, k);
        const bool is_count = column == TIMELINE_COUNT_COLUMN;
        g_autofree Fraction *sums =
            sum_paths(cut, is_count ? all_rows : outermost, table->count, column);
        const uint64_t most = is_count ? UINT64_MAX : profile_event(profile, column)->total;
        for (uint32_t id = 1; id < table->count; id++) {
            const uint64_t whole = value_of(profile, table, id, column);
            if (!whole) continue;
            const Fraction ran =
                runs[table == &profile->calls ? profile_call(profile, id)->instruction
                                              : profile_total(profile, id)->function];
            // An instruction with only one callee has made as many calls as it had runs.
            const uint64_t part =
                is_count && whole == ran.whole && runs_are_counted(profile) ? ran.part
                : whole > sums[id].whole ? sums[id].part + scaled(cut, whole - sums[id].whole, ran)
                                         : scaled(cut, whole, sums[id]);
            set_value(profile, table, id, column, MIN(part, most));
        }
    }
}

static void cut_branches(const TimeCut *cut, const Fraction *runs) {
    for (uint32_t id = 1; id < cut->profile->branches.count; id++) {
        ProfileBranch *branch = profile_table_row(&cut->profile->branches, id);
        branch->taken = scaled(cut, branch->taken, runs[branch->instruction]);
        branch->not_taken = scaled(cut, branch->not_taken, runs[branch->instruction]);
        branch->missed = scaled(cut, branch->missed, runs[branch->instruction]);
    }
}

// The other counts of a pattern mean something only as ratios.
static void cut_patterns(const TimeCut *cut) {
    const char *const names[] = {"dTLB-load-misses", NULL};
    g_autofree Fraction *walks = sum_sites(cut, first_event_of(cut->profile, names), false);
    for (uint32_t id = 1; id < cut->profile->patterns.count; id++) {
        ProfilePattern *pattern = profile_table_row(&cut->profile->patterns, id);
        pattern->huge_walks = scaled(cut, pattern->huge_walks, walks[pattern->instruction]);
    }
}

static void cut_line_uses(const TimeCut *cut, const Fraction *runs) {
    const char *const names[] = {"coherence-misses", NULL};
    g_autofree Fraction *misses = sum_sites(cut, first_event_of(cut->profile, names), false);
    for (uint32_t id = 0; id < cut->profile->line_uses.count; id++) {
        ProfileLineUse *use = profile_table_row(&cut->profile->line_uses, id);
        const Fraction fraction =
            (misses[use->instruction].whole ? misses : runs)[use->instruction];
        use->costs = (LineCosts){scaled(cut, use->costs.misses, fraction),
                                 scaled(cut, use->costs.true_misses, fraction),
                                 scaled(cut, use->costs.stall_cycles, fraction)};
    }
}

static void cut_events(const TimeCut *cut) {
    const Profile *profile = cut->profile;
    const ProfileTable *sites = &cut->parts[TIMELINE_SITES];
    for (uint32_t id = 0; id < profile->events.count; id++) {
        ProfileEvent *event = profile_table_row(&profile->events, id);
        const bool has_samples = event->samples;
        event->total = event->samples = 0;
        event->low = event->high = 0; // a part of a sample has too few units for an interval
        for (uint32_t site = 0; site < sites->count; site++) {
            event->total += profile_table_value(sites, site, id);
            if (has_samples)
                event->samples += profile_table_value(sites, site, PROFILE_MAX_EVENTS + id);
        }
        event->origin = time_shares_origin(profile->timeline, id, event->origin);
    }
}

static void cut_tables(TimeCut *cut) {
    static const char *const run_events[] = {"instructions", "branches", "stacked-branches", NULL};
    Profile *profile = cut->profile;
    divide_table(cut, TIMELINE_SITES);
    divide_table(cut, TIMELINE_PATHS);
    cut_events(cut);
    const uint32_t run_event = first_event_of(profile, run_events);
    g_autofree Fraction *of_instructions = sum_sites(cut, run_event, false);
    g_autofree Fraction *of_functions = sum_sites(cut, run_event, true);
    cut_inclusive(cut, &profile->calls, of_instructions);
    cut_inclusive(cut, &profile->totals, of_functions);
    cut_branches(cut, of_instructions);
    if (profile->patterns.count > 1) cut_patterns(cut);
    if (profile->line_uses.count > 1) cut_line_uses(cut, of_instructions);
    replace_costs(cut, TIMELINE_SITES);
    replace_costs(cut, TIMELINE_PATHS);
}

static void add_notes(const TimeCut *cut) {
    Profile *profile = cut->profile;
    const ProfileTimeline *timeline = profile->timeline;
    const uint32_t count = timeline_interval_count(timeline);
    uint32_t first = 0, end = count;
    while (!cut->chosen.has[first]) first++;
    while (!cut->chosen.has[end - 1]) end--;
    g_autofree char *start = time_boundary_text(timeline, first);
    g_autofree char *stop = time_boundary_text(timeline, end);
    profile_add_note(profile,
                     "all counts and shares are those of %s of the run: %u of its %u intervals, "
                     "between %s and %s %s",
                     profile->time_part, cut->chosen_before[count], count, start, stop,
                     time_axis_words(timeline));
    if (cut->chosen_before[count] == count) return;
    if (timeline->axis != AXIS_SAMPLE_TIME)
        profile_add_note(profile,
                         "where branches went, patterns of access and the sizes of objects are "
                         "those of the whole run%s",
                         profile->has_paths && !timeline->paths_are_exact
                             ? "; the costs of light call paths are estimated from their "
                               "instructions"
                             : "");
    else if (profile->branches.count > 1)
        profile_add_note(profile, "where branches went is that of the whole run");
}

bool profile_cut_to_time(Profile *profile, const char *ranges, GError **error) {
    const ProfileTimeline *timeline = time_axis_of(profile, error);
    TimeCut cut = {.profile = profile};
    if (!timeline || !time_ranges_choose(timeline, ranges, &cut.chosen, error)) return false;
    const uint32_t count = timeline_interval_count(timeline);
    for (uint32_t i = 0; i < count; i++) {
        cut.chosen_before[i + 1] = cut.chosen_before[i] + cut.chosen.has[i];
        if (cut.chosen.has[i])
            cut.share += (timeline_percent(timeline, i + 1) - timeline_percent(timeline, i)) / 100;
    }
    if (cut.chosen_before[count] < count) {
        if (!profile_load(profile, PROFILE_EVERYTHING, profile_every_event(), profile->events.count,
                          error))
            return false;
        cut_tables(&cut);
    }
    g_autofree char *part = time_ranges_text(timeline, &cut.chosen);
    profile->time_part = profile_text(profile, part);
    add_notes(&cut);
    g_clear_pointer(&profile->timeline, profile_timeline_free);
    return true;
}
