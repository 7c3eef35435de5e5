#include "cli/valgrind/option_table.h"

#define AT(field) offsetof(ValgrindOptions, field)

const ValgrindOptionGroup valgrind_option_groups[] = {
    {FOR_ALL, "All tools"},         {FOR_PROFILERS, "cachegrind and callgrind"},
    {FOR_CACHEGRIND, "cachegrind"}, {FOR_CALLGRIND, "callgrind"},
    {FOR_MEMCHECK, "memcheck"},     {0},
};

// clang-format off
const ValgrindOption valgrind_option_table[] = {
    {"--help", NULL, FOR_ALL, TAKES_NOTHING, AT(help), "Show this text"},
    {"-h", NULL, FOR_ALL, TAKES_NOTHING, AT(help), NULL},
    {"--version", NULL, FOR_ALL, TAKES_NOTHING, AT(version), "Show the version of Valgrind that is followed, then misscope's"},
    {"-q", NULL, FOR_ALL, TAKES_NOTHING, AT(quiet), "Log only errors and warnings"},
    {"--quiet", NULL, FOR_ALL, TAKES_NOTHING, AT(quiet), NULL},
    {"--log-file", "FILE", FOR_ALL, TAKES_TEXT, AT(log_file), "Log to FILE; %p is the process id, %q{NAME} a variable"},
    {"--log-fd", "FD", FOR_ALL, TAKES_NUMBER, AT(log_fd), "Log to this descriptor (default 2)"},
    {"--trace-children", "no|yes", FOR_ALL, TAKES_YES_NO, AT(trace_children), "Follow programs that are started with exec"},
    {"--trace-children-skip", "PATTERN,...", FOR_ALL, TAKES_TEXT, AT(skipped), "But run these natively"},
    {"--child-silent-after-fork", "no|yes", FOR_ALL, TAKES_YES_NO, AT(child_silent), "Log nothing for a child until its exec"},
    {"--error-exitcode", "N", FOR_ALL, TAKES_NUMBER, AT(memcheck.rules.error_exitcode), "A process in which memcheck finds an error exits with N"},

    {"--cache-sim", "no|yes", FOR_PROFILERS, TAKES_YES_NO, AT(cache_sim), "Simulate caches"},
    {"--simulate-cache", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(cache_sim), NULL},
    {"--branch-sim", "no|yes", FOR_PROFILERS, TAKES_YES_NO, AT(branch_sim), "Simulate branch prediction"},
    {"--I1", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[0]), "The instruction cache (default 32768,8,64)"},
    {"--D1", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[1]), "The data cache (default 32768,8,64)"},
    {"--LL", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[2]), "The last level (default 8388608,16,64)"},
    {"--L2", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[2]), NULL},

    {"--cachegrind-out-file", "FILE", FOR_CACHEGRIND, TAKES_TEXT, AT(out_file), "Default cachegrind.out.%p"},
    {"--instr-at-start", "yes|no", FOR_CACHEGRIND, TAKES_YES_NO, AT(instrumented_at_start), "With no, wait for the program's request"},

    {"--callgrind-out-file", "FILE", FOR_CALLGRIND, TAKES_TEXT, AT(out_file), "Default callgrind.out.%p"},
    {"--instr-atstart", "yes|no", FOR_CALLGRIND, TAKES_YES_NO, AT(instrumented_at_start), "With no, wait for the program's request"},
    {"--collect-atstart", "yes|no", FOR_CALLGRIND, TAKES_YES_NO, AT(collects_at_start), "Whether each thread starts out counting"},
    {"--toggle-collect", "PATTERN", FOR_CALLGRIND, TAKES_ONE_MORE, AT(toggles), "Flip counting within these functions; implies --collect-atstart=no"},
    {"--separate-threads", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(separate_threads), "Write a file for each thread"},
    {"--combine-dumps", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(combine_dumps), "Write all parts of a process to one file"},
    {"--compress-strings", "yes|no", FOR_CALLGRIND, TAKES_YES_NO, AT(compress_strings), "Write each name once"},
    {"--dump-line", "yes|no", FOR_CALLGRIND, TAKES_YES_NO, AT(dump_line), "Give costs by source line"},
    {"--dump-instr", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(dump_instr), "Give costs by instruction"},

    {"--leak-check", "summary|no|full", FOR_MEMCHECK, TAKES_LEAK_CHECK, AT(memcheck.rules.leak_check), "With full, leaks are listed, and are errors"},
    {"--show-leak-kinds", "KINDS", FOR_MEMCHECK, TAKES_LEAK_CLASSES, AT(memcheck.shown_classes), "Those to list (default definite,possible)"},
    {"--show-reachable", "no|yes", FOR_MEMCHECK, TAKES_REACHABLE, AT(memcheck.shown_classes), NULL},
    {"--errors-for-leak-kinds", "KINDS", FOR_MEMCHECK, TAKES_LEAK_CLASSES, AT(memcheck.rules.error_classes), "Those that are errors (default definite,possible)"},
    {"--suppressions", "FILE", FOR_ALL, TAKES_ONE_MORE, AT(suppression_paths), "Leave out the errors that FILE describes"},
    {"--num-callers", "N", FOR_ALL, TAKES_NUMBER, AT(frame_count), "Keep N frames of an error's stack (default 12)"},
    {0},
};

const char *const valgrind_idle_options[] = {
    // How Valgrind itself runs.
    "-v", "--verbose", "--vgdb", "--smc-check", "--max-threads", "--max-stackframe",
    "--valgrind-stacksize", "--num-transtab-sectors", "--error-limit", "--read-inline-info",
    "--read-var-info", "--keep-debuginfo", "--enable-debuginfod", "--aspace-minaddr",
    "--sigill-diagnostics", "--fair-sched=no", "--fair-sched=yes", "--fair-sched=try",
    // Whole positions are valid in either kind of file.
    "--compress-pos=yes", "--compress-pos=no",
    // About uninitialised values, which the log says are not checked.
    "--track-origins", "--undef-value-errors", "--expensive-definedness-checks",
    // What misscope does anyway.
    "--demangle=yes", "--time-stamp=no", "--xml=no", "--track-fds=no", "--gen-suppressions=no",
    "--exit-on-first-error=no", "--leak-resolution=high", "--show-possibly-lost=yes",
    "--collect-jumps=no", "--collect-bus=no", "--collect-systime=no", "--separate-callers=0",
    "--separate-recs=1", "--skip-plt=no", "--dump-every-bb=0", "--simulate-wb=no",
    "--simulate-hwpref=no", "--cacheuse=no", "--vex-guest-chase=no",
    NULL,
};
// clang-format on
