#include "base/error.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/suite_options.h"
#include "view/common/comparison_words.h"
#include "view/common/palette.h"
#include "view/common/trend_words.h"
#include "view/json/comparison.h"
#include "view/text/bisection.h"

#include <stdio.h>
#include <unistd.h>

static void show_step(const Revision *revision, const MetricChange *worst) {
    g_autofree char *title = revision_title(revision);
    if (isatty(STDERR_FILENO))
        message_note("%8s  %s", worst ? trend_change_text(1, worst->ratio.value).text : "skipped",
                     title);
}

static int run(char **words, GError **error) {
    if (g_strv_length(words) != 2)
        return error_set(error, ERROR_BAD_INPUT,
                         "bisect needs a good and a bad git revision, as in "
                         "'misscope bisect v1.0 HEAD'");
    g_auto(SuitePlan) plan = {0};
    if (!suite_plan_read(&plan, NULL, error) || !suite_plan_start(&plan, HISTORY_CACHE, error))
        return ERROR_BAD_INPUT;
    g_autoptr(Bisection) found = bisect(plan.runner, words[0], words[1], show_step, error);
    if (!found) return ERROR_FAILED;
    if (found->was_stale)
        message_warning("the stored results differ from new ones, as they do after a change of "
                        "compiler, and were not used; start new series with --machine NAME");
    g_autoptr(GString) text = g_string_new("");
    if (plan.json)
        bisection_print_json(text, found, plan.model.name, runner_warnings(plan.runner));
    else
        bisection_print_text(text, found, plan.model.name, palette_for(STDOUT_FILENO));
    fputs(text->str, stdout);
    return 0;
}

const Command cmd_bisect = {
    .name = "bisect",
    .arguments = "GOOD BAD",
    .summary = "Find the commits that made a revision slower, the largest step first",
    .rank = 62,
    .options = (const GOptionEntry *const[]){benchmark_options, suite_options, storing_options,
                                             job_options, model_options, NULL},
    .run = run,
};
