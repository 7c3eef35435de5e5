#include "jobs/job_files.h"

#include "base/error.h"
#include "model/config/cpu_model_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define JOB_FILE "job"
#define RESULT_FILE "result"
#define CLAIM_FILE "claim"

// Each file has a type string for reading it, and a format string for its fields. Texts are byte
// strings (ay), since arguments and paths need not be UTF-8.
#define JOB_TYPE "(uaayaayaayayayayaydbubbbaaybbaayud)"
#define JOB_FORMAT "(u^aay^aay^aay^ay^ay^ay^aydbubbb^aaybb^aayud)"
#define FUNCTIONS_TYPE "(a(ayat)m" LINE_COUNTS_TYPE ")"
#define RESULT_TYPE "(iayua(uddad)" FUNCTIONS_TYPE "aayaayaayv)"
#define RESULT_FORMAT "(i^ayu@a(uddad)@" FUNCTIONS_TYPE "@aay^aay^aayv)"
// The last field of a result: whether it has no total, its failed processes, and its parts.
#define PART_TYPE "(ayuayttbba(uddad)" FUNCTIONS_TYPE ")"
#define PART_FORMAT "(^ayu^ayttbb@a(uddad)@" FUNCTIONS_TYPE ")"
#define PARTS_FORMAT "(bu@a" PART_TYPE ")"

// The file appears whole, but is not forced to disk: it means nothing after a crash.
static bool write_variant(GVariant *floating, const char *folder, const char *name,
                          GError **error) {
    g_autoptr(GVariant) value = g_variant_ref_sink(floating);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(
               path, g_variant_get_data(value), (gssize)g_variant_get_size(value),
               G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, &cause) ||
           error_set(error, ERROR_FAILED, "%s", cause->message);
}

static GVariant *read_variant(const char *type, const char *folder, const char *name,
                              GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *bytes;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, error)) return NULL;
    return g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(type), bytes, size, false, g_free, bytes));
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static bool needs_model(const Job *job) {
    return job->kind == JOB_SIMULATED || job->checks_clock;
}

bool job_write(const Job *job, const char *folder, GError **error) {
    g_autofree char *here = g_get_current_dir();
    g_autofree char *where = g_canonicalize_filename(job->folder ? job->folder : here, here);
    g_autofree char *model = needs_model(job) ? cpu_model_to_text(job->model) : NULL;
    return write_variant(
        g_variant_new(
            JOB_FORMAT, job->kind, job->argv, job->environment ? job->environment : environ,
            job->events ? job->events : (char *[]){NULL}, where, or_empty(job->mounted_folder),
            or_empty(job->mount_point), or_empty(model), job->time_limit_s, job->keeps_output,
            job->kind == JOB_NATIVE ? MAX(job->runs, 1) : 1, job->by_function, job->wants_peak,
            job->may_leave_processes, job->only_in ? job->only_in : (char *[]){NULL},
            job->wants_parts, job->checks_clock,
            job->line_events ? job->line_events : (char *[]){NULL}, job->cpu_count,
            job->sample_percent),
        folder, JOB_FILE, error);
}

