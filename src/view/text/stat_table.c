// The table of `stat`, for people.
#include "view/text/stat_table.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { VALUE_WIDTH = 17, NAME_WIDTH = 27, RATE_WIDTH = 10, DENSITY_WIDTH = 14 };

// The order when the user has not chosen one: each kind of miss under what missed.
static const struct {
    const char *title;
    const char *events[11];
} sections[] = {
    {NULL, {"instructions", "cycles"}},
    {"Branches",
     {"branches", "branch-misses", "conditional-branches", "conditional-branch-misses",
      "indirect-branches", "indirect-branch-misses", "returns", "return-misses"}},
    {"First- and second-level caches",
     {"L1-dcache-loads", "L1-dcache-load-misses", "chained-load-misses", "L1-dcache-stores",
      "L1-dcache-store-misses", "L1-icache-load-misses", "L2-accesses", "L2-misses", "prefetches"}},
    {"Last-level cache",
     {"cache-references", "cache-misses", "LLC-loads", "LLC-load-misses", "LLC-stores",
      "LLC-store-misses", "LLC-fetches", "LLC-fetch-misses"}},
    {"TLBs (a miss without L1- is a page walk)",
     {"dTLB-loads", "L1-dTLB-load-misses", "dTLB-load-misses", "dTLB-stores",
      "L1-dTLB-store-misses", "dTLB-store-misses", "iTLB-loads", "L1-iTLB-load-misses",
      "iTLB-load-misses"}},
};

static const char *const thread_events[] = {"coherence-misses", "spin-instructions", NULL};

// One of these follows them.
static const char *const simulated_kernel_events[] = {"page-faults", "kernel-cycles",
                                                      "page-fault-cycles", "total-cycles", NULL};
static const char *const counted_kernel_events[] = {"task-clock", "page-faults", "context-switches",
                                                    "cpu-migrations", NULL};

// The columns of the tables of threads and processes, and the lines of simulated intervals, when
// the user has chosen no events.
static const char *const part_events[] = {"instructions",  "cycles",
                                          "branch-misses", "L1-dcache-load-misses",
                                          "cache-misses",  "dTLB-load-misses",
                                          "page-faults",   "kernel-cycles",
                                          "task-clock",    NULL};

typedef struct {
    GString *out;
    const Counts *counts;
    const Palette *colour;
    bool plain_numbers;
} StatTable;

#define PRINT(...) g_string_append_printf(table->out, __VA_ARGS__)

static bool repeated(const StatTable *table) {
    return table->counts->elapsed_ns.runs > 1;
}

static bool is_simulated(const Counts *counts) {
    return g_strcmp0(counts->count_source, "simulated") == 0;
}

static bool has_threaded_process(const Counts *counts) {
    return counts->threads.sum > counts->processes.sum;
}

// Vendors' names are long.
static int name_width(const StatTable *table) {
    size_t width = NAME_WIDTH;
    for (guint i = 0; i < table->counts->shown; i++)
        width = MAX(width, strlen(counts_event(table->counts, i)->name));
    return (int)width;
}

static NumberText whole_number(const StatTable *table, uint64_t value) {
    NumberText text = text_thousands(value);
    if (table->plain_numbers) g_snprintf(text.text, sizeof text.text, "%" PRIu64, value);
    return text;
}

static NumberText value_text(const StatTable *table, const Count *count, uint64_t value) {
    NumberText text = whole_number(table, value);
    if (g_strcmp0(count->unit, "ns") == 0 && !count->scale)
        return text_duration((double)value / 1e9);
    if (count->scale)
        g_snprintf(text.text, sizeof text.text, "%.2f %s", (double)value * count->scale,
                   count->unit ? count->unit : "");
    return text;
}

