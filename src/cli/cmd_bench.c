#include "base/error.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/suite_options.h"
#include "regress/parts.h"
#include "view/common/comparison_words.h"
#include "view/common/palette.h"
#include "view/json/comparison.h"
#include "view/text/comparison.h"

#include <stdio.h>
#include <unistd.h>

static char *range;
static gboolean retry, again;

static const GOptionEntry options[] = {
    {"revisions", 0, 0, G_OPTION_ARG_FILENAME, &range,
     "Run the commits after A up to B, along first parents (default: HEAD alone)", "A..B"},
    {"retry", 0, 0, G_OPTION_ARG_NONE, &retry, "Run again those that are stored as failed", NULL},
    {"again", 0, 0, G_OPTION_ARG_NONE, &again, "Run again even those that have results", NULL},
    {0},
};

typedef struct {
    guint total, done, reused, failed; // revisions
    bool is_shown;
} BenchProgress;

static void show_progress(const Revision *revision, void *data) {
    BenchProgress *progress = data;
    const Result *failure = revision_first_failure(revision);
    bool is_fresh = revision_was_built(revision);
    progress->done++;
    progress->reused += !is_fresh;
    progress->failed += failure != NULL;
    if (!is_fresh || !progress->is_shown) return;
    g_autofree char *title = revision_title(revision);
    message_note("[%u/%u] %s%s%s", progress->done, progress->total, title, failure ? ": " : "",
                 failure ? failure->message : "");
}

static void note_summary(const SuitePlan *plan, const BenchProgress *progress) {
    if (runner_warnings(plan->runner)->incomplete)
        message_note(
            "a benchmark that could not be counted whole has no result, and will be run again");
    if (!range) {
        message_note("the results are in %s; next: misscope history show", plan->history_path);
        return;
    }
    g_autofree char *failures =
        g_strdup_printf(", %u with failures (--retry runs those again)", progress->failed);
    message_note("%s has all %u commits: %u new%s; next: misscope history changes",
                 plan->history_path, progress->total, progress->total - progress->reused,
                 progress->failed ? failures : "");
}

static int run(char **words, GError **error) {
    g_auto(SuitePlan) plan = {0};
    if (!suite_plan_read(&plan, words, error)) return ERROR_BAD_INPUT;
    g_autoptr(GPtrArray) revisions = revisions_in_range(plan.checkout, range, plan.suite, error);
    if (revisions && !range) suite_plan_note_changes(&plan);
    if (!revisions || !suite_plan_start(&plan, HISTORY_KEPT, error)) return ERROR_BAD_INPUT;
    BenchProgress progress = {.total = revisions->len, .is_shown = range && isatty(STDERR_FILENO)};
    RunnerRequest request = {
        .reuse = again             ? REUSE_NOTHING
                 : retry || !range ? REUSE_SUCCESSES
                                   : REUSE_EVERYTHING,
        .storing = STORE_IN_TREND,
        .on_done = show_progress,
        .data = &progress,
    };
    if (!runner_measure(plan.runner, revisions, &request, error)) {
        message_note("what has finished is in %s, and the same command goes on from there",
                     plan.history_path);
        return ERROR_FAILED;
    }
    if (!revisions_check_chosen_parts((const Revision **)revisions->pdata, revisions->len, error))
        return ERROR_BAD_INPUT;
    g_auto(Warnings) warnings = {0};
    for (guint i = 1; i < revisions->len; i++)
        revisions_note_other_parts(revisions->pdata[i - 1], revisions->pdata[i], &warnings);
    for (guint i = 0; i < warnings_count(&warnings); i++)
        message_warning("%s", warnings_at(&warnings, i));
    warnings_add_all(&warnings, runner_warnings(plan.runner));
    const Revision *newest = revisions->pdata[revisions->len - 1];
    g_autoptr(GString) text = g_string_new("");
    if (plan.json)
        revisions_print_json(text, revisions, &warnings);
    else
        revision_print_table(text, newest, palette_for(STDOUT_FILENO));
    fputs(text->str, stdout);
    fflush(stdout);
    if (!plan.json) note_summary(&plan, &progress);
    return revision_first_failure(newest) || runner_warnings(plan.runner)->incomplete;
}

const Command cmd_bench = {
    .name = "bench",
    .arguments = "[NAME...]",
    .summary = "Run the benchmarks of misscope.ini at a commit or many, and store the results",
    .rank = 60,
    .options = (const GOptionEntry *const[]){options, suite_options, storing_options, job_options,
                                             model_options, NULL},
    .run = run,
};
