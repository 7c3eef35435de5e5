// The records of a perf.data file. Those of the kernel are passed on to a stream, unpacked first if
// they are compressed. Those that perf added itself are dealt with here.
#pragma once

#include "format/perf/input.h"
#include "format/perf/stream.h"

typedef struct {
    bool is_cut_off;          // the records end in the middle of one
    bool has_undecoded_trace; // an instruction trace other than Arm SPE, such as Intel PT
} PerfDataOutcome;

// Reads all of `records`, or up to the stream's first fault. Ending in the middle of a record is an
// error unless `may_be_cut_off`. The profile only gets what features say (features.h).
bool perf_data_section_read(const PerfInput *input, ByteCursor records, bool may_be_cut_off,
                            PerfStream *stream, Profile *profile, PerfDataOutcome *outcome,
                            GError **error);
