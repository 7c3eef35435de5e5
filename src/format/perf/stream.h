// The one path from the kernel's records to a profile, for a perf.data file and a live recording.
//
//     records --> order.h --+--> sample_reader.h --+--> samples/system.h --> profile
//                           +--> side_band.h ------+
//     SPE chunks --------------> spe/samples.h ----+
//
// A *round* is one pass over the rings of all CPUs; order.h says why records wait for its end.
//
//     add the events to perf_stream_events(), and tell perf_stream_system() about the machine
//     for each round: perf_stream_add() each record, then perf_stream_end_round()
//     perf_stream_drain(), and perf_stream_fill()
#pragma once

#include "format/perf/events.h"
#include "format/spe/samples.h"

typedef struct PerfStream PerfStream;

PerfStream *perf_stream_new(void);
void perf_stream_free(PerfStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfStream, perf_stream_free)

// Both belong to the stream.
PerfEvents *perf_stream_events(PerfStream *stream);
SampledSystem *perf_stream_system(PerfStream *stream);

// Adds a whole record of the kernel's, from its header on. Its bytes must last until the next round
// has ended. `offset` is where it is in the file, for perf_stream_fault().
void perf_stream_add(PerfStream *stream, const uint8_t *record, uint64_t offset);

// Takes over memory from g_malloc(), and frees it when the records of this round no longer need it.
void perf_stream_keep(PerfStream *stream, void *memory);

void perf_stream_end_round(PerfStream *stream);

// Applies all records that still wait. Call it after the last one.
void perf_stream_drain(PerfStream *stream);

// From now on the stream takes chunks of Arm SPE, in which a record stands for `interval`
// operations. A second call changes nothing.
void perf_stream_start_spe(PerfStream *stream, uint64_t interval);
bool perf_stream_has_spe(const PerfStream *stream);
void perf_stream_set_spe_clock(PerfStream *stream, SpeClock clock);

// Its bytes must last as long as those of a record.
void perf_stream_add_spe(PerfStream *stream, const SpeChunk *chunk);

// For a live recording, which can ask the kernel how many records were lost to full rings so far.
void perf_stream_set_lost_records(PerfStream *stream, uint64_t count);

typedef struct {
    const char *problem; // NULL while every record has made sense
    uint64_t offset;
} PerfStreamFault;

// The first record that made no sense. The result lives as long as the stream, and stays current.
const PerfStreamFault *perf_stream_fault(const PerfStream *stream);

// As sampled_system_fill(), with warnings of what was lost.
void perf_stream_fill(PerfStream *stream, Profile *profile);
