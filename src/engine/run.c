#include "engine/run.h"
#include "model/block_capacity.h"

void run_fail(SimRun *run, ErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    if (!run->error) run->error = g_error_new_valist(MISSCOPE_ERROR, (int)code, format, arguments);
    va_end(arguments);
    run->failed = true;
}

void run_fail_damaged(SimRun *run, const char *what) {
    run_fail(run, ERROR_FAILED,
             "the trace is damaged (%s), so there are no counts: the program probably wrote to "
             "memory that is not its own; look for that with a memory checker",
             what);
}

void run_fail_full(SimRun *run) {
    if (block_capacity() < BLOCK_TABLE_MAX_BLOCKS) {
        run_fail(run, ERROR_FAILED,
                 "the run has more than %u different blocks of code, which is all that there is "
                 "room for while %s; raise that limit",
                 block_capacity(), address_space_limit_text());
        return;
    }
    run_fail(run, ERROR_FAILED,
             "the run has more than %d different blocks of code, which is the most that misscope "
             "can simulate; count a part of it, or only `-e instructions`",
             BLOCK_TABLE_MAX_BLOCKS);
}

G_GNUC_PRINTF(3, 0)
static void add_warning(SimRun *run, bool is_incomplete, const char *format, va_list arguments) {
    enum { MAX_WARNINGS = 20 }; // a build may have thousands of processes with one each
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    Warnings *warnings = &run->result->warnings;
    warnings->incomplete |= is_incomplete;
    if (warnings_count(warnings) > MAX_WARNINGS) return;
    warnings_add(warnings, "%s", warning);
    if (warnings_count(warnings) <= MAX_WARNINGS) return;
    g_ptr_array_set_size(warnings->sentences, MAX_WARNINGS);
    warnings_add(warnings, "further warnings are left out");
}

void run_warn(SimRun *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_warning(run, false, format, arguments);
    va_end(arguments);
}

void run_warn_incomplete(SimRun *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_warning(run, true, format, arguments);
    va_end(arguments);
}

void run_add_thread(SimRun *run, const SimThread *thread) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    SimResult *result = run->result;
    sim_counts_add(&result->counts, &thread->counts);
    result->syscalls += thread->syscalls;
    result->thread_count += !thread->follows_exec;
    result->process_count += !thread->follows_exec && thread->pid == thread->tid;
    if (run->options->keep_threads) g_array_append_val(result->threads, *thread);
}

void run_add_gap_faults(SimRun *run, const PageWork *work) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    Coverage *coverage = &run->result->coverage;
    coverage->known_faults += work->faults;
    coverage->known_fault_cycles += kernel_cost_of_pages(&run->options->model->kernel, work) / 100;
}

void run_add_coverage(SimRun *run, ThreadMode mode, const SimCounts *simulated, uint64_t counted,
                      uint64_t *warming) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    coverage_add(&run->result->coverage, mode, simulated, counted, warming);
}
