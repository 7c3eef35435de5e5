// The options of the commands that run a program, and the MeasurePlan that they make.
//
//     g_auto(RunRequest) request = {0};
//     run_options_read(words, &needs, &request, error);
//     g_autoptr(Measurement) result = measure(&request.plan, error);
//     run_options_print_messages(result);
#pragma once

#include "measure/measure.h"

// Tables for Command.options.
extern const GOptionEntry event_options[];  // -e
extern const GOptionEntry model_options[];  // --cpu-model, --set
extern const GOptionEntry run_options[];    // --source, --deterministic, --cpus, --no-inherit
extern const GOptionEntry scope_options[];  // --region, --only-in
extern const GOptionEntry object_options[]; // --objects

// A plan, and what it points to. It must not be moved.
typedef struct {
    MeasurePlan plan;
    ProfilePlan profile; // for a command that sets `plan.profile` to it
    CpuModel model;
    char *events, *watched;
} RunRequest;

typedef struct {
    // One of the command's own options that was given and needs that source, such as "-I"; or NULL.
    const char *hardware, *simulator;
    // One that only tunes native runs, such as "-F". It leaves the choice to `auto`, but
    // contradicts an option that demands the simulator.
    const char *tunes_hardware;
} SourceNeeds;

// Checks the options and the program's `words`, which must outlive the request.
bool run_options_read(char **words, const SourceNeeds *needs, RunRequest *request, GError **error);

void run_request_clear(RunRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunRequest, run_request_clear)

// Prints a measurement's warnings and notes on standard error.
void run_options_print_messages(const Measurement *measurement);

// The same for how much of the run was simulated, unless that was all.
void run_options_print_coverage(const RunCoverage *coverage);

// Whether any of these options but -e was.
bool run_options_were_given(void);

// The name of one of model_options that was given, or NULL.
const char *run_options_model_option(void);

// The model that model_options describe; `name` stands in for an absent --cpu-model.
bool run_options_model(const char *name, CpuModel *model, GError **error);
// The same for comparing revisions: it has the neutral layout, unless --set chooses the layout.
bool run_options_neutral_model(const char *name, CpuModel *model, GError **error);
