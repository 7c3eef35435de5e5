// Reads the lines of `go test -bench`, with or without -v, for one package after another.
#pragma once

#include "format/results/reading.h"

typedef struct GoOutput GoOutput;

// `package` stands where the output names none. It may be NULL, and is not copied.
GoOutput *go_output_new(ResultReading *reading, const char *package);
void go_output_free(GoOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoOutput, go_output_free)

// It may write in the line. `number` is for messages.
bool go_output_read_line(GoOutput *output, char *line, unsigned number, GError **error);

// These add what has been read to the file. The second is for a package that is known to have
// failed, even if its output does not say so.
bool go_output_finish(GoOutput *output, GError **error);
bool go_output_finish_failed(GoOutput *output, GError **error);
