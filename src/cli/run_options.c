#include "cli/run_options.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/message.h"
#include "source/simulated/cpu_model_file.h"
#include "view/text/progress.h"

#include <string.h>

// Filename arguments reach us as the bytes that were typed, whatever the locale.
static char **event_lists, **model_changes;
static char *source_name, *model_name;
static gboolean deterministic, no_inherit;

const GOptionEntry event_options[] = {
    {"event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &event_lists,
     "Count these events, such as instructions,branch-misses; see 'misscope list'", "EVENTS"},
    {0},
};

const GOptionEntry model_options[] = {
    {"cpu-model", 0, 0, G_OPTION_ARG_FILENAME, &model_name,
     "Simulate this processor: host, one that 'misscope models' lists, or a file", "MODEL"},
    {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &model_changes,
     "Change the CPU model, such as l1d.size=64K,page.size=2M", "KEY=VALUE,..."},
    {0},
};

const GOptionEntry run_options[] = {
    {"source", 0, 0, G_OPTION_ARG_FILENAME, &source_name,
     "Where the counts come from: auto (default), hardware or simulated", "SOURCE"},
    {"deterministic", 0, 0, G_OPTION_ARG_NONE, &deterministic,
     "Pin the random bytes, clocks and CPU features that the program sees", NULL},
    {"no-inherit", 0, 0, G_OPTION_ARG_NONE, &no_inherit, "Count the first process only", NULL},
    {0},
};

bool run_options_model(const char *name, CpuModel *model, GError **error) {
    g_autofree char *changes = model_changes ? g_strjoinv(",", model_changes) : NULL;
    return cpu_model_load(model_name ? model_name : name, changes, model, error);
}

const char *run_options_model_option(void) {
    return model_name ? "--cpu-model" : model_changes ? "--set" : NULL;
}

bool run_options_were_given(void) {
    return source_name || model_name || model_changes || deterministic || no_inherit;
}

// The source that the options demand, which may be SOURCE_AUTO.
static bool demanded_source(const SourceNeeds *needs, Source *source, GError **error) {
    const char *hardware = needs->hardware ? needs->hardware : target_options_need_hardware();
    const char *simulator = needs->simulator             ? needs->simulator
                            : run_options_model_option() ? run_options_model_option()
                            : deterministic              ? "--deterministic"
                                                         : NULL;
    return source_settle(source_name, simulator, hardware, source, error);
}

static bool probe_events(RunPlan *plan, const char *list, GError **error) {
    plan->hardware_events = hardware_events_parse(list, error);
    for (guint i = 0; plan->hardware_events && i < plan->hardware_events->len; i++)
        hardware_event_probe(plan->hardware_events->pdata[i], plan->target.cpus != NULL);
    return plan->hardware_events != NULL;
}

static bool plan_simulation(RunPlan *plan, const char *list, GError **error) {
    plan->events = source_simulated_events(list, &plan->model, error);
    if (!plan->events && plan->source_reason)
        g_prefix_error(error, "%s.\nIn simulation, misscope ", plan->source_reason);
    if (!plan->events) return false;
    plan->simulation = (SimOptions){
        .argv = plan->target.argv,
        .model = &plan->model,
        .needs = event_requests_needs(plan->events),
        .deterministic = deterministic,
        .no_inherit = no_inherit,
        .progress = progress_wanted() ? progress_show : NULL,
    };
    return !plan->target.pinned || pin_to_cpu(plan->target.pin_cpu, error);
}

RunPlan *run_plan_choose(char **words, const SourceNeeds *needs, GError **error) {
    g_autoptr(RunPlan) plan = g_new0(RunPlan, 1);
    plan->warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *list = event_lists ? g_strjoinv(",", event_lists) : NULL;
    plan->events_chosen = list != NULL;
    if (!target_options_read(words, &plan->target, error) ||
        !demanded_source(needs, &plan->source, error) ||
        (plan->source != SOURCE_HARDWARE && !run_options_model("host", &plan->model, error)) ||
        (plan->source != SOURCE_SIMULATED && list && !probe_events(plan, list, error)))
        return NULL;
    plan->target.no_inherit = no_inherit;
    if (plan->source == SOURCE_AUTO)
        plan->source = source_choose(plan->hardware_events, &plan->model, &plan->source_reason);
    bool ready = plan->source == SOURCE_SIMULATED
                     ? plan_simulation(plan, list, error)
                     : list || probe_events(plan, needs->default_events, error);
    return ready ? g_steal_pointer(&plan) : NULL;
}

SimResult *run_plan_simulate(const RunPlan *plan, GError **error) {
    SimResult *result = simulation_run(&plan->simulation, error);
    progress_clear();
    return result;
}

static bool first_time(RunPlan *plan, const char *topic) {
    return g_hash_table_add(plan->warned, g_strdup(topic));
}

// Simulating slows only the program's own instructions, so the time in system calls is weighed
// against the estimate of their native time, where there is one. Below a tenth of a second it is
// mostly the cost of starting processes.
static bool much_time_unseen(const RunPlan *plan, const SimResult *result) {
    double seen_s = result->elapsed_s - result->outside_s;
    if (plan->simulation.needs == NEED_ALL)
        seen_s = MIN(seen_s, (double)sim_counts_value(&result->counts, &plan->model, SIM_CYCLES) /
                                 (plan->model.clock_mhz * 1e6));
    return result->outside_s >= 0.1 && result->outside_s >= seen_s / 2;
}

static void note_signal(const RunPlan *plan, int signal) {
    if (signal)
        message_note("%s was killed by signal %d (%s)", plan->target.argv[0], signal,
                     strsignal(signal));
}

void run_plan_warn_native(RunPlan *plan, const TargetResult *result) {
    for (guint i = 0; i < plan->hardware_events->len; i++) {
        const HardwareEvent *event = plan->hardware_events->pdata[i];
        if (event->kernel_denied && first_time(plan, "kernel")) {
            g_autofree char *setting = paranoid_setting(), *remedy = paranoid_remedy(1);
            message_note("only user mode is counted, since %s; to count the kernel too, %s",
                         setting, remedy);
        }
    }
    for (guint i = 0; i < plan->hardware_events->len; i++) {
        const HardwareEvent *event = plan->hardware_events->pdata[i];
        if (event->refused && plan->events_chosen && first_time(plan, event->unavailable))
            message_warning("cannot count %s: %s; %s", event->name, event->unavailable,
                            event->remedy);
    }
    note_signal(plan, result->signal);
}

void run_plan_warn(RunPlan *plan, const SimResult *result) {
    for (guint i = 0; result->warnings && i < result->warnings->len; i++) {
        const char *warning = result->warnings->pdata[i];
        if (first_time(plan, warning)) message_warning("%s", warning);
    }
    if (plan->simulation.deterministic && first_time(plan, "deterministic"))
        message_warning(
            "--deterministic makes random bytes predictable: keys made in this run are not secret");
    note_signal(plan, result->signal);
    if (much_time_unseen(plan, result) && first_time(plan, "unseen"))
        message_note("the program spent %s in the kernel or asleep (%s system calls), which the "
                     "simulation does not see",
                     text_duration(result->outside_s).text, text_thousands(result->syscalls).text);
}

void run_plan_free(RunPlan *plan) {
    if (plan->events) g_array_unref(plan->events);
    if (plan->hardware_events) g_ptr_array_unref(plan->hardware_events);
    target_options_clear(&plan->target);
    g_free(plan->source_reason);
    g_hash_table_unref(plan->warned);
    g_free(plan);
}
