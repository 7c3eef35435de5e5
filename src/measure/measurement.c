#include "measure/measurement.h"

#include "base/error.h"
#include "base/orphans.h"
#include "collect/pmu/counting.h"
#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/event_parser.h"
#include "collect/pmu/refusal.h"
#include "collect/pmu/topdown.h"
#include "engine/simulation.h"

#include <string.h>

// They are more than most PMUs count at once, so the most wanted come first.
#define USUAL_COUNTED_EVENTS                                                                       \
    "instructions,cycles,branches,branch-misses,L1-dcache-loads,L1-dcache-load-misses,"            \
    "cache-references,cache-misses,dTLB-load-misses,"                                              \
    "task-clock,page-faults,context-switches,cpu-migrations"
#define USUAL_SAMPLED_EVENT "cycles:P"

char *measurement_detailed_events(const MeasurePlan *plan, const char *list) {
    static const char *const by_level[] = {
        ",L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ",L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-"
        "misses",
        ",L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    GString *events = g_string_new(list);
    for (size_t level = 0; level < MIN(plan->counts.detail, G_N_ELEMENTS(by_level)); level++)
        g_string_append(events, by_level[level]);
    return g_string_free(events, false);
}

bool measurement_set_hardware_events(Measurement *measurement, const MeasurePlan *plan,
                                     const char *list, GError **error) {
    g_clear_pointer(&measurement->hardware_events, g_ptr_array_unref);
    GPtrArray *events = measurement->hardware_events = hardware_events_parse(list, error);
    for (guint i = 0; events && i < events->len; i++)
        hardware_event_negotiate(events->pdata[i], plan->target.cpus != NULL);
    return events != NULL;
}

static bool check_every_event_works(const GPtrArray *events, GError **error) {
    g_assert(events);
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        if (event->unavailable)
            return error_set(error, ERROR_FAILED, "cannot count %s on %s: %s%s%s", event->name,
                             g_get_host_name(), event->unavailable, event->remedy ? "; " : "",
                             event->remedy ? event->remedy : "");
    }
    return true;
}

// The events that the plan needs counters for; NULL for the usual ones. Without top-down events
// here, `auto` is left with the simulator.
static bool needed_events(Measurement *measurement, const MeasurePlan *plan, char **list,
                          GError **error) {
    if (!plan->counts.topdown) {
        *list = g_strdup(plan->events);
        return true;
    }
    g_autoptr(GError) cause = NULL;
    measurement->topdown = topdown_new(plan->target.cpus != NULL, &cause);
    if (measurement->topdown) {
        *list = g_strjoin(",", topdown_events(measurement->topdown), plan->events, NULL);
        return true;
    }
    if (plan->source == SOURCE_HARDWARE || simulation_unavailable())
        return error_set(error, ERROR_FAILED, "cannot measure --topdown: %s", cause->message);
    measurement->source = SOURCE_SIMULATED;
    measurement->source_reason = g_strdup(cause->message);
    return true;
}

// The simulator has no event by the name of a top-down one, but it can estimate the breakdown.
static CountSource choose_source(Measurement *measurement, const MeasurePlan *plan) {
    if (measurement->topdown && !simulation_unavailable()) {
        g_assert(measurement->hardware_events);
        g_autoptr(GError) cause = NULL;
        if (check_every_event_works(measurement->hardware_events, &cause))
            return count_source_choose(NULL, plan->model, &measurement->source_reason);
        measurement->source_reason = g_strconcat("misscope ", cause->message, NULL);
        return SOURCE_SIMULATED;
    }
    return count_source_choose(measurement->hardware_events, plan->model,
                               &measurement->source_reason);
}

