#include "selftest/selftest.h"

#include "base/error.h"
#include "collect/pmu/target.h"
#include "selftest/hardware_checks.h"
#include "selftest/simulated_checks.h"

#include <string.h>

static bool add_substitute(GHashTable *substitutes, const char *text, GError **error) {
    g_autoptr(GString) known = g_string_new("");
    for (const SelftestTrial *trial = selftest_trials; trial->name; trial++)
        for (const Expectation *each = trial->expectations; each->event; each++) {
            g_autofree char *prefix = g_strconcat(each->event, "=", NULL);
            if (!strstr(known->str, prefix)) g_string_append_printf(known, " %s", prefix);
            if (!g_str_has_prefix(text, prefix)) continue;
            g_hash_table_insert(substitutes, (char *)each->event, (char *)text + strlen(prefix));
            return true;
        }
    return error_set(error, ERROR_BAD_INPUT, "cannot read --use %s; it must begin with one of%s",
                     text, known->str);
}

static bool has_any_count(const CheckList *list, GError **error) {
    if (check_list_count(list, CHECK_ABSENT) < list->checks->len) return true;
    return error_set(error, ERROR_FAILED, "nothing could be tested: %s",
                     list->notes->len ? (char *)list->notes->pdata[0]
                                      : g_array_index(list->checks, CounterCheck, 0).reason);
}

CheckList *selftest_run(const SelftestOptions *options, GError **error) {
    g_autoptr(GHashTable) substitutes = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **text = options->substitutes; text && *text; text++)
        if (!add_substitute(substitutes, *text, error)) return NULL;
    if (!pin_to_cpu(options->cpu, error)) return NULL;
    g_autoptr(CheckList) list = check_list_new(options->cpu);
    if (options->count_source != SOURCE_SIMULATED && !hardware_checks_run(list, substitutes, error))
        return NULL;
    if (options->count_source != SOURCE_HARDWARE &&
        !simulated_checks_run(list, options->trial_command, error))
        return NULL;
    return has_any_count(list, error) ? g_steal_pointer(&list) : NULL;
}
