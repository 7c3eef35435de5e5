#include "cli/verify_option.h"

#include "base/error.h"
#include "measure/second_run.h"

static gboolean verify;

const GOptionEntry verify_options[] = {
    {"verify", 0, 0, G_OPTION_ARG_NONE, &verify,
     "Run the program a second time, natively, and check each finding against the clock", NULL},
    {0},
};

bool verify_option_was_given(void) {
    return verify;
}

bool verify_option_begin(VerifyRequest *request, const MeasurePlan *plan, GError **error) {
    if (!verify) return true;
    request->plan = plan;
    return second_run_check(plan, error) && (request->input = input_replay_begin(error));
}

static Verification *check(VerifyRequest *request, Profile *profile, const Explanation *explanation,
                           GError **error) {
    const Measurement *first = request->simulated;
    // That may have been the user's Ctrl-C.
    if (first->signal) {
        error_set(error, ERROR_FAILED,
                  "the program was killed by signal %d, so it was not run again", first->signal);
        return NULL;
    }
    g_auto(SecondRun) second = {0};
    if (!input_replay_rewind(request->input, error) ||
        !second_run_measure(request->plan, verification_expected_s(profile, request->plan->model),
                            verification_needs_paths(explanation), &second, error))
        return NULL;
    if (second.exit_status != first->exit_status) {
        error_set(error, ERROR_FAILED,
                  "the native run ended with status %d and the simulated one with %d; the program "
                  "must do "
                  "the same when it is run twice",
                  second.exit_status, first->exit_status);
        return NULL;
    }
    for (guint i = 0; i < warnings_count(&second.profile->warnings); i++)
        warnings_add(&profile->warnings, "in the native run, %s",
                     warnings_at(&second.profile->warnings, i));
    return verification_new(profile, explanation,
                            &(NativeRun){second.profile, second.user_s, second.system_s}, error);
}

void verify_option_finish(VerifyRequest *request, Profile *profile, Explanation *explanation) {
    if (!request->plan) return;
    g_autoptr(GError) error = NULL;
    explanation->verification = request->result = check(request, profile, explanation, &error);
    if (error) warnings_add(&profile->warnings, "nothing is verified: %s", error->message);
}

void verify_request_clear(VerifyRequest *request) {
    g_clear_pointer(&request->input, input_replay_free);
    g_clear_pointer(&request->result, verification_free);
}
