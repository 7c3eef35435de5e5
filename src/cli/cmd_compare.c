#include "base/error.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/suite_options.h"
#include "format/output.h"
#include "history/git.h"
#include "regress/parts.h"
#include "regress/revision_pair.h"
#include "view/common/palette.h"
#include "view/html/comparison_page.h"
#include "view/json/comparison.h"
#include "view/text/comparison.h"
#include "view/text/comparison_markdown.h"

#include <stdio.h>
#include <unistd.h>

static gboolean markdown, working_tree;
static char *page_path;

static const GOptionEntry options[] = {
    {"working-tree", 0, 0, G_OPTION_ARG_NONE, &working_tree,
     "Compare the tracked files as they are now with BASE (default HEAD)", NULL},
    {"markdown", 0, 0, G_OPTION_ARG_NONE, &markdown, "Print a comment for a pull request", NULL},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &page_path,
     "Also write one web page with the functions and lines that differ", "FILE"},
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

// The page holds lines of source code, so it is kept as private as their files are in the checkout.
static bool write_page(Output *output, const SuitePlan *plan, const Comparison *comparison,
                       GError **error) {
    g_autofree char *top =
        git_output(plan->checkout, (const char *[]){"rev-parse", "--show-toplevel", NULL}, error);
    if (!top) return false;
    g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) page = comparison_page_new(comparison, sources);
    output_add_source(output, top);
    GHashTableIter each;
    g_hash_table_iter_init(&each, sources);
    for (void *source; g_hash_table_iter_next(&each, &source, NULL);) {
        g_autofree char *path = g_canonicalize_filename(source, top);
        output_add_source(output, path);
    }
    return output_write(output, page->str, page->len, error);
}

static int run(char **words, GError **error) {
    g_auto(SuitePlan) plan = {0};
    if (!suite_plan_read(&plan, NULL, error)) return ERROR_BAD_INPUT;
    if (plan.json && markdown)
        return error_set(error, ERROR_BAD_INPUT,
                         "--markdown and --json are two formats; choose one");
    OutputPlan page_plan = {FILE_PAGE, .inputs = (const char *[]){plan.suite_path, NULL}};
    g_autoptr(Output) page = page_path ? output_open(page_path, &page_plan, error) : NULL;
    if (page_path && !page) return ERROR_BAD_INPUT;
    g_auto(RevisionPair) pair = {0};
    RevisionChoice choice = {plan.checkout, plan.suite_path, words, working_tree};
    if (!revision_pair_find(&pair, &choice, plan.suite, error)) return ERROR_BAD_INPUT;
    for (guint i = 0; i < warnings_count(&pair.warnings); i++)
        message_warning("%s", warnings_at(&pair.warnings, i));
    if (!suite_plan_start(&plan, HISTORY_UNUSED, error) ||
        !runner_measure_two(plan.runner, pair.base, pair.head,
                            &(RunnerRequest){.by_function = true, .by_line = page != NULL}, error))
        return ERROR_FAILED;
    if (!revisions_check_chosen_parts((const Revision *[]){pair.base, pair.head}, 2, error))
        return ERROR_BAD_INPUT;
    warnings_add_all(&pair.warnings, runner_warnings(plan.runner));
    guint shown = warnings_count(&pair.warnings);
    revisions_note_renames(pair.base, pair.head, &pair.warnings);
    revisions_note_other_entries(pair.base, pair.head, &pair.warnings);
    while (shown < warnings_count(&pair.warnings))
        message_warning("%s", warnings_at(&pair.warnings, shown++));
    g_autoptr(GArray) changes = compare_revisions(plan.suite, &plan.model, pair.base, pair.head);
    Comparison comparison = {pair.base,
                             pair.head,
                             changes,
                             plan.model.name,
                             &pair.warnings,
                             pair.merge_base_with,
                             pair.head_is_working_tree};
    show(&plan, &comparison);
    if (page && !write_page(page, &plan, &comparison, error)) return ERROR_FAILED;
    return changes_fail_gate(changes);
}

const Command cmd_compare = {
    .name = "compare",
    .arguments = "BASE | A B | A...B",
    .summary = "Build and benchmark two git revisions; exit with 1 on a regression\n\n"
               "  BASE   HEAD against its merge base with BASE\n"
               "  A B    B against exactly A\n"
               "  A...B  B against its merge base with A",
    .rank = 61,
    .options = (const GOptionEntry *const[]){options, benchmark_options, suite_options, job_options,
                                             model_options, NULL},
    .run = run,
};
