// Adds the kernel's PERF_RECORD_SAMPLE records to a system's tally.
//
// One sample can add to several of the tally's events: its own, the other members of its group, the
// sum of its latencies, and the branches of its branch stack.
#pragma once

#include "format/perf/events.h"
#include "samples/system.h"

typedef struct PerfSampleReader PerfSampleReader;

// Both must outlive the reader. Events may be added later.
PerfSampleReader *perf_sample_reader_new(SampledSystem *system, const PerfEvents *events);
void perf_sample_reader_free(PerfSampleReader *reader);

// `misc` is from the record's header. False if the body is too short for its fields.
bool perf_sample_reader_add(PerfSampleReader *reader, const PerfEvent *event, uint16_t misc,
                            ByteCursor body);

// Makes the event one of the tally's even if it has no sample.
void perf_sample_reader_list_event(PerfSampleReader *reader, const PerfEvent *event);
