// A perf.data file is a header that points to sections:
//
//     header     magic, sizes, where the next two are, and a bit for each feature that is there
//     events     a perf_event_attr for each, with where its ids are
//     data       the records (data_section.h)
//     features   a table of where each is, and then the features themselves (features.h)
//
// perf cannot seek in a pipe. There the header ends after its own size, and all else is a record.
#include "format/perf/file.h"

#include "base/error.h"
#include "base/text.h"
#include "format/perf/data_section.h"
#include "format/perf/features.h"
#include "profile/builder.h"
#include "profile/finish.h"

#include <sys/stat.h>

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define OLD_MAGIC "PERFFILE"

enum { MAGIC_BYTES = 8, PIPE_HEADER_BYTES = 16, FEATURE_BITMAP_WORDS = 4 };

typedef struct {
    uint64_t offset, size_bytes;
} FileSection;

typedef struct {
    PerfInput input;
    PerfStream *stream;
    Profile *profile;
    GError **error;
    bool lacks_sections; // the file ends before all that its header points to
    PerfDataOutcome data;
} PerfFileReader;

bool perf_file_matches(const char *head, size_t size_bytes) {
    return size_bytes >= MAGIC_BYTES && (memcmp(head, MAGIC, MAGIC_BYTES) == 0 ||
                                         memcmp(head, BIG_ENDIAN_MAGIC, MAGIC_BYTES) == 0 ||
                                         memcmp(head, OLD_MAGIC, MAGIC_BYTES) == 0);
}

static bool corrupt(const PerfFileReader *reader, const uint8_t *at, const char *problem) {
    return perf_input_corrupt(&reader->input, at, problem, reader->error);
}

static bool ends_before_events(const PerfFileReader *reader) {
    return perf_input_ends_before_events(&reader->input, reader->error);
}

static FileSection take_section(ByteCursor *cursor) {
    uint64_t offset = cursor_u64(cursor);
    return (FileSection){offset, cursor_u64(cursor)};
}

// The result has overrun if the file does not hold all of the section.
static ByteCursor contents_of(const PerfInput *input, FileSection section) {
    ByteCursor whole = cursor_over(input->bytes, input->size_bytes);
    cursor_take(&whole, section.offset, 1);
    ByteCursor contents = cursor_part(&whole, section.size_bytes, 1);
    contents.overran |= whole.overran;
    return contents;
}

// Each item is a perf_event_attr of the writer's version, and the section of its ids. Those
// sections must not add up to more than the file, or a small file could take any time to read.
static bool take_events(PerfFileReader *reader, ByteCursor list, uint64_t item_bytes) {
    PerfEvents *events = perf_stream_events(reader->stream);
    size_t id_bytes = 0;
    while (cursor_left(&list)) {
        const uint8_t *start = list.at;
        ByteCursor attr = cursor_part(&list, item_bytes - sizeof(FileSection), 1);
        ByteCursor ids = contents_of(&reader->input, take_section(&list));
        id_bytes += cursor_left(&ids);
        if (list.overran || ids.overran || id_bytes > reader->input.size_bytes)
            return corrupt(reader, start, "an event's description does not fit the file");
        perf_events_add_ids(events, perf_events_add(events, attr), ids);
    }
    return true;
}

// The table has a section for each bit that is set, in their order.
static bool take_features(PerfFileReader *reader, ByteCursor bitmap, ByteCursor table) {
    for (uint64_t word = 0; word < FEATURE_BITMAP_WORDS; word++) {
        for (uint64_t bits = cursor_u64(&bitmap); bits; bits &= bits - 1) {
            uint64_t number = word * 64 + (uint64_t)__builtin_ctzll(bits);
            ByteCursor section = contents_of(&reader->input, take_section(&table));
            if (table.overran || section.overran)
                reader->lacks_sections = true;
            else if (!perf_feature_read(&reader->input, number, section, reader->stream,
                                        reader->profile, reader->error))
                return false;
        }
    }
    return true;
}

static bool take_records(PerfFileReader *reader, ByteCursor records, bool may_be_cut_off) {
    return perf_data_section_read(&reader->input, records, may_be_cut_off, reader->stream,
                                  reader->profile, &reader->data, reader->error);
}

