#include "format/perf/stream.h"

#include "base/text.h"
#include "format/perf/order.h"
#include "format/perf/sample.h"
#include "format/perf/sample_reader.h"
#include "format/perf/side_band.h"

struct PerfStream {
    PerfEvents events;
    SampledSystem *system;
    PerfOrder order;
    PerfSampleReader *sample_reader;

    SpeSamples *spe; // NULL unless the recording has SPE
    SpeClock spe_clock;
    GArray *new_chunks, *old_chunks; // SpeChunk, of this round and of the one before

    PerfLosses losses;
    uint64_t stray_samples; // of no event that the recording describes
    PerfStreamFault fault;
};

static void set_fault(PerfStream *stream, const char *problem, uint64_t offset) {
    if (!stream->fault.problem) stream->fault = (PerfStreamFault){problem, offset};
}

static ByteCursor body_of(const uint8_t *record, struct perf_event_header *header) {
    memcpy(header, record, sizeof *header);
    g_assert(header->size >= sizeof *header);
    return cursor_over(record + sizeof *header, header->size - sizeof *header);
}

static void apply_record(void *context, const PerfRecord *record) {
    PerfStream *stream = context;
    struct perf_event_header header;
    ByteCursor body = body_of(record->bytes, &header);
    if (header.type == PERF_RECORD_SAMPLE) {
        if (!perf_sample_reader_add(stream->sample_reader, record->event, header.misc, body))
            set_fault(stream, "a sample is too short for its fields", record->offset);
        return;
    }
    SideBandTargets targets = {stream->system, stream->spe, &stream->losses};
    if (!perf_side_band_apply(targets, record->event, &header, body))
        set_fault(stream, "a record is too short for its fields", record->offset);
}

PerfStream *perf_stream_new(void) {
    PerfStream *stream = g_new0(PerfStream, 1);
    perf_events_init(&stream->events);
    stream->system = sampled_system_new();
    perf_order_init(&stream->order, apply_record, stream);
    stream->sample_reader = perf_sample_reader_new(stream->system, &stream->events);
    stream->new_chunks = g_array_new(FALSE, FALSE, sizeof(SpeChunk));
    stream->old_chunks = g_array_new(FALSE, FALSE, sizeof(SpeChunk));
    return stream;
}

void perf_stream_free(PerfStream *stream) {
    g_array_unref(stream->new_chunks);
    g_array_unref(stream->old_chunks);
    g_clear_pointer(&stream->spe, spe_samples_free);
    perf_sample_reader_free(stream->sample_reader);
    perf_order_clear(&stream->order);
    sampled_system_free(stream->system);
    perf_events_clear(&stream->events);
    g_free(stream);
}

PerfEvents *perf_stream_events(PerfStream *stream) {
    return &stream->events;
}

SampledSystem *perf_stream_system(PerfStream *stream) {
    return stream->system;
}

// Without sample_id_all, side-band records have no times and are applied as they come. Samples must
// then not wait either, or they would meet mappings that were made after them.
static uint64_t time_for_ordering(const PerfEvent *event, bool is_sample, ByteCursor body) {
    if (!event->attr.sample_id_all) return 0;
    return is_sample ? perf_sample_time(&event->attr, body)
                     : perf_record_stamp(&event->attr, body).time;
}

void perf_stream_add(PerfStream *stream, const uint8_t *record, uint64_t offset) {
    struct perf_event_header header;
    ByteCursor body = body_of(record, &header);
    if (!stream->events.list->len) {
        set_fault(stream, "a record comes before any event is described", offset);
        return;
    }
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const PerfEvent *event = perf_events_of_record(&stream->events, header.type, body);
    if (!event && is_sample) {
        stream->stray_samples++;
        return;
    }
    if (!event) event = stream->events.list->pdata[0];
    uint64_t time = time_for_ordering(event, is_sample, body);
    perf_order_add(&stream->order, &(PerfRecord){time, record, event, offset}, is_sample);
}

void perf_stream_keep(PerfStream *stream, void *memory) {
    perf_order_keep(&stream->order, memory);
}

