#include "format/stacks.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>

enum { MAX_OUTPUT_BYTES = 1 << 30 };

// How one format spells a stack.
typedef struct {
    char **labels; // by function
    char separator;
    void (*append)(GString *out, const GString *stack, uint64_t cost);
} StackSyntax;

static bool append_stacks(const GArray *frames, const StackSyntax *syntax, GString *out,
                          GError **error) {
    g_autoptr(GString) stack = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(false, true, sizeof(gsize)); // of `stack`, by depth
    for (guint i = 0; i < frames->len; i++) {
        const FlameStackFrame *frame = &g_array_index(frames, FlameStackFrame, i);
        g_array_set_size(lengths, frame->depth + 2);
        g_string_truncate(stack, g_array_index(lengths, gsize, frame->depth));
        if (frame->depth) g_string_append_c(stack, syntax->separator);
        g_string_append(stack, syntax->labels[frame->function]);
        g_array_index(lengths, gsize, frame->depth + 1) = stack->len;
        if (!frame->cost) continue;
        if (out->len + stack->len > MAX_OUTPUT_BYTES)
            return error_set(error, ERROR_BAD_INPUT,
                             "the stacks take more than 1 GiB; merge the light ones into their "
                             "callers with an option such as --percent-limit 0.001");
        syntax->append(out, stack, frame->cost);
    }
    return true;
}

static void append_folded(GString *out, const GString *stack, uint64_t cost) {
    g_string_append_len(out, stack->str, (gssize)stack->len);
    g_string_append_printf(out, " %" PRIu64 "\n", cost);
}

bool folded_write(const Profile *profile, const FlameStacks *stacks, GString *out, GError **error) {
    g_auto(GStrv) labels = g_new0(char *, profile->functions.count + 1);
    for (uint32_t id = 0; id < profile->functions.count; id++)
        labels[id] = g_strdelimit(text_printable(profile_function(profile, id)->name), ";", ':');
    return append_stacks(stacks->frames, &(StackSyntax){labels, ';', append_folded}, out, error);
}

static void append_json(GString *out, const char *before, json_t *value) {
    json_append(g_string_append(out, before), value, JSON_COMPACT);
}

static json_t *speedscope_frames(const Profile *profile) {
    json_t *frames = json_array();
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const ProfileFunction *function = profile_function(profile, id);
        json_t *frame = json_pack("{so}", "name", json_text(function->name));
        if (function->file)
            json_object_set_new(frame, "file",
                                json_text(profile_file(profile, function->file)->path));
        if (function->line) json_object_set_new(frame, "line", json_integer(function->line));
        json_array_append_new(frames, frame);
    }
    return frames;
}

static void append_sample(GString *out, const GString *stack, G_GNUC_UNUSED uint64_t cost) {
    g_string_append(out, out->str[out->len - 1] == '[' ? "[" : ",[");
    g_string_append_c(g_string_append_len(out, stack->str, (gssize)stack->len), ']');
}

static void append_weights(const GArray *frames, GString *out) {
    uint64_t sum = 0;
    g_string_append(out, "],\"weights\":[");
    for (guint i = 0; i < frames->len; i++) {
        uint64_t cost = g_array_index(frames, FlameStackFrame, i).cost;
        if (cost) g_string_append_printf(out, "%s%" PRIu64, sum ? "," : "", cost);
        sum += cost;
    }
    g_string_append_printf(out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", sum);
}

// The samples are written as text, since a JSON value for each frame would take 30 times the room.
bool speedscope_write(const Profile *profile, const FlameStacks *stacks, uint32_t event_count,
                      GString *out, GError **error) {
    g_auto(GStrv) labels = g_new0(char *, profile->functions.count + 1);
    for (uint32_t id = 0; id < profile->functions.count; id++)
        labels[id] = g_strdup_printf("%u", id);
    g_string_append(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                         "\"exporter\":\"misscope@" MISSCOPE_VERSION "\"");
    append_json(out, ",\"name\":", json_text(profile->command));
    append_json(out, ",\"shared\":", json_pack("{so}", "frames", speedscope_frames(profile)));
    g_string_append(out, ",\"profiles\":[");
    for (uint32_t i = 0; i < event_count; i++) {
        const ProfileEvent *event = profile_event(profile, stacks[i].event);
        g_autofree char *name = g_strdup_printf("%s (%s)", event->name, origin_name(event->origin));
        append_json(out, i ? ",{\"name\":" : "{\"name\":", json_text(name));
        g_string_append(out, ",\"type\":\"sampled\",\"unit\":\"none\",\"samples\":[");
        if (!append_stacks(stacks[i].frames, &(StackSyntax){labels, ',', append_sample}, out,
                           error))
            return false;
        append_weights(stacks[i].frames, out);
    }
    g_string_append(out, "]}\n");
    return true;
}
