#include "base/error.h"
#include "cli/command.h"
#include "cli/target_options.h"
#include "measure/source_choice.h"
#include "view/selftest.h"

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

static bool read_stand_in(const char *use, GHashTable *stand_ins, GError **error) {
    g_autoptr(GString) known = g_string_new("");
    for (const Trial *trial = trials; trial->name; trial++)
        for (const Expectation *each = trial->expectations; each->event; each++) {
            g_autofree char *prefix = g_strconcat(each->event, "=", NULL);
            if (!strstr(known->str, prefix)) g_string_append_printf(known, " %s", prefix);
            if (!g_str_has_prefix(use, prefix)) continue;
            g_hash_table_insert(stand_ins, (char *)each->event, (char *)use + strlen(prefix));
            return true;
        }
    return error_set(error, ERROR_BAD_INPUT, "cannot read --use %s; it must begin with one of%s",
                     use, known->str);
}

static bool test_simulator(Selftest *selftest, GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    return self &&
           selftest_simulated(selftest, (char *[]){self, "selftest", RUN_TRIALS, NULL}, error);
}

static int run(char **words, GError **error) {
    if (words[0] && strcmp(words[0], RUN_TRIALS) == 0) return !selftest_run_marked(error);
    if (words[0])
        return error_set(error, ERROR_BAD_INPUT, "selftest takes no argument such as '%s'",
                         words[0]);
    Source source;
    int cpu = sched_getcpu();
    if (!source_parse(source_name, &source, error) ||
        (pin && !target_options_read_pin(pin, &cpu, error)))
        return ERROR_BAD_INPUT;
    if (uses && source == SOURCE_SIMULATED)
        return error_set(error, ERROR_BAD_INPUT,
                         "--use names counters; leave out --source simulated");
    g_autoptr(GHashTable) stand_ins = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **use = uses; use && *use; use++)
        if (!read_stand_in(*use, stand_ins, error)) return ERROR_BAD_INPUT;
    g_autoptr(Selftest) selftest = selftest_new(cpu);
    if (!pin_to_cpu(cpu, error) ||
        (source != SOURCE_SIMULATED && !selftest_hardware(selftest, stand_ins, error)) ||
        (source != SOURCE_HARDWARE && !test_simulator(selftest, error)))
        return ERROR_FAILED;
    if (selftest_count(selftest, VERDICT_ABSENT) == selftest->checks->len)
        return error_set(error, ERROR_FAILED, "nothing could be tested: %s",
                         selftest->notes->len ? (char *)selftest->notes->pdata[0]
                                              : g_array_index(selftest->checks, Check, 0).reason);
    g_autoptr(GString) text = g_string_new("");
    if (json)
        selftest_json(text, selftest);
    else
        selftest_table(text, selftest, palette_for(STDOUT_FILENO));
    fputs(text->str, stdout);
    return selftest_count(selftest, VERDICT_WRONG) > 0;
}

const Command cmd_selftest = {
    .name = "selftest",
    .arguments = "",
    .summary = "Check that the counters and the simulator tell the truth",
    .rank = 82,
    .options = (const GOptionEntry *const[]){options, NULL},
    .run = run,
};
