
#include "view/json/selftest.h"

#include "base/json.h"

static json_t *check_json(const CounterCheck *check) {
    bool absent = check->verdict == CHECK_ABSENT;
    return json_pack("{s:s, s:s, s:s, s:o*, s:o, s:o, s:o, s:o?, s:o?, s:s, s:o*}", "trial",
                     check->trial->name, "event", check->event, "source", check->source, "counter",
                     check->counter ? json_text(check->counter) : NULL, "expected",
                     json_count(check->expected), "least", json_count(check->least), "most",
                     json_count(check->most), "counted", absent ? NULL : json_count(check->counted),
                     "kernel", absent || !check->has_kernel ? NULL : json_count(check->kernel),
                     "verdict", check_verdict_name(check->verdict), "reason",
                     absent ? json_text(check->reason) : NULL);
}

void selftest_json(GString *out, const CheckList *list) {
    json_t *checks = json_array();
    for (guint i = 0; i < list->checks->len; i++)
        json_array_append_new(checks, check_json(&g_array_index(list->checks, CounterCheck, i)));
    json_append_document(out,
                         json_pack("{s:i, s:b, s:i, s:o, s:o}", "schema", 1, "passed",
                                   !check_list_count(list, CHECK_WRONG), "cpu", list->cpu, "checks",
                                   checks, "notes", json_texts(list->notes)),
                         0);
}