// A chunk waits for one more round, by when all records of its own round have been applied. Only
// then are the threads and mappings of its time known.
void perf_stream_end_round(PerfStream *stream) {
    perf_order_deliver(&stream->order);
    GArray *due = stream->old_chunks;
    for (guint i = 0; i < due->len; i++)
        spe_samples_add(stream->spe, &g_array_index(due, SpeChunk, i), &stream->spe_clock);
    stream->old_chunks = stream->new_chunks;
    stream->new_chunks = g_array_set_size(due, 0);
    perf_order_next_round(&stream->order);
}

// Nothing waits for longer than the end of the round after its own.
void perf_stream_drain(PerfStream *stream) {
    perf_stream_end_round(stream);
    perf_stream_end_round(stream);
    g_assert(!stream->order.count && !stream->old_chunks->len);
}

void perf_stream_start_spe(PerfStream *stream, uint64_t interval) {
    if (!stream->spe) stream->spe = spe_samples_new(stream->system, interval);
}

bool perf_stream_has_spe(const PerfStream *stream) {
    return stream->spe != NULL;
}

void perf_stream_set_spe_clock(PerfStream *stream, SpeClock clock) {
    stream->spe_clock = clock;
}

void perf_stream_add_spe(PerfStream *stream, const SpeChunk *chunk) {
    g_assert(stream->spe);
    g_array_append_vals(stream->new_chunks, chunk, 1);
}

void perf_stream_set_lost_records(PerfStream *stream, uint64_t count) {
    stream->losses.lost_records_in_total = count;
}

const PerfStreamFault *perf_stream_fault(const PerfStream *stream) {
    return &stream->fault;
}

static void warn_of_loss(Warnings *warnings, uint64_t count, const char *what, const char *advice) {
    if (count)
        warnings_add_incomplete(warnings, "%s: %s%s", what, text_thousands(count).text, advice);
}

static void add_spe_warnings(const PerfStream *stream, Warnings *warnings) {
    SpeFaults faults = spe_samples_faults(stream->spe);
    warn_of_loss(warnings, stream->losses.aux_gaps,
                 "times that SPE records were lost to a full buffer", ". Sample less often (-c)");
    warn_of_loss(warnings, stream->losses.aux_collisions, "SPE buffers with collisions",
                 ". Operations near slow ones were skipped; sample less often (-c)");
    warn_of_loss(warnings, faults.bad_packets, "bad SPE packets skipped",
                 ". Their records may be incomplete");
    if (faults.records_without_thread) // they are counted all the same
        warnings_add(warnings, "SPE records of no known thread: %s. Their user code has no names",
                     text_thousands(faults.records_without_thread).text);
}

static void add_warnings(const PerfStream *stream, Warnings *warnings) {
    const PerfLosses *losses = &stream->losses;
    warn_of_loss(warnings, MAX(losses->lost_records, losses->lost_records_in_total),
                 "samples or other records lost to a full buffer",
                 ". Totals are too low; sample less often (-F, -c), or use a larger buffer (-m)");
    warn_of_loss(warnings, losses->dropped_samples, "samples lost in the processor", "");
    warn_of_loss(warnings, losses->throttles, "times that the kernel throttled sampling",
                 ". The rate was lower than asked for, and totals are too low");
    warn_of_loss(warnings, stream->stray_samples,
                 "samples left out, as they belong to no event of the recording", "");
    if (stream->spe) add_spe_warnings(stream, warnings);
}

// perf adds a dummy event to get the side-band records, and SPE's event writes only to its AUX
// buffer. Neither is of interest to users.
static bool never_has_samples(const PerfStream *stream, const struct perf_event_attr *attr) {
    return (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY) ||
           (stream->spe && attr->type >= PERF_TYPE_MAX);
}

void perf_stream_fill(PerfStream *stream, Profile *profile) {
    GPtrArray *events = stream->events.list;
    for (guint i = 0; i < events->len; i++) {
        const PerfEvent *event = events->pdata[i];
        if (!never_has_samples(stream, &event->attr))
            perf_sample_reader_list_event(stream->sample_reader, event);
    }
    if (!stream->system->tally.events->len && events->len) // a profile needs at least one
        perf_sample_reader_list_event(stream->sample_reader, events->pdata[0]);
    add_warnings(stream, &profile->warnings);
    sampled_system_fill(stream->system, profile);
}
