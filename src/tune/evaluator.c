// Several trials are under way at a time. Each goes through these steps, and ends at the first that
// rejects its candidate:
//
//     build -> run -> run again, if fast -> simulate -> run on the held-out input, if a gain
//       `-> a binary seen before: done
//
// The native run comes before the simulation, since it finds a crash, a hang or a wrong output at a
// fraction of the cost.
#include "tune/evaluator.h"

#include "analysis/judgement.h"
#include "base/error.h"
#include "base/folder.h"
#include "tune/baseline.h"
#include "tune/digests.h"
#include "tune/search_folder.h"

#include <math.h>

// Binaries are kept up to this size in all. A finalist that was not kept is built again.
#define MAX_KEPT_BYTES ((uint64_t)1 << 30)

// Whatever else runs can only make a run slower, so the least of a few is a fair figure.
enum { RETIMING_RUNS = 2 };
static const double RETIMED_WITHIN = 1.04; // times the fastest

struct Evaluator {
    const TuneSetup *setup;
    SearchProgress *show_progress;
    const char *phase;
    bool judges_by_clock;

    SearchFolder *folder;
    Reference *reference;
    StepRunner *runner;
    Baseline baseline;
    GHashTable *candidates; // by digest; those of the log, and those that only the journal knows
    TrialLog *log;
    JournalContents earlier;

    GTimer *clock;
    unsigned begun_count, resumed_count; // trials
    uint64_t kept_bytes;
    Warnings warnings;
    GError *error;
    bool is_finished;
};

static void before_wait(void *data) {
    const Evaluator *evaluator = data;
    if (!evaluator->show_progress) return;
    SearchStatus status = evaluator_status(evaluator);
    evaluator->show_progress(&status);
}

static bool try_base(Evaluator *evaluator, FlagSpace *space, GError **error) {
    StepRunnerOptions options = {
        .setup = evaluator->setup,
        .builds_folder = evaluator->folder->builds,
        .reference = evaluator->reference,
        .warnings = &evaluator->warnings,
        .before_wait = before_wait,
        .data = evaluator,
    };
    const Setting *base = setting_base(space);
    if (!(evaluator->runner = step_runner_new(&options, error)) ||
        !baseline_measure(evaluator->runner, &options, base, evaluator->candidates,
                          &evaluator->baseline, error))
        return false;
    double cost = evaluator->baseline.candidate->cost;
    evaluator->log->threshold = least_counted_share(
        judge_repeatable(evaluator->baseline.origin, cost, cost, 0), evaluator->log->threshold);
    trial_log_add(evaluator->log, base, evaluator->baseline.candidate);
    return true;
}

// Earlier trials hold only if the base has the same binary and the same results as it had then.
static bool read_journal(Evaluator *evaluator, FlagSpace *space, GError **error) {
    g_autofree char *results = reference_digest(evaluator->reference);
    g_autofree char *identity = g_strconcat(evaluator->log->base->digest, "-", results, NULL);
    return journal_start(evaluator->folder->journal, identity, space, evaluator->candidates,
                         &evaluator->earlier, error);
}

Evaluator *evaluator_new(const TuneSetup *setup, FlagSpace *space, SearchProgress *show_progress,
                         GError **error) {
    g_autoptr(Evaluator) evaluator = g_new(Evaluator, 1);
    *evaluator = (Evaluator){
        .setup = setup,
        .show_progress = show_progress,
        .phase = "building the base",
        .reference = reference_new(setup->ignored),
        .candidates = candidates_new(),
        .log = trial_log_new(tune_setup_threshold(setup)),
        .clock = g_timer_new(),
    };
    evaluator->folder = search_folder_open(setup, error);
    if (!evaluator->folder ||
        !tune_setup_check_templates(setup, space, evaluator->folder->builds, error) ||
        !try_base(evaluator, space, error) || !read_journal(evaluator, space, error))
        return NULL;
    return g_steal_pointer(&evaluator);
}

bool evaluator_finish(Evaluator *evaluator, GError **error) {
    const GError *failure = evaluator->error;
    evaluator->is_finished = !failure;
    if (!failure) return true;
    bool was_interrupted = failure->code > 128; // the pool's code is 128 + the signal
    return error_set(error, (ErrorCode)failure->code, "%s%s", failure->message,
                     was_interrupted ? "; the same command resumes the search" : "");
}

void evaluator_free(Evaluator *evaluator) {
    g_clear_pointer(&evaluator->runner, step_runner_free);
    if (evaluator->folder) search_folder_close(evaluator->folder, evaluator->is_finished);
    reference_free(evaluator->reference);
    journal_contents_clear(&evaluator->earlier);
    trial_log_free(evaluator->log);
    g_hash_table_unref(evaluator->candidates);
    g_timer_destroy(evaluator->clock);
    warnings_clear(&evaluator->warnings);
    g_clear_error(&evaluator->error);
    g_free(evaluator);
}

