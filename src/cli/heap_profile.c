#include "cli/heap_profile.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/profile_output.h"
#include "measure/allocations.h"
#include "profile/file_write.h"

static gboolean is_given, keeps_wrappers, no_source;
static char **alloc_functions;

const GOptionEntry heap_profile_options[] = {
    {"profile", 0, 0, G_OPTION_ARG_NONE, &is_given,
     "Check nothing, and write a profile of where memory is allocated to " PROFILE_DEFAULT_PATH
     " or -o",
     NULL},
    {"alloc-fn", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &alloc_functions,
     "With --profile, charge this function's blocks to its callers; may be repeated", "PATTERN"},
    {"keep-wrappers", 0, 0, G_OPTION_ARG_NONE, &keeps_wrappers,
     "With --profile, do that for no other function, not even in the standard libraries", NULL},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source,
     "With --profile, keep the text of source files out of the profile", NULL},
    {0},
};

bool heap_profile_is_wanted(bool *is_wanted, GError **error) {
    const char *needing = alloc_functions  ? "--alloc-fn"
                          : keeps_wrappers ? "--keep-wrappers"
                          : no_source      ? "--no-source"
                                           : NULL;
    *is_wanted = is_given;
    return is_given || !needing ||
           error_set(error, ERROR_BAD_INPUT, "%s is for a profile; add --profile", needing);
}

static NumberText total_of(const Profile *profile, HeapEvent event) {
    return text_thousands(profile_event(profile, event)->total);
}

static void print_summary(const Profile *profile, const char *output_path) {
    for (guint i = 0; i < warnings_count(&profile->warnings); i++)
        message_warning("%s", warnings_at(&profile->warnings, i));
    char *report[] = {"misscope", "report", output_path ? "-i" : NULL, (char *)output_path, NULL};
    g_autofree char *next = text_command_line(report);
    message_note(
        "recorded %s allocations of %s bytes, with a peak of %s (measured%s) in %s; next: %s",
        total_of(profile, HEAP_ALLOCATIONS).text, total_of(profile, HEAP_ALLOCATED_BYTES).text,
        total_of(profile, HEAP_PEAK_BYTES).text, profile->warnings.incomplete ? "; incomplete" : "",
        output_path ?: PROFILE_DEFAULT_PATH, next);
}

int heap_profile_run(const HeapProfileRequest *request, GError **error) {
    const char *path = request->output_path ?: PROFILE_DEFAULT_PATH;
    if (!profile_output_check(path, request->words, error)) return ERROR_BAD_INPUT;
    int exit_status;
    g_autoptr(Profile) profile =
        measure_heap_profile(&(AllocationsRun){request->words, .no_inherit = request->no_inherit},
                             (uint32_t)(request->frame_count ?: HEAP_PROFILE_DEFAULT_FRAMES),
                             (WrapperRules){alloc_functions, keeps_wrappers}, &exit_status, error);
    if (!profile || !profile_output_save(profile, path, no_source, error)) return ERROR_FAILED;
    if (request->json)
        profile_output_print_json(profile, path, true, exit_status);
    else
        print_summary(profile, request->output_path);
    return exit_status;
}
