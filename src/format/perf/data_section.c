#include "format/perf/data_section.h"

#include "format/perf/features.h"

#include <zstd.h>

// The types of perf's own records, each with perf's name for it after PERF_RECORD_.
enum {
    FIRST_OWN_RECORD = 64,         // lower types are the kernel's
    RECORD_EVENT = 64,             // HEADER_ATTR
    RECORD_TRACING_DATA = 66,      // HEADER_TRACING_DATA
    RECORD_BUILD_ID = 67,          // HEADER_BUILD_ID
    RECORD_END_OF_ROUND = 68,      // FINISHED_ROUND
    RECORD_TRACE_KIND = 70,        // AUXTRACE_INFO
    RECORD_TRACE = 71,             // AUXTRACE
    RECORD_EVENT_UPDATE = 78,      // EVENT_UPDATE
    RECORD_CLOCK = 79,             // TIME_CONV
    RECORD_FEATURE = 80,           // HEADER_FEATURE
    RECORD_COMPRESSED = 81,        // COMPRESSED
    RECORD_COMPRESSED_PADDED = 83, // COMPRESSED2
};

enum {
    TRACE_KIND_SPE = 4,     // PERF_AUXTRACE_ARM_SPE
    UPDATE_NAME = 2,        // PERF_EVENT_UPDATE__NAME
    UNPACK_BYTES = 1 << 18, // at a time
    // Unpacked records stay in memory until their round has ended. So that a small file cannot
    // claim any amount of it, a round that has more than this is ended early.
    MAX_ROUND_BYTES = 1 << 27,
};

typedef struct {
    const PerfInput *input;
    PerfStream *stream;
    Profile *profile;
    PerfDataOutcome *outcome;
    GError **error;

    ZSTD_DStream *zstd;     // all compressed records of a file are one zstd stream
    GByteArray *unfinished; // the start of a record that the next compressed one goes on with
    size_t unpacked_bytes;  // in this round
} DataSectionReader;

typedef struct {
    struct perf_event_header header;
    const uint8_t *start;
    ByteCursor body;
} FileRecord;

typedef enum { RECORD_WHOLE, RECORD_UNFINISHED, RECORD_IMPOSSIBLE } RecordState;

static bool corrupt(const DataSectionReader *reader, const uint8_t *at, const char *problem) {
    return perf_input_corrupt(reader->input, at, problem, reader->error);
}

// Moves the cursor only if the record is whole.
static RecordState take_record(ByteCursor *records, FileRecord *record) {
    record->start = records->at;
    if (cursor_left(records) < sizeof record->header) return RECORD_UNFINISHED;
    memcpy(&record->header, records->at, sizeof record->header);
    if (record->header.size < sizeof record->header || !record->header.type)
        return RECORD_IMPOSSIBLE;
    if (record->header.size > cursor_left(records)) return RECORD_UNFINISHED;
    record->body = cursor_part(records, record->header.size, 1);
    record->body.at += sizeof record->header;
    return RECORD_WHOLE;
}

static void end_round(DataSectionReader *reader) {
    perf_stream_end_round(reader->stream);
    reader->unpacked_bytes = 0;
}

// Only the kernel's records are ever compressed. The stream takes over `unpacked`. `at` is the
// compressed record in the file, which errors name.
static bool take_unpacked(DataSectionReader *reader, uint8_t *unpacked, size_t size_bytes,
                          const uint8_t *at) {
    perf_stream_keep(reader->stream, unpacked);
    ByteCursor records = cursor_over(unpacked, size_bytes);
    FileRecord record;
    RecordState state;
    while ((state = take_record(&records, &record)) == RECORD_WHOLE)
        if (record.header.type < FIRST_OWN_RECORD)
            perf_stream_add(reader->stream, record.start, perf_input_offset(reader->input, at));
    if (state == RECORD_IMPOSSIBLE)
        return corrupt(reader, at, "a compressed record has an impossible type or size");
    g_byte_array_set_size(reader->unfinished, 0);
    g_byte_array_append(reader->unfinished, records.at, (guint)cursor_left(&records));
    reader->unpacked_bytes += size_bytes;
    if (reader->unpacked_bytes > MAX_ROUND_BYTES) end_round(reader);
    return true;
}

