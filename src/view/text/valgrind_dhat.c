#include "view/text/valgrind_dhat.h"

#include "base/json.h"
#include "base/text.h"
#include "view/text/valgrind_heap_frames.h"

#include <inttypes.h>

// The viewer calls a site short-lived if its blocks live for less than this on average.
enum { SHORT_LIVED_INSTRUCTIONS = 500 };

// Sites whose frames are shown alike. The viewer refuses a file that has such a list twice.
typedef struct {
    char *frames; // their numbers, with commas
    SiteCounts counts;
    GArray *histogram; // or NULL
} ProgramPoint;

typedef struct {
    json_t *frame_table;
    GHashTable *numbers;     // of the texts in that
    GHashTable *frame_lists; // HeapFrameInfo -> the numbers of its functions, with commas
    GPtrArray *points;
    GHashTable *points_by_frames;
} DhatFile;

static void free_point(void *data) {
    ProgramPoint *point = data;
    g_free(point->frames);
    g_clear_pointer(&point->histogram, g_array_unref);
    g_free(point);
}

static size_t number_of(DhatFile *file, const char *text) {
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(file->numbers, text));
    if (number) return number;
    number = json_array_size(file->frame_table);
    json_array_append_new(file->frame_table, json_text(text));
    g_hash_table_insert(file->numbers, g_strdup(text), GSIZE_TO_POINTER(number));
    return number;
}

static const char *numbers_of(DhatFile *file, HeapFrameInfo *frame) {
    const char *known = g_hash_table_lookup(file->frame_lists, frame);
    if (known) return known;
    GString *list = g_string_new("");
    const GArray *functions = heap_frame_functions(frame);
    for (guint i = 0; i < functions->len; i++) {
        g_autoptr(GString) text = g_string_new("");
        valgrind_append_heap_frame(text, frame, &g_array_index(functions, StackFrame, i));
        g_string_append_printf(list, "%s%zu", i ? "," : "", number_of(file, text->str));
    }
    g_hash_table_insert(file->frame_lists, frame, list->str);
    return g_string_free(list, false);
}

// A copy's first frame is in the routine, whose variant for this processor may have no symbol.
static char *frames_of(DhatFile *file, const HeapSite *site, HeapSubject subject) {
    GString *list = g_string_new("");
    for (guint i = 0, count = valgrind_frames_to_main(site); i < count; i++) {
        if (i) g_string_append_c(list, ',');
        if (i || subject != SUBJECT_COPIES) {
            g_string_append(list, numbers_of(file, site->frames[i]));
            continue;
        }
        g_autoptr(GString) text = g_string_new("");
        const StackFrame routine = {.name = (char *)site->facts.function,
                                    .linker_name = site->facts.function};
        valgrind_append_heap_frame(text, site->frames[0], &routine);
        g_string_append_printf(list, "%zu", number_of(file, text->str));
    }
    return g_string_free(list, false);
}

static void add_histogram(ProgramPoint *point, const GArray *other) {
    if (!point->histogram) return;
    if (!other || other->len != point->histogram->len) {
        g_clear_pointer(&point->histogram, g_array_unref);
        return;
    }
    for (guint i = 0; i < other->len; i++) {
        uint16_t *sum = &g_array_index(point->histogram, uint16_t, i);
        *sum = (uint16_t)MIN(*sum + g_array_index(other, uint16_t, i), UINT16_MAX);
    }
}

static void add_site(DhatFile *file, const HeapSite *site, HeapSubject subject) {
    g_autofree char *frames = frames_of(file, site, subject);
    ProgramPoint *point = g_hash_table_lookup(file->points_by_frames, frames);
    if (point) {
        add_histogram(point, site->histogram);
    } else {
        point = g_new0(ProgramPoint, 1);
        point->frames = g_steal_pointer(&frames);
        point->histogram = site->histogram ? g_array_copy(site->histogram) : NULL;
        g_ptr_array_add(file->points, point);
        g_hash_table_insert(file->points_by_frames, point->frames, point);
    }
    site_counts_add(&point->counts, &site->facts.counts);
}

// A negative number says how often the next one is repeated.
static void write_histogram(GString *text, const GArray *histogram) {
    const uint16_t *counts = (const uint16_t *)(void *)histogram->data;
    g_string_append(text, "  ,\"acc\":[");
    for (guint first = 0, end; first < histogram->len; first = end) {
        for (end = first + 1; end < histogram->len && counts[end] == counts[first];) end++;
        if (first) g_string_append_c(text, ',');
        if (end - first > 1) g_string_append_printf(text, "-%u,", end - first);
        g_string_append_printf(text, "%u", counts[first]);
    }
    g_string_append(text, "]\n");
}