static void end_line(const StatTable *table) {
    GString *out = table->out;
    while (out->len && out->str[out->len - 1] == ' ') g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

// A few misses must not read as none.
static void print_figure(const StatTable *table, int width, double figure, const char *unit) {
    char text[32] = "";
    if (figure > 0 && figure < 0.005)
        g_snprintf(text, sizeof text, "<0.01%s", unit);
    else if (!isnan(figure))
        g_snprintf(text, sizeof text, "%.2f%s", figure, unit);
    PRINT("%*s", width, text);
}

static void print_spread(const StatTable *table, const Tally *tally) {
    if (repeated(table)) PRINT("  +- %.2f%%", 100 * tally_spread(tally));
}

static void print_source(const StatTable *table) {
    const Counts *counts = table->counts;
    g_autofree char *model = counts->cpu_model ? text_printable(counts->cpu_model) : NULL;
    if (model)
        PRINT("Counts are %s, user mode only. CPU model: %s", counts->count_source, model);
    else
        PRINT("Counts are measured on a native run, in user mode and the kernel unless marked.");
    g_autofree char *reason = counts->source_reason ? text_printable(counts->source_reason) : NULL;
    if (reason) PRINT("\n Chosen because %s.", reason);
}

// It frees the sentence, which may be NULL.
static void print_sentence(const StatTable *table, char *sentence) {
    if (sentence) PRINT(" %c%s.\n", g_ascii_toupper(*sentence), sentence + 1);
    g_free(sentence);
}

static void print_title(const StatTable *table) {
    const Counts *counts = table->counts;
    g_autofree char *command = counts->command ? text_command_line(counts->command) : NULL;
    PRINT("\n %s%s%s", table->colour->bold, counts->watched ? counts->watched : command,
          table->colour->reset);
    if (counts->watched && command) PRINT(", during %s", command);
    if (repeated(table)) PRINT("  (mean of %u runs)", counts->elapsed_ns.runs);
    PRINT("\n %s", table->colour->dim);
    print_source(table);
    PRINT("%s\n", table->colour->reset);
    if (counts->warnings.incomplete)
        PRINT(" %sIncomplete: " WARNINGS_INCOMPLETE ".%s\n", table->colour->yellow,
              table->colour->reset);
    print_sentence(table, run_coverage_describe_window(&counts->coverage));
    print_sentence(table, run_coverage_describe_sample(&counts->coverage));
    if (counts->coverage.is_sampled)
        PRINT(" Each +- is a 95%% interval. Instructions are exact.\n");
    if (!counts->scope) return;
    g_autofree char *scope = text_printable(counts->scope);
    PRINT(" Events are counted only within %s.\n", scope);
}

static void print_heading(const StatTable *table, const char *title, bool has_figures) {
    const Palette *colour = table->colour;
    if (has_figures)
        PRINT("\n %s%-*s%s%s%*s%*s%s\n", colour->bold, VALUE_WIDTH + name_width(table) + 1, title,
              colour->reset, colour->dim, RATE_WIDTH, "miss rate", DENSITY_WIDTH, "per 1k instr",
              colour->reset);
    else if (*title)
        PRINT("\n %s%s%s\n", colour->bold, title, colour->reset);
    else
        PRINT("\n");
}

static bool has_figures(const Counts *counts, const Count *count) {
    return !isnan(counts_per_thousand_instructions(counts, count)) ||
           !isnan(counts_miss_rate(counts, count));
}

// Misses are coloured by how often they happen, since a high rate of rare accesses costs nothing.
static const char *heat(const StatTable *table, const Count *count, double per_thousand) {
    if (!count->share_of) return "";
    return per_thousand >= 20 ? table->colour->red : per_thousand >= 2 ? table->colour->yellow : "";
}

static void print_figures(const StatTable *table, const Count *count) {
    const Counts *counts = table->counts;
    double ipc = counts_ipc(counts, count->modes), cpus = counts_cpus_used(counts, count);
    char text[64] = "";
    if (strcmp(count->event, "cycles") == 0 && !isnan(ipc))
        g_snprintf(text, sizeof text, "%sIPC %.2f",
                   is_simulated(counts) || count->origin == ORIGIN_ESTIMATED ? "estimated; " : "",
                   ipc);
    else if (!isnan(cpus))
        g_snprintf(text, sizeof text, "%.2f CPUs used", cpus);
    if (*text) {
        PRINT("%*s", RATE_WIDTH + DENSITY_WIDTH, text);
        return;
    }
    print_figure(table, RATE_WIDTH, 100 * counts_miss_rate(counts, count), "%");
    print_figure(table, DENSITY_WIDTH, counts_per_thousand_instructions(counts, count), "");
}

// What the name alone does not say.
static void print_marks(const StatTable *table, const Count *count) {
    if (count->origin == ORIGIN_ESTIMATED && strcmp(count->event, "cycles") != 0)
        PRINT("  (estimated)");
    if (count->modes_unasked)
        PRINT("  (%s)", count->modes == MODES_USER ? "user mode" : "all modes");
    if (count->low.runs) {
        g_autofree char *interval = sample_interval_text(
            tally_mean(&count->tally), tally_mean(&count->low), tally_mean(&count->high));
        PRINT("  (scaled %s)", tally_mean(&count->high) ? interval : "from none");
        return;
    }
    double percent = floor(1000 * count_time_share(count)) / 10;
    if (count->only_on)
        PRINT("  (%son %s only; counted for %.1f%% of the time)",
              count->origin == ORIGIN_SCALED ? "scaled; " : "", count->only_on, percent);
    else if (count->origin == ORIGIN_SCALED)
        PRINT("  (scaled from %.1f%% of the time)", percent);
}

static void print_count(const StatTable *table, const Count *count) {
    const Counts *counts = table->counts;
    const Palette *colour = table->colour;
    g_autofree char *name = text_printable(count->name);
    int indent = count->share_of && !counts->events_chosen ? 2 : 0;
    if (count->origin == ORIGIN_NONE) {
        g_autofree char *reason = text_printable(count->reason);
        PRINT("%s%*s  %*s%-*s %s%s\n", colour->dim, VALUE_WIDTH,
              count->supported ? "<not counted>" : "<not supported>", indent, "",
              name_width(table) - indent, name, reason, colour->reset);
        return;
    }
    const char *tint = heat(table, count, counts_per_thousand_instructions(counts, count));
    PRINT("%s%*s  %*s%-*s", tint, VALUE_WIDTH,
          value_text(table, count, tally_mean(&count->tally)).text, indent, "",
          name_width(table) - indent, name);
    print_figures(table, count);
    print_spread(table, &count->tally);
    print_marks(table, count);
    if (*tint) PRINT("%s", colour->reset);
    end_line(table);
}

// The events with these usual names, in that order; or all, for NULL.
static void print_section(const StatTable *table, const char *title, const char *const *events,
                          bool *printed) {
    const Counts *counts = table->counts;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    bool any_figures = false;
    for (size_t e = 0; events ? events[e] != NULL : e < 1; e++)
        for (guint i = 0; i < counts->shown; i++) {
            Count *count = counts_event(counts, i);
            if (printed[i] || (events && strcmp(count->event, events[e]) != 0)) continue;
            g_ptr_array_add(members, count);
            printed[i] = true;
            any_figures |= has_figures(counts, count);
        }
    if (members->len) print_heading(table, title ? title : "", any_figures);
    for (guint i = 0; i < members->len; i++) print_count(table, members->pdata[i]);
}

// Where no process had a second thread these are 0, and need neither rates nor marks.
static void print_thread_events(const StatTable *table, bool *printed) {
    const Counts *counts = table->counts;
    for (guint i = 0; i < counts->shown && !has_threaded_process(counts); i++) {
        const Count *count = counts_event(counts, i);
        if (!g_strv_contains(thread_events, count->event) || count->tally.max) continue;
        if (count->origin == ORIGIN_NONE) continue;
        if (g_str_equal(count->event, thread_events[0])) PRINT("\n");
        PRINT("%s%*d  %-*s%*s%s\n", table->colour->dim, VALUE_WIDTH, 0, name_width(table),
              count->name, RATE_WIDTH + DENSITY_WIDTH, "no second thread", table->colour->reset);
        printed[i] = true;
    }
    print_section(table, "Between threads", thread_events, printed);
}

static bool is_shown_with_causes(const Count *count) {
    for (CycleCause cause = 0; cause < CAUSE_COUNT; cause++)
        if (g_str_equal(count->event, cycle_cause_events[cause])) return true;
    return g_str_equal(count->event, "fetch-cycles");
}

static void print_events(const StatTable *table) {
    g_autofree bool *printed = g_new0(bool, table->counts->shown);
    for (size_t s = 0; s < G_N_ELEMENTS(sections) && !table->counts->events_chosen; s++)
        print_section(table, sections[s].title, sections[s].events, printed);
    if (!table->counts->events_chosen) print_thread_events(table, printed);
    if (!table->counts->events_chosen && is_simulated(table->counts))
        print_section(table, "The kernel's share", simulated_kernel_events, printed);
    else if (!table->counts->events_chosen)
        print_section(table, "Counted by the kernel", counted_kernel_events, printed);
    for (guint i = 0; i < table->counts->shown && !table->counts->events_chosen; i++)
        printed[i] |= is_shown_with_causes(counts_event(table->counts, i));
    print_section(table, NULL, NULL, printed);
}

static void print_modes(const StatTable *table) {
    const Counts *counts = table->counts;
    if (!counts->split_kernel) return;
    PRINT("\n%s%*s%*s%*s%s\n", table->colour->bold, VALUE_WIDTH, "user mode", VALUE_WIDTH, "kernel",
          VALUE_WIDTH, "kernel's share", table->colour->reset);
    for (guint i = 0; i < counts->shown; i++) {
        const Count *count = counts_event(counts, i);
        const Count *user = counts_in_modes(counts, count, MODES_USER);
        const Count *kernel = counts_in_modes(counts, count, MODES_KERNEL);
        if (!user || !kernel || count->modes != MODES_ALL) continue;
        uint64_t in_user = tally_mean(&user->tally), in_kernel = tally_mean(&kernel->tally);
        PRINT("%*s%*s", VALUE_WIDTH, value_text(table, count, in_user).text, VALUE_WIDTH,
              value_text(table, count, in_kernel).text);
        print_figure(table, VALUE_WIDTH,
                     in_user || in_kernel ? 100 * (double)in_kernel / (double)(in_user + in_kernel)
                                          : NAN,
                     "%");
        g_autofree char *name = text_printable(count->name);
        PRINT("  %s\n", name);
    }
}

static void print_core_kinds(const StatTable *table) {
    bool has_heading = false;
    for (guint i = 0; i < table->counts->shown; i++) {
        const Count *count = counts_event(table->counts, i);
        if (count->origin == ORIGIN_NONE || !count->core_kinds[0].name) continue;
        if (!has_heading) print_heading(table, "By kind of core", false);
        has_heading = true;
        g_autofree char *name = text_printable(count->name);
        for (int k = 0; k < COUNT_MAX_CORE_KINDS && count->core_kinds[k].name; k++)
            PRINT("%*s  %-*s on %s\n", VALUE_WIDTH,
                  value_text(table, count, tally_mean(&count->core_kinds[k].tally)).text,
                  name_width(table), name, count->core_kinds[k].name);
    }
}

static void print_causes(const StatTable *table) {
    enum { EVENT_WIDTH = 14, CAUSE_WIDTH = 23, BAR_WIDTH = 14 };
    static const char *const names[CAUSE_COUNT] = {"executing", "mispredicted branches",
                                                   "cache misses", "TLB misses"};
    if (isnan(counts_cause_share(table->counts, 0))) return;
    PRINT("\n %sWhere the estimated cycles go%s\n", table->colour->bold, table->colour->reset);
    for (CycleCause cause = 0; cause < CAUSE_COUNT; cause++) {
        double share = counts_cause_share(table->counts, cause);
        g_autofree char *bar = g_strnfill((gsize)lround(share * BAR_WIDTH), '#');
        PRINT("%*s  %-*s%5.1f%%  %-*s%s%s%s", VALUE_WIDTH,
              whole_number(table, counts_cause_cycles(table->counts, cause)).text, EVENT_WIDTH,
              cycle_cause_events[cause], 100 * share, CAUSE_WIDTH, names[cause],
              table->colour->cyan, bar, table->colour->reset);
        end_line(table);
    }
    double fetch_cycles = counts_value(table->counts, "fetch-cycles");
    if (isnan(fetch_cycles)) return;
    PRINT("%*s  %-*s%5.1f%%  of all, among the last two: fetching code\n", VALUE_WIDTH,
          whole_number(table, (uint64_t)llround(fetch_cycles)).text, EVENT_WIDTH, "fetch-cycles",
          100 * fetch_cycles / counts_value(table->counts, "cycles"));
}

static void print_topdown(const StatTable *table) {
    enum { PART_WIDTH = 18, BAR_WIDTH = 30 };
    const GArray *breakdowns = table->counts->topdown;
    for (guint i = 0; breakdowns && i < breakdowns->len; i++) {
        const TopdownBreakdown *breakdown = &g_array_index(breakdowns, TopdownBreakdown, i);
        const char *kind = breakdown->core_kind;
        PRINT("\n %sWhat became of the core's slots%s%s%s (%s)\n", table->colour->bold,
              kind ? " on " : "", kind ? kind : "", table->colour->reset,
              origin_name(breakdown->origin));
        for (TopdownPart part = 0; part < TOPDOWN_PART_COUNT; part++) {
            g_autofree char *bar =
                g_strnfill((gsize)lround(breakdown->shares[part] * BAR_WIDTH), '#');
            PRINT("%*.1f%%  %-*s%s%s%s", VALUE_WIDTH - 1, 100 * breakdown->shares[part], PART_WIDTH,
                  topdown_part_names[part], table->colour->cyan, bar, table->colour->reset);
            end_line(table);
        }
    }
}

// The width of an event's column among the parts, or 0 if it has none.
static int part_column_width(const StatTable *table, guint index) {
    const Counts *counts = table->counts;
    const Count *count = counts_event(counts, index);
    bool is_usual = g_strv_contains(part_events, count->event) ||
                    (g_strv_contains(thread_events, count->event) && count->tally.max);
    if (count->origin == ORIGIN_NONE || !(counts->events_chosen || is_usual)) return 0;
    return 2 +
           (int)MAX(strlen(count->name), strlen(value_text(table, count, count->tally.max).text));
}

static void print_parts(const StatTable *table, PartKind kind) {
    const Counts *counts = table->counts;
    if (!counts->parts[kind]) return;
    PRINT("\n %s%8s", table->colour->bold, kind == PART_THREAD ? "tid" : "pid");
    for (guint e = 0; e < counts->shown; e++)
        if (part_column_width(table, e))
            PRINT("%*s", part_column_width(table, e), counts_event(counts, e)->name);
    PRINT("  %s%s\n", kind == PART_THREAD ? "thread" : "process", table->colour->reset);
    for (guint i = 0; i < counts->parts[kind]->len; i++) {
        const CountsPart *part = &g_array_index(counts->parts[kind], CountsPart, i);
        PRINT(" %8u", kind == PART_THREAD ? part->tid : part->pid);
        for (guint e = 0; e < counts->shown; e++)
            if (part_column_width(table, e))
                PRINT("%*s", part_column_width(table, e),
                      value_text(table, counts_event(counts, e), part->values[e]).text);
        g_autofree char *name = text_printable(part->name);
        PRINT("  %s\n", name);
    }
}

static void print_region(const StatTable *whole, const CountsRegion *region) {
    const StatTable *table =
        &(StatTable){whole->out, region->counts, whole->colour, whole->plain_numbers};
    g_autofree char *name = text_printable(region->name);
    uint64_t entries = tally_mean(&region->entries);
    PRINT("\n %sRegion %s%s, entered %s time%s", table->colour->bold, name, table->colour->reset,
          whole_number(table, entries).text, entries == 1 ? "" : "s");
    if (repeated(whole)) PRINT(" (mean of %u runs)", region->entries.runs);
    PRINT("\n");
    for (guint e = 0; e < region->counts->shown; e++)
        if (part_column_width(table, e)) print_count(table, counts_event(region->counts, e));
}

static void print_time(const StatTable *table, const Tally *nanoseconds, const char *what) {
    if (!nanoseconds->runs) return;
    PRINT("%*s  %s, measured", VALUE_WIDTH,
          text_duration((double)tally_mean(nanoseconds) / 1e9).text, what);
    print_spread(table, nanoseconds);
    PRINT("\n");
}

static void print_estimated_time(const StatTable *table, double seconds, const char *mode) {
    const Counts *counts = table->counts;
    if (isnan(seconds)) return;
    PRINT("%*s  native %s time, estimated at %g GHz%s\n", VALUE_WIDTH, text_duration(seconds).text,
          mode, counts->clock_mhz / 1e3,
          tally_mean(&counts->threads) > 1 ? ", summed over threads" : "");
}

static void print_simulated_run(const StatTable *table) {
    const Counts *counts = table->counts;
    uint64_t threads = tally_mean(&counts->threads), processes = tally_mean(&counts->processes);
    PRINT("%*s  system calls, measured", VALUE_WIDTH,
          whole_number(table, tally_mean(&counts->syscalls)).text);
    if (threads > 1) PRINT(", by %s threads", whole_number(table, threads).text);
    if (processes > 1) PRINT(" in %s processes", whole_number(table, processes).text);
    PRINT("\n");
    print_estimated_time(table, counts_native_s(counts), "user");
    print_estimated_time(table, counts_kernel_s(counts), "kernel");
}

static void print_run(const StatTable *table) {
    const Counts *counts = table->counts;
    PRINT("\n");
    if (is_simulated(counts)) print_simulated_run(table);
    print_time(table, &counts->elapsed_ns,
               is_simulated(counts) ? "elapsed under simulation" : "elapsed");
    print_time(table, &counts->user_ns, "user time");
    print_time(table, &counts->system_ns, "system time");
    PRINT("\n");
}

static void print_advice(const StatTable *table) {
    bool any_scaled = false;
    for (guint i = 0; i < table->counts->shown; i++)
        any_scaled |= counts_event(table->counts, i)->origin == ORIGIN_SCALED;
    if (any_scaled && !is_simulated(table->counts))
        PRINT(" Events took turns on the counters. For counts that are not scaled, name fewer with "
              "-e.\n\n");
    g_autofree char *hint = counts_kernel_hint(table->counts);
    if (hint) PRINT(" %s\n\n", hint);
}

// All of a simulation's events would fill the screen with each interval.
static bool is_shown_in_intervals(const Counts *interval, const Count *count) {
    if (!is_simulated(interval)) return count->supported;
    return count->origin != ORIGIN_NONE &&
           (interval->events_chosen || g_strv_contains(part_events, count->event));
}

void stat_interval_lines(GString *out, const Counts *interval, StatStyle style) {
    const StatTable *table = &(StatTable){out, interval, style.colour, style.plain_numbers};
    for (guint i = 0; i < interval->events->len; i++) {
        const Count *count = counts_event(interval, i);
        if (i >= interval->shown && !interval->split_kernel) continue;
        if (!is_shown_in_intervals(interval, count)) continue;
        PRINT("%10.3f s", (double)interval->interval_end_ns / 1e9);
        print_count(table, count);
    }
    print_topdown(table);
}

void stat_table(GString *out, const Counts *counts, StatStyle style) {
    const StatTable table = {out, counts, style.colour, style.plain_numbers};
    print_title(&table);
    print_events(&table);
    print_modes(&table);
    print_core_kinds(&table);
    print_causes(&table);
    print_topdown(&table);
    for (PartKind kind = 0; kind < PART_KIND_COUNT; kind++) print_parts(&table, kind);
    for (guint i = 0; i < counts->regions->len; i++)
        print_region(&table, counts->regions->pdata[i]);
    print_run(&table);
    print_advice(&table);
}

void stat_warnings(GString *out, const Counts *counts, const Palette *colour) {
    for (guint i = 0; i < warnings_count(&counts->warnings); i++) {
        g_autofree char *warning = text_printable(warnings_at(&counts->warnings, i));
        g_string_append_printf(out, " %sWarning:%s %s\n", colour->yellow, colour->reset, warning);
    }
}
