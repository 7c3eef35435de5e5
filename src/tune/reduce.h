// Finds the choices of a setting that matter, by delta debugging. A part that cannot be dropped
// whole is halved, so a few choices are found among many in a logarithmic number of trials.
#pragma once

#include "tune/judge.h"

// Drops choices for as long as the cost does not rise; from a rejected setting, for as long as it
// stays rejected. Returns false if the judge ended that early.
bool search_reduce(const Judge *judge, const Setting **setting);
