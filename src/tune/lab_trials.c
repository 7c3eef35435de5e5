// Takes settings through build, run and simulation, several at a time. The native run comes first,
// since it finds a crash, a hang or a wrong output at a fraction of the cost.
#include "tune/lab_parts.h"

#include "base/folder.h"
#include "tune/digests.h"
#include "tune/template.h"

#define KEPT_BYTES ((uint64_t)1 << 30) // of binaries; finalists beyond that are built again

// Whatever else runs can only make a run slower, so the least of a few is a fair figure.
enum { RETIMING_RUNS = 2 };
static const double RETIMED_WITHIN = 1.04; // times the fastest

typedef struct {
    Step step; // first, since it is the job's tag
    Outcome *outcome;
    uint64_t disk_bytes;
    GPtrArray *twins; // Settings that built the same binary while it was being measured
} Trial;

typedef struct {
    Lab *lab;
    GPtrArray *active; // Trial
    GHashTable *begun; // Setting
} Batch;

static void trial_free(void *data) {
    Trial *trial = data;
    g_free(trial->step.folder);
    g_ptr_array_unref(trial->twins);
    g_free(trial);
}

static void record(Lab *lab, const Setting *setting, Outcome *outcome) {
    lab_note_trial(lab, setting, outcome);
    if (!lab->error)
        journal_add_trial(lab->journal, setting, outcome, lab_spent_s(lab), &lab->error);
}

static void end(Batch *batch, Trial *trial) {
    if (trial->step.folder) folder_remove(trial->step.folder, NULL);
    g_ptr_array_remove(batch->active, trial);
}

static void conclude(Batch *batch, Trial *trial) {
    Lab *lab = batch->lab;
    Outcome *outcome = trial->outcome;
    if (lab->error || !journal_add_outcome(lab->journal, outcome, &lab->error)) return;
    record(lab, trial->step.setting, outcome);
    for (guint i = 0; i < trial->twins->len; i++) record(lab, trial->twins->pdata[i], outcome);
    if (outcome->verdict == VERDICT_GOOD && lab->kept_bytes + trial->disk_bytes <= KEPT_BYTES) {
        lab->kept_bytes += trial->disk_bytes;
        outcome->folder = g_steal_pointer(&trial->step.folder);
    }
    end(batch, trial);
}

static void note_twin(Batch *batch, Trial *trial, Outcome *outcome) {
    Trial *first = NULL;
    for (guint i = 0; i < batch->active->len; i++)
        if (((Trial *)batch->active->pdata[i])->outcome == outcome) first = batch->active->pdata[i];
    if (first)
        g_ptr_array_add(first->twins, (void *)trial->step.setting);
    else
        record(batch->lab, trial->step.setting, outcome);
    end(batch, trial);
}

static void fail_build(Batch *batch, Trial *trial, const JobResult *result) {
    g_autofree char *flags = setting_text(trial->step.setting);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, flags, -1);
    trial->outcome = outcomes_get(batch->lab->outcomes, digest);
    if (lab_check(batch->lab, &trial->step, result, trial->outcome))
        outcome_reject(trial->outcome, VERDICT_BUILD_FAILED,
                       g_strdup("the build left nothing at {out}"));
    conclude(batch, trial);
}

static void after_build(Batch *batch, Trial *trial, const JobResult *result) {
    Lab *lab = batch->lab;
    Step *step = &trial->step;
    if (result->status == JOB_SUCCEEDED && ++step->index < lab->options->build->len) {
        lab_start(lab, step);
        return;
    }
    g_autofree char *out = lab_out_path(step->folder);
    BuildDigest built = result->status == JOB_SUCCEEDED ? digest_build(out) : (BuildDigest){0};
    if (!built.digest) {
        fail_build(batch, trial, result);
    } else if (g_hash_table_contains(lab->outcomes, built.digest)) {
        note_twin(batch, trial, outcomes_get(lab->outcomes, built.digest));
    } else {
        trial->outcome = outcomes_get(lab->outcomes, built.digest);
        trial->outcome->code_bytes = (double)built.code_bytes;
        trial->disk_bytes = built.disk_bytes;
        *step = (Step){
            STEP_RUN,     INPUT_MAIN,          step->setting,
            step->folder, lab_trial_runs(lab), .is_timed = lab->options->cost_kind == COST_TIME};
        lab_start(lab, step);
    }
    g_free(built.digest);
}