// The lock makes the others wait, so that a launcher which returns with any one of them has waited
// for the job. It is held until this process ends. The claim alone decides who runs the job, since
// not every shared file system has locks.
bool job_claim(const char *folder, bool *is_ours, GError **error) {
    g_autofree char *job_path = g_build_filename(folder, JOB_FILE, NULL);
    g_autofree char *claim_path = g_build_filename(folder, CLAIM_FILE, NULL);
    flock(open(job_path, O_RDWR | O_CLOEXEC), LOCK_EX);
    int claim = open(claim_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    *is_ours = claim >= 0;
    if (*is_ours) close(claim);
    return *is_ours || errno == EEXIST ||
           error_set(error, ERROR_FAILED, "cannot create %s: %s", claim_path, g_strerror(errno));
}

static void forget_if_empty(const char **text) {
    if (!**text) g_free((char *)g_steal_pointer(text));
}

StoredJob *job_read(const char *folder, GError **error) {
    g_autoptr(GVariant) value = read_variant(JOB_TYPE, folder, JOB_FILE, error);
    if (!value) return NULL;
    g_autoptr(StoredJob) stored = g_new0(StoredJob, 1);
    Job *job = &stored->job;
    g_autofree char *model_text = NULL;
    gboolean keeps_output, by_function, wants_peak, may_leave_processes, wants_parts, checks_clock;
    g_variant_get(value, JOB_FORMAT, &job->kind, &job->argv, &job->environment, &job->events,
                  &job->folder, &job->mounted_folder, &job->mount_point, &model_text,
                  &job->time_limit_s, &keeps_output, &job->runs, &by_function, &wants_peak,
                  &may_leave_processes, &job->only_in, &wants_parts, &checks_clock,
                  &job->line_events, &job->cpu_count, &job->sample_percent);
    job->checks_clock = checks_clock;
    if (!job->only_in[0]) g_clear_pointer(&job->only_in, g_strfreev);
    job->wants_parts = wants_parts;
    forget_if_empty(&job->mounted_folder);
    forget_if_empty(&job->mount_point);
    job->may_leave_processes = may_leave_processes;
    job->wants_peak = wants_peak;
    job->keeps_output = keeps_output;
    job->by_function = by_function;
    job->model = &stored->model;
    if (!job->argv[0]) {
        error_set(error, ERROR_BAD_INPUT, "%s holds no job of this misscope", folder);
        return NULL;
    }
    if (needs_model(job) && !cpu_model_from_text(model_text, &stored->model, error)) return NULL;
    return g_steal_pointer(&stored);
}

void stored_job_free(StoredJob *stored) {
    Job *job = &stored->job;
    g_strfreev(job->argv);
    g_strfreev(job->environment);
    g_strfreev(job->events);
    g_strfreev(job->only_in);
    g_strfreev(job->line_events);
    g_free((char *)job->folder);
    g_free((char *)job->mounted_folder);
    g_free((char *)job->mount_point);
    g_free(stored);
}

static GVariant *pack_series(const JobResult *result) {
    GVariantBuilder all;
    g_variant_builder_init(&all, G_VARIANT_TYPE("a(uddad)"));
    for (size_t i = 0; i < job_result_series_count(result); i++) {
        const JobSeries *series = job_result_series(result, i);
        g_variant_builder_add(&all, "(udd@ad)", series->origin, series->first_value, series->margin,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, series->values->data,
                                                        series->values->len, sizeof(double)));
    }
    return g_variant_builder_end(&all);
}

// A FunctionCounts is copied as plain words: its own, and then one for each event.
static GVariant *pack_function_table(const JobResult *result) {
    GVariantBuilder all;
    g_variant_builder_init(&all, G_VARIANT_TYPE("a(ayat)"));
    if (!result->functions) return g_variant_builder_end(&all);
    GHashTableIter each;
    g_hash_table_iter_init(&each, result->functions);
    for (void *name, *function; g_hash_table_iter_next(&each, &name, &function);)
        g_variant_builder_add(&all, "(^ay@at)", name,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, function,
                                                        sizeof(FunctionCounts) / sizeof(uint64_t) +
                                                            result->event_count,
                                                        sizeof(uint64_t)));
    return g_variant_builder_end(&all);
}

static GVariant *pack_functions(const JobResult *result) {
    return g_variant_new("(@a(ayat)m@" LINE_COUNTS_TYPE ")", pack_function_table(result),
                         result->lines);
}

static GVariant *pack_warnings(const Warnings *warnings) {
    const GPtrArray *sentences = warnings->sentences;
    return g_variant_new_bytestring_array(sentences ? (const char **)sentences->pdata : NULL,
                                          warnings_count(warnings));
}

static GVariant *pack_parts(const JobResult *result) {
    GVariantBuilder all;
    g_variant_builder_init(&all, G_VARIANT_TYPE("a" PART_TYPE));
    for (guint i = 0; i < result->parts->len; i++) {
        const JobResult *part = result->parts->pdata[i];
        g_variant_builder_add(&all, PART_FORMAT, part->part_name, part->status,
                              or_empty(part->message), part->entries, part->first_entries,
                              part->is_left_open, part->is_of_harness, pack_series(part),
                              pack_functions(part));
    }
    return g_variant_new(PARTS_FORMAT, result->has_no_total, result->failed_processes,
                         g_variant_builder_end(&all));
}

bool job_result_write(const JobResult *result, const GError *failure, const char *folder,
                      GError **error) {
    int code = !failure ? 0 : failure->domain == MISSCOPE_ERROR ? failure->code : ERROR_FAILED;
    return write_variant(
        g_variant_new(RESULT_FORMAT, code, failure ? failure->message : or_empty(result->message),
                      result->status, pack_series(result), pack_functions(result),
                      pack_warnings(&result->warnings),
                      result->written_files ? result->written_files : (char *[]){NULL},
                      result->read_files ? result->read_files : (char *[]){NULL},
                      pack_parts(result)),
        folder, RESULT_FILE, error);
}