static void write_pair(GString *text, const char *key, BlockSum sum) {
    g_string_append_printf(text, "\"%s\":%" PRIu64 ",\"%sk\":%" PRIu64 "\n", key, sum.bytes, key,
                           sum.blocks);
}

static void write_point(GString *text, const ProgramPoint *point, HeapSubject subject) {
    const SiteCounts *counts = &point->counts;
    write_pair(g_string_append_c(text, '{'), "tb", counts->allocated);
    if (subject == SUBJECT_BLOCKS) {
        g_string_append_printf(text, "  ,\"tl\":%" PRIu64 "\n", counts->lifetimes);
        write_pair(g_string_append(text, "  ,"), "mb", counts->most);
        write_pair(g_string_append(text, "  ,"), "gb", counts->at_peak);
        write_pair(g_string_append(text, "  ,"), "eb", counts->live);
        g_string_append_printf(text, "  ,\"rb\":%" PRIu64 ",\"wb\":%" PRIu64 "\n",
                               counts->read_bytes, counts->written_bytes);
    }
    if (point->histogram) write_histogram(text, point->histogram);
    g_string_append_printf(text, "  ,\"fs\":[%s]\n  }\n", point->frames);
}

static void write_header(GString *text, const ProfiledProgram *program, HeapSubject subject) {
    static const char *const modes[] = {
        [SUBJECT_BLOCKS] =
            ",\"mode\":\"heap\",\"verb\":\"Allocated\"\n,\"bklt\":true,\"bkacc\":true\n",
        [SUBJECT_COPIES] =
            ",\"mode\":\"copy\",\"verb\":\"Copied\"\n,\"bklt\":false,\"bkacc\":false\n",
        [SUBJECT_AD_HOC] =
            ",\"mode\":\"ad-hoc\",\"verb\":\"Occurred\"\n,\"bklt\":false,\"bkacc\":false\n"
            ",\"bu\":\"unit\",\"bsu\":\"units\",\"bksu\":\"events\"\n",
    };
    g_string_append_printf(
        text, "{\"dhatFileVersion\":2\n%s,\"tu\":\"instrs\",\"Mtu\":\"Minstr\"\n", modes[subject]);
    if (subject == SUBJECT_BLOCKS)
        g_string_append_printf(text, ",\"tuth\":%d\n", SHORT_LIVED_INSTRUCTIONS);
    g_autofree char *command = g_strjoinv(" ", program->info.command);
    json_append(g_string_append(text, ",\"cmd\":"), json_text(command), JSON_ENCODE_ANY);
    g_string_append_printf(text, "\n,\"pid\":%d\n,\"te\":%" PRIu64 "\n", program->info.pid,
                           program->end.time);
    if (subject == SUBJECT_BLOCKS)
        g_string_append_printf(text, ",\"tg\":%" PRIu64 "\n", program->end.peak_time);
}

void dhat_write(GString *text, const ProfiledProgram *program, HeapSubject subject) {
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) frame_lists = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) points_by_frames = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) points = g_ptr_array_new_with_free_func(free_point);
    DhatFile file = {json_pack("[s]", "[root]"), numbers, frame_lists, points, points_by_frames};
    for (guint i = 0; i < program->sites->len; i++)
        add_site(&file, program->sites->pdata[i], subject);
    write_header(text, program, subject);
    g_string_append(text, ",\"pps\":\n [");
    for (guint i = 0; i < points->len; i++)
        write_point(g_string_append(text, i ? " ," : ""), points->pdata[i], subject);
    json_append(g_string_append(text, " ]\n,\"ftbl\":\n"), file.frame_table, JSON_INDENT(1));
    g_string_append(text, "\n}\n");
}

static void append_sum(GString *lines, const char *label, BlockSum sum, HeapSubject subject) {
    const bool is_ad_hoc = subject == SUBJECT_AD_HOC;
    g_string_append_printf(lines, "%-11s%s %s in %s %s\n", label, text_thousands(sum.bytes).text,
                           is_ad_hoc ? "units" : "bytes", text_thousands(sum.blocks).text,
                           is_ad_hoc ? "events" : "blocks");
}

void dhat_summary(GString *lines, const ProfiledProgram *program, HeapSubject subject) {
    const SiteCounts totals = profiled_program_totals(program);
    append_sum(lines, "Total:", totals.allocated, subject);
    if (subject != SUBJECT_BLOCKS) return;
    append_sum(lines, "At t-gmax:", totals.at_peak, subject);
    append_sum(lines, "At t-end:", totals.live, subject);
    g_string_append_printf(lines, "Reads:     %s bytes\nWrites:    %s bytes\n",
                           text_thousands(totals.read_bytes).text,
                           text_thousands(totals.written_bytes).text);
}
