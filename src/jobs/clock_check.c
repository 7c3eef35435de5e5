#include "jobs/clock_check.h"

#include "base/text.h"
#include "measure/parts.h"

#include <math.h>

// A smaller share of work that follows the clock hardly dilutes a change in the rest.
#define LEAST_SHARE 0.05

// A clock that is 16 times slower makes a share of LEAST_SHARE into less than this much of the
// whole. So a run that gets this far has told enough, and is ended.
enum { SLOW_RUN_LIMIT_FACTOR = 2 };

// A program may hang at another rate. These runs count faster than the first one simulated, but may
// sleep for longer.
enum { LEAST_TIMEOUT_S = 30, TIMEOUT_FACTOR = 5 };
// Counting is slower than a native run, most of all in code that runs only once.
enum { NATIVE_TIMEOUT_FACTOR = 30 };

#define NATIVE_ADVICE "give it a fixed number of iterations"
#define ADVICE NATIVE_ADVICE ", or mark one iteration as a region"

// One of the runs, as the instructions of its total and of an entry of each part.
typedef struct {
    Measurement *run;  // owned; NULL for the first
    double total;      // NAN if the run gave no counts
    GHashTable *parts; // name -> MeasuredPart
    bool has_failed, was_cut;
} RunWork;

static RunWork work_of(const Measurement *run) {
    RunWork work = {.total = NAN, .parts = g_hash_table_new(g_str_hash, g_str_equal)};
    work.has_failed = !run || run->exit_status || run->was_ended;
    if (!run) return work;
    work.total = counts_value(run->counts, "instructions");
    work.was_cut = run->reached_instruction_limit;
    for (guint i = 0; run->parts && i < run->parts->len; i++) {
        MeasuredPart *part = run->parts->pdata[i];
        g_hash_table_insert(work.parts, part->name, part);
    }
    return work;
}

static RunWork work_of_rerun(Measurement *run) {
    RunWork work = work_of(run);
    work.run = run;
    return work;
}

static void work_clear(RunWork *work) {
    g_hash_table_unref(work->parts);
    g_clear_pointer(&work->run, measurement_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunWork, work_clear)

// With no name, the total's. NAN if the run has no such part.
static double instructions_in(const RunWork *work, const char *part_name) {
    if (!part_name) return work->total;
    const MeasuredPart *part = g_hash_table_lookup(work->parts, part_name);
    return part && part->entries ? (double)part->counts.of[SIM_INSTRUCTIONS] / (double)part->entries
                                 : NAN;
}

static bool does_less(const RunWork *work, const RunWork *usual, const char *part_name) {
    return instructions_in(work, part_name) < (1 - LEAST_SHARE) * instructions_in(usual, part_name);
}

static bool is_suspect(const RunWork *usual, const RunWork *fast) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, usual->parts);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (does_less(fast, usual, name)) return true;
    return fast->has_failed || does_less(fast, usual, NULL);
}

// A slow run that was cut short may not have reached the part, and then the fast one decides.
static bool follows_clock(const RunWork *usual, const RunWork *fast, const RunWork *slow,
                          const char *part_name) {
    bool grows = does_less(usual, slow, part_name);
    if (fast->has_failed) return grows || (slow->was_cut && !part_name);
    return does_less(fast, usual, part_name) && (grows || slow->was_cut);
}

static void drop_parts(JobResult *result, const RunWork *usual, const RunWork *fast,
                       const RunWork *slow) {
    g_autoptr(GPtrArray) all = g_steal_pointer(&result->parts);
    result->parts = g_ptr_array_new_with_free_func((GDestroyNotify)job_result_free);
    g_ptr_array_set_free_func(all, NULL);
    for (guint i = 0; i < all->len; i++) {
        JobResult *part = all->pdata[i];
        if (!follows_clock(usual, fast, slow, part->part_name)) {
            g_ptr_array_add(result->parts, part);
            continue;
        }
        warnings_add(&result->warnings,
                     "the region '%s' fits its work to the clock, and is not judged; " ADVICE,
                     part->part_name);
        job_result_free(part);
    }
}