// The features come after the records, but are read first: they say which files may name samples.
// perf writes the size of the data last, so that is 0 if perf was killed.
static bool take_data(PerfFileReader *reader, FileSection data, ByteCursor feature_bitmap) {
    const PerfInput *input = &reader->input;
    if (data.offset > input->size_bytes) return ends_before_events(reader);
    ByteCursor rest = cursor_over(input->bytes + data.offset, input->size_bytes - data.offset);
    if (!data.size_bytes || data.size_bytes > cursor_left(&rest)) {
        reader->lacks_sections = true;
        return take_records(reader, rest, true);
    }
    ByteCursor records = cursor_part(&rest, data.size_bytes, 1);
    return take_features(reader, feature_bitmap, rest) && take_records(reader, records, false);
}

// `header` is what follows the magic and the header's size.
static bool take_sections(PerfFileReader *reader, ByteCursor header) {
    const uint8_t *item_size_field = header.at;
    uint64_t item_bytes = cursor_u64(&header);
    const uint8_t *events_field = header.at;
    FileSection events = take_section(&header), data = take_section(&header);
    take_section(&header); // of event types, which perf no longer writes
    ByteCursor feature_bitmap = cursor_part(&header, FEATURE_BITMAP_WORDS, sizeof(uint64_t));
    if (header.overran) return ends_before_events(reader);
    if (item_bytes < PERF_ATTR_SIZE_VER0 + sizeof(FileSection) || !events.size_bytes)
        return corrupt(reader, item_size_field, "the header describes no event");
    ByteCursor list = contents_of(&reader->input, events);
    if (list.overran && data.offset > reader->input.size_bytes) return ends_before_events(reader);
    if (list.overran) return corrupt(reader, events_field, "the events lie outside the file");
    return take_events(reader, list, item_bytes) && take_data(reader, data, feature_bitmap);
}

static bool take_file(PerfFileReader *reader) {
    ByteCursor header = cursor_over(reader->input.bytes, reader->input.size_bytes);
    const uint8_t *magic = cursor_take(&header, MAGIC_BYTES, 1);
    uint64_t header_bytes = cursor_u64(&header);
    if (header.overran) return ends_before_events(reader);
    if (memcmp(magic, MAGIC, MAGIC_BYTES) != 0)
        return error_set(reader->error, ERROR_BAD_INPUT,
                         "%s was recorded on a big-endian machine or by a perf older than 3.4, "
                         "which misscope cannot read",
                         reader->input.name);
    return header_bytes == PIPE_HEADER_BYTES ? take_records(reader, header, true)
                                             : take_sections(reader, header);
}

static bool finish(PerfFileReader *reader) {
    perf_stream_drain(reader->stream);
    const PerfStreamFault *fault = perf_stream_fault(reader->stream);
    if (fault->problem) return corrupt(reader, reader->input.bytes + fault->offset, fault->problem);
    if (!perf_stream_events(reader->stream)->list->len) return ends_before_events(reader);
    if (reader->lacks_sections || reader->data.is_cut_off)
        warnings_add_incomplete(&reader->profile->warnings,
                                "the recording was cut off after %s bytes, so its end is missing",
                                text_thousands(reader->input.size_bytes).text);
    if (reader->data.has_undecoded_trace)
        profile_add_note(reader->profile,
                         "the recording's instruction trace is not decoded; 'perf inject --itrace' "
                         "turns it into samples");
    perf_stream_fill(reader->stream, reader->profile);
    profile_finish(reader->profile);
    return true;
}

Profile *perf_file_parse(const uint8_t *bytes, size_t size_bytes, const char *name,
                         int64_t written_s, GError **error) {
    g_autoptr(PerfStream) stream = perf_stream_new();
    g_autoptr(Profile) profile = profile_new();
    PerfFileReader reader = {{bytes, size_bytes, name}, stream, profile, .error = error};
    profile->count_source = profile_text(profile, "perf.data");
    perf_stream_system(stream)->facts.ended_s = written_s;
    return take_file(&reader) && finish(&reader) ? g_steal_pointer(&profile) : NULL;
}

Profile *perf_file_read(const char *path, GError **error) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, error);
    struct stat status = {0};
    if (!mapped) return NULL;
    stat(path, &status);
    return perf_file_parse((const uint8_t *)g_mapped_file_get_contents(mapped),
                           g_mapped_file_get_length(mapped), path, status.st_mtime, error);
}
