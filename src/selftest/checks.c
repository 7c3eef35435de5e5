#include "selftest/checks.h"

#include <math.h>

const char *check_verdict_name(CheckVerdict verdict) {
    static const char *const names[] = {"exact", "close", "wrong", "absent"};
    return names[verdict];
}

static void check_clear(void *check) {
    g_free(((CounterCheck *)check)->counter);
    g_free(((CounterCheck *)check)->reason);
}

CheckList *check_list_new(int cpu) {
    CheckList *list = g_new(CheckList, 1);
    *list = (CheckList){g_array_new(FALSE, TRUE, sizeof(CounterCheck)),
                        g_ptr_array_new_with_free_func(g_free), cpu};
    g_array_set_clear_func(list->checks, check_clear);
    return list;
}

void check_list_free(CheckList *list) {
    g_array_unref(list->checks);
    g_ptr_array_unref(list->notes);
    g_free(list);
}

guint check_list_count(const CheckList *list, CheckVerdict verdict) {
    guint count = 0;
    for (guint i = 0; i < list->checks->len; i++)
        count += g_array_index(list->checks, CounterCheck, i).verdict == verdict;
    return count;
}

CounterCheck *check_list_add(CheckList *list, const char *source, const SelftestTrial *trial,
                             const Expectation *expectation, uint64_t iterations) {
    CounterCheck check = {
        .trial = trial,
        .source = source,
        .event = expectation->event,
        .expected = (uint64_t)llround(expectation->expected * (double)iterations),
        .least = (uint64_t)llround(expectation->least * (double)iterations),
        .most = (uint64_t)llround(expectation->most * (double)iterations),
    };
    g_array_append_val(list->checks, check);
    return &g_array_index(list->checks, CounterCheck, list->checks->len - 1);
}

void check_judge(CounterCheck *check, uint64_t counted) {
    check->counted = counted;
    check->verdict = counted == check->expected                          ? CHECK_EXACT
                     : counted >= check->least && counted <= check->most ? CHECK_CLOSE
                                                                         : CHECK_WRONG;
}

void check_set_absent(CounterCheck *check, const char *reason) {
    check->verdict = CHECK_ABSENT;
    check->reason = g_strdup(reason);
}