const TuneSetup *evaluator_setup(const Evaluator *evaluator) {
    return evaluator->setup;
}

const TrialLog *evaluator_log(const Evaluator *evaluator) {
    return evaluator->log;
}

static double spent_s(const Evaluator *evaluator) {
    return evaluator->earlier.spent_s + g_timer_elapsed(evaluator->clock, NULL);
}

SearchStatus evaluator_status(const Evaluator *evaluator) {
    const JournalContents *earlier = &evaluator->earlier;
    return (SearchStatus){
        .setup = evaluator->setup,
        .log = evaluator->log,
        .warnings = &evaluator->warnings,
        .phase = evaluator->phase,
        .judges_by_clock = evaluator->judges_by_clock,
        .origin = evaluator->baseline.origin,
        .trial_s = evaluator->baseline.trial_s,
        .seconds = step_runner_seconds(evaluator->runner),
        .spent_s = spent_s(evaluator),
        .earlier_count = earlier->trials ? g_hash_table_size(earlier->trials) : 0,
        .resumed_count = evaluator->resumed_count,
        .journal_was_stale = earlier->was_stale,
    };
}

bool evaluator_has_failed(const Evaluator *evaluator) {
    return evaluator->error != NULL;
}

void evaluator_announce_phase(Evaluator *evaluator, const char *phase) {
    evaluator->phase = phase;
}

// Whether the candidate is still good after this step.
static bool passes(Evaluator *evaluator, const TuneStep *step, const JobResult *result,
                   Candidate *candidate) {
    return step_runner_judge(evaluator->runner, step, result, candidate, &evaluator->error) &&
           candidate->verdict == CANDIDATE_GOOD;
}

typedef struct {
    TuneStep step;        // first, so that a job's tag also points to its trial
    Candidate *candidate; // NULL until it has been built
    uint64_t disk_bytes;
    bool was_retimed;
    GPtrArray *twins; // Settings that built the same binary while it was being measured
} Trial;

// One call of evaluator_try().
typedef struct {
    Evaluator *evaluator;
    const TrialRules *rules;
    GPtrArray *active; // Trial
    GHashTable *begun; // Setting
} TrialRound;

static void trial_free(void *data) {
    Trial *trial = data;
    g_free(trial->step.folder);
    g_ptr_array_unref(trial->twins);
    g_free(trial);
}

static void start_step(Evaluator *evaluator, Trial *trial) {
    if (!evaluator->error)
        step_runner_start(evaluator->runner, &trial->step, &evaluator->baseline.limits,
                          &evaluator->error);
}

static void record(Evaluator *evaluator, const Setting *setting, Candidate *candidate) {
    trial_log_add(evaluator->log, setting, candidate);
    if (!evaluator->error)
        journal_add_trial(evaluator->folder->journal, setting, candidate, spent_s(evaluator),
                          &evaluator->error);
}

static void discard(TrialRound *round, Trial *trial) {
    if (trial->step.folder) folder_remove(trial->step.folder, NULL);
    g_ptr_array_remove(round->active, trial);
}

static void conclude(TrialRound *round, Trial *trial) {
    Evaluator *evaluator = round->evaluator;
    Candidate *candidate = trial->candidate;
    if (evaluator->error ||
        !journal_add_candidate(evaluator->folder->journal, candidate, &evaluator->error))
        return;
    record(evaluator, trial->step.setting, candidate);
    for (guint i = 0; i < trial->twins->len; i++)
        record(evaluator, trial->twins->pdata[i], candidate);
    if (candidate->verdict == CANDIDATE_GOOD &&
        evaluator->kept_bytes + trial->disk_bytes <= MAX_KEPT_BYTES) {
        evaluator->kept_bytes += trial->disk_bytes;
        candidate->folder = g_steal_pointer(&trial->step.folder);
    }
    discard(round, trial);
}

// The trial has built a known binary. If another trial is still measuring that, it records both.
static void conclude_as_twin(TrialRound *round, Trial *trial, Candidate *candidate) {
    Trial *measuring = NULL;
    for (guint i = 0; i < round->active->len; i++) {
        Trial *other = round->active->pdata[i];
        if (other->candidate == candidate) measuring = other;
    }
    if (measuring)
        g_ptr_array_add(measuring->twins, (void *)trial->step.setting);
    else
        record(round->evaluator, trial->step.setting, candidate);
    discard(round, trial);
}

