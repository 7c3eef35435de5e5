// The lab's folders and its bookkeeping.
#include "tune/lab_parts.h"

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "model/config/cpu_model_file.h"
#include "tune/template.h"

#include <math.h>
#include <unistd.h>

double lab_clock_s(void) {
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

double lab_spent_s(const Lab *lab) {
    return lab->earlier_s + lab_clock_s() - lab->began_s;
}

static void describe_words(GString *text, char *const *words) {
    g_autofree char *line = words ? text_command_line(words) : NULL;
    g_string_append_printf(text, "%s\n", line ? line : "");
}

// Named for all that a trial's outcome depends on, apart from the sources.
static char *own_folder(const LabOptions *options) {
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < options->build->len; i++) describe_words(text, options->build->pdata[i]);
    for (Input input = 0; input < INPUT_COUNT; input++) describe_words(text, options->run[input]);
    g_autofree char *model = cpu_model_to_text(options->model);
    describe_words(text, options->base);
    g_string_append_printf(text, "%s %s %d %g %s", options->metric, model, options->by_function,
                           options->time_limit_s,
                           options->ignored ? g_regex_get_pattern(options->ignored) : "");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, text->str, -1);
    g_autofree char *path = g_strdup_printf("%s/search-%.12s", options->folder, digest);
    return g_canonicalize_filename(path, NULL);
}

// make cannot build in a path with spaces, but other machines cannot see our temporary folder.
static bool make_builds_folder(Lab *lab, GError **error) {
    if (!template_is_plain(lab->folder) && !lab->options->jobs.launcher) {
        lab->builds_folder = g_dir_make_tmp("misscope-tune.XXXXXX", error);
        return lab->builds_folder != NULL;
    }
    lab->builds_folder = g_build_filename(lab->folder, "builds", NULL);
    return folder_remove(lab->builds_folder, error) && folder_make(lab->builds_folder, error);
}

static bool open_folders(Lab *lab, GError **error) {
    lab->folder = own_folder(lab->options);
    g_autofree char *journal_path = g_build_filename(lab->folder, "journal", NULL);
    if (!folder_make(lab->folder, error)) {
        g_prefix_error(error, "--work-dir needs a folder that can be written: ");
        return false;
    }
    lab->journal = journal_open(journal_path, error);
    if (!lab->journal || !make_builds_folder(lab, error)) return false;
    if (lab->options->restarts && truncate(journal_path, 0) != 0)
        return error_set(error, ERROR_FAILED, "cannot empty %s", journal_path);
    lab->pool = job_pool_new(&lab->options->jobs, lab->builds_folder, error);
    return lab->pool != NULL;
}

Lab *lab_new(const LabOptions *options, FlagSpace *space, GError **error) {
    g_autoptr(Lab) lab = g_new0(Lab, 1);
    lab->options = options;
    lab->phase = "building the base";
    lab->began_s = lab->awake_since_s = lab_clock_s();
    lab->deadline_s = options->budget_s;
    lab->trials_left = options->trials;
    lab->tried = g_ptr_array_new();
    lab->distinct = g_ptr_array_new();
    lab->outcomes = outcomes_new();
    lab->outcome_of = g_hash_table_new(NULL, NULL);
    if (!open_folders(lab, error) || !lab_check_templates(lab, space, error) ||
        !lab_try_base(lab, setting_base(space), error))
        return NULL;
    g_autofree char *files = written_files_digest(lab->written_files[INPUT_MAIN]);
    g_autofree char *identity =
        g_strconcat(lab->base->digest, "-", lab->expected_output[INPUT_MAIN], "-", files, NULL);
    if (!journal_start(lab->journal, identity, space, lab->outcomes, error)) return NULL;
    lab->earlier_s = lab->journal->spent_s;
    return g_steal_pointer(&lab);
}

bool lab_finish(Lab *lab, GError **error) {
    lab->seconds.own += lab_clock_s() - lab->awake_since_s;
    lab->is_finished = !lab->error;
    if (!lab->error) return true;
    return error_set(error, (ErrorCode)lab->error->code, "%s%s", lab->error->message,
                     lab->error->code > 128 ? "; the same command resumes the search" : "");
}

