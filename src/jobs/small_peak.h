// The kernel's figure for a process's peak memory includes what it held before its exec, which for
// a fork of misscope is several MiB. This starts a command from a process that holds under one.
#pragma once

#include "collect/pmu/target.h"

enum { SMALL_PEAK_BYTES = 32 << 20 }; // a peak above this is surely the command's own

// Runs the command, and sets the status, the signal and the peak. The calling process adopts all of
// its descendants' orphans from then on.
bool small_peak_measure(char **argv, TargetResult *result, GError **error);