// With no binary to name the candidate, its flags do.
static void conclude_as_unbuilt(TrialRound *round, Trial *trial, const JobResult *result) {
    g_autofree char *flags = setting_text(trial->step.setting);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, flags, -1);
    trial->candidate = candidates_get(round->evaluator->candidates, digest);
    if (passes(round->evaluator, &trial->step, result, trial->candidate))
        candidate_reject(trial->candidate, CANDIDATE_BUILD_FAILED,
                         g_strdup("the build left nothing at {out}"));
    conclude(round, trial);
}

static void start_first_run(Evaluator *evaluator, Trial *trial, const BuildDigest *built) {
    trial->candidate = candidates_get(evaluator->candidates, built->digest);
    trial->candidate->code_bytes = (double)built->code_bytes;
    trial->disk_bytes = built->disk_bytes;
    trial->step = (TuneStep){STEP_RUN, trial->step.setting, trial->step.folder,
                             .runs = tune_setup_trial_runs(evaluator->setup),
                             .is_timed = evaluator->setup->cost_kind == COST_TIME};
    start_step(evaluator, trial);
}

static void after_build(TrialRound *round, Trial *trial, const JobResult *result) {
    Evaluator *evaluator = round->evaluator;
    bool has_succeeded = result->status == JOB_SUCCEEDED;
    if (has_succeeded && ++trial->step.build_command < evaluator->setup->build->len) {
        start_step(evaluator, trial);
        return;
    }
    g_autofree char *out = step_out_path(trial->step.folder);
    BuildDigest built = has_succeeded ? digest_build(out) : (BuildDigest){0};
    if (!built.digest)
        conclude_as_unbuilt(round, trial, result);
    else if (g_hash_table_contains(evaluator->candidates, built.digest))
        conclude_as_twin(round, trial, candidates_get(evaluator->candidates, built.digest));
    else
        start_first_run(evaluator, trial, &built);
    g_free(built.digest);
}

// After a run or a simulation on the main input, makes the trial's step its next one, if it has
// any.
static bool advance(const TrialRound *round, Trial *trial) {
    const TuneSetup *setup = round->evaluator->setup;
    const TrialLog *log = round->evaluator->log;
    TuneStep *step = &trial->step;
    bool lacks_cost = step->kind == STEP_RUN && setup->cost_kind == COST_EVENT;
    bool is_fast =
        round->rules->retimes && trial->candidate->run_s < RETIMED_WITHIN * log->fastest->run_s;
    if (lacks_cost && is_fast && !trial->was_retimed) {
        trial->was_retimed = true;
        step->runs = RETIMING_RUNS;
        return true;
    }
    if (lacks_cost && !round->rules->skips_simulation) {
        step->kind = STEP_SIMULATE;
        return true;
    }
    // A gain must be right on the held-out input too, or the search would build on wrong code.
    bool is_gain = is_fast || trial_log_beats_base(log, trial->candidate);
    if (!is_gain || !setup->run[INPUT_HELD_OUT]) return false;
    *step = (TuneStep){STEP_RUN, step->setting, step->folder, .input = INPUT_HELD_OUT};
    return true;
}

static void after_run(TrialRound *round, Trial *trial, const JobResult *result) {
    Evaluator *evaluator = round->evaluator;
    bool goes_on = passes(evaluator, &trial->step, result, trial->candidate) &&
                   trial->step.input == INPUT_MAIN;
    if (goes_on) step_note_cost(evaluator->setup, &trial->step, result, trial->candidate);
    if (goes_on && advance(round, trial))
        start_step(evaluator, trial);
    else
        conclude(round, trial);
}

static void await_step(TrialRound *round) {
    g_autoptr(JobResult) result =
        step_runner_next(round->evaluator->runner, &round->evaluator->error);
    if (!result) return;
    Trial *trial = result->tag;
    (trial->step.kind == STEP_BUILD ? after_build : after_run)(round, trial, result);
}

static bool has_room(const TrialRound *round) {
    const TuneSetup *setup = round->evaluator->setup;
    for (guint i = 0; i < round->active->len; i++) {
        const Trial *trial = round->active->pdata[i];
        if (trial->step.kind == STEP_BUILD && tune_setup_builds_in_place(setup)) return false;
    }
    return round->active->len < setup->jobs.parallel;
}

static bool answer_from_journal(Evaluator *evaluator, const Setting *setting) {
    g_autofree char *flags = setting_text(setting);
    Candidate *candidate = g_hash_table_lookup(evaluator->earlier.trials, flags);
    if (!candidate) return false;
    trial_log_add(evaluator->log, setting, candidate);
    evaluator->resumed_count++;
    return true;
}

