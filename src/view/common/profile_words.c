#include "view/common/profile_words.h"

#include "analysis/explain/locations.h"
#include "base/text.h"
#include "profile/run_coverage.h"

#include <inttypes.h>
#include <string.h>

char *event_origin_text(const ProfileEvent *event) {
    if (event->low < event->high) {
        g_autofree char *interval = sample_interval_text(event->total, event->low, event->high);
        return g_strdup_printf("(%s, %s)", origin_name(event->origin), interval);
    }
    if (!event->samples) return g_strdup_printf("(%s)", origin_name(event->origin));
    return g_strdup_printf("(%s, %s sample%s)", origin_name(event->origin),
                           text_thousands(event->samples).text, event->samples == 1 ? "" : "s");
}

const char *line_use_kind_text(LineUseKind kind) {
    if (kind & LINE_LOCKED) return "locked";
    return !(kind & LINE_WRITTEN) ? "read" : kind & LINE_READ ? "read+write" : "write";
}

char *line_user_thread_text(const Profile *profile, uint32_t id) {
    const ProfileThread *thread = profile_thread(profile, id);
    return id ? g_strdup_printf("%u:%s", thread->tid, thread->name) : g_strdup("[others]");
}

char *file_line_text(const char *path, uint32_t line) {
    const char *name = path && *path ? path_base_name(path) : "??";
    return line ? g_strdup_printf("%s:%u", name, line) : g_strdup(name);
}

char *function_location_text(const Profile *profile, uint32_t id) {
    const ProfileFunction *function = profile_function(profile, id);
    GString *location = g_string_new(profile_binary(profile, function->binary)->path);
    if (function->file)
        g_string_append_printf(location, ", %s", profile_file(profile, function->file)->path);
    if (function->file && function->line) g_string_append_printf(location, ":%u", function->line);
    return g_string_free(location, false);
}

char *source_line_text(const char *line, bool is_indented) {
    enum { TAB_WIDTH = 4, MAX_BYTES = 400 }; // generated code may be all on one line
    GString *text = g_string_new(NULL);
    for (const char *at = !line ? "" : is_indented ? line : line + strspn(line, " \t"); *at; at++) {
        if (text->len >= MAX_BYTES && (*at & 0xc0) != 0x80) {
            g_string_append(text, "...");
            break;
        }
        g_string_append_c(text, *at == '\t' ? ' ' : *at);
        while (*at == '\t' && text->len % TAB_WIDTH) g_string_append_c(text, ' ');
    }
    return g_strchomp(g_string_free(text, false));
}

char *data_object_text(const Profile *profile, uint32_t id) {
    const ProfileData *data = profile_data(profile, id);
    GString *text = g_string_new(data->name);
    g_autofree char *location = file_line_text(profile_file(profile, data->file)->path, data->line);
    if (data->address) g_string_append_printf(text, " 0x%" PRIx64, data->address);
    if (data->file) g_string_append_printf(text, " (%s)", location);
    if (data->blocks > 1)
        g_string_append_printf(text, ", %s blocks", text_thousands(data->blocks).text);
    NumberText size = text_size((double)data->bytes);
    if (data->bytes)
        g_string_append_printf(text, ", %s%s%s", size.text,
                               g_ascii_isdigit(size.text[strlen(size.text) - 1]) ? " bytes" : "",
                               data->blocks > 1 ? " in all" : "");
    return g_string_free(text, FALSE);
}

char *finding_locations_text(const Profile *profile, const Finding *finding) {
    GString *text = g_string_new(NULL);
    g_autofree char *location = location_describe(profile, finding->location);
    g_string_append(text, location);
    for (uint32_t i = 0; i < finding->other_line_count; i++) {
        const FindingLocation *other = &finding->other_lines[i];
        g_autofree char *line =
            other->line ? file_line_text(profile_file(profile, other->file)->path, other->line)
                        : location_describe(profile, *other);
        g_string_append_printf(text, "%s%s", i ? ", " : "; also ", line);
    }
    g_autofree char *caller = location_describe(profile, finding->caller);
    if (finding->caller.line) g_string_append_printf(text, "; called from %s", caller);
    g_autofree char *data = data_object_text(profile, finding->data);
    if (finding->data) g_string_append_printf(text, "; data: %s", data);
    return g_string_free(text, FALSE);
}
