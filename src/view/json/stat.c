// The object of `stat --json`.
#include "view/json/stat.h"

#include "base/json.h"

#include <math.h>

static json_t *value_json(const Count *count, uint64_t value) {
    return count->scale ? json_real((double)value * count->scale) : json_count(value);
}

static json_t *event_json(const Count *count, uint64_t value) {
    if (count->origin == ORIGIN_NONE)
        return json_pack("{s:n, s:n, s:o}", "value", "source", "reason", json_text(count->reason));
    return json_pack("{s:o, s:s, s:o*}", "value", value_json(count, value), "source",
                     origin_name(count->origin), "unit",
                     count->unit ? json_text(count->unit) : NULL);
}

static json_t *mode_json(const Counts *counts, const Count *count, CountModes modes) {
    const Count *part = counts->split_kernel && count->modes == MODES_ALL
                            ? counts_in_modes(counts, count, modes)
                            : NULL;
    return part ? value_json(part, tally_mean(&part->tally)) : NULL;
}

// What only counters have.
static json_t *counter_json(const Counts *counts, const Count *count) {
    static const char *const modes[] = {"all", "user", "kernel"};
    json_t *kinds = count->core_kinds[0].name ? json_object() : NULL;
    for (int i = 0; i < COUNT_MAX_CORE_KINDS && count->core_kinds[i].name; i++)
        json_object_set_new(kinds, count->core_kinds[i].name,
                            value_json(count, tally_mean(&count->core_kinds[i].tally)));
    return json_pack(
        "{s:s, s:f, s:o*, s:o*, s:o*, s:s*}", "modes", modes[count->modes], "time_share",
        count_time_share(count), "user", mode_json(counts, count, MODES_USER), "kernel",
        mode_json(counts, count, MODES_KERNEL), "core_kinds", kinds, "only_on", count->only_on);
}

static json_t *totals_json(const Counts *counts) {
    json_t *events = json_object();
    for (guint i = 0; i < counts->shown; i++) {
        const Count *count = counts_event(counts, i);
        const Tally *tally = &count->tally;
        json_t *event = event_json(count, tally_mean(tally));
        if (tally->runs > 1)
            json_object_update_new(event,
                                   json_pack("{s:f, s:o, s:o}", "spread", tally_spread(tally),
                                             "min", value_json(count, tally->min), "max",
                                             value_json(count, tally->max)));
        if (count->low.runs)
            json_object_set_new(event, "interval",
                                json_count_pair(tally_mean(&count->low), tally_mean(&count->high)));
        if (count->enabled_ns.runs) json_object_update_new(event, counter_json(counts, count));
        g_autofree char *key = g_utf8_make_valid(count->name, -1);
        json_object_set_new(events, key, event);
    }
    return events;
}

static void set_metric(json_t *metrics, const char *name, const char *suffix, double value) {
    g_autofree char *key = g_strconcat(name, suffix, NULL);
    if (!isnan(value)) json_object_set_new(metrics, key, json_real(value));
}

static json_t *metrics_json(const Counts *counts) {
    static const char *const causes[CAUSE_COUNT] = {"executing", "branch-miss", "cache-miss",
                                                    "tlb-miss"};
    json_t *metrics = json_object();
    // The widest modes that were counted come last, and stay.
    for (int modes = MODES_KERNEL; modes >= MODES_ALL; modes--)
        set_metric(metrics, "ipc", "", counts_ipc(counts, (CountModes)modes));
    set_metric(metrics, "estimated-native-seconds", "", counts_native_s(counts));
    set_metric(metrics, "estimated-kernel-seconds", "", counts_kernel_s(counts));
    for (CycleCause cause = 0; cause < CAUSE_COUNT; cause++)
        set_metric(metrics, causes[cause], "-cycle-share", counts_cause_share(counts, cause));
    for (guint i = 0; i < counts->shown; i++) {
        const Count *count = counts_event(counts, i);
        set_metric(metrics, "cpus-used", "", counts_cpus_used(counts, count));
        if (!count->share_of) continue;
        set_metric(metrics, count->name, "-rate", counts_miss_rate(counts, count));
        set_metric(metrics, count->name, "-per-1k-instructions",
                   counts_per_thousand_instructions(counts, count));
    }
    return metrics;
}

static json_t *parts_json(const Counts *counts, PartKind kind) {
    if (!counts->parts[kind]) return NULL;
    json_t *list = json_array();
    for (guint i = 0; i < counts->parts[kind]->len; i++) {
        const CountsPart *part = &g_array_index(counts->parts[kind], CountsPart, i);
        json_t *events = json_object();
        for (guint e = 0; e < counts->shown; e++)
            json_object_set_new(events, counts_event(counts, e)->name,
                                event_json(counts_event(counts, e), part->values[e]));
        json_t *tid = kind == PART_THREAD ? json_integer(part->tid) : NULL;
        json_t *syscalls = counts->syscalls.runs ? json_count(part->syscalls) : NULL;
        json_array_append_new(list, json_pack("{s:o, s:I, s:o*, s:o*, s:o}", "name",
                                              json_text(part->name), "pid", (json_int_t)part->pid,
                                              "tid", tid, "syscalls", syscalls, "events", events));
    }
    return list;
}