// Returns false if the rules do not allow the trial, or the evaluator has failed.
static bool begin(TrialRound *round, const Setting *setting) {
    Evaluator *evaluator = round->evaluator;
    if (trial_log_candidate(evaluator->log, setting) ||
        !g_hash_table_add(round->begun, (void *)setting))
        return true;
    if (evaluator->begun_count >= round->rules->trial_limit) return false;
    evaluator->begun_count++;
    if (answer_from_journal(evaluator, setting)) return true;
    while (!evaluator->error && !has_room(round)) await_step(round);
    if (evaluator->error || spent_s(evaluator) > round->rules->deadline_s) return false;
    char *folder = step_runner_make_folder(evaluator->runner, &evaluator->error);
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){{STEP_BUILD, setting, .folder = folder}, .twins = g_ptr_array_new()};
    g_ptr_array_add(round->active, trial);
    start_step(evaluator, trial);
    return !evaluator->error;
}

bool evaluator_try(Evaluator *evaluator, const TrialRules *rules, const Setting *const *settings,
                   size_t count) {
    g_autoptr(GPtrArray) active = g_ptr_array_new_with_free_func(trial_free);
    g_autoptr(GHashTable) begun = g_hash_table_new(NULL, NULL);
    TrialRound round = {evaluator, rules, active, begun};
    evaluator->judges_by_clock = rules->retimes && rules->skips_simulation;
    size_t next = 0;
    while (next < count && !evaluator->error && begin(&round, settings[next])) next++;
    while (active->len && !evaluator->error) await_step(&round);
    return next == count && !evaluator->error;
}

void evaluator_recall(Evaluator *evaluator, const TrialRules *rules) {
    const GPtrArray *settings = evaluator->earlier.settings;
    evaluator_try(evaluator, rules, (const Setting *const *)settings->pdata, settings->len);
}

// Does one step outside any trial. NULL if the evaluator has failed.
static JobResult *do_step(Evaluator *evaluator, TuneStep *step) {
    if (evaluator->error) return NULL;
    return step_runner_do(evaluator->runner, step, &evaluator->baseline.limits, &evaluator->error);
}

// The same, but it is also NULL if the step rejects the candidate.
static JobResult *do_and_judge(Evaluator *evaluator, TuneStep *step, Candidate *candidate) {
    g_autoptr(JobResult) result = do_step(evaluator, step);
    if (!result || passes(evaluator, step, result, candidate)) return g_steal_pointer(&result);
    trial_log_rank_afresh(evaluator->log);
    return NULL;
}

// Whether the candidate is good, and its binary is at hand.
static bool ensure_built(Evaluator *evaluator, Candidate *candidate) {
    if (evaluator->error || candidate->verdict != CANDIDATE_GOOD) return false;
    if (candidate->folder) return true;
    candidate->folder = step_runner_make_folder(evaluator->runner, &evaluator->error);
    TuneStep step = {STEP_BUILD, candidate->simplest, .folder = candidate->folder};
    for (; step.build_command < evaluator->setup->build->len; step.build_command++) {
        g_autoptr(JobResult) result = do_and_judge(evaluator, &step, candidate);
        if (!result) return false;
    }
    return true;
}

double evaluator_time(Evaluator *evaluator, TuneInput input, Candidate *candidate) {
    if (!ensure_built(evaluator, candidate)) return NAN;
    TuneStep step = {STEP_RUN, candidate->simplest, candidate->folder, .input = input,
                     .is_timed = true};
    g_autoptr(JobResult) result = do_and_judge(evaluator, &step, candidate);
    if (result) return step.took_s;
    if (candidate == evaluator->log->base && !evaluator->error)
        baseline_refuse_unsteady(candidate, input, &evaluator->error);
    return NAN;
}

double evaluator_cost(Evaluator *evaluator, Candidate *candidate) {
    if (!isnan(candidate->cost) || !ensure_built(evaluator, candidate)) return candidate->cost;
    TuneStep step = {STEP_SIMULATE, candidate->simplest, candidate->folder, .input = INPUT_MAIN};
    g_autoptr(JobResult) result = do_and_judge(evaluator, &step, candidate);
    if (result) step_note_cost(evaluator->setup, &step, result, candidate);
    return candidate->cost;
}

double evaluator_held_out_cost(Evaluator *evaluator, Candidate *candidate) {
    if (!ensure_built(evaluator, candidate)) return NAN;
    TuneStep step = {STEP_SIMULATE, candidate->simplest, candidate->folder,
                     .input = INPUT_HELD_OUT};
    g_autoptr(JobResult) result = do_step(evaluator, &step);
    if (!result || result->status != JOB_SUCCEEDED) return NAN;
    return g_array_index(result->events[0].values, double, 0);
}
