#include "selftest/hardware_checks.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "collect/pmu/counters.h"
#include "collect/pmu/event_negotiation.h"
#include "collect/pmu/event_parser.h"
#include "collect/pmu/kernel_files.h"

#include <stdlib.h>

enum { USER, KERNEL, MODE_COUNT, ATTEMPTS = 3 };

typedef struct {
    uint64_t of[MODE_COUNT];
    bool shared; // a counter was not ours for all of the time
} ModeCounts;

typedef struct {
    CheckList *list;
    GHashTable *substitutes;
    Watched watched;
} CounterTester;

static void note_once(CheckList *list, char *note) {
    if (g_ptr_array_find_with_equal_func(list->notes, note, g_str_equal, NULL))
        g_free(note);
    else
        g_ptr_array_add(list->notes, note);
}

// On a hybrid processor, the other kinds of core do not matter.
static void keep_own_core(HardwareEvent *event, int cpu) {
    for (guint i = event->encodings->len; i-- > 0;) {
        const Pmu *pmu = hardware_event_encoding(event, i)->pmu;
        if (pmu_is_hybrid(pmu) && !cpu_list_has(pmu->cpus, cpu))
            g_array_remove_index(event->encodings, i);
    }
    if (!event->encodings->len && !event->unavailable)
        event->unavailable = g_strdup("this CPU has no counter for it");
}

// The event for user mode and for the kernel. Each has been tried, so it knows if it is available.
static GPtrArray *events_for(const CounterTester *tester, const char *name, GError **error) {
    g_autoptr(GPtrArray) parsed = hardware_events_parse(name, error);
    if (!parsed) return NULL;
    HardwareEvent *event = parsed->pdata[0];
    if (parsed->len > 1 || event->modes_chosen) {
        error_set(error, ERROR_BAD_INPUT, "--use takes one event with no :u or :k, not %s", name);
        return NULL;
    }
    keep_own_core(event, tester->list->cpu);
    GPtrArray *modes = g_ptr_array_new_with_free_func((GDestroyNotify)hardware_event_free);
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        HardwareEvent *twin = hardware_event_in_mode(event, mode == KERNEL);
        g_ptr_array_add(modes, twin);
        if (hardware_event_negotiate(twin, false) || !twin->refused || !twin->remedy) continue;
        note_once(tester->list, g_strdup_printf("%s was not counted: %s; %s.",
                                                mode == USER ? "User mode" : "The kernel",
                                                twin->unavailable, twin->remedy));
        if (mode == USER) break;
    }
    return modes;
}

static bool take(OpenCounters *counters, const TrialRun *run, uint64_t iterations,
                 ModeCounts *taken, GError **error) {
    trial_run_prepare(run);
    if (!counters_start(counters, error)) return false;
    trial_run_loop(run, iterations);
    if (!counters_stop(counters, error) || !counters_read(counters, error)) return false;
    for (guint mode = 0; mode < MODE_COUNT; mode++) {
        CounterReading reading =
            counters_value(counters, mode, (CounterSlice){.since_last_read = true});
        taken->of[mode] = reading.value;
        if (mode == USER) taken->shared = reading.running_ns < reading.enabled_ns;
    }
    return true;
}

// Subtracts the count of one iteration. That is taken twice, because the first time also pays for
// binding symbols and for the page faults of our own code.
static bool attempt(OpenCounters *counters, const TrialRun *run, uint64_t iterations,
                    ModeCounts *net, GError **error) {
    ModeCounts base;
    for (int i = 0; i < 2; i++)
        if (!take(counters, run, 1, &base, error)) return false;
    if (!take(counters, run, 1 + iterations, net, error)) return false;
    for (int mode = 0; mode < MODE_COUNT; mode++)
        net->of[mode] -= MIN(base.of[mode], net->of[mode]);
    net->shared |= base.shared;
    return true;
}

static int compare_user_counts(const void *a, const void *b) {
    uint64_t first = ((const ModeCounts *)a)->of[USER], second = ((const ModeCounts *)b)->of[USER];
    return COMPARE(first, second);
}

// A count that is out of bounds may have been disturbed, so then the median of three is judged.
static bool measure(CounterCheck *check, OpenCounters *counters, const TrialRun *run,
                    uint64_t iterations, GError **error) {
    ModeCounts taken[ATTEMPTS];
    size_t count = 0;
    do {
        if (!attempt(counters, run, iterations, &taken[count++], error)) return false;
        check_judge(check, taken[0].of[USER]);
    } while (count < ATTEMPTS && (check->verdict == CHECK_WRONG || taken[0].shared));
    qsort(taken, count, sizeof *taken, compare_user_counts);
    const ModeCounts *median = &taken[count / 2];
    check_judge(check, median->of[USER]);
    check->kernel = median->of[KERNEL];
    if (median->shared)
        check_set_absent(check, "it had no counter to itself; is another profiler running?");
    return true;
}

// Only branch-misses needs a loop that is long enough to meet interrupts.
static uint64_t iterations_for(const SelftestTrial *trial, const Expectation *expectation) {
    return trial->native_iterations && expectation->expected == 0 ? trial->native_iterations
                                                                  : trial->iterations;
}

static void explain_interrupts(CheckList *list, const CounterCheck *check) {
    if (check->trial->loop == NULL || check->expected || check->counter ||
        check->verdict >= CHECK_WRONG || check->kernel <= check->counted)
        return;
    g_ptr_array_add(
        list->notes,
        g_strdup_printf(
            "The empty loop had %s %s in the kernel and %s in user mode. It makes no "
            "system calls: the kernel's come from interrupts, such as the timer's, which "
            "are charged to whatever is running. Count %s:u to see a program alone.",
            text_thousands(check->kernel).text, check->event, text_thousands(check->counted).text,
            check->event));
}

static bool run_check(const CounterTester *tester, const SelftestTrial *trial,
                      const Expectation *expectation, GError **error) {
    uint64_t iterations = iterations_for(trial, expectation);
    CounterCheck *check = check_list_add(tester->list, "hardware", trial, expectation, iterations);
    check->counter = g_strdup(g_hash_table_lookup(tester->substitutes, expectation->event));
    g_autoptr(GPtrArray) modes =
        events_for(tester, check->counter ? check->counter : check->event, error);
    if (!modes) return false;
    const HardwareEvent *user = modes->pdata[USER];
    if (user->unavailable) {
        check_set_absent(check,
                         user->refused && user->remedy ? "not permitted" : user->unavailable);
        return true;
    }
    check->has_kernel = !((HardwareEvent *)modes->pdata[KERNEL])->unavailable;
    g_auto(TrialRun) run = {0};
    g_autoptr(OpenCounters) counters = counters_open(modes, &tester->watched, error);
    if (!counters || !trial_run_open(&run, trial, error) ||
        !measure(check, counters, &run, iterations, error))
        return false;
    explain_interrupts(tester->list, check);
    return true;
}

bool hardware_checks_run(CheckList *list, GHashTable *substitutes, GError **error) {
    g_autoptr(GArray) this_thread = g_array_new(FALSE, TRUE, sizeof(pid_t));
    g_array_set_size(this_thread, 1);
    const CounterTester tester = {list, substitutes, {.threads = this_thread}};

    for (const SelftestTrial *trial = selftest_trials; trial->name; trial++)
        for (const Expectation *each = trial->expectations; each->event; each++)
            if (!run_check(&tester, trial, each, error)) return false;
    return true;
}
