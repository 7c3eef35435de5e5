#include "cli/valgrind/heap_profilers.h"

#include "base/error.h"
#include "cli/valgrind/option_table.h"
#include "measure/allocations.h"
#include "view/text/valgrind_dhat.h"
#include "view/text/valgrind_massif.h"

#include <string.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 200,
    MAX_ADMIN_BYTES = 1024,
    MIN_SNAPSHOTS = 10,
    MIN_ALIGNMENT = 16,
    // Stacks are taken this much deeper than --depth, for the frames that only allocate: those of a
    // program's own operator new, or those that --alloc-fn names.
    OPERATOR_FRAMES = 2,
    NAMED_FRAMES = 50,
};

typedef struct {
    ValgrindFiles *files;
    HeapSubject subject;
    MassifStyle massif;
    pid_t first_pid; // the true id of the first process
} ReportWriter;

static bool read_percent(const char *name, const char *typed, double most, double *percent,
                         GError **error) {
    char *end;
    *percent = g_ascii_strtod(typed, &end);
    return (!*end && *percent >= 0 && *percent <= most) ||
           error_set(error, ERROR_BAD_INPUT, "cannot read %s=%s; give a percentage from 0 to %.0f",
                     name, typed, most);
}

static bool check_range(const char *name, unsigned value, unsigned least, unsigned most,
                        GError **error) {
    return (value >= least && value <= most) ||
           error_set(error, ERROR_BAD_INPUT, "%s is %u; give a number from %u to %u", name, value,
                     least, most);
}

// Massif's own options, as they were typed.
static char *describe_options(const ValgrindOptions *options) {
    GString *text = g_string_new("");
    for (guint i = 0; i < options->words->len; i++) {
        const char *word = options->words->pdata[i];
        for (const ValgrindOption *option = valgrind_option_table; option->name; option++)
            if (option->tools == FOR_MASSIF && g_str_has_prefix(word, option->name) &&
                word[strlen(option->name)] == '=')
                g_string_append_printf(text, "%s%s", text->len ? " " : "", word);
    }
    return g_string_free(text, false);
}

static bool plan_massif(const ValgrindOptions *options, AllocationSettings *settings,
                        MassifStyle *style, GError **error) {
    const MassifOptions *massif = &options->massif;
    const bool counts_pages = massif->pages_as_heap;
    *settings = (AllocationSettings){
        HEAP_RULES_MASSIF,
        counts_pages ? SUBJECT_PAGES : SUBJECT_BLOCKS,
        massif->depth + (massif->alloc_functions->len ? NAMED_FRAMES : OPERATOR_FRAMES),
        .max_snapshots = massif->max_snapshots,
        .detailed_every = massif->detailed_every,
        .time_unit = (HeapTimeUnit)massif->time_unit,
        .admin_bytes = counts_pages ? 0 : massif->admin_bytes,
        .alignment_bytes = counts_pages ? 0 : MAX(options->checks.alignment, MIN_ALIGNMENT),
        .counts_stacks = massif->stacks,
        .asks_about_sites = massif->ignored_functions->len > 0,
    };
    *style = (MassifStyle){.time_unit = settings->time_unit,
                           counts_pages,
                           massif->depth,
                           .alloc_functions = massif->alloc_functions,
                           massif->ignored_functions};
    if (massif->stacks && (counts_pages || settings->time_unit == HEAP_TIME_BYTES))
        return error_set(error, ERROR_BAD_INPUT,
                         "--stacks=yes cannot go with %s; leave one of them out",
                         counts_pages ? "--pages-as-heap=yes" : "--time-unit=B");
    return check_range("--depth", massif->depth, 1, MAX_DEPTH, error) &&
           check_range("--heap-admin", massif->admin_bytes, 0, MAX_ADMIN_BYTES, error) &&
           check_range("--max-snapshots", massif->max_snapshots, MIN_SNAPSHOTS, MAX_SNAPSHOTS,
                       error) &&
           check_range("--detailed-freq", massif->detailed_every, 1, G_MAXINT, error) &&
           read_percent("--threshold", massif->threshold, 100, &style->threshold, error) &&
           read_percent("--peak-inaccuracy", massif->peak_inaccuracy, 100,
                        &settings->peak_inaccuracy, error);
}

