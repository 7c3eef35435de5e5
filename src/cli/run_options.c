#include "cli/run_options.h"

#include "base/error.h"
#include "cli/message.h"
#include "cli/target_options.h"
#include "cli/window_options.h"
#include "measure/cpu_count.h"
#include "model/config/cpu_model_file.h"
#include "view/text/progress.h"

#include <string.h>

// Filename arguments reach us as the bytes that were typed, whatever the locale.
static char **event_lists, **model_changes, **regions, **functions;
static char *source_name, *model_name, *cpu_count;
static gboolean deterministic, no_inherit, with_objects;

const GOptionEntry event_options[] = {
    {"event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &event_lists,
     "Count these events, such as instructions,branch-misses; see 'misscope list'", "EVENTS"},
    {0},
};

const GOptionEntry model_options[] = {
    {"cpu-model", 0, 0, G_OPTION_ARG_FILENAME, &model_name,
     "Simulate this processor: host, one that 'misscope models' lists, or a file", "MODEL"},
    {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &model_changes,
     "Change the CPU model, such as l1d.size=64K,page.size=2M", "KEY=VALUE,..."},
    {0},
};

const GOptionEntry run_options[] = {
    {"source", 0, 0, G_OPTION_ARG_FILENAME, &source_name,
     "Where the counts come from: auto (default), hardware or simulated", "SOURCE"},
    {"deterministic", 0, 0, G_OPTION_ARG_NONE, &deterministic,
     "Pin the program's random bytes, clocks, CPU features and order of threads", NULL},
    {"cpus", 0, 0, G_OPTION_ARG_FILENAME, &cpu_count,
     "With --deterministic, show the program this many CPUs (default: 1)", "N"},
    {"no-inherit", 0, 0, G_OPTION_ARG_NONE, &no_inherit, "Count the first process only", NULL},
    {0},
};

const GOptionEntry scope_options[] = {
    {"region", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &regions,
     "Count only within this region, marked with misscope.h; repeatable", "NAME"},
    {"only-in", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &functions,
     "Count only within this function and what it calls; repeatable", "FUNCTION"},
    {0},
};

const GOptionEntry object_options[] = {
    {"objects", 0, 0, G_OPTION_ARG_NONE, &with_objects,
     "Attribute cache and TLB misses to heap blocks, globals and stacks", NULL},
    {0},
};

bool run_options_model(const char *name, CpuModel *model, GError **error) {
    g_autofree char *changes = model_changes ? g_strjoinv(",", model_changes) : NULL;
    return cpu_model_load(model_name ? model_name : name, changes, model, error);
}

bool run_options_neutral_model(const char *name, CpuModel *model, GError **error) {
    if (!run_options_model(name, model, error)) return false;
    g_autofree char *changes = model_changes ? g_strjoinv(",", model_changes) : g_strdup("");
    g_autofree char *lower_case = g_ascii_strdown(changes, -1);
    // Whoever asks for Cachegrind's rules wants the counts that Cachegrind gives.
    if (model->layout == LAYOUT_NEUTRAL || strstr(lower_case, "cpu.layout") ||
        model->rules != RULES_HARDWARE)
        return true;
    g_autofree char *all = g_strconcat("cpu.layout=neutral", *changes ? "," : "", changes, NULL);
    return cpu_model_load(model_name ? model_name : name, all, model, error);
}

const char *run_options_model_option(void) {
    return model_name ? "--cpu-model" : model_changes ? "--set" : NULL;
}

bool run_options_were_given(void) {
    return source_name || model_name || model_changes || deterministic || no_inherit || regions ||
           functions || with_objects || cpu_count || window_options_were_given();
}

// The source that the options demand, which may be SOURCE_AUTO.
static bool demanded_source(const SourceNeeds *needs, CountSource *source, GError **error) {
    const char *hardware = needs->hardware ? needs->hardware : target_options_need_hardware();
    const char *simulator = regions || functions         ? "--region or --only-in"
                            : needs->simulator           ? needs->simulator
                            : window_options_sample()    ? "--sample"
                            : with_objects               ? "--objects"
                            : run_options_model_option() ? run_options_model_option()
                            : deterministic              ? "--deterministic"
                                                         : NULL;
    if (!count_source_settle(source_name, simulator, hardware, source, error)) return false;
    return *source != SOURCE_SIMULATED ||
           count_source_settle(source_name, simulator, needs->tunes_hardware, source, error);
}

static bool read_cpu_count(MeasurePlan *plan, GError **error) {
    if (!cpu_count) return true;
    if (!deterministic)
        return error_set(
            error, ERROR_BAD_INPUT,
            "--cpus needs --deterministic; without that, the program sees the real CPUs");
    if (cpu_count_parse(cpu_count, &plan->cpu_count, error)) return true;
    g_prefix_error(error, "--cpus: ");
    return false;
}

static bool may_sample(const MeasurePlan *plan) {
    const bool only_counts = plan->events && g_str_equal(plan->events, "instructions");
    return !plan->sample_percent && !regions && !functions && !only_counts &&
           !plan->counts.interval_ms;
}

bool run_options_read(char **words, const SourceNeeds *needs, RunRequest *request, GError **error) {
    MeasurePlan *plan = &request->plan;
    if (!read_cpu_count(plan, error) || !target_options_read(words, &plan->target, error) ||
        !window_options_read(plan, error) || !demanded_source(needs, &plan->source, error) ||
        (plan->source != SOURCE_HARDWARE && !run_options_model("host", &request->model, error)))
        return false;
    plan->target.no_inherit = no_inherit;
    plan->watched = request->watched = target_options_describe();
    plan->events = request->events = event_lists ? g_strjoinv(",", event_lists) : NULL;
    plan->model = plan->source == SOURCE_HARDWARE ? NULL : &request->model;
    plan->deterministic = deterministic;
    plan->regions = regions;
    plan->functions = functions;
    plan->show_progress = !progress_wanted() ? NULL
                          : may_sample(plan) ? progress_show_with_hint
                                             : progress_show;
    plan->clear_progress = progress_clear;
    request->profile.with_objects = with_objects;
    return true;
}

void run_request_clear(RunRequest *request) {
    target_options_clear(&request->plan.target);
    g_free(request->events);
    g_free(request->watched);
}

void run_options_print_messages(const Measurement *measurement) {
    for (guint i = 0; i < warnings_count(&measurement->warnings); i++)
        message_warning("%s", warnings_at(&measurement->warnings, i));
    if (deterministic)
        message_warning(
            "--deterministic makes random bytes predictable: keys made in this run are not secret");
    for (guint i = 0; i < measurement->notes->len; i++)
        message_note("%s", (char *)measurement->notes->pdata[i]);
}

void run_options_print_coverage(const RunCoverage *coverage) {
    g_autofree char *window = run_coverage_describe_window(coverage);
    g_autofree char *sample = run_coverage_describe_sample(coverage);
    if (window) message_note("%s", window);
    if (sample) message_note("%s", sample);
}