// A gain must be right on the held-out input too, or the search would build on wrong code.
static void after_run(Batch *batch, Trial *trial, const JobResult *result) {
    Lab *lab = batch->lab;
    Step *step = &trial->step;
    if (!lab_check(lab, step, result, trial->outcome) || step->index == INPUT_HELD_OUT) {
        conclude(batch, trial);
        return;
    }
    lab_note_cost(lab, step, result, trial->outcome);
    bool was_native = step->kind == STEP_RUN && lab->options->cost_kind == COST_EVENT;
    bool is_fast = lab->retimes && trial->outcome->run_s < RETIMED_WITHIN * lab->fastest->run_s;
    if (was_native && is_fast && !step->is_retiming) {
        step->is_retiming = true;
        step->runs = RETIMING_RUNS;
        lab_start(lab, step);
    } else if (was_native && !lab->skips_simulation) {
        step->kind = STEP_SIMULATE;
        lab_start(lab, step);
    } else if (lab->options->run[INPUT_HELD_OUT] &&
               (is_fast || lab_beats_base(lab, trial->outcome))) {
        *step = (Step){STEP_RUN, INPUT_HELD_OUT, step->setting, .folder = step->folder};
        lab_start(lab, step);
    } else {
        conclude(batch, trial);
    }
}

static void await_step(Batch *batch) {
    g_autoptr(JobResult) result = lab_next(batch->lab);
    if (!result) return;
    Trial *trial = result->tag;
    (trial->step.kind == STEP_BUILD ? after_build : after_run)(batch, trial, result);
}

// A command that is not told where to write builds in place, so it cannot run twice at once.
static bool builds_in_place(const LabOptions *options) {
    for (guint i = 0; i < options->build->len; i++)
        if (!template_has(options->build->pdata[i], TEMPLATE_OUT)) return true;
    return false;
}

static bool has_room(const Batch *batch) {
    for (guint i = 0; i < batch->active->len; i++)
        if (((Trial *)batch->active->pdata[i])->step.kind == STEP_BUILD &&
            builds_in_place(batch->lab->options))
            return false;
    return batch->active->len < batch->lab->options->jobs.parallel;
}

// Returns false if the budget does not allow it.
static bool begin(Batch *batch, const Setting *setting) {
    Lab *lab = batch->lab;
    if (lab_outcome(lab, setting) || !g_hash_table_add(batch->begun, (void *)setting)) return true;
    if (!lab->trials_left) return false;
    lab->trials_left--;
    g_autofree char *flags = setting_text(setting);
    Outcome *earlier = g_hash_table_lookup(lab->journal->trials, flags);
    if (earlier) {
        lab_note_trial(lab, setting, earlier);
        lab->resumed_count++;
        return true;
    }
    while (!lab->error && !has_room(batch)) await_step(batch);
    if (lab_spent_s(lab) > lab->deadline_s) return false;
    Trial *trial = g_new0(Trial, 1);
    trial->step = (Step){STEP_BUILD, .setting = setting, .folder = lab_new_folder(lab)};
    trial->twins = g_ptr_array_new();
    g_ptr_array_add(batch->active, trial);
    return lab_start(lab, &trial->step);
}

bool lab_try(Lab *lab, const Setting *const *settings, size_t count) {
    g_autoptr(GPtrArray) active = g_ptr_array_new_with_free_func(trial_free);
    g_autoptr(GHashTable) begun = g_hash_table_new(NULL, NULL);
    Batch batch = {lab, active, begun};
    size_t next = 0;
    while (next < count && !lab->error && begin(&batch, settings[next])) next++;
    while (active->len && !lab->error) await_step(&batch);
    return next == count && !lab->error;
}

void lab_recall(Lab *lab) {
    const GPtrArray *settings = lab->journal->settings;
    lab_try(lab, (const Setting *const *)settings->pdata, settings->len);
}
