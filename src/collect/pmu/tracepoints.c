#include "collect/pmu/tracepoints.h"

#include "collect/pmu/kernel_files.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

// NULL if there is none that can be read; `denied` then says whether that is for want of
// permission.
static const char *events_folder(bool *denied) {
    static const char *const folders[] = {"/sys/kernel/tracing/events",
                                          "/sys/kernel/debug/tracing/events"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_auto(GStrv) names = kernel_folder_list("%s", folders[i]);
        if (names) return folders[i];
        if (i == 0) *denied = errno == EACCES;
    }
    return NULL;
}

static void explain(bool denied, const char **unavailable, const char **remedy) {
    *unavailable = denied ? "this user may not read /sys/kernel/tracing" : "tracefs is not mounted";
    *remedy = denied ? "run as root, or remount it with a gid= of this user's and mode=750"
                     : "mount it with 'sudo mount -t tracefs nodev /sys/kernel/tracing'";
}

GStrv tracepoints_matching(const char *pattern, const char **unavailable, const char **remedy) {
    bool denied = false;
    const char *folder = events_folder(&denied);
    if (!folder) explain(denied, unavailable, remedy);
    g_autoptr(GStrvBuilder) matches = g_strv_builder_new();
    g_auto(GStrv) subsystems = folder ? kernel_folder_list("%s", folder) : NULL;
    for (char **subsystem = subsystems; subsystem && *subsystem; subsystem++) {
        g_auto(GStrv) events = kernel_folder_list("%s/%s", folder, *subsystem);
        for (char **event = events; event && *event; event++) {
            g_autofree char *name = g_strconcat(*subsystem, ":", *event, NULL);
            if (fnmatch(pattern, name, 0) != 0) continue;
            g_autofree char *id = kernel_file_read("%s/%s/%s/id", folder, *subsystem, *event);
            if (id) g_strv_builder_add(matches, name);
        }
    }
    return g_strv_builder_end(matches);
}

bool tracepoint_resolve(const char *name, HardwareEvent *event) {
    // No subsystem has capitals, but a vendor's EVENT:MASK often does.
    if (!g_regex_match_simple("^[a-z0-9_*?-]+:[\\w*?-]+$", name, 0, 0)) return false;
    g_auto(GStrv) parts = g_strsplit(name, ":", 2);
    bool denied = false;
    const char *folder = events_folder(&denied);
    g_autofree char *id =
        folder ? kernel_file_read("%s/%s/%s/id", folder, parts[0], parts[1]) : NULL;
    if (folder && !id && !(denied = errno == EACCES)) return false;
    event->kind = EVENT_TRACEPOINT;
    if (id) {
        hardware_event_add_encoding(event, NULL, PERF_TYPE_TRACEPOINT,
                                    g_ascii_strtoull(id, NULL, 10));
        return true;
    }
    const char *unavailable, *remedy;
    explain(denied, &unavailable, &remedy);
    event->unavailable = g_strdup(unavailable);
    event->remedy = g_strdup(remedy);
    event->refused = true;
    return true;
}