static bool take_compressed(DataSectionReader *reader, ByteCursor packed, const uint8_t *at) {
    if (!reader->zstd) reader->zstd = ZSTD_createDStream();
    ZSTD_inBuffer in = {packed.at, cursor_left(&packed), 0};
    for (bool has_more = true; has_more;) {
        size_t carried = reader->unfinished->len;
        ZSTD_outBuffer out = {g_malloc(carried + UNPACK_BYTES), carried + UNPACK_BYTES, carried};
        if (carried) memcpy(out.dst, reader->unfinished->data, carried);
        if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, &out, &in))) {
            g_free(out.dst);
            return corrupt(reader, at, "zstd cannot unpack this record");
        }
        has_more = in.pos < in.size || out.pos == out.size;
        if (!take_unpacked(reader, g_realloc(out.dst, MAX(out.pos, 1)), out.pos, at)) return false;
    }
    return true;
}

// A perf_event_attr, whose second field is its own size, and then the event's ids.
static void take_event(PerfEvents *events, ByteCursor *body) {
    ByteCursor fields = *body;
    cursor_u32(&fields);
    uint32_t attr_bytes = cursor_u32(&fields);
    ByteCursor attr = cursor_part(body, MAX(attr_bytes, PERF_ATTR_SIZE_VER0), 1);
    perf_events_add_ids(events, perf_events_add(events, attr), *body);
}

static void take_event_update(const PerfEvents *events, ByteCursor *body) {
    if (cursor_u64(body) != UPDATE_NAME) return;
    PerfEvent *event = perf_events_with_id(events, cursor_u64(body));
    if (event && !event->name) event->name = g_strdup(cursor_text(body));
}

// SPE's interval is the period of the event on its PMU. The PMU's type is the first of two words
// after the kind, or in later versions of perf the third of more.
static void take_trace_kind(PerfStream *stream, ByteCursor *body) {
    if ((uint32_t)cursor_u64(body) != TRACE_KIND_SPE) return;
    if (cursor_left(body) > 2 * sizeof(uint64_t)) cursor_take(body, 2, sizeof(uint64_t));
    uint64_t pmu_type = cursor_u64(body), interval = 1;
    const GPtrArray *events = perf_stream_events(stream)->list;
    for (guint i = 0; i < events->len && !perf_stream_has_spe(stream); i++) {
        const struct perf_event_attr *attr = &((PerfEvent *)events->pdata[i])->attr;
        if (attr->type == pmu_type && !attr->freq) interval = attr->sample_period;
    }
    sampled_system_set_architecture(perf_stream_system(stream), "aarch64");
    perf_stream_start_spe(stream, interval);
}

// Newer versions of perf go on with two words for a timer that wraps, and then two bytes of flags,
// of which the second says whether those words hold.
static SpeClock take_clock(ByteCursor *body) {
    enum { WRAP_FLAG_OFFSET = 2 * sizeof(uint64_t) + 1 };
    SpeClock clock = {.shift = cursor_u64(body)};
    clock.multiplier = cursor_u64(body);
    clock.zero = cursor_u64(body);
    if (cursor_left(body) > WRAP_FLAG_OFFSET && body->at[WRAP_FLAG_OFFSET]) {
        clock.wrap_start = cursor_u64(body);
        clock.wrap_mask = cursor_u64(body);
    }
    return clock;
}

