#include "view/html/report_calls.h"

#include "view/html/report_table.h"

enum { MAX_CALLS = 20000 };

// Sums the calls over threads. A row is a ProfileCall, and a column an event.
static void gather_calls(const ReportData *report, ProfileTable *sums) {
    const ProfileTable *calls = &report->profile->calls;
    for (uint32_t id = 1; id < calls->count; id++) {
        ProfileCall key = *profile_call(report->profile, id);
        if (!key.caller || !selection_has_thread(&report->all, key.thread)) continue;
        const uint64_t count = key.count;
        key.thread = 0;
        key.count = 0;
        uint32_t sum = profile_table_intern(sums, &key);
        ((ProfileCall *)profile_table_row(sums, sum))->count += count;
        for (uint32_t event = 0; event < report->all.event_count; event++)
            profile_table_add(sums, sum, event, profile_cost(calls, id, event));
    }
}

static json_t *call_json(ReportData *report, const void *item) {
    const ProfileCall *call = item;
    const ProfileInstruction *from = profile_instruction(report->profile, call->instruction);
    json_t *object = report_place(
        report, report_charged_line(report, call->caller, from->location, from->address));
    json_object_set_new(object, "callee", report_function(report, call->callee));
    json_object_set_new(object, "count", page_count(call->count));
    return object;
}

void report_add_calls(ReportData *report) {
    ProfileTable sums;
    profile_table_init(&sums, sizeof(ProfileCall), offsetof(ProfileCall, count));
    gather_calls(report, &sums);
    const uint32_t event_count = report->all.event_count;
    g_autofree uint64_t *costs = g_new(uint64_t, (size_t)sums.count * event_count);
    g_autoptr(GArray) rows = g_array_sized_new(false, false, sizeof(TableRow), sums.count);
    for (uint32_t id = 0; id < sums.count; id++) {
        uint64_t *own = costs + (size_t)id * event_count;
        for (uint32_t event = 0; event < event_count; event++)
            own[event] = profile_cost(&sums, id, event);
        TableRow row = {.item = profile_table_row(&sums, id), .self = own};
        g_array_append_val(rows, row);
    }
    report_add_table(report, "calls", rows, MAX_CALLS, call_json);
    profile_table_clear(&sums);
}
