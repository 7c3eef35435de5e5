#include "view/json/tune.h"

#include "base/json.h"

#include <math.h>

static json_t *flags_value(const Setting *setting) {
    g_auto(GStrv) flags = setting_flags(setting);
    return json_words(flags);
}

// The words of one choice, such as "--param x=1", as one string.
static json_t *choice_value(const FlagSpace *space, Choice choice) {
    g_autofree char *text =
        g_strjoinv(" ", flag_space_knob(space, choice.knob)->values->pdata[choice.value]);
    return json_text(text);
}

json_t *space_json(const FlagSpace *space) {
    json_t *knobs = json_array();
    for (guint i = 0; i < space->knobs->len; i++) {
        const Knob *knob = flag_space_knob(space, i);
        json_t *values = json_array();
        for (guint value = 0; value < knob->values->len; value++)
            json_array_append_new(values, json_words(knob->values->pdata[value]));
        json_array_append_new(
            knobs, json_pack("{s:o, s:o}", "text", json_text(knob->text), "values", values));
    }
    return json_pack("{s:i, s:o}", "schema", 1, "space", knobs);
}

static json_t *rejections_value(const SearchStatus *status) {
    g_autoptr(GPtrArray) rejections = trial_log_rejections(status->log);
    json_t *rows = json_array();
    for (guint i = 0; i < rejections->len; i++) {
        const Candidate *candidate = rejections->pdata[i];
        json_array_append_new(rows, json_pack("{s:o, s:s, s:o}", "flags",
                                              flags_value(candidate->simplest), "verdict",
                                              candidate_verdict_names[candidate->verdict], "reason",
                                              json_text(candidate->reason)));
    }
    return rows;
}

static json_t *search_value(const SearchStatus *status) {
    const TuneSetup *setup = status->setup;
    const TuneSeconds *seconds = &status->seconds;
    json_t *object = json_pack(
        "{s:i, s:o, s:s, s:s, s:o?, s:f, s:f, s:i, s:i, s:i, s:o, s:{s:f, s:f, s:f, s:f, s:f}}",
        "schema", 1, "base", json_words(setup->base), "metric", setup->metric, "source",
        origin_name(status->origin), "cpu_model",
        setup->cost_kind == COST_EVENT ? json_text(setup->model->name) : NULL, "base_value",
        isfinite(status->log->base->cost) ? status->log->base->cost : 0, "threshold",
        status->log->threshold, "trials", status->log->tried->len - 1, "distinct",
        status->log->distinct->len - 1, "resumed", status->resumed_count, "rejected",
        rejections_value(status), "seconds", "elapsed", status->spent_s, "building",
        seconds->building, "running", seconds->running, "simulating", seconds->simulating, "own",
        seconds->own);
    json_add_warnings(object, status->warnings);
    return object;
}

static json_t *speedup_value(const Speedup *speedup) {
    json_t *timed =
        speedup->runs
            ? json_pack("{s:o, s:o, s:o, s:i, s:f, s:f}", "speedup",
                        json_number(speedup->timed.value), "low", json_number(speedup->timed.low),
                        "high", json_number(speedup->timed.high), "runs", speedup->runs, "base_s",
                        speedup->base_s, "candidate_s", speedup->candidate_s)
            : NULL;
    return json_pack("{s:o, s:o?}", "screened_speedup", json_number(speedup->screened), "timed",
                     timed);
}

static json_t *candidate_value(const SearchStatus *status, const Tuning *tuning) {
    if (!tuning->candidate) return NULL;
    json_t *value = speedup_value(&tuning->speedups[INPUT_MAIN]);
    json_object_set_new(value, "flags", flags_value(tuning->candidate->simplest));
    json_object_set_new(value, "is_reduced", json_boolean(tuning->is_reduced));
    if (tuning->wins && status->setup->run[INPUT_HELD_OUT]) {
        json_t *held_out = speedup_value(&tuning->speedups[INPUT_HELD_OUT]);
        json_object_set_new(held_out, "overfits", json_boolean(tuning->overfits));
        json_object_set_new(value, "held_out", held_out);
    }
    return value;
}

json_t *tuning_json(const SearchStatus *status, const Tuning *tuning) {
    const Speedup *main = &tuning->speedups[INPUT_MAIN];
    double speedup = !tuning->wins ? 1 : tuning->clock_decides ? main->timed.value : main->screened;
    json_t *value = search_value(status);
    json_object_update_new(
        value, json_pack("{s:o, s:o, s:s, s:o?}", "flags",
                         tuning->wins ? flags_value(tuning->candidate->simplest) : json_array(),
                         "speedup", json_number(speedup), "speedup_source",
                         origin_name(tuning->clock_decides ? ORIGIN_MEASURED : status->origin),
                         "candidate", candidate_value(status, tuning)));
    return value;
}

static json_t *effect_value(const Effect *effect) {
    const Setting *setting = effect->setting;
    json_t *parts = json_array(), *first = choice_value(setting->space, setting->choices[0]);
    for (guint i = 0; i < effect->parts->len; i++) {
        const EffectPart *part = &g_array_index(effect->parts, EffectPart, i);
        json_array_append_new(parts, json_pack("{s:o, s:f}", "symbol", json_text(part->symbol),
                                               "change", part->change));
    }
    if (setting->count == 1)
        return json_pack("{s:o, s:f, s:b, s:o}", "flag", first, "change", effect->change,
                         "same_binary", effect->is_base_binary, "functions", parts);
    return json_pack("{s:[o o], s:f, s:f, s:o}", "flags", first,
                     choice_value(setting->space, setting->choices[1]), "change", effect->change,
                     "together", effect->together, "functions", parts);
}

static json_t *effects_value(const GArray *effects) {
    json_t *rows = json_array();
    for (guint i = 0; i < effects->len; i++)
        json_array_append_new(rows, effect_value(&g_array_index(effects, Effect, i)));
    return rows;
}

static json_t *opportunities_value(const GArray *opportunities) {
    json_t *rows = json_array();
    for (guint i = 0; i < opportunities->len; i++) {
        const Opportunity *each = &g_array_index(opportunities, Opportunity, i);
        json_array_append_new(
            rows, json_pack("{s:o, s:o, s:f, s:f, s:f}", "symbol", json_text(each->symbol), "flags",
                            flags_value(each->setting), "in_winner", each->in_winner, "least",
                            each->least, "share", each->share));
    }
    return rows;
}

json_t *ablation_json(const SearchStatus *status, const Ablation *ablation) {
    json_t *value = search_value(status);
    json_object_update_new(value,
                           json_pack("{s:o, s:o, s:{s:o, s:f}, s:o, s:{s:o, s:o, s:o, s:o}}",
                                     "effects", effects_value(ablation->effects), "interactions",
                                     effects_value(ablation->interactions), "winner", "flags",
                                     flags_value(ablation->winner->simplest), "change",
                                     trial_log_change(status->log, ablation->winner),
                                     "opportunities", opportunities_value(ablation->opportunities),
                                     "coverage", "flags", json_count(ablation->choice_count),
                                     "flags_tried", json_count(ablation->tried_choice_count),
                                     "pairs", json_count(ablation->pair_count), "pairs_tried",
                                     json_count(ablation->tried_pair_count)));
    return value;
}
