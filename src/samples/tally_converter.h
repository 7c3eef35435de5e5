// Gives a tally's instructions their functions and source lines, and makes a profile of it.
//
// A live view converts one tally again and again. The converter remembers what it has put into the
// profile, so that symbols are read once and ids stay the same.
#pragma once

#include "samples/tally.h"

typedef struct TallyConverter TallyConverter;

// `architecture` is that of code whose file does not say. All three must outlive the converter.
TallyConverter *tally_converter_new(const SampleTally *tally, Profile *profile,
                                    const char *architecture);
void tally_converter_free(TallyConverter *converter);

// Adds the events and all that is in the tally now, with notes on missing symbols. The profile must
// have no costs: call profile_forget_costs() between two calls.
void tally_converter_fill(TallyConverter *converter);
