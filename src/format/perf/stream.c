#include "base/text.h"
#include "format/perf/stream_parts.h"
#include "profile/builder.h"

static void set_fault(PerfStream *stream, const char *fault, uint64_t offset) {
    if (stream->fault) return;
    stream->fault = fault;
    stream->fault_offset = offset;
}

static Cursor body_of(const uint8_t *record, struct perf_event_header *header) {
    memcpy(header, record, sizeof *header);
    return cursor_over(record + sizeof *header, header->size - sizeof *header);
}

static void deliver(void *context, const PerfRecord *record) {
    PerfStream *stream = context;
    struct perf_event_header header;
    Cursor body = body_of(record->bytes, &header);
    if (header.type == PERF_RECORD_SAMPLE) {
        if (!stream_take_sample(stream, record->event, header.misc, body))
            set_fault(stream, "a sample is too short for its fields", record->offset);
    } else if (!stream_take_news(stream, record->event, &header, body)) {
        set_fault(stream, "a record is too short for its fields", record->offset);
    }
}

PerfStream *perf_stream_new(void) {
    PerfStream *stream = g_new0(PerfStream, 1);
    perf_events_init(&stream->events);
    modules_init(&stream->modules);
    tasks_init(&stream->tasks);
    sample_tally_init(&stream->tally, &stream->modules, stream->tasks.kernel);
    perf_order_init(&stream->order, deliver, stream);
    for (int i = 0; i < 2; i++) stream->chunks[i] = g_array_new(FALSE, FALSE, sizeof(SpeChunk));
    stream->tally_events = g_array_new(FALSE, TRUE, sizeof(StreamEvent));
    profile_table_init(&stream->counts, sizeof(StreamCount), offsetof(StreamCount, value));
    perf_stream_set_architecture(stream, "");
    // This gives the kernel's addresses a version, so that they are cached.
    tasks_map(&stream->tasks, stream->tasks.kernel, &(Mapping){0, 1, 0, stream->modules.kernel});
    return stream;
}

void perf_stream_free(PerfStream *stream) {
    profile_table_clear(&stream->counts);
    g_array_unref(stream->tally_events);
    for (int i = 0; i < 2; i++) g_array_unref(stream->chunks[i]);
    perf_order_clear(&stream->order);
    spe_samples_clear(&stream->spe);
    sample_tally_clear(&stream->tally);
    tasks_clear(&stream->tasks);
    modules_clear(&stream->modules);
    perf_events_clear(&stream->events);
    g_free(stream->architecture);
    g_free(stream);
}

void perf_stream_set_architecture(PerfStream *stream, const char *architecture) {
    g_free(stream->architecture);
    stream->architecture = g_strdup(architecture);
    stream->machine = unwind_machine(architecture);
}

void perf_stream_add(PerfStream *stream, const uint8_t *record, uint64_t offset) {
    struct perf_event_header header;
    Cursor body = body_of(record, &header);
    if (!stream->events.list->len) {
        set_fault(stream, "a record comes before any event is described", offset);
        return;
    }
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const PerfEvent *event = perf_events_of_record(&stream->events, header.type, body);
    if (!event && is_sample) {
        stream->mishaps.strays++;
        return;
    }
    if (!event) event = stream->events.list->pdata[0];
    // Where other records have no times, samples must not wait behind them.
    uint64_t time = !event->attr.sample_id_all ? 0
                    : is_sample                ? perf_sample_time(&event->attr, body)
                                               : perf_record_stamp(&event->attr, body).time;
    perf_order_add(&stream->order, &(PerfRecord){time, record, event, offset}, is_sample);
}

void perf_stream_add_spe(PerfStream *stream, const SpeChunk *chunk) {
    g_array_append_vals(stream->chunks[0], chunk, 1);
}

// A chunk waits for all records of its own round.
void perf_stream_end_round(PerfStream *stream) {
    perf_order_deliver(&stream->order);
    GArray *due = stream->chunks[1];
    for (guint i = 0; i < due->len; i++)
        spe_samples_add(&stream->spe, &stream->tally, &stream->tasks,
                        &g_array_index(due, SpeChunk, i));
    stream->chunks[1] = stream->chunks[0];
    stream->chunks[0] = g_array_set_size(due, 0);
    perf_order_next_round(&stream->order);
}

void perf_stream_drain(PerfStream *stream) {
    perf_stream_end_round(stream);
    perf_stream_end_round(stream);
}

static void add_warnings(const PerfStream *stream, Profile *profile) {
    const PerfMishaps *mishaps = &stream->mishaps;
    bool has_spe = stream->spe.switches != NULL;
    const struct {
        uint64_t count;
        bool loses_samples;
        const char *what, *advice;
    } kinds[] = {
        {MAX(mishaps->lost, mishaps->lost_in_total), true,
         "samples or other records lost to a full buffer",
         ". Totals are too low; sample less often (-F, -c), or use a larger buffer (-m)"},
        {mishaps->dropped, true, "samples lost in the processor", ""},
        {mishaps->throttles, true, "times that the kernel throttled sampling",
         ". The rate was lower than asked for, and totals are too low"},
        {mishaps->strays, true, "samples left out, as they belong to no event of the recording",
         ""},
        {has_spe ? mishaps->aux_gaps : 0, true, "times that SPE records were lost to a full buffer",
         ". Sample less often (-c)"},
        {has_spe ? mishaps->aux_collisions : 0, true, "SPE buffers with collisions",
         ". Operations near slow ones were skipped; sample less often (-c)"},
        {stream->spe.bad_packets, true, "bad SPE packets skipped",
         ". Their records may be incomplete"},
        {stream->spe.threadless, false, "SPE records of no known thread",
         ". Their user code has no names"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].count)
            (kinds[i].loses_samples ? warnings_add_incomplete : warnings_add)(
                &profile->warnings, "%s: %s%s", kinds[i].what, text_thousands(kinds[i].count).text,
                kinds[i].advice);
}

// perf adds a dummy event to learn of mappings, and SPE's own has no samples.
static bool only_carries_records(const PerfStream *stream, const struct perf_event_attr *attr) {
    return (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY) ||
           (stream->spe.switches && attr->type >= PERF_TYPE_MAX);
}

void perf_stream_fill(PerfStream *stream, Profile *profile) {
    GPtrArray *events = stream->events.list;
    for (guint i = 0; i < events->len; i++)
        if (!only_carries_records(stream, &((PerfEvent *)events->pdata[i])->attr))
            stream_tally_event(stream, events->pdata[i]);
    if (!stream->tally.events->len && events->len) stream_tally_event(stream, events->pdata[0]);
    add_warnings(stream, profile);
    sample_tally_fill(&stream->tally, profile, stream->architecture);
}
