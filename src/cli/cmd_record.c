#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/profile_output.h"
#include "cli/run_options.h"
#include "cli/sample_options.h"
#include "cli/target_options.h"
#include "cli/window_options.h"
#include "profile/file_write.h"
#include "symbols/runtimes.h"

static char *output_path, *call_graph;
static gboolean with_paths, with_data, with_jit, no_source, json;

static const GOptionEntry options[] = {
    {"call-paths", 'g', 0, G_OPTION_ARG_NONE, &with_paths, "Record call paths too", NULL},
    {"call-graph", 0, 0, G_OPTION_ARG_FILENAME, &call_graph,
     "The same; samples get theirs by frame pointers (as with -g) or from a copy of the stack",
     "fp|dwarf[,BYTES]"},
    {"data", 'd', 0, G_OPTION_ARG_NONE, &with_data, "Record the data address of each sample", NULL},
    {"jit", 0, 0, G_OPTION_ARG_NONE, &with_jit,
     "Make node, Python and the JVM name their functions; implies -g", NULL},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
     "Write the profile to FILE (default " PROFILE_DEFAULT_PATH ")", "FILE"},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source,
     "Keep the text of source files out of the profile", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the summary as one JSON object", NULL},
    {0},
};

static void print_summary(const Measurement *measurement, const char *path) {
    run_options_print_messages(measurement);
    if (measurement->source == SOURCE_SIMULATED && sample_options_given())
        message_note(
            "a simulation counts every event, so %s has no effect; --source hardware takes samples",
            sample_options_given());
    char *report[] = {"misscope", "report", output_path ? "-i" : NULL, (char *)path, NULL};
    g_autofree char *next = text_command_line(report);
    const ProfileEvent *first = profile_event(measurement->profile, 0);
    bool is_sampled = measurement->source == SOURCE_HARDWARE;
    g_autofree char *why = g_strconcat(measurement->source_reason ? ", since " : NULL,
                                       measurement->source_reason, NULL);
    if (measurement->counts) run_options_print_coverage(&measurement->counts->coverage);
    message_note("%s %s %s%s (%s%s%s) in %s; next: %s",
                 measurement->is_snapshot ? "took a snapshot of" : "recorded",
                 text_thousands(is_sampled ? first->samples : first->total).text,
                 !is_sampled           ? ""
                 : first->samples == 1 ? "sample of "
                                       : "samples of ",
                 first->name, origin_name(first->origin), why ? why : "",
                 measurement->warnings.incomplete ? "; incomplete" : "", path, next);
}

static void say_how_to_stop(void) {
    message_note("recording; Ctrl-C stops");
}

// The files that runtimes then write can be removed only for the processes that are followed.
static bool check_jit(const TargetOptions *target, GError **error) {
    if (!with_jit || !(target->processes || target->cpus || target->no_inherit)) return true;
    return error_set(error, ERROR_BAD_INPUT,
                     "--jit is for a command and all its children, so it cannot go with -p, -a, -C "
                     "or --no-inherit; start the runtime with its own flag, such as node "
                     "--perf-basic-prof or python -X perf");
}

static bool read_options(char **words, RunRequest *request, GError **error) {
    SampleSettings *sampling = &request->profile.sampling;
    with_paths |= call_graph || with_jit;
    bool copies_stacks = with_jit && words[0] && runtime_lacks_frame_pointers(words[0]);
    const char *paths_by = call_graph ? call_graph : copies_stacks ? "dwarf" : "fp";
    request->profile.asks_runtimes = with_jit;
    request->profile.advises_on_runtimes = true;
    sampling->with_data = with_data;
    request->profile.patterns = PATTERNS_SPARSE;
    request->profile.with_timeline = true;
    request->plan.profile = &request->profile;
    request->plan.takes_snapshots = true;
    request->plan.on_sampling = words[0] || json ? NULL : say_how_to_stop;
    SourceNeeds needs = {.hardware = with_data ? "-d" : NULL,
                         .tunes_hardware = sample_options_given()};
    return sample_options_read(sampling, error) &&
           (!with_paths || sample_options_read_call_paths(paths_by, sampling, error)) &&
           run_options_read(words, &needs, request, error) &&
           check_jit(&request->plan.target, error);
}

static int run(char **words, GError **error) {
    const char *path = output_path ? output_path : PROFILE_DEFAULT_PATH;
    g_auto(RunRequest) request = {0};
    if (!read_options(words, &request, error) || !profile_output_check(path, words, error))
        return ERROR_BAD_INPUT;
    g_autoptr(Measurement) measurement = measure(&request.plan, error);
    if (!measurement || !profile_output_save(measurement->profile, path, no_source, error))
        return ERROR_FAILED;
    if (!json)
        print_summary(measurement, path);
    else if (!measurement->is_snapshot) // a script expects one object
        profile_output_print_json(measurement->profile, path, with_paths, measurement->exit_status);
    return measurement->exit_status;
}

const Command cmd_record = {
    .name = "record",
    .arguments = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program and write a profile of where each event happens",
    .rank = 2,
    .runs_program = true,
    .options = (const GOptionEntry *const[]){event_options, options, object_options, sample_options,
                                             window_options, target_options, scope_options,
                                             model_options, run_options, NULL},
    .run = run,
};
