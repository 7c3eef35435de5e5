#include "cli/valgrind/option_table.h"

#define AT(field) offsetof(ValgrindOptions, field)

const ValgrindOptionGroup valgrind_option_groups[] = {
    {FOR_ALL, "All tools"},
    {FOR_PROFILERS, "cachegrind and callgrind"},
    {FOR_CACHEGRIND, "cachegrind"},
    {FOR_CALLGRIND, "callgrind"},
    {FOR_REPORTERS, "memcheck and none"},
    {FOR_MEMCHECK, "memcheck"},
    {0},
};

// clang-format off
const ValgrindOption valgrind_option_table[] = {
    {"--help", NULL, FOR_ALL, TAKES_NOTHING, AT(help), "Show this text"},
    {"-h", NULL, FOR_ALL, TAKES_NOTHING, AT(help), NULL},
    {"--version", NULL, FOR_ALL, TAKES_NOTHING, AT(version), "Show the version of Valgrind that is followed, then misscope's"},
    {"-q", NULL, FOR_ALL, TAKES_NOTHING, AT(quiet), "Log only errors and warnings"},
    {"--quiet", NULL, FOR_ALL, TAKES_NOTHING, AT(quiet), NULL},
    {"-v", NULL, FOR_ALL, TAKES_NOTHING, AT(verbose), "Undo -q, and list the errors again as -s does"},
    {"--verbose", NULL, FOR_ALL, TAKES_NOTHING, AT(verbose), NULL},
    {"--log-file", "FILE", FOR_ALL, TAKES_LOG_FILE, AT(log), "Log to FILE; %p is the process id, %q{NAME} a variable"},
    {"--log-fd", "FD", FOR_ALL, TAKES_LOG_FD, AT(log), "Log to this descriptor (default 2)"},
    {"--log-socket", "ADDRESS:PORT", FOR_ALL, TAKES_LOG_SOCKET, AT(log), "Log to a listener at this IPv4 address"},
    {"--time-stamp", "no|yes", FOR_ALL, TAKES_YES_NO, AT(stamps_time), "Begin each line of the log with the time since the start"},
    {"--trace-children", "no|yes", FOR_ALL, TAKES_YES_NO, AT(trace_children), "Follow programs that are started with exec"},
    {"--trace-children-skip", "PATTERN,...", FOR_ALL, TAKES_TEXT, AT(skipped), "But run these natively"},
    {"--trace-children-skip-by-arg", "PATTERN,...", FOR_ALL, TAKES_TEXT, AT(skipped_arguments), "And those that have such an argument"},
    {"--child-silent-after-fork", "no|yes", FOR_ALL, TAKES_YES_NO, AT(child_silent), "Log nothing for a child until its exec"},
    {"--error-exitcode", "N", FOR_ALL, TAKES_NUMBER, AT(memcheck.rules.error_exitcode), "A process in which memcheck finds an error exits with N"},
    {"--main-stacksize", "BYTES", FOR_ALL, TAKES_SIZE, AT(main_stack_bytes), "Raise the limit of the stack to this"},
    {"--sim-hints", "no-nptl-pthread-stackcache|lax-ioctls|lax-doors|fuse-compatible|enable-outer|no-inner-prefix|fallback-llsc|none", FOR_ALL, TAKES_CHOICES, AT(hints), "The first turns off glibc's cache of stacks; the others are not needed"},

    {"--cache-sim", "no|yes", FOR_PROFILERS, TAKES_YES_NO, AT(cache_sim), "Simulate caches"},
    {"--simulate-cache", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(cache_sim), NULL},
    {"--branch-sim", "no|yes", FOR_PROFILERS, TAKES_YES_NO, AT(branch_sim), "Simulate branch prediction"},
    {"--I1", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[0]), "The instruction cache (default 32768,8,64)"},
    {"--D1", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[1]), "The data cache (default 32768,8,64)"},
    {"--LL", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[2]), "The last level (default 8388608,16,64)"},
    {"--L2", "BYTES,WAYS,LINE", FOR_PROFILERS, TAKES_TEXT, AT(caches[2]), NULL},

    {"--cachegrind-out-file", "FILE", FOR_CACHEGRIND, TAKES_TEXT, AT(out_file), "Default cachegrind.out.%p"},
    {"--instr-at-start", "yes|no", FOR_CACHEGRIND, TAKES_CHOICE, AT(instrumentation), "With no, wait for the program's request"},

    {"--callgrind-out-file", "FILE", FOR_CALLGRIND, TAKES_TEXT, AT(out_file), "Default callgrind.out.%p"},
    {"--instr-atstart", "yes|no|inherit", FOR_CALLGRIND, TAKES_CHOICE, AT(instrumentation), "With no, wait for the program's request; with inherit, not again after an exec"},
    {"--collect-atstart", "yes|no", FOR_CALLGRIND, TAKES_YES_NO, AT(collects_at_start), "Whether each thread starts out counting"},
    {"--toggle-collect", "PATTERN", FOR_CALLGRIND, TAKES_ONE_MORE, AT(toggles), "Flip counting within these functions; implies --collect-atstart=no"},
    {"--separate-threads", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(separate_threads), "Write a file for each thread"},
    {"--combine-dumps", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(combine_dumps), "Write all parts of a process to one file"},
    {"--compress-strings", "yes|no", FOR_CALLGRIND, TAKES_YES_NO, AT(compress_strings), "Write each name once"},
    {"--dump-line", "yes|no", FOR_CALLGRIND, TAKES_YES_NO, AT(dump_line), "Give costs by source line"},
    {"--dump-instr", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(dump_instr), "Give costs by instruction"},
    {"--dump-before", "PATTERN", FOR_CALLGRIND, TAKES_ONE_MORE, AT(triggers.dump_before), "Dump when these functions are entered"},
    {"--dump-after", "PATTERN", FOR_CALLGRIND, TAKES_ONE_MORE, AT(triggers.dump_after), "Dump when they are left"},
    {"--zero-before", "PATTERN", FOR_CALLGRIND, TAKES_ONE_MORE, AT(triggers.zero_before), "Drop the costs so far when they are entered"},
    {"--dump-every-bb", "N", FOR_CALLGRIND, TAKES_SIZE, AT(block_period), "Dump after each N blocks of a thread"},
    {"--collect-systime", "no|yes|msec|usec|nsec", FOR_CALLGRIND, TAKES_CHOICE, AT(system_time), "Count system calls, and measure their time"},
    {"--collect-jumps", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(contexts.collects_jumps), "Count the jumps within functions"},
    {"--separate-callers", "N", FOR_CALLGRIND, TAKES_NUMBER, AT(contexts.callers), "Keep a function's costs apart by its N nearest callers"},
    {"--separate-recs", "N", FOR_CALLGRIND, TAKES_NUMBER, AT(contexts.recursion_levels), "And by N levels of recursion"},
    {"--fn-skip", "PATTERN", FOR_CALLGRIND, TAKES_ONE_MORE, AT(contexts.skipped_functions), "Give the costs and calls of these functions to their callers"},
    {"--obj-skip", "PATTERN", FOR_CALLGRIND, TAKES_ONE_MORE, AT(contexts.skipped_files), "The same for all functions of these files"},
    {"--skip-plt", "no|yes", FOR_CALLGRIND, TAKES_YES_NO, AT(contexts.skips_stubs), "The same for PLT stubs"},

    {"--leak-check", "summary|no|full", FOR_MEMCHECK, TAKES_LEAK_CHECK, AT(memcheck.rules.leak_check), "With full, leaks are listed, and are errors"},
    {"--show-leak-kinds", "KINDS", FOR_MEMCHECK, TAKES_LEAK_CLASSES, AT(memcheck.shown_classes), "Those to list (default definite,possible)"},
    {"--show-reachable", "no|yes", FOR_MEMCHECK, TAKES_REACHABLE, AT(memcheck.shown_classes), NULL},
    {"--errors-for-leak-kinds", "KINDS", FOR_MEMCHECK, TAKES_LEAK_CLASSES, AT(memcheck.rules.error_classes), "Those that are errors (default definite,possible)"},
    {"--suppressions", "FILE", FOR_ALL, TAKES_ONE_MORE, AT(suppression_paths), "Leave out the errors that FILE describes"},
    {"--num-callers", "N", FOR_ALL, TAKES_NUMBER, AT(frame_count), "Keep N frames of an error's stack (default 12)"},
    {"--show-possibly-lost", "yes|no", FOR_MEMCHECK, TAKES_POSSIBLE, AT(memcheck.shown_classes), "Whether those are listed"},
    {"--leak-resolution", "high|med|low", FOR_MEMCHECK, TAKES_CHOICE, AT(leak_resolution), "Leaks are one record if all, 4 or 2 of their frames agree"},
    {"--leak-check-heuristics", "stdstring|length64|newarray|multipleinheritance|all|none", FOR_MEMCHECK, TAKES_CHOICES, AT(heuristics), "The pointers into a block that keep it reachable (default all)"},
    {"--xml", "no|yes", FOR_MEMCHECK, TAKES_YES_NO, AT(writes_xml), "Write the errors as XML; implies -q and --leak-check=full"},
    {"--xml-file", "FILE", FOR_ALL, TAKES_LOG_FILE, AT(xml), "Where memcheck's XML goes, as for the log"},
    {"--xml-fd", "FD", FOR_ALL, TAKES_LOG_FD, AT(xml), "Or to this descriptor"},
    {"--xml-socket", "ADDRESS:PORT", FOR_ALL, TAKES_LOG_SOCKET, AT(xml), "Or to this listener"},
    {"--xml-user-comment", "TEXT", FOR_ALL, TAKES_TEXT, AT(xml_comment), "Copy TEXT into the XML"},
    {"--partial-loads-ok", "yes|no", FOR_MEMCHECK, TAKES_OPPOSITE, AT(checks.forbids_partial_loads), "Allow an aligned load that reaches past its block"},
    {"--show-mismatched-frees", "yes|no", FOR_MEMCHECK, TAKES_OPPOSITE, AT(checks.allows_mismatched_frees), "Report free of a block from new, and the like"},
    {"--show-realloc-size-zero", "no|yes", FOR_MEMCHECK, TAKES_YES_NO, AT(checks.reports_empty_realloc), "Report realloc of a block to the size 0"},
    {"--realloc-zero-bytes-frees", "yes|no", FOR_MEMCHECK, TAKES_OPPOSITE, AT(checks.keeps_empty_blocks), "Whether such a realloc gives a null pointer"},
    {"--malloc-fill", "HEX", FOR_MEMCHECK, TAKES_BYTE, AT(checks.new_fill), "Fill new blocks with this byte"},
    {"--free-fill", "HEX", FOR_MEMCHECK, TAKES_BYTE, AT(checks.freed_fill), "Fill freed blocks with this byte"},
    {"--freelist-vol", "BYTES", FOR_MEMCHECK, TAKES_SIZE, AT(checks.quarantine_bytes), "Keep this much freed memory from reuse (default 20000000)"},
    {"--freelist-big-blocks", "BYTES", FOR_MEMCHECK, TAKES_SIZE, AT(checks.large_block_bytes), "Reuse larger blocks first (default 1000000)"},
    {"--redzone-size", "BYTES", FOR_MEMCHECK, TAKES_NUMBER, AT(checks.gap_bytes), "Keep at least this much free around each block (default 16)"},
    {"--alignment", "BYTES", FOR_MEMCHECK, TAKES_NUMBER, AT(checks.alignment), "Align each block to this at least (default 16)"},
    {"--ignore-ranges", "0xFIRST-0xLAST,...", FOR_MEMCHECK, TAKES_RANGES, AT(checks), "Report no accesses to these addresses"},
    {"--soname-synonyms", "somalloc=PATTERN", FOR_MEMCHECK, TAKES_SYNONYMS, AT(checks), "Check only the C and C++ libraries' allocators and this one; NONE is the program"},
    {"--run-libc-freeres", "yes|no", FOR_ALL, TAKES_OPPOSITE, AT(checks.skips_c_cleanup), "Have the C library free its blocks before leaks are sought"},
    {"--run-cxx-freeres", "yes|no", FOR_ALL, TAKES_OPPOSITE, AT(checks.skips_cxx_cleanup), "The same for the C++ library"},

    {"--track-fds", "no|yes|all|bad", FOR_REPORTERS, TAKES_CHOICE, AT(checks.tracking), "Report misused descriptors, and those left open: own, all or none"},
    {"--gen-suppressions", "no|yes|all", FOR_ALL, TAKES_CHOICE, AT(suppression_output), "Print a suppression for each error; with yes, ask first"},
    {"--input-fd", "FD", FOR_ALL, TAKES_NUMBER, AT(input_fd), "Read the answers from here (default 0)"},
    {"--exit-on-first-error", "no|yes", FOR_ALL, TAKES_YES_NO, AT(memcheck.rules.exits_on_first_error), "End a process at its first error, with --error-exitcode"},
    {"--show-error-list", "no|yes|all", FOR_ALL, TAKES_CHOICE, AT(error_list), "List the errors and the used suppressions at the end"},
    {"-s", NULL, FOR_ALL, TAKES_IMPLIED_YES, AT(error_list), "The same as --show-error-list=yes"},
    {"--error-markers", "BEGIN,END", FOR_ALL, TAKES_TEXT, AT(memcheck.markers), "Put these lines around each error"},
    {"--fullpath-after", "TEXT", FOR_ALL, TAKES_ANY_MORE, AT(memcheck.stacks.path_cuts), "Show the paths of sources in stacks, from after TEXT on"},
    {"--show-below-main", "no|yes", FOR_ALL, TAKES_YES_NO, AT(memcheck.stacks.shows_below_main), "Show the frames that lead up to main"},
    {"--read-inline-info", "yes|no", FOR_ALL, TAKES_OPPOSITE, AT(memcheck.stacks.skips_inlined), "Show inlined calls in stacks; files of costs have their lines either way"},
    {"--demangle", "yes|no", FOR_REPORTERS, TAKES_OPPOSITE, AT(memcheck.stacks.keeps_mangled), "Show names as in the source"},
    {0},
};

