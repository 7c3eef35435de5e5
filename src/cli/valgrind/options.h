// Valgrind's command line, as far as misscope can honour it.
#pragma once

#include "recorder/tools/valgrind/protocol.h"
#include "view/text/valgrind_memcheck.h"

typedef struct {
    ValgrindTool tool;
    char **argv; // within the words that were parsed; NULL after --help or --version
    bool quiet, help, version;
    bool trace_children, child_silent;
    const char *skipped, *log_file, *out_file;
    unsigned log_fd;

    bool cache_sim, branch_sim, instrumented_at_start;
    const char *caches[3]; // I1, D1 and LL, as typed; or NULL
    bool collects_at_start, separate_threads, combine_dumps, compress_strings;
    bool dump_line, dump_instr;
    GPtrArray *toggles;

    MemcheckView memcheck;
    unsigned frame_count;
    GPtrArray *suppression_paths;

    GPtrArray *words; // owns the text above
} ValgrindOptions;

extern const char *const valgrind_tool_names[];

// Takes ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc and `words`, in that order.
ValgrindOptions *valgrind_options_parse(char **words, GError **error);
void valgrind_options_free(ValgrindOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ValgrindOptions, valgrind_options_free)

void valgrind_options_help(GString *out);

// What the recorders need to know.
ValgrindSettings valgrind_options_settings(const ValgrindOptions *options);
