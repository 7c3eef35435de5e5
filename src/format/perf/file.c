// The header of a perf.data file, and the sections that it points to.
#include "format/perf/file.h"

#include "base/error.h"
#include "base/text.h"
#include "format/perf/file_parts.h"
#include "profile/builder.h"

#include <sys/stat.h>

enum { PIPE_HEADER_BYTES = 16, FEATURE_WORDS = 4, SECTION_BYTES = 16 };

typedef struct {
    uint64_t offset, size_bytes;
} Section;

bool perf_file_matches(const char *head, size_t size_bytes) {
    return size_bytes >= 8 &&
           (memcmp(head, "PERFILE2", 8) == 0 || memcmp(head, "2ELIFREP", 8) == 0 ||
            memcmp(head, "PERFFILE", 8) == 0);
}

bool perf_file_corrupt(PerfFile *file, const uint8_t *at, const char *what) {
    size_t offset = (size_t)(at - file->bytes);
    return error_set(file->error, ERROR_BAD_INPUT,
                     "%s is corrupt at offset %zu (0x%zx): %s. Copy or record it again", file->name,
                     offset, offset, what);
}

static bool cut_too_early(PerfFile *file) {
    return error_set(file->error, ERROR_BAD_INPUT,
                     "%s is truncated at offset %zu, before its events are described. Copy or "
                     "record it again",
                     file->name, file->size_bytes);
}

static Section take_section(Cursor *cursor) {
    uint64_t offset = cursor_u64(cursor);
    return (Section){offset, cursor_u64(cursor)};
}

// It has overrun if the file does not hold it all.
static Cursor contents_of(const PerfFile *file, Section section) {
    Cursor whole = cursor_over(file->bytes, file->size_bytes);
    cursor_take(&whole, section.offset, 1);
    Cursor contents = cursor_part(&whole, section.size_bytes, 1);
    contents.overran |= whole.overran;
    return contents;
}

// Each is a perf_event_attr of the writer's version, and the section of its ids.
static bool take_events(PerfFile *file, Cursor list, uint64_t item_bytes) {
    size_t id_bytes = 0;
    while (cursor_left(&list)) {
        const uint8_t *start = list.at;
        Cursor attr = cursor_part(&list, item_bytes - SECTION_BYTES, 1);
        Cursor ids = contents_of(file, take_section(&list));
        id_bytes += cursor_left(&ids);
        if (list.overran || ids.overran || id_bytes > file->size_bytes)
            return perf_file_corrupt(file, start, "an event's description does not fit the file");
        PerfEvent *event = perf_events_add(&file->stream->events, attr);
        while (cursor_left(&ids) >= 8)
            perf_events_add_id(&file->stream->events, event, cursor_u64(&ids));
    }
    return true;
}

// A table after the data has a section for each bit that is set.
static bool take_features(PerfFile *file, Cursor bits, Cursor table) {
    for (uint64_t word = 0; word < FEATURE_WORDS; word++) {
        for (uint64_t set = cursor_u64(&bits); set; set &= set - 1) {
            Cursor section = contents_of(file, take_section(&table));
            file->is_cut |= table.overran || section.overran;
            if (!table.overran && !section.overran &&
                !perf_file_take_feature(file, word * 64 + (uint64_t)__builtin_ctzll(set), section))
                return false;
        }
    }
    return true;
}

// perf writes the size of the data last, so it is 0 if perf was killed.
static bool take_data(PerfFile *file, Section data, Cursor feature_bits) {
    if (data.offset > file->size_bytes) return cut_too_early(file);
    Cursor rest = cursor_over(file->bytes + data.offset, file->size_bytes - data.offset);
    if (!data.size_bytes || data.size_bytes > cursor_left(&rest)) {
        file->is_cut = true;
        return perf_file_take_records(file, rest, true);
    }
    Cursor records = cursor_part(&rest, data.size_bytes, 1);
    return take_features(file, feature_bits, rest) && perf_file_take_records(file, records, false);
}

static bool take_file(PerfFile *file) {
    Cursor header = cursor_over(file->bytes, file->size_bytes);
    const uint8_t *magic = cursor_take(&header, 8, 1);
    uint64_t header_bytes = cursor_u64(&header);
    if (header.overran) return cut_too_early(file);
    if (memcmp(magic, "PERFILE2", 8) != 0)
        return error_set(file->error, ERROR_BAD_INPUT,
                         "%s was recorded on a big-endian machine or by a perf older than 3.4, "
                         "which misscope cannot read",
                         file->name);
    if (header_bytes == PIPE_HEADER_BYTES) return perf_file_take_records(file, header, true);
    uint64_t event_bytes = cursor_u64(&header);
    Section events = take_section(&header), data = take_section(&header);
    take_section(&header);
    Cursor feature_bits = cursor_part(&header, FEATURE_WORDS, 8);
    if (header.overran) return cut_too_early(file);
    if (event_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || !events.size_bytes)
        return perf_file_corrupt(file, magic + 16, "the header describes no event");
    Cursor list = contents_of(file, events);
    if (list.overran && data.offset > file->size_bytes) return cut_too_early(file);
    if (list.overran) return perf_file_corrupt(file, magic + 24, "the events lie outside the file");
    return take_events(file, list, event_bytes) && take_data(file, data, feature_bits);
}

static bool finish(PerfFile *file) {
    PerfStream *stream = file->stream;
    perf_stream_drain(stream);
    if (stream->fault)
        return perf_file_corrupt(file, file->bytes + stream->fault_offset, stream->fault);
    if (!stream->events.list->len) return cut_too_early(file);
    if (file->is_cut)
        warnings_add_incomplete(&file->profile->warnings,
                                "the recording was cut off after %s bytes, so its end is missing",
                                text_thousands(file->size_bytes).text);
    if (file->has_other_trace)
        profile_add_note(file->profile,
                         "the recording's instruction trace is not decoded; 'perf inject --itrace' "
                         "turns it into samples");
    perf_stream_fill(stream, file->profile);
    profile_finish(file->profile);
    return true;
}

Profile *perf_file_parse(const uint8_t *bytes, size_t size_bytes, const char *name,
                         int64_t written_s, GError **error) {
    g_autoptr(PerfStream) stream = perf_stream_new();
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GByteArray) unfinished = g_byte_array_new();
    PerfFile file = {bytes, size_bytes, name, error, stream, profile, .unfinished = unfinished};
    profile->source = profile_text(profile, "perf.data");
    stream->modules.ended_s = written_s;
    bool is_read = take_file(&file) && finish(&file);
    ZSTD_freeDStream(file.zstd);
    return is_read ? g_steal_pointer(&profile) : NULL;
}

Profile *perf_file_read(const char *path, GError **error) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, error);
    struct stat status = {0};
    if (!mapped) return NULL;
    stat(path, &status);
    return perf_file_parse((const uint8_t *)g_mapped_file_get_contents(mapped),
                           g_mapped_file_get_length(mapped), path, status.st_mtime, error);
}
