// misscope-valgrind: takes the place of Valgrind's command in harnesses that were written for that.
#include "base/error.h"
#include "cli/message.h"
#include "cli/valgrind/heap_profilers.h"
#include "cli/valgrind/memcheck.h"
#include "cli/valgrind/profilers.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

// The release whose defaults and layout are followed. Harnesses compare it with what they need.
#define VALGRIND_VERSION "3.27.0"

// Under Valgrind the caller waits for the program's own process, and so sees the signal.
static void end_by_signal(int number) {
    prctl(PR_SET_DUMPABLE, 0); // a core file would take the place of the program's
    signal(number, SIG_DFL);
    raise(number);
}

// The program inherits both the limit and the variable.
static bool prepare_environment(const ValgrindOptions *options, GError **error) {
    if (options->hints & HINT_NO_STACK_CACHE) {
        g_autofree char *tunables =
            g_strjoin(":", "glibc.pthread.stack_cache_size=0", g_getenv("GLIBC_TUNABLES"), NULL);
        g_setenv("GLIBC_TUNABLES", tunables, TRUE);
    }
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) != 0 || options->main_stack_bytes.value <= stack.rlim_cur)
        return true;
    stack.rlim_cur = options->main_stack_bytes.value;
    return setrlimit(RLIMIT_STACK, &stack) == 0 ||
           error_set(
               error, ERROR_BAD_INPUT,
               "--main-stacksize is above the hard limit of %llu bytes; raise that with ulimit -Hs",
               (unsigned long long)stack.rlim_max);
}

static bool run(char **words, ProcessEnding *ending, GError **error) {
    g_autoptr(ValgrindOptions) options = valgrind_options_parse(words, error);
    if (!options) return false;
    if (options->help || options->version) {
        g_autoptr(GString) text = g_string_new("");
        if (options->help)
            valgrind_options_help(text);
        else
            g_string_append(text, "valgrind-" VALGRIND_VERSION ".misscope." MISSCOPE_VERSION "\n");
        g_autoptr(Output) output = output_open_descriptor(STDOUT_FILENO, error);
        return output && output_write(output, text->str, text->len, error);
    }
    if (!prepare_environment(options, error)) return false;
    g_autoptr(ValgrindFiles) files = files_new(options, error);
    return files &&
           (valgrind_reports_errors(options)  ? memcheck_run
            : valgrind_profiles_heap(options) ? heap_profiler_run
                                              : profiler_run)(files, ending, error) &&
           files_check(files, error);
}

int main(G_GNUC_UNUSED int argc, char **argv) {
    message_init();
    g_autoptr(GError) error = NULL;
    ProcessEnding ending = {0};
    if (!run(argv + 1, &ending, &error)) return message_failure(error);
    if (ending.signal) end_by_signal(ending.signal);
    return ending.exit_status;
}
