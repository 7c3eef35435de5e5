// What the base prints and writes on each input. A candidate that differs has wrong code.
#pragma once

#include "tune/setup.h"
#include "tune/written_files.h"

typedef struct Reference Reference;

// It knows nothing yet. Lines that `ignored` (or NULL) matches may differ.
Reference *reference_new(const GRegex *ignored);
void reference_free(Reference *reference);

// Sets `is_alike` by whether a run of the binary in `folder` printed what the base does. The first
// output that is offered for an input is the base's, and becomes the reference.
bool reference_compare_output(Reference *reference, TuneInput input, const char *output_path,
                              const char *folder, bool *is_alike, GError **error);

// Takes the files that runs on this input must write.
void reference_expect_files(Reference *reference, TuneInput input, WrittenFiles *files);

// Whether different candidates write the same path, so that only one may run at a time.
bool reference_has_shared_files(const Reference *reference);

// After a run: the name of a file that it left unwritten or different, or NULL.
const char *reference_find_wrong_file(const Reference *reference, TuneInput input,
                                      const char *folder, unsigned runs);

// Call it after every run and simulation, before the next one starts.
void reference_prepare_for_next_run(Reference *reference, const char *folder);

// Changes whenever the base's results on the main input do. The caller frees it.
char *reference_digest(const Reference *reference);
