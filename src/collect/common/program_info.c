#include "collect/common/program_info.h"

#include <string.h>

// Takes words up to an empty one if `stops_at_empty`, and else up to the end.
static GStrv take_words(const char **word, const char *end, bool stops_at_empty) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    while (*word < end) {
        const char *taken = *word;
        *word += strlen(taken) + 1;
        if (stops_at_empty && !*taken) break;
        g_strv_builder_add(words, taken);
    }
    return g_strv_builder_end(words);
}

void program_info_read(ProgramInfo *info, const char *description, size_t size_bytes) {
    g_autofree char *text = memcpy(g_malloc0(size_bytes + 1), description, size_bytes);
    const char *word = text + strlen(text) + 1;
    info->folder = g_strdup(text);
    info->variables = take_words(&word, text + size_bytes, true);
    info->command = take_words(&word, text + size_bytes, false);
}

ProgramInfo program_info_fork(const ProgramInfo *parent) {
    return (ProgramInfo){.parent_pid = parent->pid,
                         .is_forked = true,
                         .folder = g_strdup(parent->folder),
                         .command = g_strdupv(parent->command),
                         .variables = g_strdupv(parent->variables)};
}

void program_info_clear(ProgramInfo *info) {
    g_free(info->folder);
    g_strfreev(info->command);
    g_strfreev(info->variables);
}
