#include "base/error.h"
#include "base/json.h"

#include "cli/command.h"
#include "cli/job_options.h"
#include "cli/message.h"
#include "cli/run_options.h"
#include "cli/tune_options.h"
#include "format/output.h"
#include "view/common/palette.h"
#include "view/html/ablation_page.h"
#include "view/json/tune.h"
#include "view/text/ablation.h"
#include "view/text/progress.h"
#include "view/text/search_status.h"
#include "view/text/tuning.h"

#include <stdio.h>
#include <unistd.h>

static gboolean json;
static char *html_path;

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_path, "For ablate: also write a heat map", "FILE"},
    {0},
};

static void show_progress(const SearchStatus *status) {
    g_autofree char *text = search_progress_text(status);
    progress_status(text);
}

static void print_json(GString *out, json_t *value) {
    json_append_document(out, value, JSON_REAL_PRECISION(12));
}

static Evaluator *begin_search(const TunePlan *plan, GError **error) {
    Evaluator *evaluator =
        evaluator_new(&plan->setup, plan->space, progress_wanted() ? show_progress : NULL, error);
    progress_status(NULL);
    if (!evaluator) return NULL;
    SearchStatus status = evaluator_status(evaluator);
    if (status.earlier_count)
        message_note("resuming after %u trials; --restart would forget them", status.earlier_count);
    if (status.journal_was_stale)
        message_note("the base has changed since this search was interrupted, so it starts afresh");
    for (guint i = 0; i < warnings_count(status.warnings); i++)
        message_warning("%s", warnings_at(status.warnings, i));
    return evaluator;
}

static bool end_search(Evaluator *evaluator, GError **error) {
    progress_status(NULL);
    if (!evaluator_finish(evaluator, error)) return false;
    const TrialLog *log = evaluator_log(evaluator);
    if (log->tried->len == 1)
        message_warning(
            "the base alone used up the budget; raise --budget, or use a smaller input");
    else if (log->distinct->len == 1)
        message_warning(
            "every setting gave the base's binary; if that is a surprise, check that the "
            "build uses {flags} and rebuilds everything, as with make -B");
    return true;
}

static bool tune(TunePlan *plan, GString *out, GError **error) {
    g_autoptr(Evaluator) evaluator =
        tune_plan_read_rest(plan, false, error) ? begin_search(plan, error) : NULL;
    if (!evaluator) return false;
    Tuning tuning = tuning_run(evaluator, &plan->tuning);
    if (!end_search(evaluator, error)) return false;
    SearchStatus status = evaluator_status(evaluator);
    if (json)
        print_json(out, tuning_json(&status, &tuning));
    else
        tuning_text(out, &status, &tuning, palette_for(STDOUT_FILENO));
    return true;
}

static bool ablate(TunePlan *plan, GString *out, GError **error) {
    if (!tune_plan_read_rest(plan, true, error)) return false;
    OutputPlan page_plan = {FILE_PAGE, (const char *const *)plan->space_files,
                            .command = plan->setup.run[INPUT_MAIN]};
    g_autoptr(Output) page_file = html_path ? output_open(html_path, &page_plan, error) : NULL;
    g_autoptr(Evaluator) evaluator = html_path && !page_file ? NULL : begin_search(plan, error);
    if (!evaluator) return false;
    if (plan->tuning.runs > 0) message_warning("ablate judges by the metric, so it ignores --runs");
    g_autoptr(Ablation) ablation = ablation_run(evaluator);
    if (!end_search(evaluator, error)) return false;
    SearchStatus status = evaluator_status(evaluator);
    if (json)
        print_json(out, ablation_json(&status, ablation));
    else
        ablation_text(out, &status, ablation, palette_for(STDOUT_FILENO));
    g_autoptr(GString) page = page_file ? ablation_page_new(&status, ablation) : NULL;
    return !page || output_write(page_file, page->str, page->len, error);
}

static int run(char **words, GError **error) {
    bool ablates = g_strcmp0(words[0], "ablate") == 0, lists = g_strcmp0(words[0], "space") == 0;
    const char *stray = words[ablates || lists];
    if (stray)
        return error_set(
            error, ERROR_BAD_INPUT,
            "tune takes 'ablate' or 'space', not '%s'; put quotes around commands, and "
            "around flags with spaces or braces",
            stray);
    if (html_path && !ablates)
        return error_set(error, ERROR_BAD_INPUT, "--html is for 'misscope tune ablate'");
    g_auto(TunePlan) plan = {0};
    g_autoptr(GString) out = g_string_new("");
    if (!tune_plan_read_space(&plan, error)) return ERROR_BAD_INPUT;
    if (!lists)
        (ablates ? ablate : tune)(&plan, out, error);
    else if (json)
        print_json(out, space_json(plan.space));
    else
        space_text(out, plan.space);
    fputs(out->str, stdout);
    return 0;
}

const Command cmd_tune = {
    .name = "tune",
    .arguments = "[ablate | space] --build COMMAND --run COMMAND",
    .summary =
        "Find the best compiler flags, and how they interact\n\n"
        "  misscope tune --build 'gcc {flags} app.c -o {out}' --run '{out} input' --base=-O2\n\n"
        "'ablate' shows each flag's effect, and each pair's. 'space' lists the flags to try.",
    .rank = 64,
    .options =
        (const GOptionEntry *const[]){tune_command_options, tune_space_options, tune_search_options,
                                      model_options, job_options, options, NULL},
    .run = run,
};