void lab_free(Lab *lab) {
    if (lab->pool) job_pool_free(lab->pool);
    if (lab->builds_folder) folder_remove(lab->builds_folder, NULL);
    if (lab->journal) {
        if (lab->is_finished || lseek(lab->journal->file, 0, SEEK_END) == 0)
            folder_remove(lab->folder, NULL);
        journal_free(lab->journal);
        rmdir(lab->options->folder); // only if nothing else is there
    }
    for (Input input = 0; input < INPUT_COUNT; input++) {
        g_free(lab->expected_output[input]);
        g_clear_pointer(&lab->written_files[input], written_files_free);
    }
    warnings_clear(&lab->warnings);
    g_clear_error(&lab->error);
    g_ptr_array_unref(lab->tried);
    g_ptr_array_unref(lab->distinct);
    g_hash_table_unref(lab->outcome_of);
    g_hash_table_unref(lab->outcomes);
    g_free(lab->builds_folder);
    g_free(lab->folder);
    g_free(lab);
}

Outcome *lab_outcome(const Lab *lab, const Setting *setting) {
    return g_hash_table_lookup(lab->outcome_of, setting);
}

// An event may not happen at all.
double lab_change(const Lab *lab, const Outcome *outcome) {
    return (outcome->cost - lab->base->cost) / MAX(lab->base->cost, 1);
}

bool lab_beats_base(const Lab *lab, const Outcome *outcome) {
    return outcome->cost < lab->base->cost * (1 - lab->threshold);
}

static void rank(Lab *lab, Outcome *outcome) {
    if (outcome->verdict != VERDICT_GOOD) return;
    if (!lab->best || outcome->cost < lab->best->cost) lab->best = outcome;
    if (!lab->fastest || outcome->run_s < lab->fastest->run_s) lab->fastest = outcome;
}

void lab_rank_afresh(Lab *lab) {
    lab->best = lab->fastest = lab->base;
    for (guint i = 0; i < lab->distinct->len; i++) rank(lab, lab->distinct->pdata[i]);
}

void lab_note_trial(Lab *lab, const Setting *setting, Outcome *outcome) {
    g_hash_table_insert(lab->outcome_of, (void *)setting, outcome);
    g_ptr_array_add(lab->tried, (void *)setting);
    if (!outcome->simplest) g_ptr_array_add(lab->distinct, outcome);
    if (!outcome->simplest || setting->count < outcome->simplest->count)
        outcome->simplest = setting;
    rank(lab, outcome);
}

static bool measure(void *data, const Setting *const *settings, size_t count, double *costs) {
    if (!lab_try(data, settings, count)) return false;
    for (size_t i = 0; i < count; i++) costs[i] = lab_cost(data, lab_outcome(data, settings[i]));
    return !((Lab *)data)->error;
}

static bool measure_time(void *data, const Setting *const *settings, size_t count, double *costs) {
    if (!lab_try(data, settings, count)) return false;
    for (size_t i = 0; i < count; i++) {
        const Outcome *outcome = lab_outcome(data, settings[i]);
        costs[i] = outcome->verdict == VERDICT_GOOD ? outcome->run_s : INFINITY;
    }
    return true;
}

Judge lab_clock_judge(Lab *lab) {
    return (Judge){measure_time, lab, lab->options->jobs.parallel, TIMED_THRESHOLD / 2};
}

Judge lab_judge(Lab *lab) {
    return (Judge){measure, lab, lab->options->jobs.parallel, lab->threshold};
}

static int compare_sizes(const void *first, const void *second) {
    const Outcome *a = *(Outcome *const *)first, *b = *(Outcome *const *)second;
    return (int)a->simplest->count - (int)b->simplest->count;
}

static bool is_explained(const Outcome *outcome, const GPtrArray *causes) {
    for (guint i = 0; i < causes->len; i++) {
        const Outcome *cause = causes->pdata[i];
        if (cause->verdict == outcome->verdict &&
            setting_includes(outcome->simplest, cause->simplest))
            return true;
    }
    return false;
}

GPtrArray *lab_rejections(const Lab *lab) {
    g_autoptr(GPtrArray) all = g_ptr_array_copy(lab->distinct, NULL, NULL);
    g_ptr_array_sort(all, compare_sizes);
    GPtrArray *causes = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        Outcome *outcome = all->pdata[i];
        if (outcome->verdict != VERDICT_GOOD && !is_explained(outcome, causes))
            g_ptr_array_add(causes, outcome);
    }
    return causes;
}