static double own_instructions_in(const RunWork *work, const char *part_name) {
    const MeasuredPart *part = g_hash_table_lookup(work->parts, part_name);
    return part ? (double)part->own_instructions : 0;
}

// Whether the regions that are still judged hold most of what one run does more than the other.
static bool parts_hold_most(const JobResult *result, const RunWork *more, const RunWork *less) {
    double held = 0;
    for (guint i = 0; i < result->parts->len; i++) {
        const char *name = ((const JobResult *)result->parts->pdata[i])->part_name;
        held += own_instructions_in(more, name) - own_instructions_in(less, name);
    }
    return held > 0 && held >= (more->total - less->total) / 2;
}

static void drop_total(JobResult *result, const RunWork *usual, const RunWork *fast,
                       const RunWork *slow) {
    if (fast->has_failed ? parts_hold_most(result, slow, usual)
                         : parts_hold_most(result, usual, fast)) {
        result->has_no_total = true;
        warnings_add(&result->warnings,
                     "the program fits its work to the clock, so only its regions are judged");
        return;
    }
    g_autofree char *evidence =
        fast->has_failed ? g_strdup("it does more when the clock is slower")
                         : g_strdup_printf("%s instructions, but %s when the clock is faster",
                                           text_thousands((uint64_t)usual->total).text,
                                           text_thousands((uint64_t)fast->total).text);
    const bool is_native = result->wall_s.values->len; // and so has no regions
    job_result_fail(result, JOB_INCOMPLETE,
                    "fits its work to the clock (%s), so its total would hide a change%s; %s",
                    evidence,
                    result->parts->len ? ", and its regions hold less than half of that work" : "",
                    is_native ? NATIVE_ADVICE : ADVICE);
    warnings_add(&result->warnings, "the program fits its work to the clock, and is not judged");
}

// The job's own limit would fail the job.
static int timeout_ms(double expected_s, double time_limit_s) {
    double timeout_s = MAX(LEAST_TIMEOUT_S, expected_s);
    if (time_limit_s > 0) timeout_s = MIN(timeout_s, 0.9 * time_limit_s);
    return (int)MIN(1000 * timeout_s, INT_MAX);
}

void clock_check(JobResult *result, const Measurement *first, double time_limit_s, JobRerun *rerun,
                 void *data) {
    if (!first->measures_time || first->has_harness) return;
    double first_s = (double)tally_mean(&first->counts->elapsed_ns) / 1e9;
    RerunChanges changes = {CLOCK_RATE_FAST, SLOW_RUN_LIMIT_FACTOR * first->all_instructions,
                            timeout_ms(TIMEOUT_FACTOR * first_s, time_limit_s)};
    g_auto(RunWork) usual = work_of(first), fast = work_of_rerun(rerun(changes, data));
    // One that does far more with a faster clock has periodic work, and does not fit.
    if (fast.was_cut || !is_suspect(&usual, &fast)) return;
    changes.clock_rate = CLOCK_RATE_SLOW;
    g_auto(RunWork) slow = work_of_rerun(rerun(changes, data));
    drop_parts(result, &usual, &fast, &slow);
    if (follows_clock(&usual, &fast, &slow, NULL)) drop_total(result, &usual, &fast, &slow);
}

void clock_check_native(JobResult *result, double time_limit_s, JobRerun *rerun, void *data) {
    double native_s = g_array_index(result->wall_s.values, double, 0);
    RerunChanges changes = {.timeout_ms =
                                timeout_ms(NATIVE_TIMEOUT_FACTOR * native_s, time_limit_s)};
    g_autoptr(Measurement) usual = rerun(changes, data);
    if (usual && !usual->exit_status && !usual->was_ended)
        clock_check(result, usual, time_limit_s, rerun, data);
    else
        warnings_add(&result->warnings,
                     "the program %s in simulation, so misscope cannot tell whether it fits its "
                     "work to the clock; if it does not, set 'clock-check = no'",
                     usual && usual->was_ended ? "takes too long" : "fails");
}
