#include "collect/pmu/counter_plan.h"

#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/refusal.h"

#include <string.h>

static void add_row(GArray *rows, const HardwareEvent *event, guint first, guint count) {
    PlannedRow row = {event, first, count};
    g_array_append_val(rows, row);
}

static bool can_split(const HardwareEvent *event) {
    return !event->unavailable && event->encodings->len && !event->modes_chosen &&
           !hardware_event_is_clock(event);
}

// The event in one mode only, or NULL if that cannot be counted.
static HardwareEvent *make_twin(CounterPlan *plan, const HardwareEvent *event, bool kernel) {
    HardwareEvent *twin = hardware_event_in_mode(event, kernel);
    g_ptr_array_add(plan->twins, twin);
    // Both twins of every member might not fit one group. So the kernel's get a group of their own,
    // with a number that no group of the user's can have.
    if (kernel && twin->group) twin->group += HARDWARE_EVENT_LIMIT;
    return hardware_event_negotiate(twin, plan->options->target->cpus != NULL) ? twin : NULL;
}

static void count_twin(CounterPlan *plan, GArray *twin_rows, HardwareEvent *twin) {
    add_row(twin_rows, twin, plan->counted->len, 1);
    g_ptr_array_add(plan->counted, twin);
}

// Counting branch-misses:u as well tells whether they are the kernel's. It takes a counter, so it
// is left out where that might turn the counts that the user chose into scaled ones.
static bool wants_user_twin(const CounterPlan *plan, const HardwareEvent *event) {
    enum { COUNTERS_EVERYWHERE = 4 }; // every processor has at least so many
    guint on_pmu = 0;
    for (guint i = 0; i < plan->options->events->len; i++) {
        const HardwareEvent *other = plan->options->events->pdata[i];
        on_pmu += other->encodings->len && other->kind != EVENT_SOFTWARE &&
                  other->kind != EVENT_TRACEPOINT;
    }
    return can_split(event) && !event->kernel_denied && !plan->options->target->cpus &&
           (!plan->options->events_chosen || on_pmu < COUNTERS_EVERYWHERE);
}

static bool plan_event(CounterPlan *plan, HardwareEvent *event, GArray *twin_rows, GError **error) {
    guint first = plan->counted->len;
    const Pmu *pmu = hardware_event_pmu(event);
    if (!event->unavailable && (pmu_is(pmu, PMU_IBS) || pmu_is(pmu, PMU_SPE)))
        event->unavailable = g_strdup("it only takes samples; use 'misscope record'");
    if (hardware_event_is_clock(event)) event->kernel_denied = false;
    if (plan->options->split_kernel && can_split(event)) {
        HardwareEvent *user = make_twin(plan, event, false);
        HardwareEvent *kernel = make_twin(plan, event, true);
        if (event->kernel_denied)
            return hardware_event_refuse(plan->twins->pdata[plan->twins->len - 1], error);
        if (user && kernel) {
            add_row(plan->rows, event, first, 2);
            count_twin(plan, twin_rows, user);
            count_twin(plan, twin_rows, kernel);
            return true;
        }
    }
    add_row(plan->rows, event, first, 1);
    g_ptr_array_add(plan->counted, event);
    if (strcmp(event->usual_name, "branch-misses") == 0 && wants_user_twin(plan, event)) {
        HardwareEvent *user = make_twin(plan, event, false);
        if (user) user->group = 0;
        if (user) count_twin(plan, twin_rows, user);
    }
    return true;
}

static bool check_refusals(const GPtrArray *events, GError **error) {
    const HardwareEvent *refused = NULL;
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        if (!event->unavailable) return true;
        if (event->refused && !refused) refused = event;
    }
    return !refused || hardware_event_refuse(refused, error);
}

bool counter_plan_init(CounterPlan *plan, const CountingOptions *options, GError **error) {
    plan->options = options;
    plan->counted = g_ptr_array_new();
    plan->twins = g_ptr_array_new_with_free_func((GDestroyNotify)hardware_event_free);
    plan->rows = g_array_new(FALSE, FALSE, sizeof(PlannedRow));
    if (!check_refusals(options->events, error)) return false;
    g_autoptr(GArray) twin_rows = g_array_new(FALSE, FALSE, sizeof(PlannedRow));
    for (guint i = 0; i < options->events->len; i++)
        if (!plan_event(plan, options->events->pdata[i], twin_rows, error)) return false;
    g_array_append_vals(plan->rows, twin_rows->data, twin_rows->len);
    return true;
}

void counter_plan_clear(CounterPlan *plan) {
    g_ptr_array_unref(plan->counted);
    g_ptr_array_unref(plan->twins);
    g_array_unref(plan->rows);
}
