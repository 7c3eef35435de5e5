#include "collect/pmu/event_groups.h"

#include "base/error.h"
#include "collect/pmu/refusal.h"

#include <unistd.h>

typedef struct {
    guint number;    // that of the user's group, or 0
    const Pmu *pmu;  // see grouping_pmu()
    GArray *members; // OpenRequest, the leader first
} EventGroup;

typedef struct {
    const Watched *watched;
    bool each_cpu;
    GArray *opened;
} GroupOpener;

static OpenRequest *member_at(const EventGroup *group, guint index) {
    return &g_array_index(group->members, OpenRequest, index);
}

// Two events can be in one group if this is the same for both. It is NULL for software events, and
// for those of the cores if there is only one kind.
static const Pmu *grouping_pmu(const Pmu *pmu) {
    return pmu_is(pmu, PMU_OTHER) || (pmu_is(pmu, PMU_CORE) && !pmu_is_hybrid(pmu)) ? NULL : pmu;
}

static bool uses_slots(const OpenRequest *request) {
    return encoding_is_slots(&request->encoding) || encoding_needs_slots(&request->encoding);
}

// Whether two top-down events need separate groups. A core has each of them only once, and counts
// them all in the modes of their leader.
static bool clash(const OpenRequest *first, const OpenRequest *second) {
    const struct perf_event_attr *a = &first->encoding.attr, *b = &second->encoding.attr;
    return uses_slots(first) && uses_slots(second) &&
           (a->config == b->config || a->exclude_user != b->exclude_user ||
            a->exclude_kernel != b->exclude_kernel);
}

// Top-down events that the user did not group share one group, or else they would take turns.
static bool can_join(const EventGroup *group, const OpenRequest *request, guint number) {
    if (group->number != number || group->pmu != grouping_pmu(request->encoding.pmu) ||
        (!number && !uses_slots(member_at(group, 0))))
        return false;
    for (guint i = 0; i < group->members->len; i++)
        if (clash(member_at(group, i), request)) return false;
    return true;
}

static void add_request(GArray *groups, const OpenRequest *request, guint number) {
    EventGroup *group = NULL;
    for (guint i = 0; (number || uses_slots(request)) && !group && i < groups->len; i++)
        if (can_join(&g_array_index(groups, EventGroup, i), request, number))
            group = &g_array_index(groups, EventGroup, i);
    if (!group) {
        EventGroup added = {number, grouping_pmu(request->encoding.pmu),
                            g_array_new(FALSE, FALSE, sizeof(OpenRequest))};
        g_array_append_val(groups, added);
        group = &g_array_index(groups, EventGroup, groups->len - 1);
    }
    guint at = encoding_is_slots(&request->encoding) ? 0 : group->members->len;
    g_array_insert_vals(group->members, at, request, 1);
}

static void add_missing_leader(EventGroup *group) {
    for (guint i = 0; i < group->members->len; i++) {
        OpenRequest leader = *member_at(group, i);
        if (!encoding_needs_slots(&leader.encoding) ||
            encoding_is_slots(&member_at(group, 0)->encoding))
            continue;
        leader.encoding.attr = slots_leader_for(&leader.encoding);
        leader.tag = OPENED_AS_LEADER;
        g_array_prepend_val(group->members, leader);
    }
}

static void group_clear(void *group) {
    g_array_unref(((EventGroup *)group)->members);
}

static GArray *form_groups(const GArray *requests, bool as_the_user_did) {
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(EventGroup));
    g_array_set_clear_func(groups, group_clear);
    for (guint i = 0; i < requests->len; i++) {
        const OpenRequest *request = &g_array_index(requests, OpenRequest, i);
        if (request->tag != OPENED_AS_LEADER)
            add_request(groups, request, as_the_user_did ? request->event->group : 0);
    }
    for (guint i = 0; i < groups->len; i++)
        add_missing_leader(&g_array_index(groups, EventGroup, i));
    return groups;
}

