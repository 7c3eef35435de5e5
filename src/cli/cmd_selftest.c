#include "base/error.h"
#include "cli/command.h"
#include "cli/target_options.h"
#include "selftest/selftest.h"
#include "selftest/simulated_checks.h"
#include "view/common/palette.h"
#include "view/json/selftest.h"
#include "view/text/selftest.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// The operand with which the simulated source runs this command again.
#define RUN_TRIALS "run-trials"

static char *source_name, *pin, **uses;
static gboolean json;

static const GOptionEntry options[] = {
    {"source", 0, 0, G_OPTION_ARG_FILENAME, &source_name,
     "Test hardware, simulated, or auto (default) for both", "SOURCE"},
    {"pin", 0, 0, G_OPTION_ARG_FILENAME, &pin, "Test this CPU (default: the current one)", "CPU"},
    {"use", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &uses,
     "Test another counter in an event's place, such as branches=r21; repeatable", "EVENT=OTHER"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
    {0},
};

static int run(char **words, GError **error) {
    if (words[0] && strcmp(words[0], RUN_TRIALS) == 0) return !simulated_checks_run_trials(error);
    if (words[0])
        return error_set(error, ERROR_BAD_INPUT, "selftest takes no argument such as '%s'",
                         words[0]);
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self) return ERROR_FAILED;
    SelftestOptions wanted = {.cpu = sched_getcpu(),
                              .substitutes = uses,
                              .trial_command = (char *[]){self, "selftest", RUN_TRIALS, NULL}};
    if (!count_source_parse(source_name, &wanted.count_source, error) ||
        (pin && !target_options_read_pin(pin, &wanted.cpu, error)))
        return ERROR_BAD_INPUT;
    if (uses && wanted.count_source == SOURCE_SIMULATED)
        return error_set(error, ERROR_BAD_INPUT,
                         "--use names counters; leave out --source simulated");
    g_autoptr(CheckList) selftest = selftest_run(&wanted, error);
    if (!selftest) return ERROR_FAILED;
    g_autoptr(GString) text = g_string_new("");
    if (json)
        selftest_json(text, selftest);
    else
        selftest_table(text, selftest, palette_for(STDOUT_FILENO));
    fputs(text->str, stdout);
    return check_list_count(selftest, CHECK_WRONG) > 0;
}

const Command cmd_selftest = {
    .name = "selftest",
    .arguments = "",
    .summary = "Check that the counters and the simulator tell the truth",
    .rank = 82,
    .options = (const GOptionEntry *const[]){options, NULL},
    .run = run,
};
