// Valgrind's command line, as far as misscope can honour it.
#pragma once

#include "collect/valgrind/valgrind_mode.h"
#include "recorder/tools/valgrind/protocol.h"
#include "view/text/valgrind_memcheck.h"

// The last of the three options for a log counts.
typedef struct {
    const char *file, *socket;
    unsigned fd;
} LogDestination;

// These are in the order of their options' choices.
typedef enum { SUPPRESSIONS_NONE, SUPPRESSIONS_ASKED, SUPPRESSIONS_ALL } SuppressionOutput;
typedef enum { ERROR_LIST_NONE, ERROR_LIST_UNSUPPRESSED, ERROR_LIST_ALL } ErrorList;
typedef enum { INSTRUMENTED, NOT_INSTRUMENTED, INSTRUMENTATION_INHERITED } Instrumentation;
enum { HINT_NO_STACK_CACHE = 1 << 0 }; // the other hints are about Valgrind itself

typedef struct {
    unsigned admin_bytes, depth, detailed_every, max_snapshots;
    unsigned time_unit; // HeapTimeUnit
    bool pages_as_heap, stacks;
    const char *threshold, *peak_inaccuracy; // as typed
    GPtrArray *alloc_functions, *ignored_functions;
} MassifOptions;

typedef struct {
    ValgrindTool tool;
    char **argv; // within the words that were parsed; NULL after --help or --version
    bool quiet, verbose, help, version, stamps_time;
    bool trace_children, child_silent;
    const char *skipped, *skipped_arguments, *out_file;
    LogDestination log, xml;
    unsigned hints;
    HeapChoice main_stack_bytes;

    bool cache_sim, branch_sim;
    const char *caches[3]; // I1, D1 and LL, as typed; or NULL
    bool collects_at_start, separate_threads, combine_dumps, compress_strings;
    bool dump_line, dump_instr;
    GPtrArray *toggles;
    Instrumentation instrumentation;
    unsigned system_time; // the index of its choice
    TriggerOptions triggers;
    HeapChoice block_period;
    ContextOptions contexts;
    bool has_skip_plt; // the option was given

    MemcheckView memcheck;
    MemcheckSettings checks;
    bool skips_definedness, tracks_origins, skips_default_suppressions;
    unsigned frame_count, leak_resolution, input_fd, heuristics;
    SuppressionOutput suppression_output;
    ErrorList error_list;
    bool writes_xml;
    const char *xml_comment;
    GPtrArray *suppression_paths;

    MassifOptions massif;
    unsigned dhat_mode; // an index of the choices of --mode

    GPtrArray *words; // owns the text above
} ValgrindOptions;

extern const char *const valgrind_tool_names[];

// Whether the tool runs on the heap checker, and so has a log of errors and no file of costs.
static inline bool valgrind_reports_errors(const ValgrindOptions *options) {
    return options->tool == VALGRIND_MEMCHECK || options->tool == VALGRIND_NULGRIND;
}

static inline bool valgrind_profiles_heap(const ValgrindOptions *options) {
    return options->tool == VALGRIND_MASSIF || options->tool == VALGRIND_DHAT;
}

// Takes ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc and `words`, in that order.
ValgrindOptions *valgrind_options_parse(char **words, GError **error);
void valgrind_options_free(ValgrindOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ValgrindOptions, valgrind_options_free)

void valgrind_options_help(GString *out);

// What the recorders need to know.
ValgrindSettings valgrind_options_settings(const ValgrindOptions *options);
