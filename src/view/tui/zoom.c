#include "view/tui/zoom.h"

#include "base/text.h"

#include <string.h>

Zoom zoom_copy(const Profile *profile, const Selection *selection, const char *name) {
    return (Zoom){{.threads = g_memdup2(selection->threads, profile->threads.count),
                   .functions = g_memdup2(selection->functions, profile->functions.count)},
                  g_strdup(name)};
}

void zoom_clear(Zoom *zoom) {
    selection_clear(&zoom->selection);
    g_clear_pointer(&zoom->name, g_free);
}

// `kept` is NULL for all.
static void narrow(bool **kept, uint32_t count, uint32_t id, bool keeps) {
    if (!*kept) *kept = memset(g_new(bool, count), true, count);
    (*kept)[id] &= keeps;
}

static void add_name(Zoom *zoom, const char *name) {
    g_autofree char *outer = zoom->name;
    zoom->name = outer && strcmp(outer, name) != 0 ? g_strdup_printf("%s in %s", name, outer)
                                                   : g_strdup(name);
}

void zoom_into_binary(Zoom *zoom, const Profile *profile, uint32_t binary) {
    for (uint32_t id = 0; id < profile->functions.count; id++)
        narrow(&zoom->selection.functions, profile->functions.count, id,
               profile_function(profile, id)->binary == binary);
    add_name(zoom, path_base_name(profile_binary(profile, binary)->path));
}

void zoom_into_threads(Zoom *zoom, const Profile *profile, const Row *row, SortKeys keys) {
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const ProfileThread *thread = profile_thread(profile, id);
        narrow(&zoom->selection.threads, profile->threads.count, id,
               (!(keys & KEY_COMMAND) || thread->name == row->command) &&
                   (!(keys & (KEY_PROCESS | KEY_THREAD)) || thread->pid == row->pid) &&
                   (!(keys & KEY_THREAD) || thread->tid == row->tid));
    }
    g_autofree char *name =
        keys & KEY_THREAD    ? g_strdup_printf("thread %u (%s)", row->tid, row->command)
        : keys & KEY_PROCESS ? g_strdup_printf("process %u (%s)", row->pid, row->command)
                             : g_strdup(row->command);
    add_name(zoom, name);
}

void zoom_out_of_functions(Zoom *zoom) {
    if (zoom->selection.functions) g_clear_pointer(&zoom->name, g_free);
    g_clear_pointer(&zoom->selection.functions, g_free);
}