// In Valgrind, the allocation function is one of the frames that --num-callers counts.
static AllocationSettings plan_dhat(const ValgrindOptions *options) {
    static const HeapSubject by_mode[] = {SUBJECT_BLOCKS, SUBJECT_COPIES, SUBJECT_AD_HOC};
    const HeapSubject subject = by_mode[options->dhat_mode];
    return (AllocationSettings){HEAP_RULES_DHAT, subject,
                                .max_frames =
                                    MAX(options->frame_count - (subject == SUBJECT_BLOCKS), 1)};
}

// The first process goes by the id of misscope-valgrind.
static ProfiledProgram as_shown(const ReportWriter *writer, const ProfiledProgram *program) {
    ProfiledProgram shown = *program;
    if (shown.info.pid == writer->first_pid) {
        shown.info.pid = getpid();
        shown.info.parent_pid = getppid();
    } else if (shown.info.parent_pid == writer->first_pid) {
        shown.info.parent_pid = getpid();
    }
    return shown;
}

// The first program's start is logged before it runs.
static void on_start(void *self, const ProfiledProgram *program) {
    ReportWriter *writer = self;
    if (program->is_first) writer->first_pid = program->info.pid;
    const ProfiledProgram shown = as_shown(writer, program);
    if (!program->is_first) files_log_start(writer->files, &shown.info);
}

static void on_report(void *self, const ProfiledProgram *program) {
    const ReportWriter *writer = self;
    const ValgrindOptions *options = writer->files->options;
    const ProfiledProgram shown = as_shown(writer, program);
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GString) lines = g_string_new("");
    if (options->tool == VALGRIND_MASSIF)
        massif_write(text, &shown, &writer->massif);
    else
        dhat_write(text, &shown, writer->subject);
    files_write(writer->files, &shown.info, "", text);
    if (writer->subject == SUBJECT_BLOCKS && !program->end.has_allocator)
        g_string_append(
            lines,
            "Warning: none of the program's files has a symbol for malloc, so no block was seen\n");
    if (!options->quiet) {
        files_describe_signal(lines, (int)program->end.signal);
        g_string_append_c(lines, '\n');
        if (options->tool == VALGRIND_DHAT) dhat_summary(lines, &shown, writer->subject);
    }
    files_log_more(writer->files, &shown.info, lines->str);
}

static bool ignores(void *self, const HeapSite *site) {
    return massif_ignores(site, &((const ReportWriter *)self)->massif);
}

bool heap_profiler_run(ValgrindFiles *files, ProcessEnding *ending, GError **error) {
    const ValgrindOptions *options = files->options;
    ReportWriter writer = {.files = files};
    AllocationsPlan plan = {plan_dhat(options), &writer, on_start, on_report, .ignores = ignores};
    if ((options->tool == VALGRIND_MASSIF &&
         !plan_massif(options, &plan.settings, &writer.massif, error)) ||
        !files_log_first_start(files, error))
        return false;
    g_autofree char *description = describe_options(options);
    writer.massif.description = description;
    writer.subject = plan.settings.subject;
    const ValgrindSettings valgrind = valgrind_options_settings(options);
    g_autoptr(HeapAccounts) accounts =
        measure_allocations(&(AllocationsRun){options->argv, .valgrind = &valgrind}, plan, error);
    if (!accounts) return false;
    g_autoptr(GString) lines = g_string_new("");
    files_describe_warnings(lines, &accounts->warnings, warnings_count(&accounts->warnings));
    files_log_more(files, &files->first, lines->str);
    *ending = (ProcessEnding){.exit_status = accounts->exit_status, .signal = accounts->signal};
    return true;
}
