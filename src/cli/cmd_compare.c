#include "base/error.h"
#include "cli/command.h"
#include "cli/suite_options.h"
#include "regress/parts.h"
#include "view/common/palette.h"
#include "view/json/comparison.h"
#include "view/text/comparison.h"
#include "view/text/comparison_markdown.h"

#include <stdio.h>
#include <unistd.h>

static gboolean markdown;

static const GOptionEntry options[] = {
    {"markdown", 0, 0, G_OPTION_ARG_NONE, &markdown, "Print a comment for a pull request", NULL},
    {0},
};

static void show(const SuitePlan *plan, const Comparison *comparison) {
    g_autoptr(GString) text = g_string_new("");
    if (plan->json)
        comparison_print_json(text, comparison);
    else if (markdown)
        comparison_print_markdown(text, comparison);
    else
        comparison_print_text(text, comparison, palette_for(STDOUT_FILENO));
    fputs(text->str, stdout);
}

static int run(char **words, GError **error) {
    if (!words[0] || g_strv_length(words) > 2)
        return error_set(error, ERROR_BAD_INPUT,
                         "compare needs one or two git revisions, as in 'misscope compare main'");
    g_auto(SuitePlan) plan = {0};
    if (!suite_plan_read(&plan, NULL, error)) return ERROR_BAD_INPUT;
    if (plan.json && markdown)
        return error_set(error, ERROR_BAD_INPUT,
                         "--markdown and --json are two formats; choose one");
    g_autoptr(Revision) base = revision_named(plan.checkout, words[0], plan.suite, error);
    g_autoptr(Revision) head =
        base ? revision_named(plan.checkout, words[1] ? words[1] : "HEAD", plan.suite, error)
             : NULL;
    if (!head) return ERROR_BAD_INPUT;
    if (!words[1]) suite_plan_note_changes(&plan);
    if (!suite_plan_start(&plan, HISTORY_UNUSED, error) ||
        !runner_measure_two(plan.runner, base, head, &(RunnerRequest){.by_function = true}, error))
        return ERROR_FAILED;
    if (!revisions_check_chosen_parts((const Revision *[]){base, head}, 2, error))
        return ERROR_BAD_INPUT;
    g_autoptr(GArray) changes = compare_revisions(plan.suite, base, head);
    show(&plan, &(Comparison){base, head, changes, plan.model.name, runner_warnings(plan.runner)});
    return changes_fail_gate(changes);
}

const Command cmd_compare = {
    .name = "compare",
    .arguments = "BASE [HEAD]",
    .summary = "Build and benchmark two git revisions; exit with 1 on a regression",
    .rank = 61,
    .options = (const GOptionEntry *const[]){options, benchmark_options, suite_options, job_options,
                                             model_options, NULL},
    .run = run,
};