// The trace itself follows the record, and is not part of its size. Returns false if some of it is
// missing.
static bool take_trace(DataSectionReader *reader, ByteCursor *body, ByteCursor *records) {
    uint64_t size_bytes = cursor_u64(body), present_bytes = MIN(size_bytes, cursor_left(records));
    cursor_take(body, 2, sizeof(uint64_t)); // its offset in the buffer, and a reference
    cursor_u32(body);                       // the buffer's number
    uint32_t tid = cursor_u32(body), cpu = cursor_u32(body);
    SpeChunk chunk = {cpu, tid, cursor_part(records, present_bytes, 1).at, present_bytes};
    if (perf_stream_has_spe(reader->stream))
        perf_stream_add_spe(reader->stream, &chunk);
    else
        reader->outcome->has_undecoded_trace = true;
    return present_bytes == size_bytes;
}

// Some records are followed by data of their own. This takes that from `records`, which overruns if
// it is not all there.
static bool take_own_record(DataSectionReader *reader, FileRecord *record, ByteCursor *records) {
    PerfStream *stream = reader->stream;
    ByteCursor *body = &record->body;
    switch (record->header.type) {
    case RECORD_EVENT:
        take_event(perf_stream_events(stream), body);
        break;
    case RECORD_EVENT_UPDATE:
        take_event_update(perf_stream_events(stream), body);
        break;
    case RECORD_TRACE_KIND:
        take_trace_kind(stream, body);
        break;
    case RECORD_CLOCK:
        perf_stream_set_spe_clock(stream, take_clock(body));
        break;
    case RECORD_END_OF_ROUND:
        end_round(reader);
        break;
    case RECORD_TRACE:
        if (!take_trace(reader, body, records)) records->overran = true;
        break;
    case RECORD_TRACING_DATA:
        cursor_take(records, cursor_u32(body), 1);
        break;
    case RECORD_BUILD_ID:
        body->overran =
            !perf_build_id_read(perf_stream_system(stream)->modules, record->header.misc, *body);
        break;
    case RECORD_FEATURE: {
        uint64_t number = cursor_u64(body);
        if (!perf_feature_read(reader->input, number, *body, stream, reader->profile,
                               reader->error))
            return false;
        break;
    }
    case RECORD_COMPRESSED:
        return take_compressed(reader, *body, record->start);
    case RECORD_COMPRESSED_PADDED:
        if (!take_compressed(reader, cursor_part(body, cursor_u64(body), 1), record->start))
            return false;
        break;
    default:
        break;
    }
    return !body->overran || corrupt(reader, record->start, "a record is too short for its fields");
}

static bool take_records(DataSectionReader *reader, ByteCursor records, bool may_be_cut_off) {
    const PerfStreamFault *fault = perf_stream_fault(reader->stream);
    FileRecord record = {.start = records.at};
    while (cursor_left(&records) && !fault->problem) {
        RecordState state = take_record(&records, &record);
        if (state == RECORD_IMPOSSIBLE)
            return corrupt(reader, record.start, "a record has an impossible type or size");
        if (state == RECORD_UNFINISHED)
            cursor_overrun(&records);
        else if (record.header.type < FIRST_OWN_RECORD)
            perf_stream_add(reader->stream, record.start,
                            perf_input_offset(reader->input, record.start));
        else if (!take_own_record(reader, &record, &records))
            return false;
    }
    if (records.overran && !may_be_cut_off)
        return corrupt(reader, record.start, "a record runs past the end of the data");
    reader->outcome->is_cut_off = records.overran || reader->unfinished->len;
    return true;
}

bool perf_data_section_read(const PerfInput *input, ByteCursor records, bool may_be_cut_off,
                            PerfStream *stream, Profile *profile, PerfDataOutcome *outcome,
                            GError **error) {
    g_autoptr(GByteArray) unfinished = g_byte_array_new();
    DataSectionReader reader = {input, stream, profile, outcome, error, .unfinished = unfinished};
    *outcome = (PerfDataOutcome){0};
    bool is_read = take_records(&reader, records, may_be_cut_off);
    ZSTD_freeDStream(reader.zstd);
    return is_read;
}