// The kernel does not check whether stopped members fit (collect_events), so they are opened
// running. They still wait for their leader.
static struct perf_event_attr attr_in_group(const EventGroup *group, guint index) {
    struct perf_event_attr attr = member_at(group, index)->encoding.attr;
    if (index) attr.disabled = attr.enable_on_exec = attr.pinned = attr.exclusive = false;
    for (guint i = 1; !index && i < group->members->len; i++) {
        attr.pinned |= member_at(group, i)->encoding.attr.pinned;
        attr.exclusive |= member_at(group, i)->encoding.attr.exclusive;
    }
    return attr;
}

// Returns 0, or the error's number with the member that it is for in `failed`.
static int open_at(const EventGroup *group, EventScope scope, GArray *opened,
                   const OpenRequest **failed) {
    int leader = -1;
    for (guint i = 0; i < group->members->len; i++) {
        const OpenRequest *member = *failed = member_at(group, i);
        int descriptor = event_open(attr_in_group(group, i), scope, leader);
        // The thread has ended. A member gets ENODEV if it did so just after its leader was opened.
        if (descriptor == -ESRCH || (descriptor == -ENODEV && i && scope.thread > 0)) return 0;
        if (descriptor < 0) return -descriptor;
        OpenedEvent event = {member->tag, member->encoding.pmu, scope, descriptor, i == 0};
        g_array_append_val(opened, event);
        if (i == 0) leader = descriptor;
    }
    return 0;
}

static bool refuse(const OpenRequest *failed, EventScope scope, int cause, bool is_misfit,
                   GError **error) {
    if (is_misfit)
        return error_set(error, ERROR_FAILED,
                         "cannot count %s in its group: the PMU cannot count all of them at once; "
                         "make the group smaller, or let it be split with :W",
                         failed->event->name);
    EventRefusal refusal = refusal_explain(&failed->encoding, scope, cause);
    error_set(error, ERROR_FAILED, "cannot %s %s: %s; %s",
              failed->encoding.attr.sample_period ? "sample" : "count", failed->event->name,
              refusal.reason, refusal.remedy);
    g_free(refusal.reason);
    g_free(refusal.remedy);
    return false;
}

static bool open_requests(const GroupOpener *opener, const GArray *requests, bool as_the_user_did,
                          GError **error);

static bool open_group(const GroupOpener *opener, const EventGroup *group, GError **error) {
    g_autoptr(GArray) scopes =
        watched_scopes(opener->watched, &member_at(group, 0)->encoding, opener->each_cpu);
    guint opened_before = opener->opened->len;
    for (guint i = 0; i < scopes->len; i++) {
        EventScope scope = g_array_index(scopes, EventScope, i);
        const OpenRequest *failed = NULL;
        int cause = open_at(group, scope, opener->opened, &failed);
        if (!cause) continue;
        g_array_set_size(opener->opened, opened_before);
        // A member that opens alone but not in its group is one too many for the counters.
        bool is_misfit = group->number && failed != member_at(group, 0) &&
                         (cause == EINVAL || cause == ENOSPC) &&
                         event_try(&failed->encoding, scope) == 0;
        return is_misfit && failed->event->group_is_weak
                   ? open_requests(opener, group->members, false, error)
                   : refuse(failed, scope, cause, is_misfit, error);
    }
    return true;
}

static bool open_requests(const GroupOpener *opener, const GArray *requests, bool as_the_user_did,
                          GError **error) {
    g_autoptr(GArray) groups = form_groups(requests, as_the_user_did);
    for (guint i = 0; i < groups->len; i++)
        if (!open_group(opener, &g_array_index(groups, EventGroup, i), error)) return false;
    return true;
}

static void opened_event_clear(void *event) {
    close(((OpenedEvent *)event)->descriptor);
}

GArray *event_groups_open(const GArray *requests, const Watched *watched, bool each_cpu,
                          GError **error) {
    g_autoptr(GArray) opened = g_array_new(FALSE, FALSE, sizeof(OpenedEvent));
    g_array_set_clear_func(opened, opened_event_clear);
    if (!open_requests(&(GroupOpener){watched, each_cpu, opened}, requests, true, error))
        return NULL;
    return g_steal_pointer(&opened);
}
