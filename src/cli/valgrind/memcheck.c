#include "cli/valgrind/memcheck.h"

#include "cli/valgrind/memcheck_log.h"
#include "format/suppressions.h"
#include "measure/heap.h"

static HeapFindings *check(ValgrindFiles *files, const GPtrArray *suppressions, GError **error) {
    const ValgrindOptions *options = files->options;
    const bool checks_memory = options->tool == VALGRIND_MEMCHECK;
    g_autoptr(XmlLog) xml = options->writes_xml ? xml_log_new(files) : NULL;
    if (!files_check(files, error)) return NULL;
    MemcheckLog log = {files, xml, .suppressions = options->suppression_output};
    const HeapListener listener = memcheck_log_listener(&log);
    ValgrindSettings valgrind = valgrind_options_settings(options);
    HeapCheck heap = {
        .settings = {checks_memory ? HEAP_ALL_CHECKS : HEAP_LEAKS_ONLY,
                     MAX(options->frame_count, 2), .is_memcheck = true,
                     .skips_last_search = options->memcheck.rules.leak_check == LEAK_CHECK_NO,
                     .memcheck = options->checks},
        .checks_definedness = checks_memory && !options->skips_definedness,
        .definedness = {options->tracks_origins},
        .suppressions = suppressions,
        .rules = options->memcheck.rules,
        .listener = &listener,
    };
    g_autoptr(HeapFindings) findings =
        measure_heap(&(HeapPlan){options->argv, .check = heap, .valgrind = &valgrind}, error);
    return findings && (!checks_memory || heap_check_followed(findings, error))
               ? g_steal_pointer(&findings)
               : NULL;
}

bool memcheck_run(ValgrindFiles *files, ProcessEnding *ending, GError **error) {
    const ValgrindOptions *options = files->options;
    g_autoptr(GPtrArray) suppressions = suppressions_new();
    for (guint i = 0; i < options->suppression_paths->len; i++)
        if (!suppressions_read(suppressions, options->suppression_paths->pdata[i], error))
            return false;
    if (!options->skips_default_suppressions) suppressions_add_defaults(suppressions);
    if (!files_log_first_start(files, error)) return false;
    g_autoptr(HeapFindings) findings = check(files, suppressions, error);
    if (!findings) return false;
    // Many harnesses take any line of a quiet log for a failure.
    g_autoptr(GString) lines = g_string_new("");
    files_describe_warnings(lines, &findings->warnings,
                            options->quiet ? findings->grave_warning_count
                                           : warnings_count(&findings->warnings));
    files_log_more(files, &files->first, lines->str);
    *ending = (ProcessEnding){.exit_status = findings->exit_status, .signal = findings->signal};
    return true;
}