bool job_has_result(const char *folder) {
    // Opening the folder makes NFS look at it again.
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autofree char *path = g_build_filename(folder, RESULT_FILE, NULL);
    return listing && g_file_test(path, G_FILE_TEST_EXISTS);
}

static void unpack_series(GVariant *all, JobResult *result) {
    for (size_t i = 0; i < g_variant_n_children(all); i++) {
        JobSeries *series = job_result_series(result, i);
        g_autoptr(GVariant) values = NULL;
        g_variant_get_child(all, i, "(udd@ad)", &series->origin, &series->first_value,
                            &series->margin, &values);
        size_t count;
        const void *numbers = g_variant_get_fixed_array(values, &count, sizeof(double));
        g_array_append_vals(series->values, numbers, (guint)count);
    }
}

static void unpack_functions(GVariant *packed, JobResult *result) {
    g_autoptr(GVariant) all = NULL;
    g_variant_get(packed, "(@a(ayat)m@" LINE_COUNTS_TYPE ")", &all, &result->lines);
    if (g_variant_n_children(all)) result->functions = function_counts_new();
    for (size_t i = 0; i < g_variant_n_children(all); i++) {
        char *name;
        g_autoptr(GVariant) words = NULL;
        g_variant_get_child(all, i, "(^ay@at)", &name, &words);
        g_hash_table_insert(result->functions, name,
                            g_memdup2(g_variant_get_data(words), g_variant_get_size(words)));
    }
}

static void unpack_warnings(GVariant *all, JobResult *result) {
    g_autofree const char **sentences = g_variant_get_bytestring_array(all, NULL);
    for (const char **sentence = sentences; *sentence; sentence++)
        warnings_add(&result->warnings, "%s", *sentence);
    result->warnings.incomplete = result->status == JOB_INCOMPLETE;
}

static void unpack_parts(GVariant *packed, JobResult *result) {
    g_autoptr(GVariant) all = NULL;
    gboolean has_no_total, is_left_open, is_of_harness;
    g_variant_get(packed, PARTS_FORMAT, &has_no_total, &result->failed_processes, &all);
    result->has_no_total = has_no_total;
    for (size_t i = 0; i < g_variant_n_children(all); i++) {
        g_autoptr(GVariant) series = NULL, functions = NULL;
        JobResult *part = job_result_new(result->event_count);
        g_variant_get_child(all, i, PART_FORMAT, &part->part_name, &part->status, &part->message,
                            &part->entries, &part->first_entries, &is_left_open, &is_of_harness,
                            &series, &functions);
        part->is_left_open = is_left_open;
        part->is_of_harness = is_of_harness;
        unpack_series(series, part);
        unpack_functions(functions, part);
        g_ptr_array_add(result->parts, part);
    }
}

JobResult *job_result_read(const char *folder, GError **error) {
    g_autoptr(GVariant) value = read_variant(RESULT_TYPE, folder, RESULT_FILE, error);
    if (!value) return NULL;
    g_autoptr(GVariant) series = NULL, functions = NULL, warnings = NULL, parts = NULL;
    g_auto(GStrv) written_files = NULL, read_files = NULL;
    g_autofree char *message = NULL;
    JobStatus status;
    int code;
    g_variant_get(value, RESULT_FORMAT, &code, &message, &status, &series, &functions, &warnings,
                  &written_files, &read_files, &parts);
    if (code || g_variant_n_children(series) < JOB_SERIES_BESIDE_EVENTS) {
        error_set(error, code ? (ErrorCode)code : ERROR_FAILED, "%s",
                  code ? message : "a job's result is damaged");
        return NULL;
    }
    JobResult *result = job_result_new(g_variant_n_children(series) - JOB_SERIES_BESIDE_EVENTS);
    result->status = status;
    result->message = g_steal_pointer(&message);
    result->job_folder = g_strdup(folder);
    result->output_path = g_build_filename(folder, JOB_FILE_OUTPUT, NULL);
    result->errors_path = g_build_filename(folder, JOB_FILE_ERRORS, NULL);
    unpack_series(series, result);
    unpack_functions(functions, result);
    unpack_warnings(warnings, result);
    unpack_parts(parts, result);
    result->written_files = g_steal_pointer(&written_files);
    result->read_files = g_steal_pointer(&read_files);
    return result;
}
