#include "base/error.h"
#include "cli/command.h"
#include "cli/profile_options.h"
#include "cli/run_options.h"
#include "cli/verify_option.h"
#include "cli/window_options.h"
#include "format/output.h"
#include "view/common/palette.h"
#include "view/json/profile.h"
#include "view/text/profile_findings.h"

#include <unistd.h>

static char *output_path;
static gboolean with_paths;

static const GOptionEntry options[] = {
    {"call-paths", 'g', 0, G_OPTION_ARG_NONE, &with_paths, "Follow calls (the default)", NULL},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write the findings to FILE", "FILE"},
    {"percent-limit", 0, 0, G_OPTION_ARG_FILENAME, &profile_options.percent_limit,
     "Leave out findings with a smaller share of the time (default 5)", "PERCENT"},
    {0},
};

static bool show(ProfileView *view, const Selection *selection, VerifyRequest *verify,
                 Output *output, GError **error) {
    view->profile->shows_full_names = profile_options.full_names;
    g_autoptr(Explanation) explanation =
        explain_profile(view->profile, selection,
                        view->has_min_percent ? view->min_percent : EXPLAIN_DEFAULT_PERCENT, error);
    if (!explanation) return false;
    verify_option_finish(verify, view->profile, explanation);
    output_add_profile_sources(output, view->profile);
    view->palette = palette_for(output_descriptor(output));
    if (profile_options.json)
        profile_json_print(view, profile_json_explanation(view, explanation));
    else
        profile_text_explanation(view, explanation);
    return output_write(output, view->out->str, view->out->len, error);
}

static int explain_file(GError **error) {
    if (with_paths || run_options_were_given()) {
        error_set(error, ERROR_BAD_INPUT,
                  "a profile is explained as it was recorded; to choose the CPU model or what is "
                  "counted, name a program: misscope explain [OPTION...] -- PROGRAM");
        return ERROR_BAD_INPUT;
    }
    g_auto(OpenProfile) open = {0};
    if (!open_profile(&open, NULL, NULL, error)) return ERROR_BAD_INPUT;
    g_autoptr(Output) output =
        profile_options_open_output(output_path ? output_path : "-", FILE_RESULTS, error);
    return output && show(&open.view, &open.selection, &(VerifyRequest){0}, output, error)
               ? 0
               : ERROR_BAD_INPUT;
}

static int explain_program(char **words, GError **error) {
    g_auto(OpenProfile) open = {.view.out = g_string_new(NULL)};
    g_auto(RunRequest) request = {.profile.patterns = PATTERNS_DENSE};
    request.profile.sampling.call_paths = CALL_PATHS_FRAME_POINTERS;
    request.plan.profile = &request.profile;
    if (!run_options_read(words, &(SourceNeeds){.simulator = "explain"}, &request, error) ||
        !profile_options_read_limit(&open.view, error))
        return ERROR_BAD_INPUT;
    g_autoptr(Output) output =
        output_path ? output_open(output_path, &(OutputPlan){FILE_RESULTS, .command = words}, error)
                    : output_open_descriptor(STDERR_FILENO, error);
    if (!output) return ERROR_BAD_INPUT;
    g_auto(VerifyRequest) verify = {0};
    if (!verify_option_begin(&verify, &request.plan, error)) return (*error)->code;
    g_autoptr(Measurement) measurement = measure(&request.plan, error);
    if (!(verify.simulated = measurement)) return ERROR_FAILED;
    if (!profile_options.json || !output_shares_standard_error(output))
        run_options_print_messages(measurement);
    Profile *profile = open.view.profile = g_steal_pointer(&measurement->profile);
    return selection_set_filters(&open.selection, profile, &profile_options.filters, error) &&
                   show(&open.view, &open.selection, &verify, output, error)
               ? measurement->exit_status
               : ERROR_FAILED;
}

static int run(char **words, GError **error) {
    if (words[0] && profile_options.input)
        return error_set(error, ERROR_BAD_INPUT,
                         "explain takes a profile (-i %s) or a program (%s), not both",
                         profile_options.input, words[0]);
    if (!words[0] && verify_option_was_given())
        return error_set(error, ERROR_BAD_INPUT,
                         "--verify runs a program: misscope explain --verify -- PROGRAM");
    if (words[0] && profile_options.time)
        return error_set(error, ERROR_BAD_INPUT,
                         "--time selects a part of a profile; record the program first, and then "
                         "run 'misscope explain --time %s'",
                         profile_options.time);
    return words[0] ? explain_program(words, error) : explain_file(error);
}

const Command cmd_explain = {
    .name = "explain",
    .arguments = "[-i FILE | [--] PROGRAM [ARGUMENT...]]",
    .summary = "Say what is slow, why, and what to change\n\n"
               "It simulates a run of the program, or reads a profile.",
    .rank = 3,
    .runs_program = true,
    .options =
        (const GOptionEntry *const[]){profile_input_options, options, verify_options,
                                      object_options, profile_time_options, profile_symbol_options,
                                      profile_output_options, window_options, scope_options,
                                      model_options, run_options, NULL},
    .run = run,
};