static json_t *mean_json(const Tally *tally) {
    return tally->runs ? json_count(tally_mean(tally)) : NULL;
}

static json_t *regions_json(const Counts *counts) {
    if (!counts->regions->len) return NULL;
    json_t *list = json_array();
    for (guint i = 0; i < counts->regions->len; i++) {
        const CountsRegion *region = counts->regions->pdata[i];
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(region->name), "entries",
                            mean_json(&region->entries), "events", totals_json(region->counts),
                            "metrics", metrics_json(region->counts)));
    }
    return list;
}

static json_t *seconds_json(const Tally *nanoseconds) {
    return nanoseconds->runs ? json_real((double)tally_mean(nanoseconds) / 1e9) : NULL;
}

static json_t *topdown_json(const Counts *counts) {
    if (!counts->topdown) return NULL;
    json_t *list = json_array();
    for (guint i = 0; i < counts->topdown->len; i++) {
        const TopdownBreakdown *breakdown = &g_array_index(counts->topdown, TopdownBreakdown, i);
        json_t *object = json_pack("{s:s?, s:s}", "core_kind", breakdown->core_kind, "source",
                                   origin_name(breakdown->origin));
        for (TopdownPart part = 0; part < TOPDOWN_PART_COUNT; part++) {
            g_autofree char *key = g_strdelimit(g_strdup(topdown_part_names[part]), " ", '_');
            json_object_set_new(object, key, json_real(breakdown->shares[part]));
        }
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *intervals_json(const Counts *counts) {
    if (!counts->intervals->len) return NULL;
    json_t *list = json_array();
    for (guint i = 0; i < counts->intervals->len; i++) {
        const Counts *interval = counts->intervals->pdata[i];
        json_array_append_new(list,
                              json_pack("{s:f, s:o, s:o, s:o*}", "end_seconds",
                                        (double)interval->interval_end_ns / 1e9, "events",
                                        totals_json(interval), "metrics", metrics_json(interval),
                                        "topdown", topdown_json(interval)));
    }
    return list;
}

static json_t *window_json(const RunCoverage *coverage) {
    if (!coverage->has_window) return NULL;
    return json_pack("{s:I, s:o, s:o}", "openings", (json_int_t)coverage->openings,
                     "run_instructions", json_count(coverage->run_instructions),
                     "warm_up_instructions", json_count(coverage->warm_up_instructions));
}

static json_t *sample_json(const RunCoverage *coverage) {
    if (!coverage->is_sampled) return NULL;
    return json_pack("{s:I, s:o, s:o, s:o}", "units", (json_int_t)coverage->units,
                     "unit_instructions", json_count(coverage->unit_instructions),
                     "warm_up_instructions", json_count(coverage->unit_warm_up_instructions),
                     "simulated_instructions", json_count(coverage->simulated_instructions));
}

void stat_json(GString *out, const Counts *counts) {
    g_autofree char *hint = counts_kernel_hint(counts);
    const struct {
        const char *key;
        json_t *value; // left out if NULL
    } fields[] = {
        {"schema", json_integer(1)},
        {"command", json_words(counts->command)},
        {"exit_status", json_integer(counts->exit_status)},
        {"source", json_string(counts->count_source)},
        {"source_reason", counts->source_reason ? json_text(counts->source_reason) : NULL},
        {"cpu_model", counts->cpu_model ? json_text(counts->cpu_model) : json_null()},
        {"model_revision", json_string(counts->model_revision)},
        {"cpuid", counts->cpuid ? json_text(counts->cpuid) : NULL},
        {"watched", json_string(counts->watched)},
        {"only_within", counts->scope ? json_text(counts->scope) : NULL},
        {"window", window_json(&counts->coverage)},
        {"sample", sample_json(&counts->coverage)},
        {"runs", json_integer(counts->elapsed_ns.runs)},
        {"events", totals_json(counts)},
        {"metrics", metrics_json(counts)},
        {"topdown", topdown_json(counts)},
        {"syscalls", mean_json(&counts->syscalls)},
        {"thread_count", mean_json(&counts->threads)},
        {"process_count", mean_json(&counts->processes)},
        {"elapsed_seconds", seconds_json(&counts->elapsed_ns)},
        {"kernel_or_asleep_seconds", seconds_json(&counts->outside_ns)},
        {"user_seconds", seconds_json(&counts->user_ns)},
        {"system_seconds", seconds_json(&counts->system_ns)},
        {"hint", json_string(hint)},
        {"intervals", intervals_json(counts)},
        {"regions", regions_json(counts)},
        {"processes", parts_json(counts, PART_PROCESS)},
        {"threads", parts_json(counts, PART_THREAD)},
    };
    json_t *root = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].value) json_object_set_new(root, fields[i].key, fields[i].value);
    json_add_warnings(root, &counts->warnings);
    json_append_document(out, root, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
}