static bool settle_source(Measurement *measurement, const MeasurePlan *plan, GError **error) {
    measurement->source = plan->source;
    if (plan->source == SOURCE_SIMULATED) return true;
    if (plan->counts_no_events) {
        g_assert(plan->source == SOURCE_HARDWARE);
        measurement->hardware_events = g_ptr_array_new();
        return true;
    }
    g_autofree char *needed = NULL;
    if (!needed_events(measurement, plan, &needed, error) ||
        (needed && !measurement_set_hardware_events(measurement, plan, needed, error)))
        return false;
    if (measurement->source == SOURCE_AUTO) measurement->source = choose_source(measurement, plan);
    if (measurement->source == SOURCE_SIMULATED) return true;
    if (needed && plan->needs_every_event &&
        !check_every_event_works(measurement->hardware_events, error))
        return false;
    if (needed && !plan->counts.detail) return true;
    g_autofree char *all =
        measurement_detailed_events(plan, needed          ? needed
                                          : plan->profile ? USUAL_SAMPLED_EVENT
                                                          : USUAL_COUNTED_EVENTS);
    return measurement_set_hardware_events(measurement, plan, all, error);
}

Measurement *measurement_new(const MeasurePlan *plan, GError **error) {
    g_autoptr(Measurement) measurement = g_new0(Measurement, 1);
    measurement->notes = g_ptr_array_new_with_free_func(g_free);
    return settle_source(measurement, plan, error) ? g_steal_pointer(&measurement) : NULL;
}

void measurement_free(Measurement *measurement) {
    profile_free(measurement->profile);
    g_clear_pointer(&measurement->counts, counts_free);
    g_clear_pointer(&measurement->counting, counting_free);
    g_clear_pointer(&measurement->topdown, topdown_free);
    g_clear_pointer(&measurement->hardware_events, g_ptr_array_unref);
    g_clear_pointer(&measurement->simulated_events, g_array_unref);
    g_clear_pointer(&measurement->parts, g_ptr_array_unref);
    warnings_clear(&measurement->warnings);
    g_ptr_array_unref(measurement->notes);
    g_free(measurement->source_reason);
    g_free(measurement->scope);
    g_free(measurement);
}

void measurement_note(Measurement *measurement, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(measurement->notes, note, g_str_equal, NULL))
        g_ptr_array_add(measurement->notes, g_steal_pointer(&note));
}

void measurement_note_timeout(Measurement *measurement, const MeasurePlan *plan) {
    if (plan->target.argv)
        measurement_note(measurement, "%s was ended at the timeout of %d ms", plan->target.argv[0],
                         plan->target.window.timeout_ms);
}

bool measurement_end_run(Measurement *measurement, const MeasurePlan *plan, unsigned run,
                         int exit_status, int signal) {
    if (signal)
        measurement_note(measurement, "%s was killed by signal %d (%s)", plan->target.argv[0],
                         signal, strsignal(signal));
    bool is_alike = run == 1 || exit_status == measurement->exit_status;
    if (!is_alike)
        warnings_add(&measurement->warnings,
                     "run %u ended with status %d, not %d; showing the runs before it", run,
                     exit_status, measurement->exit_status);
    if (exit_status) {
        measurement->exit_status = exit_status;
        measurement->signal = signal;
    }
    return is_alike;
}

// Several events that the kernel refused for one reason get one warning.
static void note_refusals(Measurement *measurement, const MeasurePlan *plan) {
    g_autoptr(GHashTable) reasons = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < measurement->hardware_events->len; i++) {
        const HardwareEvent *event = measurement->hardware_events->pdata[i];
        if (event->kernel_denied) {
            g_autofree char *setting = paranoid_setting(), *remedy = paranoid_remedy(1);
            measurement_note(measurement,
                             "only user mode is counted, since %s; to count the kernel too, %s",
                             setting, remedy);
        }
        if (event->refused && plan->events && g_hash_table_add(reasons, event->unavailable))
            warnings_add(&measurement->warnings, "cannot count %s: %s; %s", event->name,
                         event->unavailable, event->remedy);
    }
}

bool measurement_end_native_run(Measurement *measurement, const MeasurePlan *plan, unsigned run,
                                const TargetResult *result) {
    note_refusals(measurement, plan);
    if (!measurement_end_run(measurement, plan, run, result->exit_status, result->signal))
        return false;
    if (result->timed_out) measurement_note_timeout(measurement, plan);
    if (result->left_processes) warnings_add_incomplete(&measurement->warnings, ORPHANS_WARNING);
    measurement->peak_bytes = MAX(measurement->peak_bytes, result->peak_bytes);
    return true;
}
