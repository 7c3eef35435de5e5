#include "base/atomic_file.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/recording.h"
#include "cli/sample_options.h"
#include "cli/scope_options.h"
#include "format/output.h"
#include "profile/builder.h"
#include "profile/file.h"

#include <stdio.h>
#include <string.h>

enum {
    STEP_MS = 100,
    FEW_SAMPLES = 100, // with fewer, a share of 10% can be off by more than half of itself
};

static char *output_path, *call_graph;
static gboolean with_paths, with_data, no_source, json;

static const GOptionEntry options[] = {
    {"call-paths", 'g', 0, G_OPTION_ARG_NONE, &with_paths, "Record call paths too", NULL},
    {"call-graph", 0, 0, G_OPTION_ARG_FILENAME, &call_graph,
     "The same; samples get theirs by frame pointers (as with -g) or from a copy of the stack",
     "fp|dwarf[,BYTES]"},
    {"data", 'd', 0, G_OPTION_ARG_NONE, &with_data, "Record the data address of each sample", NULL},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
     "Write the profile to FILE (default " PROFILE_DEFAULT_PATH ")", "FILE"},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source,
     "Keep the text of source files out of the profile", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the summary as one JSON object", NULL},
    {0},
};

static bool is_discarded(const char *path) {
    g_autofree char *target = atomic_file_target(path);
    return strcmp(target, "/dev/null") == 0;
}

// The file that is there moves aside, and so replaces another.
static bool check_output(const char *path, char **words, GError **error) {
    if (is_discarded(path)) return true;
    OutputPlan plan = {FILE_PROFILE, .command = words};
    g_autofree char *target = atomic_file_target(path);
    g_autofree char *previous = g_strconcat(target, PROFILE_PREVIOUS_SUFFIX, NULL);
    return output_check(path, &plan, error) &&
           (!g_file_test(path, G_FILE_TEST_EXISTS) || output_check(previous, &plan, error));
}

static void print_json(const Profile *profile, const char *path, int exit_status) {
    json_t *events = json_object();
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const ProfileEvent *event = profile_event(profile, id);
        json_t *facts =
            json_pack("{so ss}", "value", json_count(event->total), "source", event->origin);
        if (strcmp(profile->source, "hardware") == 0)
            json_object_set_new(facts, "samples", json_count(event->samples));
        json_object_set_new(events, event->name, facts);
    }
    g_autoptr(GString) text = g_string_new("");
    json_append_document(text,
                         json_pack("{si so si so sb so so}", "schema", 1, "profile",
                                   json_text(path), "exit_status", exit_status, "cpu_model",
                                   json_text(profile->cpu_model), "call_paths", with_paths,
                                   "events", events, "notes", json_texts(profile->notes)),
                         0);
    fputs(text->str, stderr);
}

static void print_summary(const Profile *profile, const RunPlan *plan, const char *path) {
    char *report[] = {"misscope", "report", output_path ? "-i" : NULL, (char *)path, NULL};
    g_autofree char *next = text_command_line(report);
    const ProfileEvent *first = profile_event(profile, 0);
    bool is_sampled = plan->source == SOURCE_HARDWARE;
    g_autofree char *why =
        g_strconcat(plan->source_reason ? ", since " : NULL, plan->source_reason, NULL);
    message_note("recorded %s %s%s (%s%s) in %s; next: %s",
                 text_thousands(is_sampled ? first->samples : first->total).text,
                 !is_sampled           ? ""
                 : first->samples == 1 ? "sample of "
                                       : "samples of ",
                 first->name, first->origin, why ? why : "", path, next);
}

// SPE's events all come from the samples of the first.
static void note_few_samples(Profile *profile, const RunPlan *plan) {
    for (uint32_t id = 0; id < MIN(profile->events.count, plan->hardware_events->len); id++) {
        const ProfileEvent *event = profile_event(profile, id);
        if (event->samples >= FEW_SAMPLES || event->samples == MAX(event->total, 1)) continue;
        profile_add_note(
            profile,
            "%s has too few samples to trust (%u); run for longer or sample more often "
            "(-F, -c), or use --source simulated, whose counts are exact",
            event->name, (unsigned)event->samples);
    }
}

// Fills the profile, and returns the exit status unless it sets `error`.
static int sample(RunPlan *plan, const SampleSettings *settings, Profile *profile, GError **error) {
    g_autofree char *fallback = sample_options_fall_back(plan);
    g_autoptr(Sampler) sampler = sampler_new(plan->hardware_events, settings, &plan->target, error);
    if (!sampler || !sampler_start(sampler, error)) return ERROR_FAILED;
    if (!plan->target.argv && !json) message_note("recording; Ctrl-C stops");
    while (!sampler_step(sampler, STEP_MS)) continue;
    const TargetResult *result = target_result(sampler_target(sampler));
    sampler_fill(sampler, profile);
    if (fallback) profile_add_note(profile, "%s", fallback);
    note_few_samples(profile, plan);
    for (guint i = 0; !json && i < profile->notes->len; i++)
        message_note("%s", (char *)profile->notes->pdata[i]);
    run_plan_warn_native(plan, result);
    recording_describe(profile, plan, result->signal);
    return result->exit_status;
}

static RunPlan *make_plan(char **words, SampleSettings *settings, GError **error) {
    with_paths |= call_graph != NULL;
    settings->with_data = with_data;
    if (!sample_options_read(settings, error) ||
        (with_paths &&
         !sample_options_read_call_paths(call_graph ? call_graph : "fp", settings, error)))
        return NULL;
    g_autofree char *scope = scope_describe();
    SourceNeeds needs = {with_data ? "-d" : sample_options_need_hardware(),
                         scope                       ? "--region or --only-in"
                         : recording_wants_objects() ? "--objects"
                                                     : NULL,
                         SAMPLE_DEFAULT_EVENT};
    return run_plan_choose(words, &needs, error);
}

static int run(char **words, GError **error) {
    const char *path = output_path ? output_path : PROFILE_DEFAULT_PATH;
    SampleSettings settings = {0};
    g_autoptr(RunPlan) plan = make_plan(words, &settings, error);
    if (!plan || !check_output(path, words, error)) return ERROR_BAD_INPUT;
    g_autoptr(Profile) profile = profile_new();
    int status =
        plan->source == SOURCE_HARDWARE
            ? sample(plan, &settings, profile, error)
            : recording_simulate(plan, with_paths, patterns_sample_sparsely, profile, error);
    if (*error) return status;
    profile->omits_sources = no_source;
    if (!no_source) profile_keep_source_files(profile);
    profile_finish(profile);
    if (!is_discarded(path) &&
        !(check_output(path, NULL, error) && profile_write(profile, path, error)))
        return ERROR_FAILED;
    if (json)
        print_json(profile, path, status);
    else
        print_summary(profile, plan, path);
    return status;
}

const Command cmd_record = {
    .name = "record",
    .arguments = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program and write a profile of where each event happens",
    .rank = 2,
    .runs_program = true,
    .options = (const GOptionEntry *const[]){event_options, options, object_options, sample_options,
                                             target_options, scope_options, model_options,
                                             run_options, NULL},
    .run = run,
};
