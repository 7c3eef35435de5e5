#include "probe/host_model.h"

#include "base/error.h"
#include "model/config/cpu_model_file.h"
#include "model/config/cpu_model_host.h"
#include "model/config/cpu_model_keys.h"

#include <errno.h>
#include <math.h>
#include <stddef.h>

static const struct {
    const char *name;
    size_t offset; // of a 32-bit field of CpuModel
} keys[FIGURE_COUNT] = {
    [FIGURE_CLOCK] = {"cpu.clock", offsetof(CpuModel, clock_mhz)},
    [FIGURE_TLB1_PAGES] = {"dtlb.entries", offsetof(CpuModel, dtlb.entries)},
    [FIGURE_TLB2_PAGES] = {"l2tlb.entries", offsetof(CpuModel, l2tlb.entries)},
    [FIGURE_TLB1_MISS] = {"cost.l1_tlb_miss", offsetof(CpuModel, costs.l1_tlb_miss)},
    [FIGURE_L1_BYTES] = {"l1d.size", offsetof(CpuModel, l1d.entries)},
    [FIGURE_L2_BYTES] = {"l2.size", offsetof(CpuModel, l2.entries)},
    [FIGURE_L3_BYTES] = {"llc.size", offsetof(CpuModel, llc.entries)},
    [FIGURE_L1_LATENCY] = {"latency.load", offsetof(CpuModel, latencies.load)},
    [FIGURE_L2_LATENCY] = {"cost.l1_miss", offsetof(CpuModel, costs.l1_miss)},
    [FIGURE_L3_LATENCY] = {"cost.l2_miss", offsetof(CpuModel, costs.l2_miss)},
    [FIGURE_MEMORY_LATENCY] = {"cost.llc_miss", offsetof(CpuModel, costs.llc_miss)},
    [FIGURE_BRANCH_MISS] = {"cost.branch_miss", offsetof(CpuModel, costs.branch_miss)},
};

// How a key holds a figure of each unit, and how many of its own units make one of the figure's.
static const struct {
    CpuValueKind kind;
    double scale;
} spellings[] = {
    [IN_GHZ] = {VALUE_CLOCK, 1000},    [IN_PAGES] = {VALUE_COUNT, 1},
    [IN_BYTES] = {VALUE_BYTES, 1},     [IN_ENTRIES] = {VALUE_COUNT, 1},
    [IN_CYCLES] = {VALUE_CYCLES, 100},
};

// The key of such a figure holds only what it adds to the figure before.
static bool is_cumulative(FigureKind kind) {
    return kind > FIGURE_L1_LATENCY && kind <= FIGURE_MEMORY_LATENCY;
}

// The part of a figure, in cycles, that the pipeline adds by itself. The timed branch waits for a
// test, and the key holds only what comes after that.
static double beside_the_key(FigureKind kind) {
    return kind == FIGURE_BRANCH_MISS ? 1 : 0;
}

double host_model_figure(const CpuModel *model, FigureKind kind) {
    if (!keys[kind].name || (is_cumulative(kind) && !model->l2.entries)) return NAN;
    FigureUnit unit = figure_infos[kind].unit;
    double field = G_STRUCT_MEMBER(uint32_t, model, keys[kind].offset);
    if (field == 0) return NAN;
    while (is_cumulative(kind)) field += G_STRUCT_MEMBER(uint32_t, model, keys[--kind].offset);
    return field * (unit == IN_BYTES ? model->line_bytes : 1) / spellings[unit].scale +
           beside_the_key(kind);
}

bool figure_is_a_share(const Probe *probe, FigureKind kind) {
    return kind == FIGURE_L3_BYTES &&
           probe->figures[kind].value < host_model_figure(&probe->options.model, kind);
}

// A second level that is indexed by a hash or by physical address starts to miss before it is full.
static bool is_soft_knee(const Probe *probe, FigureKind kind) {
    double part = probe->figures[kind].value / host_model_figure(&probe->options.model, kind);
    return (kind == FIGURE_TLB2_PAGES || kind == FIGURE_L2_BYTES) && part > 0.8 && part < 1;
}

static void add_change(GString *changes, const char *key, CpuValueKind kind, double value) {
    g_autofree char *text = cpu_value_format(kind, (uint64_t)value);
    g_string_append_printf(changes, "%s%s=%s", changes->len ? "," : "", key, text);
}

