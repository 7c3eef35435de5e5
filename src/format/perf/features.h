// The *features* of a perf.data file: the sections that describe the machine, the command and the
// events. In a file they follow the data section, and in a pipe each comes as a record.
#pragma once

#include "format/perf/input.h"
#include "format/perf/stream.h"

// Tells the stream and the profile what the feature with this number says. One that is of no use is
// ignored. One that shows the file to be no recording of samples is an error.
bool perf_feature_read(const PerfInput *input, uint64_t number, ByteCursor section,
                       PerfStream *stream, Profile *profile, GError **error);

// One entry of the list of build ids, which can also come as a record of its own. `misc` is from
// its header. False if the body is too short for its fields.
bool perf_build_id_read(ModuleSet *modules, uint16_t misc, ByteCursor body);