const char *const valgrind_idle_options[] = {
    // How Valgrind itself runs, and its limits, which misscope does not have.
    "--vgdb=no|yes|full", "--vgdb-poll", "--vgdb-prefix", "--vgdb-shadow-registers", "--smc-check",
    "--max-threads", "--max-stackframe", "--max-guard-pages", "--valgrind-stacksize",
    "--num-transtab-sectors", "--avg-transtab-entry-size", "--aspace-minaddr", "--error-limit=no|yes",
    "--sigill-diagnostics", "--show-emwarns", "--fair-sched=no|yes|try", "--scheduling-quantum",
    "--vex-iropt-register-updates", "--px-default", "--px-file-backed", "--vex-guest-max-insns",
    // For other systems.
    "--dsymutil", "--resync-filter", "--unw-stack-scan-thresh", "--unw-stack-scan-frames",
    // Names are kept for unloaded code, and no suppressions are built in.
    "--keep-debuginfo=no|yes", "--default-suppressions=yes|no", "--enable-debuginfod",
    // About accesses to the stack and to globals, which are not checked.
    "--read-var-info", "--workaround-gcc296-bugs", "--ignore-range-below-sp",
    // Whole positions are valid in either kind of file.
    "--compress-pos=yes", "--compress-pos=no",
    // About uninitialised values, which the log says are not checked.
    "--track-origins", "--undef-value-errors", "--expensive-definedness-checks",
    // What misscope does anyway.
    "--demangle=yes", "--xml=no", "--track-fds=no", "--modify-fds=no", "--xtree-memory=none",
    "--xtree-leak=no", "--keep-stacktraces=alloc-and-free", "--merge-recursive-frames=0",
    "--kernel-variant=none", "--vgdb-stop-at=none", "--allow-mismatched-debuginfo=no",
    "--collect-bus=no", "--skip-direct-rec=yes", "--simulate-wb=no", "--simulate-hwpref=no",
    "--cacheuse=no", "--vex-guest-chase=no", "--cycle-estimation=no",
    NULL,
};

const char *const valgrind_refused_options[][2] = {
    {"--vgdb-error", "it has no server for gdb; use --exit-on-first-error=yes, or Valgrind for this run"},
    {"--vgdb-stop-at", "it has no server for gdb; use Valgrind for this run"},
    {"--xtree-memory", "use 'misscope heap --profile' for where memory is allocated"},
    {"--keep-stacktraces", "it always keeps both stacks of a block; leave the option out"},
    {"--track-fds", "use --tool=none or --tool=memcheck"},
    {"--xml", "only memcheck writes XML"},
    {"--cycle-estimation", "that is an option of CodSpeed's own Valgrind; turn it off in the runner, or use 'misscope stat' for estimated cycles"},
    {NULL},
};
// clang-format on