// The curves give the clock and the sizes. Their times are the best ones, and may hold TLB misses
// or a moment of a higher clock, so the model takes its times from the keys' own loops.
static void add_figures(GString *changes, const Probe *probe) {
    for (FigureKind kind = 0; kind < FIGURE_COUNT; kind++) {
        const Figure *figure = &probe->figures[kind];
        FigureUnit unit = figure_infos[kind].unit;
        if (unit == IN_CYCLES || isnan(host_model_figure(&probe->options.model, kind))) continue;
        double value = round(figure->value * spellings[unit].scale);
        if (figure->is_noisy || !(value > 0) || is_soft_knee(probe, kind)) continue;
        bool is_share = figure_is_a_share(probe, kind);
        add_change(changes, is_share ? "llc.share" : keys[kind].name, spellings[unit].kind, value);
        if (kind == FIGURE_L3_BYTES && !is_share) add_change(changes, "llc.share", VALUE_BYTES, 0);
    }
}

FigureUnit host_model_key_unit(const char *key) {
    CpuValueKind kind = cpu_key_kind(key);
    return kind == VALUE_CYCLES ? IN_CYCLES : kind == VALUE_BYTES ? IN_BYTES : IN_ENTRIES;
}

double host_model_key(const CpuModel *model, const char *key) {
    FigureUnit unit = host_model_key_unit(key);
    double value = (double)cpu_key_value(model, key) / spellings[unit].scale;
    return value == 0 && unit != IN_CYCLES ? NAN : value;
}

static bool is_within_limits(const char *change) {
    CpuModel model;
    return cpu_model_load("generic", change, &model, NULL);
}

// Only the longest history is measured. The others must be shorter, by about equal factors.
static void add_shorter_histories(GString *changes, double longest) {
    enum { LEAST_FIRST = 2, MOST_FIRST = 8, FIRST_DIVISOR = 7 };
    const double first = CLAMP(round(longest / FIRST_DIVISOR), LEAST_FIRST, MOST_FIRST);
    add_change(changes, "predictor.history1", VALUE_COUNT, first);
    add_change(changes, "predictor.history2", VALUE_COUNT, round(sqrt(first * longest)));
}

// A model that was made without a pipeline stays so. A value beyond a key's limits is left out,
// or it would keep all the others from being saved.
static void add_calibrated_key(GString *changes, const CpuModel *model,
                               const CalibratedKey *found) {
    if (found->figure.is_noisy || isnan(found->figure.value)) return;
    if (strcmp(found->key, "core.window") == 0 && !model->core.window) return;
    FigureUnit unit = host_model_key_unit(found->key);
    gsize length = changes->len;
    if (strcmp(found->key, "predictor.history3") == 0)
        add_shorter_histories(changes, found->figure.value);
    add_change(changes, found->key, spellings[unit].kind,
               round(found->figure.value * spellings[unit].scale));
    if (!is_within_limits(changes->str + length)) g_string_truncate(changes, length);
}

// The model's predictor learns a random pattern that is about as long as one of its tables.
static void add_predictor_size(GString *changes, const Figure *pattern) {
    enum {
        LEAST_ENTRIES = 1024,
        MOST_ENTRIES = 16384
    }; // a real one also holds many short patterns
    if (pattern->is_noisy || !(pattern->value > 0)) return;
    add_change(changes, "predictor.tagged_entries", VALUE_COUNT,
               CLAMP(exp2(round(log2(pattern->value))), LEAST_ENTRIES, MOST_ENTRIES));
}

char *host_model_changes(const Probe *probe) {
    GString *changes = g_string_new("");
    add_figures(changes, probe);
    add_predictor_size(changes, &probe->figures[FIGURE_PATTERN]);
    for (size_t i = 0; i < probe->calibration.count; i++)
        add_calibrated_key(changes, &probe->options.model, &probe->calibration.keys[i]);
    return g_string_free(changes, false);
}

Output *host_model_open(GError **error) {
    g_autofree char *path = cpu_host_saved_path(), *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) == 0)
        return output_open(path, &(OutputPlan){.kind = FILE_CPU_MODEL}, error);
    error_set(error, ERROR_BAD_INPUT,
              "cannot make the folder %s: %s; set XDG_CONFIG_HOME to another", folder,
              g_strerror(errno));
    return NULL;
}

bool host_model_save(Output *file, const char *changes, GError **error) {
    g_autofree char *text = cpu_model_changed_host_text(changes, error);
    return text && output_write(file, text, strlen(text), error);
}
