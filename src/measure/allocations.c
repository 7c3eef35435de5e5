#include "measure/allocations.h"

#include "base/error.h"
#include "base/text.h"
#include "collect/valgrind/valgrind_mode.h"
#include "measure/collected_run.h"
#include "profile/builder.h"
#include "profile/finish.h"

// Between half and all of these remain, which is a few pixels for each in a chart.
enum { PROFILE_SNAPSHOTS = 300 };

HeapAccounts *measure_allocations(const AllocationsRun *run, AllocationsPlan plan, GError **error) {
    g_autoptr(HeapAccounts) accounts = plan.accounts = heap_accounts_new();
    ValgrindMode mode = {0};
    Collection collection = {{run->argv, .no_inherit = run->no_inherit},
                             .deterministic = run->deterministic,
                             .cpu_count = run->cpu_count,
                             .allocations = &plan};
    if (run->valgrind) {
        mode.settings = *run->valgrind;
        mode.settings.tool = VALGRIND_MEMCHECK; // for which that tool counts nothing
        plan.settings.variables = run->valgrind->variables;
        collection.valgrind = &mode;
    }
    g_autoptr(CollectedRun) collected = collected_run(&collection, error);
    return collected ? g_steal_pointer(&accounts) : NULL;
}

bool allocations_were_followed(const HeapAccounts *accounts, char *const *argv, GError **error) {
    if (heap_accounts_have_allocator(accounts)) return true;
    if (accounts->signal && !heap_accounts_largest(accounts))
        return error_set(error, ERROR_FAILED,
                         "%s was killed by signal %d before it could report its allocations",
                         argv[0], accounts->signal);
    return error_set(
        error, ERROR_FAILED,
        "cannot follow the allocator of %s: none of its files has a symbol for malloc. "
        "If it is static, do not strip it, or link it dynamically",
        argv[0]);
}

Profile *measure_heap_profile(const AllocationsRun *run, uint32_t max_frames, WrapperRules rules,
                              int *exit_status, GError **error) {
    const AllocationsPlan plan = {.settings = {.max_frames = max_frames,
                                               .max_snapshots = PROFILE_SNAPSHOTS,
                                               .detailed_every = 1}};
    g_autoptr(HeapAccounts) accounts = measure_allocations(run, plan, error);
    if (!accounts || !allocations_were_followed(accounts, run->argv, error)) return NULL;
    Profile *profile = heap_profile_new(accounts, rules);
    g_autofree char *command = text_command_line(run->argv);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    profile->command = profile_text(profile, command);
    profile->recorded_at = profile_text(profile, time);
    if (accounts->signal)
        profile_add_note(profile, "the program was killed by signal %d", accounts->signal);
    warnings_add_all(&profile->warnings, &accounts->warnings);
    profile_finish(profile);
    *exit_status = accounts->exit_status;
    return profile;
}
