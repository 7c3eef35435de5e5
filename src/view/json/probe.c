#include "view/json/probe.h"

#include "base/json.h"
#include "probe/host_model.h"

#include <math.h>
#include <unistd.h>

static json_t *figure_number(FigureUnit unit, double value) {
    bool is_whole = !isnan(value) && unit != IN_GHZ && unit != IN_CYCLES;
    return is_whole ? json_integer(llround(value)) : json_number(value);
}

static json_t *figure_json(const Figure *figure, FigureUnit unit, bool varies, double in_model) {
    static const char *const units[] = {
        [IN_GHZ] = "GHz",       [IN_PAGES] = "pages",       [IN_BYTES] = "bytes",
        [IN_CYCLES] = "cycles", [IN_BRANCHES] = "branches", [IN_ENTRIES] = "entries"};
    json_t *periods = json_array();
    for (int i = 0; i < PROBE_PERIODS; i++)
        json_array_append_new(periods, figure_number(unit, figure->periods[i]));
    return json_pack("{s:o, s:s, s:s, s:b, s:b, s:o, s:o}", "value",
                     figure_number(unit, figure->value), "unit", units[unit], "source", "measured",
                     "noisy", figure->is_noisy, "varies", varies, "periods", periods, "model",
                     figure_number(unit, in_model));
}

static json_t *figures_json(const Probe *probe) {
    json_t *figures = json_object();
    for (FigureKind kind = 0; kind < FIGURE_COUNT; kind++)
        if (probe_has_figure(probe, kind))
            json_object_set_new(figures, figure_infos[kind].name,
                                figure_json(&probe->figures[kind], figure_infos[kind].unit,
                                            figure_is_a_share(probe, kind),
                                            host_model_figure(&probe->options.model, kind)));
    return figures;
}

static json_t *keys_json(const Probe *probe) {
    json_t *keys = json_object();
    for (size_t i = 0; i < probe->calibration.count; i++) {
        const CalibratedKey *found = &probe->calibration.keys[i];
        json_object_set_new(keys, found->key,
                            figure_json(&found->figure, host_model_key_unit(found->key), false,
                                        host_model_key(&probe->options.model, found->key)));
    }
    return keys;
}

static json_t *knees_json(const Probe *probe) {
    json_t *knees = json_array();
    for (FigureKind kind = FIGURE_TLB1_PAGES; kind <= FIGURE_TLB2_PAGES; kind++) {
        const Figure *figure = &probe->figures[kind];
        if (isnan(figure->value)) continue;
        json_array_append_new(
            knees, json_pack("{s:i, s:o, s:b}", "level", (int)kind - FIGURE_TLB1_PAGES + 1, "pages",
                             figure_number(IN_PAGES, figure->value), "noisy", figure->is_noisy));
    }
    return knees;
}

static json_t *row_json(const Probe *probe, const StrideRow *row) {
    static const char *const names[STRIDE_COUNTS] = {"l1_tlb_misses", "page_walks", "ipc"};
    json_t *object = json_pack("{s:o, s:o, s:o, s:f, s:f}", "stride", json_count(row->stride),
                               "bytes", json_count(stride_array_bytes(row->stride)), "pages",
                               json_count(row->pages), "increments_per_s", 1e9 / row->increment_ns,
                               "relative", row->relative_throughput);
    for (int i = 0; i < STRIDE_COUNTS; i++)
        json_object_set_new(object, names[i],
                            json_pack("{s:o, s:s?}", "value", json_number(row->counts[i]), "source",
                                      origin_name(probe->strides.origins[i])));
    return object;
}

static json_t *curves_json(const Probe *probe) {
    static const char *const names[CURVE_COUNT] = {[CURVE_SPREAD] = "tlb",
                                                   [CURVE_PACKED] = "tlb_control",
                                                   [CURVE_CACHE] = "cache",
                                                   [CURVE_PATTERN] = "branch"};
    json_t *curves = json_object();
    for (int kind = 0; kind < CURVE_COUNT; kind++) {
        const Curve *curve = &probe->curves.of[kind];
        if (!names[kind] || !curve->count) continue;
        json_t *points = json_array();
        for (size_t i = 0; i < curve->count; i++)
            json_array_append_new(points,
                                  json_pack("{s:o, s:f}", "size", json_count((uint64_t)curve->x[i]),
                                            "ns", curve->y[i]));
        json_object_set_new(curves, names[kind], points);
    }
    return curves;
}

static json_t *saved_json(const char *saved) {
    json_t *keys = json_object();
    g_auto(GStrv) words = g_strsplit_set(saved, ",=", -1);
    for (char **word = words; *word; word += 2)
        json_object_set_new(keys, word[0], json_string(word[1]));
    return keys;
}

void probe_json(GString *out, const Probe *probe, const char *saved) {
    json_t *rows = json_array();
    for (size_t i = 0; i < probe->strides.row_count; i++)
        json_array_append_new(rows, row_json(probe, &probe->strides.rows[i]));
    json_append_document(
        out,
        json_pack("{s:i, s:i, s:f, s:i, s:o, s:o, s:o, s:o, s:o, s:o*, s:o, s:o*}", "schema", 1,
                  "cpu", probe->options.cpu, "elapsed_s", probe->elapsed_s, "page_bytes",
                  getpagesize(), "cpu_model", json_text(probe->options.model.name), "figures",
                  figures_json(probe), "keys", keys_json(probe), "knees", knees_json(probe), "rows",
                  rows, "counts_absent",
                  *probe->strides.why_no_counts ? json_text(probe->strides.why_no_counts) : NULL,
                  "curves", curves_json(probe), "saved", saved ? saved_json(saved) : NULL),
        JSON_REAL_PRECISION(6));
}
